"""Choosing the rows that are held out from training."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.random import Generator
from dalang.base.wording import counted

Rows = NDArray[np.intp]

_PROBES = 48  # pairs of neighbouring rows that the test for overlap looks at, twice over
_MOST = 0.85  # not all: windows cut from several series do not overlap at the joins


class Split(NamedTuple):
    train: Rows
    held_out: Rows


def hold_out(
    count: int, share: float, generator: Generator | None = None, labels: NDArray[Any] | None = None
) -> Split:
    """Hold out a share of `count` rows, rounded up: random ones, or the last without a generator.

    With one label a row, each class gives its part, and keeps a row for training. A class of two
    or more rows is in both parts whenever there is room.
    """
    size = math.ceil(round(count * share, 9))  # 100 * 0.07 is a hair above 7
    if not 0 < size < count:
        raise DalangError(
            f"holding out {share:g} of {counted(count, 'row')} leaves one of the parts empty"
        )
    order = np.arange(count) if generator is None else generator.permutation(count)
    if labels is None:
        return Split(order[:-size], order[-size:])
    _, classes, totals = np.unique(labels[order], return_inverse=True, return_counts=True)
    if size > count - len(totals):
        raise DalangError(
            f"cannot hold out {size} of {count} rows and still train on all "
            f"{len(totals)} different labels",
            "hold out fewer rows, or do not stratify",
        )
    by_class = np.argsort(classes, kind="stable")
    first_held = np.cumsum(totals) - _quotas(totals, size)
    held = np.empty(count, bool)
    held[by_class] = np.arange(count) >= first_held[classes[by_class]]
    return Split(order[~held], order[held])


def _quotas(totals: Rows, size: int) -> Rows:
    """Share `size` rows among classes, each next row going to the class that is furthest behind."""
    owner = np.repeat(np.arange(len(totals)), totals - 1)
    rank = np.arange(len(owner)) - np.searchsorted(owner, owner)
    turn = np.where(rank == 0, -totals[owner], (rank + 0.5) / totals[owner])
    return np.bincount(owner[np.argsort(turn, kind="stable")[:size]], minlength=len(totals))


def folds(
    count: int, k: int, generator: Generator | None = None, labels: NDArray[Any] | None = None
) -> list[Split]:
    """`k` splits that hold out each row once; with labels, classes are dealt evenly among them."""
    _check_folds(count, k, needed=k)
    order = np.arange(count) if generator is None else generator.permutation(count)
    fold = np.arange(count) * k // count
    if labels is not None:
        fold[np.argsort(labels[order], kind="stable")] = np.arange(count) % k
    return [Split(order[fold != index], order[fold == index]) for index in range(k)]


def forward_folds(count: int, k: int) -> list[Split]:
    """`k` splits for rows in time order: each trains on the past and holds out what comes next."""
    _check_folds(count, k, needed=k + 1)
    size = count // (k + 1)
    starts = range(count - k * size, count, size)
    return [Split(np.arange(start), np.arange(start, start + size)) for start in starts]


def _check_folds(count: int, k: int, needed: int) -> None:
    if k < 2:
        raise DalangError(f"cross-validation needs at least 2 folds, not {k}")
    if count < needed:
        raise DalangError(f"{k} folds need at least {needed} rows, but the data has {count}")


def rows_overlap(X: NDArray[Any]) -> bool:
    """Whether each row is the one before it moved along a series, as windows and lags are.

    A random split of such rows would train on the future, so hold out the last ones instead.
    """
    if X.ndim < 2 or len(X) < 3 or X[0].size < 2:
        return False
    # A series may be flat nearly everywhere, so also look where its newest value changes.
    moves = (X[1:, -1] != X[:-1, -1]).reshape(len(X) - 1, -1).any(axis=1)
    probes = np.union1d(_spread(np.arange(len(X) - 1)), _spread(np.flatnonzero(moves)))
    before, after = (  # as bits, so that NaN equals NaN
        X[rows].astype(np.float64).reshape(len(rows), -1).view(np.int64)
        for rows in (probes, probes + 1)
    )
    return _slides(before, after) or _slides(before[:, ::-1], after[:, ::-1])


def _spread(rows: Rows) -> Rows:
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), _PROBES)).astype(np.intp)]


def _slides(before: NDArray[np.int64], after: NDArray[np.int64]) -> bool:
    """Whether, for one shift, the rows `after` begin with the ends of the rows `before`."""
    changed = (before != after).any(axis=1)
    varying = np.flatnonzero((after != after[0]).any(axis=0))
    if not changed.any() or not varying.size:
        return False
    # Blank margins match at any shift, so only shifts that explain a varying column are tried.
    anchor = after[:, varying[0]]
    hits = before[:, varying[0] + 1 :] == anchor[:, None]
    unusual = anchor != np.sort(anchor)[len(anchor) // 2]
    for shift in 1 + np.flatnonzero((hits.mean(axis=0) > _MOST) & hits[unusual].any(axis=0)):
        matches = (before[:, shift:] == after[:, :-shift]).all(axis=1)
        if matches.mean() > _MOST and matches[changed].mean() > _MOST:
            return True
    return False
