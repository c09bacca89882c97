"""Pooling: the largest or the mean value of each channel, in a window or in a whole sample."""

import functools
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dalang.nn.backend.kernels import PORTABLE, stored, tuned_for_cpu
from dalang.nn.backend.runtime import Tensor
from dalang.nn.layers.core.base import Layer, Misfit, Mode, Shape, Tree, shown
from dalang.nn.layers.core.steps import NO_STEPS, real_steps, require_masked_steps
from dalang.nn.layers.spatial.windows import AXES, Extent, Sizes, Window, per_axis, written

_FEW_TAPS = 25  # up to this many, an operation for each is faster on the CPU than XLA's windows


@dataclass(frozen=True)
class _Pool(Layer):
    size: Extent
    stride: Extent

    def window(self, axes: int) -> Window:
        return Window(per_axis(self.size, axes), per_axis(self.stride, axes), (1,) * axes)

    def out_shape(self, *shapes: Shape) -> Shape:
        (shape,) = shapes
        if isinstance(self.size, int) and isinstance(self.stride, int):
            _require_sequence_or_image(shape)
        elif len(shape) != 3:
            raise Misfit(AXES[2], shown(shape), "for sequences, give one size and one stride")
        window = self.window(len(shape) - 1)
        places = window.places(shape[:-1])
        if 0 in places:
            fitting = tuple(min(k, n or k) for k, n in zip(window.size, shape, strict=False))
            raise Misfit(
                f"at least {shown((*window.size, shape[-1]))}",
                shown(shape),
                f"write {self.kind}_layer({written(fitting)}), or leave the layer out",
            )
        return (*places, shape[-1])


@dataclass(frozen=True)
class MaxPool(_Pool):
    """The largest value in each window. Of equal ones, the first gets the gradient."""

    kind = "maxpool"

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Tensor) -> tuple[Tensor, Tree]:
        (x,) = inputs
        window = self.window(x.ndim - 2)
        if PORTABLE.get():  # jax2onnx's windows have more axes than ONNX Runtime takes
            return functools.reduce(x.__array_namespace__().maximum, window.taps(x)), stats
        if math.prod(window.size) > _FEW_TAPS or not tuned_for_cpu():
            return _reduced(window, x, "max", -math.inf), stats
        if window.size == window.stride:
            return _tiled_maximum(window, x.shape)(x), stats
        return _maximum(window, x)[0], stats


@dataclass(frozen=True)
class AvgPool(_Pool):
    """The mean of each window."""

    kind = "avgpool"

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Tensor) -> tuple[Tensor, Tree]:
        (x,) = inputs
        window = self.window(x.ndim - 2)
        count = math.prod(window.size)
        if (count > _FEW_TAPS or not tuned_for_cpu()) and not PORTABLE.get():
            return _reduced(window, x, "add", 0.0) / count, stats
        return functools.reduce(operator.add, window.taps(x)) / count, stats


@dataclass(frozen=True)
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

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Tensor) -> tuple[Tensor, Tree]:
        x, *mask = inputs
        if mask:
            return self._masked(x, real_steps(mask[0])), stats
        places = x.reshape(len(x), -1, x.shape[-1])
        return places.max(axis=1) if self.reduce == "max" else places.mean(axis=1), stats

    def _masked(self, x: Tensor, real: Tensor) -> Tensor:
        """Zeros for a sequence that is all padding."""
        xp, count = x.__array_namespace__(), real.sum(axis=1)
        if self.reduce == "max":
            return xp.where(count > 0, xp.where(real, x, -xp.inf).max(axis=1), 0)
        return xp.where(real, x, 0).sum(axis=1) / xp.maximum(count, 1)


def _require_sequence_or_image(shape: Shape) -> None:
    if len(shape) - 1 not in AXES:
        hint = NO_STEPS if len(shape) < 2 else None
        raise Misfit(" or ".join(AXES.values()), shown(shape), hint)


def _reduced(window: Window, x: Tensor, operation: str, start: float) -> Tensor:
    from jax import lax

    sizes, strides = (1, *window.size, 1), (1, *window.stride, 1)
    return lax.reduce_window(x, start, getattr(lax, operation), sizes, strides, "VALID")


def _maximum(window: Window, x: Tensor) -> tuple[Tensor, Tensor]:
    """Each window's largest value, or NaN if it has one, and which of its taps that is."""
    import jax.numpy as jnp

    best, *others = window.taps(x)
    winner = jnp.zeros(best.shape, "int32")
    for index, tap in enumerate(others, start=1):
        winner = jnp.where(tap > best, index, winner)
        best = jnp.where((tap > best) | jnp.isnan(tap), tap, best)
    return best, winner


@functools.lru_cache(maxsize=256)
def _tiled_maximum(window: Window, shape: Sizes) -> Callable[[Tensor], Tensor]:
    """Where the windows just touch, the gradient takes one pass instead of one for each tap."""
    import jax
    import jax.numpy as jnp

    def backward(winner: Tensor, upstream: Tensor) -> tuple[Tensor]:
        # After each axis that the window slides over comes one for the position within it.
        taps = np.arange(math.prod(window.size), dtype=np.int32)
        taps = taps.reshape(*(n for size in window.size for n in (size, 1)))
        within = range(2, 2 * len(window.size) + 1, 2)
        won = jnp.expand_dims(winner, within) == taps
        tiles = jnp.where(won, jnp.expand_dims(upstream, within), 0)
        covered = np.multiply(upstream.shape, (1, *window.size, 1))
        edges = [(0, int(rest)) for rest in shape - covered]
        return (jnp.pad(tiles.reshape(*covered), edges),)

    # Unless they are stored, XLA works each window out again wherever one of its taps is read.
    maximum = jax.custom_vjp(lambda x: stored(_maximum(window, x)[0]))
    maximum.defvjp(lambda x: stored(_maximum(window, x)), backward)
    return maximum
