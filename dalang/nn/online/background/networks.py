"""A Learner's strategy for the models that take arrays."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dalang.nn.backend import programs
from dalang.nn.inputs.codec import Flat
from dalang.nn.model.model import Model
from dalang.nn.online import one_sample, scoring
from dalang.nn.online.background.intake import Form, Intake
from dalang.nn.online.background.recent import RecentErrors
from dalang.nn.online.background.rehearsal import is_scored, rehearse
from dalang.nn.online.background.rejections import Fault
from dalang.nn.online.background.strategy import Holder, Sample, Updates
from dalang.nn.online.runner import Run, Runner
from dalang.nn.train import configuring


class Networks:
    def __init__(self, model: Model, protect: bool) -> None:
        self.first = replace(configuring.ready(model))  # a copy has yet to ask for its programs
        configuring.check_schedule(self.first)
        self.protect, self._intake = protect, Intake(self.first, protect)
        self._runner: Runner | None = None
        self._form: Form | None = None  # of the samples that the runner takes
        self._holder, self._is_scored = Holder(), False
        self._errors = RecentErrors(len(model.outputs[0].classes or ()))

    @property
    def room(self) -> int:
        return self._runner.room if self._runner else 1

    def rehearse(self, example: tuple[Any, Any] | None, budget_ms: float | None) -> None:
        with programs.held_by(self._holder):
            rehearse(self.first, example, self.protect, budget_ms)

    def read(self, sample: Sample) -> tuple[Form, bytes] | Fault:
        return self._intake.read(sample.x, sample.y)

    def bookmark(self) -> Callable[[], None]:
        return self._intake.bookmark()

    def predict(self, model: Model, x: Any, proba: bool) -> tuple[Any, None]:
        return one_sample.predict_one(model, x, proba=proba), None

    def learn(self, model: Model, form: Form, rows: Sequence[bytes]) -> Updates:
        rows = rows[: self.room]
        numbers = np.frombuffer(b"".join(rows)).reshape(len(rows), -1)
        if self._runner is None or form != self._form or not self._runner.takes(numbers[:1]):
            labelled, first = model.with_classes(form.classes), form.sample(numbers[0])
            self._form, self._is_scored = form, is_scored(labelled, form.shapes)
            self._runner = Runner(labelled, first, protected=self.protect, predicts=self._is_scored)
        numbers = numbers[: self._runner.takes(numbers[: self._runner.room])]
        run = self._runner.learn(numbers, ahead=numbers[1:, :-1] if self._is_scored else None)
        if self._is_scored and len(run.losses):
            self._score(model, self._runner.model, numbers[: len(run.losses)], run)
        return Updates(self._runner.model, run.losses, run.unusual, len(run.losses) < len(numbers))

    def _score(self, before: Model, after: Model, rows: Flat, run: Run) -> None:
        """The run has predicted each row but its first."""
        first, classes = one_sample.predict_one(before, rows[0, :-1]), after.outputs[0].classes
        if classes:
            first = classes.index(first) if first is not None and first in classes else -1
        others = scoring.answers(after, run.outputs)[0].ravel()[:-1]
        self._errors.add(np.append(first, others), rows[:, -1])

    def recent(self, model: Model) -> dict[str, Any]:
        own, naive = self._errors.now
        return {"recent_error": own, "naive_error": naive, "shares": None}

    def release(self) -> None:
        self._holder = Holder()
