"""Holding rows out of training, and weighing classes."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dalang.base import splits
from dalang.base.errors import DalangError
from dalang.base.random import Generator
from dalang.base.wording import listing
from dalang.nn import taming
from dalang.nn.labels import show_label
from dalang.nn.model import Model
from dalang.nn.runtime import Tensor
from dalang.nn.samples import Arrays, Data, Samples, read
from dalang.nn.trees import map_leaves

ClassWeight: TypeAlias = Literal["balanced"] | Mapping[str, float] | Sequence[float]
Strata: TypeAlias = NDArray[Any] | None
Validation: TypeAlias = float | tuple[Data, Data] | None
"""A share of the rows, or other samples."""

_SHARE_FOR_PATIENCE = 0.1


class HeldOut(NamedTuple):
    inputs: Arrays
    """Whole, since they may be too large to copy."""
    rows: splits.Rows
    targets: Arrays
    reals: list[Tensor | None]


def split(
    model: Model, samples: Samples, given: Validation, patience: bool, shuffle: bool
) -> tuple[Model, splits.Rows, tuple[Samples, splits.Rows] | None]:
    """The model with the validation's labels too, the rows to train on, and what is held out."""
    rows, other, held_rows = np.arange(samples.size), samples, None
    if isinstance(given, tuple):
        try:
            model, other = read(model, *given)
        except DalangError as error:
            raise DalangError(f"in `validation`, {error.message}", error.hint) from None
        held_rows = np.arange(other.size)
    elif given == 0 and patience:
        raise DalangError(
            "`patience` needs rows to validate on, but `validation` is 0",
            "leave out `validation` to hold out a tenth of the rows, or leave out `patience`",
        )
    elif share := given or (patience and _SHARE_FOR_PATIENCE):
        rows, held_rows = hold_out(samples.inputs, strata(model, samples), share, shuffle)
    return model, rows, None if held_rows is None else (other, held_rows)


def prepared(model: Model, samples: Samples, rows: splits.Rows, note: taming.Note) -> HeldOut:
    """The rows that `split` held out, once the model has its scaling."""
    rows = taming.for_validation(model, samples, rows, note)
    wanted = samples.targets, model.network.real_outputs(samples.inputs)
    return HeldOut(samples.inputs, rows, *map_leaves(lambda part: part[rows], wanted))


def hold_out(inputs: Arrays, classes: Strata, share: float, shuffle: bool) -> splits.Split:
    """The same rows for the same data, so that a later `fit` never trains on them."""
    count = len(inputs[0])
    try:
        if not shuffle or _in_time_order(inputs):
            return splits.hold_out(count, share)
        train, held_out = splits.hold_out(count, share, Generator(0), classes)
    except DalangError as error:
        hint = "hold out a smaller share, or train on every row with validation = 0"
        raise DalangError(error.message, hint) from None
    return splits.Split(np.sort(train), np.sort(held_out))


def folds(
    inputs: Arrays, classes: Strata, count: int, generator: Generator | None
) -> list[splits.Split]:
    if _in_time_order(inputs):
        return splits.forward_folds(len(inputs[0]), count)
    dealt = splits.folds(len(inputs[0]), count, generator, classes)
    return [splits.Split(np.sort(train), test) for train, test in dealt]


def _in_time_order(inputs: Arrays) -> bool:
    return any(map(splits.rows_overlap, inputs))


def strata(model: Model, samples: Samples) -> Strata:
    """Each row's class, if it has just one."""
    for output, y in zip(model.outputs, samples.targets, strict=True):
        if output.classes is not None and y.size == len(y):
            return y.ravel()
    return None


def class_weights(
    model: Model, samples: Samples, rows: splits.Rows, given: ClassWeight
) -> NDArray[np.float32]:
    """A weight for each output index."""
    classes = model.outputs[0].classes
    if classes is None or len(model.outputs) > 1:
        raise DalangError("`class_weight` needs a classifier with one set of classes")
    if isinstance(given, str):
        y, (real,) = samples.targets[0][rows], model.network.real_outputs(samples.inputs)
        indices = (y if real is None else y[real[rows]]).round().astype(np.intp).ravel()
        counts = np.bincount(indices, minlength=len(classes))
        balanced = len(indices) / (np.count_nonzero(counts) * np.maximum(counts, 1))
        return np.where(counts > 0, balanced, 1).astype(np.float32)
    if not isinstance(given, Mapping):
        if len(given) != len(classes):
            raise DalangError(
                f"the model has {len(classes)} classes, but `class_weight` has {len(given)} weights"
            )
        return np.array(given, np.float32)
    names = [x if x is None or isinstance(x, str) else show_label(x) for x in classes]
    if unknown := [name for name in given if name not in names]:
        known = listing(show_label(label) for label in classes if label is not None)
        raise DalangError(f"`class_weight` names {listing(unknown)}, but the labels are {known}")
    if not any(given.get(name, 1) for name in names if name is not None):
        raise DalangError("`class_weight` gives every label 0, so nothing would be learned")
    return np.array([1 if name is None else given.get(name, 1) for name in names], np.float32)
