"""What a stream's targets alone can score. A model is worth having only if it does better.

Targets have a row for each sample. Row `i` is guessed from the rows up to `i - delay - 1`, and the
first rows, which have none to go by, are left out. `real` is false at a sequence's padding.
"""

import math
from collections.abc import Iterable
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Real: TypeAlias = NDArray[np.bool_] | None
Guesses: TypeAlias = Iterable[NDArray[Any]]


def mean(values: NDArray[Any], real: Real) -> float:
    """Of the last rows, which these values stand for."""
    if real is not None:
        values = values[real[len(real) - len(values) :]]
    return float(values.mean()) if values.size else math.nan


def last_known(places: NDArray[np.intp], delay: int) -> NDArray[np.intp]:
    """For each of the rows at these places in a stream, the last of them whose target has come."""
    last = np.searchsorted(places, places - delay) - 1
    return last[last >= 0]


def guesses(
    y: NDArray[Any], classifies: bool, last: NDArray[np.intp], real: Real, more: Guesses
) -> Guesses:
    """The last target; the commonest label or the mean so far; and then `more`."""
    y = _without_padding(y, real)
    if classifies:
        usual = np.stack([_commonest_so_far(column) for column in y.T], axis=1)
    else:  # less the first row, the running sum keeps its precision
        usual = y[0] + (y - y[0]).cumsum(axis=0) / np.arange(1, len(y) + 1)[:, None]
    return chain([y[last], usual[last]], more)


def _without_padding(y: NDArray[Any], real: Real) -> NDArray[Any]:
    """Padding takes the latest real target of its column, or else the first real one of all."""
    if real is None or not real.any():
        return y
    latest = np.maximum.accumulate(np.where(real, np.arange(len(y))[:, None], -1))
    return np.where(latest < 0, y[real][0], np.take_along_axis(y, latest, axis=0))


def _commonest_so_far(labels: NDArray[np.intp]) -> NDArray[np.intp]:
    """A label leads until another has come more often."""
    places = np.arange(len(labels))
    order = np.argsort(labels, kind="stable")
    earlier = np.empty_like(labels)  # how often each row's label has come before
    earlier[order] = places - np.searchsorted(labels[order], labels[order])
    overtakes = np.diff(np.maximum.accumulate(earlier), prepend=-1) > 0
    return labels[np.maximum.accumulate(np.where(overtakes, places, 0))]
