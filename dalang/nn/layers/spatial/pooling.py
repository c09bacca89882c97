"""Pooling: the largest or the mean value of each channel, in a window or in a whole sample."""

import math

import jax.numpy as jnp
from jax import Array

from dalang.base.memory import check_fits
from dalang.nn.backend.sliding import Window, window_maximum, window_sum, with_margins
from dalang.nn.layers.core.base import Layer, Misfit, Mode, Shape, Tree, shown
from dalang.nn.layers.core.steps import NO_STEPS, real_steps, require_masked_steps
from dalang.nn.layers.spatial.windows import AXES, Extent, margins, padded, per_axis, written


class _Pool(Layer):
    size: Extent
    stride: Extent
    padding: str = "valid"

    def window(self, axes: int) -> Window:
        return Window(per_axis(self.size, axes), per_axis(self.stride, axes), (1,) * axes)

    def out_shape(self, *shapes: Shape) -> Shape:
        (shape,) = shapes
        if isinstance(self.size, int) and isinstance(self.stride, int):
            _require_sequence_or_image(shape)
        elif len(shape) != 3:
            raise Misfit(AXES[2], shown(shape), "for sequences, give one size and one stride")
        window = self.window(len(shape) - 1)
        check_fits(window.size, f"one window of a {self.kind} layer", 4)
        places = window.places(padded(shape[:-1], margins(window, self.padding)))
        if 0 in places:
            fitting = tuple(min(k, n or k) for k, n in zip(window.size, shape, strict=False))
            raise Misfit(
                f"at least {shown((*window.size, shape[-1]))}",
                shown(shape),
                f"write {self.kind}_layer({written(fitting)}), or leave the layer out",
            )
        return (*places, shape[-1])

    def _padded(self, x: Array, filler: float) -> Array:
        if self.padding == "valid":
            return x
        return with_margins(x, margins(self.window(x.ndim - 2), self.padding), filler)


class MaxPool(_Pool):
    """The largest value in each window. Of equal ones, the first gets the gradient."""

    kind = "maxpool"

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        (x,) = inputs
        return window_maximum(self.window(x.ndim - 2), self._padded(x, -math.inf)), stats


class AvgPool(_Pool):
    """The mean of each window. Padding counts as zeros, as in PyTorch."""

    kind = "avgpool"

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        (x,) = inputs
        window = self.window(x.ndim - 2)
        return window_sum(window, self._padded(x, 0)) / math.prod(window.size), stats


class GlobalPool(Layer):
    """One value a channel: its "mean" or "max" over all steps, or over height and width.

    A second input masks a sequence's padding.
    """

    kind = "global_pool"
    takes_nodes = (1, 2)
    mask_place = 1

    reduce: str = "mean"

    def out_shape(self, *shapes: Shape) -> Shape:
        shape = shapes[0]
        _require_sequence_or_image(shape)
        require_masked_steps(shapes)
        return shape[-1:]

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        x, *mask = inputs
        if mask:
            return self._masked(x, real_steps(mask[0])), stats
        places = x.reshape(len(x), -1, x.shape[-1])
        return places.max(axis=1) if self.reduce == "max" else places.mean(axis=1), stats

    def carried(self, channels: int) -> tuple[int, int]:
        return 1, channels + 1  # the result so far, and the count of steps

    def resume(self, params: Tree, before: Array, x: Array, real: Array) -> tuple[Array, Array]:
        earlier, seen, counted = before[0, :-1], before[0, -1:], real[:, None]
        count = seen + counted.astype(x.dtype).sum()
        if self.reduce == "max":
            largest = jnp.where(counted, x[0], -jnp.inf).max(axis=0)
            out = jnp.where(seen > 0, jnp.maximum(earlier, largest), largest)
        else:
            out = earlier + jnp.where(counted, x[0] - earlier, 0).sum(axis=0) / count
        return out[None], jnp.concatenate([out, count])

    def _masked(self, x: Array, real: Array) -> Array:
        """Zeros for a sequence that is all padding."""
        count = real.sum(axis=1)
        if self.reduce == "max":
            return jnp.where(count > 0, jnp.where(real, x, -jnp.inf).max(axis=1), 0)
        return jnp.where(real, x, 0).sum(axis=1) / jnp.maximum(count, 1)


def _require_sequence_or_image(shape: Shape) -> None:
    if len(shape) - 1 not in AXES:
        hint = NO_STEPS if len(shape) < 2 else None
        raise Misfit(" or ".join(AXES.values()), shown(shape), hint)
