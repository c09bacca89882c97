"""A layer whose computation is the caller's own function."""

import contextlib
import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from jax import Array

from dalang.base.errors import DalangError
from dalang.base.random import Generator, drawing_from
from dalang.base.wording import listing, sizes
from dalang.nn.backend import runtime
from dalang.nn.backend.trees import Layout, map_leaves
from dalang.nn.functions.activations import UserFunction, name_of
from dalang.nn.layers.core.base import Layer, Misfit, Mode, Shape, Tree, row_by_row, show_shape

_STAND_INS = (120, 180)  # for sizes that are still unknown; both divide in many ways


@dataclass(init=False, repr=False, unsafe_hash=True)
class FirstValues:
    """What parameters start from. No program depends on the values, so only shapes are compared."""

    _layout: Layout

    def __init__(self, tree: Tree) -> None:
        self.tree: Tree = map_leaves(lambda leaf: np.asarray(leaf, np.float32), tree)
        self._layout = Layout(self.tree)


class Custom(Layer):
    """`f(x, params)`, where `x` is a batch, or a list of them if there are several inputs.

    A function of three arguments is also told whether it is `training`, and may then draw.
    """

    kind = "custom"
    takes_nodes = (1, None)

    f: UserFunction
    params: FirstValues

    @property
    def is_random(self) -> bool:
        return self.f.required == 3

    def init_params(self, generator: Generator) -> Tree:
        return self.params.tree

    def out_shape(self, *shapes: Shape) -> Shape:
        if () in shapes:
            raise Misfit("an array", "a bare number", source=shapes.index(()))
        if any(None in shape for shape in shapes):
            return _guessed_shape(self, shapes)
        try:
            return _traced_shape(self, shapes)
        except _Unusable:
            raise
        except DalangError as error:
            given = f"fails on samples of size {listing(map(show_shape, shapes))}: {error.message}"
            misfit = Misfit(None, given, error.hint, source=None)
            # The traceback leads to the faulty line.
            raise misfit.with_traceback(error.__traceback__) from None

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        def one_row(index: Array, *given: Array) -> Array:
            x, told = list(given) if len(given) > 1 else given[0], [mode.training] * self.is_random
            draws = _Draws(mode.key, index[0]) if mode.key is not None and told else None
            with drawing_from(draws):
                return self._checked(self.f(x, params, *told))

        rows = jax.numpy.arange(len(inputs[0]), dtype="int32")
        return row_by_row(one_row, rows, *inputs).astype(inputs[0].dtype), stats

    def _checked(self, result: Array) -> Array:
        """A result for a batch of one, without that axis."""
        shape = getattr(result, "shape", None)
        if not shape or shape[0] != 1 or 0 in shape:
            found = f"size {sizes(shape)}" if shape else "no array"
            raise _Unusable(
                "a custom layer must give a row for each sample, "
                f"but {name_of(self.f)} gave {found} for one sample",
                "return an array whose first axis is that of x; sum(x, axis = 1) keeps it",
            )
        return result if len(shape) == 1 else result[0]


class _Draws:
    """The random numbers of one row of a batch."""

    def __init__(self, key: Array, row: Array) -> None:
        own = jax.random.fold_in(key, row)
        self._keys = (jax.random.fold_in(own, turn) for turn in itertools.count())

    def uniform(self, *shape: int) -> Array:
        return jax.random.uniform(next(self._keys), shape, "float32")

    def normal(self, *shape: int) -> Array:
        return jax.random.normal(next(self._keys), shape, "float32")


class _Unusable(DalangError):
    """The function ran, but what it gave cannot be a layer's output."""


@functools.lru_cache(maxsize=256)
def _traced_shape(layer: Custom, shapes: tuple[Shape, ...]) -> Shape:
    runtime.start()

    def output(params: Tree, inputs: Sequence[Array]) -> Array:
        return layer.apply(params, {}, Mode(), *inputs)[0]

    blank: Any = jax.ShapeDtypeStruct
    inputs = [blank((1, *shape), np.float32) for shape in shapes]
    return tuple(jax.eval_shape(output, layer.params.tree, inputs).shape[1:])


@functools.lru_cache(maxsize=256)
def _guessed_shape(layer: Custom, shapes: tuple[Shape, ...]) -> Shape:
    """Try the function on stand-in sizes, and keep the sizes of its output that never change."""
    own = {size for leaf in jax.tree.leaves(layer.params.tree) for size in leaf.shape}
    found = []
    for size in _STAND_INS:
        for width in {size, *own}:  # the last size is often one that a parameter has
            tried = tuple((*(n or size for n in s[:-1]), s[-1] or width) for s in shapes)
            with contextlib.suppress(Exception):  # a true fault comes back with the data's sizes
                found.append(_traced_shape(layer, tried))
    if len(found) < 2 or len(set(map(len, found))) > 1:
        return (None,) * len(shapes[0])
    return tuple(each[0] if len(set(each)) == 1 else None for each in zip(*found, strict=True))
