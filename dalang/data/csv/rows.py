"""Reading a CSV file one row at a time, in constant memory, as the rows arrive."""

import functools
import itertools
import math
import operator
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from dalang.base import forks
from dalang.base.errors import DalangError
from dalang.base.exact import LARGEST_EXACT
from dalang.base.files import STANDARD_STREAM
from dalang.data.csv.columns import ColumnReader, adds_up, loses_digits, says_total
from dalang.data.csv.layout import CsvOptions, Layout, find_layout, no_table, take_head
from dalang.data.csv.records import Record, starts_like_comment
from dalang.data.csv.units import UNIT
from dalang.data.formats import sources
from dalang.data.table.cells import (
    GAPS,
    TRUTHS,
    is_gap,
    is_number,
    is_word,
    to_number,
    to_text,
)
from dalang.data.table.table import Cell, is_text

Row = dict[str, Cell]
Report = Callable[[DalangError], None]
_Convert = Callable[[str], Cell]
_ROWS_A_SUM = 128  # adding a column at a time is quicker than a row at a time
_PLAIN_NUMBERS = re.compile(r"(?:-?\d++\.?\d*+,)*+", re.ASCII)  # quicker than `is_number` on each


def is_live(path: Path) -> bool:
    """Whether the next line may be long in coming, as from a pipe or a device."""
    return path == STANDARD_STREAM or (path.exists() and not path.is_file() and not path.is_dir())


def read_rows(
    path: Path, options: CsvOptions, report: Report | None = None, kind: type[Row] = dict
) -> Iterator[Row]:
    """The rows of a file. A bad one is an error, or else goes to `report` and is left out."""
    rows = _rows(path, options, report, kind)
    # A file is opened now, so that a wrong path or option is reported where it was given.
    if is_live(path):
        return rows
    first = list(itertools.islice(rows, 1))
    # A forked child that read on would move the parent's place in the file.
    return itertools.chain(first, forks.kept_to_this_process(rows, f"the file {path}"))


def _rows(path: Path, options: CsvOptions, report: Report | None, kind: type[Row]) -> Iterator[Row]:
    name, live = sources.source_name(path), is_live(path)
    with sources.reading(path) as file:
        encoding = sources.encoding_of(file.peek(), name, options.encoding, cut=True)
        lines = sources.text_lines(file, name, encoding)
        head = _live_head(lines, name, options) if live else take_head(lines, options.skip or 0)
        layout = find_layout(head, name, options)
        if layout is None:
            if live:  # a feed may end before its first row; an empty file is a failed export
                return
            raise no_table(name)
        head = head[layout.top.data_line - 1 :]
        reader = _RowReader(layout, options)
        # One stray quote in a noisy stream must not hold back the rows behind it.
        records = layout.rows(itertools.chain(head, lines), multiline=not (live and report))
        if options.missing:
            yield from map(reader.with_nan, reader.read(map(reader.blanked, records), report, kind))
        else:
            yield from reader.read(records, report, kind)


def _live_head(lines: Iterator[str], name: str, options: CsvOptions) -> list[str]:
    """The lines up to the first row of data, and no more: the next may be long in coming."""
    head = []
    for line in lines:
        head.append(line)
        if not line.strip() or starts_like_comment(line):
            continue
        layout = find_layout(head, name, options)
        rows = list(layout.data_rows(layout.sample)) if layout else []
        if layout and rows and (len(rows) > 1 or not _may_be_heading(rows[0].cells, layout)):
            break
    return head


def _may_be_heading(cells: list[str], layout: Layout) -> bool:
    """Whether a row with no number could be the units, or the names below a padded title."""
    gaps = "" in (layout.top.header or ()) or not all(map(is_word, cells))
    return not any(map(is_number, cells)) and (gaps or any(map(UNIT.fullmatch, cells)))


class _BadRow(Exception):
    def __init__(self, error: DalangError) -> None:
        self.error = error


class _RowReader:
    """Gives each column the type of its first values, and holds later rows to it."""

    def __init__(self, layout: Layout, options: CsvOptions) -> None:
        self.layout = layout
        self.columns = ColumnReader(layout, options)
        self.converters = [self._undecided(index) for index in range(len(layout.names))]
        # Python's own `float` reads most cells of a column that may have a decimal point.
        self._quick, self._floated = self.converters.copy(), [False] * len(layout.names)
        self._for_plain = self._quick.copy()  # in a plain record, text stays as it is
        self._unsure: set[int] = set()  # those that may yet show a decimal comma
        self.sums = dict.fromkeys(layout.top.number_columns & {*range(len(layout.names))}, 0.0)
        self.count = 0
        self._unsummed: list[list[Any]] = []
        self._marks = [*map(options.missing.of, layout.names)]
        sample = (
            self.blanked(row).cells for row in layout.data_rows(layout.sample) if not row.fault
        )
        rows = itertools.filterfalse(says_total, sample)
        for index, cells in enumerate(zip(*rows, strict=True)):
            self._decide(index, list(cells))

    def blanked(self, record: Record) -> Record:
        """The record with its cells emptied where they are declared to be missing."""
        pairs = zip(record.cells, self._marks, strict=False)
        cells = ["" if marks and marks.match(cell) else cell for cell, marks in pairs]
        return record if record.fault else record._replace(cells=cells)

    def with_nan(self, row: Row) -> Row:
        """For a number such as -9.999, whose value only its column's decimal mark tells."""
        for (name, value), marks in zip(row.items(), self._marks, strict=True):
            if type(value) is float and value in marks.among_numbers:
                row[name] = math.nan
        return row

    def read(
        self, records: Iterator[Record], report: Report | None, kind: type[Row]
    ) -> Iterator[Row]:
        names, unsummed, following = self.layout.names, self._unsummed, None
        while record := following or next(records, None):
            following, cells, sound = None, record.cells, not record.fault
            is_total = sound and says_total(cells) and self._adds_up(cells)
            if is_total and not (following := next(records, None)):
                return
            try:
                values = (sound and self._quick_values(cells, record.plain)) or self._values(record)
            except _BadRow as bad:
                if report is None:
                    raise bad.error from None
                report(bad.error)
                continue
            unsummed.append(values)
            if len(unsummed) == _ROWS_A_SUM:
                self._add_up()
            yield kind(zip(names, values))  # noqa: B905 (a keyword makes it slower)

    def _quick_values(self, cells: list[str], plain: bool) -> list[Any] | None:
        if not plain and "_" in "".join(itertools.compress(cells, self._floated)):
            return None
        for index in self._unsure:
            if "." in cells[index]:
                return None
        quick = self._for_plain if plain else self._quick
        try:
            values: list[Any] = [*map(operator.call, quick, cells)]
        except ValueError:
            return None
        size = math.hypot(*itertools.compress(values, self._floated))
        if size != size:
            size = math.hypot(*_without_gaps(itertools.compress(values, self._floated)))
        return values if size < LARGEST_EXACT else None

    def _values(self, record: Record) -> list[Cell]:
        if record.fault:
            raise _BadRow(self.layout.bad_row(record))
        values = []
        for convert, cell in zip(self.converters, record.cells, strict=True):
            try:
                values.append(convert(cell))
            except ValueError as expected:
                name = self.layout.names[len(values)]
                message = (
                    f'line {record.line} of {self.layout.source} has "{cell[:40]}" '
                    f"in the column `{name}`, which holds {expected}"
                )
                hint = f'write bad_rows = "skip" to go on, or text = "{name}" to read it as text'
                raise _BadRow(DalangError(message, hint)) from None
        return values

    def _add_up(self) -> None:
        for index, cells in enumerate(zip(*self._unsummed, strict=True)):
            if index in self.sums and self.converters[index] is not _truth:
                self.sums[index] += _sum_of_numbers(cells)
        self.count += len(self._unsummed)
        self._unsummed.clear()

    def _adds_up(self, cells: list[str]) -> bool:
        self._add_up()
        return self.count > 1 and adds_up(cells, self.sums, self._marks)

    def _undecided(self, index: int) -> _Convert:
        def convert(cell: str) -> Cell:
            if self._decide(index, [cell]):
                return self.converters[index](cell)
            return cell if cell not in GAPS and cell[0].isalpha() else math.nan  # such as "none"

        return convert

    def _decide(self, index: int, cells: list[str]) -> bool:
        """Choose a column's type, unless these cells are all gaps."""
        name = self.layout.names[index]
        if name in self.columns.options.text:
            self._use(index, lambda cell: cell or None)
            return True
        filled = [*itertools.filterfalse(GAPS.__contains__, cells)]
        if not filled or (len(cells) == 1 and is_gap(cells[0])):
            return False
        listed = ",".join([*filled, ""])
        is_plain = _PLAIN_NUMBERS.fullmatch(listed) and listed.count(",") == len(filled)
        others = [] if is_plain else filled
        most_words = max(1, len(filled) // 10)
        words = len([*itertools.islice(filter(is_word, others), most_words + 1)])
        if 0 < words <= most_words:
            numbers = sum(map(is_number, others))
            if words <= max(1, numbers // 10) < numbers:  # a few words among numbers are bad rows
                others = filled = [*itertools.filterfalse(is_word, filled)]
        column = self.columns.read(name, filled)
        if not isinstance(column, tuple) and is_text(column):
            self._use(index, functools.lru_cache(256)(to_text))
            self._for_plain[index] = _TEXT_OR_GAP.__getitem__
        elif any(cell.lower() in TRUTHS for cell in others):
            self._use(index, _truth)
        else:
            pointed = [cell for cell in filled if "." in cell]
            fitting = [
                mark
                for mark in self.columns.options.decimal or ".,"
                if all(to_number(c, mark) is not None for c in others or pointed * (mark == ","))
            ]
            self._use(index, self._number(index, fitting))
            if "." in fitting:
                read = float if len(filled) == len(cells) else _NUMBER_OR_GAP.__getitem__
                self._quick[index] = self._for_plain[index] = read
                self._floated[index] = True
            if len(fitting) > 1:
                self._unsure.add(index)
        return True

    def _use(self, index: int, convert: _Convert) -> None:
        self.converters[index] = self._quick[index] = self._for_plain[index] = convert
        self._floated[index] = False

    def _number(self, index: int, fitting: list[str]) -> _Convert:
        """`fitting` holds the decimal marks that the column may still have."""
        name = self.layout.names[index]

        def convert(cell: str) -> float:
            nonlocal fitting
            if cell.isdecimal() and len(cell) < 16:
                return float(cell)
            number = to_number(cell, fitting[0])
            if (
                len(fitting) > 1
                and number != (other := to_number(cell, fitting[1]))
                and number == number
            ):
                if number is not None and other is not None:
                    fitting = [self.columns.decimal(name, cell)]
                else:
                    fitting = ["," if number is None else "."]
                    self.columns.prove(fitting[0])
                number = to_number(cell, fitting[0])
                self._unsure.remove(index)
                if fitting == [","]:
                    self._use(index, convert)
            if number is None or (abs(number) >= LARGEST_EXACT and loses_digits(cell)):
                raise ValueError("numbers")
            return number

        return convert


class _Numbers(dict[str, float]):
    __missing__ = float


class _Texts(dict[str, str | None]):
    __missing__ = str


# Looking a cell up in these runs no Python code.
_NUMBER_OR_GAP = _Numbers.fromkeys(GAPS, math.nan)
_TEXT_OR_GAP = _Texts.fromkeys(GAPS)


def _without_gaps(numbers: Iterable[float]) -> Iterator[float]:
    return itertools.filterfalse(math.isnan, numbers)


def _sum_of_numbers(cells: tuple[Any, ...]) -> float:
    try:
        total: float = sum(cells, 0.0)
        return total if total == total else sum(_without_gaps(cells))
    except TypeError:  # there is text among them
        return sum(x for x in cells if type(x) is float and x == x)


@functools.lru_cache(32)
def _truth(cell: str) -> float | bool:
    if cell in GAPS:
        return math.nan
    if cell.lower() not in TRUTHS:
        raise ValueError("true and false")
    return bool(TRUTHS[cell.lower()])
