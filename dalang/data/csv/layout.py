"""Working out from a file's first lines how its table is laid out, and which rows are data."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from dalang.base.errors import DalangError
from dalang.base.wording import counted, suggest
from dalang.data.cells import is_number, is_word, to_text
from dalang.data.csv.header import Top, find_top
from dalang.data.csv.records import SPACES, Record, records, starts_like_comment

CREDIT = r"(?i)((sources?|notes?):|©)"
"""How a footnote starts that no row of data would."""

_OTHER_SEPARATORS = (";", "\t", "|", SPACES)
_EXCEL_SEPARATOR = re.compile(r'"?sep=(.)"?\s*')
_FOOTNOTE = re.compile(r"(sources?|notes?)\b|[*©]|(\S+ ){4}", re.IGNORECASE)
_UNDECODED = re.compile("[\udc80-\udcff]")
_HEAD_LINES, _FEWEST_HEAD_LINES, _HEAD_CHARACTERS = 200, 20, 1 << 15


@dataclass(frozen=True)
class CsvOptions:
    """What the user has said of a file. Whatever is None is worked out from it."""

    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    skip: int | None = None
    encoding: str | None = None
    text: Sequence[str] = ()


@dataclass(frozen=True)
class Layout:
    source: str
    separator: str
    names: list[str]
    top: Top
    lengths: frozenset[int]
    """How many cells a row may have; more than the names only if rows end in separators."""

    def rows(self, lines: Iterable[str], *, multiline: bool = True) -> Iterator[Record]:
        """The data rows among the lines that start at `top.data_line`, bad ones with a fault."""
        width, below_gap = len(self.names), False
        header = self.top.header if self.top.number_columns else None
        # Files that were joined end to end repeat the header, with its byte-order mark.
        marked = header and ["\ufeff" + header[0], *header[1:]]
        for record in records(lines, self.separator, self.top.data_line, multiline=multiline):
            cells = record.cells
            if record.fault:
                yield record
            elif not any(cells) and not (width == 1 and record.quoted):
                below_gap = True
            elif cells in (header, marked) or (
                (record.comment_like or below_gap) and self._is_note(record)
            ):
                continue
            elif not (joined := "".join(cells)).isascii() and _UNDECODED.search(joined):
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
        among_numbers = 0 in self.top.number_columns and is_word(first)
        if record.comment_like:
            remark = first.startswith("# ") or not any(rest)
            if among_numbers:
                return misfit or remark
            return (misfit and (remark or first.startswith("##"))) or first.startswith("```")
        footnote = len(self.names) > 1 and not any(rest) and bool(_FOOTNOTE.match(first))
        return footnote and (misfit or among_numbers or bool(re.match(CREDIT, first)))

    def bad_row(self, record: Record) -> DalangError:
        hint = None
        if record.fault == UNDECODED:
            hint = 'name the encoding, such as encoding = "cp1252"'
        elif not record.cells:
            hint = 'inside a quoted cell, a quote is written twice: "say ""hi"""'
        elif record.line <= self.top.data_line + 1:
            hint = "give `skip` if the table starts lower down, or else `separator`"
        elif len(record.cells) > len(self.names):
            hint = "a cell that holds the separator needs quotes around it"
        return DalangError(f"line {record.line} of {self.source} {record.fault}", hint)


UNDECODED = "holds bytes that do not fit the encoding of the lines above it"


def take_head(lines: Iterator[str], skip: int | None) -> list[str]:
    """Enough of the first lines to tell the layout by."""
    head: list[str] = []
    count = size = quotes = 0.0
    for line in lines:
        head.append(line)
        if len(head) > (skip or 0) and line.strip():
            count += 0.05 if starts_like_comment(line) else 1
            size += len(line)
            quotes += line.count('"')
        if quotes % 2 and size < 8 * _HEAD_CHARACTERS:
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
    text = "".join(lines)
    marks = (
        [separator] if separator else [",", *(mark for mark in _OTHER_SEPARATORS if mark in text)]
    )
    samples = {mark: list(records(lines, mark, skip + 1)) for mark in marks}
    separator = marks[0] if len(marks) == 1 else max(marks, key=lambda m: _fit(samples[m], m))
    sample = samples[separator]
    length = _usual_length(_table_rows(sample))
    if not length:
        if faulty := next((record for record in sample if record.fault), None):
            raise DalangError(f"line {faulty.line} of {source} {faulty.fault}")
        return None
    top = find_top(sample, length, len(head) + 1, source, options.header, options.skip is not None)
    if options.separator is None and options.skip is None and separator == "," and not top.header:
        _check_not_one_column(sample, top, source)
    body = [
        r.cells for r in sample if r.line >= top.data_line and any(r.cells) and not r.comment_like
    ]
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
        lengths = {width, len(first), length}
    else:
        width, lengths = len(first), {len(first)}
    names = _names([*(top.header or ()), *[""] * width][:width])
    if options.separator is None and options.decimal is None and width == 1:
        _check_not_several_columns(names[0], body, source)
    for name in options.text:
        if name not in names:
            raise DalangError(f"{source} has no column `{name}`", suggest(name, names, "columns"))
    return Layout(source, separator, names, top, frozenset(lengths))


def _table_rows(sample: list[Record]) -> list[list[str]]:
    return [record.cells for record in sample if any(record.cells) and not record.comment_like]


def _usual_length(rows: list[list[str]]) -> int:
    # Notes stand above the table, and may be longer than it is, so the last rows count most.
    counts = Counter(map(len, rows + rows[-3:] * (len(rows) > 3) * 2))
    if len(counts) > 1 and len(rows[0]) > 1:
        counts[1] = 0  # below a row of several cells, a lone cell is a note or a fault
    return max(counts, key=lambda length: (counts[length], length), default=0)


def _fit(sample: list[Record], separator: str) -> float:
    """How well a separator has cut rows of one length, with no other one left inside."""
    table = _table_rows(sample)
    length = _usual_length(table)
    rows = [cells for cells in table if len(cells) == length]
    if length < 2:
        return 0.1 * (separator == ",")
    share = len(rows) / (len(table) + sum(bool(record.fault) for record in sample))
    cells = [cell for row in rows[-10:] for cell in row[:50]]
    others = re.compile(r'[,;\t|]|^"|"$')
    clean = sum(not others.search(cell) or is_number(cell) for cell in cells) / len(cells)
    if separator == SPACES:  # spaces are everywhere in text, so only numbers are cut at them
        numbers = sum(map(is_number, rows[-1][:50])) / len(rows[-1][:50])
        named = len(table[0]) != length
        one_number = named and all(is_number(" ".join(row)) for row in rows[-10:])  # as in 1 234
        return 0.95 * share * clean if numbers > 0.5 and not one_number else 0
    if separator != "," and len(table[0]) == 1 and share < 0.5:
        return 0
    return share * (0.5 + clean / 2) + 0.001 * (separator != ",")


def _check_not_one_column(sample: list[Record], top: Top, source: str) -> None:
    """A name above lines such as `1,5` may head one column, or be the title of two."""
    above = [r for r in sample if r.line < top.data_line and any(r.cells) and not r.comment_like]
    below = [r for r in sample if r.line >= top.data_line and any(r.cells)]
    if (
        above
        and below
        and all(is_number(",".join(r.cells)) for r in below)
        and len(below[0].cells) > 1
    ):
        raise DalangError(
            f"{','.join(below[0].cells)} on line {below[0].line} of {source} "
            "may be one number or several",
            f'for one column, write separator = ";"; for several, skip = {top.data_line - 1}',
        )


def _check_not_several_columns(name: str, body: list[list[str]], source: str) -> None:
    """A spreadsheet that opens `a,b` and `1,2` as one column saves them as one, like 1.2."""
    commas = name.count(",")
    if commas and body and all(c.count(",") == commas and is_number(c) for c, *_ in body):
        raise DalangError(
            f"{body[0][0]} under `{name}` in {source} may be one number or several",
            'for one column, write decimal = "," or "."; for several, split them in the '
            "spreadsheet that saved each row as one cell",
        )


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
