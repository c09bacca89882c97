"""A Learner's strategy for detectors. It keeps the latest alarms, whoever was looking."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from dalang.nn.layers.anomaly.detector import FAULTY, LEARN
from dalang.nn.model.model import Model
from dalang.nn.online.background.strategy import Sample, Updates
from dalang.tasks.anomalies import channels, detection
from dalang.tasks.streams.background import Streams
from dalang.tasks.streams.forms import Form

KEPT_ALARMS = 100


class Detectors(Streams):
    _alarms: tuple[dict[str, Any], ...] = ()

    def rehearse(self, example: tuple[Any, Any] | None, budget_ms: float | None) -> None:
        super().rehearse(example and (channels.numbers_of(example[0]), LEARN), budget_ms)

    def read(self, sample: Sample) -> Any:
        return super().read(Sample(channels.numbers_of(sample.x), LEARN))

    def predict(self, model: Model, x: Any, proba: bool) -> tuple[Any, Any]:
        """All that `score_one` can tell."""
        return detection.score_one(model, x, details=True), None

    def learn(self, model: Model, form: Form, rows: Sequence[Any]) -> Updates:
        run = self._run(model, form, rows)
        notes = run.reports[: run.made]
        for row in notes[:, detection.ALARM].nonzero()[0].tolist():
            found = detection.described(form, notes[row])
            alarm = {"row": model.steps + row} | {key: found[key] for key in ("score", "channels")}
            self._alarms = (*self._alarms, alarm)[-KEPT_ALARMS:]
        scores = notes[:, detection.SCORE].astype(float)
        losses = np.where(scores > FAULTY, scores, 1)  # so that only a lasting fault is a drift
        return Updates(run.model, losses, 0, run.made < len(rows))

    def recent(self, model: Model) -> dict[str, Any]:
        unknown = {"recent_error": math.nan, "naive_error": math.nan, "shares": None}
        return unknown | {"alarms": [x for x in self._alarms if x["row"] < model.steps]}
