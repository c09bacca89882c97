"""Reading a regular CSV file with a library's parser. On any doubt it is left to `whole`."""

import contextlib
import csv
import io
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.exact import LARGEST_EXACT
from dalang.data.csv.columns import is_total_of
from dalang.data.csv.guess import Guess, guesses
from dalang.data.csv.layout import CsvOptions, Layout
from dalang.data.csv.parsed import Cells, Parsed, to_table
from dalang.data.csv.tidy import tidy
from dalang.data.table.table import Table

_FEWEST_LOOKED_AT, _BYTES_A_LOOK = 16, 1 << 14


class Source(NamedTuple):
    """A file in UTF-8, and what is known of it."""

    file: IO[bytes]
    layout: Layout
    options: CsvOptions

    def _seek_data(self) -> None:
        self.file.seek(0)
        for _ in range(self.layout.top.data_line - 1):
            self.file.readline()

    def data(self) -> bytes:
        """All that stands below the header."""
        self._seek_data()
        data = self.file.read()
        return data.removeprefix(BOM_UTF8) if self.layout.top.data_line == 1 else data

    def blocks(self) -> Iterator[bytes]:
        """The same, a little at a time."""
        self._seek_data()
        return iter(lambda: self.file.read(1 << 18), b"")


Parser = Callable[[Source, Guess, bool], Parsed | None]
"""Its last argument says whether the file has quotes. It gives None if no guess would help."""


def read_quickly(source: Source, parse: Parser) -> Table | None:
    """The Table, or None if it needs more care."""
    file, layout, options = source
    # The larger the file, the more a wrong guess costs.
    wanted = _FEWEST_LOOKED_AT + file.seek(0, io.SEEK_END) // _BYTES_A_LOOK
    looked_at = layout.sample[:: len(layout.sample) // wanted + 1]
    sample = [row.cells for row in layout.data_rows(looked_at) if not row.fault]
    if not sample or not layout.separator.isascii():
        return None
    *strict, last = guesses(sample, layout, options)
    if table := _read_regular(source, parse, strict or [last]):
        return table
    file.seek(0)
    data = file.read()
    tidied, total = tidy(data, layout)
    if len(tidied) == len(data):
        return _read_regular(source, parse, [last]) if strict else None
    sample = sample[:-1] if sample[-1] == total else sample
    source = source._replace(file=io.BytesIO(tidied))
    table = _read_regular(source, parse, guesses(sample, layout, options))
    return (
        table if table and (total is None or is_total_of(total, table, options.missing)) else None
    )


def _read_regular(source: Source, parse: Parser, attempts: list[Guess]) -> Table | None:
    quoted = any(b'"' in block for block in source.blocks())
    if quoted and not _is_well_quoted(source):
        return None
    for guess in attempts:
        with contextlib.suppress(ValueError, DalangError):
            parsed = parse(source, guess, quoted)
            if parsed and (large := _may_be_identifiers(parsed, guess)):
                guess = guess._replace(numbers=guess.numbers - large)
                parsed = parse(source, guess, quoted)
            return to_table(parsed, guess, source.layout, source.options) if parsed else None
    return None


def places_of(mark: str, data: bytes) -> NDArray[np.intp]:
    return np.flatnonzero(np.frombuffer(data, np.uint8) == ord(mark))


def _is_well_quoted(source: Source) -> bool:
    """The parsers drop a stray quote without a word, as in `"1"2`; Polars may panic at one."""
    data = source.data()
    quotes = places_of('"', data)
    # Every quote opens a cell, closes one, or is doubled. At an end of the file, it sees itself.
    beside = np.concatenate([quotes[::2] - 1, quotes[1::2] + 1])
    outside = np.frombuffer(data, np.uint8).take(beside, mode="clip").tobytes()
    borders = f'"\r\n{source.layout.separator}'.encode()
    if len(quotes) % 2 or outside.translate(None, borders):
        return False
    cells = quotes.reshape(-1, 2)
    too_long = cells[cells[:, 1] - cells[:, 0] > csv.field_size_limit()]
    return not any(_holds_rows(data[start:end], source.layout) for start, end in too_long)


def _holds_rows(cell: bytes, layout: Layout) -> bool:
    """Two stray quotes, such as ditto marks, make one cell of all the rows between them."""
    cuts = [line.count(layout.separator.encode()) for line in cell.splitlines()]
    return sum(count + 1 in layout.lengths for count in cuts) > max(1, 0.9 * len(cuts))


def _may_be_identifiers(parsed: Parsed, guess: Guess) -> set[int]:
    """The columns with a number so long that only its text shows whether digits were lost."""
    return {
        index
        for index in guess.numbers - guess.wholes
        if not isinstance(column := parsed[index], Cells)
        and np.count_nonzero(np.abs(column) >= LARGEST_EXACT)
    }
