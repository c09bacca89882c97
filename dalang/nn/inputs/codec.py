"""The one way from checked samples to what a program takes, and back from its outputs.

An origin is subtracted in 64 bits before the data is narrowed to 32, so that large, close values
such as timestamps stay distinct.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, cast

import numpy as np
from numpy import float64, ndarray
from numpy.typing import NDArray

from dalang.base.splits import Rows
from dalang.nn.backend import runtime
from dalang.nn.backend.arrays import Same
from dalang.nn.backend.trees import Layout
from dalang.nn.inputs.batches import Batch
from dalang.nn.inputs.checks import are_indices
from dalang.nn.inputs.samples import Samples
from dalang.nn.layers.core import marker
from dalang.nn.model.labels import Classes
from dalang.nn.model.model import Model
from dalang.nn.model.replay import Shapes
from dalang.nn.model.scaling import Scale

Flat: TypeAlias = NDArray[np.float64]
"""A sample a row: its inputs and then its targets, end to end, with labels as output indices."""
_Put: TypeAlias = Callable[[Flat, Any], bool]
"""Writes a value into its place in a row; False if it needs the full checks."""

_BLOCK = 1 << 15  # values that are narrowed at a time, so that no 64-bit copy is made of all
_FLOAT, _BOOL = np.dtype(float), np.dtype(bool)
_NARROW = np.dtype(np.float32)
_LABELS = frozenset([float, str, bool, float64])


def less_origin(x: Same, origin: NDArray[np.float64] | None) -> Same:
    return x if origin is None else cast(Same, x - origin)


def in_own_units(out: Same, scale: Scale | None, origin: NDArray[np.float64] | None) -> Same:
    restored = out if scale is None else scale.restore(out)
    return restored if origin is None else cast(Same, restored + origin)


def to_batch(
    model: Model, samples: Samples, size: int | None = None, rows: Rows | slice = slice(None)
) -> Batch:
    """Some `rows` of the samples, padded to `size` rows and to the model's steps."""
    every = samples.inputs + samples.targets
    given = zip(every, model.origins, model.network.padded_steps, strict=False)
    parts = tuple(_narrowed(x, rows, origin, size, steps) for x, origin, steps in given)
    return Batch(parts[: len(model.inputs)], parts[len(model.inputs) :])


def _narrowed(
    data: NDArray[np.float64],
    rows: Rows | slice,
    origin: NDArray[np.float64] | None,
    size: int | None,
    steps: int,
) -> NDArray[np.float32]:
    count, shape = len(data[rows] if isinstance(rows, slice) else rows), data.shape[1:]
    room = runtime.empty_float32((size or count, *((steps, *shape[1:]) if steps else shape)))
    if steps:
        marker.erase(room[:, shape[0] :])
    out, step = room[:count, *map(slice, shape)], 1 + _BLOCK // max(1, math.prod(shape))
    for start in range(0, count, step):
        part = slice(start, start + step)
        block = data[rows][part] if isinstance(rows, slice) else data[rows[part]]
        out[part] = less_origin(block, origin)
    room[count:] = room[0]
    return room


def flat(parts: Sequence[NDArray[np.float64]], rows: slice = slice(None)) -> Flat:
    chosen = [x[rows] for x in parts]
    return np.concatenate([x.reshape(len(x), math.prod(x.shape[1:])) for x in chosen], axis=1)


class Codec:
    """For the samples of a stream, which have these shapes: inputs, and then any targets."""

    def __init__(self, model: Model, shapes: Shapes) -> None:
        network, count, sizes = model.network, len(model.inputs), [*map(math.prod, shapes)]
        origins = zip(model.origins, sizes, strict=False)
        self.origin = np.concatenate([np.resize(0.0 if x is None else x, n) for x, n in origins])
        blanks = tuple(np.empty((1, *shape), np.float32) for shape in network.lengthened(shapes))
        self.layout = Layout(Batch(blanks[:count], blanks[count:]))
        """Splits an encoded row into a Batch of one."""
        slots = zip(self.layout.slots(), sizes, strict=True)
        self._unpadded = None
        if network.padded:
            self._unpadded = np.concatenate([slot.start + np.arange(n) for slot, n in slots])
        puts, stop = list[_Put](), 0
        for index, (shape, size) in enumerate(zip(shapes, sizes, strict=True)):
            put = _numbers(stop, stop := stop + size, shape)
            if index < count:
                put = _tokens(put, tokens) if (tokens := network.index_counts[index]) else put
                put = _optional(put, slice(stop - size, stop)) if network.optional[index] else put
            elif classes := model.classes[index - count]:
                put = _label(stop - 1, classes) if size == 1 else lambda row, several: False
            if index >= count and len(model.outputs) > 1:
                put = _optional(put, slice(stop - size, stop), _is_gap)
            puts.append(put)
        self._put_x = _each(network.input_names, puts[:count])
        self._put_y = put_y = _each(network.output_names, puts[count:])
        if len(puts) > count + 1:
            self._put_y = lambda row, y: put_y(row, y) and not all(map(_is_gap, y.values()))

    def encode(self, rows: Flat) -> NDArray[np.float32]:
        """One flat row or several, as the model's programs take them."""
        narrowed: NDArray[np.float32] = (rows - self.origin).astype(_NARROW)
        if self._unpadded is None:
            return narrowed
        padded = marker.blank((*rows.shape[:-1], self.layout.size))
        padded[..., self._unpadded] = narrowed
        return padded

    def familiar(self, x: Any, y: Any = None) -> Flat | None:
        """The sample as a flat row; None if it needs the full checks. NaN and Inf pass."""
        row = np.empty(len(self.origin))
        return row if self._put_x(row, x) and self._put_y(row, y) else None


def _numbers(start: int, stop: int, shape: tuple[int, ...]) -> _Put:
    place, single, axes = slice(start, stop), stop - start == 1, len(shape)

    def put(row: Flat, value: Any) -> bool:
        if type(value) is not ndarray:
            if not single or (type(value) is not float and type(value) is not float64):
                return False
            row[start] = value
        elif value.dtype is not _FLOAT and value.dtype not in (_FLOAT, _BOOL):
            return False
        elif value.shape == shape or (single and not value.ndim):
            row[place] = value if axes < 2 else value.ravel()
        else:
            return False
        return True

    return put


def _tokens(put: _Put, count: float) -> _Put:
    return lambda row, value: put(row, value) and are_indices(np.asarray(value, float), count)


def _is_gap(target: Any) -> bool:
    is_number = type(target) is ndarray and target.dtype is _FLOAT and not target.ndim
    return math.isnan(target) if is_number else target is None


def _optional(put: _Put, place: slice, lacks: Callable[[Any], bool] = lambda x: x is None) -> _Put:
    def put_or_mark(row: Flat, value: Any) -> bool:
        if lacking := lacks(value):
            marker.erase(row[place])
        return lacking or put(row, value)

    return put_or_mark


def _label(place: int, classes: Classes) -> _Put:
    outputs = {label: output for output, label in enumerate(classes)}

    def put(row: Flat, label: Any) -> bool:
        label = label.item() if type(label) is ndarray and label.size == 1 else label
        if known := type(label) in _LABELS and label in outputs:
            row[place] = outputs[label]
        return known

    return put


def _each(names: Sequence[str], puts: Sequence[_Put]) -> _Put:
    """For all the inputs, or all the targets, which come in a dict if they have names."""

    def put(row: Flat, given: Any) -> bool:
        if type(given) is not dict:
            return len(puts) == 1 and puts[0](row, given)
        pairs = zip(names, puts, strict=True)
        return given.keys() == set(names) and all(own(row, given[name]) for name, own in pairs)

    if not puts:
        return lambda row, nothing: True
    return put if names[0] else puts[0]
