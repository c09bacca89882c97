"""Reading a small CSV file with NumPy. On any doubt it leaves the file to `whole`."""

import contextlib
import re
from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.data.cells import LARGEST_EXACT, is_word
from dalang.data.csv.columns import ColumnReader, says_total
from dalang.data.csv.layout import CsvOptions, Layout
from dalang.data.csv.records import SPACES
from dalang.data.table import Table

_CARE = '"#`\0\ufeff'  # quotes, comments, and files that were joined end to end
_NUMBER = re.compile(r"\s*[-+.]*\d[-+.\deE]*\s*", re.ASCII)


def read_small(lines: list[str], layout: Layout, options: CsvOptions) -> Table | None:
    """The Table of the lines from `top.data_line` on, or None if they need more care."""
    text, last = "".join(lines), next(filter(str.strip, reversed(lines)), None)
    if layout.separator == SPACES or not last or any(mark in text for mark in _CARE):
        return None
    if says_total(map(str.strip, last.split(layout.separator))):
        return None
    with contextlib.suppress(ValueError, DalangError):
        if not text.isascii():
            text.encode()  # raises for a byte that did not fit the encoding
        if numeric := _likely_numbers(lines[0], layout, options):
            with contextlib.suppress(ValueError):  # a later cell is a gap, or is not plain
                return _read(lines, numeric, layout, options)
            if not options.text:  # such a column keeps its cells as they are written
                with contextlib.suppress(ValueError):
                    return _read(_with_nan(text, layout.separator), numeric, layout, options)
        if "\n\n" not in "\n" + text.rstrip("\n"):  # a remark may stand below an empty line
            return _read(lines, set(), layout, options)
    return None


def _likely_numbers(first: str, layout: Layout, options: CsvOptions) -> set[str]:
    """Columns for NumPy to read as numbers. It then fails on a second header."""
    if (options.decimal or ("," if layout.separator == ";" else ".")) != ".":
        return set()
    cells = dict(zip(layout.names, first.split(layout.separator), strict=False))
    numeric = {name for name, cell in cells.items() if _NUMBER.fullmatch(cell)} - {*options.text}
    heads = zip(layout.names, layout.top.header or layout.names, strict=False)
    return numeric if any(name in numeric and is_word(head) for name, head in heads) else set()


def _with_nan(text: str, separator: str) -> list[str]:
    """The lines with the commonest marks of a gap in the one form that NumPy reads."""
    cells = separator + text.rstrip("\n").replace("\n", f"{separator}\n{separator}") + separator
    for gap in (gap for gap in ("", "NA", "?") if gap[:1] in text):
        for _ in range(2):  # neighbours share a separator
            cells = cells.replace(separator + gap + separator, f"{separator}nan{separator}")
    return cells[1:-1].split(f"{separator}\n{separator}")


def _read(lines: list[str], numeric: set[str], layout: Layout, options: CsvOptions) -> Table:
    """Raises ValueError unless the lines hold just what was expected."""
    fields = [(name, float if name in numeric else object) for name in layout.names]
    rows: Any = np.loadtxt(lines, fields, comments=None, delimiter=layout.separator, ndmin=1)
    columns = {name: rows[name].copy() for name in numeric}
    others = (name for name in layout.names if name not in numeric)
    texts = {name: rows[name].tolist() for name in others}
    not_data = {("",) * len(fields), tuple(layout.top.header or ())}
    stripped = zip(*(map(str.strip, cells) for cells in texts.values()), strict=True)
    if not numeric and not not_data.isdisjoint(stripped):
        raise ValueError("a row is empty, or repeats the header")
    sizes = np.abs([*columns.values()])
    if numeric and np.isnan(sizes).all(axis=0).any():
        raise ValueError("a row without numbers may be empty, or a remark")
    if (sizes >= LARGEST_EXACT).any():
        raise ValueError("a long number may be an identifier")
    reader = ColumnReader(layout, options)
    columns |= reader.read_all(texts.items())
    if numeric and "," in reader.proved:
        raise ValueError("a point may stand between thousands")
    return Table({name: columns[name] for name in layout.names})
