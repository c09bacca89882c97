"""Keys: the columns by which rows are sorted, grouped and matched."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.data.lazy_polars import pl
from dalang.data.table.frames import from_series, to_series
from dalang.data.table.table import Column, Table, is_text

Rows = NDArray[np.intp]

_FIRST_BITS = 16  # such a table stays in the cache, and most columns have fewer keys
_GOLDEN = 0x9E3779B97F4A7C15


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
    """An array's size and a place in it for each distinct key, if all are numbers.

    Grouping and joining by such places takes a third of the time that Polars does.
    """
    if any(is_text(key) or not len(key) for key in keys):
        return None
    low, high = np.min([key.min() for key in keys]), np.max([key.max() for key in keys])
    if np.isnan(low):
        return None
    if -(2**53) < low <= high < 2**53 and high < low + 2.0 * sum(map(len, keys)):
        places = [key.astype(np.intp) for key in keys]
        if all(map(np.array_equal, places, keys)):
            for whole in places:
                whole -= int(low)
            return int(high) - int(low) + 1, places
    numbers = np.concatenate(keys, dtype=float)
    numbers += 0  # -0 becomes 0
    size, hashed = _hashed(numbers.view(np.uint64), _FIRST_BITS, _GOLDEN)
    return size, np.split(hashed, np.cumsum([len(key) for key in keys[:-1]], dtype=int))


def _hashed(keys: NDArray[np.uint64], bits: int, factor: int) -> tuple[int, Rows]:
    """Multiplicative hashing. The keys that find their place taken go on to a further table."""
    places = keys * np.uint64(factor)
    places >>= np.uint64(64 - bits)
    rows, table = places.view(np.intp), np.empty(1 << bits, np.uint64)
    table[rows] = keys
    lost = np.flatnonzero(table.take(rows) != keys)
    if not len(lost):
        return len(table), rows
    size, further = _hashed(keys[lost], len(lost).bit_length() + 1, factor * _GOLDEN % 2**64)
    rows[lost] = len(table) + further
    return len(table) + size, rows


def numbered(keys: Table) -> tuple[Table, Rows]:
    """The distinct keys in order, and each row's place among them. Missing is a key, the last."""
    if len(columns := [*keys.columns.values()]) == 1 and (direct := as_places(*columns)):
        size, [places] = direct
        rows = np.full(size, -1)
        rows[places] = np.arange(keys.height)
        used = np.flatnonzero(rows >= 0)
        used = used[np.argsort(columns[0][rows[used]])]
        ranks = np.empty(size, np.intp)
        ranks[used] = np.arange(len(used))
        return keys.take(rows[used]), ranks.take(places)
    frame = key_frame(columns)
    names = frame.columns
    distinct = frame.lazy().unique().sort(names, nulls_last=True).collect()
    found = frame.join(
        distinct.with_row_index(), names, "left", nulls_equal=True, maintain_order="left"
    )
    table = Table(
        dict(zip(keys.columns, map(from_series, distinct), strict=True)), keys.categorical
    )
    return table, as_rows(found["index"])


def first_rows(keys: Table) -> Rows:
    """Where each key first occurs."""
    frame = key_frame(keys.columns.values())
    return np.flatnonzero(frame.to_struct().is_first_distinct().to_numpy())
