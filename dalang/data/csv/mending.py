"""Making a file regular enough for Polars: below its names, only rows, each rightly quoted.

NumPy finds the few lines that may be anything else, and those go the way of `read_rows`.
"""

import functools
import io
import itertools
from codecs import BOM_UTF8
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from dalang.base.memory import keep_freed_buffers
from dalang.data.csv.layout import Layout
from dalang.data.csv.records import SPACES, Record
from dalang.data.csv.sieve import Sieve, bad_row
from dalang.data.formats.sources import Bytes

_BLOCK_BYTES = 1 << 20
_NEWLINE, _RETURN, _SPACE = b"\n\r "
_LIKE_ZLIB = (b"x^", b"x\x01", b"x\xda")  # Polars would unpack a file that starts so
_ODD_STARTS = b"\r\n#`\xc2\xe1\xe2\xe3\xef"  # the last five start Unicode's spaces and marks


def separator_for_polars(layout: Layout) -> str:
    separator = layout.dialect.separator
    return separator if separator.isascii() else ","


def mended(
    file: IO[bytes], data: Bytes, sieve: Sieve, skipped: int = 0
) -> tuple[IO[bytes], Record | None]:
    """The file itself, or a copy if any line had to change; and the last row, if it has rows.

    So many lines of the file are `skipped` between its heading and these rows.
    """
    layout, copy, done, last = sieve.layout, io.BytesIO(), 0, None
    starts, broken, odd = _scan(data, layout)
    starts[0] = len(BOM_UTF8) * (data[:3] == BOM_UTF8)
    separator, quote = separator_for_polars(layout), layout.dialect.quote
    between = quote + separator + quote
    padding = separator * (layout.length - len(layout.names)) + "\n"

    def lines_from(first: int) -> Iterator[str]:
        for index in range(first, len(odd)):
            yield data[starts[index] : starts[index + 1]].decode().rstrip("\r\n") + "\n"

    def replace(first: int, end: int, text: str = "") -> None:
        nonlocal done
        copy.write(memoryview(data)[done : starts[first]])
        copy.write(text.encode())
        done = starts[end]

    at = layout.data_line - 1
    if data[:2] in _LIKE_ZLIB:
        replace(0, at, "\n" * at)
        broken[0] = odd[0] = True
    for first in np.flatnonzero(odd).tolist():
        if first < at:
            continue
        at = first
        for last in sieve.rows(layout.dialect.records(lines_from(first), skipped + first + 1)):
            if last.fault:
                raise bad_row(last, layout)
            line = last.line - 1 - skipped
            end = line + 1 + last.text.count("\n")
            if at < line:
                replace(at, line)
            if broken[line]:
                cells = last.cells
                if quote in last.text:
                    cells = [cell.replace(quote, 2 * quote) for cell in cells]
                replace(line, end, quote + between.join(cells) + quote + padding)
            at = end
            if at == len(odd) or not odd[at]:
                break
        else:
            replace(at, len(odd))
            break
    if done:
        replace(len(odd), len(odd))
    return copy if done else file, last


def single_spaced(data: Bytes) -> bytes:
    """The same lines, with one space between cells and none at either end."""
    parts = []
    for start, end in itertools.pairwise(_block_bounds(data)):
        codes = np.frombuffer(b"\n" + data[start:end].replace(b"\t", b" ") + b"\n", np.uint8)
        spaces = codes == _SPACE
        codes = codes.compress(~(spaces & np.roll(spaces, 1)))
        ends = (codes == _NEWLINE) | (codes == _RETURN)
        outer = (codes == _SPACE) & (np.roll(ends, 1) | np.roll(ends, -1))
        parts.append(codes[~outer][1:-1].tobytes())
    return b"".join(parts)


def _block_bounds(data: Bytes) -> list[int]:
    bounds = [0]
    while bounds[-1] < len(data):
        bounds.append(data.find(b"\n", bounds[-1] + _BLOCK_BYTES) + 1 or len(data))
    return bounds


def has_padded_number(data: Bytes) -> bool:
    """Whether a 0 and two more digits start a number anywhere, as in 00501."""
    for start in range(0, len(data), _BLOCK_BYTES // 4):
        codes = np.frombuffer(data[start : start + _BLOCK_BYTES // 4 + 3], np.uint8)
        digits = codes - np.uint8(ord("0")) < 10
        inside = digits | (codes == ord("."))
        if (~inside[:-3] & (codes[1:-2] == ord("0")) & digits[2:-1] & digits[3:]).any():
            return True
    return False


def _scan(data: Bytes, layout: Layout) -> tuple[NDArray[Any], ...]:
    """Where each line starts, whether Polars might cut it wrongly, and whether to look at it."""
    keep_freed_buffers()
    bounds = _block_bounds(data)
    with ThreadPoolExecutor(4) as pool:
        parts = pool.map(functools.partial(_scan_block, data, layout), bounds, bounds[1:])
        starts, broken, odd = map(np.concatenate, zip(*parts, strict=True))
    odd[:-1] |= odd[1:]  # so that the last row is seen, whatever follows it
    odd[-1] = True
    return np.append(starts, len(data)), broken, odd


def _scan_block(data: Bytes, layout: Layout, start: int, end: int) -> tuple[NDArray[Any], ...]:
    codes = np.frombuffer(data, np.uint8, end - start, start)
    unended = codes[-1] != _NEWLINE
    if unended:
        codes = np.append(codes, np.uint8(_NEWLINE))
    separator, quote = ord(separator_for_polars(layout)), ord(layout.dialect.quote)
    ends = np.flatnonzero(codes == _NEWLINE)
    starts = np.append(0, ends[:-1] + 1)
    ends -= codes[ends - 1] == _RETURN
    count = np.min_scalar_type((ends - starts).max())  # the narrower, the quicker
    cuts = np.add.reduceat((codes == separator).view(np.uint8), starts, dtype=count)
    broken = np.full(len(starts), layout.dialect.separator != chr(separator))
    if data.find(bytes([quote]), start, end) >= 0:
        quotes = np.flatnonzero(codes == quote)
        above = quotes.searchsorted(starts)
        counts = np.diff(above, append=len(quotes))
        lines = np.repeat(np.arange(len(starts)), counts)
        closes = (np.arange(len(quotes)) - above[lines]) % 2 * 2 - 1  # or, as -1, opens
        edges = _one_of(bytes([separator, quote, _NEWLINE, _RETURN]))
        broken[lines[~edges[codes[quotes + closes]]]] = True
        broken |= counts % 2 == 1
        before = np.flatnonzero(codes == separator).searchsorted(quotes)
        cuts = cuts - np.bincount(lines, closes * before, len(starts))  # those inside quotes
    broken |= cuts != layout.length - 1
    for place in range(1, layout.length - len(layout.names) + 1):
        broken |= codes.take(ends - place, mode="clip") != separator
    if layout.dialect.separator == SPACES:
        spaces = codes <= separator
        uneven = (spaces & np.roll(spaces, 1) & (codes != _NEWLINE)) | (codes == ord("\t"))
        broken |= np.logical_or.reduceat(uneven, starts) | spaces[ends - 1]
    broken[-1] |= unended and codes[-2] == separator  # Polars overlooks a last, empty cell
    blanks = bytes([separator, quote]) + b" \t\v\f\x1c\x1d\x1e\x1f"
    first, is_blank = starts.copy(), _one_of(blanks)
    for _ in range(16):
        if not (ahead := is_blank[codes[first]]).any():
            break
        first += ahead
    odd = broken | _one_of(blanks + _ODD_STARTS)[codes[first]]
    for line in (text.encode().partition(b"\n")[0] for text in layout.repeated):
        odd |= (ends - starts == len(line)) & (codes[starts] == (line or b"\n")[0])
    return starts + start, broken, odd


@functools.cache
def _one_of(members: bytes) -> NDArray[np.bool_]:
    return np.isin(np.arange(256), list(members))
