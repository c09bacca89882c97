"""Layers that lay a sample's values out in another shape."""

import math

from jax import Array

from dalang.base.memory import check_fits
from dalang.base.wording import counted
from dalang.nn.backend.arrays import library
from dalang.nn.layers.core.base import Layer, Misfit, Mode, Shape, Tree, show_shape

FREE = -1
"""The one size of a Reshape that is worked out from the others."""


class Flatten(Layer):
    """Each sample as a vector, row by row."""

    kind = "flatten"
    keeps_values = True

    def out_shape(self, *shapes: Shape) -> Shape:
        return (_count(*shapes),)

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        (x,) = inputs
        return x.reshape(len(x), -1), stats


class Reshape(Layer):
    """Each sample in the shape `dims`, row by row."""

    kind = "reshape"
    keeps_values = True

    dims: tuple[int, ...]

    def out_shape(self, *shapes: Shape) -> Shape:
        count = _count(*shapes)
        fixed = math.prod(size for size in self.dims if size != FREE)
        takes, given = counted(fixed, "value"), show_shape(shapes[0])
        if count is None:
            if FREE not in self.dims and fixed % math.prod(filter(None, shapes[0])):
                raise Misfit(takes, given)
            return tuple(None if size == FREE else size for size in self.dims)
        shape = tuple(count // fixed if size == FREE else size for size in self.dims)
        if math.prod(shape) != count:
            rest = [size for size in self.dims[1:] if size != FREE]
            fitting = [count] if count % math.prod(rest) else [count // math.prod(rest), *rest]
            hint = f"write sizes that make {count}: reshape_layer({', '.join(map(str, fitting))})"
            raise Misfit(f"a multiple of {takes}" if FREE in self.dims else takes, given, hint)
        return shape

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        (x,) = inputs
        return x.reshape(len(x), *self.dims), stats


class Repeat(Layer):
    """Each sample as a sequence of `steps` copies."""

    kind = "repeat"
    keeps_values = True

    steps: int

    def out_shape(self, *shapes: Shape) -> Shape:
        check_fits((self.steps, _count(*shapes) or 1), "a repeated sample", item_bytes=4)
        return (self.steps, *shapes[0])

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        (x,) = inputs
        shape = (len(x), self.steps, *x.shape[1:])
        return library(x).broadcast_to(x[:, None], shape), stats


def _count(shape: Shape) -> int | None:
    if not shape:
        raise Misfit("an array", "a bare number")
    return None if None in shape else math.prod(filter(None, shape))
