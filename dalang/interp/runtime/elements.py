"""Quick ways to read one element, row or slice.

Some take the indices twice: as ints known to be 0 or more (None if they are not), and as the
script gave them. Whatever is not the plain case goes to `indexing`, which also words the errors.
"""

from math import trunc
from typing import Any

import numpy as np

from dalang.interp.runtime.indexing import Span, detached, get_index, plain_slice
from dalang.interp.values.arrays import Array, GrowingArray
from dalang.interp.values.types import List, Record, Value

NOT_PLAIN = (AttributeError, BufferError, IndexError, NotImplementedError, TypeError)
_WHOLE_AXIS = Span(None, None)


def position(index: Value) -> int | None:
    return trunc(index) if type(index) is float and index >= 0.0 and index.is_integer() else None


def element(value: Value, at: Any, index: Value) -> Value:
    kind = type(value)
    try:
        if kind is Array or kind is GrowingArray:
            if value.cells is None and kind is Array:
                if value.data.ndim > 1:
                    return row(value, at, index)
                value.open_cells()
            return value.cells[at]
        if kind is List or kind is str:
            return value[at]
    except NOT_PLAIN:
        if at is not None and isinstance(value, Array) and value.data.ndim > 1:
            return row(value, at, index)
    return _general(value, index)


def computed_element(value: Value, index: Value) -> Value:
    if type(index) is float and index >= 0.0 and index.is_integer():
        return element(value, trunc(index), index)
    if type(value) is Record and type(index) is str and index in value:
        return value[index]
    return get_index(value, index)


def cell(value: Value, row_at: Any, column_at: Any, row_index: Value, column_index: Value) -> Value:
    try:
        return value.cells[row_at, column_at]
    except NOT_PLAIN:
        return _general(value, row_index, column_index)


def computed_cell(value: Value, i: Value, j: Value) -> Value:
    if (
        type(i) is float
        and type(j) is float
        and i >= 0.0
        and j >= 0.0
        and i.is_integer()
        and j.is_integer()
    ):
        return cell(value, trunc(i), trunc(j), i, j)
    return get_index(value, i, j)


def row(value: Value, at: int | None, index: Value) -> Value:
    """`value[index, :]`."""
    if type(value) is Array and at is not None:
        data = value.data
        if type(data) is np.ndarray and data.ndim > 1 and at < len(data):
            return Array(data[at].copy())
    return get_index(value, index, _WHOLE_AXIS)


def stretch(value: Value, first: Value, last: Value, whole_axes: int) -> Value:
    """`value[first:last]`, with some `:` after it."""
    kind = type(value)
    if kind is Array:
        data = value.data
        if data.ndim > whole_axes and (key := plain_slice(first, last, len(data))):
            return detached(data[key])
    elif kind in (str, List) and not whole_axes and (key := plain_slice(first, last, len(value))):
        return kind(value[key])
    return get_index(value, Span(first, last), *[_WHOLE_AXIS] * whole_axes)


def strided(value: Value, *indices: Value) -> Value:
    """`value[indices]`, where some may be Python ranges from `range_index`."""
    if type(value) is Array and len(indices) <= value.data.ndim:
        keys = tuple(map(_basic_key, indices, value.data.shape))
        if None not in keys:
            return detached(value.data[keys])
    written_out = [
        Array(np.arange(x.start, x.stop, x.step, dtype=float)) if type(x) is range else x
        for x in indices
    ]
    return get_index(value, *written_out)


def _basic_key(index: Value, length: int) -> int | slice | None:
    if type(index) is range:
        if max(index[0], index[-1]) >= length:
            return None
        return slice(index.start, index.stop if index.stop >= 0 else None, index.step)
    if type(index) is Span:
        return plain_slice(index.first, index.last, length)
    return position(index) if type(index) is float and index < length else None


def _general(value: Value, *indices: Value) -> Value:
    part = get_index(value, *indices)
    if type(part) in (float, bool) and isinstance(value, Array):
        value.open_cells()
    return part
