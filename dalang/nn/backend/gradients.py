"""Common formulas, with gradients that are quicker than those which JAX derives."""

import operator
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from dalang.nn.backend.kernels import IN_ONE_PIECE, apart, tuned_for_cpu


@jax.custom_vjp
def product(x: Array, w: Array) -> Array:
    """`x @ w` for a matrix `w`. JAX would make the gradient of `w` transposed, and then turn it."""
    return _times(x, w, operator.matmul)


def _times(x: Array, w: Array, multiply: Callable[[Array, Array], Array]) -> Array:
    """Merged with what gives it, one row would be multiplied one number at a time."""
    if x.size != x.shape[-1] or not tuned_for_cpu():
        return multiply(x, w)
    return apart(multiply, x.reshape(-1), w).reshape(*x.shape[:-1], -1)


def weight_gradient(x: Array, upstream: Array) -> Array:
    """The gradient of `w` in `x @ w`, given that of the product."""
    if x.size == x.shape[-1]:
        return x.reshape(-1, 1) * upstream.reshape(1, -1)
    # The axes stay apart, since merging them would gather a batch that is spread over devices.
    return jnp.tensordot(apart(lambda x: jnp.moveaxis(x, -1, 0), x), upstream, x.ndim - 1)


def _product_backward(saved: tuple[Array, Array], upstream: Array) -> tuple[Array, Array]:
    x, w = saved
    if x.size > x.shape[-1] and IN_ONE_PIECE.get():  # which has no quick transposed product
        return upstream @ apart(jnp.transpose, w), weight_gradient(x, upstream)
    return _times(upstream, w, jnp.inner), weight_gradient(x, upstream)


product.defvjp(lambda x, w: (_times(x, w, operator.matmul), (x, w)), _product_backward)


@jax.custom_vjp
def batch_normalised(x: Array, mean: Array, precision: Array, gain: Array, bias: Array) -> Array:
    """`mean` and `precision`, 1 / deviation, must be `x`'s own. The gradient takes two sums."""
    return (x - mean) * precision * gain + bias


def _normalised_backward(saved: tuple[Array, ...], upstream: Array) -> tuple[Any, ...]:
    x, mean, precision, gain, _ = saved
    standard, rows = (x - mean) * precision, tuple(range(x.ndim - 1))
    for_gain, for_bias = (upstream * standard).sum(rows), upstream.sum(rows)
    common = (for_bias + standard * for_gain) * (len(mean) / x.size)
    return (upstream - common) * (gain * precision), None, None, for_gain, for_bias


batch_normalised.defvjp(lambda *given: (batch_normalised(*given), given), _normalised_backward)


@jax.custom_jvp
def lean_softmax(x: Array) -> Array:
    """Over the last axis. Its slope needs only its result, which saves holding a second array."""
    return jax.nn.softmax(x)


lean_softmax.defjvps(lambda nudge, y, _: y * (nudge - (y * nudge).sum(axis=-1, keepdims=True)))
