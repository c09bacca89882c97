"""A Table's rows as series on a grid of steps, all in one vector."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.wording import listing
from dalang.data.table import keys
from dalang.data.table.keys import Rows
from dalang.data.table.table import Cell, Table, is_text, missing, not_numbers
from dalang.tasks.series.clock import JITTER, Clock, Times, clock_of, times_in

Key = list[Cell]
Values = NDArray[np.float64]

STEP = "step"
"""The name for a row's number in its series, which is its time if no column gives one."""
RESULTS = ("forecast", "low", "high")
_SPARSEST = 20  # steps a row
_LARGEST = 1e100
_RESAMPLE = "resample(table, time, every) puts readings on an even grid"


class Columns(NamedTuple):
    target: str
    time: str | None
    group: list[str]
    known: list[str]

    def check(self, table: Table) -> None:
        names = [self.target, *filter(None, [self.time]), *self.group, *self.known]
        table.select(names)
        for name in (name for name in names if names.count(name) > 1):
            raise DalangError(f"`{name}` is named twice among target, time, group and known")
        taken = [*RESULTS, *[STEP] * (self.time is None)]
        for name in (name for name in [self.time, *self.group] if name in taken):
            raise DalangError(f"a forecast has a column `{name}` of its own", "rename this one")

    def series(self, key: Key) -> str:
        """How a message names one."""
        cells = (f'"{x}"' if isinstance(x, str) else f"{x:.15g}" for x in key)
        pairs = [f"{name} = {cell}" for name, cell in zip(self.group, cells, strict=True)]
        return f"the series with {listing(pairs)}" if pairs else "the series"


@dataclass(frozen=True)
class Panel:
    """Each series runs from its first reading to its last."""

    clock: Clock
    keys: list[Key]
    ends: Rows
    """The place of each series' last reading."""
    last_times: Times
    values: Values
    """NaN at the gaps."""
    rows: Rows
    """For each place, the Table's row, or -1."""

    @cached_property
    def lengths(self) -> Rows:
        return np.diff(self.ends, prepend=-1)

    @cached_property
    def owners(self) -> Rows:
        return np.arange(len(self.ends)).repeat(self.lengths)

    @cached_property
    def ages(self) -> Rows:
        """For each place, how many steps of its series come before it."""
        return np.arange(len(self.values)) - (self.ends - self.lengths + 1)[self.owners]

    @cached_property
    def remaining(self) -> Rows:
        """For each place, how many come after it."""
        return self.ends[self.owners] - np.arange(len(self.values))

    def times(self, places: Rows) -> Times:
        return self.clock.after(self.last_times[self.owners[places]], -self.remaining[places])

    def steps_to(self, time: float) -> Values:
        """For each series, how many whole steps its end lies before this time."""
        return np.floor(self.clock.between(self.last_times, np.array(time)) + JITTER)

    def around(self, places: Rows, offsets: Rows) -> Values:
        """A row of values for each place, with NaN outside its series."""
        inside = (offsets >= -self.ages[places, None]) & (offsets <= self.remaining[places, None])
        return np.where(inside, self.values.take(places[:, None] + offsets, mode="clip"), np.nan)

    def changes(self, values: NDArray[Any], lag: int) -> Values:
        """At each place, the change since `lag` steps before; NaN if its series had not begun."""
        changes: Values = values - np.roll(values, lag, axis=0)
        changes[self.ages < lag] = np.nan
        return changes

    def means(self, values: NDArray[Any]) -> Values:
        """For each series, of its values that are not missing; NaN if all are."""
        seen = ~np.isnan(values)
        totals, counts = (np.bincount(self.owners, x) for x in (np.where(seen, values, 0), seen))
        return np.asarray(totals / np.where(counts, counts, np.nan))


def groups(table: Table, names: Sequence[str]) -> tuple[list[Key], Rows]:
    """The distinct keys in order, and each row's place among them."""
    if not names:
        return [[]], np.zeros(table.height, np.intp)
    for name in names:
        if (gaps := missing(table.column(name))).any():
            raise DalangError(f"`{name}` is missing at row {gaps.argmax()}, which is in no series")
    distinct, owners = keys.numbered(table.select(names))
    return [list(row.values()) for row in distinct.rows()], owners


def readings(table: Table, name: str) -> Values:
    if is_text(column := table.column(name)) and not missing(column).all():
        raise not_numbers(name, column, "a series is made of numbers")
    values = np.asarray(column, float)
    if (far := abs(values) > _LARGEST).any():
        raise DalangError(f"`{name}` is infinite, or too large, at row {far.argmax()}")
    return values


def row_times(table: Table, columns: Columns, owners: Rows) -> Times:
    if columns.time is not None:
        return times_in(columns.time, table.column(columns.time))
    order, numbers = np.argsort(owners, kind="stable"), np.empty(len(owners))
    numbers[order] = np.arange(len(owners)) - np.searchsorted(owners[order], owners[order])
    return numbers


def read(table: Table, columns: Columns) -> Panel:
    columns.check(table)
    values, (names, owners) = readings(table, columns.target), groups(table, columns.group)
    if np.isnan(values).all():
        raise DalangError(f"no row of this Table has a value for the target `{columns.target}`")
    times, order = row_times(table, columns, owners), np.argsort(owners, kind="stable")
    clock, steps = _steps(table, columns, times, order, owners, names)
    seen = ~np.isnan(values[order])
    rows, steps = order[seen], steps[seen]
    is_last = np.diff(owners[rows], append=-1) != 0
    places = np.append(0, np.where(is_last[:-1], 1, np.diff(steps)).cumsum())
    if places[-1] > _SPARSEST * len(rows):
        raise DalangError(
            f"only {len(rows)} of the {places[-1] + 1:.15g} steps have a reading",
            _RESAMPLE,
        )
    places = places.astype(np.intp)
    grid = np.full(places[-1] + 1, -1)
    grid[places] = rows
    used, last = [names[owner] for owner in owners[rows[is_last]]], times[rows[is_last]]
    return Panel(clock, used, places[is_last], last, np.append(values, np.nan)[grid], grid)


def _steps(
    table: Table, columns: Columns, times: Times, order: Rows, owners: Rows, names: list[Key]
) -> tuple[Clock, Values]:
    """The clock, and for the rows in this order, a count of steps through each series."""
    follows = np.flatnonzero(np.diff(owners[order]) == 0) + 1
    before, rows = order[follows - 1], order[follows]
    earlier, later, name = times[before], times[rows], columns.time or STEP
    written = columns.time is not None and is_text(table.column(name))
    shown = Clock(1, written=written).show

    def fault(found: NDArray[np.bool_], what: str, hint: str) -> DalangError:
        at = found.argmax()
        return DalangError(
            f"`{name}` {what} in {columns.series(names[owners[rows[at]]])}: row {before[at]} has "
            f"{shown(earlier[at])}, and row {rows[at]} has {shown(later[at])}",
            hint,
        )

    several = "; if the Table holds several series, name their column in `group`"
    several *= not columns.group
    if (found := later == earlier).any():
        raise fault(
            found, "repeats a time", f"resample(table, time, every) joins such rows{several}"
        )
    if (found := later < earlier).any():
        raise fault(
            found, "is out of order", f'sort the rows with sort_by(table, "{name}"){several}'
        )
    clock, steps = clock_of(name, earlier, later, written=written), np.zeros(len(order))
    steps[follows] = clock.steps(earlier, later)
    if (found := ~(steps[follows] > 0)).any():
        raise fault(found, "is not a whole number of its shortest steps apart", _RESAMPLE)
    return clock, steps.cumsum()
