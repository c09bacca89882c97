"""Quick ways to read and write one element or row, for scalar loops.

Each takes the indices twice: as ints known to be 0 or more (None if they are not), and as the
script gave them. Whatever is not the plain case goes to `indexing`, which also words the errors.
"""

from math import trunc
from typing import Any

import numpy as np

from dalang.interp.arrays import Array, GrowingArray
from dalang.interp.indexing import Span, get_index
from dalang.interp.values import List, Record, Value

NOT_PLAIN = (AttributeError, BufferError, IndexError, NotImplementedError, TypeError)
_WHOLE_AXIS = Span(None, None)


def position(index: Value) -> int | None:
    return trunc(index) if type(index) is float and index >= 0.0 and index.is_integer() else None


def element(value: Value, at: Any, index: Value) -> Value:
    kind = type(value)
    try:
        if kind is Array and value.cells is None:
            if value.data.ndim > 1:
                return row(value, at, index)
            value.open_cells()
        if kind is Array or kind is GrowingArray:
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


def _general(value: Value, *indices: Value) -> Value:
    part = get_index(value, *indices)
    if type(part) in (float, bool) and isinstance(value, Array):
        value.open_cells()
    return part
