"""Stacking Tables, and turning them between the long and the wide form."""

from collections.abc import Callable, Sequence

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.base.wording import listing
from dalang.data.table.grouping import Summary, summarised
from dalang.data.table.keys import numbered
from dalang.data.table.table import Cell, Column, Table, check_names, of_one_type, with_gaps


def stack(tables: Sequence[Table]) -> Table:
    """One under another, with columns matched by name. A Table of no columns adds nothing."""
    tables = [table for table in tables if table.columns]
    names = dict.fromkeys(name for table in tables for name in table.columns)
    for name in names:
        if not all(name in table.columns for table in tables):
            raise DalangError(
                f"only some of these Tables have the column `{name}`",
                f'rename or drop it, or give the others an empty one: table["{name}"] = none',
            )
    check_fits([sum(table.height for table in tables), len(names)], "the stacked Table")
    parts = {name: [table.columns[name] for table in tables] for name in names}
    columns = {name: _joined(x, f"the column `{name}`") for name, x in parts.items()}
    return Table(columns, (name for table in tables for name in table.categorical))


def _joined(parts: list[Column], what: str) -> Column:
    return np.concatenate(of_one_type([part for part in parts if len(part)] or parts[:1], what))


def pivot(
    table: Table, rows: Sequence[str], across: str, cell: Summary | str, show: Callable[[Cell], str]
) -> Table:
    """`cell` summarises the rows of each cell, or names a column that has one value for each."""
    keys, down = numbered(table.select(rows))
    labels, along = numbered(table.select([across]))
    names = [*map(show, labels.column(across).tolist())]
    check_names([*keys.columns, *names], f"rename a key, or change those values of `{across}`")
    check_fits([keys.height, len(names)], f"a Table of {keys.height:,} x {len(names):,}", 32)
    places = along * keys.height + down
    count = len(names) * keys.height
    if isinstance(cell, str):
        sources = np.full(count, -1)
        sources[places] = np.arange(table.height)
        if (lost := sources[places] != np.arange(table.height)).any():
            shared = table.select([*rows, across]).row(int(lost.argmax()))
            raise DalangError(
                f"several rows have {listing(f'{name} = {show(x)}' for name, x in shared.items())}",
                'say how to combine them, as in statistic = "mean"',
            )
        cells = with_gaps(table.column(cell), sources)
    else:
        [cells] = summarised(table, places, count, {"cells": cell}).values()
    grid = cells.reshape(len(names), keys.height)
    return Table({**keys.columns, **dict(zip(names, grid, strict=True))}, keys.categorical)


def unpivot(table: Table, keep: Sequence[str], names: str, values: str) -> Table:
    """A row for each cell outside the columns to `keep`, a column at a time."""
    kept, others = table.select(keep).columns, table.drop(keep).columns
    if not others:
        raise DalangError("`keep` names every column, so none is left to turn into rows")
    check_names([*kept, names, values], "give `names` or `values` another name")
    check_fits([table.height, len(others), len(kept) + 2], "the long Table")
    return Table(
        {
            **{name: np.tile(column, len(others)) for name, column in kept.items()},
            names: np.array([*others], object).repeat(table.height),
            values: _joined([*others.values()], f"the new column `{values}`"),
        },
        table.categorical.intersection(kept),
    )
