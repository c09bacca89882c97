"""Convolution, and its gradients, in the forms that each backend runs fast.

On the CPU, XLA has fast code only for channels-last convolutions, and inside a loop it does not
rearrange any other. Those that JAX derives for the gradients are others, and run many times slower.
"""

import functools
from typing import NamedTuple, TypeAlias, cast

import jax
import jax.numpy as jnp
from jax import Array

from dalang.nn.backend.kernels import apart, tuned_for_cpu
from dalang.nn.backend.sliding import Sizes, Window

Padding: TypeAlias = tuple[tuple[int, int], ...]

# Up to these sizes, as in a first layer, one plain loop beats the library.
_FEW_IN, _FEW_OUT, _FEW_TERMS, _FEW_WEIGHTS = 6, 64, 54, 1 << 10
_COLOURS = 3


class Geometry(NamedTuple):
    """Each field has an entry for each axis that the kernel slides over."""

    stride: Sizes
    padding: Padding
    """Zeros before and after the input. A negative count crops it."""
    dilation: Sizes
    spread: Sizes
    """How far apart the input's values are set, with zeros between them."""


def convolve(x: Array, w: Array, geometry: Geometry) -> Array:
    """Slide `w`, which is kernel sizes x in x out, over a batch of sequences or images."""
    if x.ndim == 3:
        stride, padding, dilation, spread = geometry
        one_row = Geometry((1, *stride), ((0, 0), *padding), (1, *dilation), (1, *spread))
        return convolve(x[:, None], w[None], one_row)[:, 0]
    return _for_cpu(geometry, x, w) if tuned_for_cpu() else _native(x, w, geometry)


def _native(x: Array, w: Array, geometry: Geometry) -> Array:
    stride, padding, dilation, spread = geometry
    layouts = ("NHWC", "HWIO", "NHWC")
    return jax.lax.conv_general_dilated(x, w, stride, padding, spread, dilation, layouts)


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _for_cpu(geometry: Geometry, x: Array, w: Array) -> Array:
    return _forward(x, w, geometry)


def _forward(x: Array, w: Array, geometry: Geometry) -> Array:
    *_, channels, out = w.shape
    if out <= _FEW_OUT and w.size <= min(_FEW_WEIGHTS, _FEW_TERMS * out) and channels <= _FEW_IN:
        return _term_by_term(x, w, geometry)
    if channels == _COLOURS:  # with a fourth, the library is up to seven times faster
        x = jnp.pad(x, [(0, 0), (0, 0), (0, 0), (0, 1)])
        w = jnp.pad(w, [(0, 0), (0, 0), (0, 1), (0, 0)])
    return _native(x, w, geometry)


def _term_by_term(x: Array, w: Array, geometry: Geometry) -> Array:
    window = Window(w.shape[:2], geometry.stride, geometry.dilation)

    def total(padded: Array, w: Array) -> Array:
        taps = zip(window.taps(padded), w.reshape(-1, *w.shape[2:]), strict=True)
        terms = (tap[..., c, None] * row for tap, rows in taps for c, row in enumerate(rows))
        return cast(Array, sum(terms))

    zeros = [(*ends, gap - 1) for ends, gap in zip(geometry.padding, geometry.spread, strict=True)]
    return apart(total, jax.lax.pad(x, x.dtype.type(0), [(0, 0, 0), *zeros, (0, 0, 0)]), w)


def _backward(
    geometry: Geometry, saved: tuple[Array, Array], upstream: Array
) -> tuple[Array, Array]:
    """Both gradients are convolutions too."""
    x, w = saved
    stride, padding, dilation, spread = geometry
    around_upstream, around_x = [], []
    for axis, (before, _) in enumerate(padding):
        reach = (w.shape[axis] - 1) * dilation[axis]
        shrinkage = (x.shape[axis + 1] - 1) * spread[axis]
        shrinkage -= (upstream.shape[axis + 1] - 1) * stride[axis]
        around_upstream.append((reach - before, shrinkage + before))
        around_x.append((before, reach - shrinkage - before))
    back = Geometry(spread, tuple(around_upstream), dilation, stride)
    if max(spread) == 1:
        for_w = _kernel_gradient(x, upstream, geometry._replace(padding=tuple(around_x)))
    else:  # the same sums seen from the other side, with no zeros to pass over: five times faster
        for_w = _reversed(_kernel_gradient(upstream, x, back))
    return _forward(upstream, _reversed(w), back), for_w


def _reversed(w: Array) -> Array:
    return w[::-1, ::-1].swapaxes(2, 3)


def _kernel_gradient(x: Array, upstream: Array, geometry: Geometry) -> Array:
    """The samples act as channels, which are summed over, and `upstream` acts as the kernel."""
    exchanged = geometry._replace(stride=geometry.dilation, dilation=geometry.stride)
    gradient = _native(x.swapaxes(0, 3), upstream.transpose(1, 2, 0, 3), exchanged)
    return gradient.transpose(1, 2, 0, 3)


_for_cpu.defvjp(lambda geometry, x, w: (_forward(x, w, geometry), (x, w)), _backward)
