"""A model's predictions for rows whose targets are known, and scores of them by name."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.splits import Rows
from dalang.base.wording import listing
from dalang.data.table.table import Table, check_names
from dalang.nn.functions import metrics
from dalang.nn.inputs.samples import Data, read
from dalang.nn.layers.core import marker
from dalang.nn.model.labels import Classes, Label, decode, show_label
from dalang.nn.model.model import Model
from dalang.nn.online.prequential import labels_at
from dalang.nn.online.stream.building import mixture_of
from dalang.nn.predict import evaluation, prediction
from dalang.tasks import tables
from dalang.tasks.streams import learning

Examples: TypeAlias = Table | tuple[Data, Data]
"""A Table that holds its target, or inputs and targets. A stream model's inputs are raw rows."""

_OfLabels = Literal["accuracy", "precision", "recall", "f1"]
_OfChances = Literal["roc_auc", "average_precision", "log_loss"]
_OfQuantities = Literal["mae", "mse", "rmse", "r2"]
ScoreName: TypeAlias = Literal["loss", _OfLabels, _OfChances, _OfQuantities]
Scorer: TypeAlias = Callable[[Model, Table | Data, Data], float]
"""A function of a model, some rows, and their targets as the model spells them."""
Score: TypeAlias = str | Scorer
Goal: TypeAlias = Literal["min", "max"]

_ERRORS = ("loss", "log_loss", "mae", "mse", "rmse")
_OF_ONE_CLASS = ("precision", "recall", "f1", "average_precision")


def arrays(model: Model, data: Examples) -> tuple[Data, Data]:
    if isinstance(data, Table):
        return tables.pair(model, data, scoring=True)
    return encoded(model, data[0]), data[1]


def encoded(model: Model, X: Any) -> Data:
    """Rows as the user gave them, as the model's inputs."""
    if mixture_of(model):
        return learning.encoded(model, X)
    return X if model.encoding is None else tables.encoded(model, X)


def take(data: Any, rows: Rows) -> Any:
    """Some rows of a Table, of an array, or of each of several."""
    if isinstance(data, Table):
        return data.take(rows)
    if isinstance(data, tuple):
        return tuple(take(part, rows) for part in data)
    if isinstance(data, Mapping):
        return {name: take(part, rows) for name, part in data.items()}
    if isinstance(data, list):
        return [data[row] for row in rows]
    return None if data is None else np.asarray(data[rows])


class Tested:
    """One model on some examples. Each prediction is made once, when a score first needs it."""

    def __init__(self, model: Model, data: Examples, positives: Sequence[Label | None]) -> None:
        self.model, self._data, self._positives = model, data, positives
        self._X, self._Y = arrays(model, data)
        self._knowing, self._samples = read(model, self._X, self._Y, scoring=True)
        self._names = model.network.output_names

    @cached_property
    def targets(self) -> list[NDArray[Any]]:
        """For each output, the true quantities or labels, with NaN or None where missing."""
        return list(map(_as_given, self._samples.targets, self._knowing.classes))

    @cached_property
    def predicted(self) -> list[NDArray[Any]]:
        """The same as predicted."""
        found: dict[str, Any] = {}
        if None in self.model.classes:
            found |= self._by_output(prediction.predict)
        if any(self.model.classes):
            chosen = self._by_output(prediction.predict_class)
            pairs = zip(self._names, self.model.classes, strict=True)
            found |= {name: chosen[name] for name, classes in pairs if classes}
        return [found[x].reshape(y.shape) for x, y in zip(self._names, self.targets, strict=True)]

    @cached_property
    def probabilities(self) -> dict[str, NDArray[np.float64]]:
        return self._by_output(prediction.predict_proba)

    def _by_output(self, predict: Callable[[Model, Data], Any]) -> dict[str, Any]:
        found = predict(self.model, self._X)
        return found if isinstance(found, dict) else {"": found}

    @cached_property
    def _evaluated(self) -> dict[str, Any]:
        return evaluation.evaluate(self.model, self._X, self._Y, positives=self._positives)

    def scores(self, scoring: Mapping[str, Score] | None) -> dict[str, Any]:
        """Those of `evaluate`, unless others are given. An output's name leads: `price_mae`."""
        if scoring is None:
            return _flattened(self._evaluated)
        found: list[tuple[str, Any]] = [
            x for title, score in scoring.items() for x in self.score(title, score).items()
        ]
        if any(score in _OF_ONE_CLASS for score in scoring.values()):
            pairs = zip(self._names, self._positives, strict=True)
            found += [(_titled(name, "positive"), x) for name, x in pairs if x is not None]
        check_names((title for title, _ in found), "give that score another name")
        return dict(found)

    def score(self, title: str, score: Score) -> dict[str, float]:
        """Its value for each output that it suits."""
        if callable(score):
            rows = self._data if isinstance(self._data, Table) else self._data[0]
            return {title: score(self.model, rows, self._Y)}
        if score == "loss":
            return {title: self._evaluated["loss"]}
        return {
            _titled(self._names[index], title): self._score(index, score)
            for index in _outputs_for(self.model, score)
        }

    def _score(self, index: int, score: str) -> float:
        real = self.model.network.real_outputs(*self._samples)[index]
        steps = slice(None) if real is None else real
        if not len(y := self._samples.targets[index][steps]):
            return np.nan
        y, positive = _as_given(y, self._knowing.classes[index]), self._positives[index]
        if score in get_args(_OfChances):
            chances = self.probabilities[self._names[index]][steps]
            return self._of_chances(index, score, y.ravel(), chances.reshape(y.size, -1))
        predicted = self.predicted[index][steps]
        if score in get_args(_OfQuantities):
            return float(getattr(metrics, score)(y, predicted))
        if score == "accuracy":
            return metrics.accuracy(y, predicted)
        return float(getattr(metrics.class_scores(y.ravel(), predicted.ravel(), positive), score))

    def _of_chances(self, index: int, score: str, y: NDArray[Any], chances: Any) -> float:
        classes, positive = self._knowing.classes[index] or (), self._positives[index]
        if chances.shape[1] == 1:
            chances = np.hstack([1 - chances, chances])
        chances = np.pad(chances, [(0, 0), (0, len(classes) - chances.shape[1])])  # new labels
        labels = np.unique(y).tolist()
        if score == "log_loss":
            return metrics.log_loss(y, chances, classes)
        if len(labels) < 2 or (positive is not None and positive not in labels):
            raise DalangError(
                f"`{score}` ranks a class against others, "
                f"but the rows that it scores hold only {listing(map(show_label, labels))}",
                'score more rows at a time, as with fewer folds, or use "log_loss"',
            )
        scored = labels if positive is None else [positive]
        each = [getattr(metrics, score)(y == x, chances[:, classes.index(x)]) for x in scored]
        return float(np.mean(each))


def _as_given(y: NDArray[np.float64], classes: Classes | None) -> NDArray[Any]:
    known = marker.is_real(y)
    if classes is None:
        return y if known.all() else np.where(known, y, np.nan)
    indices = np.where(known, y.round(), -1).astype(np.intp)
    return decode(classes, indices) if known.all() else labels_at(classes, indices)


def _outputs_for(model: Model, score: str) -> list[int]:
    of_quantities = score in get_args(_OfQuantities)
    fitting = [at for at, x in enumerate(model.classes) if (x is None) == of_quantities]
    if not fitting:
        kind, others = ("classes", _OfLabels) if of_quantities else ("numbers", _OfQuantities)
        raise DalangError(
            f'"{score}" cannot score this model, which predicts {kind}',
            "use a score such as " + listing((f'"{name}"' for name in get_args(others)), "or"),
        )
    return fitting


def check_scores(model: Model, scoring: Mapping[str, Score] | None) -> None:
    """Raise before any training if a score does not suit the model."""
    for score in (scoring or {}).values():
        if isinstance(score, str) and score != "loss":
            _outputs_for(model, score)


def _titled(output: str, title: str) -> str:
    return f"{output}_{title}" if output else title


def _flattened(scores: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, score in scores.items():
        nested = isinstance(score, dict)
        flat |= {_titled(name, key): x for key, x in score.items()} if nested else {name: score}
    return flat


class Objective(NamedTuple):
    """One score, and which way is better."""

    title: str
    score: Score
    goal: Goal

    def of(self, tested: Tested) -> float:
        """The mean, if it scores several outputs. One that has no target here is left out."""
        each = tested.score(self.title, self.score).values()
        if not (known := [score for score in each if not np.isnan(score)]):
            raise DalangError(
                f'"{self.title}" has no value, since none of the rows that it scores has a target',
                "score more rows at a time, as with fewer folds",
            )
        return float(np.mean(known))

    @property
    def sign(self) -> int:
        """Times the score, it gives a number that is lower for a better model."""
        return 1 if self.goal == "min" else -1


def objective(model: Model, score: Score | None, goal: Goal | None) -> Objective:
    if score is None:
        score = "loss" if len(model.outputs) > 1 else "log_loss" if model.classes[0] else "rmse"
    if not isinstance(score, str):
        if goal is None:
            raise DalangError(
                "it cannot be told whether a higher or a lower result of `scoring` is better",
                'add goal = "max" or goal = "min"',
            )
        return Objective("score", score, goal)
    check_scores(model, {score: score})
    own: Goal = "min" if score in _ERRORS else "max"
    if goal not in (None, own):
        raise DalangError(f'the goal of "{score}" is "{own}", not "{goal}"', "leave out `goal`")
    return Objective(score, score, own)
