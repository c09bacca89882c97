"""Checking data that comes in pieces, holding some of it out, and keeping it on disk."""

import contextlib
import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dalang.base import splits
from dalang.base.cluster import CLUSTER
from dalang.base.errors import DalangError
from dalang.base.random import Generator
from dalang.base.wording import counted, sizes
from dalang.nn.inputs.samples import Data, Note, Samples, count_gaps, note_gaps, read
from dalang.nn.model import labels
from dalang.nn.model.model import Model
from dalang.nn.train import validation
from dalang.nn.train.stored import Shelf, Stored


class Piece(NamedTuple):
    place: str
    """Where it lies, such as "batch 3"; empty for the start of a file."""
    X: Data
    Y: Data
    held: NDArray[np.bool_] | None = None
    """The rows to hold out, if they have been chosen."""


class OnDisk(NamedTuple):
    train: Stored
    held_out: Stored | None


@contextlib.contextmanager
def within(place: str) -> Iterator[None]:
    """Around the work on a piece, whose errors count rows from its own first."""
    try:
        yield
    except DalangError as error:
        if not place:
            raise
        raise DalangError(f"in {place}, {error.message}", error.hint) from None


def dealt(count: int, strata: NDArray[Any] | None, share: float, seed: int) -> NDArray[np.bool_]:
    """Which of a piece's rows to hold out: random ones, and of each class its share."""
    generator = Generator(seed)
    order = generator.permutation(count)
    if strata is not None:
        order = order[np.argsort(strata[order], kind="stable")]
    held = np.empty(count, bool)
    held[order] = np.diff((np.arange(count + 1) * share + generator.uniform()) // 1)
    return held


def shelved(
    model: Model, pieces: Iterable[Piece], share: float, shuffle: bool, note: Note
) -> tuple[Model, OnDisk]:
    """The model with every label, and the samples.

    The `share` held out is the last rows if they are not shuffled, or are overlapping windows.
    """
    given, shelves, in_order = model, list[Shelf](), not shuffle
    trained: list[set[float]] = [set() for _ in model.outputs]
    gaps = np.zeros(len(model.outputs), np.intp)
    for number, (place, X, Y, held) in enumerate(pieces):
        with within(place):
            model, samples = read(model, X, Y)
            if not shelves:
                is_plain = isinstance(X, np.ndarray) and X.dtype.kind in "fiu"
                shelves = [Shelf(samples, X.dtype if is_plain else float) for _ in range(2)]  # type: ignore[union-attr]
                in_order |= bool(share) and any(map(splits.rows_overlap, samples.inputs))
            _require_shapes(samples, shelves[0])
        gaps += count_gaps(samples)
        if held is None and share and not in_order:
            held = dealt(samples.size, validation.strata(model, samples), share, number)
        elif held is None:
            held = np.zeros(samples.size, bool)
        order = np.arange(samples.size) if in_order else Generator(~number).permutation(len(held))
        shelves[0].add(samples, order[~held[order]])
        if held.any():
            shelves[1].add(samples, order[held[order]])
        for index in _labelled(model):
            trained[index].update(np.unique(samples.targets[index][~held]).tolist())
    if not shelves:
        raise DalangError(f"there are no rows to train on{' in this share' * (CLUSTER.size > 1)}")
    note_gaps(model, gaps, note)
    model, outputs = _with_all_labels(given, model, trained, note)
    rows, cut = range(len(shelves[0])), len(shelves[0]) - round(len(shelves[0]) * share * in_order)
    others = (shelves[1], range(len(shelves[1]))) if len(shelves[1]) else (shelves[0], rows[cut:])
    train, held_out = Stored(shelves[0], rows[:cut], outputs), Stored(*others, outputs)
    if not train.size or (share and not held_out.size):
        total = counted(train.size + held_out.size, "row")
        raise DalangError(f"holding out {share:g} of {total} leaves one of the parts empty")
    return model, OnDisk(train, held_out if held_out.size else None)


def _require_shapes(samples: Samples, shelf: Shelf) -> None:
    for own, first in zip(samples.shapes, shelf.shapes, strict=True):
        if own != first:
            raise DalangError(
                f"a sample has size {sizes(own)}, but the first ones had {sizes(first)}",
                "pad all samples to one size",
            )


def _labelled(model: Model) -> list[int]:
    return [at for at, port in enumerate(model.outputs) if port.classes and not port.independent]


def _with_all_labels(
    given: Model, model: Model, trained: list[set[float]], note: Note
) -> tuple[Model, dict[int, NDArray[np.float64]]]:
    """Labels get the outputs that they would if all had come at once. Also says how they move."""
    classes: list[Any] = list(given.classes)
    outputs = {}
    for index in _labelled(model):
        own: Any = model.classes[index]
        mine = [(x, at in trained[index]) for at, x in enumerate(own) if x is not None]
        every = [
            x for text in CLUSTER.everyones(json.dumps(mine).encode()) for x in json.loads(text)
        ]
        if new := sorted({x for x, _ in every} - set(classes[index])):
            classes[index] = labels.with_labels(classes[index], new)
        outputs[index] = np.array([0 if x is None else classes[index].index(x) for x in own], float)
        untrained = set(new) - {x for x, is_trained in every if is_trained}
        splits.note_untrained([*map(labels.show_label, sorted(untrained))], note)
    return given.with_classes(classes), outputs
