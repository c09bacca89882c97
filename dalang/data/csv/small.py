"""Parsing a CSV file with NumPy: a small one, or any with spaces between its cells."""

import io
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from dalang.data.csv.guess import Guess
from dalang.data.csv.parsed import Cells, Parsed
from dalang.data.csv.quick import Source, places_of, read_quickly
from dalang.data.csv.records import SPACES
from dalang.data.table.table import Column, Table, rows_of_gaps

_OTHER_DECIMAL = bytes.maketrans(b".,", b",.")


def read_small(source: Source) -> Table | None:
    return read_quickly(source, _parse)


def _parse(source: Source, guess: Guess, quoted: bool) -> Parsed | None:
    layout, data = source.layout, source.data()
    if b"\0" in data or data.isspace() or not data or (quoted and layout.separator == SPACES):
        return None
    numbers = guess.numbers if guess.strict else frozenset()
    columns = _load_cells(data, source, guess._replace(numbers=numbers), quoted)
    width = len(layout.names)
    if any(any(padding) for padding in columns[width:]):
        return None
    floats = {index: columns[index].astype(float) for index in numbers}
    may_have_empty_row = not floats or len(rows_of_gaps(floats.values()))
    if may_have_empty_row and _has_empty_row(data, layout.separator):
        return None
    return [floats[i] if i in floats else Cells(columns[i].tolist()) for i in range(width)]


def _load_cells(data: bytes, source: Source, guess: Guess, quoted: bool) -> list[Column]:
    """NumPy needs numbers to be respelt. If that would spoil the text, it is read on its own."""
    layout, separator = source.layout, source.layout.separator
    everything = range(max(layout.lengths))
    texts = dict.fromkeys((index for index in everything if index not in guess.numbers), object)
    # In a whole number, NumPy takes some letters beyond ASCII for digits.
    wholes = guess.wholes if data.isascii() else ()
    kinds = {index: np.uint32 if index in wholes else float for index in everything}
    plain = _with_nan(data, separator, guess.gaps) if guess.numbers else data
    spoilt = plain is not data and bool(source.options.text or len(layout.lengths) > 1)
    if guess.numbers and guess.decimal == ",":
        plain, spoilt = plain.translate(_OTHER_DECIMAL), True
        separator = separator.encode().translate(_OTHER_DECIMAL).decode()
    columns = _load(
        plain, separator, quoted, kinds | dict.fromkeys(texts, "U1" if spoilt else object)
    )
    if spoilt and texts:
        columns |= _load(data, layout.separator, quoted, texts, usecols=list(texts))
    return list(columns.values())


def _load(
    data: bytes, separator: str, quoted: bool, kinds: Mapping[int, Any], **options: Any
) -> dict[int, Column]:
    fields = [(str(index), kind) for index, kind in kinds.items()]
    options |= {"quotechar": '"' if quoted else None, "comments": None}
    options["delimiter"] = None if separator == SPACES else separator
    rows: Any = np.loadtxt(io.BytesIO(data), fields, encoding="utf-8", ndmin=1, **options)
    return {index: rows[str(index)] for index in kinds}


def _with_nan(data: bytes, separator: str, gaps: frozenset[str]) -> bytes:
    """The file with these marks of a gap in the one form that NumPy reads."""
    gaps -= {"nan", "NaN", ""} if separator == SPACES else {"nan", "NaN"}
    for gap in (gap.encode() for gap in gaps if gap[:1].encode() in data):
        codes = np.frombuffer(b"\n%s\n" % data, np.uint8)
        cuts = codes == ord(separator)
        borders = cuts | (codes == ord("\n")) | (codes == ord("\r"))
        size = len(gap) + 1
        found = borders[:-size] & borders[size:]
        if not gap:  # an empty line is no gap
            found &= cuts[:-1] | cuts[1:]
        for offset, code in enumerate(gap, 1):
            found &= codes[offset : offset - size] == code
        starts = found.nonzero()[0]
        if b'"' in data:
            starts = starts[places_of('"', data).searchsorted(starts) % 2 == 0]  # not in a cell
        if len(starts):
            parts = map(slice, [0, *(starts + len(gap)).tolist()], [*starts.tolist(), None])
            data = b"nan".join(map(data.__getitem__, parts))
    return data


def _has_empty_row(data: bytes, separator: str) -> bool:
    """Whether a line has only separators, spaces and quotes. NumPy skips one that has nothing."""
    blank = rf'\n(?![\r\n])(?:[^\S\n]|["{re.escape(separator)}])++\n'
    return re.search(blank, f"\n{data.decode()}\n") is not None
