"""Activations, for NumPy and JAX arrays alike. Finite inputs give finite values and slopes."""

import math
from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

import jax

from dalang.nn.backend.arrays import Either, library

LEAKY_SLOPE = 0.01
_MOST_EXPONENT = 40  # the power's square still fits in 32 bits


class UserFunction(Protocol):
    """A hashable function of JAX arrays. It is saved by its name, which may be empty."""

    @property
    def name(self) -> str: ...

    @property
    def required(self) -> int:
        """How many arguments it needs."""

    def calls_builtin(self, name: str) -> bool: ...

    def __call__(self, *arguments: Any) -> Any: ...


Activation: TypeAlias = str | UserFunction


def relu(x: Either) -> Either:
    # `maximum` would give a slope of one half at 0, and `x > 0` would hide a NaN.
    return library(x).where(x <= 0, 0, x)


def prelu(x: Either, a: Either | float) -> Either:
    scaled = a * x
    return library(scaled).where(x <= 0, scaled, x)


def elu(x: Either) -> Either:
    xp = library(x)
    return xp.where(x > 0, x, xp.expm1(xp.where(x > 0, 0, x)))


def gelu(x: Either) -> Either:
    """The tanh form of Hendrycks and Gimpel (2016)."""
    near = library(x).clip(x, -20, 20)  # the cube must not overflow
    return x * sigmoid(math.sqrt(8 / math.pi) * (near + 0.044715 * near**3))


def silu(x: Either) -> Either:
    return x * sigmoid(x)


def sigmoid(x: Either) -> Either:
    xp, small = library(x), _exp_of_minus_size(x)
    return xp.divide(xp.where(x > 0, 1, small), 1 + small)


def tanh(x: Either) -> Either:
    return library(x).tanh(x)


def softplus(x: Either) -> Either:
    return relu(x) + library(x).log1p(_exp_of_minus_size(x))


def exp(x: Either) -> Either:
    xp = library(x)
    return xp.exp(xp.clip(x, -_MOST_EXPONENT, _MOST_EXPONENT))


def softmax(x: Either) -> Either:
    """Over the last axis."""
    powers = library(x).exp(below_largest(x))
    return powers / library(x).sum(powers, axis=-1, keepdims=True)


def _exp_of_minus_size(x: Either) -> Either:
    # This takes the same side of 0 as `relu` does, so that their kinks cancel exactly.
    xp = library(x)
    return xp.exp(xp.where(x > 0, -x, x))


def below_largest(x: Either) -> Either:
    """Each row less its largest value, for a result that such a shift does not change."""
    largest = library(x).max(x, axis=-1, keepdims=True)
    return x - (jax.lax.stop_gradient(largest) if isinstance(x, jax.Array) else largest)


ACTIVATIONS: dict[str, Callable[[jax.Array], jax.Array]] = {
    "none": lambda x: x,
    "relu": relu,
    "leaky_relu": lambda x: prelu(x, LEAKY_SLOPE),
    "elu": elu,
    "gelu": gelu,
    "silu": silu,
    "sigmoid": sigmoid,
    "tanh": tanh,
    "softplus": softplus,
    "softmax": softmax,
    "exp": exp,
}
BOUNDED = ("relu", "elu", "gelu", "silu", "sigmoid", "tanh", "softplus", "softmax", "exp")
"""Those that cannot give every number."""


def name_of(function: str | UserFunction) -> str:
    """What to call an activation or a loss in a message or a table."""
    return function if isinstance(function, str) else function.name or "a function"
