"""Joining Tables, sorting their rows, renaming their columns and filling their gaps."""

from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.wording import counted
from dalang.builtins.arguments import listed
from dalang.builtins.tables.table_type import ColumnValues, Groups, alike, group_numbers
from dalang.data.table import joining, series
from dalang.data.table.keys import sorted_rows
from dalang.data.table.table import Column, Table, as_column, check_names, is_text, missing
from dalang.interp.binding.parameters import Matrix, NonNegative
from dalang.interp.binding.registry import builtin
from dalang.interp.values.printing import describe
from dalang.interp.values.types import Function

CHAPTER = "Tables and files"


@builtin(must_use=True)
def merge(
    a: Table,
    b: Table,
    on: str | list[str] | dict[str, str],
    how: joining.How = "inner",
    *,
    suffix: str = "",
    within: NonNegative | None = None,
) -> Table:
    """Join two Tables: put side by side the rows that have the same key.

    Args:
        a: A Table.
        b: The Table whose other columns are added.
        on: The key column, or a List of them. Where the names differ, a Record such as
            `{name_in_a = "name_in_b"}`.
        how: "inner" keeps the rows that match; "left" also those of `a` that do not, "right"
            those of `b`, and "outer" both. "semi" keeps the rows of `a` that match, and "anti"
            those that do not, and neither adds columns. With "earlier" the last key is a time,
            and each row of `a` gets the latest row of `b` that is not after it.
        suffix: What to add to the name of a column of `b` that `a` has too. Without it, such a
            column is an error.
        within: With "earlier", how much older the row of `b` may be.

    Returns:
        A Table in the order of `a`, with a row for each match. Unmatched rows of `b` come last.

    Examples:
        orders = table({shop = ("b", "a", "c"), amount = [5, 8, 2]})
        shops = table({shop = ("a", "b"), city = ("Oslo", "Lima")})
        print(merge(orders, shops, "shop"))
        print(merge(orders, shops, "shop", how = "left"))

        # Give each fault the last reading before it, if that is under a minute old.
        faults = table({machine = [1, 2, 1], t = [65, 70, 400]})
        readings = table({machine = [1, 1, 2], t = [0, 60, 30], heat = [40, 85, 51]})
        print(faults.merge(readings, ("machine", "t"), how = "earlier", within = 60))

    How it works:
        A missing key matches nothing, not even another missing key. Where keys repeat in both
        Tables, every pair of their rows is a match; the rows are counted first, and a result that
        would not fit in memory is refused.

    Keywords:
        join tables, left join, inner join, combine tables, lookup

    See also:
        group_by, vstack, isin, rename
    """
    keys = on if isinstance(on, dict) else {name: name for name in listed(on)}
    return joining.merge(a, b, keys, how, suffix, within)


@builtin(must_use=True)
def sort_by(t: Table, *keys: str | list[str], descending: bool | list[bool] = False) -> Table:
    """Put a Table's rows in the order of some of its columns.

    Args:
        t: A Table.
        keys: The columns to sort by. Each settles the ties that those before it leave.
        descending: Whether the greatest comes first: one Bool, or one for each key.

    Returns:
        A Table. Rows with equal keys keep their order, and missing keys come last.

    Examples:
        birds = read_csv("penguins.csv").select("species", "island", "body_mass_g")
        print(birds.sort_by("body_mass_g", descending = true).head(3))

        # The heaviest of each species.
        birds = read_csv("penguins.csv").select("species", "island", "body_mass_g")
        ranked = birds.sort_by("species", "body_mass_g", descending = [false, true])
        print(ranked.unique(by = "species"))

    Keywords:
        sort a table, sort rows, order by

    See also:
        sort, argsort, unique
    """
    names = listed(*keys)
    if isinstance(descending, list) and len(descending) != len(names):
        raise DalangError(
            f"`descending` has {counted(len(descending), 'Bool')} for {counted(len(names), 'key')}"
        )
    return t.take(sorted_rows(map(t.column, names), descending))


@builtin(must_use=True)
def rename(t: Table, names: dict[str, str] | Function) -> Table:
    """Give columns of a Table new names.

    Args:
        t: A Table.
        names: A Record such as `{old = "new"}`, or a function from each name to its new one.

    Returns:
        A Table with its columns in the same order.

    Examples:
        t = table({"Mass (g)" = [3750, 3800], Sex = ("male", "female")})
        print(t.rename({"Mass (g)" = "mass"}))

        print(read_csv("iris.csv").rename(name => upper(replace(name, "_", " "))).columns())

    Keywords:
        rename columns

    See also:
        columns, select
    """
    if isinstance(names, dict):
        t.select(names)  # refuses a name that it lacks
        return _renamed(t, [names.get(name, name) for name in t.columns])
    names.signature().check_call(1)  # type: ignore[attr-defined]
    return _renamed(t, [names(name) for name in t.columns])


def _renamed(t: Table, names: list[Any]) -> Table:
    if odd := [name for name in names if not isinstance(name, str)]:
        raise DalangError(f"a column's name must be a String, not {describe(odd[0])}")
    check_names(names, "drop one of them first")
    new = dict(zip(t.columns, names, strict=True))
    return Table({new[old]: x for old, x in t.columns.items()}, map(new.__getitem__, t.categorical))


@builtin(must_use=True)
def fill_missing(
    x: Table | Matrix | ColumnValues,
    value: float | bool | str | dict[str, float | bool | str] | None = None,
    *,
    method: series.Filling | None = None,
    group: Groups | None = None,
) -> Any:
    """Fill the missing cells of a column or a Table.

    Args:
        x: A Vector, a List of Strings, a Matrix or a Table.
        value: What to put in them. In a Table, a Number fills the columns of numbers, a String
            those of text, and a Record the columns that it names.
        method: Instead of a value: the "previous" or the "next" one in the column; for numbers,
            also a "linear" step from row to row between those two, or the column's "mean" or
            "median".
        group: With a method, what keeps several series apart: a value for each row, a Table of
            them, or the name of a column of `x`.

    Returns:
        A value of the same type. A cell stays missing if the method finds nothing to fill it from.

    Examples:
        v = [nan, 1, nan, nan, 7]
        print(fill_missing(v, 0), fill_missing(v, method = "previous"))
        print(fill_missing(v, method = "linear"))

        birds = read_csv("penguins.csv").select("species", "sex", "body_mass_g")
        birds = birds.fill_missing({sex = "unknown"})
        print(birds.fill_missing(method = "median", group = "species").head(4))

    How it works:
        Only "previous" uses nothing from later rows. `fit_table` needs none of this: it fills
        missing values from its training rows alone.

    Keywords:
        missing values, missing data, impute, imputation, fill nan, replace nan, fillna,
        interpolate, forward fill, null

    See also:
        drop_missing, isnan, where
    """
    if (value is None) == (method is None):
        raise DalangError("`fill_missing` takes either a value or a `method`")
    if method is None and group is not None:
        raise DalangError("`group` is only for filling by a `method`")
    if isinstance(value, dict) and not isinstance(x, Table):
        raise DalangError("a Record of values needs a Table to fill")
    groups = group_numbers(group, x.height if isinstance(x, Table) else len(x), x)

    def suits(column: Column) -> bool:
        if method is not None:
            return method in ("previous", "next") or not is_text(column)
        return is_text(column) == isinstance(value, str) or bool(missing(column).all())

    def fill(column: Column, value: Any, what: str) -> Column:
        if method is None:
            return _with_value(column, value, what)
        if not suits(column):
            raise DalangError(f'text cannot be filled by the method "{method}"')
        return series.filled(column, method, groups)

    if isinstance(x, Table):
        values = (
            value
            if isinstance(value, dict)
            else {name: value for name, column in x.columns.items() if suits(column)}
        )
        changed = {n: fill(x.column(n), v, f"the column `{n}`") for n, v in values.items()}
        return Table({**x.columns, **changed}, x.categorical)
    if x.ndim == 1:
        return fill(x, value, "this column")
    if isinstance(value, str):
        raise DalangError(f"a Matrix holds numbers, so it cannot take {describe(value)}")
    return np.array([fill(column, value, "") for column in x.T], float).T.reshape(x.shape)


def _with_value(column: Column, value: float | bool | str, what: str) -> Column:
    suited, filler = alike(column, as_column("", [value]), what, value)
    return np.where(gaps, filler, suited) if (gaps := missing(column)).any() else column
