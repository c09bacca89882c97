"""Whether a row is like the body of its table, or more like names or units."""

import itertools
import re
from collections.abc import Iterable

from dalang.data.table.cells import TRUTHS, any_number, is_number, is_word

# What stands among numbers where a value could not be had, as in `<0.1`, `ERR` or `not tested`.
_NO_READING = re.compile(
    r"[<>≤≥~]=? ?[-\d.].*|(err(or)?|fail(ed)?|invalid|timeout|offline|absent|pending|unknown"
    r"|no|not|n\.?/?d|bdl|lod|tbd|trace|overflow|ovf)([\W\d_].*)?",
    re.IGNORECASE,
)
_UNIT = re.compile(
    r"[(\[].*[)\]]|(?!.*[a-z]{4})\D*[%‰°$€£²³µ/^].*|[dD]eg(rees?)?[ _.]*[CFK]?|"
    r"[kcmnhMG]?(m|g|s|l|L|Pa|Hz|W|Wh|V|A|N|J|mol|bar)[23]?"
    r"|[CFKh]|(sec|min|hour|day|year|count|volt|lb)s?|pp[mb]|rpm|psi|mph|dBm?|ft|in|USD|EUR|GBP"
    r"|(?i:(second|minute|met(er|re)|gram|tonne|watt|euro|dollar)s?|celsius|kelvin|percent)"
)
DATE = re.compile(r"\d[-\d/.:+ TZ]{7,}")


def is_value(cell: str) -> bool:
    return is_number(cell) or cell.lower() in TRUTHS


def is_label(cell: str) -> bool:
    return is_word(cell) and not is_value(cell)


def is_unit(cell: str) -> bool:
    return bool(_UNIT.fullmatch(cell))


def is_no_reading(cell: str) -> bool:
    return bool(_NO_READING.fullmatch(cell))


def comes_again(cells: list[str], below: list[list[str]]) -> bool:
    """Whether each cell of a row is also a value of its column, in some other row."""
    others = [row for row in below if row != cells]
    return all(any(row[index] == cell for row in others) for index, cell in enumerate(cells))


def distinct(cells: Iterable[str]) -> int:
    return len({*cells} - {""})


def form(cell: str) -> str:
    """A text without its particular digits, so that dates or identifiers share one form."""
    return re.sub(r"\d+", "0", cell)


class Body:
    """The rows of the usual length, and the columns that hold numbers in their lower half."""

    def __init__(self, rows: list[list[str]], length: int) -> None:
        self.length = length
        self.rows = [cells for cells in rows if len(cells) == length]
        lower = self.rows[-max(1, min(20, len(self.rows) // 2)) :]
        self.numbers = [
            index
            for index, cells in enumerate(zip(*lower, strict=True))
            if sum(map(is_value, cells)) >= max(1, sum(map(is_label, cells)))
        ]

    def over(self, cells: list[str]) -> list[str]:
        """A row's cells in the columns of numbers."""
        return [cells[index] for index in self.numbers if index < len(cells)]

    def beside(self, cells: list[str]) -> dict[int, str]:
        """Its filled cells in the other columns."""
        numbers = {*self.numbers}
        return {i: cell for i, cell in enumerate(cells) if cell and i not in numbers}

    def is_surely_data(self, cells: list[str]) -> bool:
        """Whether a row has all its numbers, or has some and starts with a number or a date."""
        values = [*map(is_value, self.over(cells))]
        starts_so = any(values) and (is_value(cells[0]) or bool(DATE.fullmatch(cells[0])))
        return all(values) or starts_so

    def is_heading(self, cells: list[str]) -> bool:
        """Whether a row has words over the numbers, and fewer numbers than words."""
        over = self.over(cells)
        values = sum(map(is_value, over))
        return sum(map(is_label, over)) > values and not (values and self.lacks_readings(cells))

    def has_label(self, cells: list[str], below: list[list[str]]) -> bool:
        """Whether it has text that could be a value: not in brackets, nor a word among dates."""
        return any(
            is_word(cell) and cell[0] not in "(["
            for i, cell in self.beside(cells).items()
            if form(cell) != cell or any(form(row[i]) == row[i] != "" for row in below)
        )

    def lacks_readings(self, cells: list[str]) -> bool:
        """Whether its words stand for readings, or come again in rows that have numbers."""
        words = [(i, cells[i]) for i in self.numbers if i < len(cells) and is_label(cells[i])]
        return any(is_no_reading(word) for _, word in words) or any(
            row[i] == word and row != cells and any(map(is_value, self.over(row)))
            for i, word in words
            for row in self.rows
        )

    def shares_a_label(self, cells: list[str], below: list[list[str]]) -> bool:
        """Whether some text of this row has the form of one below it."""
        labels = [(i, form(cell)) for i, cell in self.beside(cells).items() if is_word(cell)]
        return any(i < len(row) and own == form(row[i]) for i, own in labels for row in below)

    def numbers_are_names(self, cells: list[str], below: list[list[str]]) -> bool | None:
        """Whether a first row of numbers is years, a count or a scale; None if it may be."""
        words = any(map(is_label, self.over(cells)))
        labelled = any(map(is_word, self.beside(cells).values()))
        places = [i for i in self.numbers if i < len(cells) and is_value(cells[i])]
        run = [any_number(cells[index]) or 0.0 for index in places]
        columns = [[any_number(r[i]) or 0.0 for r in below[:20] if is_number(r[i])] for i in places]
        lower, steps = [*itertools.chain(*columns)], _steps(run)
        years = all(map(_is_year, run)) and len({*run}) == len(run)
        years = years and not all(map(_is_year, lower))
        rising = len(run) > 2 and min(steps) > 0
        even, counts = rising and len(steps) == 1, steps == {1} and run[0] == 0
        if (years and labelled) or ((years or even) and words):
            return True
        if (years or counts) and not cells[0]:
            return True
        # Wavelengths, sizes or percentiles rise, and are unlike the values under them.
        pairs = zip(run, columns, strict=True)
        apart = rising and all(c and not min(c) <= n <= max(c) for n, c in pairs)
        doubtful = (
            words
            or (years and len(run) > 1)
            or (run == [0] and not cells[0] and below and below[0][0] == "0")  # a pandas Series
            or (labelled and below and (even or apart))
            or (counts and (labelled or even) and not all(map(float.is_integer, lower)))
            or (counts and len(run) > 3 and below and _steps([c[0] for c in columns if c]) != {1})
        )
        return None if doubtful else False

    def are_years(self, cells: list[str]) -> bool:
        years = [_is_year(any_number(cell) or 0.0) for cell in self.over(cells)]
        return len(years) > 1 and all(years)


def heads_text(cells: list[str], below: list[list[str]]) -> bool | None:
    """Whether a row of text names the columns of text below it; None if nothing shows that."""
    columns = zip(*(row for row in below if row != cells and len(row) == len(cells)), strict=True)
    forms = [(form(c), [*map(form, lower)]) for c, lower in zip(cells, columns, strict=False) if c]
    like = any(own in lower for own, lower in forms)
    unlike = any(own not in lower and 2 * len({*lower}) <= len(lower) for own, lower in forms)
    return None if like == unlike else unlike


def _steps(run: list[float]) -> set[float]:
    return {round(b - a, 9) for a, b in itertools.pairwise(run)}


def _is_year(number: float) -> bool:
    return 1800 <= number <= 2200 and number.is_integer()
