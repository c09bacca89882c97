"""Parsing a large CSV file with Polars."""

import io
from typing import Any, cast

import numpy as np
import polars as pl

from dalang.data.csv.guess import Guess
from dalang.data.csv.parsed import Cells, Parsed
from dalang.data.csv.quick import Source, places_of, read_quickly
from dalang.data.table.cells import GAPS
from dalang.data.table.table import Column, Table, rows_of_gaps

_WORTH_CODING = 4000  # rows
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))


def read_large(source: Source) -> Table | None:
    file = source.file
    file.seek(-1, io.SEEK_END)
    if file.read() == source.layout.separator.encode():  # Polars overlooks a last, empty cell
        file.seek(0)
        source = source._replace(file=io.BytesIO(file.read() + b"\n"))
    return read_quickly(source, _parse)


def _parse(source: Source, guess: Guess, quoted: bool) -> Parsed | None:
    width = len(source.layout.names)
    try:
        frame = _read_cells(source, guess, quoted)
        columns = frame.get_columns()
        if not frame.height or any(padding.count() for padding in columns[width:]):
            return None
        parsed = _converted(columns[:width], guess)
        if (empty := _empty_rows(parsed, source, quoted)) is None or len(empty) == frame.height:
            return None
        if len(empty):
            kept = frame[np.delete(np.arange(frame.height), empty)]
            return _converted(kept.get_columns()[:width], guess)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise ValueError("the file is not as expected") from error
    return parsed


def _read(source: Source, **options: Any) -> pl.DataFrame:
    source.file.seek(0)
    skipped = source.layout.top.data_line - 1
    return pl.read_csv(source.file, has_header=False, skip_lines=skipped, **options)


def _read_cells(source: Source, guess: Guess, quoted: bool) -> pl.DataFrame:
    layout = source.layout
    numbers, words = (guess.numbers, guess.gaps - {""}) if guess.strict else (frozenset(), set())
    if words and (source.options.text or len(layout.lengths) > 1):
        raise ValueError("Polars would also take these words out of text and of padding")
    kinds = dict.fromkeys(numbers, pl.Float64()) | dict.fromkeys(guess.wholes, pl.UInt32())
    commas = bool(numbers) and guess.decimal == ","
    frame = _read(
        source,
        separator=layout.separator,
        quote_char='"' if quoted else None,
        schema={f"column_{i}": kinds.get(i, pl.String) for i in range(max(layout.lengths))},
        null_values=list(words) or None,
        decimal_comma=commas,
    )
    if commas and (points := _count(".", source)) and points != _count_in_text(".", frame):
        raise ValueError("Polars would read 1.234 as it does 1,234")
    return frame


def _count(mark: str, source: Source) -> int:
    codes = (np.frombuffer(block, np.uint8) for block in source.blocks())
    return sum(int(np.count_nonzero(block == ord(mark))) for block in codes)


def _count_in_text(mark: str, frame: pl.DataFrame) -> int:
    counts = frame.select(pl.col(pl.String).str.count_matches(mark, literal=True).sum())
    return sum(column.item() for column in counts)


def _converted(columns: list[pl.Series], guess: Guess) -> Parsed:
    return [
        _numbers(column, guess.decimal) if index in guess.numbers else _cells(column)
        for index, column in enumerate(columns)
    ]


def _numbers(column: pl.Series, decimal: str) -> Column | Cells:
    if column.dtype == pl.String:
        cells = column.str.strip_chars(" ")
        plain = cells if decimal == "." else cells.str.replace_many({",": ".", ".": ","})
        numbers = plain.cast(pl.Float64, strict=False)
        if not cells.filter(numbers.is_null()).is_in(list(GAPS)).all():
            return _cells(column)
        column = numbers
    return np.asarray(column.to_numpy(), float)


def _cells(column: pl.Series) -> Cells:
    if column.has_nulls():
        column = column.fill_null("")
    if len(column) < _WORTH_CODING or 4 * cast(int, column.approx_n_unique()) > len(column):
        return Cells(column.to_list())
    distinct = column.unique()
    return Cells(distinct.to_list(), column.cast(pl.Enum(distinct)).to_physical().to_numpy())


def _empty_rows(parsed: Parsed, source: Source, quoted: bool) -> Column | None:
    """Polars fills short and empty rows with gaps, so rows that end in one are looked at again.

    None if a row has the wrong number of cells.
    """
    layout, doubtful = source.layout, _blanks(parsed[-1])
    if not len(rows := doubtful.nonzero()[0]):
        return rows
    numbers = [column for column in parsed if not isinstance(column, Cells)]
    all_cuts = len(doubtful) * (max(layout.lengths) - 1)  # Polars refuses a row with too many
    if numbers and not len(rows_of_gaps(numbers)) and _count_cuts(source, quoted) == all_cuts:
        return rows[:0]
    lines = _read(source, separator="\x1f", quote_char=None, schema={"line": pl.String})["line"]
    if len(lines) != len(doubtful):
        return None
    suspects = lines.gather(rows).fill_null("")
    blank = suspects.str.strip_chars(_SPACES + layout.separator + '"' * (len(parsed) > 1)) == ""
    filled = suspects.filter(~blank).str.replace_all('"[^"]*"', "")
    counts = filled.str.count_matches(layout.separator, literal=True).unique().to_list()
    return rows[blank.to_numpy()] if all(count + 1 in layout.lengths for count in counts) else None


def _blanks(column: Column | Cells) -> Column:
    if not isinstance(column, Cells):
        return np.isnan(column)
    blank = ~np.fromiter(map(str.strip, column.cells), bool, len(column.cells))
    return blank if column.places is None else blank.take(column.places)


def _count_cuts(source: Source, quoted: bool) -> int:
    """How many separators stand outside quotes."""
    if not quoted:
        return _count(source.layout.separator, source)
    data = source.data()
    cuts = places_of(source.layout.separator, data)
    before = cuts.searchsorted(places_of('"', data))
    return len(cuts) - int((before[1::2] - before[::2]).sum())
