"""First weights, in shape fan_in x fan_out, drawn row by row."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from dalang.base.memory import check_fits
from dalang.base.random import Generator
from dalang.nn.functions.activations import LEAKY_SLOPE, Activation

Weights = NDArray[np.float64]


def he(generator: Generator, fan_in: int, fan_out: int, a: float = 0.0) -> Weights:
    """Keeps the variance through a rectifier whose negative side has slope `a` (He et al. 2015)."""
    weights = generator.normal(fan_in, fan_out)
    weights *= math.sqrt(2 / ((1 + a * a) * fan_in))
    return weights


def xavier(generator: Generator, fan_in: int, fan_out: int) -> Weights:
    return he(generator, fan_in, fan_out, a=1.0)


def glorot_uniform(generator: Generator, fan_in: int, fan_out: int) -> Weights:
    return (2 * generator.uniform(fan_in, fan_out) - 1) * math.sqrt(6 / (fan_in + fan_out))


def orthogonal(generator: Generator, fan_in: int, fan_out: int) -> Weights:
    q, r = np.linalg.qr(generator.normal(max(fan_in, fan_out), min(fan_in, fan_out)))
    q *= np.sign(np.diag(r))  # the signs of a QR are otherwise the library's choice
    return np.asarray(q if fan_in >= fan_out else q.T, np.float64)


INITIALIZERS: dict[str, Callable[[Generator, int, int], Weights]] = {
    "he": he,
    "xavier": xavier,
    "glorot_uniform": glorot_uniform,
    "orthogonal": orthogonal,
    "zeros": lambda generator, fan_in, fan_out: np.zeros((fan_in, fan_out)),
}

_RECTIFIERS = ("relu", "leaky_relu", "elu", "gelu", "silu")


def first_weights(
    generator: Generator, fan_in: int, fan_out: int, activation: Activation, init: str | None
) -> Weights:
    """Draw by the named method, or else by the one that suits the activation."""
    check_fits((fan_in, fan_out), f"a layer with {fan_in} x {fan_out} weights")
    name = init or ("he" if activation in _RECTIFIERS else "xavier")
    if name == "he" and activation == "leaky_relu":
        return he(generator, fan_in, fan_out, a=LEAKY_SLOPE)
    return INITIALIZERS[name](generator, fan_in, fan_out)
