"""Turning Polars and pandas frames into Tables, and back."""

import sys
from decimal import Decimal
from typing import Any, cast

import numpy as np

from dalang.base import forks
from dalang.base.errors import DalangError
from dalang.base.exact import first_rounded, would_round
from dalang.data.lazy_polars import pl
from dalang.data.table.missing import NOTHING_DECLARED, Marks, Missing
from dalang.data.table.table import Column, Table, is_text


def from_frame(frame: object) -> Table | None:
    """A copy of a Polars or pandas frame as a Table, or None for any other object."""
    # Another thread may be halfway through importing either.
    for library, convert in (("polars", from_polars), ("pandas", _from_pandas)):
        if isinstance(frame, getattr(sys.modules.get(library), "DataFrame", ())):
            return convert(cast(Any, frame))
    return None


def from_polars(frame: "pl.DataFrame", missing: Missing = NOTHING_DECLARED) -> Table:
    forks.require("Polars")
    return Table({series.name: _polars_column(series, missing.of(series.name)) for series in frame})


def from_series(series: "pl.Series") -> Column:
    return _polars_column(series, Marks())


def _polars_column(series: "pl.Series", marks: Marks) -> Column:
    dtype = series.dtype
    if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
        raise DalangError(f"the column `{series.name}` holds {dtype}, which a Table cannot")
    if dtype == pl.Boolean:
        return (series.cast(pl.Float64) if series.has_nulls() else series).to_numpy(writable=True)
    if dtype == pl.Duration:
        return marks.as_nan(series.dt.total_seconds(fractional=True).to_numpy())
    if dtype.is_float():  # a copy: the frame may wrap the host's array
        return marks.as_nan(series.to_numpy()).astype(float)
    if dtype.is_numeric() or dtype == pl.Null:
        numbers = marks.as_nan(series.cast(pl.Float64).to_numpy(writable=True))
        if first_rounded(numbers, series.item) is None:
            return numbers
    texts = series.cast(pl.String).to_numpy()
    return np.where(marks.places(texts), np.array(None), texts) if marks else texts


def _from_pandas(frame: Any) -> Table:
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)  # a named index is data
    columns = {str(name): _pandas_column(series) for name, series in frame.items()}
    if len(columns) < frame.shape[1]:
        raise DalangError("two columns of this frame have the same name")
    declared = (str(name) for name, dtype in frame.dtypes.items() if dtype == "category")
    return Table(columns, [name for name in declared if columns[name].dtype == float])


def _pandas_column(series: Any) -> Column:
    if series.dtype == np.float64:
        return np.array(series.to_numpy())
    if series.dtype == "category":
        series = series.astype(object)
    if series.dtype.kind == "O":
        texts: Column = series.to_numpy(object, copy=True, na_value=None)
        if {*map(type, texts.tolist())} - {type(None)} == {str}:
            return texts
        series = series.astype(object)
        if any(map(would_round, texts.tolist())):
            return _pandas_texts(series)
        series = series.map(lambda cell: float(cell) if isinstance(cell, Decimal) else cell)
        series = series.convert_dtypes()
    kind = series.dtype.kind
    if kind == "m":
        series = series.dt.total_seconds()
    if kind in "fiubm":
        numbers: Column = series.to_numpy(float, copy=True, na_value=np.nan)
        if kind == "b" and not series.hasnans:
            return numbers.astype(bool)
        if kind not in "iu" or first_rounded(numbers, series.array.__getitem__) is None:
            return numbers
    return _pandas_texts(series)


def _pandas_texts(series: Any) -> Column:
    cells = zip(series.tolist(), series.isna().tolist(), strict=True)
    return np.array([None if gap else str(cell) for cell, gap in cells], object)


def to_series(name: str, column: Column) -> "pl.Series":
    """With nulls where the column has gaps."""
    if is_text(column):
        return pl.Series(name, column.tolist(), pl.String)
    return pl.Series(name, column, nan_to_null=True)


def to_polars(table: Table) -> "pl.DataFrame":
    return pl.DataFrame([to_series(name, column) for name, column in table.columns.items()])
