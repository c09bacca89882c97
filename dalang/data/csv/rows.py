"""Reading a file one row at a time, in constant memory, as the rows arrive."""

import contextlib
import copy
import functools
import itertools
import math
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from dalang.base import forks
from dalang.base.errors import DalangError
from dalang.base.files import STANDARD_STREAM
from dalang.data.csv.columns import ColumnType, ambiguous, column_types, is_stray, settle
from dalang.data.csv.layout import Layout, NoTableError, take_head
from dalang.data.csv.likeness import is_unit
from dalang.data.csv.options import CsvOptions
from dalang.data.csv.records import Record, starts_like_comment
from dalang.data.csv.sieve import Sieve, adds_up, bad_row, says_total
from dalang.data.formats import sources
from dalang.data.formats.json_files import json_rows
from dalang.data.formats.recognising import JSON_LINES, is_json_lines, refuse_other_format
from dalang.data.table.cells import GAPS, is_gap, is_number, is_word
from dalang.data.table.table import Cell

Row = dict[str, Any]
_ROWS_A_SUM = 128  # adding a column at a time is quicker than a row at a time


class BadRow(NamedTuple):
    line: int
    text: str
    error: DalangError


def is_live(path: Path) -> bool:
    """Whether the next line may be long in coming, as from a pipe or a device."""
    return path == STANDARD_STREAM or (path.exists() and not path.is_file() and not path.is_dir())


def read_rows(
    path: Path,
    options: CsvOptions,
    report: Callable[[BadRow], None] | None = None,
    make: Callable[[Any], Row] = dict,
    begin: Callable[[Sequence[str]], None] = lambda names: None,
) -> Iterator[Row]:
    """The rows of a CSV or JSON Lines file. A bad one is an error, or else goes to `report`.

    Before a CSV file's first row, good or bad, `begin` is given the names of its columns.
    """

    def sound(row: Row | BadRow) -> bool:
        if not isinstance(row, BadRow):
            return True
        if report is None:
            raise row.error
        report(row)
        return False

    rows = _rows(path, options, report is not None, make, begin)
    if not is_live(path):
        # A file is opened now, so that a wrong path or option is reported where it was given.
        first = list(itertools.islice(rows, 1))
        # A forked child that read on would move the parent's place in the file.
        rows = itertools.chain(first, forks.kept_to_this_process(rows, f"the file {path}"))
    return filter(sound, rows)  # type: ignore[arg-type]


def _rows(
    path: Path,
    options: CsvOptions,
    skipping: bool,
    make: Callable[[Any], Row],
    begin: Callable[[Sequence[str]], None],
) -> Iterator[Row | BadRow]:
    name, live = sources.source_name(path), is_live(path)
    with sources.reading(path) as file:
        start = file.peek()
        refuse_other_format(start, name, JSON_LINES)
        encoding = sources.encoding_of(start, name, options.encoding, cut=True)
        lines = sources.text_lines(file, name, encoding)
        if is_json_lines(start):
            yield from _json_rows(lines, name, options)
            return
        head = _live_head(lines, name, options) if live else take_head(lines, options.skip)
        try:
            layout = Layout(head, name, options)
        except NoTableError:
            if live:  # a feed may end before its first row; an empty file is a failed export
                return
            raise
        begin(layout.names)
        below = itertools.chain(head[layout.data_line - 1 :], lines)
        # One stray quote in a noisy stream must not hold back the rows behind it.
        records = layout.dialect.records(below, layout.data_line, not (live and skipping))
        yield from _RowReader(layout).read(records, make)


def _json_rows(lines: Iterator[str], name: str, options: CsvOptions) -> Iterator[Row | BadRow]:
    lines, again = itertools.tee(lines)
    filled = ((number, line.rstrip("\n")) for number, line in enumerate(again, 1) if line.strip())
    for row, place in zip(
        json_rows(lines, name, options.missing, options.types), filled, strict=True
    ):
        yield BadRow(*place, row) if isinstance(row, DalangError) else row


def _live_head(lines: Iterator[str], name: str, options: CsvOptions) -> list[str]:
    """The lines up to the first row of data, and no more: the next may be long in coming."""
    head = []
    for line in lines:
        head.append(line)
        if not line.strip() or starts_like_comment(line):
            continue
        with contextlib.suppress(NoTableError):
            layout = Layout(head, name, options)
            rows = [*Sieve(layout).rows(layout.sample)]
            if rows and (len(rows) > 1 or not _may_be_heading(rows[0].cells, layout)):
                break
    return head


def _may_be_heading(cells: list[str], layout: Layout) -> bool:
    """Whether a row with no number could be the units, or the names below a padded title."""
    gaps = "" in layout.header or not all(map(is_word, cells))
    return not any(map(is_number, cells)) and (gaps or any(map(is_unit, cells)))


class _RowReader:
    """Gives each column the type of its first values, and holds later rows to it."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.types = column_types(layout)
        sample = [row.cells for row in Sieve(layout).rows(layout.sample) if not row.fault]
        rows = itertools.filterfalse(says_total, sample)
        for column, cells in zip(self.types, zip(*rows, strict=True), strict=False):
            words = {*filter(is_stray, filter(is_word, cells))}
            count, numbers = sum(map(words.__contains__, cells)), sum(map(is_number, cells))
            # A few words among numbers are bad rows.
            is_known = column.declared or column.expected == "number"
            strays = words if is_known or count <= max(1, numbers // 10) < numbers else ()
            column.see(cell for cell in cells if cell not in strays)
        settle(self.types, layout)
        self.converters = [*map(self._converter, range(len(self.types)))]

    def read(self, records: Iterator[Record], make: Callable[[Any], Row]) -> Iterator[Row | BadRow]:
        layout, sieve = self.layout, Sieve(self.layout)
        names, rows, following, noted = layout.names, sieve.rows(records), None, False
        totals, count = _Totals(layout), 0
        while row := following or next(rows, None):
            following = None
            is_total = not row.fault and says_total(row.cells) and totals.match(row.cells)
            if is_total and not (following := next(rows, None)):
                sieve.leave_out(row)
                break
            if sieve.doubts:
                sieve.note_doubts()
            if sieve.count and not noted:  # a feed may never end
                noted = True
                sieve.note()
            if row.fault:
                yield BadRow(row.line, row.text, bad_row(row, layout))
                continue
            if (count := count + 1).bit_count() == 1:  # ever more rarely, as the types settle
                is_plain, plain_readers = self._plain_readers()
            try:
                readers = (
                    plain_readers if is_plain("\n".join(row.cells) + "\n") else self.converters
                )
                values = [*map(operator.call, readers, row.cells)]
            except _MisfitError as misfit:
                column, cell = misfit.args
                place = f"line {row.line} of {layout.source}"
                yield BadRow(row.line, row.text, column.misfit(cell, place))
                continue
            totals.add(values)
            yield make(zip(names, values))  # noqa: B905 (a keyword makes it slower)
        if not noted:
            sieve.note()

    def _plain_readers(self) -> tuple[Callable[[str], object], list[Callable[[str], Cell]]]:
        """One test that a row has only plain numbers, which is quicker than one for each cell."""
        patterns, readers = [], []
        for index, column in enumerate(self.types):
            if column.kind == "number" and column.plain:
                patterns.append(f"(?>(?:{column.plain})\n)")
                readers.append(_plain_reader(column))
            else:
                patterns.append(".*+\n")
                is_final, own = column.kind == "text", self.converters[index]
                readers.append(own if is_final else functools.partial(self._read_cell, index))
        return re.compile("".join(patterns)).fullmatch, readers

    def _read_cell(self, index: int, cell: str) -> Cell:
        return self.converters[index](cell)

    def _converter(self, index: int) -> Callable[[str], Cell]:
        column = self.types[index]
        convert, read = column.converter(), _plain_reader(column)
        if column.kind == "text":
            return functools.lru_cache(16)(convert)
        is_plain = re.compile(column.plain or "(?!)").fullmatch
        learn = functools.lru_cache(16)(functools.partial(self._learn, index))

        def learning(cell: str) -> Cell:
            return read(cell) if is_plain(cell) else convert(cell) if cell in GAPS else learn(cell)

        return learning

    def _learn(self, index: int, cell: str) -> Cell:
        """A cell's value, once its column has seen it. It must not change what rows were given."""
        old, new = self.types[index], copy.copy(self.types[index])
        if old.kind is None and is_gap(cell):
            return cell if cell[0].isalpha() else math.nan  # such as "none"
        new.see([cell])
        if new.some != old.some or new.every != old.every:
            given = {i: c.mark for i, c in enumerate(self.types) if "either" in c.some}
            is_flagged = "flagged" in new.some and not new.declared
            fits = given.get(index, "") in ("", *new.marks) and (new.marks or new.kind == "bool")
            is_same = old.kind in (None, new.kind)
            if (old.kind or old.expected) and not (is_same and fits and not is_flagged):
                raise _MisfitError(old, cell)
            self.types[index] = new
            settle(self.types, self.layout)
            for place, mark in given.items():
                if self.types[place].mark != mark:
                    raise ambiguous(self.types[place], self.layout)
            self.converters[index] = self._converter(index)
        try:
            return self.types[index].converter()(cell)
        except ValueError:
            self.types[index] = old
            raise _MisfitError(old, cell) from None


def _plain_reader(column: ColumnType) -> Callable[[str], Cell]:
    may_be_grouped = "either" in column.some and not column.is_settled
    return column.converter() if column.missing or column.mark == "," or may_be_grouped else float


class _MisfitError(Exception):
    """Its arguments are a column, and a cell that is not of its type."""


class _Totals:
    """The sums of the columns so far, by which a last row of totals is known."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.count = layout, 0
        self.sums = {index: 0.0 for index in layout.numbers if index < len(layout.names)}
        self._rows: list[list[Cell]] = []

    def add(self, values: list[Cell]) -> None:
        self._rows.append(values)
        if len(self._rows) == _ROWS_A_SUM:
            self._add_up()

    def _add_up(self) -> None:
        for index, cells in enumerate(zip(*self._rows, strict=True)):
            if index in self.sums:
                with contextlib.suppress(TypeError):  # it is text after all
                    self.sums[index] += sum(itertools.filterfalse(math.isnan, cells))
        self.count += len(self._rows)
        self._rows.clear()

    def match(self, cells: list[str]) -> bool:
        self._add_up()
        return self.count > 1 and adds_up(cells, self.sums, self.layout)
