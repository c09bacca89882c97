"""Finding rows that are windows of a series: each is the one before it, moved along."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dalang.base.splits.dealing import Rows

_PROBES = 48  # pairs of neighbouring rows that the test for overlap looks at, twice over
_MOST = 0.85  # not all: windows cut from several series do not overlap at the joins
_BLOCK = 1 << 18  # values compared at a time

Bits = NDArray[np.int64]


class Overlap(NamedTuple):
    """How the rows of an array slide, when they are taken in some order."""

    X: NDArray[Any]
    order: Rows
    direction: int
    """1 if a row's newest value is its last, and -1 if it is its first."""
    shifts: list[int]
    """How many values a row moves on by: usually the first, or more where rows are missing."""

    @property
    def reach(self) -> int:
        """How many of the following rows share a value with a row."""
        return int((self.X[0].size - 1) // self.shifts[0])

    def links(self) -> NDArray[np.bool_]:
        """For each row in `order` but the last, whether the next one goes on with its series."""
        linked = np.zeros(len(self.order) - 1, bool)
        for shift in self.shifts:
            places = np.flatnonzero(~linked)
            for block in np.array_split(places, 1 + len(places) * self.X[0].size // _BLOCK):
                before, after = _pairs(self.X, self.order, block, self.direction)
                linked[block] = _match(before, after, shift)
        return linked


def rows_overlap(X: NDArray[Any]) -> bool:
    """Whether each row is the one before it moved along a series, as windows and lags are."""
    return find_overlap(X, np.arange(len(X))) is not None


def find_overlap(X: NDArray[Any], order: Rows) -> Overlap | None:
    if X.ndim < 2 or len(X) < 3 or X[0].size < 2:
        return None
    # A series may be flat nearly everywhere, so also look where its newest value changes.
    newest = X[order, -1].reshape(len(X), -1)
    moves = (newest[1:] != newest[:-1]).any(axis=1)
    probes = np.union1d(_spread(np.arange(len(X) - 1)), _spread(np.flatnonzero(moves)))
    for direction in (1, -1):
        before, after = _pairs(X, order, probes, direction)
        if shift := _shift(before, after):
            longer = range(2 * shift, X[0].size, shift)
            shifts = [shift, *(each for each in longer if _are_telling(before[:, each:]))]
            return Overlap(X, order, direction, shifts)
    return None


def _spread(rows: Rows) -> Rows:
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), _PROBES)).astype(np.intp)]


def _pairs(X: NDArray[Any], order: Rows, places: Rows, direction: int) -> list[Bits]:
    """Some rows and those that follow them, as bits, so that NaN equals NaN."""
    return [
        np.asarray(X[order[at]], float).reshape(-1, X[0].size).view(np.int64)[:, ::direction]
        for at in (places, places + 1)
    ]


def _match(before: Bits, after: Bits, shift: int) -> NDArray[np.bool_]:
    return np.asarray((before[:, shift:] == after[:, :-shift]).all(axis=1))


def _are_telling(ends: Bits) -> bool:
    """Whether no two are alike, so that a match with one of them is no chance."""
    return len({end.tobytes() for end in ends}) == len(ends)


def _shift(before: Bits, after: Bits) -> int | None:
    """The shift for which the rows `after` begin with the ends of the rows `before`."""
    changed = (before != after).any(axis=1)
    varying = np.flatnonzero((after != after[0]).any(axis=0))
    if not changed.any() or not varying.size:
        return None
    # Blank margins match at any shift, so only shifts that explain a varying column are tried.
    anchor = after[:, varying[0]]
    hits = before[:, varying[0] + 1 :] == anchor[:, None]
    unusual = anchor != np.sort(anchor)[len(anchor) // 2]
    for shift in 1 + np.flatnonzero((hits.mean(axis=0) > 0.5) & hits[unusual].any(axis=0)):
        matches = _match(before, after, int(shift))
        share = min(matches.mean(), matches[changed].mean())
        if share > _MOST or (share > 0.5 and _are_telling(before[:, shift:])):
            return int(shift)
    return None
