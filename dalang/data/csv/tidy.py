"""Cutting the few lines that are not data out of a file, so that a parser can read the rest."""

import io
import re
from codecs import BOM_UTF8
from collections.abc import Iterator

from dalang.data.csv.columns import says_total
from dalang.data.csv.layout import Layout
from dalang.data.csv.records import Record

_TAIL_BYTES = 1 << 12


def tidy(data: bytes, layout: Layout) -> tuple[bytes, list[str] | None]:
    """The file without comments, repeated headers and footnotes; and any last row of totals."""
    file = io.BytesIO(data)
    above = [file.readline() for _ in range(layout.top.data_line - 1)]
    top = file.tell()
    kept, done, quotes, seen = [], 0, 0, top
    for start, end in _suspects(data, top, above):
        quotes += data.count(b'"', seen, start)
        seen = start
        if not quotes % 2 and not _rows(data[start:end], layout):  # not inside a quoted cell
            kept.append(memoryview(data)[done:start])
            done = seen = end
    rest = data[done:]
    end, total = _end_of_rows(rest, max(top - done, 0), layout)
    return b"".join([*kept, memoryview(rest)[:end]]), total


def _suspects(data: bytes, top: int, above: list[bytes]) -> Iterator[tuple[int, int]]:
    """Where the lines lie that start with `#`, or that repeat one from just above the data."""
    lines = (line.removeprefix(BOM_UTF8) for line in above[-2:] if line.strip())
    repeats = (b"(?:%s)?%s" % (BOM_UTF8, re.escape(line)) for line in lines)
    pattern = re.compile(b"\n(?=(%s))" % b"|".join([b"#[^\n]*\n?", *repeats]))
    return (found.span(1) for found in pattern.finditer(data, max(top - 1, 0)))


def _end_of_rows(data: bytes, top: int, layout: Layout) -> tuple[int, list[str] | None]:
    """Where the rows end, above any footnotes and a row that is labelled as their total."""
    start = max(top, data.rfind(b"\n", 0, max(len(data) - _TAIL_BYTES, 0)) + 1)
    if data.count(b'"', top, start) % 2:
        return len(data), None
    lines = io.BytesIO(data[start:]).readlines()
    rows = _rows(data[start:], layout)
    if not rows or rows[-1].fault or any("\n" in cell for cell in rows[-1].cells):
        return len(data), None
    last = rows[-1]
    total = last.cells if says_total(last.cells) else None
    count = last.line - layout.top.data_line + (total is None)
    return start + sum(map(len, lines[:count])), total


def _rows(part: bytes, layout: Layout) -> list[Record]:
    return list(layout.rows(io.StringIO(part.decode(errors="surrogateescape"), newline=None)))
