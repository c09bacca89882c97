"""Layers that join several nodes of a graph into one."""

import functools
import operator
from collections.abc import Sequence

from jax import Array

from dalang.base.wording import listing
from dalang.nn.backend.arrays import library
from dalang.nn.layers.core.base import Layer, Misfit, Mode, Shape, Tree, common_shape, show_shape


class Add(Layer):
    """The sum of inputs of one shape. Nothing is broadcast."""

    kind = "add"
    keeps_steps = True
    takes_nodes = (2, None)

    def out_shape(self, *shapes: Shape) -> Shape:
        _require_axes(shapes)
        if (shape := common_shape(*shapes)) is None:
            hint = "give them one shape first"
            if common_shape(*(shape[:-1] for shape in shapes)) is not None:
                first, *others = (shape[-1] for shape in shapes if shape[-1])
                odd = next(width for width in others if width != first)
                hint = f"pass the node of width {odd} through dense_layer({odd}, {first})"
            raise _unlike("nodes of one shape", shapes, hint)
        return shape

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        return functools.reduce(operator.add, inputs), stats


class Concat(Layer):
    """Its inputs side by side, along the last axis."""

    kind = "concat"
    keeps_steps = True
    keeps_values = True
    takes_nodes = (2, None)

    def out_shape(self, *shapes: Shape) -> Shape:
        _require_axes(shapes)
        if (leading := common_shape(*(shape[:-1] for shape in shapes))) is None:
            hint = "flatten_layer() makes a node a vector, and repeat_layer(steps) a sequence"
            raise _unlike("nodes that differ only in their last size", shapes, hint)
        widths = [shape[-1] for shape in shapes]
        return (*leading, None if None in widths else sum(filter(None, widths)))

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        return library(inputs[0]).concatenate(inputs, axis=-1), stats


def _require_axes(shapes: Sequence[Shape]) -> None:
    if () in shapes:
        raise Misfit("arrays", "a bare number", source=shapes.index(()))


def _unlike(takes: str, shapes: Sequence[Shape], hint: str) -> Misfit:
    return Misfit(takes, f"they have {listing(map(show_shape, shapes))}", hint, source=None)
