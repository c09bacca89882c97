"""Checking what a metric is given, so that a slip is an error and never a plausible score."""

from typing import Annotated, Any, TypeAlias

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
    labels = np.union1d(true, chosen).tolist()
    if positive is None and labels in ([0, 1], [-1, 1]):
        positive = labels[1]
    elif positive is None:
        positive = rarer_class(np.searchsorted(labels, true), labels) if len(labels) < 3 else None
    else:
        check_positive(positive, labels)
    return true, chosen, positive


def quantity_pair(y: Value, predicted: Value) -> tuple[Floats, Floats]:
    return _same_shape(_numbers(y, "y"), _numbers(predicted, "predicted"))


def scored_classes(
    y: Value, scores: Value, classes: list[Label | None] | None
) -> list[tuple[NDArray[np.bool_], Floats]]:
    """For each class that counts: which samples belong to it, and every sample's score for it."""
    true, given = _array(y, "y"), _numbers(scores, "scores")
    if true.size != len(true) or given.ndim > 2 or len(given) != len(true):
        raise DalangError(
            "each sample needs one label and one row of scores, "
            f"but `y` has size {sizes(true.shape)} and `scores` {sizes(given.shape)}"
        )
    true, given = true.ravel(), given.reshape(len(true), -1)
    labels, width = np.unique(true).tolist(), given.shape[1]
    if len(labels) < 2:
        raise DalangError(f"`y` must hold at least two labels, but all are {show_label(labels[0])}")
    if width > 1 and not np.allclose(given.sum(axis=1), 1, atol=0.005 * width):
        raise DalangError(
            "with several columns, each row of `scores` must be probabilities that sum to 1",
            "predict_proba(model, X) gives them; predict gives logits",
        )
    if classes is None and (classes := column_labels(scores, labels)) is None:
        are_indices = len(labels) < width and set(labels) <= set(range(width))
        classes = list(range(width)) if are_indices else labels
    if len(classes) != max(width, 2) or not set(labels) <= set(classes):
        raise DalangError(
            f"`scores` has {counted(width, 'column')}, "
            f"which cannot be matched to the labels {listing(map(show_label, labels))}",
            "give predict_proba(model, X) as `scores`, and add classes = model.classes",
        )
    if width == 1:
        return [(true == classes[1], given[:, 0])]
    return [(true == label, given[:, classes.index(label)]) for label in labels]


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
