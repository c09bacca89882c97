"""Holding rows out of training, and weighing classes."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dalang.base import splits
from dalang.base.errors import DalangError
from dalang.base.wording import counted, listing
from dalang.nn.backend.trees import map_leaves
from dalang.nn.inputs.codec import to_batch
from dalang.nn.inputs.samples import Arrays, Data, Note, Parts, Samples, read
from dalang.nn.layers.core import marker
from dalang.nn.model.labels import decode, show_label
from dalang.nn.model.model import Model
from dalang.nn.train.step import Step

ClassWeight: TypeAlias = Literal["balanced"] | Mapping[str, float] | Sequence[float]
Part: TypeAlias = tuple[Samples, splits.Rows]
Validation: TypeAlias = float | tuple[Data, Data] | None
"""A share of the rows, or other samples."""

_SHARE_FOR_PATIENCE = 0.1
_BLOCK = 1 << 20  # values


class HeldOut(NamedTuple):
    inputs: Arrays
    """Whole, since they may be too large to copy."""
    rows: splits.Rows
    targets: Arrays
    reals: list[NDArray[np.bool_] | None]
    nearness: NDArray[np.float32] | None
    """A far row counts as little as it would in training."""
    weights: NDArray[np.float32] | None


def split(
    model: Model,
    samples: Samples,
    given: Validation,
    patience: bool,
    shuffle: bool,
    keys: splits.RowKeys,
    note: Note,
) -> tuple[Model, splits.Rows, Part | None]:
    """The model with the validation's labels too, the rows to train on, and what is held out."""
    rows, other, held_rows = np.arange(samples.size), samples, None
    if isinstance(given, tuple):
        model, (other, held_rows) = other_samples(model, given)
    elif share := share_of(given, patience):
        splitter = splits.Splitter(samples.size, *samples, strata(model, samples), keys)
        rows, held_rows = splitter.for_validation(share, shuffle=shuffle)
    if held_rows is None:
        return model, rows, None
    note_untrained(model, (samples, rows), (other, held_rows), note)
    return model, rows, (other, held_rows)


def share_of(given: Validation, patience: bool) -> float:
    """How much of the training data is to be held out."""
    if isinstance(given, tuple):
        return 0
    if given == 0 and patience:
        raise DalangError(
            "`patience` needs rows to validate on, but `validation` is 0",
            "leave out `validation` to hold out a tenth of the rows, or leave out `patience`",
        )
    return given or patience * _SHARE_FOR_PATIENCE


def other_samples(model: Model, given: tuple[Data, Data]) -> tuple[Model, Part]:
    try:
        model, other = read(model, *given)
    except DalangError as error:
        raise DalangError(f"in `validation`, {error.message}", error.hint) from None
    return model, (other, np.arange(other.size))


def prepared(
    model: Model, samples: Samples, rows: splits.Rows, weights: NDArray[np.float32] | None
) -> HeldOut:
    """The rows that `split` held out."""
    wanted = samples.targets, model.network.real_outputs(*samples)
    targets, reals = map_leaves(lambda part: part[rows], wanted)
    bounds, inputs = Step.of(model).bounds, Samples(samples.inputs)
    parts = np.array_split(
        rows, min(len(rows), 1 + len(rows) * samples.inputs[0][0].size // _BLOCK)
    )
    near: list[Any] = [
        bounds.nearness(model.state, to_batch(model, inputs, rows=at).inputs) for at in parts
    ]
    return HeldOut(
        samples.inputs,
        rows,
        targets,
        reals,
        None if near[0] is None else np.hstack(near),
        None if weights is None else weights[rows],
    )


def note_untrained(model: Model, train: Part, held_out: Part, note: Note) -> None:
    for index, output in enumerate(model.outputs):
        if output.classes and not output.independent:
            tested, trained = (part.targets[index][rows] for part, rows in (held_out, train))
            new = np.setdiff1d(tested[marker.present(tested)], trained).astype(np.intp)
            labels = decode(output.classes, new) if new.size else new
            splits.note_untrained([*map(show_label, labels.tolist())], note)


def strata(model: Model, samples: Samples) -> NDArray[Any] | None:
    """Each row's class, if it has just one."""
    for output, y in zip(model.outputs, samples.targets, strict=True):
        if output.classes is not None and y.size == len(y):
            return y.ravel()
    return None


def sample_weights(given: NDArray[np.float64], count: int) -> NDArray[np.float32]:
    """The weights, in units of their mean, so that their size does not sway the penalties."""
    if len(given) != count:
        raise DalangError(f"X has {counted(count, 'row')}, but `sample_weight` has {len(given)}")
    if not given.any():
        raise DalangError("`sample_weight` gives every row 0, so nothing would be learned")
    relative = given / given.max()
    return np.asarray(relative / relative[given > 0].mean(), np.float32)


def class_weights(model: Model, parts: Parts, given: ClassWeight) -> NDArray[np.float32]:
    """A weight for each output index."""
    classes = model.outputs[0].classes
    if classes is None or len(model.outputs) > 1:
        raise DalangError("`class_weight` needs a classifier with one set of classes")
    if isinstance(given, str):
        counts = np.zeros(len(classes), np.intp)
        for samples, rows in parts:
            y, (real,) = samples.targets[0][rows], model.network.real_outputs(samples.inputs)
            indices = (y if real is None else y[real[rows]]).round().astype(np.intp).ravel()
            counts += np.bincount(indices, minlength=len(classes))
        balanced = counts.sum() / (np.count_nonzero(counts) * np.maximum(counts, 1))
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
