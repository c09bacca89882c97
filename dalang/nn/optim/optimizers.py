"""Optimizers as data, and the Optax transformation that each kind stands for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import optax

from dalang.nn.optim import transformations
from dalang.nn.optim.averaging import averaged
from dalang.nn.optim.muon import muon
from dalang.nn.optim.schedules import Schedule
from dalang.nn.optim.transformations import Rate, Rule

Options: TypeAlias = tuple[tuple[str, float | bool], ...]


@dataclass(frozen=True)
class Optimizer:
    kind: str
    schedule: Schedule
    options: Options = ()
    """Every argument of the builtin but `lr`, by name; `averaging` only if there is any."""


def optimizer(kind: str, lr: float | Schedule, **options: float | bool) -> Optimizer:
    schedule = lr if isinstance(lr, Schedule) else Schedule(lr)
    given = (pair for pair in options.items() if pair != ("averaging", 0))
    return Optimizer(kind, schedule, tuple(given))


def averages(options: Options) -> bool:
    return "averaging" in dict(options)


def rule(kind: str, rate: Rate, options: Options) -> Rule:
    """The whole transformation. Its `update` also takes the weights' `slots`."""
    own = dict(options)
    updates = own.pop("averaging", 0)
    return averaged(optax.with_extra_args_support(TRANSFORMATIONS[kind](rate, **own)), updates)


def _sgd(rate: Rate, momentum: float = 0.0, nesterov: bool = False) -> Rule:
    return optax.sgd(rate, momentum or None, nesterov)


def _adam(rate: Rate, beta1: float = 0.9, beta2: float = 0.999, eps: float = 1e-8) -> Rule:
    return optax.adam(rate, beta1, beta2, eps)


def _adamw(
    rate: Rate,
    beta1: float = 0.9,
    beta2: float = 0.999,
    eps: float = 1e-8,
    weight_decay: float = 0.01,
) -> Rule:
    return optax.adamw(rate, beta1, beta2, eps, weight_decay=weight_decay)


def _adamax(rate: Rate, beta1: float = 0.9, beta2: float = 0.999, eps: float = 1e-8) -> Rule:
    return optax.adamax(rate, beta1, beta2, eps)


def _rmsprop(rate: Rate, rho: float = 0.99, eps: float = 1e-8, momentum: float = 0.0) -> Rule:
    # As in PyTorch, the rate comes after the momentum. `optax.rmsprop` has it before.
    return optax.chain(optax.scale_by_rms(rho, eps, eps_in_sqrt=False), _sgd(rate, momentum))


def _adadelta(rate: Rate, rho: float = 0.9, eps: float = 1e-6) -> Rule:
    return optax.adadelta(rate, rho, eps)


TRANSFORMATIONS: dict[str, Callable[..., Rule]] = {
    "sgd": _sgd,
    "adam": _adam,
    "adamw": _adamw,
    "nadam": transformations.nadam,
    "adamax": _adamax,
    "adagrad": transformations.adagrad,
    "rmsprop": _rmsprop,
    "adadelta": _adadelta,
    "muon": muon,
    "ftrl": transformations.ftrl,
    "online_newton": transformations.online_newton,
}
"""By kind, a function from the (traced) rate and the options to an Optax transformation.

It works on one vector of all the weights, and its state holds only 32-bit arrays.
"""

DEFAULT = optimizer("adam", 0.001, beta1=0.9, beta2=0.999, eps=1e-8)
FOR_REUSED_WEIGHTS = optimizer(
    "muon", 0.002, momentum=0.9, weight_decay=0.5, averaging=100, rms=1.0
)
"""Where each weight serves many pixels or steps of a sample, Muon adds little time.

With this `rms`, an `lr` that suits Adam suits it too.
"""
