"""Probabilities that know which label each column is for.

A model's columns follow its `classes`, which need not be sorted: a stream gives them in the order
of arrival. Plain probabilities are read as sorted, unless the engine has met another order of the
same labels. Only then must sorted ones be marked too.
"""

import functools
from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.wording import listing
from dalang.interp.binding.context import context
from dalang.interp.runtime import indexing
from dalang.interp.values.arrays import Array, LabelledArray
from dalang.interp.values.types import Value
from dalang.nn.model.labels import Classes, Label, show_label
from dalang.nn.model.model import Model


def labelled(model: Model, chances: Any) -> Any:
    """What `predict_proba` or `predict_one` gave, marked where the order of the labels matters."""
    if not isinstance(chances, dict):
        return _labelled(model.outputs[0].classes, chances)
    outputs = dict(zip(model.network.output_names, model.outputs, strict=True))
    return {name: _labelled(outputs[name].classes, part) for name, part in chances.items()}


def _labelled(classes: Classes | None, chances: Any) -> Any:
    if classes is None:
        return chances
    if not _are_sorted(classes):
        context().label_orders.add(classes)
    elif None not in classes and not context().label_orders:
        return chances
    if np.ndim(chances) not in (1, 2):
        return chances
    return LabelledArray(chances, classes[-chances.shape[-1] :])  # a lone column is the second's


@functools.lru_cache(maxsize=64)
def _are_sorted(classes: Classes) -> bool:
    known = [label for label in classes if label is not None]
    return known == sorted(known)


@indexing.index.register(LabelledArray)
def _(value: LabelledArray, indices: tuple[Value, ...]) -> Value:
    plain, labels = Array(value.data), value.labels
    part, keys = indexing.get_index(plain, *indices), indexing.resolved(plain, indices)
    if not isinstance(part, Array) or np.ndim(keys[0]) > 1:
        return part
    if value.data.ndim == 2 and len(keys) == 1:
        return LabelledArray(part.data, labels)
    if value.data.ndim == 2 or len(labels) > 1:  # the last index chooses columns
        chosen = tuple(labels[at] for at in np.atleast_1d(np.arange(len(labels))[keys[-1]]))
        if len(chosen) < len(labels) and _are_sorted(labels):
            return part
        labels = chosen
    return LabelledArray(part.data, labels)


def column_labels(scores: Value, labels: list[Label]) -> list[Label | None] | None:
    """The `classes` that scores for these sorted labels came with. None means the sorted ones."""
    own = getattr(scores, "labels", None)
    if own and len(own) > 1:
        return list(own)
    if own:  # they may be scored against other labels, such as those of `y == "spam"`
        return [*sorted(labels, key=lambda label: _is_among(label, own))]
    if isinstance(scores, Array) and not 0 <= scores.data.min() <= scores.data.max() <= 1:
        return None
    for classes in tuple(context().label_orders):
        if all(_is_among(x, classes) for x in labels) and labels != sorted(
            labels, key=classes.index
        ):
            order = listing(map(show_label, sorted(labels, key=classes.index)))
            raise DalangError(
                f"a model has given probabilities in the order {order}, "
                "and it cannot be told whether `scores` follows that order or the sorted one",
                "add classes = model.classes; or list the labels, with a lone column's label last",
            )
    return None


def _is_among(label: Label, classes: Classes) -> bool:
    """In Python, `true` would be the label 1."""
    return any(type(label) is type(other) and label == other for other in classes)
