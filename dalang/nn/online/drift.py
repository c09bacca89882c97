"""Telling from a model's losses when its stream has changed."""

from collections import deque
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

WARM_UP = 100  # updates
BLOCK, BLOCKS = 50, 8  # a block of losses is compared with so many blocks before it
TRIMMED = 5  # the largest losses of a block are left out, since a few odd samples are no drift
DRIFT = 2.0  # times the mean loss of the worst of those blocks
CLASSIFIERS_SLACK = 0.1  # a sure classifier's loss is so near 0 that its ratios mean nothing
DRIFT_LASTS = 500  # updates


class Losses:
    """The recent losses, each from before its update."""

    def __init__(self, classifies: bool) -> None:
        self._slack = CLASSIFIERS_SLACK if classifies else 0.0
        self._count = self._drifting_until = 0
        self._block = np.empty(0)
        self._means: deque[float] = deque(maxlen=BLOCKS)

    @property
    def health(self) -> str:
        if self._count < self._drifting_until:
            return "drifting"
        return "warming_up" if self._count < WARM_UP else "nominal"

    def add(self, losses: NDArray[Any]) -> list[int]:
        """It gives the places, among all losses so far, at which it began to be drifting."""
        block, begun = np.concatenate([self._block, losses]), []
        before, whole = self._count - len(self._block), len(block) - len(block) % BLOCK
        sums = np.sort(block[:whole].reshape(-1, BLOCK))[:, :-TRIMMED].sum(axis=1)
        for end, mean in zip(count(BLOCK, BLOCK), (sums / (BLOCK - TRIMMED)).tolist()):
            if len(self._means) >= BLOCKS // 2 and mean > DRIFT * max(self._means) + self._slack:
                begun += [before + end - 1] * (before + end > self._drifting_until)
                self._drifting_until = before + end + DRIFT_LASTS
            self._means.append(mean)
        self._block, self._count = block[whole:], self._count + len(losses)
        return begun
