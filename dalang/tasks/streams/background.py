"""A Learner's strategy for stream models, which grow as their stream shows more.

The caller's thread reads each sample in a form that has room for it. The Learner's thread grows the
model to that form and compiles what it needs, while callers go on with the model that they have.
"""

import contextlib
import functools
import gc
import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from dalang.nn.backend import programs
from dalang.nn.inputs.codec import Flat
from dalang.nn.model.model import Model
from dalang.nn.online import scoring
from dalang.nn.online.background import rehearsal
from dalang.nn.online.background.rejections import Fault
from dalang.nn.online.background.strategy import Holder, Sample, Updates, restorer
from dalang.nn.online.background.turns import no_full_collection, short_turns
from dalang.nn.online.stream import building, running, watching
from dalang.nn.online.stream.compiled import TURNS_A_CALL
from dalang.nn.train import configuring
from dalang.tasks.cell_features import Unusable
from dalang.tasks.streams import learning
from dalang.tasks.streams.forms import BadLabel, Form
from dalang.tasks.streams.outliers import Outliers


class _Lesson(NamedTuple):
    row: Flat
    target: float
    weight: float
    notes: tuple[object, running.FlatNotes] | None = None
    """With the `_basis` of the model that made them."""


class Streams:
    room = TURNS_A_CALL - 1  # one turn predicts the first row

    def __init__(self, model: Model, protect: bool) -> None:
        self._form, self.protect = Form.of(model), protect
        self.first = replace(self._form.given_to(configuring.ready(model)))
        configuring.check_schedule(self.first)
        self._holders: dict[object, Holder] = {}
        self._outliers, self._has_budget, self._has_frozen = Outliers(), False, False

    def rehearse(self, example: tuple[Any, Any] | None, budget_ms: float | None) -> None:
        lesson = example and self._form.lesson(*example)
        form, row, target = lesson or (self._form, np.zeros(self._form.layer.width), 0.0)
        if not (self.first.steps or lesson or budget_ms):
            return  # its first row will tell which size is needed
        rows = [_Lesson(row, target, 1.0)] * self.room
        with programs.held_by(self._holder(self._form)):
            if self.first.steps:
                running.consult(self.first, np.zeros(self._form.layer.width))
        model = self._run(self.first, form, rows[:1]).model
        if budget_ms is not None:
            others = (row + turn for turn in itertools.count())  # a repeated row is not worked out
            learn = functools.partial(self._run, model, form, rows)
            rehearsal.require_budget(budget_ms, lambda: running.consult(model, next(others)), learn)
            gc.collect()  # tracing has made it due, and a caller would wait for it
            self._has_budget = True

    def read(self, sample: Sample) -> tuple[Form, _Lesson] | Fault:
        try:
            lesson = self._form.lesson(sample.x, sample.y)
        except (Unusable, BadLabel) as error:
            if not self.protect:
                raise
            return "label" if isinstance(error, BadLabel) else "not_finite", error.message
        if lesson is None:
            return "missing", "it has no target"
        if sample.weight == 0:  # it must not bring new columns or classes either
            return self._form, _Lesson(np.zeros(self._form.layer.width), 0, 0)
        self._form, row, target = lesson
        return self._form, _Lesson(row, target, sample.weight or 1.0, sample.notes)

    def bookmark(self) -> Callable[[], None]:
        return restorer(self, _form=self._form)

    def predict(self, model: Model, x: Any, proba: bool) -> tuple[Any, Any]:
        answer, notes = learning.predict_one(model, x, proba=proba)
        # JAX's own buffer takes many times the room.
        return answer, None if notes is None else (_basis(model), notes.copy())

    def learn(self, model: Model, form: Form, rows: Sequence[_Lesson]) -> Updates:
        run = self._run(model, form, rows)
        made = rows[: run.made]
        targets, counts = np.array([(each.target, each.weight) for each in made]).reshape(-1, 2).T
        answers = np.where(counts > 0, run.answers[: run.made], targets)
        classifies = form.classes is not None
        losses = scoring.errors(answers, targets, classifies) ** 2
        unusual = 0
        if self.protect and counts.any():
            with short_turns():
                far = self._outliers.among(np.array([x.row for x in made if x.weight]), run.model)
            losses[np.flatnonzero(counts)[far]], unusual = np.inf, int(far.sum())
        return Updates(run.model, losses, unusual, run.made < len(rows))

    def recent(self, model: Model) -> dict[str, Any]:
        return watching.recent(model)

    def release(self) -> None:
        self._holders = {}
        if self._has_frozen:
            gc.unfreeze()

    def _run(self, model: Model, form: Form, rows: Sequence[_Lesson]) -> running.Run:
        freezes = self._has_budget and _size(form) not in self._holders  # it is to be traced
        self._has_frozen |= freezes
        collector = no_full_collection() if freezes else contextlib.nullcontext()
        with short_turns(), collector, programs.held_by(self._holder(form)):
            model = form.given_to(model)
            values, targets, weights, given = zip(*rows, strict=True)
            basis, every = _basis(model), np.array(values)
            notes = {at: own[1] for at, own in enumerate(given) if own and own[0] == basis}
            lessons = running.Lessons(
                lambda start, stop: every[start:stop], np.array(targets), np.array(weights), notes
            )
            run = running.run(model, lessons)
            running.consult(run.model, every[0])  # so that no caller compiles it, or waits for it
        return run

    def _holder(self, form: Form) -> Holder:
        """Only the last two sizes are held: the one that callers use, and the one to come."""
        if (size := _size(form)) not in self._holders:
            self._holders = dict([*self._holders.items()][-1:]) | {size: Holder()}
        return self._holders[size]


def _size(form: Form) -> tuple[int, int]:
    return form.layer.width, form.layer.room


def _basis(model: Model) -> object:
    """Notes hold good while the sizes and the target's origin stay."""
    layer, origin = building.layer_of(model), model.outputs[0].origin
    return layer.dim, layer.room, None if origin is None else origin.item()
