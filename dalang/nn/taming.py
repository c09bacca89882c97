"""What `fit` does about the wild values of a model that scales.

One such row would outweigh all the others in the loss, so it is left out where that costs little.
"""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from dalang.base.splits import Rows
from dalang.base.wording import counted
from dalang.nn.model import Model
from dalang.nn.samples import Samples, present_part
from dalang.nn.wild import Fence, fence

Note = Callable[[str], None]
Fences = dict[int, Fence]
"""By place among a model's inputs and then its targets."""

_MOST_LOST = 0.5  # of the rows
_MOST_LOST_TO_INPUTS, _GLITCHES = 0.05, 3  # a wild input that recurs is something to learn from


def for_training(model: Model, samples: Samples, rows: Rows, note: Note) -> tuple[Rows, Fences]:
    """The rows to train on, and the fences of the inputs, by which scaling is to limit them."""
    count = len(model.inputs)
    targets = dict(_fences(model, samples, rows, range(count, len(samples.shapes)), only_rare=True))
    rows = _without(model, samples, rows, targets, _MOST_LOST * len(rows), note, "row")
    inputs = dict(_fences(model, samples, rows, range(count), only_rare=False))
    steps = max(math.prod(x.shape[1:-1]) for x in samples.inputs)  # so many windows share a glitch
    most = min(_MOST_LOST_TO_INPUTS * len(rows), _GLITCHES * steps)
    kept = _without(model, samples, rows, inputs, most, note, "row")
    if inputs and len(kept) == len(rows):
        note(f"{_described(model, inputs)}; the model takes such values as just beyond the others")
    return kept, inputs


def for_validation(model: Model, samples: Samples, rows: Rows, note: Note) -> Rows:
    fences = dict(_fences(model, samples, rows, range(len(samples.shapes)), only_rare=True))
    return _without(model, samples, rows, fences, _MOST_LOST * len(rows), note, "validation row")


def _fences(
    model: Model, samples: Samples, rows: Rows, places: Iterable[int], *, only_rare: bool
) -> Iterator[tuple[int, Fence]]:
    scales = (*model.state.input_scales, *model.state.target_scales)
    for place in places:
        if scales[place] is not None:
            data, present = present_part(model, samples, place, rows)
            if present.size and (found := fence(data, present, only_rare=only_rare)):
                yield place, found


def _without(
    model: Model, samples: Samples, rows: Rows, fences: Fences, most: float, note: Note, noun: str
) -> Rows:
    """The rows that have no wild value; or all of them, if more than `most` have one."""
    kept = rows
    for place, found in fences.items():
        data, present = present_part(model, samples, place, rows)
        steps = len(data) // samples.size
        kept = np.setdiff1d(kept, present[found.wild_rows(data, present)] // steps)
    lost = len(rows) - len(kept)
    if not 0 < lost <= max(1, most) or not kept.size:
        return rows
    note(f"left out {counted(lost, noun)}, since {_described(model, fences)}")
    return kept


def _described(model: Model, fences: Fences) -> str:
    place, first = next(iter(fences.items()))
    title, such = "X" if place < len(model.inputs) else "Y", "such as " * (first.found > 1)
    return f"{title} has {counted(first.found, 'wild value')}, {such}{first.example:g}"
