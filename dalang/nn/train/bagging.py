"""Training an ensemble whose members each hold out rows of their own.

Each member takes the one Step on its own loss. They share a program and a copy of the data, and
take turns on the cores.
"""

import functools
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dalang.base.cluster import CLUSTER
from dalang.base.cores import on_threads, usable_cores
from dalang.base.splits import Rows
from dalang.nn.backend.trees import Layout, join
from dalang.nn.inputs.codec import in_own_units
from dalang.nn.layers import Ensemble
from dalang.nn.layers.tabular.ensemble import stacked
from dalang.nn.model.model import History, Model
from dalang.nn.model.network import chain
from dalang.nn.predict.predictor import Predictor
from dalang.nn.train.intercepts import Intercepts
from dalang.nn.train.training import Plan, Progress, Run, Start, completed
from dalang.nn.train.validation import Part

_SECONDS_A_TURN = 0.1  # then Python has its turn, for progress, checkpoints and Ctrl-C


class Member(NamedTuple):
    model: Model
    """Only its weights and its key count."""
    rows: Rows
    held_out: Part | None


class OutOfFold(NamedTuple):
    """The held-out rows, and the mean logits or quantities of the members that held each out."""

    outputs: NDArray[np.float64]
    targets: NDArray[np.float64]
    weights: NDArray[np.float64]


Finish: TypeAlias = Callable[[Model, OutOfFold | None], Model]


def fit(start: Start, members: Sequence[Member], plan: Plan, finish: Finish) -> Model:
    """The ensemble of chains like that in `start`. `finish` also sees each checkpoint first."""
    return completed(_Bag(start, members, plan, finish), plan)


class _Bag:
    def __init__(self, start: Start, members: Sequence[Member], plan: Plan, finish: Finish) -> None:
        self._start, self._members, self._plan, self._finish = start, members, plan, finish
        # A script's function runs on the script's thread, and a cluster's processes go in step.
        alone = CLUSTER.size > 1 or callable(start.model.outputs[0].loss)
        self._threads = 1 if alone else min(len(members), usable_cores())
        self._runs: list[Run] = []
        self._progress: dict[int, Progress] = {}
        # The members must keep one scaling, so only the whole gets an intercept.
        rows = start.counted(functools.reduce(np.union1d, (member.rows for member in members)))
        self._intercepts = Intercepts(
            start.model, start.parts(rows), start.far, start.sample_weights
        )
        for index, (drawn, rows, held_out) in enumerate(members):
            model = start.model.with_state(weights=drawn.state.weights, key=drawn.state.key)
            report = functools.partial(self._progress.__setitem__, index)
            own = replace(plan, report=report, shares_cores=self._threads > 1)
            sibling = self._runs[0] if index else None
            self._runs.append(
                Run(start._replace(model=model, far=[]), rows, held_out, own, sibling)
            )

    @property
    def finished(self) -> bool:
        return all(run.finished for run in self._runs)

    def advance(self) -> None:
        waiting = [run for run in self._runs if not run.finished]
        if self._threads == 1:
            for run in waiting:
                run.advance()
        elif self._progress and self._progress[0].epochs_done >= 1:
            on_threads(_take_turn, waiting, self._threads)
        else:  # the first epoch compiles what all will run
            waiting[0].advance()
        if self._plan.report:
            epochs, losses, held_out = zip(*self._progress.values(), strict=True)
            val_loss = None if None in held_out else float(np.mean(held_out))
            self._plan.report(Progress(max(epochs), float(np.mean(losses)), val_loss))

    def result(self) -> Model:
        models = [run.result() for run in self._runs]
        whole = _joined(models)
        return self._finish(self._intercepts.added(whole, whole.steps), self._out_of_fold(models))

    def _out_of_fold(self, models: Sequence[Model]) -> OutOfFold | None:
        parts = [member.held_out for member in self._members if member.held_out]
        if not parts:
            return None
        samples, first = parts[0][0], models[0]
        (width,) = first.network.out_shapes([first.inputs[0].shape])[0]
        sums, counts = np.zeros((samples.size, width or 1)), np.zeros(samples.size)
        for model, (_, rows) in zip(models, parts, strict=True):
            sums[rows] += Predictor(model, logits=True).outputs(model.state, samples.inputs, rows)[
                0
            ]
            counts[rows] += 1
        given = self._start.sample_weights if samples is self._start.samples else None
        weights = (counts > 0) * (1.0 if given is None else given.astype(float))
        rows = np.flatnonzero(weights)
        means = sums[rows] / counts[rows, None]
        outputs = in_own_units(means, first.state.target_scales[0], first.outputs[0].origin)
        return OutOfFold(outputs, samples.targets[0][rows].ravel(), weights[rows])


def _take_turn(run: Run) -> None:
    end = time.monotonic() + _SECONDS_A_TURN
    while not run.finished and time.monotonic() < end:
        run.advance()


def _joined(members: Sequence[Model]) -> Model:
    """One model that gives the mean of these chains. It runs their first, fixed layers once."""
    first = members[0]
    if len(members) == 1:
        return first
    fixed = next(index for index, params in enumerate(first.params) if params)
    ensemble = Ensemble(first.layers[fixed:], len(members))
    params = stacked([ensemble.nested(model.params[fixed:]) for model in members])
    stats = stacked([ensemble.nested(model.state.stats[fixed:]) for model in members])
    every = [*first.params[:fixed], params]
    return replace(
        first.with_state(
            weights=join(np, every), stats=(*first.state.stats[:fixed], stats), moments=None
        ),
        network=chain([*first.layers[:fixed], ensemble]),
        layout=Layout(every),
        steps=max(model.steps for model in members),
        history=History(*map(_means, zip(*(model.history for model in members), strict=True))),
    )


def _means(histories: Sequence[NDArray[np.float64]]) -> NDArray[np.float64]:
    """Each epoch's mean, in which a member that has stopped keeps its last value."""
    longest = max(map(len, histories))
    whole = [np.pad(x, (0, longest - len(x)), "edge") for x in histories if len(x)]
    return np.mean(whole, axis=0) if whole else np.zeros(0)
