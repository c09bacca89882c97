"""Finding where a table starts below its titles, and whether its first row holds names."""

import functools
import itertools
import re
from dataclasses import dataclass

from dalang.base.errors import DalangError
from dalang.data.cells import TRUTHS, any_number, is_number, is_word
from dalang.data.records import Record

UNIT = re.compile(r"[(\[].*[)\]]")
_MOST_NOTES = 30  # lines of details above a table that have as many cells as it has


@dataclass(frozen=True)
class Top:
    header: list[str] | None
    data_line: int
    number_columns: frozenset[int]
    """The columns that hold mostly numbers in the first rows."""


def find_top(
    sample: list[Record], length: int, end: int, source: str, header: bool | None, exact: bool
) -> Top:
    """The top of a table of rows with `length` cells. If `exact`, no title stands above it."""
    rows = [r for r in sample if (any(r.cells) or r.fault) and not _is_comment(r, length)]
    full = [row.cells for row in rows if len(row.cells) == length]
    body = full[-max(1, min(20, len(full) // 2)) :]
    numbers = frozenset(
        index
        for index, cells in enumerate(zip(*body, strict=True))
        if sum(map(_is_value, cells)) > sum(is_word(c) and not _is_value(c) for c in cells)
    )
    if not exact:
        rows = rows[_count_titles(rows, length, numbers) :]
    first = rows[0]
    if first.fault:
        raise DalangError(f"line {first.line} of {source} {first.fault}")
    below = [row.cells for row in rows[1:] if len(row.cells) == length]
    if header is None:
        header = _holds_names(first, below, numbers, source)
        if not header and (names := _commented_names(sample, first)):
            return Top(names, first.line, numbers)
    if not header:
        return Top(None, first.line, numbers)
    last = rows[1] if len(rows) > 2 and _holds_units(rows[1].cells, length, numbers) else first
    return Top(first.cells, next((r.line for r in sample if r.line > last.line), end), numbers)


@functools.lru_cache(1024)
def _is_value(cell: str) -> bool:
    return is_number(cell) or cell.lower() in TRUTHS


def _is_comment(record: Record, length: int) -> bool:
    """`#` may also name a column of row numbers, or start a name such as `#id`."""
    cells = record.cells
    return record.comment_like and (
        len(cells) != length or cells[0].startswith(("# ", "##", "`")) or not any(cells[1:])
    )


def _commented_names(sample: list[Record], first: Record) -> list[str] | None:
    """The names in a line such as `# x,y` just above the numbers, as NumPy writes them."""
    above = next((r for r in sample if r.line == first.line - 1 and r.comment_like), None)
    if above is None:
        return None
    names = [above.cells[0].lstrip("# "), *above.cells[1:]]
    names = names[not names[0] :]
    return names if 1 < len(names) == len(first.cells) and all(map(is_word, names)) else None


def _words_over_numbers(cells: list[str], length: int, numbers: frozenset[int]) -> bool:
    if len(cells) != length:
        return False
    over = [cells[index] for index in numbers]
    return any(map(is_word, over)) and not any(map(_is_value, over))


def _distinct(cells: list[str]) -> int:
    return len(set(cells) - {""})


def _count_titles(rows: list[Record], length: int, numbers: frozenset[int]) -> int:
    """How many rows stand above the table. One that may be data, or the names, is never counted."""

    def is_names(row: Record) -> bool:
        return _words_over_numbers(row.cells, length, numbers)

    start = _count_details(rows, length, numbers)
    for index, (row, below) in enumerate(itertools.pairwise(rows[start:]), start):
        cells = row.cells
        if length == 1 and len(cells) == 1:
            is_title = is_word(cells[0]) and below.line > row.line + 1 and is_names(below)
        elif not any(map(is_word, cells)) and not row.fault:
            is_title = False
        elif len(cells) == length:  # a title padded with separators, or the names of groups
            sparse = _distinct(cells) < _distinct(below.cells)
            lone = length > 2 and not any(cells[1:]) and not any(map(_is_value, below.cells))
            is_title = lone or (sparse and is_names(below) and not any(map(_is_value, cells)))
        elif not any(cells[1:]):
            is_title = length > 1
        else:
            top = next(
                (r for r in rows[index:] if len(r.cells) == length and _distinct(r.cells) > 1), row
            )
            set_apart = top.line > row.line + rows.index(top) - index and not numbers
            is_title = top is not row and (is_names(top) or set_apart)
        if not is_title:
            return index
    return max(len(rows) - 1, start)


def _count_details(rows: list[Record], length: int, numbers: frozenset[int]) -> int:
    """The rows in a block of `label, value` lines that an empty line parts from the names."""
    count = 0
    for index, (row, below) in enumerate(itertools.pairwise(rows[:_MOST_NOTES])):
        if not row.cells or any(row.cells[2:]) or not is_word(row.cells[0]):
            break
        if below.line > row.line + 1 and _words_over_numbers(below.cells, length, numbers):
            values = [above.cells[1:2] for above in rows[1 : index + 1]]
            is_table = length == 2 and values and all(v and is_number(v[0]) for v in values)
            if not is_table and all(below.cells[i] for i in numbers) and length > 1:
                count = index + 1
    return count


def _holds_units(cells: list[str], length: int, numbers: frozenset[int]) -> bool:
    if len(cells) == length > 1 and not "".join(cells).strip("-"):
        return True  # no column has a unit, or the names are underlined
    others = (cell for index, cell in enumerate(cells) if index not in numbers)
    return (
        length > 1
        and _words_over_numbers(cells, length, numbers)
        and all(not is_word(cell) or UNIT.fullmatch(cell) for cell in others)
    )


def _holds_names(
    first: Record, below: list[list[str]], numbers: frozenset[int], source: str
) -> bool:
    """Whether the first row names the columns. Where it could be either, the user must say."""
    cells = first.cells
    over = [cell for index, cell in enumerate(cells) if index in numbers]
    values = [cell for cell in over if _is_value(cell)]
    if not values:
        dates = all(
            re.fullmatch(r"\d[-\d/.:+ TZ]{7,}", cell) or not is_word(cell) for cell in cells
        )
        return not dates
    words = sum(is_word(cell) and not _is_value(cell) for cell in over)
    if words >= len(values):
        return True
    labels = [(i, cell) for i, cell in enumerate(cells) if i not in numbers and is_word(cell)]
    like_data = any(_resembles(cell, row[i]) for i, cell in labels for row in below if i < len(row))
    if like_data:
        return False
    # What is left is a row of numbers, which as names would be years or a count.
    run = [any_number(cell) or 0.0 for cell in values]
    lower = [
        any_number(row[i]) or 0.0
        for row in below[:20]
        for i in numbers
        if i < len(cells) and is_number(cells[i])
    ]
    steps = {round(b - a, 9) for a, b in itertools.pairwise(run)}
    years = all(map(_is_year, run)) and len(set(run)) == len(run) and not all(map(_is_year, lower))
    even = len(run) > 2 and len(steps) == 1 and min(steps) > 0
    counts = len(run) > 1 and steps == {1} and run[0] == 0
    if (
        (years and (labels or words or not cells[0]))
        or (even and words)
        or (counts and not cells[0])
    ):
        return True
    fractions = not all(number.is_integer() for number in lower if number == number)
    if (
        words
        or (even and labels and below)
        or (counts and (labels or even) and fractions)
        or (years and len(run) > 1)
    ):
        raise DalangError(
            f"line {first.line} of {source} may hold either the columns' names or data",
            "write header = true or header = false",
        )
    return False


def _resembles(cell: str, other: str) -> bool:
    """Whether two texts differ at most in their digits, as dates and identifiers do."""
    return re.sub(r"\d+", "0", cell) == re.sub(r"\d+", "0", other)


def _is_year(number: float) -> bool:
    return 1800 <= number <= 2200 and number.is_integer()
