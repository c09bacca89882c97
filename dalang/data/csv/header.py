"""Finding the rows that name a table's columns, and the line where its data starts."""

import itertools
import re
from dataclasses import dataclass

from dalang.base.errors import DalangError
from dalang.data.csv.records import Record
from dalang.data.csv.row_kinds import (
    DATE,
    form,
    heads_text,
    is_value,
    is_year,
    number_columns,
    steps_in,
)
from dalang.data.csv.titles import count_titles
from dalang.data.csv.units import count_header_rows
from dalang.data.table.cells import GAPS, any_number, is_number, is_word


@dataclass(frozen=True)
class Top:
    header: list[str] | None
    first_line: int
    """Where the table starts, below any titles."""
    data_line: int
    number_columns: frozenset[int]
    """The columns that hold mostly numbers in the first rows."""


def find_top(
    sample: list[Record], length: int, end: int, source: str, header: int | None, exact: bool
) -> Top:
    """The top of a table of rows with `length` cells. If `exact`, no title stands above it.

    `header` is a Bool, or the number of rows whose cells together make the names.
    """
    rows = [
        row
        for row in sample
        if (any(row.cells) or row.fault) and not (row.comment_like and _is_comment(row, length))
    ]
    numbers = number_columns([row.cells for row in rows if len(row.cells) == length])
    counted = header if type(header) is int else 0
    if not exact and not counted:
        rows = rows[count_titles(rows, length, numbers, source) :]
    first = rows[0]
    if faulty := next((row for row in rows[: counted or 1] if row.fault), None):
        raise DalangError(f"line {faulty.line} of {source} {faulty.fault}")
    below = [row.cells for row in rows[1:] if len(row.cells) == length]
    commented = _commented_names(sample, first) if header is None else None
    if header is None and not _holds_names(first, below, numbers, source):
        return Top(commented, first.line, first.line, numbers)
    if header is False:
        return Top(None, first.line, first.line, numbers)
    if commented and below and not numbers and not _outranks_comment(first, below, exact, source):
        return Top(commented, first.line, first.line, numbers)
    count = counted or count_header_rows(rows, length, numbers, source, said=header is True)
    data_line = next((r.line for r in sample if r.line > rows[:count][-1].line), end)
    names = _joined(rows[:count]) if counted else first.cells
    return Top(names, first.line, data_line, numbers)


def _joined(rows: list[Record]) -> list[str]:
    columns = itertools.zip_longest(*(row.cells for row in rows), fillvalue="")
    return [" ".join(dict.fromkeys(filter(None, cells))) for cells in columns]


def _is_comment(record: Record, length: int) -> bool:
    """`#` may also name a column of row numbers, or start a name such as `#id` or `# of rooms`."""
    cells = record.cells
    return len(cells) != length or bool(re.match(r"# (?!of )|##|`", cells[0])) or not any(cells[1:])


def _commented_names(sample: list[Record], first: Record) -> list[str] | None:
    """The names in a line such as `# x,y` just above the data, as NumPy writes them."""
    above = next((r for r in sample if r.line == first.line - 1 and r.comment_like), None)
    if above is None:
        return None
    names = [above.cells[0].lstrip("# "), *above.cells[1:]]
    names = names[not names[0] :]
    return names if 1 < len(names) == len(first.cells) and all(map(is_word, names)) else None


def _outranks_comment(first: Record, below: list[list[str]], exact: bool, source: str) -> bool:
    """Whether the first row of a table of text holds its names, though the comment above may."""
    verdict = heads_text(first.cells, below)
    if verdict is None and not exact:
        raise DalangError(
            f"the columns' names may be in the comment on line {first.line - 1} of {source}, "
            "or on the line below it",
            f"for the comment, write skip = {first.line - 2}; for the line, header = true",
        )
    return bool(verdict)


def _holds_names(
    first: Record, below: list[list[str]], numbers: frozenset[int], source: str
) -> bool:
    """Whether the first row names the columns. Where it could be either, the user must say."""
    cells = first.cells
    over = [cell for index, cell in enumerate(cells) if index in numbers]
    values = [cell for cell in over if is_value(cell)]
    words = sum(is_word(cell) and not is_value(cell) for cell in over)
    if words >= max(len(values), 1):
        return True
    labels = [(i, cell) for i, cell in enumerate(cells) if i not in numbers and is_word(cell)]
    like_data = any(
        form(cell) == form(row[i]) for i, cell in labels for row in below if i < len(row)
    )
    if values:
        verdict = not like_data and _numbers_are_names(cells, below[:20], numbers, bool(labels))
    elif over and GAPS.issuperset(over) and any(over):
        verdict = None if labels and not like_data else False
    else:  # a name such as `Na` or `missing` is a gap only in the rows below it
        named = any(cell.isalpha() and cell not in GAPS for cell in over)
        verdict = named or not all(DATE.fullmatch(cell) or not is_word(cell) for cell in cells)
    if verdict is None:
        raise DalangError(
            f"line {first.line} of {source} may hold either the columns' names or data",
            "write header = true or header = false",
        )
    return verdict


def _numbers_are_names(
    cells: list[str], below: list[list[str]], numbers: frozenset[int], labelled: bool
) -> bool | None:
    """Whether a first row of numbers is years, a count or a scale that names the columns."""
    over = [index for index in sorted(numbers) if index < len(cells)]
    words = any(is_word(cells[index]) and not is_value(cells[index]) for index in over)
    places = [index for index in over if is_value(cells[index])]
    run = [any_number(cells[index]) or 0.0 for index in places]
    columns = [[any_number(row[i]) or 0.0 for row in below if is_number(row[i])] for i in places]
    lower = list(itertools.chain(*columns))
    steps = steps_in(run)
    years = all(map(is_year, run)) and len(set(run)) == len(run) and not all(map(is_year, lower))
    rising = len(run) > 2 and min(steps) > 0
    even = rising and len(steps) == 1
    counts = steps == {1} and run[0] == 0
    if (years and (labelled or words)) or (even and words) or ((years or counts) and not cells[0]):
        return True
    fractions = not all(number.is_integer() for number in lower)
    # Wavelengths, sizes or percentiles rise, and are unlike the values under them.
    apart = rising and all(
        c and not min(c) <= n <= max(c) for n, c in zip(run, columns, strict=True)
    )
    long_count = counts and len(run) > 3 and steps_in([c[0] for c in columns if c]) != {1}
    doubtful = (
        words
        or (labelled and below and (even or apart))
        or (counts and (labelled or even) and fractions)
        or (long_count and below)
        or (years and len(run) > 1)
    )
    return None if doubtful else False
