"""Batch normalisation in few passes over the batch, and one meeting of its devices each way."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from dalang.nn.backend.kernels import stored
from dalang.nn.backend.sharing import of_each, total

_SAMPLED = 8  # the mean of one row in so many lies within 3 deviations of the whole mean


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def batch_normalised(epsilon: float, x: Array, gain: Array, bias: Array) -> tuple[Array, ...]:
    """The result, and each channel's mean and variance, which pass no gradient of their own."""
    return _forward(epsilon, x, gain, bias)[0]


def _sum(x: Array) -> Array:
    return x.sum(axis=tuple(range(x.ndim - 1)))


def _mean(x: Array) -> Array:
    return _sum(x) / (x.size // x.shape[-1])


def _forward(epsilon: float, x: Array, gain: Array, bias: Array) -> tuple[tuple[Array, ...], Any]:
    # Each device measures its rows from a rough centre, so that the squares lose no digits.
    centre = _mean(x[: -(-len(x) // _SAMPLED)])
    near = stored(x - centre)
    offset = _mean(near)
    spread = jnp.maximum(_mean(near * near) - offset**2, 0)  # a constant's may round to below 0
    found = of_each(jnp.stack([centre, offset, spread]))
    centres, offsets, variances = found.swapaxes(0, 1)
    means = centres - centres[0] + offsets
    var = (variances + (means - means.mean(axis=0)) ** 2).mean(axis=0)
    rest, precision = centres[0] - centre + means.mean(axis=0), jax.lax.rsqrt(var + epsilon)
    out = (near - rest) * (precision * gain) + bias
    return (out, centres[0] + means.mean(axis=0), var), (near, rest, precision, gain)


def _backward(epsilon: float, saved: Any, given: tuple[Array, ...]) -> tuple[Array, ...]:
    (near, rest, precision, gain), upstream = saved, stored(given[0])
    for_bias = _sum(upstream)
    for_gain = (_sum(upstream * near) - rest * for_bias) * precision
    shift, stretch = total(jnp.stack([for_bias, for_gain])) / total(near.size // len(gain))
    for_x = (upstream - shift - (near - rest) * (stretch * precision)) * (gain * precision)
    return stored(for_x), for_gain, for_bias


batch_normalised.defvjp(_forward, _backward)
