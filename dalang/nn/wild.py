"""Finding wild values, such as a sensor's glitch or -9999 for a gap, by the last axis.

They are the few that lie beyond a wide, empty stretch. A long tail has no such stretch.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dalang.base.splits import Rows
from dalang.nn.blocks import Values, blocks, probe, quick_order

# Distances from a feature's median are counted by their binary exponent.
_FRACTION_BITS, _EXPONENTS, _EXPONENT_OF_ONE = 52, 2048, 1023  # in a 64-bit number
_GAP = 5  # empty exponents: they part values that are 32 to 64 times as far out as any other
_WIDE_GAP = 12  # many different values may be rare events, unless they are this far out
_FEW, _FEW_SHARE = 3, 0.01
_MARKER_SHARE = 0.5  # of the other values; limiting an input's one repeated value loses nothing
_FEWEST_OTHERS = 8


class Fence(NamedTuple):
    """For each feature, how far from the centre its other values reach; Inf if none is wild."""

    centre: Values
    reach: Values
    found: int
    example: float

    def beyond(self, values: Values) -> NDArray[np.bool_]:
        return np.asarray(abs(values - self.centre) >= self.reach)

    def wild_rows(self, data: Values, rows: Rows) -> NDArray[np.bool_]:
        """For each of these rows, whether it has a wild value."""
        wild = [self.beyond(block).any(axis=1) for block in blocks(data, rows)]
        return np.asarray(np.concatenate(wild).reshape(len(rows), -1).any(axis=1))


def fence(data: Values, rows: Rows, *, only_rare: bool) -> Fence | None:
    """What parts the wild values of these rows from the others; None if there are none.

    Unless `only_rare`, a value that stands for gaps is wild even if it is common.
    """
    centre, suspects = _suspects(data, rows)
    if not suspects.size:
        return None
    counts = np.zeros((len(suspects), _EXPONENTS), int)
    peak, at_peak, example = np.zeros((3, len(suspects)))
    for block in blocks(data, rows):
        values = block[:, suspects]
        distances = abs(values - centre[suspects])
        cells = (distances.view(np.int64) >> _FRACTION_BITS) + _EXPONENTS * np.arange(len(suspects))
        np.add.at(counts.reshape(-1), cells.ravel("K"), 1)
        furthest = distances.argmax(axis=0), np.arange(len(suspects))
        further = distances[furthest] > peak
        example[further], peak[further] = values[furthest][further], distances[furthest][further]
        at_peak = np.where(further, 0, at_peak) + (distances == peak).sum(axis=0)
    counts[:, 0] = 0  # values at the centre, as most are in a sparse feature, have no size
    last, wild = np.array(list(map(_last_tame, counts, at_peak, [only_rare] * len(counts)))).T
    if not wild.any():
        return None
    reach = np.full(len(centre), np.inf)
    reach[suspects] = np.where(wild, 2.0 ** (last + 1 - _EXPONENT_OF_ONE), np.inf)
    return Fence(centre, reach, int(wild.sum()), float(example[(peak * (wild > 0)).argmax()]))


def _suspects(data: Values, rows: Rows) -> tuple[Values, Rows]:
    """Each feature's centre, and the features that have a value far beyond their typical one."""
    ordered = probe(data, rows)
    centre = ordered[len(ordered) // 2]
    distances = np.sort(np.where(ordered == centre, np.inf, abs(ordered - centre)), axis=0)
    moving = np.isfinite(distances).sum(axis=0)
    bound = 2**_GAP * distances[moving // 2 - (moving > 1), np.arange(len(centre))]
    low, high = (centre - bound).max(), (centre + bound).min()
    far = np.zeros(len(centre), bool)
    for block in blocks(data, rows):
        if block.min() < low or block.max() > high:
            columns = np.asarray(block, order=quick_order(block))
            far |= np.maximum(columns.max(axis=0) - centre, centre - columns.min(axis=0)) > bound
    return centre, np.flatnonzero(far)


def _last_tame(counts: NDArray[np.int_], at_peak: float, only_rare: bool) -> tuple[int, int]:
    """The exponent below the first gap that has only wild values beyond it, and their number."""
    filled = np.flatnonzero(counts)
    within = counts[filled].cumsum()[:-1]
    beyond, gaps = counts.sum() - within, np.diff(filled) - 1
    plain = (beyond <= _FEW) | (beyond == at_peak)
    few = beyond <= np.maximum(_FEW, _FEW_SHARE * within)
    marker = (beyond == at_peak) & (beyond <= _MARKER_SHARE * within) & (not only_rare)
    wild = (gaps >= np.where(plain, _GAP, _WIDE_GAP)) & (few | marker) & (within >= _FEWEST_OTHERS)
    return (filled[wild.argmax()], beyond[wild.argmax()]) if wild.any() else (0, 0)
