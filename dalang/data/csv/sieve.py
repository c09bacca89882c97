"""Telling the rows of data from the other lines below a table's names."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping

from dalang.base.errors import DalangError
from dalang.base.wording import counted, listing, note
from dalang.data.csv.layout import Layout
from dalang.data.csv.likeness import is_label
from dalang.data.csv.records import Record, is_rule
from dalang.data.table.cells import any_number, is_word, to_number

_CREDIT = re.compile(r"(sources?|notes?):|©", re.IGNORECASE)  # no row of data would start so
_FOOTNOTE = re.compile(r"(sources?|notes?)\b|[*©]|(\S+ ){4}", re.IGNORECASE)
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?", re.IGNORECASE)
_UNDECODED = re.compile("[\udc80-\udcff]")
_OTHER_NAMES = "starts a second table, with other names"
_WRONG_BYTES = "holds bytes that do not fit the encoding of the lines above it"


class Sieve:
    """Lets rows through, and counts the lines that it leaves out."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.count = layout, 0
        self._shown: list[str] = []
        self.doubts, self._kept_comment = [*layout.doubts], False
        for row in layout.units:
            self.leave_out(row)

    def rows(self, records: Iterable[Record]) -> Iterator[Record]:
        """The rows of data, bad ones with a fault."""
        width, repeated = len(self.layout.names), self.layout.repeated
        below_gap, title = False, None
        for record in records:
            _, text, cells, comment_like, fault = record
            if not any(cells) and not fault and (width > 1 or '"' not in text):
                below_gap = True
                continue
            # Files that were joined end to end repeat the header, with its byte-order mark.
            is_header = text.removeprefix("\ufeff") in repeated
            if title and is_header:
                self.leave_out(title)
            elif title:
                yield self._checked(title)
            title = None
            is_drawn = len(cells) != width and is_rule(record, self.layout.length)
            if is_header or is_drawn or ((comment_like or below_gap) and self._is_remark(record)):
                self.leave_out(record)
            elif below_gap and width > 1 and cells and is_word(cells[0]) and not any(cells[1:]):
                title = record  # of a second block, if the header follows it
            elif below_gap and self.layout.numbers[1:] and cells and all(map(is_label, cells)):
                yield record._replace(fault=_OTHER_NAMES)
            else:
                below_gap = False
                if comment_like and len(cells) == width:
                    self._doubt_comment(record)
                yield record if len(cells) == width and text.isascii() else self._checked(record)
        if title:
            yield self._checked(title)

    def _checked(self, record: Record) -> Record:
        cells, width = record.cells, len(self.layout.names)
        if _UNDECODED.search(record.text):
            return record._replace(fault=_WRONG_BYTES)
        if record.fault or (len(cells) in self.layout.lengths and not any(cells[width:])):
            return record._replace(cells=cells[:width])
        found, wanted = counted(len(cells), "cell"), counted(width, "column")
        return record._replace(fault=f"has {found}, but the table has {wanted}")

    def _is_remark(self, record: Record) -> bool:
        """Whether a line that starts with `#`, or stands below an empty one, is no row."""
        first, *rest = record.cells or [""]
        misfit = len(record.cells) not in self.layout.lengths
        among_numbers = self.layout.numbers[:1] == [0] and is_word(first)
        if record.comment_like:
            prose = record.text.lstrip().startswith(("# ", "##")) or not any(rest)
            return first.startswith("```") or misfit + prose + among_numbers > 1
        unlike = misfit or among_numbers or _CREDIT.match(first)
        return bool(self.layout.names[1:] and not any(rest) and unlike and _FOOTNOTE.match(first))

    def _doubt_comment(self, record: Record) -> None:
        if not self._kept_comment and record.text.lstrip().startswith("# "):
            self._kept_comment = True
            self.doubts.append(
                f"line {record.line} of {self.layout.source} ({record.text[:30]!r}) starts like "
                "a comment, but fits the table and was read as a row"
            )

    def note_doubts(self) -> None:
        while self.doubts:
            note(self.doubts.pop(0))

    def leave_out(self, record: Record) -> None:
        self.count += 1
        if self.count <= 3:
            self._shown.append(f"line {record.line} ({record.text[:30]!r})")

    def note(self) -> None:
        self.note_doubts()
        if self.count:
            lines = self._shown + [f"{self.count - 3} more"] * (self.count > 3)
            note(f"left out of {self.layout.source} as not data: {listing(lines)}")


def bad_row(record: Record, layout: Layout) -> DalangError:
    separator, hint = layout.dialect.separator, None
    spaced = separator == "\t" and len(record.text.split()) == len(layout.names)
    if record.fault == _WRONG_BYTES:
        hint = 'name the encoding, such as encoding = "cp1252"'
    elif not record.cells:
        hint = 'inside a quoted cell, a quote is written twice: "say ""hi"""'
    elif len(layout.names) == 1 and separator == "," and layout.header:
        hint = 'for one column, write separator = "\\t"; if the table starts lower, give `skip`'
    elif spaced:
        hint = 'if any run of spaces and tabs parts the cells, write separator = " "'
    elif record.line == layout.data_line or record.fault == _OTHER_NAMES:
        hint = f"for the table that starts on this line, write skip = {record.line - 1}"
    elif len(record.cells) > len(layout.names):
        hint = "a cell that holds the separator needs quotes around it"
    hint = hint or 'correct that line, or pass over it with read_rows and bad_rows = "skip"'
    return DalangError(f"line {record.line} of {layout.source} {record.fault}", hint)


def bad_grid_row(record: Record, layout: Layout) -> DalangError:
    """A grid has no separators or quotes to blame."""
    if not (stray := next(filter(None, record.cells[len(layout.names) :]), "")):
        return bad_row(record, layout)
    return DalangError(
        f"row {record.line} of {layout.source} has {stray[:30]!r} to the right of the table",
        "clear that cell, or write a name at the top of its column",
    )


def says_total(cells: list[str]) -> bool:
    """Whether a row's first filled cell labels it as a total."""
    label = cells[0] or next(filter(None, cells), "")
    return label > "9" and _TOTAL.fullmatch(label) is not None


def adds_up(cells: list[str], sums: Mapping[int, float], layout: Layout) -> bool:
    """Whether a row holds the sum of some column above it, to within rounding."""
    marks = [*map(layout.options.missing.of, layout.names)]
    return any(
        math.isclose(number, total + added, rel_tol=1e-3)
        for index, total in sums.items()
        for number in filter(None, (any_number(cells[index]), to_number(cells[index], ",")))
        for added in (0, *marks[index].multiples_near(number - total))
    )
