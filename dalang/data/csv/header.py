"""Finding where a table starts below its titles, and whether its first row holds names."""

import functools
import itertools
import re
from dataclasses import dataclass

from dalang.base.errors import DalangError
from dalang.data.cells import GAPS, TRUTHS, any_number, is_number, is_word
from dalang.data.csv.records import Record

UNIT = re.compile(r"[(\[].*[)\]]")
# What stands among numbers where a value could not be had, as in `<0.1`, `ERR` or `not tested`.
_NO_READING = re.compile(
    r"[<>≤≥~]=? ?[-\d.].*|(err(or)?|fail(ed)?|invalid|timeout|offline|absent|pending|unknown"
    r"|no|not|n\.?/?d|bdl|lod|tbd|trace|overflow|ovf)([\W\d_].*)?",
    re.IGNORECASE,
)
_DATE = re.compile(r"\d[-\d/.:+ TZ]{7,}")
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
    filled = (record for record in sample if any(record.cells) or record.fault)
    rows = [r for r in filled if not (r.comment_like and _is_comment(r, length))]
    full = [row.cells for row in rows if len(row.cells) == length]
    body = full[-max(1, min(20, len(full) // 2)) :]
    numbers = frozenset(
        index for index, cells in enumerate(zip(*body, strict=True)) if _mostly_values(cells)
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
    last = rows[1] if len(rows) > 2 and _holds_units(rows[1].cells, below[1:], numbers) else first
    return Top(first.cells, next((r.line for r in sample if r.line > last.line), end), numbers)


def _mostly_values(cells: tuple[str, ...]) -> bool:
    others = list(itertools.filterfalse(_is_value, cells))
    values = len(cells) - len(others)
    return values > len(others) or values > sum(map(is_word, others))


@functools.lru_cache(1024)
def _is_value(cell: str) -> bool:
    return is_number(cell) or cell.lower() in TRUTHS


def _is_comment(record: Record, length: int) -> bool:
    """`#` may also name a column of row numbers, or start a name such as `#id` or `# of rooms`."""
    cells = record.cells
    return len(cells) != length or bool(re.match(r"# (?!of )|##|`", cells[0])) or not any(cells[1:])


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


def _has_years(cells: list[str]) -> bool:
    """Whether a row is labels and then one year after another."""
    run = [any_number(cell) or 0.0 for cell in cells if is_number(cell)]
    return is_word(cells[0]) and _steps(run) == {1} and all(map(_is_year, run))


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
            set_apart = top.line > row.line + rows.index(top) - index
            may_be_names = not numbers or _has_years(top.cells)
            is_title = top is not row and (is_names(top) or (set_apart and may_be_names))
        if not is_title:
            return index
    return max(len(rows) - 1, start)


def _count_details(rows: list[Record], length: int, numbers: frozenset[int]) -> int:
    """The rows in a block of `label, value` lines that stands above the names."""
    count = 0
    for index, (row, below) in enumerate(itertools.pairwise(rows[:_MOST_NOTES])):
        if not row.cells or any(row.cells[2:]) or not is_word(row.cells[0]):
            break
        if length == 1 or not _words_over_numbers(below.cells, length, numbers):
            continue
        values = ["".join(above.cells[1:2]) for above in rows[1 : index + 1]]
        if length == 2 and 0 in numbers and any(_DATE.fullmatch(v) or is_number(v) for v in values):
            is_block = True  # labels cannot be the table's own first column
        else:
            is_table = length == 2 and values and all(map(is_number, values))
            is_block = below.line > row.line + 1 and not is_table
        if is_block and all(below.cells[i] for i in numbers):
            count = index + 1
    return count


def _holds_units(cells: list[str], below: list[list[str]], numbers: frozenset[int]) -> bool:
    """Whether the row under the names gives units or underlines them, and so is not data."""
    if not below or not 1 < len(cells) == len(below[0]):
        return False
    if not "".join(cells).strip("-:"):
        # Lone dashes say that no column has a unit, unless they are this file's mark for a gap.
        return "" in cells or "-" not in cells or len(numbers) < len(cells)
    words = [(index, cells[index]) for index in numbers if is_word(cells[index])]
    others = (cell for index, cell in enumerate(cells) if index not in numbers)
    return (
        _words_over_numbers(cells, len(cells), numbers)
        and all(UNIT.fullmatch(cell) or not (is_word(cell) or is_number(cell)) for cell in others)
        and not any(_NO_READING.fullmatch(word) for _, word in words)
        and not any(
            row[i] == word and any(map(is_number, row)) for i, word in words for row in below
        )
    )


def _holds_names(
    first: Record, below: list[list[str]], numbers: frozenset[int], source: str
) -> bool:
    """Whether the first row names the columns. Where it could be either, the user must say."""
    cells = first.cells
    over = [cell for index, cell in enumerate(cells) if index in numbers]
    values = [cell for cell in over if _is_value(cell)]
    words = sum(is_word(cell) and not _is_value(cell) for cell in over)
    if words >= max(len(values), 1):
        return True
    labels = [(i, cell) for i, cell in enumerate(cells) if i not in numbers and is_word(cell)]
    like_data = any(_resembles(cell, row[i]) for i, cell in labels for row in below if i < len(row))
    if values:
        verdict = not like_data and _numbers_are_names(cells, below[:20], numbers, bool(labels))
    elif over and GAPS.issuperset(over) and any(over):
        verdict = None if labels and not like_data else False
    else:  # a name such as `Na` or `missing` is a gap only in the rows below it
        named = any(cell.isalpha() and cell not in GAPS for cell in over)
        verdict = named or not all(_DATE.fullmatch(cell) or not is_word(cell) for cell in cells)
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
    words = any(is_word(cells[index]) and not _is_value(cells[index]) for index in over)
    places = [index for index in over if _is_value(cells[index])]
    run = [any_number(cells[index]) or 0.0 for index in places]
    columns = [[any_number(row[i]) or 0.0 for row in below if is_number(row[i])] for i in places]
    lower = list(itertools.chain(*columns))
    steps = _steps(run)
    years = all(map(_is_year, run)) and len(set(run)) == len(run) and not all(map(_is_year, lower))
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
    long_count = counts and len(run) > 3 and _steps([c[0] for c in columns if c]) != {1}
    doubtful = (
        words
        or (labelled and below and (even or apart))
        or (counts and (labelled or even) and fractions)
        or (long_count and below)
        or (years and len(run) > 1)
    )
    return None if doubtful else False


def _steps(run: list[float]) -> set[float]:
    return {round(b - a, 9) for a, b in itertools.pairwise(run)}


def _resembles(cell: str, other: str) -> bool:
    """Whether two texts differ at most in their digits, as dates and identifiers do."""
    return re.sub(r"\d+", "0", cell) == re.sub(r"\d+", "0", other)


def _is_year(number: float) -> bool:
    return 1800 <= number <= 2200 and number.is_integer()
