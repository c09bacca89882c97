"""Optimizers as data, and the Optax transformation that each kind stands for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from dalang.nn.runtime import Tensor
from dalang.nn.schedules import Schedule

Options: TypeAlias = tuple[tuple[str, float | bool], ...]


@dataclass(frozen=True)
class Optimizer:
    kind: str
    schedule: Schedule
    options: Options = ()
    """Every argument of the builtin but `lr`, by name."""


def optimizer(kind: str, lr: float | Schedule, **options: float | bool) -> Optimizer:
    schedule = lr if isinstance(lr, Schedule) else Schedule(lr)
    return Optimizer(kind, schedule, tuple(options.items()))


def _sgd(rate: Tensor, momentum: float = 0.0, nesterov: bool = False) -> Any:
    import optax

    return optax.sgd(rate, momentum or None, nesterov)


def _adam(rate: Tensor, beta1: float = 0.9, beta2: float = 0.999, eps: float = 1e-8) -> Any:
    import optax

    return optax.adam(rate, beta1, beta2, eps)


TRANSFORMATIONS: dict[str, Callable[..., Any]] = {
    "sgd": _sgd,
    "adam": _adam,
}
"""By kind, a function from the (traced) rate and the options to an Optax transformation.

It works on one vector of all the weights, and its state holds only 32-bit arrays.
"""

DEFAULT = optimizer("adam", 0.001, beta1=0.9, beta2=0.999, eps=1e-8)
