"""Cutting lines of text into cells, keeping the line number of each record."""

import csv
import functools
import re
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dalang.data.table.cells import GAPS

SPACES = " "
"""As a separator, any run of spaces and tabs."""


class Record(NamedTuple):
    line: int
    cells: list[str]
    comment_like: bool = False
    fault: str | None = None
    """Why the line could not be cut into cells."""
    quoted: bool = False
    """In a file of one column, `""` is a missing cell, and an empty line is nothing."""
    plain: bool = False
    """Whether it is known to be ASCII with no `_`, `'` or NUL, which cells take more care over."""


_record = functools.partial(tuple.__new__, Record)  # a third of the constructor's time


def starts_like_comment(line: str) -> bool:
    line = line.lstrip()
    return line.startswith(("#", "```")) and re.split(r"[,;|\s]", line, maxsplit=1)[0] not in GAPS


def records(
    lines: Iterable[str], separator: str, first_line: int = 1, *, multiline: bool = True
) -> Iterator[Record]:
    """The cells of each record, without the spaces around them. Only quotes join lines."""
    source = iter(lines)
    unread: deque[str] = deque()
    borrowed: list[str] = []
    opening: list[str] = []

    def quoted_lines() -> Iterator[str]:
        """What one reader takes for all the records with quotes, since making one takes time."""
        while opening or (multiline and not comment_like):
            if opening:
                yield opening.pop()
            elif line := unread.popleft() if unread else next(source, ""):
                borrowed.append(line)
                yield line
            else:
                return

    number, reader = first_line, _reader(quoted_lines(), separator)
    at = None if separator == SPACES else separator
    while line := unread.popleft() if unread else next(source, ""):
        comment_like = ("#" in line or "`" in line) and starts_like_comment(line)
        plain = line.isascii() and "_" not in line and "'" not in line and "\0" not in line
        if '"' not in line:
            bare = line.removesuffix("\n")
            cells = bare.split(at)
            if bare.split(None, 1) != [bare]:  # it holds a space of some kind
                cells = [*map(str.strip, cells)]
            yield _record((number, cells, comment_like, None, False, plain))
            number += 1
            continue
        borrowed.clear()
        opening.append(line)
        try:
            cells = [*map(str.strip, next(reader))]
            record = _record((number, cells, comment_like, None, True, plain and not borrowed))
        except csv.Error as error:
            # The lines that an open quote swallowed are records of their own.
            unread.extendleft(reversed(borrowed))
            borrowed.clear()
            record = _mend(Record(number, [], comment_like), line, separator, error)
            reader = _reader(quoted_lines(), separator)
        yield record
        number += 1 + len(borrowed)


def _reader(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == SPACES:
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _mend(record: Record, line: str, separator: str, error: csv.Error) -> Record:
    """Read a line that breaks the rules of quoting, if there is only one thing it can mean."""
    try:
        unpadded = re.sub(rf'" +(?={re.escape(separator)}|$)', '"', line)
        return record._replace(cells=[*map(str.strip, next(_reader([unpadded], separator)))])
    except csv.Error:
        if separator == "\t" or record.comment_like:  # neither is usually written with quoting
            return record._replace(cells=[*map(str.strip, line.split(separator))])
    if "limit" in str(error):
        limit = csv.field_size_limit()
        return record._replace(fault=f"opens a quote that does not close in {limit} characters")
    return record._replace(fault="has a quote that does not close at the end of its cell")
