"""Watching a Learner's losses and rejections."""

from collections import Counter, deque
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

WARM_UP = 100  # updates
BLOCK, BLOCKS = 50, 8  # a block of losses is compared with so many blocks before it
TRIMMED = 5  # the largest losses of a block are left out, since a few odd samples are no drift
DRIFT = 2.0  # times the mean loss of the worst of those blocks
CLASSIFIERS_SLACK = 0.1  # a sure classifier's loss is so near 0 that its ratios mean nothing
DRIFT_LASTS = 500  # updates
REJECTED, REJECTED_WITHIN = 25, 100
REASONS = ("not_finite", "missing", "invalid", "token", "label", "rollback")

Fault = tuple[str, str]
"""Why a sample is rejected: one of the REASONS, and what it was in this sample."""


class Losses:
    """The recent losses, each from before its update."""

    def __init__(self, classifies: bool) -> None:
        self._slack = CLASSIFIERS_SLACK if classifies else 0.0
        self._count = self._drifting_until = 0
        self._block: list[float] = []
        self._means: deque[float] = deque(maxlen=BLOCKS)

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
                self._drifting_until = self._count + DRIFT_LASTS
            self._means.append(mean)


class Rejections:
    """How many samples were rejected for each reason, and where in the stream the latest were."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self.counts, self._warn = Counter[str](), warn
        self._places: deque[int] = deque(maxlen=REJECTED)

    def note(self, place: int, fault: Fault) -> None:
        reason, cause = fault
        self.counts[reason] += 1
        self._places.append(place)
        if self.counts[reason] == 1:
            self._warn(f"the Learner rejected a sample, since {cause}; `status` counts any more")

    def are_frequent(self, now: int) -> bool:
        return len(self._places) == REJECTED and now - self._places[0] < REJECTED_WITHIN
