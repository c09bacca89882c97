"""Work along series, each of which is the rows of one group: windows, delays, gaps and periods."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from dalang.base.memory import check_fits
from dalang.data.lazy_polars import pl
from dalang.data.table import times
from dalang.data.table.frames import to_series
from dalang.data.table.grouping import Summary, summarised
from dalang.data.table.keys import Rows, as_rows, numbered
from dalang.data.table.table import Column, Table, check_names, missing, with_gaps

RollingStatistic = Literal["mean", "sum", "median", "std", "var", "min", "max", "count"]
Filling = Literal["previous", "next", "linear", "mean", "median"]


def _in_groups(work: "pl.Expr", groups: Rows | None, *columns: "pl.Series") -> "pl.Series":
    frame = pl.DataFrame(columns)
    if groups is not None:
        frame, work = frame.with_columns(group=groups), work.over("group")
    return frame.lazy().select(work).collect(engine="in-memory").to_series()


def earlier_rows(groups: Rows, steps: int) -> Rows:
    """For each row, the one that many before it in its group, or -1."""
    rows = pl.Series("row", np.arange(len(groups)))
    return as_rows(_in_groups(pl.col("row").shift(steps), groups, rows))


def rolling(
    column: Column,
    statistic: RollingStatistic,
    window: int,
    least: int,
    groups: Rows | None,
    time: NDArray[np.int64] | None,
) -> Column:
    """Over each row's last `window` rows, or units of `time`, if they hold `least` values."""
    if statistic == "count":
        return rolling(1.0 - missing(column), "sum", window, 1, groups, time)
    if least > len(column):
        return np.full(len(column), np.nan)
    cells, columns = pl.col("x"), [to_series("x", column)]
    if time is None:
        work = getattr(cells, f"rolling_{statistic}")(min(window, len(column)), min_samples=least)
    else:
        work = getattr(cells, f"rolling_{statistic}_by")("time", f"{window}i", min_samples=least)
        columns.append(pl.Series("time", time))
    return _in_groups(work, groups, *columns).to_numpy(writable=True)


def filled(column: Column, method: Filling, groups: Rows | None) -> Column:
    """A gap stays where its group has no value to fill it from."""
    gaps = missing(column)
    if not gaps.any():
        return column
    cells = pl.col("x")
    if method in ("previous", "next"):
        rows = pl.Series("x", np.arange(len(column))).set(pl.Series(gaps), None)
        nearest = cells.forward_fill() if method == "previous" else cells.backward_fill()
        return with_gaps(column, as_rows(_in_groups(nearest, groups, rows)))
    work = cells.interpolate() if method == "linear" else cells.fill_null(getattr(cells, method)())
    return _in_groups(work, groups, to_series("x", column)).to_numpy(writable=True)


def resample(
    table: Table,
    time: str,
    every: float | times.Period,
    summaries: Mapping[str, Summary],
    by: Sequence[str],
) -> Table:
    """A row for every period from each group's first to its last, also for those with no rows."""
    check_names([*by, time, *summaries], "give the summary another name")
    moments = times.complete_times(time, table.column(time))
    periods = times.period_numbers(moments, every)
    keys, groups = numbered(table.select(by) if by else Table({"": np.zeros(table.height)}))
    first, last = np.full(keys.height, 2**62), np.full(keys.height, -(2**62))
    np.minimum.at(first, groups, periods)
    np.maximum.at(last, groups, periods)
    lengths = last - first + 1
    count = float(lengths.sum(dtype=float))
    check_fits([count, len(by) + len(summaries) + 5], f"a Table of {count:,.0f} periods")
    offsets = lengths.cumsum() - lengths - first  # from a group's period to its row
    starts = times.period_starts(np.arange(int(count)) - offsets.repeat(lengths), every)
    return Table(
        {
            **{name: keys.column(name).repeat(lengths) for name in by},
            time: starts,
            **summarised(table, periods + offsets[groups], len(starts), summaries, moments),
        },
        keys.categorical,
    )
