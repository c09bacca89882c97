"""Reading what is said of each row: its `time`, its `group` and its weight."""

import contextlib
import re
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

# NumPy would also read "now", and any run of digits as a year, which overflows.
_STARTS_WITH_YEAR = re.compile(r"\s*\d{4}(-|$)")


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
    weights = _cells(X, "sample_weight", given, used)
    if is_text(weights) or not ((weights >= 0) & (weights < np.inf)).all():
        raise DalangError("`sample_weight` must hold finite numbers, 0 or more")
    return weights.astype(float)


def _key(X: Value, name: str, given: Value, used: Column | None) -> NDArray[Any]:
    if not is_text(cells := _cells(X, name, given, used)):
        return cells
    if name == "time":
        return _dates(cells)
    numbers: dict[str, int] = {}  # NumPy's own text would give each cell the longest one's room
    return np.array([numbers.setdefault(cell, len(numbers)) for cell in cells.tolist()], np.intp)


def _cells(X: Value, name: str, given: Value, used: Column | None) -> Column:
    column = _column(X, name, given)
    if used is None:
        used = np.ones(len(column), bool)
    elif len(used) != len(column):
        raise DalangError(f"X has {counted(len(used), 'row')}, but `{name}` has {len(column)}")
    if (gaps := missing(column) & used).any():
        raise DalangError(
            f"`{name}` is missing at row {gaps.argmax()}", "drop_missing(table) drops such rows"
        )
    return column[used]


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
    if all(map(_STARTS_WITH_YEAR.match, texts.tolist())):
        # NumPy warns as it applies a time zone.
        with contextlib.suppress(ValueError), warnings.catch_warnings(action="ignore"):
            return texts.astype("datetime64[us]")
    raise DalangError(
        "`time` holds text that is not all dates such as 2024-12-31",
        "parse_dates makes numbers of dates in other forms, and number(column) of digits",
    )
