"""Working out from a file's first lines how its table is laid out, and which rows are data."""

import itertools
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from dalang.base.errors import DalangError
from dalang.base.wording import counted, suggest
from dalang.data.csv.header import Top, find_top
from dalang.data.csv.records import Record, records, starts_like_comment
from dalang.data.csv.separators import (
    check_not_one_column,
    check_not_several_columns,
    choose_separator,
    table_rows,
    usual_length,
)
from dalang.data.table.cells import is_number, is_word, to_text
from dalang.data.table.missing import NOTHING_DECLARED, Missing

_CREDIT = re.compile(r"(sources?|notes?):|©", re.IGNORECASE)  # no row of data would start so
_EXCEL_SEPARATOR = re.compile(r'"?sep=(.)"?\s*')
_FOOTNOTE = re.compile(r"(sources?|notes?)\b|[*©]|(\S+ ){4}", re.IGNORECASE)
_UNDECODED = re.compile("[\udc80-\udcff]")
_HEAD_LINES, _FEWEST_HEAD_LINES, _HEAD_CHARACTERS = 200, 20, 1 << 15


@dataclass(frozen=True)
class CsvOptions:
    """What the user has said of a file. Whatever is None is worked out from it."""

    separator: str | None = None
    decimal: str | None = None
    header: bool | int | None = None
    skip: int | None = None
    encoding: str | None = None
    text: Sequence[str] = ()
    missing: Missing = NOTHING_DECLARED


@dataclass(frozen=True)
class Layout:
    source: str
    separator: str
    names: list[str]
    top: Top
    lengths: range
    """How many cells a row may have; more than the names only if rows end in separators."""
    sample: list[Record]
    """The records from `top.data_line` on that it was worked out from."""

    def rows(self, lines: Iterable[str], *, multiline: bool = True) -> Iterator[Record]:
        """The data rows among the lines that start at `top.data_line`, bad ones with a fault."""
        first = self.top.data_line
        return self.data_rows(records(lines, self.separator, first, multiline=multiline))

    def data_rows(self, cut: Iterable[Record]) -> Iterator[Record]:
        width, below_gap = len(self.names), False
        header = self.top.header if self.top.number_columns else None
        # Files that were joined end to end repeat the header, with its byte-order mark.
        marked = header and ["\ufeff" + header[0], *header[1:]]
        for record in cut:
            _, cells, comment_like, fault, quoted, plain = record
            if fault:
                yield record
            elif not any(cells) and not (width == 1 and quoted):
                below_gap = True
            elif cells in (header, marked) or (
                (comment_like or below_gap) and self._is_note(record)
            ):
                continue
            elif not plain and not (text := "".join(cells)).isascii() and _UNDECODED.search(text):
                yield record._replace(fault=UNDECODED)
            elif len(cells) == width:
                below_gap = False
                yield record
            elif len(cells) in self.lengths and not any(cells[width:]):
                below_gap = False
                yield record._replace(cells=cells[:width])
            else:
                found, wanted = counted(len(cells), "cell"), counted(width, "column")
                yield record._replace(fault=f"has {found}, but the table has {wanted}")

    def _is_note(self, record: Record) -> bool:
        """Whether a line that starts with `#`, or stands below an empty one, is a remark."""
        first, *rest = record.cells
        misfit = len(record.cells) not in self.lengths
        if record.comment_like:
            remark = first.startswith("# ") or not any(rest)
            if 0 in self.top.number_columns and is_word(first):
                return misfit or remark
            return (misfit and (remark or first.startswith("##"))) or first.startswith("```")
        return len(self.names) > 1 and not any(rest) and self.may_be_footnote(first, misfit)

    def may_be_footnote(self, cell: str, misfit: bool = False) -> bool:
        """Whether a row with only this first cell would be a remark, below an empty one."""
        among_numbers = 0 in self.top.number_columns and is_word(cell)
        return bool((misfit or among_numbers or _CREDIT.match(cell)) and _FOOTNOTE.match(cell))

    def bad_row(self, record: Record) -> DalangError:
        hint = None
        if record.fault == UNDECODED:
            hint = 'name the encoding, such as encoding = "cp1252"'
        elif not record.cells:
            hint = 'inside a quoted cell, a quote is written twice: "say ""hi"""'
        elif len(self.names) == 1 and self.separator == "," and self.top.header:
            hint = 'for one column, write separator = "\\t"; if the table starts lower, give `skip`'
        elif record.line <= self.top.data_line + 1:
            hint = "give `skip` if the table starts lower down, or else `separator`"
        elif len(record.cells) > len(self.names):
            hint = "a cell that holds the separator needs quotes around it"
        return DalangError(f"line {record.line} of {self.source} {record.fault}", hint)


UNDECODED = "holds bytes that do not fit the encoding of the lines above it"


def take_head(lines: Iterator[str], skip: int) -> list[str]:
    """Enough of the first lines to tell the layout by."""
    head = list(itertools.islice(lines, min(skip, sys.maxsize)))
    count, size, in_quotes = 0.0, 0, False
    for line in lines:
        head.append(line)
        if not line.isspace():
            count += 0.05 if "#" in line and starts_like_comment(line) else 1.0
            size += len(line)
            if '"' in line and line.count('"') % 2:
                in_quotes = not in_quotes
        if in_quotes and size < 8 * _HEAD_CHARACTERS:
            continue  # stopping inside a quoted cell would make its lines look like rows
        if count >= _HEAD_LINES or (count >= _FEWEST_HEAD_LINES and size > _HEAD_CHARACTERS):
            break
    return head


def find_layout(head: list[str], source: str, options: CsvOptions) -> Layout | None:
    """The layout of a file that starts with these lines, or None if they hold no table."""
    skip, separator = options.skip or 0, options.separator
    if head[skip:] and (declared := _EXCEL_SEPARATOR.fullmatch(head[skip])):
        skip, separator = skip + 1, separator or declared[1]
    lines = head[skip:]
    if lines and 3 * lines[0].count("\0") >= len(lines[0]):
        raise DalangError(f"{source} is not text", 'if it is UTF-16, write encoding = "utf-16-le"')
    if separator:
        sample = list(records(lines, separator, skip + 1))
    else:
        separator, sample = choose_separator(lines, skip + 1, source)
    table = table_rows(sample)
    length = usual_length(table)
    if not length:
        if faulty := next((record for record in sample if record.fault), None):
            raise DalangError(f"line {faulty.line} of {source} {faulty.fault}")
        return None
    top = _find_top(sample, length, len(head) + 1, source, options)
    if options.separator is None and options.skip is None and separator == ",":
        check_not_one_column(sample, top, head, source)
    above = list(itertools.takewhile(lambda record: record.line < top.data_line, sample))
    body = table[len(table_rows(above)) :]
    first = top.header or (body[0] if body else [])
    # Separators at the ends of rows make columns that have neither a name nor a value.
    padded = _extent(first) <= length and (len(first) <= length or not first[-1])
    usual = [cells for cells in body if len(cells) == length]
    if (
        padded
        and (len(first) >= length or not any(any(cells[len(first) :]) for cells in usual))
        and len(body) > (not top.header)
    ):
        width = _extent(first)
        if width < length:
            width = max(map(_extent, [first, *usual]))
        most = max(len(first), length)
    else:
        width = most = len(first)
    names = _names([*(top.header or ()), *[""] * width][:width])
    if options.separator is None and options.decimal is None and width == 1:
        check_not_several_columns(names[0], body, source)
    for name in options.text:
        if name not in names:
            raise DalangError(f"{source} has no column `{name}`", suggest(name, names, "columns"))
    options.missing.check_names(names, source)
    return Layout(source, separator, names, top, range(width, most + 1), sample[len(above) :])


def _find_top(sample: list[Record], length: int, end: int, source: str, options: CsvOptions) -> Top:
    """A word that is declared to be missing does not make its row one of names or units."""

    def as_gap(cell: str) -> str:
        return (
            "NA" if not is_number(cell) and cell and options.missing.match_anywhere(cell) else cell
        )

    seen = sample
    if options.missing and type(options.header) is not int:
        seen = [record._replace(cells=[*map(as_gap, record.cells)]) for record in sample]
    top = find_top(seen, length, end, source, options.header, options.skip is not None)
    written = (old.cells for old, new in zip(sample, seen, strict=True) if new.cells is top.header)
    return replace(top, header=next(written, top.header))


def no_table(source: str) -> DalangError:
    return DalangError(f"{source} holds no table: it is empty, or has only comments")


def _extent(cells: list[str]) -> int:
    """How many cells there are, up to the last that is filled."""
    count = len(cells)
    while count and not cells[count - 1]:
        count -= 1
    return count


def _names(header: list[str]) -> list[str]:
    """A distinct name for every column: `c0` for one with none, `x_2` for a second `x`."""
    given = [" ".join((to_text(cell) or cell).split()) for cell in header]
    names: dict[str, None] = {}
    reserved, repeats = set(given), Counter[str]()
    for index, own in enumerate(given):
        name = stem = own or f"c{index}"
        while name in names or (name != own and name in reserved):
            repeats[stem] += 1
            name = f"{stem}_{repeats[stem] + 1}"
        names[name] = None
    return list(names)
