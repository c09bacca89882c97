"""The short way for a sample that is shaped like one which has passed all the checks.

It is written straight into one vector: its inputs and then its targets, less their origins.
"""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy import float64, ndarray

from dalang.base.errors import DalangError
from dalang.nn.backend.runtime import Tensor
from dalang.nn.inputs.faults import LARGEST, are_indices
from dalang.nn.layers.core.marker import ABSENT
from dalang.nn.model import labels
from dalang.nn.model.model import Model, Output
from dalang.nn.model.replay import Shapes

Outputs: TypeAlias = tuple[Output, ...]
Put: TypeAlias = Callable[[Any], bool]
"""Writes a value into its place; False if it needs the full checks. It lets NaN and Inf through."""
PutTarget: TypeAlias = Callable[[Any, Outputs], Outputs | None]
"""Likewise, for a model with these outputs. It gives them back, with any new label; or None."""

_FLOAT, _BOOL = np.dtype(float), np.dtype(bool)
_LABELS = frozenset([float, str, bool, int, float64, np.int64])


class Row(NamedTuple):
    """A vector that is used for one sample after another, by one thread at a time."""

    vector: Tensor
    put_x: Put
    put_y: PutTarget


def row_in(vector: Tensor, model: Model, shapes: Shapes, *, less_origins: bool = True) -> Row:
    """`shapes` are those of a sample's inputs, and then of its targets if it has any."""
    network = model.network
    ends = np.cumsum([math.prod(shape) for shape in network.lengthened(shapes)[:-1]], dtype=int)
    parts = zip(np.split(vector, ends), shapes, strict=True)
    places = [part[: math.prod(shape)].reshape(shape) for part, shape in parts]
    inputs, targets = [], []
    for index, port in enumerate(model.inputs):
        put = _numbers(places[index], port.origin if less_origins else None)
        if (count := network.index_counts[index]) is not None:
            put = _indices(put, count)
        inputs.append(_optional(put, places[index]) if network.optional[index] else put)
    for index, place in enumerate(places[len(inputs) :]):
        if (output := model.outputs[index]).classes is None:
            targets.append(_quantities(_numbers(place, output.origin if less_origins else None)))
        else:
            targets.append(_label(place.reshape(-1), index))
    return Row(
        vector,
        _each_input(network.input_names, inputs),
        _each_target(network.output_names, targets),
    )


def _numbers(place: Tensor, origin: Tensor | None) -> Put:
    shape, single = place.shape, place.size == 1
    flat, offset = place.reshape(-1), origin.item() if single and origin is not None else 0.0
    origin = None if origin is None else np.resize(origin, shape)

    def put(value: Any) -> bool:
        if type(value) is not ndarray:
            if not single or (type(value) is not float and type(value) is not float64):
                return False
            flat[0] = value - offset
        elif value.dtype is not _FLOAT and value.dtype not in (_FLOAT, _BOOL):
            return False
        elif value.shape == shape or (single and not value.ndim):
            place[...] = value if origin is None else value - origin
        else:
            return False
        return True

    return put


def _indices(put: Put, count: float) -> Put:
    return lambda value: put(value) and are_indices(np.asarray(value, float), count)


def _optional(put: Put, place: Tensor) -> Put:
    def put_or_mark(value: Any) -> bool:
        if value is None:
            place[...] = ABSENT
        return value is None or put(value)

    return put_or_mark


def _quantities(put: Put) -> PutTarget:
    return lambda value, outputs: outputs if put(value) else None


def _label(place: Tensor, index: int) -> PutTarget:
    def put(label: Any, outputs: Any) -> Outputs | None:
        if type(label) not in _LABELS:
            lone = type(label) is ndarray and label.size == 1 and label.dtype.kind in "fbU"
            return put(label.item(), outputs) if lone else None
        try:
            place[0] = outputs[index].classes.index(label)
        except ValueError:
            return (wider := _with(label, outputs, index)) and put(label, wider)
        return outputs  # type: ignore[no-any-return]

    return put if place.size == 1 else lambda several, outputs: None


def _with(label: Any, outputs: Outputs, index: int) -> Outputs | None:
    """The outputs once one has taken a new label, or None if it cannot."""
    if type(label) not in (str, bool):
        if not abs(label) < LARGEST:
            return None
        label = float(label)
    try:
        classes = labels.with_labels(outputs[index].classes or (), [label])
    except DalangError:
        return None
    return (*outputs[:index], replace(outputs[index], classes=classes), *outputs[index + 1 :])


def _fields(names: Sequence[str], given: Any) -> list[Any]:
    """A value for each name, or none at all."""
    if type(given) is not dict:
        return [given] if len(names) == 1 else []
    return [given[name] for name in names] if given.keys() == set(names) else []


def _each_input(names: Sequence[str], puts: Sequence[Put]) -> Put:
    def put_each(given: Any) -> bool:
        values = _fields(names, given)
        return bool(values) and all(map(operator.call, puts, values))

    return put_each if names[0] else puts[0]


def _each_target(names: Sequence[str], puts: Sequence[PutTarget]) -> PutTarget:
    def put_each(given: Any, outputs: Outputs | None) -> Outputs | None:
        values = _fields(names, given)
        for put, value in zip(puts, values, strict=False):
            outputs = outputs and put(value, outputs)
        return outputs if values else None

    return puts[0] if puts and not names[0] else put_each
