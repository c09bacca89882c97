"""Choosing the separator and the quote, and refusing to where a file could be cut in two ways."""

import re
from collections import Counter
from collections.abc import Callable

from dalang.base.errors import DalangError
from dalang.data.csv.records import SPACES, Dialect, Record
from dalang.data.table.cells import GAPS, is_number

_LEFT_UNCUT = re.compile(r'[,;\t|]|^"|"$|^([-+.\deE]+ +)+[-+.\deE]+$')


class Cut:
    """A file's first lines, as one separator cuts them."""

    def __init__(self, lines: list[str], first_line: int, separator: str) -> None:
        self.dialect = Dialect(separator, _quote(lines, separator))
        self.records = [*self.dialect.records(lines, first_line)]
        self.rows = [r for r in self.records if (any(r.cells) or r.fault) and not r.comment_like]
        lengths = [len(row.cells) for row in self.rows if row.cells]
        # Notes stand above the table, and may be longer than it is, so the last rows count most.
        counts = Counter(lengths + lengths[-3:] * 2 * (len(lengths) > 3))
        if len(counts) > 1 and lengths[0] > 1:
            counts[1] = 0  # below a row of several cells, a lone cell is a note or a fault
        self.length = max(counts, key=lambda length: (counts[length], length), default=0)
        self.even = [row for row in self.rows if len(row.cells) == self.length]
        last = self.even[1:][-10:] or self.even
        cells = [cell for row in last for cell in row.cells[:50] if cell not in GAPS] or [""]
        self.numbers = sum(map(is_number, cells)) / len(cells)
        self.clean = sum(not _LEFT_UNCUT.search(c) or is_number(c) for c in cells) / len(cells)

    def fit(self) -> float:
        """How well it has cut rows of one length, with no other separator left inside."""
        separator = self.dialect.separator
        if self.length < 2:
            return 0.1 * (separator == ",")
        share, first = len(self.even) / len(self.rows), self.rows[0].cells
        if separator == SPACES:  # spaces are everywhere in text, so only numbers are cut at them
            grouped = len(first) != self.length and all(is_number(r.text) for r in self.even[-10:])
            return 0.95 * share * self.clean * (self.numbers > 0.5 and not grouped)
        if separator != "," and len(first) == 1 and share < 0.5:
            return 0
        return share * (1 + self.clean) / 2 + 0.001 * (separator != ",")

    def top(self) -> int:
        """The line from which it cuts evenly. With a space after it, a comma may be a title's."""
        mark = self.dialect.separator
        titled = self.even[0].text.count(mark + " ") > self.even[-1].text.count(mark + " ")
        return self.even[titled].line


def choose_cut(lines: list[str], first_line: int, source: str) -> Cut:
    present = "".join([",", *lines]).replace("\t", "\t ")
    cuts = [Cut(lines, first_line, mark) for mark in ",;\t| " if mark in present]
    best = max(cuts, key=Cut.fit)
    # A mark that is missing from the first row may only stand inside cells, as in `Ann  x;y  5`.
    is_stray = best.rows[:1] != best.even[:1] and finer_by_spaces(best.rows, best)
    is_uncut = best.length < 2 or is_stray
    if is_uncut and cuts[-1].dialect.separator == SPACES and _has_columns(cuts[-1], source):
        return cuts[-1]
    tabs = next((cut for cut in cuts if cut.dialect.separator == "\t"), None)
    if tabs and best in (tabs, cuts[-1]) and tabs.length == cuts[-1].length:
        # Spaces show no more columns, so they count only where tabs are doubled to align them.
        doubled = {row.line for row in tabs.rows if len(row.cells) > tabs.length}
        is_aligned = doubled and {*doubled, *(r.line for r in tabs.even)} <= {
            r.line for r in cuts[-1].even
        }
        best = cuts[-1] if is_aligned else tabs
    rivals = [
        cut
        for cut in cuts
        if cut.dialect.separator != SPACES and cut.length > 1
        if len(cut.even) >= min(len(best.even) - 1, 0.9 * len(best.even))
        if len(cut.even) >= 0.9 * len(cut.rows[cut.rows.index(cut.even[0]) :])
        if cut.even[-1].line == best.even[-1].line
    ]
    if best not in rivals or len(best.even) == 1:
        return best
    # Where several marks cut the rows evenly, all but one stand inside cells, as in `1,a|b`.
    highest = min(map(Cut.top, rivals))
    signs: list[Callable[[Cut], bool]] = [
        lambda cut: cut.top() == highest,
        lambda cut: cut.clean == 1,
        lambda cut: cut.numbers > 0,
    ]
    for sign in signs:
        rivals = [*filter(sign, rivals)] or rivals
    if len(rivals) == 1:
        return rivals[0]
    one, other, *_ = (f'"{cut.dialect.separator}"'.replace("\t", "\\t") for cut in rivals)
    raise DalangError(
        f"either {one} or {other} may stand between the cells of {source}",
        f"write separator = {one} or separator = {other}",
    )


def finer_by_spaces(rows: list[Record], cut: Cut) -> bool:
    """Whether spaces cut these rows evenly into more cells, and are not just its mark's padding."""
    mark = cut.dialect.separator
    if mark.isspace():
        return False
    spaced = [row.cells for row in Dialect(SPACES).records(row.text + "\n" for row in rows)]
    lengths = {*map(len, spaced)}
    edges = (cell[:1] + cell[-1:] for cells in spaced for cell in cells)
    return len(lengths) == 1 and min(lengths) > cut.length and mark not in "".join(edges)


def _has_columns(spaces: Cut, source: str) -> bool:
    """Whether spaces part the cells of rows that are largely text, and have no other separator."""
    even = spaces.even
    titles = spaces.rows[: len(spaces.rows) - len(even)]
    if spaces.length < 2 or len(even) < 2 or (titles and titles[-1].line >= even[0].line - 1):
        return False
    is_set_out = all(re.search(r'\S  |" ', row.text.strip()) for row in even[-10:])
    if spaces.numbers and not is_set_out:  # as in `12 kg`
        raise DalangError(
            f"the spaces in {source} may stand between cells, or inside one column",
            'for several columns, write separator = " "; for one, separator = "\\t"',
        )
    return is_set_out


def _quote(lines: list[str], separator: str) -> str:
    """Single quotes count if most lines have a cell in them, and none has one in double quotes."""
    text, mark = "".join(lines), re.escape(separator)
    if "'" not in text or re.search(f'(^|{mark}) *"', text, re.MULTILINE):
        return '"'
    quoted = re.compile(f"(^|{mark}) *'([^']|'')*' *($|{mark})").search
    last = [line for line in lines if line.strip() and not line.startswith("#")][-20:]
    return "'" if 2 * len([*filter(quoted, last)]) >= len(last) > 0 else '"'
