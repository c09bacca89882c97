"""Keys: the columns by which rows are sorted, grouped and matched."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.data.lazy_polars import pl
from dalang.data.table.frames import from_series, to_series
from dalang.data.table.table import Column, Table, is_text

Rows = NDArray[np.intp]


def key_frame(keys: Iterable[Column]) -> "pl.DataFrame":
    """Its columns are named by place, since Polars reads a name such as `*` as a pattern."""
    series = [to_series(str(place), key) for place, key in enumerate(keys)]
    if not series:
        raise DalangError("at least one column is needed to tell rows apart")
    return pl.DataFrame(series)


def as_rows(indices: "pl.Series") -> Rows:
    """With -1 where there is no row."""
    if indices.has_nulls():
        indices = indices.cast(pl.Int64).fill_null(-1)
    return np.asarray(indices.to_numpy(), np.intp)


def sorted_rows(keys: Iterable[Column], descending: bool | list[bool] = False) -> Rows:
    """Equal keys keep their order, and missing ones come last."""
    frame = key_frame(keys)
    order = pl.arg_sort_by(
        frame.columns, descending=descending, nulls_last=True, maintain_order=True
    )
    return as_rows(frame.select(order).to_series())


def as_places(*keys: Column) -> tuple[int, list[Rows]] | None:
    """An array's size and each key's places in it, if the keys are whole numbers close together.

    Grouping and joining by such places takes a third of the time that hashing does.
    """
    if any(is_text(key) or not len(key) for key in keys):
        return None
    low, high = np.min([key.min() for key in keys]), np.max([key.max() for key in keys])
    if not (-(2**53) < low <= high < 2**53 and high < low + 2.0 * sum(map(len, keys))):
        return None
    places = [key.astype(np.intp) for key in keys]
    if not all(map(np.array_equal, places, keys)):
        return None
    for whole in places:
        whole -= int(low)
    return int(high) - int(low) + 1, places


def numbered(keys: Table) -> tuple[Table, Rows]:
    """The distinct keys in order, and each row's place among them. Missing is a key, the last."""
    if len(keys.columns) == 1 and (direct := as_places(*keys.columns.values())):
        size, [places] = direct
        rows = np.full(size, -1)
        rows[places] = np.arange(keys.height)
        used = rows >= 0
        return keys.take(rows[used]), places if used.all() else (used.cumsum() - 1)[places]
    frame = key_frame(keys.columns.values())
    names = frame.columns
    distinct = frame.lazy().unique().sort(names, nulls_last=True).collect()
    found = frame.join(
        distinct.with_row_index(), names, "left", nulls_equal=True, maintain_order="left"
    )
    table = Table(dict(zip(keys.columns, map(from_series, distinct), strict=True)))
    return table, as_rows(found["index"])


def first_rows(keys: Table) -> Rows:
    """Where each key first occurs."""
    frame = key_frame(keys.columns.values())
    return np.flatnonzero(frame.to_struct().is_first_distinct().to_numpy())
