"""Common formulas, with gradients that are quicker than those which JAX derives."""

import operator
from collections.abc import Callable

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
    return turned(x.reshape(-1, x.shape[-1])) @ upstream.reshape(-1, upstream.shape[-1])


def turned(x: Array) -> Array:
    """XLA has no quick product whose left side is transposed, so that is made apart."""
    return apart(jnp.matrix_transpose, x)


def _product_backward(saved: tuple[Array, Array], upstream: Array) -> tuple[Array, Array]:
    x, w = saved
    if x.size > x.shape[-1] and IN_ONE_PIECE.get():  # which has no quick transposed product
        return upstream @ turned(w), weight_gradient(x, upstream)
    return _times(upstream, w, jnp.inner), weight_gradient(x, upstream)


product.defvjp(lambda x, w: (_times(x, w, operator.matmul), (x, w)), _product_backward)


@jax.custom_vjp
def products(a: Array, b: Array) -> Array:
    """`a @ b` for two stacks of equally many matrices."""
    return a @ b


def turned_product(a: Array, b: Array) -> Array:
    """`a.mT @ b`, by the way that has fewer values to turn."""
    (rows, left), right = a.shape[-2:], b.shape[-1]
    return turned(turned(b) @ a) if rows * left > (rows + left) * right else turned(a) @ b


def _products_backward(saved: tuple[Array, Array], upstream: Array) -> tuple[Array, Array]:
    a, b = saved
    return upstream @ b.mT, turned_product(a, upstream)


products.defvjp(lambda *given: (products(*given), given), _products_backward)


@jax.custom_jvp
def lean_softmax(x: Array) -> Array:
    """Over the last axis. Its slope needs only its result, which saves holding a second array."""
    return jax.nn.softmax(x)


lean_softmax.defjvps(lambda nudge, y, _: y * (nudge - (y * nudge).sum(axis=-1, keepdims=True)))
