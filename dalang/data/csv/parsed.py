"""Making a Table of a parser's columns, unless a row among them may not be data."""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dalang.data.csv.columns import ColumnReader, says_total
from dalang.data.csv.guess import Guess
from dalang.data.csv.layout import CsvOptions, Layout
from dalang.data.csv.records import starts_like_comment
from dalang.data.table.cells import GAPS, to_number
from dalang.data.table.table import Column, Table, is_text, rows_of_gaps


class Cells(NamedTuple):
    """A column as it is written. With `places`, each different cell is listed only once."""

    cells: list[str]
    places: NDArray[Any] | None = None

    def last(self) -> str:
        return self.cells[-1 if self.places is None else self.places[-1]]


Parsed = list[Column | Cells]


def to_table(parsed: Parsed, guess: Guess, layout: Layout, options: CsvOptions) -> Table | None:
    """Raises ValueError if the guess's decimal mark may be wrong."""
    texts = {index: column for index, column in enumerate(parsed) if isinstance(column, Cells)}
    joined = "".join(["".join(column.cells) for column in texts.values()])
    if (
        "\r" in joined  # the parsers and Python's reader differ on it
        or _may_hold_comments(parsed[0], joined, layout)
        or _may_repeat_header(parsed, guess.decimal, layout)
        or _may_end_in_total(parsed)
    ):
        return None
    reader = ColumnReader(layout, options)
    if guess.proofs - texts.keys():
        reader.prove(guess.decimal)
    read = reader.read_all((layout.names[index], column.cells) for index, column in texts.items())
    if guess.numbers - guess.wholes - texts.keys() and not reader.is_sure_of(guess.decimal):
        raise ValueError("the mark may stand between thousands")
    columns = {}
    for name, column in zip(layout.names, parsed, strict=True):
        if isinstance(column, Cells):
            column = read[name] if column.places is None else read[name].take(column.places)
        else:
            column = options.missing.of(name).as_nan(column)
        columns[name] = column
    first, *rest = columns.values()
    if is_text(first) and rest:
        alone = filter(None, first[rows_of_gaps(rest)])
        if any(map(layout.may_be_footnote, alone)):
            return None
    return Table(columns)


def _may_hold_comments(first: Column | Cells, joined: str, layout: Layout) -> bool:
    """Among text, a line that starts with `#` and fits the table is a row, if it ends there."""
    may_be_left_out = 0 in layout.top.number_columns or "\n" in joined or "`" in joined
    if not isinstance(first, Cells) or not may_be_left_out or not ("#" in joined or "`" in joined):
        return False
    return any(map(starts_like_comment, first.cells))


def _may_repeat_header(parsed: Parsed, decimal: str, layout: Layout) -> bool:
    """Whether each column holds its own heading somewhere."""

    def holds(column: Column | Cells, head: str) -> bool:
        if isinstance(column, Cells):
            cells = (cell.removeprefix("\ufeff").strip() for cell in column.cells)
            return head in GAPS or (head in "".join(column.cells) and head in cells)
        if (number := to_number(head, decimal)) is None:
            return False
        return bool(np.isnan(column).any()) if math.isnan(number) else number in column

    if not layout.top.header or not layout.top.number_columns:
        return False
    pairs = zip(parsed, layout.top.header, strict=False)
    return all(itertools.starmap(holds, sorted(pairs, key=lambda p: isinstance(p[0], Cells))))


def _may_end_in_total(parsed: Parsed) -> bool:
    last = (c.last().strip() if isinstance(c, Cells) else str(c[-1]) for c in parsed)
    return says_total(itertools.filterfalse(GAPS.__contains__, last))
