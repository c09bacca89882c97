"""Reading chosen rows in little memory, as matrices with a column for each feature."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from dalang.base.splits import Rows

Values = NDArray[np.float64]

_BLOCK = 1 << 16  # elements, which stay in the processor's cache
_WIDE = 48  # features
_PROBE, _FEWEST_PROBED = 1 << 12, 32  # elements, and rows


def width(batch: Values) -> int:
    return batch.shape[-1] if batch.ndim > 1 else 1


def blocks(data: Values, rows: Rows) -> Iterator[Values]:
    """The rows, which are in order, a few at a time. A block may be a view of the data."""
    size = max(1, _BLOCK // data[0].size)
    for start in range(0, len(rows), size):
        some = rows[start : start + size]
        unbroken = some[-1] - some[0] == len(some) - 1
        yield (data[some[0] : some[-1] + 1] if unbroken else data[some]).reshape(-1, width(data))


def quick_order(block: Values) -> Literal["C", "F"]:
    """The layout in which NumPy is quick along this block's columns."""
    return "F" if block.shape[1] < _WIDE else "C"


def probe(data: Values, rows: Rows) -> Values:
    """A sample of each feature's values from all over these rows, sorted."""
    count = min(len(rows), max(_FEWEST_PROBED, _PROBE // data[0].size))
    steps = data[0].size // width(data)
    places = np.arange(min(count * steps, _PROBE))
    # An irrational stride cannot fall in with the data's own period.
    spread = (
        places
        if len(places) == len(rows) * steps
        else places * 0.6180339887 % 1 * len(rows) * steps
    )
    row, step = np.divmod(spread.astype(np.intp), steps)
    within = np.unravel_index(step, data.shape[1:-1]) if data.ndim > 2 else ()
    return np.sort(data[(rows[row], *within)].reshape(len(row), -1), axis=0)
