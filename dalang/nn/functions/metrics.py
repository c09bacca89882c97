"""Scores of predictions against true values, which come first."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dalang.base.memory import check_fits

Labels: TypeAlias = NDArray[Any]
"""A vector of numbers, Bools or strings."""
Floats: TypeAlias = NDArray[np.float64]


def accuracy(y: Labels, predicted: Labels) -> float:
    return float(np.mean(y == predicted))


class ClassScores(NamedTuple):
    precision: float
    recall: float
    f1: float


def class_scores(y: Labels, predicted: Labels, positive: Any = None) -> ClassScores:
    """The scores of the `positive` label; with none, their means over all labels. 0 / 0 is 0."""
    if positive is not None:
        y, predicted = y == positive, predicted == positive
        return _scores(np.sum(y & predicted), y.sum(), predicted.sum())
    return _mean_scores(*_indices(y, predicted))


def _mean_scores(count: int, true: NDArray[np.intp], chosen: NDArray[np.intp]) -> ClassScores:
    """Over those of so many indices that occur."""
    hits = np.bincount(true, true == chosen, count)
    totals = np.array([np.bincount(x, minlength=count) for x in (true, chosen)])
    occurs = totals.any(axis=0)
    return _scores(hits[occurs], *totals[:, occurs])


def _scores(hits: Any, true: Any, chosen: Any) -> ClassScores:
    totals = (chosen, true, (true + chosen) / 2)
    return ClassScores(*(float(np.mean(hits / np.maximum(total, 0.5))) for total in totals))


def rarer_class(y: NDArray[np.intp], classes: Sequence[Any]) -> Any:
    """The rarer of two, or the later in a tie; None beyond two. Beside a lone 0 or -1, it is 1."""
    labels = sorted((label for label in classes if label is not None), reverse=True)
    if labels in ([0], [-1]):
        return 1
    return min(labels, key=lambda x: np.sum(y == classes.index(x))) if len(labels) <= 2 else None


def confusion_matrix(y: Labels, predicted: Labels) -> NDArray[np.intp]:
    """True labels as rows and predicted ones as columns, both over all labels, sorted."""
    count, true, chosen = _indices(y, predicted)
    check_fits((count, count), f"a confusion matrix of {count} labels")
    return np.bincount(true * count + chosen, minlength=count**2).reshape(count, count)


def _indices(y: Labels, predicted: Labels) -> tuple[int, NDArray[np.intp], NDArray[np.intp]]:
    labels, indices = np.unique(np.concatenate([y, predicted]), return_inverse=True)
    return len(labels), indices[: len(y)], indices[len(y) :]


def roc_auc(positive: NDArray[np.bool_], scores: Floats) -> float:
    """The chance that a positive sample outscores a negative one, with a tie counting half."""
    negatives, positives = np.sort(scores[~positive]), np.sort(scores[positive])
    below, up_to = (np.searchsorted(negatives, positives, side) for side in ("left", "right"))
    return float(np.mean(below + up_to) / (2 * len(negatives)))


def _found(positive: NDArray[np.bool_], scores: Floats) -> tuple[Floats, Floats]:
    """How many positives and negatives reach each different score, from the highest down."""
    order = np.argsort(-scores)
    ends = np.flatnonzero(np.append(np.diff(scores[order]) != 0, True))
    hits = np.cumsum(positive[order], dtype=float)[ends]
    return hits, ends + 1 - hits


def roc_curve(positive: NDArray[np.bool_], scores: Floats) -> tuple[Floats, Floats]:
    """The false and the true positive rates."""
    hits, false = _found(positive, scores)
    return np.append(0, false / false[-1]), np.append(0, hits / hits[-1])


def precision_recall_curve(positive: NDArray[np.bool_], scores: Floats) -> tuple[Floats, Floats]:
    """The recalls from 0 up, and the precision with which each is reached."""
    hits, false = _found(positive, scores)
    precisions = hits / (hits + false)
    return np.append(0, hits / hits[-1]), np.append(precisions[0], precisions)


def average_precision(positive: NDArray[np.bool_], scores: Floats) -> float:
    recalls, precisions = precision_recall_curve(positive, scores)
    return float(np.diff(recalls) @ precisions[1:])


def calibration_curve(
    positive: NDArray[np.bool_], chances: Floats, bins: int
) -> tuple[Floats, Floats]:
    """The mean probability and the share of positives, between each two quantiles."""
    places = np.searchsorted(np.quantile(chances, np.linspace(0, 1, bins + 1))[1:-1], chances)
    counts = np.bincount(places)
    given, found = (np.bincount(places, x)[counts > 0] for x in (chances, positive))
    return given / counts[counts > 0], found / counts[counts > 0]


def log_loss(y: Labels, chances: Floats, classes: Sequence[Any]) -> float:
    """`chances` has a column for each class. One of 0 costs 36, not infinity."""
    labels, indices = np.unique(y, return_inverse=True)
    columns = np.array([classes.index(label) for label in labels.tolist()])[indices]
    given = np.maximum(chances[np.arange(len(y)), columns], np.finfo(float).eps)
    return float(0 - np.log(given).mean())


def mse(y: Floats, predicted: Floats) -> float:
    return float(np.mean((y - predicted) ** 2))


def mae(y: Floats, predicted: Floats) -> float:
    return float(np.mean(np.abs(y - predicted)))


def rmse(y: Floats, predicted: Floats) -> float:
    return math.sqrt(mse(y, predicted))


def r2(y: Floats, predicted: Floats) -> float:
    """The mean over the targets. One that never varies scores 1 if it is met exactly, else 0."""
    y, predicted = y.reshape(len(y), -1), predicted.reshape(len(y), -1)
    # Less its first value, a constant is exactly 0, where its own mean may be rounded.
    errors, centred = y - predicted, y - y[0]
    centred -= centred.sum(axis=0) / len(y)
    errors, spread = (np.einsum("ij,ij->j", x, x) for x in (errors, centred))
    unexplained = np.divide(errors, spread, out=(errors > 0).astype(float), where=spread > 0)
    return float(np.mean(1 - unexplained))


def classification_scores(
    y: NDArray[np.intp], predicted: NDArray[np.intp], classes: Sequence[Any], positive: Any
) -> dict[str, Any]:
    """From indices into `classes`, which may list labels that these samples lack."""
    y, predicted = y.ravel(), predicted.ravel()
    right = accuracy(y, predicted)
    if positive is None and (positive := rarer_class(y, classes)) is None:
        return {"accuracy": right, "f1": _mean_scores(len(classes), y, predicted).f1}
    f1 = class_scores(y, predicted, [*classes, positive].index(positive)).f1
    return {"accuracy": right, "f1": f1, "positive": positive}


def regression_scores(y: Floats, predicted: Floats) -> dict[str, float]:
    return {"mae": mae(y, predicted), "rmse": rmse(y, predicted), "r2": r2(y, predicted)}
