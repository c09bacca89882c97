"""Parsing a small CSV file with NumPy."""

import io
import re
from typing import Any

import numpy as np

from dalang.data.csv.guess import Guess
from dalang.data.csv.parsed import Cells, Parsed
from dalang.data.csv.quick import Source, read_quickly
from dalang.data.table import Table, rows_of_gaps

_OTHER_DECIMAL = bytes.maketrans(b".,", b",.")


def read_small(source: Source) -> Table | None:
    return read_quickly(source, _parse)


def _parse(source: Source, guess: Guess, quoted: bool) -> Parsed | None:
    layout, data = source.layout, source.data()
    separator, width = layout.separator, len(layout.names)
    if b"\0" in data or data.isspace() or not data:
        return None
    numbers = guess.numbers if guess.strict else frozenset()
    texts = [index for index in range(max(layout.lengths)) if index not in numbers]
    kinds: dict[int, Any] = dict.fromkeys(range(max(layout.lengths)), object)
    kinds |= {index: np.uint32 if index in guess.wholes else float for index in numbers}

    def load(data: bytes, separator: str, kinds: dict[int, Any], **options: Any) -> dict[int, Any]:
        fields = [(str(index), kind) for index, kind in kinds.items()]
        options |= {"delimiter": separator, "quotechar": '"' if quoted else None, "comments": None}
        rows = np.loadtxt(io.BytesIO(data), fields, encoding="utf-8", ndmin=1, **options)
        return {index: rows[str(index)] for index in kinds}

    plain = _with_nan(data, separator, guess.gaps) if numbers else data
    # A gap is a gap in any spelling, unless it is part of a cell or must stay as it is written.
    spoilt = plain is not data and (quoted or source.options.text or len(kinds) > width)
    mark = separator
    if numbers and guess.decimal == ",":
        plain, spoilt = plain.translate(_OTHER_DECIMAL), True
        mark = separator.encode().translate(_OTHER_DECIMAL).decode()
    if spoilt and texts:
        columns = load(plain, mark, kinds | dict.fromkeys(texts, "U1"))
        columns |= load(data, separator, dict.fromkeys(texts, object), usecols=texts)
    else:
        columns = load(plain, mark, kinds)
    if any(any(columns[index]) for index in range(width, len(kinds))):
        return None
    floats = {index: columns[index].astype(float) for index in numbers}
    if (not floats or len(rows_of_gaps(floats.values()))) and _has_empty_row(data, separator):
        return None
    return [floats[i] if i in floats else Cells(columns[i].tolist()) for i in range(width)]


def _with_nan(data: bytes, separator: str, gaps: frozenset[str]) -> bytes:
    """The file with these marks of a gap in the one form that NumPy reads."""
    for gap in (gap.encode() for gap in gaps - {"nan", "NaN"} if gap[:1].encode() in data):
        codes = np.frombuffer(b"\n%s\n" % data, np.uint8)
        cuts = codes == ord(separator)
        borders = cuts | (codes == ord("\n")) | (codes == ord("\r"))
        size = len(gap) + 1
        found = borders[:-size] & borders[size:]
        if not gap:  # an empty line is no gap
            found &= cuts[:-1] | cuts[1:]
        for offset, code in enumerate(gap, 1):
            found &= codes[offset : offset - size] == code
        if len(starts := found.nonzero()[0]):
            parts = map(slice, [0, *(starts + len(gap)).tolist()], [*starts.tolist(), None])
            data = b"nan".join(map(data.__getitem__, parts))
    return data


def _has_empty_row(data: bytes, separator: str) -> bool:
    """Whether a line has only separators, spaces and quotes. NumPy skips one that has nothing."""
    blank = rf'\n(?![\r\n])(?:[^\S\n]|["{re.escape(separator)}])+\n'
    return re.search(blank, f"\n{data.decode()}\n") is not None
