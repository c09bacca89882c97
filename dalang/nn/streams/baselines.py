"""What a stream's targets alone can score. A model is worth having only if it does better.

Targets have a row for each sample. Row `i` is guessed from the rows up to `i - delay - 1`, and the
first rows, which have none to go by, are left out.
"""

import math

import numpy as np
from numpy.typing import NDArray


def mean_absolute_error(y: NDArray[np.float64], delay: int) -> float:
    """Of the last target, or of the mean so far, whichever is less."""
    y = y - y[0]  # so that the running sum keeps its precision
    known, later = y[: -delay - 1], y[delay + 1 :]
    if not len(later):
        return math.nan
    means = known.cumsum(axis=0) / np.arange(1, len(known) + 1)[:, None]
    return float(min(abs(known - later).mean(), abs(means - later).mean()))


def accuracy(y: NDArray[np.intp], delay: int) -> float:
    """Of the last label, or of the commonest so far, whichever is more."""
    known, later = y[: -delay - 1], y[delay + 1 :]
    if not len(later):
        return math.nan
    commonest = np.stack([_commonest_so_far(column) for column in known.T], axis=1)
    return float(max((known == later).mean(), (commonest == later).mean()))


def _commonest_so_far(labels: NDArray[np.intp]) -> NDArray[np.intp]:
    """A label leads until another has come more often."""
    places = np.arange(len(labels))
    order = np.argsort(labels, kind="stable")
    earlier = np.empty_like(labels)  # how often each row's label has come before
    earlier[order] = places - np.searchsorted(labels[order], labels[order])
    overtakes = np.diff(np.maximum.accumulate(earlier), prepend=-1) > 0
    return labels[np.maximum.accumulate(np.where(overtakes, places, 0))]
