"""Finding wild values, such as a sensor's glitch or -9999 for a gap, by the last axis.

They are the few that lie beyond an empty stretch, which no tail of the others could span.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dalang.base.splits import Rows
from dalang.nn.blocks import Values, blocks, probe, quick_order

# Distances from a feature's median are counted by their binary exponent.
_FRACTION_BITS, _EXPONENTS, _EXPONENT_OF_ONE = 23, 256, 127  # in a 32-bit number
_GAP = 5  # empty exponents: they part values that are 32 to 64 times as far out as any other
_WIDE_GAP = 12  # many different values may be rare events, unless they are this far out
_FEW, _FEW_SHARE = 3, 0.01
_MARKER_SHARE = 0.5  # of the other values; limiting an input's one repeated value loses nothing
_FEWEST_OTHERS = 20  # fewer cannot show whether a feature has a long tail


class Fence(NamedTuple):
    """For each feature, how far from the centre its other values reach; Inf if none is wild."""

    centre: Values
    reach: Values

    def beyond(self, values: Values) -> NDArray[np.bool_]:
        return np.asarray(abs(values - self.centre) >= self.reach)

    def wild_rows(self, data: Values, rows: Rows) -> NDArray[np.bool_]:
        """For each of these rows, whether it has a wild value."""
        wild = [self.beyond(block).any(axis=1) for block in blocks(data, rows)]
        return np.asarray(np.concatenate(wild).reshape(len(rows), -1).any(axis=1))

    def wild_values(self, data: Values, rows: Rows) -> Values:
        return np.concatenate([block[self.beyond(block)] for block in blocks(data, rows)])


def fence(data: Values, rows: Rows, only_rare: bool, familiar: Values | float = 0) -> Fence | None:
    """What parts the wild values of these rows from the others; None if there are none.

    Unless `only_rare`, a value that stands for gaps is wild even if it is common.
    A feature that stays within its `familiar` distance of its centre has none.
    """
    centre, suspects = _suspects(data, rows, familiar)
    if not suspects.size:
        return None
    counts = np.zeros((len(suspects), _EXPONENTS), int)
    peak, at_peak = np.zeros((2, len(suspects)))
    for block in blocks(data, rows):
        distances = abs(block[:, suspects] - centre[suspects])
        exponents = distances.astype(np.float32).view(np.int32) >> _FRACTION_BITS
        cells = exponents + _EXPONENTS * np.arange(len(suspects))
        np.add.at(counts.reshape(-1), cells.ravel("K"), 1)
        peak, before = np.maximum(peak, distances.max(axis=0)), peak
        at_peak = np.where(peak > before, 0, at_peak) + (distances == peak).sum(axis=0)
    counts[:, 0] = 0  # values at the centre, as most are in a sparse feature, have no size
    reach = np.full(len(centre), np.inf)
    reach[suspects] = [_reach(*each, only_rare) for each in zip(counts, at_peak, strict=True)]
    return Fence(centre, reach) if np.isfinite(reach).any() else None


def _suspects(data: Values, rows: Rows, familiar: Values | float) -> tuple[Values, Rows]:
    """Each feature's centre, and the features that have a value far beyond their typical one."""
    ordered = probe(data, rows)
    centre = ordered[len(ordered) // 2]
    distances = np.sort(np.where(ordered == centre, np.inf, abs(ordered - centre)), axis=0)
    moving = np.isfinite(distances).sum(axis=0)
    typical = distances[moving // 2 - (moving > 1), np.arange(len(centre))]
    bound = np.maximum(2**_GAP * typical, familiar)
    low, high = (centre - bound).max(), (centre + bound).min()
    far = np.zeros(len(centre), bool)
    for block in blocks(data, rows):
        if block.min() < low or block.max() > high:
            columns = np.asarray(block, order=quick_order(block))
            far |= np.maximum(columns.max(axis=0) - centre, centre - columns.min(axis=0)) > bound
    return centre, np.flatnonzero(far)


def _reach(counts: NDArray[np.int_], at_peak: float, only_rare: bool) -> float:
    """Where the first gap starts that has only wild values beyond it; Inf if there is none."""
    filled = np.flatnonzero(counts)
    within = counts[filled].cumsum()[:-1]
    beyond, gaps = counts.sum() - within, np.diff(filled) - 1
    plain = (beyond <= _FEW) | (beyond == at_peak)
    few = beyond <= np.maximum(_FEW, _FEW_SHARE * within)
    marker = (beyond == at_peak) & (beyond <= _MARKER_SHARE * within) & (not only_rare)
    # A long tail has wide gaps of its own: under a power law, one of its own length now and then.
    tails = filled[:-1] - filled[np.searchsorted(within, within / 2)]
    wide = gaps >= np.maximum(2 * (tails - 1), np.where(plain, _GAP, _WIDE_GAP))
    wild = wide & (few | marker) & (within >= _FEWEST_OTHERS)
    return float(2.0 ** (filled[wild.argmax()] + 1 - _EXPONENT_OF_ONE)) if wild.any() else np.inf
