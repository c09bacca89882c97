"""What each kind of model says to a row, as plain data for JSON."""

from collections import deque
from typing import Any, TypeAlias

import numpy as np

from dalang.base.errors import DalangError
from dalang.builtins.models import raw_samples, samples
from dalang.builtins.streams import online
from dalang.builtins.streams.strategies import Terms, strategy_for
from dalang.data.formats.json_values import json_number, json_numbers
from dalang.interp.values.types import Value, to_python
from dalang.nn.layers.anomaly.detector import WATCH
from dalang.nn.model.labels import Label, show_label
from dalang.nn.model.model import Model, Output
from dalang.nn.model.stepwise import state_of
from dalang.nn.online import advancing
from dalang.nn.online.background.strategy import Strategy
from dalang.nn.online.stream import detecting, running
from dalang.nn.online.stream.building import mixture_of
from dalang.tasks.anomalies import channels, detection
from dalang.tasks.anomalies.background import KEPT_ALARMS
from dalang.tasks.streams.forms import Form

Answer: TypeAlias = dict[str, Any]

_TERMS = Terms(budget_ms=None, protect=True, example=None, missing=None, valid=None)


class Answers:
    """For the models whose answer to a row does not depend on the rows that were asked before."""

    fields: tuple[str, ...] = ("prediction",)
    """Those that a line of CSV has."""
    takes_every_row = False
    """Whether a row with no target is still to be handed to the Learner."""
    awaits_labels = True
    """Whether a row that has an id is worth keeping."""
    must_be_current = False
    """Whether what is queued must be learned before an answer."""

    def __init__(self, model: Model, learns: bool) -> None:
        """Raises if the model cannot do what is asked."""
        self.strategy = self._strategy(model) if learns else None
        self._classifies = any(output.classes for output in model.outputs)
        if model.network.rebuilds:
            self.takes_every_row, self.awaits_labels = True, False
        is_empty = mixture_of(model) and not model.steps
        if not learns and (is_empty or any(output.unlabelled for output in model.outputs)):
            raise DalangError("this model has learned nothing yet", "train it, or add --learn")

    def _strategy(self, model: Model) -> Strategy:
        return strategy_for(model, _TERMS)

    def answer(self, model: Model, x: Value) -> tuple[Answer, Any]:
        """With the notes for learning the row later."""
        found, notes = self._ask(model, x, self._classifies)
        if not self._classifies:
            return {"prediction": plain(found)}, notes
        if (names := model.network.output_names)[0]:
            pairs = zip(names, model.outputs, strict=True)
            chances = {name: _by_label(own, found[name]) for name, own in pairs if own.classes}
        else:
            chances = _by_label(model.outputs[0], found)
        return {"prediction": plain(self._label(model, x, found)), "probabilities": chances}, notes

    def _label(self, model: Model, x: Value, chances: Any) -> Any:
        """Where it is simply the likeliest, the model need not run again."""
        output = model.outputs[0]
        is_plain = not (output.independent or output.leaning)
        if is_plain and output.classes and np.shape(chances) == (len(output.classes),):
            return output.classes[chances.argmax()]
        return self._ask(model, x, False)[0]

    def after(self, model: Model, x: Value) -> Model:
        """The model that is to answer the next row."""
        return model

    def answered(self, model: Model, answers: list[Answer]) -> None:
        """These have been given, and brought it to this model."""

    def status(self) -> dict[str, Any]:
        """What it adds to the status, unless a Learner knows better."""
        return {}

    def _ask(self, model: Model, x: Value, proba: bool) -> tuple[Any, Any]:
        if self.strategy:
            return self.strategy.predict(model, x, proba)
        return to_python(online.predict_one(model, x, proba)), None


class _Steps(Answers):
    takes_every_row = True

    def after(self, model: Model, x: Value) -> Model:
        if self.strategy:
            raise DalangError("this model has a state, so learn each step before the next is asked")
        return advancing.advance(model, samples.inputs(model, x))[1]

    def _ask(self, model: Model, x: Value, proba: bool) -> tuple[Any, Any]:
        if self.strategy:
            return self.strategy.predict(model, x, proba)
        return advancing.advance(model, samples.inputs(model, x), proba=proba)[0], None


class _Verdicts(Answers):
    fields = ("score", "alarm", "channels")
    takes_every_row, awaits_labels, must_be_current = True, False, True

    def __init__(self, model: Model, learns: bool) -> None:
        super().__init__(model, learns)
        self._alarms = deque[Answer](maxlen=KEPT_ALARMS)
        if not (learns or detecting.watch_of(model).can_score):
            raise DalangError(
                "this detector has learned too few rows to score any", "fit it, or add --learn"
            )

    def answer(self, model: Model, x: Value) -> tuple[Answer, Any]:
        return detection.score_one(model, raw_samples.sample(x), details=True), None

    def after(self, model: Model, x: Value) -> Model:
        if self.strategy:
            return detection.learn_one(model, raw_samples.sample(x))
        row = Form.of(model).row(channels.numbers_of(raw_samples.sample(x)))
        return running.learn_one(model, row, WATCH, 1.0)

    def answered(self, model: Model, answers: list[Answer]) -> None:
        for row, found in enumerate(answers, model.steps - len(answers)):
            if found["alarm"]:
                self._alarms.append({"row": row} | {x: found[x] for x in ("score", "channels")})

    def status(self) -> dict[str, Any]:
        return {"alarms": [*self._alarms]}


def answers_for(model: Model, learns: bool) -> Answers:
    if detecting.is_detector(model):
        return _Verdicts(model, learns)
    return (_Steps if state_of(model) else Answers)(model, learns)


def plain(value: Any) -> Any:
    """As JSON can hold it. NaN becomes null."""
    if isinstance(value, float):
        return json_number(float(value))
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    return json_numbers(np.asarray(value)) if isinstance(value, np.ndarray | np.generic) else value


def _by_label(output: Output, chances: Any) -> Any:
    """Yes-or-no outputs have no labels of their own, so theirs stay a list."""
    if output.independent:
        return plain(chances)
    classes, chances = output.classes or (), np.atleast_1d(chances)
    if chances.shape[-1] < len(classes):  # a lone logit is the second class's
        chances = np.concatenate([1 - chances, chances], axis=-1)
    each = (chances if chances.ndim == 1 else np.moveaxis(chances, -1, 0)).tolist()
    return {_name(x): chance for x, chance in zip(classes, each, strict=True) if x is not None}


def _name(label: Label) -> str:
    return label if isinstance(label, str) else show_label(label)
