"""A Parquet, CSV or .npy file of any size, a piece at a time."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.data.csv.options import CsvOptions
from dalang.data.csv.pieces import csv_pieces
from dalang.data.csv.rows import is_live
from dalang.data.formats import arrays, formats, sources
from dalang.data.formats.recognising import NPY, PARQUET, Format, format_of
from dalang.data.table.table import Table

CELLS = 1 << 21
"""About how many a piece holds."""

Piece: TypeAlias = Table | NDArray[Any]


class Share(NamedTuple):
    """Which of so many equal parts of the rows is wanted."""

    place: int = 0
    parts: int = 1

    def of(self, count: int) -> range:
        return range(count * self.place // self.parts, count * (self.place + 1) // self.parts)


def format_at(path: Path) -> Format | None:
    if is_live(path):  # a look would use its first bytes up
        return None
    with sources.reading(path) as file:
        return format_of(file.peek())


def pieces(path: Path, options: CsvOptions, share: Share) -> Iterator[tuple[int, Piece]]:
    """Each piece of a share, with its first row. Only of a CSV file is the rest read too."""
    if (found := format_at(path)) not in (NPY, PARQUET):
        return _of_csv(path, options, share)
    if replace(options, missing=CsvOptions.missing) != CsvOptions():
        raise DalangError(f"{path} is {found.noun}, which takes no option but `missing`")
    if found is NPY:
        return spans(*arrays.npy_rows(path, options.missing.of("")), share)
    return spans(*formats.parquet_rows(path, options.missing), share)


def spans(shape: tuple[int, ...], read: arrays.Reader, share: Share) -> Iterator[tuple[int, Any]]:
    rows, step = share.of(shape[0]), max(1, CELLS // max(1, math.prod(shape[1:])))
    return ((start, read(start, min(start + step, rows.stop))) for start in rows[::step])


def _of_csv(path: Path, options: CsvOptions, share: Share) -> Iterator[tuple[int, Table]]:
    start = 0
    for table in csv_pieces(path, options, CELLS):
        if rows := share.of(table.height):
            yield start + rows.start, table.take(slice(rows.start, rows.stop))
        start += table.height
