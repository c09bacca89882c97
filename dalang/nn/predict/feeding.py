"""Handing rows of 64-bit data to a program, where possible without copying them.

JAX reads memory in place only from the start of a cache line, where NumPy's arrays seldom start.
So many rows go as a *window*: a vector of whole lines, and the place in it where the rows begin.
"""

import math
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from dalang.nn.backend import runtime
from dalang.nn.layers.core import marker

Floats: TypeAlias = NDArray[np.float64]

_LINE = runtime.ALIGNMENT // 8  # values


class Feed:
    """One input, or its chosen `rows`, with each sample padded to this `shape`."""

    def __init__(self, data: Floats, rows: NDArray[np.intp] | None, shape: tuple[int, ...]) -> None:
        self._data, self._rows, self._shape = data, rows, shape

    def block(self, first: int, count: int) -> Floats:
        """So many rows. Any beyond the last are copies of the first."""
        found, shape = self._take(first, count), (count, *self._shape)
        return found if found.shape == shape else _filled(runtime.empty(shape, np.float64), found)

    def window(self, first: int, count: int, most: int) -> tuple[Floats, int]:
        """So many rows, in a window with room for `most`."""
        width = math.prod(self._shape)
        size = _whole_lines(most * width) + _LINE
        lines, before = self._lines
        if len(lines) < size:
            window = runtime.empty((size,), np.float64)
            _filled(window[: count * width].reshape(count, *self._shape), self._take(first, count))
            return window, 0
        place = before + first * width
        start = min(place - place % _LINE, len(lines) - size)
        return lines[start : start + size], place - start

    def _take(self, first: int, count: int) -> Floats:
        part = slice(first, first + count)
        return self._data[part if self._rows is None else self._rows[part]]

    @cached_property
    def _lines(self) -> tuple[Floats, int]:
        """The cache lines that the data lies in, and where it starts; none if it needs copying.

        The few values on either side go unused. They share a line, and so a page, with the data.
        """
        data = self._data
        as_it_is = self._rows is None and data.shape[1:] == self._shape
        if not (as_it_is and data.flags.c_contiguous and data.flags.aligned):
            return np.zeros(0), 0
        before = data.ctypes.data % runtime.ALIGNMENT // 8
        start = as_strided(data, (before + 1,), (-8,))[-1:]
        return as_strided(start, (_whole_lines(before + data.size),), (8,)), before


def _whole_lines(values: int) -> int:
    return values + -values % _LINE


def _filled(room: Floats, rows: Floats) -> Floats:
    if room.shape[1:] == rows.shape[1:]:
        room[: len(rows)] = rows
    else:
        marker.erase(room[:, rows.shape[1] :])
        room[: len(rows), : rows.shape[1]] = rows
    room[len(rows) :] = room[0]
    return room
