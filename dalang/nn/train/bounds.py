"""What an update does about odd samples: it watches them, and bounds their influence."""

import functools
import math
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from dalang.nn.backend.arrays import Tensor, library
from dalang.nn.functions.losses import CLASSIFYING, Loss
from dalang.nn.inputs.batches import Batch, each_loss
from dalang.nn.model import influence
from dalang.nn.model.influence import FAR, FAR_TARGET, LEAP, PULL, YOUNG, Running
from dalang.nn.model.model import State
from dalang.nn.model.network import Network

# Times the loss of a constant guess. Only a clearly better reach to far inputs is worth keeping.
_WORSE, _FAR_WORSE = 1.25, 0.25
_LEAP_WEIGHT = 8.0  # or the many near rows that do well would hide the few far ones that do not
_FULL_RATE, _MOST_EXCESS = 0.001, 30.0
_LOSING = 0.002  # so a model is lost after 17 of the worst samples, unless it learns more slowly


@dataclass(frozen=True)
class Bounds:
    network: Network
    losses: tuple[Loss, ...]
    protected: bool
    """Whether errors are bounded by the usual one, and what is not scaled is watched too."""
    held: frozenset[int]
    """The inputs and targets whose scaling stays once it has warmed up."""

    def observing(self, state: State, batch: Batch) -> State:
        """The state whose running statistics include the batch, as one sample."""
        scales, every = [*state.input_scales, *state.target_scales], list(state.running)
        count = len(batch.inputs)
        for index, x, real, before in self._watched(state, batch):
            far = FAR if index < count or self.protected else FAR_TARGET
            every[index] = running = before.including(x, real, far, LEAP if index < count else far)
            pace = 0.0 if index in self.held else _pace(state)
            scales[index] = (scale := scales[index]) and running.warming(scale, pace)
        inputs, targets = tuple(scales[:count]), tuple(scales[count:])
        if self.network.keeps_units and inputs[0] and targets[0]:
            targets = (inputs[0].spread_like(targets[0]),)
        return state._replace(input_scales=inputs, target_scales=targets, running=tuple(every))

    def _watched(self, state: State, batch: Batch) -> Iterator[tuple[int, Tensor, Any, Running]]:
        """Each input and target that has statistics: its place, values, real steps and those."""
        network, scales = self.network, state.input_scales + state.target_scales
        reals = network.real_steps(batch.inputs) + network.real_outputs(batch.inputs, batch.targets)
        parts = zip(batch.inputs + batch.targets, reals, state.running, strict=False)
        for index, (x, real, running) in enumerate(parts):
            if x.size and running and (scales[index] or self.protected):
                yield index, x, real, running

    def nearness(self, state: State, inputs: tuple[Tensor, ...]) -> Tensor | None:
        """For each row, how near its inputs are in the units that the layers see them in."""
        each = [
            influence.nearness(x, real, *(state.input_scales[index] or running)[:2])
            for index, x, real, running in self._watched(state, Batch(inputs, ()))
        ]
        return functools.reduce(each[0].__array_namespace__().minimum, each) if each else None

    def was_near(self, state: State) -> Any:
        """Whether the latest sample that was observed lay near."""
        each = [
            (library(now.last).abs(scale.standardise(now.last)) <= FAR).all()
            for scale, now in zip(state.input_scales, state.running, strict=False)
            if scale and now
        ]
        return functools.reduce(operator.and_, each) if each else None

    def is_unusual(self, state: State, sample: Batch) -> Any:
        """Whether a value is far out, by statistics that have warmed up."""
        return functools.reduce(
            operator.or_,
            (
                (influence.nearness(x, real, now.centre, now.spread)[0] < 1) & (now.count > YOUNG)
                for _, x, real, now in self._watched(state, sample)
            ),
            np.False_,
        )

    def bounded(
        self, state: State, batch: Batch, outputs: Sequence[Tensor]
    ) -> tuple[Batch, tuple[Running | None, ...]]:
        """The batch with each quantity brought within reach of its prediction."""
        targets, every = list(batch.targets), list(state.running)
        for index, y, real, running in self._watched(state, batch):
            if (place := index - len(batch.inputs)) >= 0:
                out, scale = jax.lax.stop_gradient(outputs[place]), state.target_scales[place]
                out, unit = (scale.restore(out), scale.std) if scale else (out, 1)
                reach: Any = FAR_TARGET
                if self.protected:
                    # Larger errors than the scale allows wait for it to follow.
                    reach = PULL * running.error.clip(max=FAR_TARGET / PULL if scale else np.inf)
                    every[index] = running.erring((y - out) / (unit + (unit == 0)), real)
                targets[place] = y.clip(out - reach * unit, out + reach * unit)
        return batch._replace(targets=tuple(targets)), tuple(every)

    def losing(self, state: State, batch: Batch, outputs: Sequence[Tensor]) -> Any:
        """What a sample adds to `State.lost`: how much worse it fares than a constant guess."""
        xp, reals = library(outputs[0]), self.network.real_outputs(batch.inputs, batch.targets)
        excess: Any = 0.0
        naive: Tensor | float
        far = batch.nearness is not None and batch.nearness[0] < 1
        bar = xp.where(far, _FAR_WORSE, _WORSE)
        weight = (
            1.0 if batch.was_near is None else xp.where(far & batch.was_near, _LEAP_WEIGHT, 1.0)
        )
        parts = zip(self.losses, outputs, batch.targets, state.target_scales, reals, strict=True)
        for index, (loss, out, y, scale, real) in enumerate(parts, len(batch.inputs)):
            if scale and (running := state.running[index]):
                unit = scale._replace(mean=running.centre, std=running.spread)
                out, loss = unit.standardise(scale.restore(out)), "mse"
                (naive,) = each_loss([loss], [xp.zeros_like(out)], [real], [unit], Batch((), (y,)))
            elif loss in CLASSIFYING:
                unit, naive = None, math.log(out.shape[-1] if loss == "cross_entropy" else 2)
            else:
                continue
            (own,) = each_loss([loss], [out], [real], [unit], Batch((), (y,)))
            excess += (own - bar * naive) * (True if real is None else real.any())
        excess = xp.where(excess < _MOST_EXCESS, excess, _MOST_EXCESS)
        return _LOSING * _pace(state) * weight * excess


def _pace(state: State) -> Tensor | float:
    """From 0 to 1. Giving up weights is a part of learning, so it stops when learning does."""
    return 1.0 if state.schedule is None else (state.schedule[0] / _FULL_RATE).clip(max=1)
