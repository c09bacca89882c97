"""The one choice of held-out rows, for a test, for validation and for folds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.random import Generator
from dalang.base.splits import dealing
from dalang.base.splits.dealing import Rows, Split
from dalang.base.splits.overlaps import Overlap, find_overlap
from dalang.base.wording import counted, listing


@dataclass(frozen=True, eq=False)
class RowKeys:
    """Each row's time and its group, as far as the user has given them."""

    time: NDArray[Any] | None = None
    group: NDArray[Any] | None = None

    @property
    def given(self) -> dict[str, NDArray[Any]]:
        return {name: key for name, key in vars(self).items() if key is not None}

    def take(self, rows: NDArray[Any]) -> "RowKeys":
        return RowKeys(**{name: key[rows] for name, key in self.given.items()})

    def check(self, count: int) -> None:
        for name, key in self.given.items():
            if len(key) != count:
                raise DalangError(f"X has {counted(count, 'row')}, but `{name}` has {len(key)}")

    def refuse(self) -> None:
        """For a caller that holds out no share of its rows."""
        for name in self.given:
            raise DalangError(
                f"`{name}` chooses the rows that are held out, but no share of them is",
                f"give a share, such as validation = 0.2, or leave out `{name}`",
            )


class _Windows(NamedTuple):
    inputs: list[Overlap]
    targets: list[Overlap]


@dataclass(frozen=True, eq=False)
class Splitter:
    """What the user says of the rows decides. Only then does it count that they overlap."""

    count: int
    inputs: Sequence[NDArray[Any]] = ()
    targets: Sequence[NDArray[Any]] = ()
    labels: NDArray[Any] | None = None
    """Classes that are to have the same share in each part, unless time decides."""
    keys: RowKeys = field(default_factory=RowKeys)
    shuffle: bool | None = None
    """True for random rows and False for the last ones. None is random, unless rows overlap."""

    def __post_init__(self) -> None:
        self.keys.check(self.count)
        if self.shuffle and self.keys.time is not None:
            raise DalangError(
                "`time` holds out the latest rows, so they cannot be chosen at random",
                "leave out `time`, or `shuffle`",
            )

    def hold_out(self, share: float, generator: Generator | None) -> Split:
        generator = None if self.shuffle is False else generator
        if timeline := self._timeline(self.shuffle is None):
            return self._purged(dealing.latest(*timeline, share))
        if self.keys.group is not None:
            return self._purged(dealing.hold_out_groups(self._group, share, generator, self.labels))
        split = dealing.hold_out(self.count, share, generator, self.labels)
        return split if self.shuffle else self._purged(split)

    def for_validation(self, share: float, *, shuffle: bool) -> Split:
        """The same rows for the same data, so that a later `fit` never trains on them."""
        splitter = self if shuffle else replace(self, labels=None, shuffle=False)
        try:
            train, held_out = splitter.hold_out(share, Generator(0))
        except DalangError as error:
            hint = "hold out a smaller share, or train on every row with validation = 0"
            raise DalangError(error.message, hint) from None
        return Split(np.sort(train), np.sort(held_out))

    def for_members(self, members: int, folds: int, share: float, *, shuffle: bool) -> list[Split]:
        """For each member its own fold; or for all the last `share`, if the rows have an order."""
        units = self.count if self.keys.group is None else int(self._group.max()) + 1
        if not shuffle or units < 2 or self._timeline(may_find=True):
            return [self.for_validation(share, shuffle=shuffle)] * members
        dealt = self.folds(min(max(members, folds), units), Generator(0))
        return [Split(*map(np.sort, dealt[index % len(dealt)])) for index in range(members)]

    def folds(self, k: int, generator: Generator) -> list[Split]:
        dealer, group = None if self.shuffle is False else generator, self._group
        if timeline := self._timeline(not self.shuffle):
            time, group = timeline
            if self.keys.given or np.bincount(group).max() > k or not group.any():
                return [self._purged(split) for split in dealing.forward_folds(time, group, k)]
        if timeline or self.keys.given:  # series that are too short to divide stay whole
            return list(map(self._purged, dealing.group_folds(group, k, dealer, self.labels)))
        dealt = dealing.folds(self.count, k, dealer, self.labels)
        return [Split(np.sort(train), held_out) for train, held_out in dealt]

    def _timeline(self, may_find: bool) -> tuple[NDArray[Any], Rows] | None:
        """Each row's time and its series, if the rows have them."""
        if self.keys.time is not None:
            return self.keys.time, self._group
        if self.keys.given or not may_find or not any(self._windows):
            return None
        return np.arange(self.count), _series([*self._windows.inputs, *self._windows.targets])

    @cached_property
    def _group(self) -> Rows:
        """Numbered in the order in which they first come."""
        if self.keys.group is None:
            return np.zeros(self.count, np.intp)
        _, firsts, group = np.unique(self.keys.group, return_index=True, return_inverse=True)
        return np.argsort(np.argsort(firsts))[group]

    @cached_property
    def _windows(self) -> _Windows:
        orders = [np.arange(self.count)]
        if self.keys.time is not None:
            orders.append(np.lexsort((self.keys.time, self._group)))

        def overlaps(parts: Sequence[NDArray[Any]]) -> list[Overlap]:
            return [found for X in parts for order in orders if (found := find_overlap(X, order))]

        targets = [found for found in overlaps(self.targets) if not _is_one_hot(found.X)]
        return _Windows([] if self.keys.given else overlaps(self.inputs), targets)

    def _purged(self, split: Split) -> Split:
        """Without the training rows whose targets share a step with a held-out row's."""
        if not self._windows.targets:
            return split
        held, shared = np.zeros((2, self.count), bool)
        held[split.held_out] = True
        for overlap in self._windows.targets:
            series, places = _series([overlap]), np.arange(self.count)
            first = np.maximum(places - overlap.reach, np.searchsorted(series, series))
            end = np.minimum(places + overlap.reach + 1, np.searchsorted(series, series, "right"))
            held_so_far = np.concatenate([[0], held[overlap.order].cumsum()])
            shared[overlap.order] |= held_so_far[end] > held_so_far[first]
        if not (train := split.train[~shared[split.train]]).size:
            raise DalangError(
                "no row is left to train on, since each shares a target with a held-out row",
                "hold out fewer rows, use fewer folds, or shorten the horizon",
            )
        return Split(train, split.held_out)


def _series(overlaps: Sequence[Overlap]) -> Rows:
    """A new series starts wherever a row goes on from the one before it in none of the arrays."""
    linked = np.logical_or.reduce([overlap.links() for overlap in overlaps])
    return np.concatenate([[0], np.cumsum(~linked)])


def _is_one_hot(y: NDArray[Any]) -> bool:
    """Such rows are labels, though they slide if the classes take turns."""
    return y.ndim == 2 and bool((y.sum(axis=1) == 1).all() and (y.max(axis=1) == 1).all())


def note_untrained(names: Sequence[str], note: Callable[[str], None]) -> None:
    """Report the classes that only held-out rows have."""
    if names:
        noun = "class" if len(names) == 1 else "classes"
        note(f"no training row has the {noun} {listing(names)}, which only held-out rows have")
