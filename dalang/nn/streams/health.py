"""Watching a Learner's losses and rejections."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

WARM_UP = 100  # updates
BLOCK, BLOCKS = 50, 8  # a block of losses is compared with so many blocks before it
TRIMMED = 5  # the largest losses of a block are left out, since a few odd samples are no drift
DRIFT = 2.0  # times the mean loss of the worst of those blocks
CLASSIFIERS_SLACK = 0.1  # a sure classifier's loss is so near 0 that its ratios mean nothing
DRIFT_LASTS = 500  # updates
EXPLOSION = 100.0  # times the usual loss, or times 1 if that is more
REJECTED, REJECTED_WITHIN = 25, 100


class Losses:
    """The recent losses, each from before its update."""

    def __init__(self, classifies: bool) -> None:
        self._slack = CLASSIFIERS_SLACK if classifies else 0.0
        self._count = self._drifting_until = 0
        self._block: list[float] = []
        self._means: deque[float] = deque(maxlen=BLOCKS)
        self.ceiling = EXPLOSION
        """A loss above this has exploded."""

    @property
    def health(self) -> str:
        if self._count < self._drifting_until:
            return "drifting"
        return "warming_up" if self._count < WARM_UP else "nominal"

    def add(self, losses: NDArray[np.float32]) -> None:
        self._block += losses.tolist()
        self._count += len(losses)
        while len(self._block) >= BLOCK:
            mean = sum(sorted(self._block[:BLOCK])[:-TRIMMED]) / (BLOCK - TRIMMED)
            del self._block[:BLOCK]
            if len(self._means) >= BLOCKS // 2 and mean > DRIFT * max(self._means) + self._slack:
                self.note_drift()
            self._means.append(mean)
            self.ceiling = EXPLOSION * max(1, sorted(self._means)[(len(self._means) - 1) // 2])

    def note_drift(self) -> None:
        self._drifting_until = self._count + DRIFT_LASTS


class Rejections:
    """The places in a stream of its latest rejected samples."""

    def __init__(self) -> None:
        self.count = 0
        self._places: deque[int] = deque(maxlen=REJECTED)

    def note(self, place: int) -> None:
        self.count += 1
        self._places.append(place)

    def are_frequent(self, now: int) -> bool:
        return len(self._places) == REJECTED and now - self._places[0] < REJECTED_WITHIN
