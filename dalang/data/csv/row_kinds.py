"""Whether a row is like the data below it, or is more like their names."""

import functools
import itertools
import re

from dalang.data.table.cells import TRUTHS, is_number, is_word

DATE = re.compile(r"\d[-\d/.:+ TZ]{7,}")


@functools.lru_cache(1024)
def is_value(cell: str) -> bool:
    return is_number(cell) or cell.lower() in TRUTHS


def number_columns(rows: list[list[str]]) -> frozenset[int]:
    """The columns that hold mostly numbers in the lower half of these rows."""
    body = rows[-max(1, min(20, len(rows) // 2)) :]
    return frozenset(i for i, cells in enumerate(zip(*body, strict=True)) if _mostly_values(cells))


def _mostly_values(cells: tuple[str, ...]) -> bool:
    others = list(itertools.filterfalse(is_value, cells))
    values = len(cells) - len(others)
    return values > len(others) or values > sum(map(is_word, others))


def words_over_numbers(cells: list[str], length: int, numbers: frozenset[int]) -> bool:
    if len(cells) != length:
        return False
    over = [cells[index] for index in numbers]
    return any(map(is_word, over)) and not any(map(is_value, over))


def form(cell: str) -> str:
    """A text without its particular digits, so that dates or identifiers share one form."""
    return re.sub(r"\d+", "0", cell)


def heads_text(cells: list[str], below: list[list[str]]) -> bool | None:
    """Whether a row of text names the columns of text below it; None if nothing shows that."""
    columns = zip(*(row for row in below if row != cells), strict=True)
    forms = [
        (form(c), [*map(form, column)]) for c, column in zip(cells, columns, strict=False) if c
    ]
    like = any(own in lower for own, lower in forms)
    unlike = any(own not in lower and 2 * len(set(lower)) <= len(lower) for own, lower in forms)
    return None if like == unlike else unlike


def steps_in(run: list[float]) -> set[float]:
    return {round(b - a, 9) for a, b in itertools.pairwise(run)}


def is_year(number: float) -> bool:
    return 1800 <= number <= 2200 and number.is_integer()
