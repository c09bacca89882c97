"""Class labels of any kind, and the outputs that stand for them."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.wording import listing

Label: TypeAlias = float | bool | str
Classes: TypeAlias = tuple[Label | None, ...]
"""Each output's label, or None while it has none. Once given, a label never moves."""


def show_label(label: Label) -> str:
    if isinstance(label, bool):
        return str(label).lower()
    return f'"{label}"' if isinstance(label, str) else f"{label:.15g}"


def encode(
    classes: Classes, labels: NDArray[Any], *, scoring: bool = False
) -> tuple[Classes, NDArray[np.float64]]:
    """The classes with any new labels given an output, and the output index of each label.

    For `scoring`, labels that are new to a model that has some are numbered after its outputs.
    """
    distinct, positions = np.unique(labels, return_inverse=True)
    found = distinct.tolist()
    known = set(classes)
    if new := [label for label in found if label not in known]:
        if scoring and known != {None}:
            check_kind(classes, new)
            classes = (*classes, *new)
        else:
            classes = with_labels(classes, new)
    index = {label: output for output, label in enumerate(classes)}
    return classes, np.array([index[label] for label in found], float)[positions]


def check_kind(
    classes: Classes,
    new: list[Label],
    regressor: str = 'a regressor such as mlp_regressor, or loss = "mse"',
) -> None:
    if fractional := [x for x in new if isinstance(x, float) and not x.is_integer()]:
        raise DalangError(
            "class labels must be whole numbers or strings, "
            f"but these include {listing(map(show_label, fractional), limit=5)}",
            f"to predict a quantity, use {regressor}",
        )
    known = [label for label in classes if label is not None]
    if known and isinstance(known[0], str) != isinstance(new[0], str):
        raise DalangError(
            f"the label {show_label(new[0])} is of another kind than the model's, "
            f"which are {listing(map(show_label, known))}"
        )


def with_labels(classes: Classes, new: list[Label]) -> Classes:
    """The classes once each of these new labels has a free output."""
    check_kind(classes, new)
    known = [label for label in classes if label is not None]
    if len(known) + len(new) > len(classes):
        raise DalangError(
            f"the model has room for {len(classes)} classes, but there are "
            f"{len(known) + len(new)} labels: {listing(map(show_label, known + new))}",
            f"build it with {len(known) + len(new)} outputs",
        )
    own = {x: int(x) for x in new if not isinstance(x, str) and 0 <= x < len(classes)}
    if not known and len(own) < len(new):
        own = {}  # labels such as 1 … K keep their order
    result = list(classes)
    waiting = []
    for label in new:
        if label in own and result[own[label]] is None:
            result[own[label]] = label
        else:
            waiting.append(label)
    free = (output for output, label in enumerate(result) if label is None)
    for label, output in zip(waiting, free, strict=False):
        result[output] = label
    return tuple(result)


def decode(classes: Classes, indices: NDArray[np.intp]) -> NDArray[Any]:
    """The labels of outputs that all have one."""
    filler = next(label for label in classes if label is not None)
    return np.array([filler if label is None else label for label in classes])[indices]
