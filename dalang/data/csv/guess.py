"""Judging by a file's first rows which columns a parser may read as numbers."""

import itertools
import re
from typing import NamedTuple

from dalang.data.csv.layout import CsvOptions, Layout
from dalang.data.table.cells import GAPS, to_number

_PLAIN = re.compile(r"[-+.,\deE]+", re.ASCII)
_OTHER_MARK = {".": ",", ",": "."}


class Guess(NamedTuple):
    """What a parser expects of a file. It raises ValueError if it finds something else."""

    numbers: frozenset[int]
    wholes: frozenset[int]
    """Those of the numbers that are only digits and fit 32 bits, which are quicker to read."""
    gaps: frozenset[str]
    """The marks of a gap among the numbers."""
    decimal: str
    proofs: frozenset[int]
    """One of the numbers that cannot have the other decimal mark, if any was seen."""
    strict: bool = True
    """If not, the parser may give any of the numbers as text instead."""


def guesses(sample: list[list[str]], layout: Layout, options: CsvOptions) -> list[Guess]:
    """The quickest way to read a file that starts with these rows, and then safer ones."""
    marks: dict[int, str] = {}
    wholes, proofs, gaps = set[int](), set[int](), set[str]()
    for index, cells in enumerate(zip(*sample, strict=True)):
        seen = GAPS.intersection(cells)
        filled = [*itertools.filterfalse(seen.__contains__, cells)] if seen else cells
        joined = "".join(filled)
        if layout.names[index] in options.text or not _PLAIN.fullmatch(joined):
            continue
        mark = "." * ("." in joined) + "," * ("," in joined)
        if joined.isdecimal():
            if not seen and max(map(len, filled)) < 10:
                wholes.add(index)
        elif len(mark) > 1 or not _is_plain(filled[0]):
            continue
        elif (
            mark
            and not proofs
            and any(to_number(cell, _OTHER_MARK[mark]) is None for cell in filled)
        ):
            proofs.add(index)
        marks[index] = mark
        gaps |= seen
    decimal = options.decimal or min((marks[index] for index in proofs), default=".")
    numbers = frozenset(index for index, mark in marks.items() if mark in decimal)
    hopeful = Guess(numbers, frozenset(wholes), frozenset(gaps), decimal, numbers & proofs)
    lenient = hopeful._replace(wholes=frozenset(), gaps=GAPS)
    return [*[hopeful, lenient] * bool(numbers), lenient._replace(strict=False)]


def _is_plain(cell: str) -> bool:
    """A date such as 2024-01-31 is made of the same characters as a number."""
    try:
        float(cell.replace(",", "."))
    except ValueError:
        return False
    return True
