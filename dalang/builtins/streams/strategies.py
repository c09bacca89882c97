"""A Learner's strategies, as they take a script's values."""

from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np

from dalang.builtins.models import raw_samples, samples
from dalang.builtins.streams.declared import Valid, declared_for
from dalang.data.table.missing import ColumnMarks
from dalang.interp.binding.parameters import Check
from dalang.interp.values.arrays import Array
from dalang.interp.values.types import PLAIN, List, Record, Value
from dalang.nn.model.model import Model
from dalang.nn.model.stepwise import state_of
from dalang.nn.online.background.learner import Learner
from dalang.nn.online.background.networks import Networks
from dalang.nn.online.background.steps import Steps
from dalang.nn.online.background.strategy import Sample
from dalang.nn.online.stream.building import mixture_of
from dalang.nn.online.stream.detecting import is_detector
from dalang.tasks.anomalies.background import Detectors
from dalang.tasks.streams.background import Streams
from dalang.tasks.tables import row_fault

Id: TypeAlias = Annotated[float, Check("a Number other than NaN", lambda x: x == x)] | str


class Terms(NamedTuple):
    """What `start_learner` was told, which holds for each model that the Learner is given."""

    budget_ms: float | None
    protect: bool
    example: tuple[Value, Value] | None
    missing: ColumnMarks | None
    valid: Valid | None


class _Screening:
    def __init__(self, model: Model, terms: Terms) -> None:
        self.terms, self.declared = terms, declared_for(model, terms.missing, terms.valid)

    def usable(self, X: Value) -> Value:
        return self.declared.usable(X) if self.declared else X


class _Networks(Networks, _Screening):
    def __init__(self, model: Model, terms: Terms) -> None:
        _Screening.__init__(self, model, terms)
        super().__init__(model, terms.protect)
        self.rehearse(terms.example and samples.pair(model, *terms.example), terms.budget_ms)

    def read(self, sample: Sample) -> Any:
        (x, y, weight, _), model, fault = sample, self.first, None
        if weight is not None:
            raw_samples.refuse_for_others(model, weight=weight)
        if self.declared:
            x, fault = self.declared.screened(x, y)
        if model.encoding is not None and self.protect and isinstance(x, Record):
            fault = fault or row_fault(model, x, y)
        return fault or self._intake.read(*samples.pair(model, x, y, scoring=self.protect))

    def predict(self, model: Model, x: Value, proba: bool) -> Any:
        return super().predict(model, samples.inputs(model, x), proba)


class _Streams(Streams, _Screening):
    def __init__(self, model: Model, terms: Terms) -> None:
        _Screening.__init__(self, model, terms)
        super().__init__(model, terms.protect)
        self.rehearse(terms.example and _raw(*terms.example), terms.budget_ms)

    def read(self, sample: Sample) -> Any:
        (x, y, weight, notes), fault = sample, None
        if self.declared:
            x, fault = self.declared.screened(x, raw_samples.target(y))
        return fault or super().read(Sample(*_raw(x, y), weight, notes))

    def predict(self, model: Model, x: Value, proba: bool) -> Any:
        return super().predict(model, raw_samples.sample(x), proba)


class _Steps(Steps, _Screening):
    def __init__(self, model: Model, terms: Terms) -> None:
        _Screening.__init__(self, model, terms)
        super().__init__(model, terms.protect)
        self.rehearse(terms.example and samples.pair(model, *terms.example), terms.budget_ms)

    def read(self, sample: Sample, refused: Any = None) -> Any:
        (x, y, weight, notes), model = sample, self.first
        if weight is not None:
            raw_samples.refuse_for_others(model, weight=weight)
        refused = self.declared and self.declared.screened(x, y)[1]
        if refused and self.declared and (fault := self.declared.screened(x, None)[1]):
            return fault
        target = None if y is None else samples.targets(model, y)
        return super().read(Sample(samples.inputs(model, x), target, None, notes), refused)

    def predict(self, model: Model, x: Value, proba: bool) -> Any:
        return super().predict(model, samples.inputs(model, x), proba)


class _Detectors(Detectors, _Screening):
    def __init__(self, model: Model, terms: Terms) -> None:
        _Screening.__init__(self, model, terms)
        super().__init__(model, terms.protect)
        self.rehearse(terms.example and _raw(*terms.example), terms.budget_ms)

    def read(self, sample: Sample) -> Any:
        raw_samples.refuse_labels(sample.y)
        raw_samples.refuse_for_others(self.first, weight=sample.weight)
        x, fault = self.declared.screened(sample.x, None) if self.declared else (sample.x, None)
        return fault or super().read(Sample(raw_samples.sample(x), None))

    def predict(self, model: Model, x: Value, proba: bool) -> Any:
        return super().predict(model, raw_samples.sample(x), proba)


def _raw(x: Value, y: Value) -> tuple[Any, Any]:
    return raw_samples.sample(x), raw_samples.target(y)


def strategy_for(model: Model, terms: Terms) -> _Networks | _Streams | _Steps | _Detectors:
    """It has been rehearsed."""
    if terms.example:  # it is kept for a swap
        terms = terms._replace(example=(copied(terms.example[0]), copied(terms.example[1])))
    if state_of(model):
        return _Steps(model, terms)
    if is_detector(model):
        return _Detectors(model, terms)
    return _Streams(model, terms) if mixture_of(model) else _Networks(model, terms)


def terms_of(learner: Learner) -> Terms:
    strategy = learner.newest.strategy
    assert isinstance(strategy, _Screening)
    return strategy.terms


def copied(value: Value) -> Value:
    """A Python program only lends its arrays, and may change them once the call is over."""
    if type(value) in PLAIN:
        return value
    if isinstance(value, Array):
        return Array(value.data.copy()) if isinstance(value.data, np.ndarray) else value
    if type(value) is Record:
        is_flat = PLAIN.issuperset(map(type, value.values()))
        return Record(value if is_flat else zip(value, map(copied, value.values()), strict=True))
    return List(map(copied, value)) if type(value) is List else value
