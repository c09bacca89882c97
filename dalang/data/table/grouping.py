"""Summarising groups of rows."""

import functools
import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from dalang.data.lazy_polars import pl
from dalang.data.table.frames import from_series, to_series
from dalang.data.table.keys import Rows, as_rows, numbered, sorted_rows
from dalang.data.table.table import (
    Cell,
    Column,
    Table,
    as_column,
    check_names,
    is_text,
    missing,
    not_numbers,
    with_gaps,
)

Statistic = Literal[
    "count", "distinct", "sum", "mean", "median", "std", "var", "min", "max", "first", "last"
]
_OF_NUMBERS = ("sum", "mean", "median", "std", "var")


@dataclass(frozen=True)
class Summary:
    """A named statistic of a column, or a function of a group's row numbers."""

    how: Statistic | Callable[[Rows], Cell]
    column: str | None = None
    """Without one, "count" counts the rows."""


def group_by(table: Table, keys: Table, summaries: Mapping[str, Summary]) -> Table:
    """A row for each distinct key, in order. Missing is a key, the last."""
    check_names([*keys.columns, *summaries], "give the summary another name")
    distinct, groups = numbered(keys)
    found = summarised(table, groups, distinct.height, summaries)
    return Table({**distinct.columns, **found}, keys.categorical)


def counts(keys: Table) -> Table:
    """Each distinct key with its number of rows, the commonest first."""
    check_names([*keys.columns, "count"], 'write rename(table, {count = "n"}) first')
    groups = group_by(keys, keys, {"count": Summary("count")})
    return groups.take(sorted_rows([groups.column("count")], descending=True))


def summarised(
    table: Table,
    groups: Rows,
    count: int,
    summaries: Mapping[str, Summary],
    time: Column | None = None,
) -> dict[str, Column]:
    """Each row is in one of `count` groups, some of which may be empty.

    A group's rows are in the order of their `time`, if there is one.
    """
    sizes, columns = np.bincount(groups, minlength=count), {}
    ranks = [] if time is None else [time]
    in_order = functools.cache(lambda: sorted_rows([groups, *ranks]))
    for name, summary in summaries.items():
        if callable(summary.how):
            columns[name] = _of_each(name, summary.how, in_order(), sizes)
        elif summary.column is None:
            columns[name] = sizes.astype(float)
        else:
            column = table.column(summary.column)
            if summary.how in _OF_NUMBERS and is_text(column):
                hint = f'text has no "{summary.how}", but has a "count" and a "first"'
                raise not_numbers(summary.column, column, hint)
            rows = in_order() if ranks and summary.how in ("first", "last") else slice(None)
            columns[name] = _statistic(summary.how, column[rows], groups[rows], sizes)
    return columns


def _of_each(name: str, summarise: Callable[[Rows], Cell], rows: Rows, sizes: Rows) -> Column:
    """The `rows` are sorted by group."""
    filled = np.flatnonzero(sizes)
    spans = itertools.pairwise([0, *sizes[filled].cumsum().tolist()])
    cells = as_column(name, [summarise(rows[start:end]) for start, end in spans])
    return _spread(cells, filled, len(sizes))


def _spread(cells: Column, places: Rows, count: int) -> Column:
    """A column with the cells in these places, and gaps in the others."""
    sources = np.full(count, -1)
    sources[places] = np.arange(len(places))
    return with_gaps(cells, sources)


def _statistic(how: Statistic, column: Column, groups: Rows, sizes: Rows) -> Column:
    """Sums are NumPy's: those of Polars' threads differ in their last digits from run to run."""
    count = len(sizes)
    if (gaps := missing(column)).any():
        column, groups = column[~gaps], groups[~gaps]
        sizes = np.bincount(groups, minlength=count)
    if how == "count":
        return sizes.astype(float)
    if how in ("sum", "mean", "var", "std"):
        sums = np.bincount(groups, column, count).astype(float)
        if how == "sum":
            return sums
        means: Column = sums / np.where(sizes > 0, sizes, np.nan)
        if how == "mean":
            return means
        squares = np.bincount(groups, (column - means[groups]) ** 2, count)
        variances: Column = squares / np.where(sizes > 1, sizes - 1, np.nan)
        return variances if how == "var" else np.sqrt(variances)
    if how in ("min", "max") and column.dtype == float:
        found = np.where(sizes > 0, np.inf if how == "min" else -np.inf, np.nan)
        (np.minimum if how == "min" else np.maximum).at(found, groups, column)
        return found
    frame = pl.DataFrame([pl.Series("group", groups), to_series("cell", column)])
    statistic = getattr(pl.col("cell"), "n_unique" if how == "distinct" else how)
    filled = frame.group_by("group").agg(statistic())
    spread = _spread(from_series(filled["cell"]), as_rows(filled["group"]), count)
    return np.nan_to_num(spread) if how == "distinct" else spread
