"""Reading what is said of each row: its `time`, its `group` and its weight."""

import warnings
from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.splits import RowKeys
from dalang.base.wording import counted
from dalang.builtins.tables.table_type import column_of
from dalang.data.table.table import Column, Table, is_text, missing
from dalang.interp.binding.parameters import Accepts
from dalang.interp.values.arrays import Array
from dalang.interp.values.printing import describe
from dalang.interp.values.types import List, Value

RowKey: TypeAlias = Annotated[Value, Accepts("a Vector, a List or a column's name", lambda x: x)]


def row_keys(X: Value, time: Value, group: Value, used: Column | None = None) -> RowKeys:
    """The keys of X's rows, or of those that a mask marks as `used`."""
    given = {"time": time, "group": group}
    return RowKeys(**{name: _key(X, name, x, used) for name, x in given.items() if x is not None})


def weights_of_rows(
    X: Value, given: Value, used: Column | None = None
) -> NDArray[np.float64] | None:
    """The `sample_weight` of X's rows, or of those that a mask marks as `used`."""
    if given is None:
        return None
    weights = _key(X, "sample_weight", given, used)
    if weights.dtype.kind == "U" or not ((weights >= 0) & (weights < np.inf)).all():
        raise DalangError("`sample_weight` must hold finite numbers, 0 or more")
    return weights.astype(float)


def _key(X: Value, name: str, given: Value, used: Column | None) -> NDArray[Any]:
    column = _column(X, name, given)
    if used is None:
        used = np.ones(len(column), bool)
    elif len(used) != len(column):
        raise DalangError(f"X has {counted(len(used), 'row')}, but `{name}` has {len(column)}")
    if (gaps := missing(column) & used).any():
        raise DalangError(
            f"`{name}` is missing at row {gaps.argmax()}", "drop_missing(table) drops such rows"
        )
    if not is_text(column := column[used]):
        return column
    return _dates(column) if name == "time" else column.astype(str)


def _column(X: Value, name: str, given: Value) -> Column:
    if isinstance(given, str) and isinstance(X, Table):
        return X.column(given)
    if isinstance(given, str):
        raise DalangError(
            f"`{name}` names a column, but X is {describe(X)}, not a Table",
            f"give a value for each row, as in {name} = table[{given!r}]".replace("'", '"'),
        )
    if not isinstance(given, Array | List):
        raise DalangError(
            f"`{name}` must be a Vector, a List or a column's name, but it is {describe(given)}"
        )
    return column_of(name, given, 1)


def _dates(texts: Column) -> NDArray[Any]:
    """Text is never sorted as text, which would put 01/02/2021 before 31/12/2020."""
    try:
        with warnings.catch_warnings(action="ignore"):  # NumPy warns as it applies a time zone
            dates = texts.astype(str).astype("datetime64[us]")
    except ValueError:
        dates = None
    if dates is None or np.isnat(dates).any():
        raise DalangError(
            "`time` holds text that is not all dates such as 2024-12-31",
            "parse_dates makes numbers of dates in other forms",
        )
    return dates
