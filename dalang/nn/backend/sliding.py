"""A window that slides over steps or pictures, and pooling in each device's fastest form."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from dalang.nn.backend.kernels import PORTABLE, platform, stored

Sizes: TypeAlias = tuple[int, ...]

_FEW_TAPS = 25  # up to this many, an operation for each is faster on the CPU than XLA's windows


class Window(NamedTuple):
    """Each field has an entry for each axis between a batch's first and last."""

    size: Sizes
    stride: Sizes
    dilation: Sizes

    @property
    def span(self) -> Sizes:
        """How many positions lie between its first and last tap, both included."""
        return tuple((k - 1) * d + 1 for k, d in zip(self.size, self.dilation, strict=True))

    def places(self, lengths: tuple[int | None, ...]) -> tuple[int | None, ...]:
        """How many times it fits along each axis."""
        axes = zip(lengths, self.span, self.stride, strict=True)
        return tuple(n and max(0, (n - span) // stride + 1) for n, span, stride in axes)

    def taps(self, x: Array) -> Iterator[Array]:
        """For each position in the window, row by row, what it meets at every place."""
        lengths = [n - span + 1 for n, span in zip(x.shape[1:-1], self.span, strict=True)]
        for start in itertools.product(*map(range, [0] * len(lengths), self.span, self.dilation)):
            stop = [first + length for first, length in zip(start, lengths, strict=True)]
            yield jax.lax.slice(
                x, (0, *start, 0), (len(x), *stop, x.shape[-1]), (1, *self.stride, 1)
            )


def with_margins(x: Array, margins: tuple[tuple[int, int], ...], filler: float) -> Array:
    if not PORTABLE.get():
        return jnp.pad(x, [(0, 0), *margins, (0, 0)], constant_values=filler)
    for axis, ends in enumerate(margins, start=1):  # jax2onnx pads only batches of a known size
        edge = jnp.full((*x.shape[:axis], 1, *x.shape[axis + 1 :]), filler, x.dtype)
        x = jnp.concatenate([edge] * ends[0] + [x] + [edge] * ends[1], axis)
    return x


def window_sum(window: Window, x: Array) -> Array:
    if _goes_by_taps(window):
        return functools.reduce(jnp.add, window.taps(x))
    return _reduced(window, x, jax.lax.add, 0.0)


def window_maximum(window: Window, x: Array) -> Array:
    """NaN for a window that has one. Of equal values, the first gets the gradient."""
    if not _goes_by_taps(window):
        return _reduced(window, x, jax.lax.max, -math.inf)
    if PORTABLE.get():
        return functools.reduce(jnp.maximum, window.taps(x))
    return _quick_maximum(window, x.shape, x)


def _goes_by_taps(window: Window) -> bool:
    """An export must: jax2onnx's windows have more axes than ONNX Runtime takes."""
    return PORTABLE.get() or (platform() == "cpu" and math.prod(window.size) <= _FEW_TAPS)


def _reduced(window: Window, x: Array, pair: Callable[..., Array], start: float) -> Array:
    sizes, strides = (1, *window.size, 1), (1, *window.stride, 1)
    return cast(Array, jax.lax.reduce_window(x, start, pair, sizes, strides, "VALID"))


def _maximum(window: Window, x: Array) -> tuple[Array, Array]:
    """Each window's largest value, and which of its taps that is."""
    best, *others = window.taps(x)
    winner = jnp.zeros(best.shape, "int32")
    for index, tap in enumerate(others, start=1):
        winner = jnp.where(tap > best, index, winner)
        best = jnp.where((tap > best) | jnp.isnan(tap), tap, best)
    return best, winner


@functools.partial(jax.custom_vjp, nondiff_argnums=(0, 1))
def _quick_maximum(window: Window, shape: Sizes, x: Array) -> Array:
    """Its gradient takes one pass instead of one for each tap."""
    return stored(_maximum(window, x)[0])


def _backward(window: Window, shape: Sizes, winner: Array, upstream: Array) -> tuple[Array]:
    """The input is cut into tiles as long as the stride. Each takes from the windows over it."""
    ones = (1,) * len(window.size)
    over = Window(tuple(-(-k // s) for k, s in zip(*window[:2], strict=True)), ones, ones)
    if over.size != ones:
        margins = tuple((n - 1, n - 1) for n in over.size)
        winner, upstream = stored([with_margins(x, margins, 0) for x in (winner, upstream)])
    taps = np.full(np.multiply(over.size, window.stride), -1, np.int32)
    taps[*map(slice, window.size)] = np.arange(math.prod(window.size)).reshape(window.size)
    # After each axis that the window slides over comes one for the position within a tile.
    positions, within = [n for s in window.stride for n in (s, 1)], range(2, 2 * len(ones) + 1, 2)
    parts = []
    starts = itertools.product(*map(range, [0] * len(ones), taps.shape, window.stride))
    for start, tap, slope in zip(
        [*starts][::-1], over.taps(winner), over.taps(upstream), strict=True
    ):
        own = taps[*map(slice, start, np.add(start, window.stride))].reshape(positions)
        parts.append(
            jnp.where(jnp.expand_dims(tap, within) == own, jnp.expand_dims(slope, within), 0)
        )
    covered = np.multiply(slope.shape, (1, *window.stride, 1))
    tiles = functools.reduce(jnp.add, parts).reshape(*covered)
    edges = [(0, int(rest), 0) for rest in shape - covered]
    return (jax.lax.pad(tiles, tiles.dtype.type(0), edges),)


_quick_maximum.defvjp(lambda window, shape, x: stored(_maximum(window, x)), _backward)
