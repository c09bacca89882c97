"""Losses, for NumPy and JAX arrays alike. Each takes the true value first, and checks no shapes."""

from collections.abc import Callable
from typing import TypeAlias

from dalang.nn.backend.kernels import reduced
from dalang.nn.backend.runtime import Tensor
from dalang.nn.functions.activations import UserFunction, below_largest, relu, softplus

Loss: TypeAlias = str | UserFunction


def squared_errors(y: Tensor, out: Tensor) -> Tensor:
    return (out - y) ** 2


def absolute_errors(y: Tensor, out: Tensor) -> Tensor:
    error = out - y
    return error * error.__array_namespace__().sign(error)  # an exact hit has no slope


def huber_errors(y: Tensor, out: Tensor, delta: float = 1.0) -> Tensor:
    error = out - y
    near = error.__array_namespace__().clip(error, -delta, delta)
    return near * (error - 0.5 * near)


def cross_entropies(labels: Tensor, logits: Tensor) -> Tensor:
    """`labels` holds indices into the last axis of `logits`."""
    xp, shifted = logits.__array_namespace__(), below_largest(logits)
    # Transposed, since NumPy is slow along a short row.
    is_label = (xp.arange(logits.shape[-1]).reshape(-1, *[1] * labels.ndim) == labels.T).T
    chosen = xp.where(is_label, shifted, 0)
    return (xp.log(reduced(xp.exp(shifted), "sum")) - reduced(chosen, "sum"))[..., 0]


def binary_cross_entropies(y: Tensor, logits: Tensor) -> Tensor:
    # The two large terms cancel first, so that a tiny loss is not rounded away.
    return relu(logits) - logits * y + softplus(logits - 2 * relu(logits))


LOSSES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "mse": squared_errors,
    "mae": absolute_errors,
    "huber": huber_errors,
    "cross_entropy": cross_entropies,
    "binary_cross_entropy": binary_cross_entropies,
}
"""By name, the function that gives each target's loss. The loss itself is their mean."""

CLASSIFYING = ("cross_entropy", "binary_cross_entropy")
