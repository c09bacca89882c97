"""Checking and copying the samples that are handed to a Learner, on the caller's thread."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from dalang.base.errors import DalangError
from dalang.nn.inputs.checks import LARGEST, are_indices, is_in_range
from dalang.nn.inputs.codec import Codec, Flat, flat
from dalang.nn.inputs.samples import Data, Samples, by_name, read
from dalang.nn.inputs.targets import without_gaps
from dalang.nn.model import labels
from dalang.nn.model.labels import Classes
from dalang.nn.model.model import Model
from dalang.nn.model.replay import Shapes, holding
from dalang.nn.online.background.rejections import Fault
from dalang.nn.online.background.strategy import restorer
from dalang.nn.scale.preparing import for_stream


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
    """With `protect`, an impossible value rejects its sample. Otherwise any mistake is an error."""

    def __init__(self, model: Model, protect: bool) -> None:
        self._model, self._protect = model, protect
        self._form, self._replay = Form((), ()), model.replay
        self._codec: Codec | None = None
        self._lone: set[float] = set()  # of the last output's labels, those that came just once
        self._refused: object = None  # the latest label that found no room

    def bookmark(self) -> Callable[[], None]:
        """The refused label stays known, since it is its coming again that makes room for it."""
        fields = {name: value for name, value in vars(self).items() if name != "_refused"}
        return restorer(self, **fields | {"_lone": set(self._lone)})

    def read(self, x: Any, y: Any) -> tuple[Form, bytes] | Fault:
        """The sample as a row of 64-bit numbers, or why it is rejected."""
        if self._codec and (row := self._codec.familiar(x, y)) is not None and is_in_range(row):
            self._lone.discard(row[-1])
            return self._form, row.tobytes()
        if self._protect and (fault := self._fault(x, y)):
            return fault
        model, sample = read(self._model, x, y, one=True)
        vector = flat((*sample.inputs, *sample.targets))[0]
        if self._replay and sample.shapes != self._form.shapes:
            # A size that the memory cannot take must be the caller's error, not the thread's.
            self._replay.taking(sample.shapes, blank := np.zeros_like(vector))
            self._replay = holding(1, 1, 1, sample.shapes, blank, blank[None].astype(np.float32))
        self._lone.discard(vector[-1])
        if model.classes[-1] != self._model.classes[-1] and sample.targets[-1].size == 1:
            self._lone.add(vector[-1])
        if (form := Form(sample.shapes, model.classes)) != self._form or not self._codec:
            model = for_stream(model, sample)
            self._model, self._form, self._codec = model, form, Codec(model, form.shapes)
        return self._form, vector.tobytes()

    def _fault(self, x: Data, y: Data) -> Fault | None:
        network = self._model.network
        inputs = list(map(np.asarray, by_name(network.input_names, x, "x")))
        given = by_name(network.output_names, y, "y")
        targets = [without_gaps(x, 1)[0] if len(given) > 1 else np.asarray(x) for x in given]
        if not (known := [target for target in targets if target is not None]):
            return "missing", "it has no target for any output"
        if not all((abs(part) < LARGEST).all() for part in inputs + known if part.dtype == float):
            return "not_finite", "it has NaN, Inf or a value too large for 32 bits"
        tokens = zip(inputs, network.index_counts, strict=True)
        if not all(are_indices(part, count) for part, count in tokens if part.dtype == float):
            return "token", "it has a token that its embedding or mask does not take"
        for output, target in zip(self._model.outputs, targets, strict=True):
            if target is None:
                continue
            if output.independent and target.dtype == float and (abs(target - 0.5) > 0.5).any():
                return "label", "a yes-or-no target is not between 0 and 1"
            try:
                if output.classes and not output.independent:
                    labels.encode(output.classes, target)
            except DalangError as error:
                if target is targets[-1] and self._makes_room(target.tolist()):
                    return self._fault(x, y)
                return "label", error.message
        return None

    def _makes_room(self, label: Any) -> bool:
        """A label that comes again takes the output of one that came just once."""
        again, self._refused = label == self._refused, label
        if not (again and self._lone):
            return False
        *others, classes = self._model.classes
        place = int(self._lone.pop())
        freed = tuple(None if index == place else x for index, x in enumerate(classes or ()))
        self._model, self._codec = self._model.with_classes((*others, freed)), None
        return True
