"""The distinct elements or rows of a value, and how often each occurs."""

from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.builtins.arguments import listed
from dalang.builtins.arrays.search import refuse_traced, sort
from dalang.builtins.tables.table_type import ColumnValues
from dalang.data.table import grouping
from dalang.data.table.keys import first_rows
from dalang.data.table.table import Table
from dalang.interp.binding.parameters import Elements
from dalang.interp.binding.registry import builtin

CHAPTER = "Arrays and mathematics"

Names = str | list[str] | None


def _keys(t: Table, by: Names) -> Table:
    return t if by is None else t.select(listed(by))


def _refuse_names(by: Names) -> None:
    if by is not None:
        raise DalangError("`by` names columns, so it needs a Table")


@builtin(must_use=True)
def unique(x: Table | Elements | list[str | None], by: Names = None) -> Any:
    """Give each distinct element once, or drop the duplicate rows of a Table.

    Args:
        x: An array, a List of Numbers or of Strings, or a Table.
        by: For a Table, the column or columns to compare. Left out, all are compared.

    Returns:
        A sorted Vector, or a sorted List of Strings, where a missing element (NaN or `none`) comes
        last, once. For a Table, the first row of each kind, in the Table's own order.

    Examples:
        print(unique([3, 1, 3, 2, 1]))
        print(unique(split("abracadabra", "")))

        # Repeated rows would flatter a test score.
        sites = read_csv("phishing.csv")
        print(rows(sites), rows(unique(sites)))

    Keywords:
        remove duplicates, drop duplicates, deduplicate, distinct

    See also:
        counts, sort, index_of, group_by
    """
    if isinstance(x, Table):
        return x.take(first_rows(_keys(x, by)))
    _refuse_names(by)
    if isinstance(x, list):
        return sort(list(set(x)))
    refuse_traced("unique", x)
    return np.unique(x)


@builtin(must_use=True)
def counts(x: Table | ColumnValues, by: Names = None) -> Table:
    """Count how often each value occurs.

    Args:
        x: A Vector, a List of Strings or a Table.
        by: For a Table, the column or columns whose values are counted. Left out, whole rows are.

    Returns:
        A Table of each `value`, or each key under its own names, with its `count`. The most common
        comes first, and equally common ones are sorted. Missing values are counted too.

    Examples:
        print(counts(split("abracadabra", "")))

        print(read_csv("penguins.csv").counts(("species", "island")))

    Keywords:
        value counts, frequency, class distribution

    See also:
        unique, group_by, histogram
    """
    if isinstance(x, Table):
        return grouping.counts(_keys(x, by))
    _refuse_names(by)
    return grouping.counts(Table({"value": x}))
