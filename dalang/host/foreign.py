"""The data of Python, NumPy, SciPy, pandas and Polars, as the plain kinds that scripts have.

Nothing is imported in order to recognise it: a host that has a pandas value has loaded pandas.
"""

import datetime
import os
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.exact import first_rounded, would_round
from dalang.base.memory import check_fits
from dalang.data.table.frames import from_frame


def loaded_class(library: str, name: str) -> Any:
    """A class for `isinstance`. It matches nothing unless its library has been imported."""
    return getattr(sys.modules.get(library), name, ())


def is_frame(plain: object) -> bool:
    return any(isinstance(plain, loaded_class(name, "DataFrame")) for name in ("pandas", "polars"))


def is_sparse(plain: object) -> bool:
    return isinstance(
        plain, (loaded_class("scipy.sparse", "spmatrix"), loaded_class("scipy.sparse", "sparray"))
    )


def dense(sparse: Any) -> NDArray[Any]:
    check_fits(sparse.shape, "this sparse matrix, with its zeros written out,")
    array: NDArray[Any] = sparse.toarray()
    return array


def as_array(items: list[Any]) -> NDArray[Any] | None:
    """A list of numbers or of Bools, or of such lists with one shape. None for any other."""
    kinds = set(map(type, items))
    if kinds == {list}:
        rows = list(map(as_array, items))
        forms = {None if row is None else (row.shape, row.dtype) for row in rows}
        return np.array(rows) if len(forms) == 1 and None not in forms else None
    if not kinds:
        return None
    if kinds <= {bool, np.bool_}:
        return np.array(items, bool)
    numbers = (int, float, np.integer, np.floating)
    if all(issubclass(kind, numbers) for kind in kinds) and not kinds & {bool, np.timedelta64}:
        try:
            floats = np.array(items, float)
        except OverflowError:
            return None  # each item is then looked at alone
        if not kinds <= {float, np.float64}:
            refuse_rounding(first_rounded(floats, items.__getitem__))
        return floats
    return None


def refuse_rounding(number: object) -> None:
    if would_round(number):
        short = f"{number}" if abs(number) < 1e40 else "a whole number of over 40 digits"  # type: ignore
        raise DalangError(
            f"{short} is above 2^53, and a Number would round it",
            "give an identifier as text, with str(x) or X.astype(str); "
            "to accept the rounding, give float(x) or X.astype(float)",
        )


def as_cell(plain: object) -> object:
    """A dict may be a table's row, whose long identifiers are text as they are in a frame."""
    return str(plain) if would_round(plain) else plain


def without_times(array: NDArray[Any]) -> NDArray[Any]:
    """Dates as text and durations as seconds, as a Table has them."""
    if array.dtype.kind == "m":
        return np.asarray(array / np.timedelta64(1, "s"))
    if array.dtype.kind == "M":
        # Whole microseconds, like any finer unit, would print as a row of zeros.
        moments = array.astype("datetime64[D]" if array.dtype == "datetime64[D]" else "M8[us]")
        texts = [moment and str(moment) for moment in moments.ravel().tolist()]
        return np.array(texts, object).reshape(array.shape)
    return array


def simplified(plain: Any) -> Any:
    """A date, a Series or the like as a number, text, None or a new array. Others are unchanged."""
    if any(plain is getattr(sys.modules.get("pandas"), gap, None) for gap in ("NA", "NaT")):
        return None
    if isinstance(plain, os.PathLike):
        return os.fsdecode(plain)
    spans = loaded_class("pandas", "Interval"), loaded_class("pandas", "Period")
    if isinstance(plain, (datetime.date, datetime.time, *spans)):
        return str(plain)
    if isinstance(plain, datetime.timedelta):
        return plain.total_seconds()
    if isinstance(plain, loaded_class("decimal", "Decimal")):
        return float(plain)
    if isinstance(plain, loaded_class("polars", "LazyFrame")):
        raise DalangError("a LazyFrame cannot be used in a script", "call its collect() first")
    if isinstance(plain, loaded_class("polars", "Series")):
        return _only_column(plain.to_frame())
    if isinstance(plain, (loaded_class("pandas", "Series"), loaded_class("pandas", "Index"))):
        plain = plain.array
    if isinstance(plain, loaded_class("pandas.api.extensions", "ExtensionArray")):
        return _only_column(loaded_class("pandas", "DataFrame")({"": plain}, copy=False))
    return plain


def _only_column(frame: object) -> NDArray[Any]:
    table = from_frame(frame)
    assert table is not None
    (column,) = table.columns.values()
    return column
