"""Telling the titles and details above a table from the table itself."""

import itertools

from dalang.base.errors import DalangError
from dalang.data.csv.records import Record
from dalang.data.csv.row_kinds import (
    DATE,
    heads_text,
    is_value,
    is_year,
    steps_in,
    words_over_numbers,
)
from dalang.data.table.cells import any_number, is_number, is_word

_MOST_NOTES = 30  # lines of details above a table that have as many cells as it has


def count_titles(rows: list[Record], length: int, numbers: frozenset[int], source: str) -> int:
    """How many rows stand above the table. One that may be data, or the names, is never counted."""

    def is_names(row: Record) -> bool:
        return words_over_numbers(row.cells, length, numbers)

    start = _count_details(rows, length, numbers)
    for index, (row, below) in enumerate(itertools.pairwise(rows[start:]), start):
        cells = row.cells
        if length == 1 and len(cells) == 1:
            is_title = is_word(cells[0]) and below.line > row.line + 1 and is_names(below)
        elif not any(map(is_word, cells)) and not row.fault:
            is_title = False
        elif len(cells) == length:  # a title padded with separators, or the names of groups
            sparse = _distinct(cells) < _distinct(below.cells)
            lone = length > 2 and not any(cells[1:]) and not any(map(is_value, below.cells))
            is_title = lone or (sparse and is_names(below) and not any(map(is_value, cells)))
            if sparse and not numbers and length > 2 and below.line == row.line + 1:
                is_title = _is_title_of_text(rows[index:], lone, source)
            elif not is_title and not numbers and _stands_apart(rows[index:]):
                is_title = _is_title_of_text(rows[index:], True, source)
        elif not any(cells[1:]):
            is_title = length > 1
        else:
            top = next(
                (r for r in rows[index:] if len(r.cells) == length and _distinct(r.cells) > 1), row
            )
            set_apart = top.line > row.line + rows.index(top) - index
            may_be_names = not numbers or _has_years(top.cells) or len(cells) < length
            is_title = top is not row and (is_names(top) or (set_apart and may_be_names))
        if not is_title:
            return index
    return max(len(rows) - 1, start)


def _stands_apart(rows: list[Record]) -> bool:
    """Whether an empty line follows the first of these rows, but not the second."""
    return len(rows) > 2 and rows[1].line - rows[0].line > 1 == rows[2].line - rows[1].line


def _is_title_of_text(rows: list[Record], like_title: bool, source: str) -> bool:
    """Whether a row as wide as the table of text below it is its title, and not its names."""
    row, below, *rest = rows
    lower = [other.cells for other in rest if len(other.cells) == len(row.cells)]
    if not lower or len(below.cells) != len(row.cells) or not any(below.cells[1:]):
        return like_title
    verdict = heads_text(below.cells, lower)
    if verdict is None and like_title:
        raise DalangError(
            f"line {row.line} of {source} may be a title, or the columns' names",
            f"for a title, write skip = {row.line}; for the names, skip = {row.line - 1}",
        )
    return bool(verdict) and (like_title or 2 * row.cells.count("") >= len(row.cells))


def _count_details(rows: list[Record], length: int, numbers: frozenset[int]) -> int:
    """The rows in a block of `label, value` lines that stands above the names."""
    count = 0
    for index, (row, below) in enumerate(itertools.pairwise(rows[:_MOST_NOTES])):
        if not row.cells or any(row.cells[2:]) or not is_word(row.cells[0]):
            break
        if length == 1 or not words_over_numbers(below.cells, length, numbers):
            continue
        values = ["".join(above.cells[1:2]) for above in rows[1 : index + 1]]
        if length == 2 and 0 in numbers and any(DATE.fullmatch(v) or is_number(v) for v in values):
            is_block = True  # labels cannot be the table's own first column
        else:
            is_table = length == 2 and values and all(map(is_number, values))
            is_block = below.line > row.line + 1 and not is_table
        if is_block and all(below.cells[i] for i in numbers):
            count = index + 1
    return count


def _has_years(cells: list[str]) -> bool:
    """Whether a row is labels and then one year after another."""
    run = [any_number(cell) or 0.0 for cell in cells if is_number(cell)]
    return is_word(cells[0]) and steps_in(run) == {1} and all(map(is_year, run))


def _distinct(cells: list[str]) -> int:
    return len(set(cells) - {""})
