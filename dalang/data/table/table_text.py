"""How a Table prints, and the summary of its columns."""

import re
from collections.abc import Callable

import numpy as np
import wcwidth

from dalang.base.wording import counted
from dalang.data.table.table import Cell, Column, Table, is_text, missing

_MOST_ROWS, _EDGE_ROWS = 20, 5
_WIDTH, _CELL_WIDTH = 100, 32
_ALWAYS_SHOWN = 9  # columns, as many as `describe` gives
_GUTTER = "  "
_NOT_TEXT = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def table_text(table: Table, show: Callable[[Cell], str]) -> str:
    """Aligned columns under a line that gives the size; the middle of a large Table is left out."""
    heading = f"Table of {counted(table.height, 'row')} and {counted(len(table.columns), 'column')}"
    names = list(table.columns)
    # Columns are taken from both ends in turn, since the target is usually the last.
    sides: tuple[list[list[str]], list[list[str]]] = ([], [])
    room, abridged = _WIDTH, table.height > _MOST_ROWS and not table.prints_every_row
    for turn in range(len(names)):
        name = names[-1 - turn // 2] if turn % 2 else names[turn // 2]
        lines = _column_lines(name, table.columns[name], show, abridged)
        room -= wcwidth.width(lines[0]) + len(_GUTTER)
        if room < 0 and len(names) > _ALWAYS_SHOWN:
            sides[0].append(["…"] * len(lines))
            break
        sides[turn % 2].append(lines)
    rows = zip(*sides[0], *reversed(sides[1]), strict=True)
    return "\n".join([heading, *(_GUTTER.join(row).rstrip() for row in rows)])


def _column_lines(
    name: str, column: Column, show: Callable[[Cell], str], abridged: bool
) -> list[str]:
    def shown(part: Column) -> list[str]:
        return [show(cell) for cell in part.tolist()]

    if abridged:
        cells = [*shown(column[:_EDGE_ROWS]), "…", *shown(column[-_EDGE_ROWS:])]
    else:
        cells = shown(column)
    texts = [escaped(shortened(text, _CELL_WIDTH)) for text in (name, *cells)]
    widest = max(map(wcwidth.width, texts))
    pad = wcwidth.ljust if is_text(column) else wcwidth.rjust
    return [pad(text, widest) for text in texts]


def shortened(text: str, most: int) -> str:
    """Its middle is left out, since long names often differ only at their ends."""
    return text if len(text) <= most else f"{text[: most - 11]}…{text[-10:]}"


def escaped(text: str) -> str:
    """With what a terminal would obey, or a file cannot hold, spelt out."""
    return _NOT_TEXT.sub(lambda found: ascii(found[0])[1:-1], text)


def describe(table: Table) -> Table:
    """One row of statistics for each column."""
    facts = np.full((len(table.columns), 7), np.nan)
    for row, column in zip(facts, table.columns.values(), strict=True):
        present = column[~missing(column)]
        row[0] = len(column) - len(present)
        row[1] = len(set(present.tolist()) if is_text(column) else np.unique(present))
        if len(present) and not is_text(column):
            numbers = present.astype(float)
            with np.errstate(all="ignore"):
                spread = numbers.std(ddof=1) if len(numbers) > 1 else np.nan
                row[2:] = numbers.mean(), spread, numbers.min(), np.median(numbers), numbers.max()
    kinds = {"O": "text", "b": "bool", "f": "number"}
    statistics = ("missing", "distinct", "mean", "std", "min", "median", "max")
    return Table(
        {
            "column": np.array(list(table.columns), object),
            "type": np.array([kinds[c.dtype.kind] for c in table.columns.values()], object),
            **dict(zip(statistics, facts.T.copy(), strict=True)),
        }
    ).in_full()
