"""Working out from a file's first lines how its table is laid out."""

import itertools
import re
import sys
from collections import Counter
from collections.abc import Iterator

from dalang.base.errors import DalangError
from dalang.data.csv.dialects import Cut, choose_cut
from dalang.data.csv.doubts import doubts
from dalang.data.csv.header import Top, commented_names, find_top
from dalang.data.csv.likeness import DATE, Body, heads_text
from dalang.data.csv.options import CsvOptions
from dalang.data.csv.records import SPACES, Record, is_rule, starts_like_comment
from dalang.data.table.cells import is_number, is_word, to_text

_EXCEL_SEPARATOR = re.compile(r'"?sep=(.)"?\s*')
_HEAD_LINES, _FEWEST_HEAD_LINES, _HEAD_CHARACTERS = 200, 20, 1 << 15


class NoTableError(DalangError):
    def __init__(self, source: str) -> None:
        super().__init__(f"{source} holds no table: it is empty, or has only comments")


def take_head(lines: Iterator[str], skip: int | None) -> list[str]:
    """Enough of the first lines to tell the layout by."""
    head = list(itertools.islice(lines, min(skip or 0, sys.maxsize)))
    count, size, in_quotes = 0.0, 0, False
    for line in lines:
        head.append(line)
        if not line.isspace():
            count += 0.05 if starts_like_comment(line) else 1.0
            size += len(line)
            in_quotes ^= line.count('"') % 2 == 1
        if in_quotes and size < 8 * _HEAD_CHARACTERS:
            continue  # stopping inside a quoted cell would make its lines look like rows
        if count >= _HEAD_LINES or (count >= _FEWEST_HEAD_LINES and size > _HEAD_CHARACTERS):
            break
    return head


class Layout:
    """How a table's lines are cut, what its columns are called, and where its data starts."""

    def __init__(self, head: list[str], source: str, options: CsvOptions) -> None:
        self.source, self.options = source, options
        cut = _cut(head, source, options)
        rows = [r for r in cut.records if (any(r.cells) or r.fault) and not _is_comment(r, cut)]
        seen = [*map(self._with_gaps, rows)] if options.missing else rows
        body = Body([row.cells for row in seen], cut.length)
        top = find_top(seen, body, options.header, options.skip is not None, source)
        if faulty := next((row for row in [top.first, *top.names] if row.fault), None):
            raise DalangError(f"line {faulty.line} of {source} {faulty.fault}")
        names = [row for row in rows if row.line in {name.line for name in top.names}]
        comment = commented_names(cut.records, top.first) if options.header is None else None
        if comment and (not names or (not body.numbers and self._comment_wins(comment, rows, top))):
            names, top = [comment], Top(top.first, [], [])
        last = max((row.line for row in top.names + top.units), default=top.first.line - 1)
        self.dialect, self.numbers, self.units = cut.dialect, body.numbers, top.units
        self.sample = [record for record in cut.records if record.line > last]
        self.data_line = self.sample[0].line if self.sample else len(head) + 1
        self.header = _joined(names)
        # A row that equals the names may be data, unless it has words among numbers.
        above = rows[: seen.index(top.first)] + names + top.units
        self.repeated = {row.text for row in above if body.numbers and any(map(is_word, row.cells))}
        if self.dialect.separator == SPACES:
            self.repeated |= {" ".join(text.split()) for text in self.repeated}
        data = [row for row in rows if row.line > last]
        if len(names) == 1 and _has_row_names(names[0], data, cut.dialect.separator):
            self.header.insert(0, "")
        self.lengths = _lengths(self.header or top.first.cells, data, cut.length, not self.header)
        """How many cells a row may have; more than the names only if rows end in separators."""
        self.length = cut.length if cut.length in self.lengths else self.lengths[0]
        self.names = _names([*self.header, *[""] * self.lengths[0]][: self.lengths[0]])
        if options.separator is None and options.skip is None:
            self._check_columns(cut, top, data)
        table = [row for row in rows if row.line >= top.first.line]
        self.doubts = (
            [] if body.numbers else [*doubts(table, bool(top.names), cut, source, options)]
        )

    def _with_gaps(self, row: Record) -> Record:
        """A word that is declared to be missing does not make its row one of names or units."""
        declared = self.options.missing.match_anywhere
        return row._replace(cells=["NA" if is_word(c) and declared(c) else c for c in row.cells])

    def _comment_wins(self, comment: Record, rows: list[Record], top: Top) -> bool:
        """Whether the comment above a table of text holds its names, and not its first row."""
        below = [row.cells for row in rows if row.line > top.first.line]
        verdict = heads_text(top.first.cells, below) if below else True
        if verdict is None and self.options.skip is None:
            raise DalangError(
                f"the columns' names may be in the comment on line {comment.line} of "
                f"{self.source}, or on the line below it",
                f"for the comment, write skip = {comment.line - 1}; for the line, header = true",
            )
        return not verdict

    def _check_columns(self, cut: Cut, top: Top, data: list[Record]) -> None:
        """Raise if commas may as well stand inside one column as between several."""
        first, commas = top.first, self.names[0].count(",")
        lone = [r.cells[0] for r in data if r.cells and commas and len(self.names) == 1]
        is_split = lone and all(cell.count(",") == commas and is_number(cell) for cell in lone)
        if is_split and not self.options.decimal:
            raise DalangError(
                f"{lone[0]} under `{self.names[0]}` in {self.source} may be one number or several",
                'for one column, write decimal = ","; for several, split them in the '
                "spreadsheet that saved each row as one cell",
            )
        above = [row for row in cut.rows if row.line < first.line]
        if not above or len(first.cells) < 2 or cut.dialect.separator != ",":
            return
        spaced = first.text.count(",") == first.text.count(", ") and '"' not in first.text
        if self.numbers:
            prose = spaced and not self.header and any(map(is_word, first.cells))
        else:
            prose = bool(data) and (spaced or not heads_text(first.cells, [r.cells for r in data]))
        if not self.header and all(is_number(",".join(row.cells)) for row in data):
            doubt = "one number or several"
        elif prose and len(above[-1].cells) == 1 and above[-1].line == first.line - 1:
            doubt = "one text or several cells"
        else:
            return
        raise DalangError(
            f"{first.text.strip()[:40]} on line {first.line} of {self.source} may be {doubt}",
            f'for one column, write separator = "\\t"; for several, skip = {first.line - 1}',
        )


def _cut(head: list[str], source: str, options: CsvOptions) -> Cut:
    skip, separator = options.skip or 0, options.separator
    if head[skip:] and (declared := _EXCEL_SEPARATOR.fullmatch(head[skip])):
        skip, separator = skip + 1, separator or declared[1]
    lines = head[skip:]
    if lines and 3 * lines[0].count("\0") >= len(lines[0]):
        raise DalangError(f"{source} is not text", 'if it is UTF-16, write encoding = "utf-16-le"')
    cut = Cut(lines, skip + 1, separator) if separator else choose_cut(lines, skip + 1, source)
    if cut.length:
        return cut
    if cut.rows:
        raise DalangError(f"line {cut.rows[0].line} of {source} {cut.rows[0].fault}")
    raise NoTableError(source)


def _is_comment(record: Record, cut: Cut) -> bool:
    """`#` may also name a column of row numbers, or start a name such as `#id` or `# of rooms`."""
    cells = record.cells
    if not record.comment_like:
        return is_rule(record, cut.length)
    if len(cells) != cut.length or re.match("# (?!of )|##|`", cells[0]) or not any(cells[1:]):
        return True
    if cut.dialect.separator != SPACES or cells[0] != "#":
        return False
    # Between spaces, a lone `#` is no name if another comment or row of words stands beside it.
    beside = (row for row in cut.records if abs(row.line - record.line) == 1 and any(row.cells))
    return any(row.comment_like or all(map(is_word, row.cells)) for row in beside)


def _has_row_names(header: Record, data: list[Record], separator: str) -> bool:
    """R's `write.table` puts no name above them, so its first line is one cell short."""
    full = [row.cells for row in data if len(row.cells) == len(header.cells) + 1 and row.cells[-1]]
    labels = {cells[0] for cells in full}
    quoted = all(row.text.startswith('"') for row in (header, *data))
    bare = separator == "\t" and all(is_word(label) and not DATE.match(label) for label in labels)
    return len(labels) == len(data) > 1 and (quoted or bare)


def _joined(rows: list[Record]) -> list[str]:
    columns = itertools.zip_longest(*(row.cells for row in rows), fillvalue="")
    return [" ".join(dict.fromkeys(filter(None, cells))) for cells in columns]


def _lengths(first: list[str], data: list[Record], length: int, is_data: bool) -> range:
    """Separators at the ends of rows make columns that have neither a name nor a value."""

    def extent(cells: list[str]) -> int:
        return next((count for count in range(len(cells), 0, -1) if cells[count - 1]), 0)

    width = max(map(extent, [first, *(row.cells for row in data if len(row.cells) == length)]))
    if len(data) > is_data and width <= min(len(first), length):
        return range(width, max(len(first), length) + 1)
    return range(len(first), len(first) + 1)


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
