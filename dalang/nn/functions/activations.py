"""Activations, for NumPy and JAX arrays alike. Finite inputs give finite values and slopes."""

import math
from collections.abc import Callable
from typing import Protocol, TypeAlias

import numpy as np

from dalang.nn.backend.kernels import reduced
from dalang.nn.backend.runtime import Tensor

LEAKY_SLOPE = 0.01


class UserFunction(Protocol):
    """A hashable function of JAX arrays. It is saved by its name, which may be empty."""

    @property
    def name(self) -> str: ...

    def __call__(self, *arguments: Tensor) -> Tensor: ...


Activation: TypeAlias = str | UserFunction


def relu(x: Tensor) -> Tensor:
    if type(x) is np.ndarray:  # whose `where` is slow; the sum turns -0 into 0
        return np.maximum(x, 0.0) + 0.0
    # `maximum` would give a slope of one half at 0, and `x > 0` would hide a NaN.
    return x.__array_namespace__().where(x <= 0, 0, x)


def prelu(x: Tensor, a: Tensor) -> Tensor:
    scaled = a * x
    return scaled.__array_namespace__().where(x <= 0, scaled, x)


def leaky_relu(x: Tensor, a: Tensor = LEAKY_SLOPE) -> Tensor:
    return prelu(x, a)


def elu(x: Tensor) -> Tensor:
    xp = x.__array_namespace__()
    return xp.where(x > 0, x, xp.expm1(xp.where(x > 0, 0, x)))


def gelu(x: Tensor) -> Tensor:
    """The tanh form of Hendrycks and Gimpel (2016)."""
    near = x.__array_namespace__().clip(x, -20, 20)  # the cube must not overflow
    return x * sigmoid(math.sqrt(8 / math.pi) * (near + 0.044715 * near**3))


def silu(x: Tensor) -> Tensor:
    return x * sigmoid(x)


def sigmoid(x: Tensor) -> Tensor:
    small, xp = _exp_of_minus_size(x), x.__array_namespace__()
    return (np.maximum(small, x > 0) if xp is np else xp.where(x > 0, 1, small)) / (1 + small)


def tanh(x: Tensor) -> Tensor:
    return x.__array_namespace__().tanh(x)


def softplus(x: Tensor) -> Tensor:
    return relu(x) + x.__array_namespace__().log1p(_exp_of_minus_size(x))


def softmax(x: Tensor) -> Tensor:
    """Over the last axis."""
    powers = x.__array_namespace__().exp(below_largest(x))
    return powers / reduced(powers, "sum")


def _exp_of_minus_size(x: Tensor) -> Tensor:
    # This takes the same side of 0 as `relu` does, so that their kinks cancel exactly.
    xp = x.__array_namespace__()
    return xp.exp(-np.abs(x) if xp is np else xp.where(x > 0, -x, x))


def below_largest(x: Tensor) -> Tensor:
    """Each row less its largest value, for a result that such a shift does not change."""
    if x.__array_namespace__() is np:
        return x - reduced(x, "max")
    import jax

    return x - reduced(jax.lax.stop_gradient(x), "max")


ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "none": lambda x: x,
    "relu": relu,
    "leaky_relu": leaky_relu,
    "elu": elu,
    "gelu": gelu,
    "silu": silu,
    "sigmoid": sigmoid,
    "tanh": tanh,
    "softplus": softplus,
    "softmax": softmax,
}
BOUNDED = ("relu", "elu", "gelu", "silu", "sigmoid", "tanh", "softplus", "softmax")
"""Those that cannot give every number."""


def name_of(function: str | UserFunction) -> str:
    """What to call an activation or a loss in a message or a table."""
    return function if isinstance(function, str) else function.name or "a function"
