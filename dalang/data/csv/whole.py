"""Reading a whole CSV file as a Table."""

import codecs
import contextlib
import csv
import dataclasses
import io
import itertools
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO

import numpy as np

from dalang.base import forks
from dalang.data.csv.columns import ColumnReader, is_total_of, says_total
from dalang.data.csv.layout import CsvOptions, Layout, find_layout, no_table, take_head
from dalang.data.csv.quick import Source
from dalang.data.csv.records import SPACES
from dalang.data.csv.small import read_small
from dalang.data.formats import sources
from dalang.data.table.table import Column, Table

WORTH_POLARS = 1 << 20
"""Bytes. A smaller file is read in less time than Polars takes to load."""

_CELLS_AT_A_TIME = 1 << 18
_QUICKER_WITH_POLARS = 1 << 17  # bytes, once it is loaded
_WORTH_MAPPING = 1 << 22  # bytes; Polars maps a file, and below this a copy is quicker
_LONE_RETURN = re.compile(rb"\r[^\n]")
_bytes_seen = 0


def read_csv(path: Path, options: CsvOptions) -> Table:
    name = sources.source_name(path)
    with sources.reading(path) as stream:
        file = sources.whole(stream, name)
        size = file.seek(0, io.SEEK_END)
        file.seek(0)
        if size < _WORTH_MAPPING:
            file = io.BytesIO(file.read())
        read = _read_with_polars if _is_worth_polars(size) else _read_with_numpy
        if table := read(file, name, options):
            return table
        file.seek(0)
        encoding = sources.encoding_of(file.read(), name, options.encoding)
        with _opened(file, name, encoding, options) as (layout, head, rest):
            lines = itertools.chain(head[layout.top.data_line - 1 :], rest)
            return _read_carefully(lines, layout, options)


def table_from_cells(rows: Iterable[Sequence[str]], source: str, options: CsvOptions) -> Table:
    """The table in a grid of text cells, such as a sheet's, found and typed as a CSV file's is.

    An empty cell is "". Notes are printed, and messages count the grid's rows from 1.
    """
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    options = dataclasses.replace(options, separator=",")
    file = io.BytesIO(text.getvalue().encode())
    with _opened(file, source, "utf_8", options) as (layout, head, rest):
        lines = itertools.chain(head[layout.top.data_line - 1 :], rest)
        return _read_carefully(lines, layout, options)


def _is_worth_polars(size: int) -> bool:
    """One large file repays loading it, and so does a loop over many middling ones."""
    global _bytes_seen
    if size < min(_QUICKER_WITH_POLARS, WORTH_POLARS) or forks.is_lost("Polars"):
        return False
    _bytes_seen += size
    return size >= WORTH_POLARS or "polars" in sys.modules or _bytes_seen > 8 * WORTH_POLARS


@contextlib.contextmanager
def _opened(
    file: IO[bytes], name: str, encoding: str, options: CsvOptions
) -> Iterator[tuple[Layout, list[str], Iterator[str]]]:
    file.seek(0)
    with contextlib.closing(sources.text_lines(file, name, encoding, ahead=1 << 14)) as lines:
        head = take_head(lines, options.skip or 0)
        layout = find_layout(head, name, options)
        if layout is None:
            raise no_table(name)
        yield layout, head, lines


def _read_with_numpy(file: IO[bytes], name: str, options: CsvOptions) -> Table | None:
    data = file.read()
    encoding = sources.encoding_of(data, name, options.encoding)
    return read_small(_source(file, data, name, encoding, options))


def _read_with_polars(file: IO[bytes], name: str, options: CsvOptions) -> Table | None:
    start = file.read(sources.SAMPLE_BYTES)
    encoding = sources.encoding_of(start, name, options.encoding, cut=True)
    source = _source(file, start, name, encoding, options)
    if source.layout.separator == SPACES:  # Polars cannot take a run of them as one
        return read_small(source)
    from dalang.data.csv.large import read_large

    return read_large(source)


def _source(file: IO[bytes], start: bytes, name: str, encoding: str, options: CsvOptions) -> Source:
    """The file as the parsers need it: in UTF-8, and with a newline in each line end."""
    with _opened(file, name, encoding, options) as (layout, head, rest):
        has_lone_return = b"\r" in start and _LONE_RETURN.search(start)
        if has_lone_return or not codecs.lookup(encoding).name.startswith("utf-8"):
            # A byte that did not fit the encoding must not fit UTF-8 either.
            file = io.BytesIO("".join(itertools.chain(head, rest)).encode(errors="surrogatepass"))
    return Source(file, layout, options)


def _read_carefully(lines: Iterable[str], layout: Layout, options: CsvOptions) -> Table:
    width = len(layout.names)
    rows = layout.rows(lines)
    blocks: list[Column] = [np.empty((0, width), np.dtypes.StringDType())]
    while batch := list(itertools.islice(rows, _CELLS_AT_A_TIME // width + 1)):
        if bad := next((row for row in batch if row.fault), None):
            raise layout.bad_row(bad)
        # Packed, a cell takes a quarter of the memory of a Python string.
        blocks.append(np.array([row.cells for row in batch], np.dtypes.StringDType()))

    def typed(blocks: list[Column]) -> Table:
        columns = ([c for block in blocks for c in block[:, i].tolist()] for i in range(width))
        return Table(
            ColumnReader(layout, options).read_all(zip(layout.names, columns, strict=True))
        )

    if len(blocks) > 1 and says_total(last := blocks[-1][-1].tolist()):
        above = typed([*blocks[:-1], blocks[-1][:-1]])
        if is_total_of(last, above, options.missing):
            return above
    return typed(blocks)
