"""Telling a wild value from a usual one, and a spike from a lasting change of level.

A feature is a place on the last axis of an input or target, as in scaling. A sample's `extremes`
are each feature's lowest and highest value in it: an array of samples x 2 x features.
"""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]
Mask = NDArray[np.bool_]

ON_TRIAL = 32
"""A new model's first samples have no range to be judged by, so they are judged by one another."""
MARGIN = 4.0  # times a feature's range, on either side of it
NEAR, NEAR_FROM = 0.5, 500  # after so many samples, only a value this near widens the range
FIRST_MARGIN = 50.0  # times the distance from the median that holds three samples in four
STILL = 0.1  # a feature that changes in fewer samples than this has no telling range
STILL_MARGIN, LEAST_STILL_MARGIN = 100.0, 1000.0  # the first times its neighbours' widest range
PERIOD = 5000  # samples; a range covers this period and the one before
LASTING, LASTING_WITHIN = 16, 32  # so many far samples, among so many, are a change of level
SWITCHING_WITHIN = 3200  # samples; a third change this soon would cost over 1% of them
RECURRING, RECURRING_SHARE = 20, 0.02  # wild values are events once so many exceed such a share
RECURRING_REACH = 200.0  # times the margin; further out they are faults, however often they come


class Shift(NamedTuple):
    """The features that have moved for good, with their new means and deviations."""

    moved: Mask
    centre: Values
    spread: Values


def usual(extremes: Values, widths: Sequence[int]) -> Mask:
    """Which of a few samples agree with most others. `widths` counts each part's features."""
    median = np.sort(extremes.mean(axis=1), axis=0)[len(extremes) // 2]
    distances = abs(extremes - median).max(axis=1)
    spread = np.sort(distances, axis=0)[3 * len(extremes) // 4 - 1 if len(extremes) > 2 else -1]
    margin = np.where(spread > 0, FIRST_MARGIN * spread, _still_margin(spread, widths))
    return np.asarray((distances <= margin).all(axis=1))


def _still_margin(spans: Values, widths: Sequence[int]) -> Values:
    widest = np.maximum.reduceat(spans, np.cumsum([0, *widths[:-1]]))
    return np.maximum(STILL_MARGIN * widest, LEAST_STILL_MARGIN).repeat(widths)


class Ranges:
    """Each feature's lowest and highest value in the samples that were lately accepted."""

    def __init__(self, first: Values, widths: Sequence[int]) -> None:
        self._widths = widths
        self._lows, self._highs = first[0, [0, 0]], first[0, [1, 1]]  # this period's, the last's
        self._last, self._changes = first[:1, 1], np.zeros(sum(widths))
        self._accepted = self._seen = 0
        self._far: deque[tuple[int, Values, Mask]] = deque(maxlen=LASTING)
        self._left: deque[tuple[int, Mask, Values, Values]] = deque(maxlen=2)
        self._excess, self._excess_at = np.zeros(sum(widths)), 0
        self._familiar = np.full(first.shape[1:], np.nan)
        self._accept(first)

    def include(self, familiar: Values) -> None:
        """Keep these extremes in range, however long ago they were seen. NaN stands for none."""
        self._familiar = familiar
        self._set_limits()

    def sift(self, extremes: Values) -> tuple[Mask, Shift | None]:
        """Which samples are not wild. The verdicts end early at one that confirms a Shift."""
        keep, start = np.ones(len(extremes), bool), 0
        while start < len(extremes):
            beyond = np.maximum(self._low - extremes[start:, 0], extremes[start:, 1] - self._high)
            far = beyond > self._near
            if count := int(far.any(axis=1).argmax()) if far.any() else len(far):
                self._accept(extremes[start : start + count])
                start += count  # the next one is judged again, by the wider range
                continue
            if self._recurs(beyond[0]):
                self._accept(extremes[start : start + 1])
                start += 1
                continue
            self._seen += 1
            self._far.append((self._seen, extremes[start].copy(), far[0].copy()))
            keep[start] = (beyond[0] <= self._margin).all()
            start += 1
            if shift := self._follow():
                return keep[:start], shift
        return keep, None

    def _recurs(self, beyond: Values) -> bool:
        """Whether a sample is wild only in features that are so too often for it to be chance."""
        wild = beyond > self._margin
        expected = RECURRING_SHARE * (self._seen - self._excess_at)
        within_reach = beyond <= RECURRING_REACH * self._margin
        self._excess = np.maximum(self._excess - expected, 0) + (wild & within_reach)
        self._excess_at = self._seen
        return bool(wild.any() and (within_reach & (self._excess > RECURRING))[wild].all())

    def _accept(self, extremes: Values) -> None:
        before, highs = self._accepted, extremes[:, 1]
        self._accepted += len(extremes)
        self._seen += len(extremes)
        if self._accepted // PERIOD > before // PERIOD:
            self._lows[1], self._highs[1] = self._lows[0], self._highs[0]
            self._lows[0], self._highs[0] = np.inf, -np.inf
            self._changes /= 2
        np.minimum(self._lows[0], extremes[:, 0].min(axis=0), out=self._lows[0])
        np.maximum(self._highs[0], highs.max(axis=0), out=self._highs[0])
        self._changes += (highs != np.concatenate([self._last, highs[:-1]])).sum(axis=0)
        self._last = highs[-1:]
        self._set_limits()

    def _set_limits(self) -> None:
        self._low = np.fmin(self._lows.min(axis=0), self._familiar[0])
        self._high = np.fmax(self._highs.max(axis=0), self._familiar[1])
        span = self._high - self._low
        self._margin = MARGIN * span
        self._near = (MARGIN if self._accepted < NEAR_FROM else NEAR) * span
        still = (self._changes < STILL * min(self._accepted, 2 * PERIOD)) | (span == 0)
        if still.any():
            self._margin[still] = self._near[still] = _still_margin(span, self._widths)[still]

    def _follow(self) -> Shift | None:
        """Move the range of each feature that has been far from it for long enough."""
        places, samples, masks = zip(*self._far, strict=True)
        if len(places) < LASTING or self._seen - places[0] >= LASTING_WITHIN:
            return None
        moved, extremes = np.mean(masks, axis=0) > 0.5, np.array(samples)
        agreeing = usual(extremes, self._widths)
        if not moved.any() or not agreeing.any():
            return None
        values = extremes[agreeing].reshape(-1, len(moved))
        centre, spread = values.mean(axis=0), values.std(axis=0)
        old_low, old_high = self._low, self._high
        # So few samples understate a range, which is therefore kept at least as wide as it was.
        low = np.minimum(values.min(axis=0), centre - (old_high - old_low) / 2)
        high = np.maximum(values.max(axis=0), centre + (old_high - old_low) / 2)
        if len(self._left) == 2 and self._seen - self._left[0][0] < SWITCHING_WITHIN:
            # A feature that keeps switching between levels is given room for them all.
            (_, first, *_), (_, second, last_low, last_high) = self._left
            again = moved & first & second
            low = np.where(again, np.min([low, old_low, last_low], axis=0), low)
            high = np.where(again, np.max([high, old_high, last_high], axis=0), high)
            centre = np.where(again, (low + high) / 2, centre)
            spread = np.where(again, (high - low) / 2, spread)
        self._left.append((self._seen, moved, old_low, old_high))
        self._lows[:, moved], self._highs[:, moved] = low[moved], high[moved]
        self._far.clear()
        self._excess[moved] = 0
        self._set_limits()
        return Shift(moved, centre, spread)
