"""Choosing the separator, and refusing to where a file could be cut in two ways."""

import itertools
import re
from collections import Counter

from dalang.base.errors import DalangError
from dalang.data.csv.header import Top
from dalang.data.csv.records import SPACES, Record, records
from dalang.data.csv.row_kinds import heads_text
from dalang.data.table.cells import is_number, is_word

_OTHER_SEPARATORS = (";", "\t", "|", SPACES)
_BEST_FIT_OF_SPACES = 0.95
_MARK_INSIDE = re.compile(r'[,;\t|]|^"|"$')


class _Cut:
    """The first lines, as one separator cuts them."""

    def __init__(self, sample: list[Record]) -> None:
        self.sample = sample
        self.table = table_rows(sample)
        self.length = usual_length(self.table)


def choose_separator(lines: list[str], first_line: int, source: str) -> tuple[str, list[Record]]:
    """The separator of a file's first lines, and their records."""
    text = "".join(lines)
    marks = [",", *(mark for mark in _OTHER_SEPARATORS if mark in text)]
    if len(marks) == 1:
        return ",", list(records(lines, ",", first_line))
    cuts: dict[str, _Cut] = {}
    fits: dict[str, float] = {}
    for mark in marks:
        if mark != SPACES or max(fits.values()) < _BEST_FIT_OF_SPACES:
            cuts[mark] = _Cut(list(records(lines, mark, first_line)))
            fits[mark] = _fit(cuts[mark], mark)
    best = max(fits, key=fits.__getitem__)
    if len(others := [mark for mark in marks if mark != SPACES]) > 1:
        rivals = {mark: rows for mark in others if (rows := _even_rows(cuts[mark]))}
        if best in rivals and len(rivals) > 1:
            tops = {mark: lines[rows[0].line - first_line] for mark, rows in rivals.items()}
            best = _among_rivals(rivals, tops, best, source)
    return best, cuts[best].sample


def table_rows(sample: list[Record]) -> list[list[str]]:
    return [record.cells for record in sample if any(record.cells) and not record.comment_like]


def usual_length(rows: list[list[str]]) -> int:
    # Notes stand above the table, and may be longer than it is, so the last rows count most.
    counts = Counter(map(len, rows + rows[-3:] * (len(rows) > 3) * 2))
    if len(counts) > 1 and len(rows[0]) > 1:
        counts[1] = 0  # below a row of several cells, a lone cell is a note or a fault
    return max(counts, key=lambda length: (counts[length], length), default=0)


def _fit(cut: _Cut, separator: str) -> float:
    """How well a separator has cut rows of one length, with no other one left inside."""
    table, length = cut.table, cut.length
    rows = [cells for cells in table if len(cells) == length]
    if length < 2:
        return 0.1 * (separator == ",")
    share = len(rows) / (len(table) + len([record for record in cut.sample if record.fault]))
    clean = _clean_share(rows)
    if separator == SPACES:  # spaces are everywhere in text, so only numbers are cut at them
        numbers = sum(map(is_number, rows[-1][:50])) / len(rows[-1][:50])
        named = len(table[0]) != length
        one_number = named and all(is_number(" ".join(row)) for row in rows[-10:])  # as in 1 234
        return _BEST_FIT_OF_SPACES * share * clean if numbers > 0.5 and not one_number else 0
    if separator != "," and len(table[0]) == 1 and share < 0.5:
        return 0
    return share * (0.5 + clean / 2) + 0.001 * (separator != ",")


def _last_cells(rows: list[list[str]]) -> list[str]:
    return [cell for row in rows[-10:] for cell in row[:50]]


def _clean_share(rows: list[list[str]]) -> float:
    cells = _last_cells(rows)
    unclean = [*itertools.filterfalse(is_number, filter(_MARK_INSIDE.search, cells))]
    return (len(cells) - len(unclean)) / len(cells)


def _even_rows(cut: _Cut) -> list[Record]:
    """The rows from which on a separator gives nearly every one the same several cells."""
    rows = [row for row in cut.sample if (any(row.cells) or row.fault) and not row.comment_like]
    fits = [len(row.cells) == cut.length > 1 for row in rows]
    start = next((index for index in range(len(fits)) if all(fits[index : index + 2])), len(fits))
    even = list(itertools.compress(rows[start:], fits[start:]))
    return even if len(even) >= max(0.9 * (len(rows) - start), len(rows) / 2) else []


def _among_rivals(
    rivals: dict[str, list[Record]], tops: dict[str, str], best: str, source: str
) -> str:
    """Several marks cut the rows evenly, so all but one stand inside cells, as in `1,a|b`."""
    cells = {mark: [row.cells for row in rows] for mark, rows in rivals.items()}
    highest, second, *_ = sorted(rivals, key=lambda mark: rivals[mark][0].line)
    has_names = rivals[highest][0].line < rivals[second][0].line
    if has_names and f"{highest} " not in tops[highest]:  # with a space, it may be a title's comma
        return highest
    if _clean_share(cells[best]) == 1 or len(cells[best]) == 1:
        return best
    numeric = [mark for mark in rivals if any(map(is_number, _last_cells(cells[mark])))]
    if len(numeric) == 1:
        return numeric[0]
    if has_names and not numeric:
        return highest
    one, other = (f'"{mark}"'.replace("\t", "\\t") for mark in (highest, second))
    raise DalangError(
        f"either {one} or {other} may stand between the cells of {source}",
        f"write separator = {one} or separator = {other}",
    )


def check_not_one_column(sample: list[Record], top: Top, head: list[str], source: str) -> None:
    """A name above lines such as `1,5` or `Lee, Ann` may head one column, or be a title."""
    if sample[0].line == top.first_line:
        return
    rows = [row for row in sample if any(row.cells) and not row.comment_like]
    above = [row for row in rows if row.line < top.first_line]
    table = [row.cells for row in rows[len(above) :]]
    if not above or not table or len(table[0]) < 2:
        return
    if not top.header and all(is_number(",".join(cells)) for cells in table):
        doubt = "one number or several"
    elif (
        len(above[-1].cells) == 1
        and above[-1].line == top.first_line - 1
        and _may_be_sentences(table, top, head[top.first_line - 1])
    ):
        doubt = "one text or several cells"
    else:
        return
    raise DalangError(
        f"{head[top.first_line - 1].strip()[:40]} on line {top.first_line} of {source} "
        f"may be {doubt}",
        f'for one column, write separator = "\\t"; for several, skip = {top.first_line - 1}',
    )


def _may_be_sentences(table: list[list[str]], top: Top, line: str) -> bool:
    first, *rest = table
    spaced = line.count(",") == line.count(", ") and '"' not in line
    if top.number_columns:
        return spaced and not top.header and any(map(is_word, first))
    below = [cells for cells in rest if len(cells) == len(first)]
    return bool(rest) and (spaced or not heads_text(first, below))


def check_not_several_columns(name: str, body: list[list[str]], source: str) -> None:
    """A spreadsheet that opens `a,b` and `1,2` as one column saves them as one, like 1.2."""
    commas = name.count(",")
    if commas and body and all(c.count(",") == commas and is_number(c) for c, *_ in body):
        raise DalangError(
            f"{body[0][0]} under `{name}` in {source} may be one number or several",
            'for one column, write decimal = "," or "."; for several, split them in the '
            "spreadsheet that saved each row as one cell",
        )
