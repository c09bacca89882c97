"""What a Learner's thread does with its samples: learn them, and keep count."""

from collections.abc import Callable
from typing import NamedTuple

from dalang.nn.inputs.codec import Flat
from dalang.nn.model.influence import FAR
from dalang.nn.model.model import Model
from dalang.nn.online import one_sample
from dalang.nn.online.background.health import Losses, Rejections
from dalang.nn.online.background.intake import Form
from dalang.nn.online.runner import Runner


class Progress(NamedTuple):
    """A whole, accepted model, with the counts that go with it."""

    model: Model
    learned: int
    rollbacks: int
    unusual: int
    health: str


class Trainer:
    def __init__(self, model: Model, protect: bool, warn: Callable[[str], None]) -> None:
        self._model, self._protect, self._warn = model, protect, warn
        self._runner: Runner | None = None
        self._form: Form | None = None  # of the samples that the runner takes
        self._losses = Losses(all(output.classes for output in model.outputs))
        self._rollbacks, self._learned, self._unusual = Rejections(warn), 0, 0

    @property
    def room(self) -> int:
        """How many samples it learns in one compiled call."""
        return self._runner.room if self._runner else 1

    @property
    def progress(self) -> Progress:
        undone = self._rollbacks.counts.total()
        degraded = self._rollbacks.are_frequent(self._learned + undone)
        health = "degraded" if degraded else self._losses.health
        return Progress(self._model, self._learned, undone, self._unusual, health)

    def take(self, form: Form, rows: Flat) -> None:
        """Learn each of these samples. With protection, an update that is not finite is undone."""
        while len(rows):
            if self._runner is None or form != self._form or not self._runner.takes(rows[:1]):
                labelled = self._model.with_classes(form.classes)
                self._runner = Runner(labelled, form.sample(rows[0]), protected=self._protect)
                self._form = form
            count = self._runner.takes(rows[: self._runner.room])
            run = self._runner.learn(rows[:count])
            if run.unusual and not self._unusual:
                self._warn(
                    f"the Learner has met a value over {FAR:g} deviations from the usual, and "
                    "learns from it with care; if it cannot be real, use `missing =` or `valid =`"
                )
            self._model, made = self._runner.model, len(run.losses)
            self._learned, self._unusual = self._learned + made, self._unusual + run.unusual
            self._losses.add(run.losses)
            if made < count:
                if not self._protect:
                    raise one_sample.divergence(self._model)
                place = self._learned + self._rollbacks.counts.total()
                self._rollbacks.note(place, ("rollback", "its update was not finite"))
            rows = rows[made + (made < count) :]
