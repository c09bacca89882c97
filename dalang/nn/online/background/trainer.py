"""What a Learner's thread does with its samples: learn them, and keep count."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from dalang.nn.model.influence import FAR
from dalang.nn.model.model import Model
from dalang.nn.online import one_sample
from dalang.nn.online.background.rejections import Rejections
from dalang.nn.online.background.strategy import Strategy
from dalang.nn.online.drift import Losses


class Progress(NamedTuple):
    """A whole, accepted model, with the counts that go with it."""

    model: Model
    strategy: Strategy
    learned: int
    rollbacks: int
    unusual: int
    health: str


class Trainer:
    def __init__(self, strategy: Strategy, warn: Callable[[str], None]) -> None:
        self._rollbacks, self._learned, self._unusual, self._warn = Rejections(warn), 0, 0, warn
        self.follow(strategy)

    def follow(self, strategy: Strategy) -> None:
        """Go on with another model. The counts go on too, but its losses are its own."""
        self._strategy, self._model = strategy, strategy.first
        self._losses = Losses(all(output.classes for output in self._model.outputs))

    @property
    def progress(self) -> Progress:
        undone = self._rollbacks.counts.total()
        degraded = self._rollbacks.are_frequent(self._learned + undone)
        health = "degraded" if degraded else self._losses.health
        return Progress(self._model, self._strategy, self._learned, undone, self._unusual, health)

    def take(self, form: Any, rows: Sequence[Any]) -> None:
        """Learn each of these samples. With protection, an update that is not finite is undone."""
        while len(rows):
            self._model, losses, unusual, stuck = self._strategy.learn(self._model, form, rows)
            if unusual and not self._unusual:
                self._warn(
                    f"the Learner has met a value over {FAR:g} standard deviations out, and "
                    "learns from it with care; if it cannot be real, use `missing =` or `valid =`"
                )
            self._learned, self._unusual = self._learned + len(losses), self._unusual + unusual
            self._losses.add(losses[losses == losses])  # NaN is a step with no target
            if stuck:
                if not self._strategy.protect:
                    raise one_sample.divergence(self._model)
                place = self._learned + self._rollbacks.counts.total()
                self._rollbacks.note(place, ("rollback", "its update was not finite"))
            rows = rows[len(losses) + stuck :]
