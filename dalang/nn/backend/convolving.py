"""Convolution, and its gradients, in the forms that each backend runs fast.

On the CPU, XLA has fast code only for channels-last convolutions, and inside a loop it does not
rearrange any other. Those that JAX derives for the gradients are others, and run many times slower.
"""

import functools
import math
from typing import NamedTuple, TypeAlias, cast

import jax
import jax.numpy as jnp
from jax import Array

from dalang.nn.backend import winograd
from dalang.nn.backend.gradients import product, turned_product
from dalang.nn.backend.kernels import apart, tuned_for_cpu
from dalang.nn.backend.patches import Reach, overlapped, patches
from dalang.nn.backend.sharing import has_typed_split
from dalang.nn.backend.sliding import Sizes, Window

Padding: TypeAlias = tuple[tuple[int, int], ...]

# Up to these sizes, as in a first layer, one plain loop beats the library.
_FEW_IN, _FEW_OUT, _FEW_TERMS, _FEW_WEIGHTS = 6, 64, 54, 1 << 10
_COLOURS = 3
_MANY_CHANNELS = 8  # a loop over fewer wastes most of each vector
_MUCH_WORK = 1 << 23  # multiplications
_OVERLAP = 4  # patches that share a pixel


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
    if not tuned_for_cpu() or has_typed_split(x):
        return _native(x, w, geometry)
    if w.shape[:2] == (1, 1):
        (pixels,) = Window((1, 1), geometry.stride, (1, 1)).taps(_with_zeros(x, geometry))
        return product(pixels, w[0, 0])
    if axes := _winograd_axes(x, w, geometry):
        return winograd.convolve(axes, x, w)
    return _for_cpu(geometry, x, w)


def _winograd_axes(x: Array, w: Array, geometry: Geometry) -> winograd.Axes | None:
    """None where that method does not apply, or would not repay its transforms and compiling."""
    stride, padding, dilation, spread = geometry
    if max(*stride, *dilation, *spread) > 1 or min(w.shape[:2]) == 1:
        return None
    if min(w.shape[2:]) < _MANY_CHANNELS or x.size // x.shape[-1] * w.size < _MUCH_WORK:
        return None
    return winograd.tiled(tuple(map(winograd.Axis, x.shape[1:3], w.shape, padding)), len(x))


def _goes_by_patches(kernel: Sizes, stride: Sizes, channels: int) -> bool:
    """Whether the stride leaves so little overlap that a copy of each patch is cheap."""
    return channels >= _MANY_CHANNELS and 1 < math.prod(stride) >= math.prod(kernel) / _OVERLAP


def _places(lengths: Sizes, kernel: Sizes, geometry: Geometry) -> Sizes:
    axes = zip(lengths, kernel, *geometry, strict=True)
    return tuple(
        ((n - 1) * gap + sum(ends) - (taps - 1) * dilation) // stride + 1
        for n, taps, stride, ends, dilation, gap in axes
    )


def _with_zeros(x: Array, geometry: Geometry) -> Array:
    zeros = [(*ends, gap - 1) for ends, gap in zip(geometry.padding, geometry.spread, strict=True)]
    return jax.lax.pad(x, x.dtype.type(0), [(0, 0, 0), *zeros, (0, 0, 0)])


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
    if max(geometry.stride) == 1 and _goes_by_patches(w.shape[:2], geometry.spread, out):
        return _pixel_by_pixel(x, w, geometry)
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

    return apart(total, _with_zeros(x, geometry), w)


def _pixel_by_pixel(x: Array, w: Array, geometry: Geometry) -> Array:
    """Each pixel adds a weighted copy of the kernel, so the zeros between them cost nothing."""
    lengths = _places(x.shape[1:3], w.shape[:2], geometry)
    _, padding, dilation, spread = geometry
    firsts = [ends[0] - (k - 1) * d for ends, k, d in zip(padding, w.shape, dilation, strict=False)]
    reaches = map(Reach, lengths, x.shape[1:3], w.shape, firsts, spread, dilation)
    # A gradient's kernel has been reversed once already, so it is read as it is stored.
    return overlapped(jnp.inner(x, _reversed(w).reshape(-1, x.shape[-1])), *reaches)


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
    stride, padding, dilation, _ = geometry
    exchanged = geometry._replace(stride=dilation, dilation=stride)
    kernel = _places(x.shape[1:3], upstream.shape[1:3], exchanged)
    if _goes_by_patches(kernel, stride, x.shape[-1]):
        firsts = [-before for before, _ in padding]
        reaches = map(Reach, x.shape[1:3], upstream.shape[1:3], kernel, firsts, stride, dilation)
        rows = (jax.lax.collapse(each, 0, 3) for each in (patches(x, *reaches), upstream))
        return turned_product(*rows).reshape(*kernel, x.shape[-1], -1)
    gradient = _native(x.swapaxes(0, 3), upstream.transpose(1, 2, 0, 3), exchanged)
    return gradient.transpose(1, 2, 0, 3)


_for_cpu.defvjp(lambda geometry, x, w: (_forward(x, w, geometry), (x, w)), _backward)
