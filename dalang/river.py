"""Dalang's stream models as River estimators. Each keeps its `dalang.Model` in `model`."""

from collections.abc import Hashable, Mapping
from typing import Any, Literal, TypeAlias

from river import base

import dalang
from dalang.host.foreign import simplified
from dalang.host.labels import renamed

__all__ = ["AnomalyDetector", "StreamClassifier", "StreamRegressor"]

_Size: TypeAlias = Literal["small", "medium", "large"]


def _row(x: Mapping[Any, Any]) -> dict[Any, Any]:
    """A model's columns follow their first order, but in River a dict's order must not matter."""
    return {name: x[name] for name in sorted(x.keys(), key=str)}


def _is_missing(y: object) -> bool:
    return (plain := simplified(y)) is None or plain != plain


class StreamClassifier(base.Classifier):
    """`dalang.stream_classifier`: it takes numbers, text, dates and gaps as they come.

    Args:
        memory: How many of the latest rows it remembers.
        size: How large its networks are.
        seed: Makes the model the same every time.
    """

    def __init__(self, memory: int = 1024, size: _Size = "medium", seed: int | None = None) -> None:
        self.memory, self.size, self.seed = memory, size, seed
        self._model = dalang.stream_classifier(seed=seed, memory=memory, size=size)
        self._places: dict[Any, int] = {}  # it learns these, so a label can be any hashable value

    @property
    def model(self) -> dalang.Model:
        """The Model as it is now, with the labels as its classes."""
        return renamed(self._model, [*self._places])

    @property
    def _multiclass(self) -> bool:
        return True

    def learn_one(self, x: dict[Any, Any], y: Hashable, w: float | None = None) -> None:
        """A sample whose label is None or NaN, or whose weight `w` is 0, changes nothing."""
        if not _is_missing(y) and w != 0:
            place = self._places.get(y, len(self._places))
            self._model = self._model.learn_one(_row(x), place, w)
            self._places.setdefault(y, place)

    def predict_one(self, x: dict[Any, Any], **_: Any) -> Any:
        place = self._model.predict_one(_row(x))
        return None if place is None else [*self._places][place]

    def predict_proba_one(self, x: dict[Any, Any], **_: Any) -> dict[Any, float]:
        chances = self._model.predict_one(_row(x), True).tolist()
        return dict(zip(self._places, chances, strict=False))


class StreamRegressor(base.Regressor):
    """`dalang.stream_regressor`: it takes numbers, text, dates and gaps, and predicts a median.

    The settings are those of `StreamClassifier`.
    """

    def __init__(self, memory: int = 1024, size: _Size = "medium", seed: int | None = None) -> None:
        self.memory, self.size, self.seed = memory, size, seed
        self.model = dalang.stream_regressor(seed=seed, memory=memory, size=size)

    def learn_one(self, x: dict[Any, Any], y: float, w: float | None = None) -> None:
        """A sample whose target is None or NaN, or whose weight `w` is 0, changes nothing."""
        if not _is_missing(y):
            self.model = self.model.learn_one(_row(x), y, w)

    def predict_one(self, x: dict[Any, Any]) -> float:
        return float(self.model.predict_one(_row(x)))


class AnomalyDetector(base.AnomalyDetector):
    """`dalang.anomaly_detector`: healthy data reaches a score of s about once in 10^s rows.

    Args:
        false_alarms: How many alarms a row may be expected on healthy data.
        patience: For how many rows a fault is kept from being learned.
    """

    def __init__(self, false_alarms: float = 0.001, patience: int = 1000) -> None:
        self.false_alarms, self.patience = false_alarms, patience
        self.model = dalang.anomaly_detector(false_alarms, patience)

    def learn_one(self, x: dict[Any, Any]) -> None:
        self.model = self.model.learn_one(_row(x))

    def score_one(self, x: dict[Any, Any]) -> float:
        return float(self.model.score_one(_row(x)))
