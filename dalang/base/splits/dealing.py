"""Dealing rows into parts: at random, by class, by time, or in whole groups."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.random import Generator
from dalang.base.wording import counted

Rows = NDArray[np.intp]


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
    size, order = _held_size(count, share), _order(count, generator)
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


def _held_size(count: int, share: float) -> int:
    size = math.ceil(round(count * share, 9))  # 100 * 0.07 is a hair above 7
    if not 0 < size < count:
        raise DalangError(
            f"holding out {share:g} of {counted(count, 'row')} leaves one of the parts empty"
        )
    return size


def _order(count: int, generator: Generator | None) -> Rows:
    return np.arange(count) if generator is None else generator.permutation(count)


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
    _check_folds(k, count, needed=k)
    order = _order(count, generator)
    fold = np.arange(count) * k // count
    if labels is not None:
        fold[np.argsort(labels[order], kind="stable")] = np.arange(count) % k
    return [Split(order[fold != index], order[fold == index]) for index in range(k)]


def latest(time: NDArray[Any], series: Rows, share: float) -> Split:
    """Hold out the latest share of each series. Rows of one time go where most of them would."""
    totals = np.bincount(series)
    quotas = _quotas(totals, _held_size(len(time), share))[series]
    moment, earlier, tied = _moments(time, series)
    later = totals[series] - earlier - tied
    held = (moment > 0) & (2 * later + np.where(later, tied, 0) < 2 * quotas)
    if not held.any():
        raise DalangError("no row is later than another, so there are no latest rows to hold out")
    return Split(np.flatnonzero(~held), np.flatnonzero(held))


def forward_folds(time: NDArray[Any], series: Rows, k: int) -> list[Split]:
    """`k` splits that each train on the past of every series, and hold out what comes next."""
    moment = _moments(time, series)[0]
    lengths = _largest(moment + 1, series)[series]
    _check_folds(k, int(lengths.max()), needed=k + 1, noun="rows of different times in a series")
    fold = k - 1 - (lengths - 1 - moment) // np.maximum(lengths // (k + 1), 1)
    fold[moment == 0] = -1
    return [Split(np.flatnonzero(fold < at), np.flatnonzero(fold == at)) for at in range(k)]


def _moments(time: NDArray[Any], series: Rows) -> tuple[Rows, Rows, Rows]:
    """Within each row's series: how many times and rows are earlier, and how many rows tie."""
    ranks = np.unique(time, return_inverse=True)[1]
    span = ranks.max() + 1
    keys, place, tied = np.unique(series * span + ranks, return_inverse=True, return_counts=True)
    first, before = np.searchsorted(keys, series * span), np.cumsum(tied) - tied
    return place - first, before[place] - before[first], tied[place]


def _largest(values: Rows, owner: Rows) -> Rows:
    largest = np.zeros(owner.max() + 1, np.intp)
    np.maximum.at(largest, owner, values)
    return largest


def hold_out_groups(
    group: Rows, share: float, generator: Generator | None, labels: NDArray[Any] | None
) -> Split:
    """Hold out the whole groups that come nearest a share of the rows: random ones, or the last."""
    size, sizes = _held_size(len(group), share), np.bincount(group)
    if len(sizes) < 2:
        raise DalangError("all rows are in one group, so no group can be held out")
    order, kinds = _order(len(sizes), generator)[::-1], _kinds(group, labels)
    turn = np.empty(len(sizes))
    for kind in np.unique(kinds):  # each class gives its part, and its last group as a last resort
        own = order[kinds[order] == kind]
        turn[own] = (sizes[own].cumsum() - sizes[own] / 2) / sizes[own].sum()
        turn[own[-1]] += 1
    order = np.argsort(turn, kind="stable")
    count = 1 + abs(sizes[order].cumsum()[:-1] - size).argmin()
    held = np.isin(group, order[:count])
    return Split(np.flatnonzero(~held), np.flatnonzero(held))


def group_folds(
    group: Rows, k: int, generator: Generator | None, labels: NDArray[Any] | None
) -> list[Split]:
    """`k` splits that hold out each whole group once, as even in rows and classes as they allow."""
    sizes, kinds = np.bincount(group), _kinds(group, labels)
    _check_folds(k, len(sizes), needed=k, noun="groups")
    order = _order(len(sizes), generator)
    loads, fold = np.zeros((k, kinds.max() + 1), np.intp), np.empty_like(sizes)
    for own in order[np.argsort(-sizes[order], kind="stable")]:
        fold[own] = np.lexsort((loads.sum(axis=1), loads[:, kinds[own]]))[0]
        loads[fold[own], kinds[own]] += sizes[own]
    fold = fold[group]
    return [Split(np.flatnonzero(fold != at), np.flatnonzero(fold == at)) for at in range(k)]


def _kinds(group: Rows, labels: NDArray[Any] | None) -> Rows:
    """Each group's rarest class, as a rank."""
    if labels is None:
        return np.zeros(group.max() + 1, np.intp)
    _, classes, totals = np.unique(labels, return_inverse=True, return_counts=True)
    rarity = np.argsort(np.argsort(-totals, kind="stable"))
    return _largest(rarity[classes], group)


def _check_folds(k: int, count: int, needed: int, noun: str = "rows") -> None:
    if k < 2:
        raise DalangError(f"cross-validation needs at least 2 folds, not {k}")
    if count < needed:
        raise DalangError(f"{k} folds need at least {needed} {noun}, but the data has {count}")
