"""Taking a window's level and spread out before other layers, and putting them back after."""

from collections.abc import Sequence

import jax.numpy as jnp
from jax import Array

from dalang.nn.layers.core.base import (
    AxesMisfit,
    Layer,
    Misfit,
    Mode,
    Shape,
    Tree,
    require_width,
    shown,
)
from dalang.nn.layers.core.composite import Composite, Part


class _Around(Composite):
    layers: tuple[Layer, ...]
    channels: int

    def parts(self, input_count: int) -> Sequence[Part]:
        return (Part("layers", self.layers, (0,)),)


class Relative(_Around):
    """The vector that its layers make of `(x - level) / spread`, then the level and the spread.

    The level is each channel's last step, and the spread its mean distance from that.
    """

    kind = "relative"

    @property
    def in_width(self) -> int:
        return self.channels

    def out_shape(self, *shapes: Shape) -> Shape:
        if len(shapes[0]) != 2:
            raise AxesMisfit("steps x channels", shown(shapes[0]))
        code = super().out_shape(require_width("channels = {}", self.channels, *shapes))
        if len(code) != 1:
            raise Misfit("layers that give a Vector", f"they give {shown(code)}", source=None)
        return (code[0] and code[0] + 2 * self.channels,)

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        (x,) = inputs
        level = x[:, -1:]
        spread = jnp.abs(x - level).mean(axis=1, keepdims=True)
        relative = (x - level) / jnp.where(spread > 0, spread, 1)
        code, stats = super().apply(params, stats, mode, relative)
        return jnp.concatenate([code, level[:, 0], spread[:, 0]], axis=-1), stats


class Absolute(_Around):
    """`level + spread * layers(code)`, from those three as a Relative gives them."""

    kind = "absolute"

    def handed_in(self, *shapes: Shape) -> Sequence[Shape]:
        (shape,) = shapes
        takes = f"a Vector that ends in {2 * self.channels} levels and spreads"
        if len(shape) != 1:
            raise AxesMisfit(takes, shown(shape))
        if shape[0] and shape[0] <= 2 * self.channels:
            raise Misfit(takes, shown(shape))
        return [(shape[0] and shape[0] - 2 * self.channels,)]

    def out_shape(self, *shapes: Shape) -> Shape:
        shape = super().out_shape(*shapes)
        if self.channels > 1 and shape[-1:] != (self.channels,):
            takes = f"layers that give {self.channels} channels"
            raise Misfit(takes, f"they give {shown(shape)}", source=None)
        return shape

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        (x,), count = inputs, self.channels
        out, stats = super().apply(params, stats, mode, x[:, : -2 * count])
        shape = (len(x), *[1] * (out.ndim - 2), count)
        level, spread = x[:, -2 * count : -count].reshape(shape), x[:, -count:].reshape(shape)
        return level + spread * out, stats


def keeps_units(layers: Sequence[Layer]) -> bool:
    """Whether this chain's output is in its input's units, whichever those are."""
    match layers:
        case [Relative() as first, Absolute() as last]:
            return first.channels == last.channels
    return False
