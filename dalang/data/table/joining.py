"""Joining two Tables by their keys."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.data.lazy_polars import pl
from dalang.data.table.keys import Rows, as_places, as_rows, key_frame
from dalang.data.table.table import Column, Table, check_names, of_one_type, with_gaps
from dalang.data.table.times import as_times

How = Literal["inner", "left", "right", "outer", "semi", "anti", "earlier"]

_BYTES_TO_MATCH = 40  # a pair of row numbers, in Polars and then in NumPy


def merge(
    a: Table, b: Table, on: Mapping[str, str], how: How, suffix: str, within: float | None
) -> Table:
    """`on` has each key's name in `a`, with its name in `b`. A missing key matches nothing."""
    if not on:
        raise DalangError("`on` must name at least one column")
    if within is not None and how != "earlier":
        raise DalangError('`within` is only for how = "earlier"')
    pairs = [
        of_one_type([_key(a, "first", name), _key(b, "second", other)], f"the key `{name}`")
        for name, other in on.items()
    ]
    if how in ("semi", "anti"):
        left, right = map(key_frame, zip(*pairs, strict=True))
        kept = left.with_row_index().join(right, left.columns, how, maintain_order="left")
        return a.take(as_rows(kept["index"]))
    added = b.drop(on.values()).columns
    names = [name + suffix if name in a.columns else name for name in added]
    check_names([*a.columns, *names], "drop or rename one of each, or give `suffix`")
    if how == "earlier":
        rows, others = None, _earlier(pairs, [*on][-1], within)
    else:
        rows, others = _matches(pairs, how, len(a.columns) + len(added))
    columns = {name: c if rows is None else with_gaps(c, rows) for name, c in a.columns.items()}
    if rows is not None and how in ("right", "outer"):
        in_either = np.where(rows < 0, a.height + others, rows)
        columns |= {name: np.concatenate(x)[in_either] for name, x in zip(on, pairs, strict=True)}
    columns |= {name: with_gaps(c, others) for name, c in zip(names, added.values(), strict=True)}
    renamed = dict(zip(added, names, strict=True)) | {other: name for name, other in on.items()}
    return Table(columns, [*a.categorical, *(renamed[name] for name in b.categorical)])


def _key(table: Table, which: str, name: str) -> Column:
    try:
        return table.column(name)
    except DalangError as error:
        raise DalangError(f"the {which} Table has no column `{name}`", error.hint) from None


def _matches(pairs: list[list[Column]], how: How, width: int) -> tuple[Rows | None, Rows]:
    """The rows of each side that make up the result. None stands for each row, once."""
    rows, others = _looked_up(pairs) or _paired(pairs, width)
    if how in ("inner", "right") and others.min(initial=0) < 0:
        matched = np.flatnonzero(others >= 0)
        rows, others = matched if rows is None else rows[matched], others[matched]
    if how in ("right", "outer"):
        lone = np.flatnonzero(np.bincount(others + 1, minlength=len(pairs[0][1]) + 1)[1:] == 0)
        rows = np.arange(len(others)) if rows is None else rows
        return np.append(rows, np.full(len(lone), -1)), np.append(others, lone)
    return rows, others


def _looked_up(pairs: list[list[Column]]) -> tuple[None, Rows] | None:
    """A left join, if the keys are numbers and no two rows of the right share one."""
    if len(pairs) > 1 or not (direct := as_places(*pairs[0])):
        return None
    size, (left, right) = direct
    rows = np.full(size, -1)
    rows[right] = np.arange(len(right))
    return (None, rows.take(left)) if np.count_nonzero(rows >= 0) == len(right) else None


def _paired(pairs: list[list[Column]], width: int) -> tuple[Rows | None, Rows]:
    """A left join by any keys, for a result of `width` columns."""
    left, right = map(key_frame, zip(*pairs, strict=True))
    keys, repeats = left.columns, right.n_unique() < right.height
    if repeats:  # only then can the result outgrow the two Tables
        count = float(left.join(right.group_by(keys).len(), keys)["len"].cast(pl.Float64).sum())
        check_fits([count], f"a join of {count:,.0f} rows", 8 * width + _BYTES_TO_MATCH)
        left = left.with_row_index("a")
    found = left.join(
        right.with_row_index("b"), keys, "left", maintain_order="left_right" if repeats else "left"
    )
    return None if found.height == left.height else as_rows(found["a"]), as_rows(found["b"])


def _earlier(pairs: list[list[Column]], name: str, within: float | None) -> Rows:
    """For each row of one side, the other's last row with its keys and no later time."""
    *exact, times = pairs
    sides = [
        key_frame([*(pair[side] for pair in exact), as_times(name, times[side])])
        .with_row_index(label)
        .drop_nulls()
        .sort(str(len(exact)), maintain_order=True)
        for side, label in enumerate("ab")
    ]
    found = sides[0].join_asof(
        sides[1],
        on=str(len(exact)),
        by=[*map(str, range(len(exact)))] or None,
        tolerance=within,
        check_sortedness=False,
    )
    others = np.full(len(times[0]), -1)
    others[as_rows(found["a"])] = as_rows(found["b"])
    return others
