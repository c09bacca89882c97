"""Losses, for NumPy and JAX arrays alike. Each takes the true value first, and checks no shapes."""

import contextlib
import functools
import re
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeAlias

import numpy as np

from dalang.base.errors import DalangError
from dalang.nn.backend.arrays import Either, library
from dalang.nn.functions.activations import UserFunction, below_largest, relu, softplus

Loss: TypeAlias = str | UserFunction

_QUANTILE = re.compile(r"quantile\((0?\.\d*[1-9]\d*)\)")
_TINY = 1e-18
_GIVEN: ContextVar[list[tuple[Any, Any]] | None] = ContextVar("given", default=None)
"""While a function is tried out: the two arguments of each cross-entropy that it takes."""


def squared_errors(y: Either, out: Either) -> Either:
    return (out - y) ** 2


def absolute_errors(y: Either, out: Either) -> Either:
    error: Either = out - y
    return error * library(error).sign(error)  # an exact hit has no slope


def huber_errors(y: Either, out: Either, delta: float = 1.0) -> Either:
    error, xp = out - y, library(out)
    near = xp.clip(error, -delta, delta)
    return xp.multiply(near, error - 0.5 * near)


def quantile_errors(y: Either, out: Either, level: float) -> Either:
    error: Either = out - y
    return absolute_errors(y, out) / 2 + (0.5 - level) * error


def poisson_deviances(y: Either, rate: Either) -> Either:
    xp = library(rate)
    logs = xp.log(xp.maximum(y, _TINY)) - xp.log(xp.maximum(rate, _TINY))
    return xp.multiply(2, y * logs + rate - y)


def cross_entropies(labels: Either, logits: Either) -> Either:
    """`labels` holds indices into the last axis of `logits`."""
    if (given := _GIVEN.get()) is not None and isinstance(labels, np.ndarray):
        given.append((labels, logits))
    xp, shifted = library(logits), below_largest(logits)
    chosen = xp.where(xp.arange(logits.shape[-1]) == labels[..., None], shifted, 0)
    return xp.log(xp.sum(xp.exp(shifted), axis=-1)) - xp.sum(chosen, axis=-1)


def binary_cross_entropies(y: Either, logits: Either) -> Either:
    # The two large terms cancel first, so that a tiny loss is not rounded away.
    return library(logits).add(relu(logits) - logits * y, softplus(logits - 2 * relu(logits)))


LOSSES: dict[str, Callable[..., Any]] = {
    "mse": squared_errors,
    "mae": absolute_errors,
    "huber": huber_errors,
    "poisson": poisson_deviances,
    "cross_entropy": cross_entropies,
    "binary_cross_entropy": binary_cross_entropies,
}
"""By name, the function that gives each target's loss. The loss itself is their mean."""

CLASSIFYING = ("cross_entropy", "binary_cross_entropy")


def takes_labels(loss: UserFunction, shape: tuple[int | None, ...]) -> bool:
    """Whether a function hands its targets as they are to `cross_entropy`, for such an output.

    The binary one shows no such thing, since its targets may be probabilities.
    """
    if not (shape and shape[-1] and loss.calls_builtin("cross_entropy")):
        return False
    out = np.ones((3, *(size or 2 for size in shape)))
    given: list[tuple[Any, Any]] = []
    y, outside = np.resize([0.0, 1], out.shape[:-1]), _GIVEN.set(given)
    try:
        with contextlib.suppress(DalangError), np.errstate(all="ignore"):  # it wants another y
            loss(y, out)
    finally:
        _GIVEN.reset(outside)
    return any(z.size == out.size and np.array_equal(labels.flat, y.flat) for labels, z in given)


def quantile_level(loss: object) -> float | None:
    """0.9 for the loss "quantile(0.9)"."""
    found = _QUANTILE.fullmatch(loss) if isinstance(loss, str) else None
    return float(found[1]) if found else None


def named_loss(name: str) -> Callable[..., Any]:
    level = quantile_level(name)
    return LOSSES[name] if level is None else functools.partial(quantile_errors, level=level)
