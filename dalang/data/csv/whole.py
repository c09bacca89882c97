"""Reading a whole CSV file as a Table."""

import contextlib
import csv
import dataclasses
import functools
import io
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dalang.base import forks
from dalang.base.exact import LARGEST_EXACT
from dalang.data.csv.columns import ColumnType, column_types, settle
from dalang.data.csv.layout import Layout, take_head
from dalang.data.csv.mending import has_padded_number, mended, separator_for_polars, single_spaced
from dalang.data.csv.options import CsvOptions
from dalang.data.csv.records import SPACES, Record
from dalang.data.csv.sieve import Sieve, adds_up, bad_grid_row, bad_row, says_total
from dalang.data.formats import sources
from dalang.data.lazy_polars import pl
from dalang.data.table.table import Column, Table, is_text


def read_csv(path: Path, options: CsvOptions) -> Table:
    name = sources.source_name(path)
    with sources.reading(path) as stream:
        file, data = sources.as_utf8(stream, name, options.encoding)
        with contextlib.closing(sources.text_lines(file, name, "utf_8")) as lines:
            head = take_head(lines, options.skip)
            layout = Layout(head, name, options)
            if forks.is_lost("Polars"):
                return _without_polars(itertools.chain(head, lines), layout)
        table = table_below(data, sieve := Sieve(layout), Above(column_types(layout)), file)
    if table is None:
        return _without_polars(head, layout)
    sieve.note()
    return table


@dataclasses.dataclass
class Above:
    """What the rows above a part of a file have shown, and where that part lies."""

    types: list[ColumnType]
    lines: int = 0
    ends: bool = True
    rows: int = 0
    sums: Counter[int] = dataclasses.field(default_factory=Counter)

    def with_rows(self, table: Table) -> tuple[int, Any]:
        columns = enumerate(table.columns.values())
        sums = {i: self.sums[i] + float(np.nansum(x)) for i, x in columns if not is_text(x)}
        return self.rows + table.height, Counter(sums)


def table_below(
    data: sources.Bytes, sieve: Sieve, above: Above, file: IO[bytes] | None = None
) -> Table | None:
    """The rows under the heading that `data` starts with, if there are any."""
    layout, start = sieve.layout, 0
    for _ in range(layout.data_line - 1):
        start = data.find(b"\n", start) + 1
    if layout.dialect.separator == SPACES and data.find(layout.dialect.quote.encode(), start) < 0:
        file, data = None, single_spaced(data)
    sound, last = mended(file or io.BytesIO(data), data, sieve, above.lines)
    if last is None:
        return None
    read = functools.partial(_parsed, sound, data, layout, above.types)
    if above.ends:
        return _without_total(read, last, sieve, above)
    above.rows, above.sums = above.with_rows(table := read(slice(None)))
    return table


def table_from_cells(rows: Iterable[Sequence[str]], source: str, options: CsvOptions) -> Table:
    """The table in a grid of text cells, such as a sheet's, found and typed as a CSV file's is.

    An empty cell is "". Notes are printed, and messages count the grid's rows from 1.
    """
    text = io.StringIO(newline=None)
    csv.writer(text, lineterminator="\n").writerows(row if any(row) else () for row in rows)
    text.seek(0)
    head = take_head(text, options.skip)
    layout = Layout(head, source, dataclasses.replace(options, separator=","))
    return _without_polars(itertools.chain(head, text), layout, bad_grid_row)


def _without_total(
    read: Callable[[slice], Table], last: Record | None, sieve: Sieve, above: Above
) -> Table:
    if last and says_total(last.cells):
        rows, sums = above.with_rows(table := read(slice(-1)))
        if rows > 1 and adds_up(last.cells, sums, sieve.layout):
            sieve.leave_out(last)
            return table
    return read(slice(None))


class _Cells(NamedTuple):
    """Cells that await their column's type: each different one, and which stands in each row."""

    listed: list[str]
    places: NDArray[Any]

    def values(self, column: ColumnType, source: str) -> Column:
        try:
            values = [*map(column.converter(), self.listed)]
        except ValueError as error:
            raise column.misfit(error.args[0], source) from None
        kind = bool if {*map(type, values)} == {bool} else float
        return np.array(values, object if column.kind == "text" else kind).take(self.places)


def _without_polars(
    lines: Iterable[str], layout: Layout, refusal: Callable[[Record, Layout], Exception] = bad_row
) -> Table:
    """For cells that are in Python already, and for a forked process that has lost Polars."""
    below, sieve = itertools.islice(lines, layout.data_line - 1, None), Sieve(layout)
    records = [*sieve.rows(layout.dialect.records(below, layout.data_line))]
    if bad := next((row for row in records if row.fault), None):
        raise refusal(bad, layout)

    def read(rows: slice) -> Table:
        types, cells = column_types(layout), []
        for index, column in enumerate(types):
            seen: dict[str, int] = {}
            places = [seen.setdefault(row.cells[index], len(seen)) for row in records[rows]]
            cells.append(_Cells([*seen], np.array(places, int)))
            column.see(seen)
        return _table(types, dict(enumerate(cells)), {}, layout)

    table = _without_total(read, records[-1] if records else None, sieve, Above([]))
    sieve.note()
    return table


def _table(
    types: list[ColumnType], cells: dict[int, _Cells], numbers: dict[int, Column], layout: Layout
) -> Table:
    settle(types, layout)
    return Table(
        {
            column.name: numbers[i] if i in numbers else cells[i].values(column, layout.source)
            for i, column in enumerate(types)
        }
    )


def _parsed(
    file: IO[bytes], data: sources.Bytes, layout: Layout, types: list[ColumnType], rows: slice
) -> Table:
    """Polars cuts the cells, and reads the plain numbers. The column's rule reads all the rest."""
    sample = [row.cells for row in Sieve(layout).rows(layout.sample) if not row.fault][rows]
    for column, first in zip(types, zip(*sample, strict=True), strict=False):
        column.see(first)
    plain = {i: c for i, c in enumerate(types) if c.kind == "number" and c.marks}
    mark = "," if any(column.marks == [","] for column in plain.values()) else "."
    trusted = [mark], [".", ","] * (mark == "." and layout.dialect.separator != ";")
    floats = {i for i, c in plain.items() if "marked" in c.some and c.marks in trusted}
    wholes = {i for i, c in plain.items() if "marked" not in c.some}
    schema = dict.fromkeys(floats, pl.Float64()) | dict.fromkeys(wholes, pl.Int64())
    gaps = {str(i): max(types[i].gaps) for i in schema if any(types[i].gaps)}

    def cut(wanted: Sequence[int], kinds: Any = None, **options: Any) -> "dict[int, pl.Series]":
        if not wanted:
            return {}
        file.seek(0)
        frame = pl.read_csv(
            file,
            has_header=False,
            columns=wanted,
            skip_lines=layout.data_line - 1,
            separator=separator_for_polars(layout),
            quote_char=layout.dialect.quote,
            schema={str(i): (kinds or {}).get(i, pl.String) for i in range(layout.length)},
            decimal_comma=mark == ",",
            **options,
        )
        return dict(zip(wanted, frame[rows], strict=True))

    try:
        read, unread = cut(range(len(types)), schema, null_values=gaps or None), set[int]()
    except pl.exceptions.ComputeError:  # some cell is no plain number; it will be a null
        read = cut(range(len(types)), schema, ignore_errors=True)
        unread = {index for index in schema if read[index].has_nulls()}
    numbers = {index: np.asarray(read.pop(index).to_numpy(), float) for index in schema}
    unread |= {
        i for i, x in numbers.items() if np.fmax.reduce(np.abs(x), initial=0) >= LARGEST_EXACT
    }
    # Polars also reads 00501 as 501, and 1.234 as it does 1,234.
    misread = dict.fromkeys(floats if mark == "," and data.find(b".") >= 0 else (), r"\.")
    misread |= dict.fromkeys(wholes if wholes and has_padded_number(data) else (), r"^\s*0\d\d")
    cells, left = {}, {}
    for index, written in (read | cut(sorted({*unread, *misread}))).items():
        if index in numbers:
            left[index] = ~(np.abs(numbers[index]) < LARGEST_EXACT)
            if index in misread:
                left[index] |= written.str.contains(misread[index]).fill_null(False).to_numpy()
        cells[index] = _coded(written.filter(left[index]) if index in left else written)
        types[index].see(cells[index].listed)
    settle(types, layout)
    # Later rows may have made a column text, or shown that its mark is not the one assumed.
    changed = [i for i in numbers if types[i].kind != "number"]
    for index, written in cut(
        sorted({*changed, *(i for i in floats if types[i].mark != mark)})
    ).items():
        del numbers[index]
        cells[index] = _coded(written)
        types[index].see(cells[index].listed)
    for index, values in numbers.items():
        if index in left:
            values = values.copy()
            values[left[index]] = cells[index].values(types[index], layout.source)
        numbers[index] = types[index].missing.as_nan(values)
    return _table(types, cells, numbers, layout)


def _coded(cells: "pl.Series") -> _Cells:
    cells = cells.fill_null("")
    listed = cells.unique(maintain_order=True)
    places = np.arange(len(cells))
    if len(listed) < len(cells):
        places = cells.cast(pl.Enum(listed)).to_physical().to_numpy()
    return _Cells([*map(str.strip, listed.to_list())], places)
