"""Layers that look vectors up: by token, and by position."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.base.random import Generator
from dalang.base.wording import counted
from dalang.nn.backend.arrays import Either, library
from dalang.nn.layers.core.base import Layer, Misfit, Mode, Shape, Tree, show_shape
from dalang.nn.layers.core.steps import steps_of

LARGEST_VOCABULARY = 1 << 24  # beyond this, 32-bit floats skip whole numbers
_LONGEST_WAVE = 10_000


class Embedding(Layer):
    """Replaces each index with its row of a table."""

    kind = "embedding"
    keeps_steps = True

    vocabulary: int
    dim: int

    def index_count(self, place: int) -> float | None:
        return self.vocabulary

    def init_params(self, generator: Generator) -> Tree:
        check_fits((self.vocabulary, self.dim), f"a table of {self.vocabulary} x {self.dim}")
        return {"w": generator.normal(self.vocabulary, self.dim)}

    def out_shape(self, *shapes: Shape) -> Shape:
        (shape,) = shapes
        return (*shape, self.dim)

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        (x,) = inputs
        sound = is_index(x, self.vocabulary)
        if not isinstance(x, jax.core.Tracer) and not sound.all():
            raise DalangError(
                f"an embedding takes whole numbers from 0 to {self.vocabulary - 1}, "
                f"but the layers before it worked out {float(x[~sound][0]):.7g}",
                f"keep the index in range, as in clip(floor(x), 0, {self.vocabulary - 1})",
            )
        rows = jnp.take(params["w"], x.astype("int32"), axis=0, mode="clip")
        # A program cannot raise. Whoever finds its NaN runs that row again, uncompiled.
        return jnp.where(sound[..., None], rows, jnp.nan), stats


def is_index(x: Either, count: float) -> Any:
    return (x >= 0) & (x < count) & (x == library(x).floor(x))


class Positional(Layer):
    """Adds to each step a vector that tells its place."""

    kind = "positional"
    keeps_steps = True

    steps: int
    dim: int
    learned: bool = True

    def init_params(self, generator: Generator) -> Tree:
        if not self.learned:
            return {}
        check_fits((self.steps, self.dim), f"a table of {self.steps} x {self.dim}")
        return {"w": 0.02 * generator.normal(self.steps, self.dim) + _waves(self.steps, self.dim)}

    def out_shape(self, *shapes: Shape) -> Shape:
        (shape,) = shapes
        steps = steps_of(shape, self.dim, f"positional_layer({self.steps}, {{}})")
        if steps is not None and steps > self.steps:
            raise Misfit(
                f"at most {counted(self.steps, 'step')} x {counted(self.dim, 'channel')}",
                show_shape(shape),
                f"write positional_layer({steps}, {self.dim}), or cut the sequences shorter",
            )
        return (steps, self.dim)

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        (x,) = inputs
        steps = x.shape[1]
        table = params["w"][:steps] if self.learned else _waves(steps, self.dim).astype(x.dtype)
        return x + table, stats


def _waves(steps: int, dim: int) -> NDArray[np.float64]:
    """A sine and a cosine for each of `dim / 2` wavelengths (Vaswani et al. 2017)."""
    channel = np.arange(dim)
    angles = np.outer(np.arange(steps), _LONGEST_WAVE ** (-(channel // 2 * 2) / dim))
    return np.asarray(np.sin(angles + channel % 2 * np.pi / 2))
