"""What a Learner's thread does with its samples: sift them, learn them, and keep count."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dalang.nn import online
from dalang.nn.model import Model
from dalang.nn.streams.features import Features
from dalang.nn.streams.health import Losses, Rejections
from dalang.nn.streams.intake import Form
from dalang.nn.streams.payloads import Payloads
from dalang.nn.streams.prequential import with_classes
from dalang.nn.streams.ranges import ON_TRIAL, Mask, Ranges, Values, usual
from dalang.nn.streams.runs import Flat, Runner

_SCALING_READ_EVERY = 1000  # samples


class Progress(NamedTuple):
    """A whole, accepted model, with the counts that go with it."""

    model: Model
    learned: int = 0
    rejected: int = 0
    rollbacks: int = 0
    health: str = "warming_up"


class Trainer:
    def __init__(self, model: Model, protect: bool) -> None:
        self._model, self._protect = model, protect
        self._runner: Runner | None = None
        self._form: Form | None = None  # of the samples that the runner takes
        self._features: dict[Form, Features] = {}
        self._widths: list[int] | None = None
        self._resume(Progress(model))

    @property
    def room(self) -> int:
        """How many samples it learns in one compiled call."""
        return self._runner.room if self._runner else 1

    @property
    def progress(self) -> Progress:
        degraded = self._rejections.are_frequent(self._seen)
        health = "degraded" if degraded else self._losses.health
        return Progress(self._model, self._learned, self._rejections.count, self._rollbacks, health)

    def take(self, form: Form, rows: Flat) -> None:
        """Learn or reject each of these samples."""
        if self._protect and form not in self._features:
            self._features = {form: Features(self._model, form.shapes)}
        if not self._protect or not (features := self._features[form]).widths:
            self._learn_kept(form, rows, np.ones(len(rows), bool))
            return
        if features.widths != self._widths:
            self._widths, self._start = features.widths, self.progress
            familiar, self._read_scaling_at = features.familiar(self._model), 0
            self._ranges: Ranges | None = None
            if not np.isnan(familiar).any():
                self._ranges = Ranges(familiar[None], features.widths)
            self._trial: list[tuple[Form, Flat, Values]] = []
            self._verdicts: Mask = np.zeros(0, bool)
        extremes = features.extremes(rows)
        while len(rows):
            if self._ranges is None:
                count = ON_TRIAL - len(self._verdicts)
                self._try(form, rows[:count], extremes[:count], features.widths)
            else:
                if self._seen >= self._read_scaling_at:
                    self._ranges.include(features.familiar(self._model))
                    self._read_scaling_at = self._seen + _SCALING_READ_EVERY
                keep, shift = self._ranges.sift(extremes)
                count = len(keep)
                self._learn_kept(form, rows[:count], keep)
                if shift:
                    self._model, self._runner = features.following(self._model, shift), None
                    self._losses.note_drift()
                    self._read_scaling_at = 0
            rows, extremes = rows[count:], extremes[count:]

    def _try(self, form: Form, rows: Flat, extremes: Values, widths: list[int]) -> None:
        """Learn early samples at once, and start over if later ones overturn a verdict."""
        self._trial.append((form, rows, extremes))
        extremes = np.concatenate([piece[2] for piece in self._trial])
        earlier, self._verdicts = self._verdicts, usual(extremes, widths)
        pieces, start = self._trial[-1:], len(earlier)
        if (self._verdicts[:start] != earlier).any():
            self._resume(self._start)
            pieces, start = self._trial, 0
        for form, rows, _ in pieces:
            self._learn_kept(form, rows, self._verdicts[start : start + len(rows)])
            start += len(rows)
        if len(extremes) == ON_TRIAL:
            kept = extremes[self._verdicts] if self._verdicts.any() else extremes
            self._ranges, self._trial = Ranges(kept, widths), []

    def _resume(self, progress: Progress) -> None:
        classifies = all(output.classes for output in progress.model.outputs)
        self._losses, self._rejections = Losses(classifies), Rejections()
        self._model, self._learned, self._rejections.count, self._rollbacks, _ = progress
        self._seen = progress.learned + progress.rejected
        self._runner, self._payloads = None, Payloads()

    def _learn_kept(self, form: Form, rows: Flat, keep: Mask) -> None:
        if self._protect:
            model, keep = self._payloads.sift(self._model, form.shapes, rows, keep)
            if model is not self._model:
                self._model, self._runner = model, None
                self._losses.note_drift()
        places: NDArray[np.intp] = np.arange(self._seen + 1, self._seen + 1 + len(rows))
        self._seen += len(rows)
        rejected = []
        if not keep.all():
            rows, rejected, places = rows[keep], places[~keep].tolist(), places[keep]
        while len(rows):
            if self._runner is None or form != self._form or not self._runner.takes(rows[:1]):
                labelled = with_classes(self._model, form.classes)
                self._runner = Runner(labelled, form.sample(rows[0]), guarded=self._protect)
                self._form = form
            count = self._runner.takes(rows[: self._runner.room])
            losses = self._runner.learn(rows[:count], ceiling=self._losses.ceiling).losses
            self._model = self._runner.model
            self._learned += len(losses)
            self._losses.add(losses)
            if len(losses) < count:
                if not self._protect:
                    raise online.divergence(self._model)
                self._rollbacks += 1
                rejected.append(int(places[len(losses)]))
                count = len(losses) + 1
            rows, places = rows[count:], places[count:]
        for place in sorted(rejected):
            self._rejections.note(place)
