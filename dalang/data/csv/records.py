"""Cutting lines of text into cells, keeping the line number of each record."""

import functools
import re
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dalang.data.formats.sources import LONGEST_LINE
from dalang.data.table.cells import GAPS

SPACES = " "
"""As a separator, any run of spaces and tabs."""

MOST_SWALLOWED = 1 << 17
"""Characters of lines that look like rows, after which an open quote is taken for a stray one."""


class Record(NamedTuple):
    line: int
    text: str
    cells: list[str]
    comment_like: bool = False
    fault: str | None = None
    """Why it is not a row of the table."""


_record = functools.partial(tuple.__new__, Record)  # a third of the constructor's time


def starts_like_comment(line: str) -> bool:
    line = line.lstrip()
    return line.startswith(("#", "```")) and re.split(r"[,;|\s]", line, maxsplit=1)[0] not in GAPS


def is_rule(record: Record, length: int) -> bool:
    """Whether a line is only drawn across a table whose rows have `length` cells."""
    text = record.text
    return (
        len(record.cells) != length and not text.strip("-=+ ") and bool(re.search("---|===", text))
    )


class Dialect:
    """A separator and a quote."""

    def __init__(self, separator: str, quote: str = '"') -> None:
        self.separator, self.quote = separator, quote
        ends, padding = (r" \t", "") if separator == SPACES else (re.escape(separator), " *+")
        inside = f"(?:[^{quote}]++|{quote}{quote})*+"
        cell = f"{padding}(?:{quote}({inside}){quote}{padding}|(?!{quote})([^{ends}]*+))"
        self._cells = re.compile(f"{cell}[{ends}]{'+' * (not padding)}|(.+).", re.DOTALL).findall
        self._is_open = re.compile(f" *{quote}{inside}").fullmatch

    def records(
        self, lines: Iterable[str], number: int = 1, multiline: bool = True
    ) -> Iterator[Record]:
        """The cells of each record, without the spaces around them. Only quotes join lines."""
        source, unread = iter(lines), deque[str]()

        def pull() -> str:
            return unread.popleft() if unread else next(source, "")

        at = None if self.separator == SPACES else self.separator
        while line := pull():
            text, fault = line.removesuffix("\n"), None
            comment_like = ("#" in text or "`" in text) and starts_like_comment(text)
            held: list[str] = []
            if self.quote in text:
                cells, rest = self._cut(text)
                if multiline and not comment_like and self._is_open(rest):
                    rest = self._close(
                        cells, rest, iter(pull, ""), held, text.count(self.separator)
                    )
                if rest:
                    unread.extendleft(reversed(held))  # they are records of their own
                    held, cells = [], [*map(str.strip, text.split(at))]
                    if at != "\t" and not comment_like:  # neither is usually written with quoting
                        cells, fault = [], "has a quote that does not close at the end of its cell"
                elif held:
                    text = "".join([line, *held]).removesuffix("\n")
            else:
                cells = text.split(at)
                if text.split(None, 1) != [text]:  # it holds a space of some kind
                    cells = [*map(str.strip, cells)]
            yield _record((number, text, cells, comment_like, fault))
            number += 1 + len(held)

    def _cut(self, text: str) -> tuple[list[str], str]:
        """The cells up to any whose quotes are wrong, and the text from there on."""
        quote = self.quote
        found = self._cells((text.strip() if self.separator == SPACES else text) + self.separator)
        rest: str = found.pop()[2] if found[-1][2] else ""
        return [(bare or held.replace(2 * quote, quote)).strip() for held, bare, _ in found], rest

    def _close(
        self, cells: list[str], rest: str, lines: Iterator[str], held: list[str], cuts: int
    ) -> str:
        """Take lines into `held`, and their cells into `cells`, while a quote stays open."""
        done = size = swallowed = 0
        for line in lines:
            held.append(line)
            if self.quote in line.replace(2 * self.quote, ""):
                more, rest = self._cut("".join([rest, "\n", *held[done:]]).removesuffix("\n"))
                cells += more
                done = len(held)
                if not self._is_open(rest):
                    break
            size += len(line)
            swallowed += len(line) * (line.count(self.separator) == cuts)
            if swallowed > MOST_SWALLOWED or size > LONGEST_LINE:
                break
        return rest
