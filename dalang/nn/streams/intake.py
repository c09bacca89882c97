"""Checking and copying the samples that are handed to a Learner, on the caller's thread."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.nn import labels
from dalang.nn.adoption import adopt
from dalang.nn.faults import LARGEST, are_indices
from dalang.nn.labels import Classes
from dalang.nn.model import Model
from dalang.nn.replay import Shapes
from dalang.nn.rows import Row, row_in
from dalang.nn.samples import Data, Samples, by_name, read
from dalang.nn.streams.prequential import classes_of
from dalang.nn.streams.runs import Flat, flat

FAR_LABEL = 1000.0
"""A new numeric label that is this many times the largest known one may be a spike."""
SIGHTINGS, SIGHTINGS_WITHIN = 5, 25
"""It is believed once it has come this often within this many samples."""


class Form(NamedTuple):
    """What a run of samples have in common: their shapes, and the labels known by then."""

    shapes: Shapes
    classes: tuple[Classes | None, ...]

    def sample(self, row: Flat) -> Samples:
        """One row as a batch of one."""
        cuts = np.cumsum([math.prod(shape) for shape in self.shapes[:-1]])
        pairs = zip(np.split(row, cuts), self.shapes, strict=True)
        parts = tuple(part.reshape(1, *shape) for part, shape in pairs)
        return Samples(parts[: -len(self.classes)], parts[-len(self.classes) :])


class Intake:
    """With `protect`, a wrong value rejects its sample. Otherwise any mistake is an error."""

    def __init__(self, model: Model, protect: bool, warn: Callable[[str], None]) -> None:
        self._model, self._protect, self._warn = model, protect, warn
        self._warned = False
        self._far_labels: dict[int, set[float]] = {}  # by the samples that brought them
        self._count = 0
        self._form = Form((), ())
        self._row: Row | None = None

    def read(self, x: Any, y: Any) -> tuple[Form, bytes] | None:
        """The sample as a row of 64-bit numbers, or None if it is rejected."""
        self._count += 1
        if self._row:
            (vector, put_x, put_y), outputs = self._row, self._model.outputs
            if put_x(x) and put_y(y, outputs) is outputs and np.vdot(vector, vector) < LARGEST:
                return self._form, vector.tobytes()
        if self._protect and not self._is_usable(x, y):
            return None
        model, sample = read(self._model, x, y, one=True)
        vector = flat((*sample.inputs, *sample.targets))[0]
        if (form := Form(sample.shapes, classes_of(model))) != self._form:
            model = adopt(model, sample, rows=None)
            row = row_in(vector, model, form.shapes, less_origins=False)
            self._model, self._form, self._row = model, form, row
        return self._form, vector.tobytes()

    def _is_usable(self, x: Data, y: Data) -> bool:
        network = self._model.network
        inputs = list(map(np.asarray, by_name(network.input_names, x, "x")))
        targets = list(map(np.asarray, by_name(network.output_names, y, "y")))
        if not all((abs(part) < LARGEST).all() for part in inputs + targets if part.dtype == float):
            return False
        tokens = zip(inputs, network.index_counts, strict=True)
        if not all(are_indices(part, count) for part, count in tokens if part.dtype == float):
            return False
        for output, target in zip(self._model.outputs, targets, strict=True):
            if output.independent:
                if target.dtype == float and ((target < 0) | (target > 1)).any():
                    return False
            elif output.classes and not self._are_labels(output.classes, target):
                return False
        return True

    def _are_labels(self, classes: Classes, target: NDArray[Any]) -> bool:
        new = set(target.ravel().tolist()).difference(classes)
        reach = FAR_LABEL * max([1, *(abs(x) for x in classes if type(x) is float)])
        if far := {x for x in new if type(x) is float and abs(x) > reach}:
            earliest = self._count - SIGHTINGS_WITHIN
            recent = {at: seen for at, seen in self._far_labels.items() if at > earliest}
            self._far_labels = {**recent, self._count: far}
            if any(sum(x in seen for seen in recent.values()) + 1 < SIGHTINGS for x in far):
                return False
        try:
            labels.encode(classes, target)
        except DalangError as error:
            if not self._warned:
                self._warn(
                    f"the Learner rejects samples whose label it cannot take: {error.message}"
                )
            self._warned = True
            return False
        return True
