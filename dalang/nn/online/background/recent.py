"""The recent error of a model that gives one number or label, beside that of the naive guesses."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dalang.nn.layers.stream.mixture import RECENT
from dalang.nn.online import scoring


class RecentErrors:
    """They fade as a stream model's own do. A label is its class's index."""

    def __init__(self, classes: int) -> None:
        self._classifies, self._counts = bool(classes), np.zeros(classes)
        self._seen, self._last, self._mean = 0, math.nan, 0.0
        self._faded = np.zeros(4)  # the weight; the errors of the model, and of the two guesses

    @property
    def now(self) -> tuple[float, float]:
        weight, own, *naive = self._faded.tolist()
        return (own / weight, min(naive) / weight) if weight else (math.nan, math.nan)

    def add(self, answers: NDArray[Any], y: NDArray[np.float64]) -> None:
        lasts = np.append(self._last, y[:-1])
        guesses = np.array([answers, lasts, self._usual(y)])
        weights = (1 - 1 / RECENT) ** np.arange(len(y), -1.0, -1)
        errors = scoring.errors(guesses, y, self._classifies)
        scored = np.isfinite(errors).all(axis=0) & ~np.isnan(lasts)
        parts = np.vstack([scored, np.where(scored, errors, 0)])
        self._faded = weights[0] * self._faded + parts @ weights[1:]
        self._seen, self._last = self._seen + len(y), y[-1]

    def _usual(self, y: NDArray[np.float64]) -> NDArray[Any]:
        """Before each of these targets, the commonest label or the mean so far."""
        if self._classifies:
            hot = y[:, None] == np.arange(len(self._counts))
            counts = np.vstack([self._counts, hot]).cumsum(axis=0)
            self._counts = counts[-1]
            return np.asarray(counts[:-1].argmax(axis=1))
        moves = (y - self._mean).cumsum() / (self._seen + np.arange(1, len(y) + 1))
        means = self._mean + np.append(0, moves)
        self._mean = means[-1]
        return np.asarray(means[:-1])
