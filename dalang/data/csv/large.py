"""Reading a large CSV file with Polars. On any doubt it leaves the file to `whole`."""

import io
import itertools
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
import polars as pl

from dalang.base.errors import DalangError
from dalang.data.cells import GAPS, LARGEST_EXACT
from dalang.data.csv.columns import ColumnReader, is_total_of, says_total
from dalang.data.csv.layout import CREDIT, CsvOptions, Layout
from dalang.data.csv.records import SPACES, Record
from dalang.data.csv.tidy import tidy
from dalang.data.table import Column, Table, is_text

_GAP_WORDS = GAPS - {""}
_PLAIN = re.compile(r"[-+.\deE]*", re.ASCII)
_SPACED_QUOTE = re.compile(r'\s+"')


def read_large(
    file: IO[bytes], head: list[str], layout: Layout, options: CsvOptions
) -> Table | None:
    """The Table of a UTF-8 file whose first lines are `head`, or None if it needs more care."""
    lines = head[layout.top.data_line - 1 :]
    sample = [row for row in layout.rows(lines) if not row.fault]
    if not sample or layout.separator == SPACES or not layout.separator.isascii():
        return None
    file.seek(-1, io.SEEK_END)
    if file.read() == layout.separator.encode():  # Polars overlooks a last, empty cell
        file.seek(0)
        file = io.BytesIO(file.read() + b"\n")
    if table := _read_regular(file, lines, sample, layout, options):
        return table
    file.seek(0)
    data = file.read()
    tidied, total = tidy(data, layout)
    if len(tidied) == len(data):
        return None
    sample = sample[:-1] if total and sample[-1].cells == total else sample
    table = _read_regular(io.BytesIO(tidied), lines, sample, layout, options) if sample else None
    return table if table and (total is None or is_total_of(total, table)) else None


def _read_regular(
    file: IO[bytes], lines: list[str], sample: list[Record], layout: Layout, options: CsvOptions
) -> Table | None:
    reader = ColumnReader(layout, options)
    columns = list(zip(*(row.cells for row in sample), strict=True))
    numeric = _plain_columns(columns, reader)
    if f" {layout.separator}" in (start := "".join(lines)) or " \n" in start:
        numeric = set()  # Polars does not read a number with a space after it
    has_gaps = any(not _GAP_WORDS.isdisjoint(columns[index]) for index in numeric)
    try:
        file.seek(0)
        quoted = any(b'"' in block for block in _blocks(file))
        if quoted and not _is_well_quoted(file, layout):
            return None
        frame = _parse(file, layout, numeric, options, has_gaps, quoted)
        if large := {index for index in numeric if _has_large(frame.to_series(index))}:
            numeric -= large
            frame = _parse(file, layout, numeric, options, has_gaps, quoted)
        checked = _without_empty_rows(frame, file, layout)
        if checked is None or checked.height < len(sample):
            return None
        return _to_table(checked, numeric, reader)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, DalangError):
        return None


def _is_well_quoted(file: IO[bytes], layout: Layout) -> bool:
    """Polars drops a stray quote without a word, as in `"1"2`, and panics at a last, lone one."""
    _seek_data(file, layout)
    data = np.frombuffer(file.read().removeprefix(BOM_UTF8), np.uint8)
    quotes = np.flatnonzero(data == ord('"'))
    # Every quote opens a cell, closes one, or is doubled. At an end of the file, it sees itself.
    outside = data.take(np.concatenate([quotes[::2] - 1, quotes[1::2] + 1]), mode="clip")
    borders = list(f'"\r\n{layout.separator}'.encode())
    return not len(quotes) % 2 and bool(np.isin(outside, borders).all())


def _plain_columns(columns: list[tuple[str, ...]], reader: ColumnReader) -> set[int]:
    """The columns that Polars may read as numbers, to judge by the first rows."""
    plain = set()
    for index, (name, cells) in enumerate(zip(reader.layout.names, columns, strict=True)):
        filled = "".join(itertools.filterfalse(GAPS.__contains__, cells))
        if filled.isdecimal() and max(map(len, cells)) < 16 and name not in reader.options.text:
            column = None  # short whole numbers prove no decimal mark, and cannot be text
        else:
            column = reader.read(name, cells)
        text = isinstance(column, np.ndarray) and is_text(column)
        if filled and not text and _PLAIN.fullmatch(filled):
            plain.add(index)
    unsure = reader.layout.separator == ";" and not reader.proved and not reader.options.decimal
    return set() if unsure or "," in (reader.options.decimal, *reader.proved) else plain


def _read(file: IO[bytes], layout: Layout, **options: Any) -> pl.DataFrame:
    file.seek(0)
    return pl.read_csv(file, has_header=False, skip_lines=layout.top.data_line - 1, **options)


def _parse(
    file: IO[bytes],
    layout: Layout,
    numeric: set[int],
    options: CsvOptions,
    has_gaps: bool,
    quoted: bool,
) -> pl.DataFrame:
    schema = {
        f"column_{index}": pl.Float64 if index in numeric else pl.String
        for index in range(max(layout.lengths))
    }
    dialect = {"separator": layout.separator, "quote_char": '"' if quoted else None}
    if not has_gaps or options.text:  # looking for gaps in every cell takes time
        try:
            return _read(file, layout, **dialect, schema=schema)
        except pl.exceptions.ComputeError:
            if options.text:
                raise
    return _read(file, layout, **dialect, schema=schema, null_values=list(_GAP_WORDS))


def _has_large(column: pl.Series) -> bool:
    return any(
        isinstance(x, float) and abs(x) >= LARGEST_EXACT for x in (column.min(), column.max())
    )


def _without_empty_rows(
    frame: pl.DataFrame, file: IO[bytes], layout: Layout
) -> pl.DataFrame | None:
    """Polars fills short and empty rows with nulls, so rows that end in one are looked at again."""
    width = len(layout.names)
    if any(frame.to_series(index).count() for index in range(width, frame.width)):
        return None
    last = frame.to_series(width - 1)
    may_be_blank = isinstance(least := last.min(), str) and least < "!"
    if not last.has_nulls() and not may_be_blank:
        return frame
    doubtful = (last.str.strip_chars() == "").fill_null(True) if may_be_blank else last.is_null()
    if not doubtful.any() or _are_whole(frame, file, layout):
        return frame
    lines = _read(file, layout, separator="\x1f", quote_char=None, schema={"line": pl.String})[
        "line"
    ]
    if len(lines) != frame.height:
        return None
    suspects = lines.filter(doubtful).fill_null("")
    blank = suspects.str.strip_chars(f" \t{layout.separator}" + '"' * (width > 1)) == ""
    filled = suspects.filter(~blank).str.replace_all('"[^"]*"', "")
    counts = filled.str.count_matches(layout.separator, literal=True).unique().to_list()
    if any(count + 1 not in layout.lengths for count in counts):
        return None
    if not blank.any():
        return frame
    empty = doubtful.scatter(doubtful.arg_true(), blank)
    credited = lines.filter(empty.shift(fill_value=False)).str.contains(CREDIT).any()
    return None if credited else frame.filter(~empty)


def _are_whole(frame: pl.DataFrame, file: IO[bytes], layout: Layout) -> bool:
    """Whether each row holds a number, and the file has every separator that it should."""
    gaps = (np.isnan(column.to_numpy()) for column in frame if column.dtype.is_float())
    if all(bare.any() for bare in itertools.accumulate(gaps, np.logical_and)):
        return False
    _seek_data(file, layout)
    missing = frame.height * (frame.width - 1)  # Polars has refused any row with too many
    for block in _blocks(file):
        if b'"' in block:
            return False
        missing -= int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(layout.separator)))
    return not missing


def _seek_data(file: IO[bytes], layout: Layout) -> None:
    file.seek(0)
    for _ in range(layout.top.data_line - 1):
        file.readline()


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: file.read(1 << 18), b"")


def _with_decimal_commas(texts: dict[str, pl.Series], reader: ColumnReader) -> dict[str, Column]:
    """The columns of plain numbers such as `1,5`, if the first rows showed that decimal mark."""
    layout, options = reader.layout, reader.options
    if options.decimal != "," and reader.proved != {","}:
        return {}
    columns = {}
    for index, name in enumerate(layout.names):
        if name in texts and index in layout.top.number_columns and name not in options.text:
            cells = texts[name]
            numbers = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
            odd = cells.filter(numbers.is_null() | cells.str.contains(".", literal=True))
            if odd.is_in(list(GAPS)).all() and not _has_large(numbers):
                columns[name] = numbers.to_numpy()
    return columns


def _is_irregular(cells: list[str]) -> bool:
    """Polars and Python's reader differ on carriage returns, and on quotes after a space."""
    joined = "".join(cells)
    return "\r" in joined or ('"' in joined and any(map(_SPACED_QUOTE.match, cells)))


def _to_table(frame: pl.DataFrame, numeric: set[int], reader: ColumnReader) -> Table | None:
    names = reader.layout.names
    series = dict(zip(names, frame.get_columns(), strict=False))
    others = ((name, series[name]) for index, name in enumerate(names) if index not in numeric)
    texts = {name: cells.fill_null("") if cells.has_nulls() else cells for name, cells in others}
    commas = _with_decimal_commas(texts, reader)
    texts = {name: column for name, column in texts.items() if name not in commas}
    distinct = {name: column.unique() for name, column in texts.items()}
    listed = {name: cells.to_list() for name, cells in distinct.items()}
    if any(map(_is_irregular, listed.values())):
        return None
    if says_total(str(cell).strip() for cell in frame.row(-1) if cell is not None):
        return None
    # Python reads each different cell once, and Polars says where it stands.
    meanings = reader.read_all(listed.items())
    columns = {
        name: meanings[name][column.cast(pl.Enum(distinct[name])).to_physical().to_numpy()]
        for name, column in texts.items()
    }
    # A column that began with numbers and ends as text may hold a comment or a second header.
    top = reader.layout.top
    for index, (name, head) in enumerate(zip(names, top.header or names, strict=False)):
        if index in top.number_columns and name in columns and is_text(columns[name]):
            remarks = distinct[name].str.contains(r"^\s*[#\ufeff]") | (distinct[name] == head)
            if name not in reader.options.text or remarks.any():
                return None
    if (numeric and "," in reader.proved) or (commas and "." in reader.proved):
        return None
    columns |= {names[index]: series[names[index]].to_numpy() for index in numeric}
    columns |= commas
    return Table({name: columns[name] for name in names})
