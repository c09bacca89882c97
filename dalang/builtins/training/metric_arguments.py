"""Checking what a metric is given, so that a slip is an error and never a plausible score."""

from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.wording import counted, listing, sizes
from dalang.builtins.models import samples
from dalang.builtins.training.probabilities import column_labels
from dalang.interp.binding.parameters import Check
from dalang.interp.values.arrays import Array, is_traced
from dalang.interp.values.types import Value
from dalang.nn.functions.metrics import Floats, Labels, rarer_class
from dalang.nn.model.labels import Label, show_label
from dalang.nn.predict.evaluation import check_positive

Positives: TypeAlias = (
    Label | Annotated[dict[str, Label], Check("a Record of such, by output", bool)]
)

_FOR_LABELS = "predict_class(model, X) gives labels; predict gives logits"
_FOR_CHANCES = "predict_proba(model, X) gives them; predict gives logits"


def label_pair(y: Value, predicted: Value) -> tuple[Labels, Labels]:
    """True and predicted labels of one kind, as vectors of one length."""
    true, chosen = _array(y, "y"), _array(predicted, "predicted")
    if chosen.size > true.size and chosen.ndim > 1 and len(chosen) == len(true):
        raise DalangError(
            f"`predicted` must hold labels, but it has {chosen[0].size} values for each sample",
            _FOR_LABELS,
        )
    true, chosen = (part.ravel() for part in _same_shape(true, chosen))
    if _is_text(true) != _is_text(chosen):
        kinds = ("text", "numbers") if _is_text(true) else ("numbers", "text")
        raise DalangError(f"`y` holds {kinds[0]}, but `predicted` holds {kinds[1]}", _FOR_LABELS)
    for title, labels in (("predicted", chosen), ("y", true)):
        fractions = labels[labels % 1 != 0] if labels.dtype.kind == "f" else labels[:0]
        if len(fractions) and len(np.union1d(true, chosen)) > 2:
            raise DalangError(
                f"`{title}` must hold labels, but it has fractions such as {fractions[0]:g}",
                _FOR_LABELS,
            )
    return true, chosen


def labels_and_positive(
    y: Value, predicted: Value, positive: Label | None
) -> tuple[Labels, Labels, Label | None]:
    true, chosen = label_pair(y, predicted)
    return true, chosen, _positive(true, np.union1d(true, chosen).tolist(), positive)


def _positive(true: Labels, labels: list[Label], given: Label | None) -> Label | None:
    """The class to score. None stands for each of more than two."""
    if given is not None:
        check_positive(given, labels)
        return given
    if labels in ([0, 1], [-1, 1]):
        return labels[1]
    return rarer_class(np.searchsorted(labels, true), labels) if len(labels) < 3 else None


def quantity_pair(y: Value, predicted: Value) -> tuple[Floats, Floats]:
    return _same_shape(_numbers(y, "y"), _numbers(predicted, "predicted"))


class Columns(NamedTuple):
    """True labels, and a score for each class."""

    true: Labels
    scores: Floats
    classes: list[Label | None]
    assumed: bool
    """Whether there was one column, which is only taken to be the later class's."""


class Scored(NamedTuple):
    label: Label
    belongs: NDArray[np.bool_]
    scores: Floats


def score_columns(
    y: Value, scores: Value, classes: list[Label | None] | None, *, chances: bool, ranked: bool
) -> Columns:
    """With `chances`, a lone column must be probabilities too. Only two labels can be `ranked`."""
    true, given = _array(y, "y"), _numbers(scores, "scores")
    if true.size != len(true) or given.ndim > 2 or len(given) != len(true):
        raise DalangError(
            "each sample needs one label and one row of scores, "
            f"but `y` has size {sizes(true.shape)} and `scores` {sizes(given.shape)}"
        )
    true, given = true.ravel(), given.reshape(len(true), -1)
    labels, width = np.unique(true).tolist(), given.shape[1]
    if ranked and len(labels) < 2:
        raise DalangError(f"`y` must hold at least two labels, but all are {show_label(labels[0])}")
    if width > 1 and not np.allclose(given.sum(axis=1), 1, atol=0.005 * width):
        raise DalangError(
            "with several columns, each row of `scores` must be probabilities that sum to 1",
            _FOR_CHANCES,
        )
    if chances and not 0 <= given.min() <= given.max() <= 1:
        raise DalangError("`scores` must be probabilities, from 0 to 1", _FOR_CHANCES)
    count, assumed = max(width, 2), False
    if classes is None and (classes := column_labels(scores, labels)) is None:
        assumed = width == 1
        is_yes_or_no = true.dtype == bool or (assumed and labels == [0])
        classes = [0, 1] if is_yes_or_no else labels
    if len(classes) != count or not set(labels) <= set(classes):
        raise DalangError(
            f"`scores` has {counted(width, 'column')}, "
            f"which cannot be matched to the labels {listing(map(show_label, labels))}",
            "give predict_proba(model, X) as `scores`, and add classes = model.classes",
        )
    if width == 1:
        given = np.hstack([1 - given if chances else -given, given])
    return Columns(true, given, classes, assumed)


def one_against_rest(columns: Columns, labels: list[Label] | None = None) -> list[Scored]:
    """For each of some labels, or of all: which samples have it, and every sample's score."""
    true, given, classes, _ = columns
    labels = labels or np.unique(true).tolist()
    return [Scored(label, true == label, given[:, classes.index(label)]) for label in labels]


def scored_classes(
    y: Value,
    scores: Value,
    classes: list[Label | None] | None,
    positive: Label | None,
    *,
    chances: bool = False,
) -> list[Scored]:
    """The same for the positive class, or for each of more than two."""
    columns = score_columns(y, scores, classes, chances=chances, ranked=True)
    positive = _positive(columns.true, np.unique(columns.true).tolist(), positive)
    if columns.assumed and positive != columns.classes[1]:
        first, second = (show_label(label) for label in columns.classes if label is not None)
        raise DalangError(
            f"it cannot be told whether the one column of `scores` is for {first} or for {second}",
            f"add classes = ({second}, {first}) if it is higher for {first}, "
            f"or else classes = ({first}, {second})",
        )
    return one_against_rest(columns, None if positive is None else [positive])


def _array(value: Value, title: str) -> NDArray[Any]:
    if isinstance(value, Array) and is_traced(value.data):
        raise DalangError(
            "a metric has no gradient, so it cannot be part of a loss",
            "train with a loss such as mse or cross_entropy; `evaluate` gives the metrics",
        )
    data = np.atleast_1d(samples.array(value, f"`{title}`"))
    if not data.size:
        raise DalangError(f"`{title}` is empty")
    if data.dtype.kind == "f" and not (finite := np.isfinite(data)).all():
        row = np.unravel_index(finite.argmin(), data.shape)[0]
        raise DalangError(f"`{title}` has NaN or Inf at row {row}")
    return data


def _numbers(value: Value, title: str) -> Floats:
    if _is_text(data := _array(value, title)):
        raise DalangError(f"`{title}` must hold numbers, but it holds text")
    return data.astype(float, copy=False)


def _is_text(labels: Labels) -> bool:
    return labels.dtype.kind == "U"


def _same_shape(y: NDArray[Any], predicted: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """A Vector meets a one-column Matrix row by row, and nothing is ever broadcast."""
    if y.squeeze().shape != predicted.squeeze().shape:
        raise DalangError(
            f"`y` has size {sizes(y.shape)}, but `predicted` has size {sizes(predicted.shape)}"
        )
    return y, predicted.reshape(y.shape)
