"""Learning rates that change as training goes on.

Only a schedule's class is compiled in. Its numbers travel in the model's state, so a new rate or
a new length needs no new program, and a saved model goes on where it was.
"""

import math
from dataclasses import astuple, dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from dalang.nn.backend.arrays import Tensor, library

Numbers = NDArray[np.float32]

_IMPROVEMENT = 1e-4  # the share by which a loss must fall to count as better
_NO_LOSS_YET = float(np.finfo(np.float32).max)
_UNMARKED = 0
_FIRST, _LAST = 1 / 25, 1 / 250_000  # of a cycle's highest rate


@dataclass(frozen=True)
class Schedule:
    """A constant rate, and the base of the others. Fields are the arguments of the builtin."""

    kind: ClassVar[str] = "constant"

    lr: float

    def numbers(self, updates_in_fit: int | None = None) -> Numbers:
        """What `rate` needs. `updates_in_fit` is the length of the `fit` that is starting."""
        return np.array(astuple(self), np.float32)

    @property
    def spans_each_fit(self) -> bool:
        return False

    @staticmethod
    def rate(numbers: Any, updates: Tensor) -> Any:
        """The rate after so many updates under this schedule, in NumPy or in JAX."""
        return numbers[0]


@dataclass(frozen=True)
class StepDecay(Schedule):
    kind = "step_decay"

    every: int
    factor: float
    smooth: bool = False

    @staticmethod
    def rate(numbers: Any, updates: Tensor) -> Any:
        lr, every, factor, smooth = numbers
        xp = library(numbers)
        return lr * factor ** xp.where(smooth > 0, updates / every, updates // every)


@dataclass(frozen=True)
class CosineDecay(Schedule):
    kind = "cosine_decay"

    steps: int | None = None
    warmup: int = 0
    floor: float = 0.01

    def numbers(self, updates_in_fit: int | None = None) -> Numbers:
        # With no length of its own and no `fit` to span, it cannot advance.
        steps = self.steps or updates_in_fit or math.inf
        return np.array([self.lr, steps, self.warmup, self.floor], np.float32)

    @property
    def spans_each_fit(self) -> bool:
        return self.steps is None

    @staticmethod
    def rate(numbers: Any, updates: Tensor) -> Any:
        lr, steps, warmup, floor = numbers
        xp = library(numbers)
        progress = xp.clip((updates - warmup) / xp.maximum(steps - warmup, 1), 0, 1)
        decayed = floor + (1 - floor) * (1 + xp.cos(math.pi * progress)) / 2
        return lr * xp.where(updates < warmup, (updates + 1) / xp.maximum(warmup, 1), decayed)


@dataclass(frozen=True)
class OneCycle(Schedule):
    """PyTorch's `OneCycleLR`, without its changes of momentum."""

    kind = "one_cycle"

    steps: int | None = None
    rise: float = 0.3

    def numbers(self, updates_in_fit: int | None = None) -> Numbers:
        return np.array([self.lr, self.steps or updates_in_fit or math.inf, self.rise], np.float32)

    @property
    def spans_each_fit(self) -> bool:
        return self.steps is None

    @staticmethod
    def rate(numbers: Any, updates: Tensor) -> Any:
        lr, steps, rise = numbers
        xp = library(numbers)
        peak = xp.maximum(rise * steps - 1, 0)
        rising = updates < peak
        span = xp.maximum(xp.where(rising, peak, steps - 1 - peak), 1)
        away, end = xp.minimum(abs(updates - peak) / span, 1), xp.where(rising, _FIRST, _LAST)
        return lr * (end + (1 - end) * (1 + xp.cos(math.pi * away)) / 2)


@dataclass(frozen=True)
class ReduceOnPlateau(Schedule):
    """Its numbers are the rate, the best loss so far, the epochs since, and that loss's mark."""

    kind = "reduce_on_plateau"

    factor: float = 0.5
    patience: int = 5

    def numbers(self, updates_in_fit: int | None = None) -> Numbers:
        return np.array([self.lr, _NO_LOSS_YET, 0, _UNMARKED], np.float32)

    @staticmethod
    def watching(numbers: Numbers, checksum: int) -> Numbers:
        """For a `fit` whose loss has this checksum. Another loss's best is no bar for it."""
        lr, best, waited, before = numbers.tolist()
        mark = 1 + checksum % 2**23  # exact in 32 bits
        if before not in (mark, _UNMARKED):
            best, waited = _NO_LOSS_YET, 0
        return np.array([lr, best, waited, mark], np.float32)

    def after_epoch(self, numbers: Numbers, loss: float) -> Numbers:
        lr, best, waited, mark = numbers.tolist()
        if loss < best - _IMPROVEMENT * abs(best):
            best, waited = loss, 0
        elif (waited := waited + 1) >= self.patience:
            lr, waited = lr * self.factor, 0
        return np.array([lr, best, waited, mark], np.float32)


SCHEDULES: dict[str, type[Schedule]] = {
    schedule.kind: schedule
    for schedule in (Schedule, StepDecay, CosineDecay, OneCycle, ReduceOnPlateau)
}
