"""Grouped convolution. On the CPU, XLA's own takes 10 to 40 times as long as the forms here."""

import functools
from typing import cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from dalang.nn.backend.convolving import Geometry, convolve
from dalang.nn.backend.kernels import apart, tuned_for_cpu
from dalang.nn.backend.sliding import Window

_WIDTH = 32  # channels that a plain convolution needs to run at full speed
_FEW_TAPS, _MOST_BANDS = 49, 16  # each is an operation to compile


def convolve_groups(x: Array, w: Array, geometry: Geometry) -> Array:
    """As `convolve` with no spread, where `w` is kernel sizes x the channels of a group x out."""
    stride, padding, dilation, _ = geometry
    if x.ndim == 3:
        one_row = Geometry((1, *stride), ((0, 0), *padding), (1, *dilation), (1, 1))
        return convolve_groups(x[:, None], w[None], one_row)[:, 0]
    *_, each, out = w.shape
    groups = x.shape[-1] // each
    if not tuned_for_cpu():
        layouts = ("NHWC", "HWIO", "NHWC")
        return jax.lax.conv_general_dilated(x, w, stride, padding, None, dilation, layouts, groups)
    if each == 1 and w.size <= _FEW_TAPS * out:
        window = Window(w.shape[:2], stride, dilation)
        copies = jnp.pad(jnp.repeat(x, out // groups, axis=-1), [(0, 0), *padding, (0, 0)])
        return _depthwise(window, copies, w.reshape(-1, out))
    # Narrow groups go through one plain convolution together, with zeros between them.
    joined = max(n for n in range(1, max(1, _WIDTH // each) + 1) if groups % n == 0)
    own = np.arange(joined * each)[:, None] // each == np.arange(out) // (out // groups) % joined
    wide = jnp.where(own, jnp.tile(w, (1, 1, joined, 1)), 0)
    parts = zip(*(jnp.split(a, groups // joined, axis=-1) for a in (x, wide)), strict=True)
    return jnp.concatenate([convolve(own, kernel, geometry) for own, kernel in parts], axis=-1)


def _weighted_taps(window: Window, x: Array, rows: Array) -> Array:
    def total(x: Array, rows: Array) -> Array:
        return cast(Array, sum(tap * row for tap, row in zip(window.taps(x), rows, strict=True)))

    return apart(total, x, rows)


def _backward(window: Window, saved: tuple[Array, Array], upstream: Array) -> tuple[Array, Array]:
    """The input's gradient is a depthwise convolution too, by the reversed kernel."""
    x, rows = saved
    axes = zip(x.shape[1:3], upstream.shape[1:3], window.span, window.stride, strict=True)
    zeros = [(span - 1, n - 1 - (m - 1) * stride, stride - 1) for n, m, span, stride in axes]
    spread = jax.lax.pad(upstream, x.dtype.type(0), [(0, 0, 0), *zeros, (0, 0, 0)])
    for_x = _weighted_taps(window._replace(stride=(1, 1)), spread, rows[::-1])
    # XLA's sum over an axis is ten times slower than adding slices, so those go first.
    bands = max(n for n in range(1, _MOST_BANDS + 1) if upstream.shape[1] % n == 0)

    def partial_sums(x: Array, upstream: Array) -> list[Array]:
        products = (jnp.split(tap * upstream, bands, axis=1) for tap in window.taps(x))
        return [functools.reduce(jnp.add, parts) for parts in products]

    return for_x, jnp.stack([part.sum(axis=(0, 1, 2)) for part in apart(partial_sums, x, upstream)])


_depthwise = jax.custom_vjp(_weighted_taps, nondiff_argnums=(0,))
_depthwise.defvjp(lambda window, *given: (_weighted_taps(window, *given), given), _backward)
