"""Finding, above a table's body, the rows that name its columns."""

import itertools
import re
from typing import NamedTuple

from dalang.base.errors import DalangError
from dalang.data.csv.likeness import (
    DATE,
    Body,
    comes_again,
    distinct,
    form,
    heads_text,
    is_label,
    is_no_reading,
    is_unit,
    is_value,
)
from dalang.data.csv.records import Record
from dalang.data.table.cells import GAPS, is_word

MOST_HEADER_ROWS = 10


class Top(NamedTuple):
    first: Record
    """The table's first row, below any titles."""
    names: list[Record]
    units: list[Record]


def find_top(rows: list[Record], body: Body, header: int | None, exact: bool, source: str) -> Top:
    """`header` is a Bool, or a count of rows of names. If `exact`, no title stands above them."""
    groups: list[Record] = []
    if not exact and type(header) is not int:
        count = _count_titles(rows, body) if body.numbers else _above_text(rows, body, source)
        groups = [r for r in rows[:count] if len(r.cells) == body.length and not r.cells[0]]
        rows = rows[count:]
    if type(header) is int:
        return Top(rows[0], rows[:header], [])
    if header is False or (header is None and not _holds_names(rows, body, source)):
        return Top(rows[0], [], [])
    return Top(rows[0], rows[:1], _units(rows, groups, body, header is True, source))


def _count_titles(rows: list[Record], body: Body) -> int:
    """The names are the fullest row of words above the first row that is surely data."""
    start = _count_details(rows, body)
    wide = [i for i in range(start, len(rows)) if len(rows[i].cells) == body.length]
    end = next((i for i in wide if body.is_surely_data(rows[i].cells)), len(rows))
    headings = [i for i in wide if i < end and body.is_heading(rows[i].cells)]
    headings[1:] = [i for i in headings[1:] if not body.lacks_readings(rows[i].cells)]
    if headings and (headings[0] == wide[0] or not body.lacks_readings(rows[headings[0]].cells)):
        if body.length == 1:  # only an empty line tells a title from a name above a word
            return max(i for i in headings if i == headings[0] or _is_apart(rows, i))
        top = rows[headings[0]].cells
        if distinct(top[1:]) == body.length - 1 > 1 and not _values(rows[headings[0]], body):
            return headings[0]  # a column of row labels often has no name
        return max(headings, key=lambda i: (distinct(rows[i].cells), -_values(rows[i], body)))
    first = wide[0]
    if end < len(rows) and body.numbers_are_names(rows[end].cells, _below(rows, end)):
        return end if not any(_values(rows[i], body) for i in wide if i < end) else first
    # With no names below it, a line of several cells is a title only if it is set apart.
    for index, row in enumerate(rows[:first]):
        apart = len(row.cells) < body.length and any(_is_apart(rows, i + 1) for i in range(first))
        if not any(map(is_word, row.cells)) or (any(row.cells[1:]) and not apart):
            return index
    return first


def _count_details(rows: list[Record], body: Body) -> int:
    """The rows in a block of `label, value` lines above the names, though they may hold numbers."""
    count, values = 0, []
    for index, (row, below) in enumerate(itertools.pairwise(rows[:30]), 1):
        if not row.cells or any(row.cells[2:]) or not is_word(row.cells[0]):
            break
        values.append("".join(row.cells[1:2]))
        over = body.over(below.cells) if len(below.cells) == body.length > 1 else [""]
        if body.length == 2 and 0 in body.numbers:  # labels cannot be the table's own first column
            is_block = _is_apart(rows, index) or any(is_value(v) or DATE.match(v) for v in values)
        else:
            is_table = body.length == 2 and values[1:] and not any(map(is_label, values[1:]))
            is_block = _is_apart(rows, index) and not is_table
        is_names = not any(map(is_value, over)) and any(map(is_label, over))
        if any(below.cells == above.cells for above in rows[:index]):
            break  # they are a table's first block
        if is_block and is_names and not body.lacks_readings(below.cells):
            count, values = index, []
    return count


def _above_text(rows: list[Record], body: Body, source: str) -> int:
    """How many titles stand above a table with no numbers, whose names look like its rows."""
    first = next(index for index, row in enumerate(rows) if len(row.cells) == body.length)
    for index, (row, below) in enumerate(itertools.pairwise(rows)):
        cells = row.cells
        if len(cells) != body.length:
            lone = body.length > 1 and not any(cells[1:])
            if lone or any(_is_apart(rows, i + 1) for i in range(index, first)):
                continue
            return index
        sparse = body.length > 2 and distinct(cells) < distinct(below.cells)
        apart = _is_apart(rows, index + 1) and index + 2 < len(rows)
        apart = apart and not _is_apart(rows, index + 2) and any(below.cells[1:])
        like_title = apart or (sparse and not any(cells[1:]))
        if not like_title and not (sparse and 2 * cells.count("") >= len(cells)):
            return index
        verdict = heads_text(below.cells, _below(rows, index + 1))
        if verdict is None and like_title and index + 2 < len(rows):
            raise DalangError(
                f"line {row.line} of {source} may be a title, or the columns' names",
                f"for a title, write skip = {row.line}; for the names, skip = {row.line - 1}",
            )
        if not (like_title if verdict is None else verdict):
            return index
    return len(rows) - 1


def _holds_names(rows: list[Record], body: Body, source: str) -> bool:
    """Whether the first row names the columns. Where it could be either, the user must say."""
    cells, below = rows[0].cells, _below(rows, 0)
    over, like_data = body.over(cells), body.shares_a_label(cells, below)
    if body.is_heading(cells):
        verdict = None if like_data and all(map(is_no_reading, over)) else True
    elif _values(rows[0], body):
        lower = [row for row in below if len(row) == body.length]
        verdict = not like_data and body.numbers_are_names(cells, lower)
    elif over and GAPS.issuperset(over):
        verdict = None if any(map(is_word, cells)) and not like_data else False
    else:  # a name such as `Na` or `missing` is a gap only in the rows below it
        named = any(cell.isalpha() and cell not in GAPS for cell in over)
        verdict = named or not all(DATE.fullmatch(cell) or not is_word(cell) for cell in cells)
        verdict = None if verdict and comes_again(cells, below) else verdict
    if verdict is None:
        raise DalangError(
            f"line {rows[0].line} of {source} may hold either the columns' names or data",
            "write header = true or header = false",
        )
    return verdict


def _units(
    rows: list[Record], groups: list[Record], body: Body, said: bool, source: str
) -> list[Record]:
    """The rows between the names and the data. If `said`, one that may be either is data."""
    names, certain, doubtful = rows[0].cells, 1, 0
    for index, row in enumerate(rows[1 : min(len(rows) - 1, MOST_HEADER_ROWS)], 1):
        cells, below = row.cells, _below(rows, index)
        if 1 < len(cells) < body.length and not doubtful and all(map(is_unit, cells)):
            certain += 1  # between spaces, a column with no unit leaves no cell
            continue
        if not 1 < len(cells) == body.length:
            break
        over, labelled = body.over(cells), body.has_label(cells, below)
        is_data = _values(row, body) or body.lacks_readings(cells)
        words = [] if is_data else [*filter(is_label, over)]
        sure = words and not labelled and (certain > 1 or any(map(is_unit, words)))
        # Lone dashes say that no column has a unit, unless they are this file's mark for a gap.
        ruled = not "".join(cells).strip("-:") and ("-" not in cells or over != cells)
        years = distinct(names) < len(names) and body.are_years(cells)
        # Under several rows of names, pandas gives the first column's name a row of its own.
        index_name = (doubtful or not names[0]) and not any(cells[1:]) and is_word(cells[0])
        if not doubtful and (sure or ruled):
            certain += 1
        elif (
            len(words) > (labelled and index == 1)  # one word beside a label is a mere cell
            or (years and not body.are_years(below[0]))
            or (index_name and all(any(r[1:]) and form(r[0]) != form(cells[0]) for r in below))
        ):
            doubtful += 1
        else:
            break
    if doubtful and not said:
        named = [row for row in groups if row.line == rows[0].line - 1] + rows[: certain + doubtful]
        above, count = named[0].line - 1, len(named)
        raise DalangError(
            f"line {named[-1].line} of {source} may be data, or the last of {count} rows of names",
            f"for names, write {f'skip = {above}, ' * bool(above)}header = {count}; "
            "for data, header = true",
        )
    return rows[1:certain]


def commented_names(records: list[Record], first: Record) -> Record | None:
    """The last line with words above the data, if it is one such as `# x,y`, as NumPy writes."""
    above = [r for r in records if r.line < first.line and re.search(r"\w", r.text)]
    if not above or not above[-1].comment_like:
        return None
    head, *rest = above[-1].cells
    names = [*filter(None, [head.lstrip("# ")]), *rest]
    fits = 1 < len(names) == len(first.cells) and all(map(is_word, names))
    return above[-1]._replace(cells=names) if fits else None


def _values(row: Record, body: Body) -> int:
    return sum(map(is_value, body.over(row.cells)))


def _below(rows: list[Record], index: int) -> list[list[str]]:
    return [row.cells for row in rows[index + 1 :] if len(row.cells) == len(rows[index].cells)]


def _is_apart(rows: list[Record], index: int) -> bool:
    """Whether an empty line or a comment stands just above this row."""
    above = rows[index - 1]
    return rows[index].line > above.line + above.text.count("\n") + 1
