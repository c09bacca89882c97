"""Reading a CSV file of any size as Tables that, stacked, are what `read_csv` gives.

A column's type comes from all of its rows, so a large file is read twice.
"""

import collections
import itertools
from collections.abc import Iterator
from pathlib import Path

from dalang.base.errors import DalangError
from dalang.data.csv.columns import column_types
from dalang.data.csv.layout import Layout, take_head
from dalang.data.csv.options import CsvOptions
from dalang.data.csv.rows import is_live
from dalang.data.csv.sieve import Sieve
from dalang.data.csv.whole import Above, read_csv, table_below
from dalang.data.formats import sources
from dalang.data.formats.recognising import refuse_other_format
from dalang.data.table.table import Table

_LAST_LINES = 8  # in which the Sieve may be waiting to see what follows


def csv_pieces(path: Path, options: CsvOptions, cells: int) -> Iterator[Table]:
    """Tables of about so many cells."""
    if is_live(path):
        raise DalangError(
            f"{sources.source_name(path)} can be read only once, "
            "but a column's type comes from all of its rows",
            "save it as a file first",
        )
    blocks = _blocks(path, options, cells)
    layout, _, _, is_whole = first = next(blocks)
    if is_whole:
        yield read_csv(path, options)
        return
    types = column_types(layout)

    def tables(blocks: Iterator[tuple[Layout, bytes, int, bool]], sieve: Sieve) -> Iterator[Table]:
        above = Above(types)
        for _, data, above.lines, above.ends in blocks:
            if (table := table_below(data, sieve, above)) is not None:
                yield table

    collections.deque(tables(itertools.chain([first], blocks), Sieve(layout)), 0)
    yield from tables(_blocks(path, options, cells), sieve := Sieve(layout))
    sieve.note()


def _blocks(
    path: Path, options: CsvOptions, cells: int
) -> Iterator[tuple[Layout, bytes, int, bool]]:
    """Each block of rows under the file's heading, the lines between, and whether it is last."""
    name = str(path)
    with sources.reading(path) as file:
        refuse_other_format(start := file.peek(), name)
        encoding = sources.encoding_of(start, name, options.encoding, cut=True)
        lines = sources.text_lines(file, name, encoding)
        layout = Layout(head := take_head(lines, options.skip), name, options)
        heading, waiting = head[: layout.data_line - 1], head[layout.data_line - 1 :]
        # Long cells of text count as several.
        width = max(layout.length, sum(map(len, waiting)) // (16 * max(1, len(waiting))))
        size, between = max(len(waiting), cells // width), 0
        while True:
            waiting += itertools.islice(lines, max(0, size - len(waiting)))
            count = _whole_rows(waiting, lines, layout, size) or len(waiting)
            ahead = waiting[count:]
            goes_on = _whole_rows(ahead, lines, layout, 1)  # the last block holds the last row
            waiting[count:] = ahead
            count = count if goes_on else len(waiting)
            try:
                data = "".join(heading + waiting[:count]).encode()
            except UnicodeError:
                raise sources.wrong_encoding(name, encoding) from None
            del waiting[:count]
            yield layout, data, between, not waiting
            if not waiting:
                return
            between += count


def _whole_rows(waiting: list[str], lines: Iterator[str], layout: Layout, least: int) -> int:
    """The first count of lines from `least` on that ends with a row, or 0. `waiting` may grow."""

    def more() -> Iterator[str]:
        for line in lines:
            waiting.append(line)
            yield line

    quote = layout.dialect.quote
    spanning = (at for at, line in enumerate(waiting) if quote in line and line.count(quote) % 2)
    first = min(next(spanning, least), max(0, least - _LAST_LINES))
    records = layout.dialect.records(itertools.chain(waiting[first:], more()), first + 1)
    ends = (row.line + row.text.count("\n") for row in Sieve(layout).rows(records))
    return next((end for end in ends if end >= least), 0)
