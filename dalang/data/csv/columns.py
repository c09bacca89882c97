"""Giving a column of cells its type, and settling what commas and points mean in its numbers."""

import contextlib
import itertools
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.exact import LARGEST_EXACT
from dalang.data.csv.layout import CsvOptions, Layout
from dalang.data.table.cells import (
    GAPS,
    TRUTHS,
    any_number,
    currencies,
    is_gap,
    is_word,
    to_number,
    to_text,
    to_texts,
)
from dalang.data.table.missing import Marks, Missing
from dalang.data.table.table import Column, Table, is_text

# An IP address such as 192.168.100.200 also reads as a number with points between its thousands.
_ADDRESS = re.compile(r"\s*((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)(\.|\s*$)){4}")
_GAP_AS_NAN = dict.fromkeys(GAPS, "nan")
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?", re.IGNORECASE)


class Undecided(NamedTuple):
    """A column whose numbers depend on the decimal mark, as `1,234` does."""

    readings: dict[str, Column]
    example: str


class ColumnReader:
    """Reads the columns of one file, and remembers which decimal marks they have proved."""

    def __init__(self, layout: Layout, options: CsvOptions) -> None:
        self.layout = layout
        self.options = options
        self.proved: set[str] = set()
        self._assumed: tuple[str, str] | None = None

    def read_all(self, columns: Iterable[tuple[str, Sequence[str]]]) -> dict[str, Column]:
        read = {name: self.read(name, cells) for name, cells in columns}
        return {
            name: c.readings[self.decimal(name, c.example)] if isinstance(c, Undecided) else c
            for name, c in read.items()
        }

    def read(self, name: str, cells: Sequence[str]) -> Column | Undecided:
        missing = self.options.missing.of(name)
        cells = missing.blanked(cells)
        if name in self.options.text:
            return np.array([cell.strip() or None for cell in cells], object)
        first_filled = next(itertools.filterfalse(is_gap, cells), "")
        if is_word(first_filled) or (_ADDRESS.fullmatch(first_filled) and _are_addresses(cells)):
            return _truths_or_text(cells)
        joined = "".join(cells)
        marks = self.options.decimal or (".," if "." in joined or "," in joined else ".")
        readings = {m: read for m in marks if (read := _numbers(cells, joined, m)) is not None}
        if not readings or currencies(joined) > 1:
            return _truths_or_text(cells)
        first, *others = readings.values()
        if others:
            differing = np.flatnonzero((first != others[0]) & ~np.isnan(first))
            if differing.size:
                readings = {mark: missing.as_nan(read) for mark, read in readings.items()}
                return Undecided(readings, cells[differing[0]].strip())
        elif len(marks) > 1:
            self.proved.update(readings)
        return missing.as_nan(first)

    def decimal(self, name: str, example: str) -> str:
        """The decimal mark of a cell that could have either."""
        if len(self.proved) == 1:
            return next(iter(self.proved))
        # Files with semicolons come from places where 1.234 is often a thousand and more.
        if "," not in example and not self.proved and self.layout.separator != ";":
            self._assumed = name, example
            return "."
        raise self._ambiguous(name, example)

    def is_sure_of(self, mark: str) -> bool:
        """Whether any column of numbers with this decimal mark would be read by it."""
        unproved = {"."} if self.layout.separator != ";" else set()
        return self.options.decimal == mark or (self.proved or unproved) == {mark}

    def prove(self, mark: str) -> None:
        """Note a decimal mark. In a stream, it may show that earlier rows were given wrongly."""
        if mark == "," and self._assumed and "." not in self.proved:
            raise self._ambiguous(*self._assumed)
        self.proved.add(mark)

    def _ambiguous(self, name: str, example: str) -> DalangError:
        point, comma = (f"{to_number(example, mark):.15g}" for mark in ".,")
        return DalangError(
            f"{example} in the column `{name}` of {self.layout.source} may be {point} or {comma}",
            f'write decimal = "." for {point}, or decimal = "," for {comma}',
        )


def _are_addresses(cells: Sequence[str]) -> bool:
    """Whether a column has IP addresses, and nothing else but gaps."""
    return all(map(_ADDRESS.fullmatch, itertools.filterfalse(is_gap, cells)))


def _numbers(cells: Sequence[str], joined: str, decimal: str) -> Column | None:
    """The cells as numbers, or None if they are text."""
    numbers = None
    if "_" not in joined and (decimal == "." or "." not in joined):
        numbers = _plain_numbers(cells if decimal == "." else [c.replace(",", ".") for c in cells])
    if numbers is None:
        known: dict[str, float] = {}
        for cell in cells:
            if cell not in known:
                if (number := to_number(cell, decimal)) is None:
                    return None
                known[cell] = number
        numbers = np.fromiter(map(known.__getitem__, cells), float, len(cells))
    if np.abs(numbers).max(initial=0) < LARGEST_EXACT:  # no gaps either
        return numbers
    if np.isnan(numbers).all() and any(cell.strip() not in GAPS for cell in cells):
        return None
    large = np.flatnonzero(np.abs(numbers) >= LARGEST_EXACT).tolist()
    return None if any(loses_digits(cells[row]) for row in large) else numbers


def _plain_numbers(cells: Sequence[str]) -> Column | None:
    """Most columns hold only gaps and what Python's own `float` reads."""
    for plain in (cells, map(_GAP_AS_NAN.get, cells, cells)):
        with contextlib.suppress(ValueError):
            return np.fromiter(map(float, plain), float, len(cells))
    return None


def loses_digits(cell: str) -> bool:
    """Whether this is a long identifier, which a Number would round."""
    cell = cell.strip().lstrip("+-")
    return cell.isdecimal() and f"{float(cell):.0f}" != cell.lstrip("0")


def _truths_or_text(cells: Sequence[str]) -> Column:
    if next(filter(None, map(to_text, cells)), "true").lower() in TRUTHS:
        texts = {cell: to_text(cell) for cell in set(cells)}
        if all(text is None or text.lower() in TRUTHS for text in texts.values()):
            truths = {c: TRUTHS[text.lower()] if text else math.nan for c, text in texts.items()}
            column = np.fromiter(map(truths.__getitem__, cells), float, len(cells))
            return column if None in texts.values() else column.astype(bool)
    return np.fromiter(to_texts(cells), object, len(cells))


def says_total(cells: Iterable[str]) -> bool:
    """Whether a row's first filled cell labels it as a total."""
    for cell in cells:
        if cell:
            return cell[0] > "9" and _TOTAL.fullmatch(cell) is not None
    return False


def is_total_of(cells: Sequence[str], above: Table, missing: Missing) -> bool:
    numbers = ((i, c) for i, c in enumerate(above.columns.values()) if not is_text(c))
    sums = {i: float(np.nansum(c)) for i, c in numbers}
    return above.height > 1 and adds_up(cells, sums, [*map(missing.of, above.columns)])


def adds_up(cells: Sequence[str], sums: Mapping[int, float], marks: Sequence[Marks]) -> bool:
    """Whether a row holds the sum of some column above it, to within rounding."""
    return any(
        math.isclose(number, total + added, rel_tol=1e-3)
        for index, total in sums.items()
        for number in filter(None, (any_number(cells[index]), to_number(cells[index], ",")))
        for added in (0, *marks[index].multiples_near(number - total))
    )
