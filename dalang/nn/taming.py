"""What `fit` does about the wild values of a model that scales.

A glitch would outweigh all the other rows in the loss, so its row is left out. A rare event looks
the same, but its rows stand apart in both X and Y: a fraud has a huge amount and a rare label.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dalang.base.splits import Rows
from dalang.base.wording import counted
from dalang.nn import scaling
from dalang.nn.blocks import Values
from dalang.nn.model import Model
from dalang.nn.samples import Samples, present_part
from dalang.nn.wild import Fence, fence

Note = Callable[[str], None]
Fences = dict[int, Fence]
"""By place among a model's inputs and then its targets."""

_MOST_LOST = 0.5  # of the rows
_MOST_LOST_TO_INPUTS, _GLITCHES = 0.05, 3  # a wild input that recurs is something to learn from
_BEYOND_CHANCE = 3  # standard errors, on top of the most that chance gives among so many features


def for_training(model: Model, samples: Samples, rows: Rows, note: Note) -> tuple[Rows, Fences]:
    """The rows to train on, and the fences of the inputs, by which scaling is to limit them."""
    search = _Search(model, samples, validating=False)
    events = rows[:0]
    if (targets := search.wild("Y", rows)) and targets.is_event:
        note(f"{targets.described}; training keeps such rows, since their X stands apart too")
        events = targets.rows
    elif targets:
        rows = targets.left_out(rows, _MOST_LOST * len(rows), note, "row")
    inputs = search.wild("X", rows)
    if not inputs or np.isin(inputs.rows, events).any():  # a limit could hide an event's cause
        return rows, {}
    kept = rows
    # Once limited, an input sways a classifier's loss too little to be worth its row.
    if not inputs.is_event and all(output.classes is None for output in model.outputs):
        steps = max(math.prod(x.shape[1:-1]) for x in samples.inputs)  # windows share a glitch
        most = min(_MOST_LOST_TO_INPUTS * len(rows), _GLITCHES * steps)
        kept = inputs.left_out(rows, most, note, "row")
    if len(kept) == len(rows):
        note(f"{inputs.described}; the model takes such values as just beyond the others")
    return kept, inputs.fences


def for_validation(model: Model, samples: Samples, rows: Rows, note: Note) -> Rows:
    """The rows to validate on, for a model whose scaling has been measured."""
    for side in "YX":
        found = _Search(model, samples, validating=True).wild(side, rows)
        if found and not found.is_event:
            rows = found.left_out(rows, _MOST_LOST * len(rows), note, "validation row")
    return rows


class _Found(NamedTuple):
    """The wild values of X, or those of Y."""

    fences: Fences
    rows: Rows
    is_event: bool
    described: str

    def left_out(self, rows: Rows, most: float, note: Note, noun: str) -> Rows:
        """The rows that have no wild value; or all of them, if more than `most` have one."""
        if len(self.rows) > max(1, most) or len(self.rows) == len(rows):
            return rows
        note(f"left out {counted(len(self.rows), noun)}, since {self.described}")
        return np.setdiff1d(rows, self.rows)


@dataclass(frozen=True)
class _Search:
    model: Model
    samples: Samples
    validating: bool

    def wild(self, side: str, rows: Rows) -> _Found | None:
        count = len(self.model.inputs)
        inputs, targets = range(count), range(count, len(self.samples.shapes))
        own, other = (inputs, targets) if side == "X" else (targets, inputs)
        scales = (*self.model.state.input_scales, *self.model.state.target_scales)
        fences, odd_rows, odd_values = {}, [], []
        for place in own:
            if (scale := scales[place]) is None:
                continue
            data, present = present_part(self.model, self.samples, place, rows)
            only_rare = self.validating or side == "Y"
            found = present.size and fence(data, present, only_rare, self._familiar(place, scale))
            if found:
                fences[place], odd = found, present[found.wild_rows(data, present)]
                odd_rows.append(odd // (len(data) // self.samples.size))
                odd_values.append(found.wild_values(data, odd))
        if not fences:
            return None
        odd, values = np.unique(np.concatenate(odd_rows)), np.concatenate(odd_values)
        is_event = any(self._stands_apart(place, rows, odd, values) for place in other)
        total, example = len(values), values[abs(values).argmax()]
        described = f"{side} has {counted(total, 'wild value')}, {'such as ' * (total > 1)}"
        return _Found(fences, odd, is_event, f"{described}{example:g}")

    def _familiar(self, place: int, scale: scaling.Scale) -> Values | float:
        """For each feature, how far out the model's earlier data says that a value may lie."""
        port = (*self.model.inputs, *self.model.outputs)[place]
        if self.model.scaling != "fixed" or getattr(port, "origin", None) is None:
            return 0.0
        harmless = self.validating & (np.asarray(scale.limit) <= scaling.FAMILIAR)
        return np.where(harmless, np.inf, scaling.FAMILIAR * np.asarray(scale.std, float))

    def _stands_apart(self, place: int, rows: Rows, odd: Rows, wild: Values) -> bool:
        """Whether the `odd` rows of an input or a target differ from all the rows, on average."""
        data, present = present_part(self.model, self.samples, place, rows)
        odd = present[np.isin(present // (len(data) // self.samples.size), odd)]
        if not odd.size:
            return False
        output = place - len(self.model.inputs)
        if output >= 0 and self.model.outputs[output].classes and data.size == len(data):
            labels = data.ravel().astype(np.intp)
            share = np.bincount(labels[present]) / len(present)
            shifts = np.bincount(labels[odd], minlength=len(share)) / len(odd) - share
            shifts /= np.sqrt(np.maximum(share * (1 - share), 1 / len(present)))
        else:
            origin, scale = scaling.measure(data, present, target=True)
            # A marker on both sides is one glitch, as in the windows over a sensor's outage.
            values = np.where(np.isin(data[odd], wild), origin, data[odd])
            standard = (values - origin) / scale.std
            # They may lie to one side, or far out on both.
            shifts = np.maximum(abs(standard.mean(axis=0)), abs(standard).mean(axis=0) - 1)
        chance = math.sqrt(2 * math.log(shifts.size))
        return bool(abs(shifts).max() * math.sqrt(len(odd)) > chance + _BEYOND_CHANCE)
