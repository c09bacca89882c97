"""An optimizer's step on arrays that are trained outside any model."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from dalang.base.errors import DalangError
from dalang.nn.backend import programs, runtime
from dalang.nn.backend.arrays import Tensor
from dalang.nn.backend.trees import Layout, Slot, join
from dalang.nn.optim.optimizers import Optimizer, Options, averages, rule
from dalang.nn.optim.schedules import ReduceOnPlateau


@dataclass(frozen=True, eq=False)
class Memory:
    """What an optimizer remembers of one array that is trained outside any model."""

    optimizer: Optimizer
    layout: Layout
    state: optax.OptState
    scheduled: int = 0
    """The updates since the learning rate's schedule began."""


def step_arrays(
    optimizer: Optimizer,
    values: Sequence[Tensor],
    gradients: Sequence[Tensor],
    memories: Sequence[Memory | None],
) -> tuple[Tensor, list[Memory]]:
    """The change to each array, end to end, and each one's memory afterwards."""
    runtime.start()
    schedule = optimizer.schedule
    if isinstance(schedule, ReduceOnPlateau) or schedule.spans_each_fit:
        raise DalangError(
            f"this `{schedule.kind}` follows the epochs of a `fit`, and there are none here",
            "use step_decay, or give the schedule its `steps`",
        )
    if averages(optimizer.options):
        raise DalangError(
            "`averaging` needs the gradient at weights that only a Model keeps",
            "leave it out of this optimizer",
        )
    weights, slopes = ([np.asarray(x, "f4").ravel() for x in xs] for xs in (values, gradients))
    before = [_resumed(optimizer, *pair) for pair in zip(weights, memories, strict=True)]
    counts = np.array([memory.scheduled for memory in before], float)
    rates = np.full(len(before), schedule.rate(schedule.numbers(), counts), np.float32)
    update = _update(optimizer.kind, optimizer.options, tuple(map(np.shape, values)))
    changes, states = update(rates, slopes, [memory.state for memory in before], weights)
    require_finite(changes := np.asarray(changes), join(np, (weights, slopes)))
    pairs = zip(before, states, strict=True)
    return changes, [Memory(optimizer, m.layout, state, m.scheduled + 1) for m, state in pairs]


def require_finite(result: Tensor, gradient: Any) -> None:
    if not np.isfinite(result).all():
        what = "step" if np.isfinite(gradient).all() else "gradient"
        raise DalangError(
            f"the {what} is not finite, so it would wreck the parameters",
            "lower the learning rate, and look for NaN in the data, or a log or sqrt of 0 or less",
        )


def _resumed(optimizer: Optimizer, weights: Tensor, memory: Memory | None) -> Memory:
    """The memory if it suits this optimizer, and otherwise a blank one."""
    layout, start = starter(optimizer.kind, optimizer.options, weights.size)
    if not memory or (memory.optimizer.kind, memory.layout) != (optimizer.kind, layout):
        return Memory(optimizer, layout, start(weights))
    same_schedule = memory.optimizer.schedule == optimizer.schedule
    return memory if same_schedule else replace(memory, scheduled=0)


@functools.lru_cache(maxsize=256)
def starter(kind: str, options: Options, size: int) -> tuple[Layout, Callable[..., Any]]:
    """The layout of an optimizer's state for so many weights, and the program that starts it."""
    start = rule(kind, 1.0, options).init
    return Layout(jax.eval_shape(start, np.empty(size, np.float32))), runtime.jit(start)


@programs.shared
def _update(kind: str, options: Options, shapes: tuple[Any, ...]) -> Callable[..., Any]:
    slots = [[Slot(0, math.prod(shape), shape, np.float32)] for shape in shapes]

    def update(*columns: Any) -> tuple[jax.Array, list[optax.OptState]]:
        steps = [
            rule(kind, rate, options).update(gradient, state, weights, slots=own)
            for rate, gradient, state, weights, own in zip(*columns, slots, strict=True)
        ]
        return jnp.concatenate([change for change, _ in steps]), [state for _, state in steps]

    return runtime.jit(update)
