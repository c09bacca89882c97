"""The rows between a table's names and its data: units, underlines and further names."""

import re

from dalang.base.errors import DalangError
from dalang.data.csv.records import Record
from dalang.data.csv.row_kinds import form, is_year, words_over_numbers
from dalang.data.table.cells import any_number, is_number, is_word

UNIT = re.compile(r"[(\[].*[)\]]")
# What stands among numbers where a value could not be had, as in `<0.1`, `ERR` or `not tested`.
_NO_READING = re.compile(
    r"[<>≤≥~]=? ?[-\d.].*|(err(or)?|fail(ed)?|invalid|timeout|offline|absent|pending|unknown"
    r"|no|not|n\.?/?d|bdl|lod|tbd|trace|overflow|ovf)([\W\d_].*)?",
    re.IGNORECASE,
)
MOST_HEADER_ROWS = 10


def count_header_rows(
    rows: list[Record], length: int, numbers: frozenset[int], source: str, said: bool
) -> int:
    """How many rows are not data, from the names on. If `said`, a doubtful one is data."""
    certain, doubtful, words = 1, 0, 0
    for index, row in enumerate(rows[1:MOST_HEADER_ROWS], 1):
        below = [other.cells for other in rows[index + 1 :] if len(other.cells) == length]
        if not below or not 1 < len(row.cells) == length:
            break
        labels = _labels(row.cells, below, numbers)
        is_units = labels and all(_may_be_unit(row.cells[i]) for i in {*range(length)} - numbers)
        if not doubtful and (is_units or _is_underline(row.cells, numbers)):
            certain += 1
        elif labels or _are_years(row.cells, rows[0].cells, below, numbers):
            doubtful += 1
            words += labels or 2
        elif not doubtful and _names_the_index(row.cells, rows[0].cells, below):
            doubtful, words = 1, 2
        else:
            break
    # One word among the first numbers is more likely a cell that makes its column text.
    if doubtful and words + certain > 2 and not said:
        first, count = rows[0].line, certain + doubtful
        raise DalangError(
            f"line {rows[count - 1].line} of {source} may be data, "
            f"or the last of {count} rows of names",
            f"for names, write {f'skip = {first - 1}, ' * (first > 1)}header = {count}; "
            "for data, header = true",
        )
    return certain


def _labels(cells: list[str], below: list[list[str]], numbers: frozenset[int]) -> int:
    """How many words a row has over the numbers, if they are not values of those columns."""
    if not words_over_numbers(cells, len(cells), numbers):
        return 0
    words = [(index, cells[index]) for index in numbers if is_word(cells[index])]
    is_data = any(_NO_READING.fullmatch(word) for _, word in words) or any(
        row[i] == word and any(map(is_number, row)) for i, word in words for row in below
    )
    return 0 if is_data else len(words)


def _may_be_unit(cell: str) -> bool:
    """Over a column of text, only brackets tell a unit from a value."""
    return bool(UNIT.fullmatch(cell)) or not (is_word(cell) or is_number(cell))


def _is_underline(cells: list[str], numbers: frozenset[int]) -> bool:
    # Lone dashes say that no column has a unit, unless they are this file's mark for a gap.
    marks_gaps = "" not in cells and "-" in cells and len(numbers) == len(cells)
    return not "".join(cells).strip("-:") and not marks_gaps


def _are_years(
    cells: list[str], names: list[str], below: list[list[str]], numbers: frozenset[int]
) -> bool:
    """Whether years tell apart columns of one name, over numbers that are not years."""

    def years(row: list[str]) -> list[bool]:
        return [is_year(any_number(row[index]) or 0.0) for index in numbers]

    alike = len({*names} - {""}) < len(names)
    return alike and len(numbers) > 1 and all(years(cells)) and not any(years(below[0]))


def _names_the_index(cells: list[str], names: list[str], below: list[list[str]]) -> bool:
    """Under several rows of names, pandas gives the first column's name a row of its own."""
    lone = is_word(cells[0]) and not any(cells[1:]) and all(any(row[1:]) for row in below)
    return lone and not names[0] and all(form(row[0]) != form(cells[0]) for row in below)
