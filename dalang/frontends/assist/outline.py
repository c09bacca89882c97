"""Where entries end and how far lines indent, in code that may be unfinished or wrong."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from dalang.interp.diagnostics.errors import DaError, IncompleteInput
from dalang.interp.diagnostics.source import Source
from dalang.interp.syntax import words
from dalang.interp.syntax.parser import parse
from dalang.interp.syntax.scanner import Scanner

INDENT = "    "

_OPENERS = {words.KEYWORDS[word] for word in words.BLOCK_OPENERS}
_BEFORE_A_STATEMENT = {"", "TRY", "_ELSE", "_FINALLY"}
_CLOSES = re.compile(r"\s*(?:(?:end|else|elseif|catch|finally)\b|[)\]}])")
_TIMED = re.compile(r"\s*:time\b")
_COMMAND = re.compile(r"\s*:.*\n")


@dataclass(frozen=True)
class _Stop:
    """A point where a statement or the text ends, and what is open there."""

    offset: int
    blocks: int
    ends_statement: bool = True


def split_entries(text: str) -> tuple[list[str], str]:
    """The finished entries in whole lines of text, and the unfinished rest.

    An entry with a mistake in it still reaches to its block's `end`, so that the rest of the
    block never runs by itself.
    """
    entries = []
    while text.strip() and (length := _first_entry_length(text)):
        entries.append(text[:length])
        text = text[length:]
    return entries, text if text.strip() else ""


def is_finished(text: str) -> bool:
    """Whether it is time to run this: it is whole, or no further line can mend it."""
    return not split_entries(text + "\n")[1]


def indentation(before: str, line: str = "") -> str:
    """The indent for a line, given the lines before it."""
    *_, last = _stops(before)
    goes_on = not last.ends_statement or line.lstrip().startswith("|>")
    return INDENT * (last.blocks + goes_on - bool(_CLOSES.match(line)))


def statement_start(before: str) -> int:
    """Where the first line of the last statement starts, whatever mistakes come earlier."""
    last_line = before.rfind("\n") + 1
    ends = (stop.offset for stop in _stops(before) if stop.ends_statement)
    return max((offset for offset in ends if offset <= last_line), default=0)


def _first_entry_length(text: str) -> int | None:
    timed = _TIMED.match(text)
    if not timed and (command := _COMMAND.match(text)):
        return command.end()
    for stop in _stops(text):
        if stop.ends_statement and not stop.blocks:
            return stop.offset
    if not stop.blocks:  # a bracket is open, and later lines may have shown that to be a slip
        try:
            parse(Source(_without_time(text), ""))
        except IncompleteInput:
            return None
        except DaError as error:
            return text.index("\n", error.place.start if error.place else 0) + 1
        return len(text)
    return None


def _stops(text: str) -> Iterator[_Stop]:
    """After a line that cannot be split into tokens, this goes on with the next."""
    text, start, blocks = _without_time(text), 0, 0
    while True:
        scanner = Scanner(Source(text[start:], ""))
        try:
            for token in scanner:
                if token.type in _OPENERS and scanner.previous in _BEFORE_A_STATEMENT:
                    blocks += 1
                elif token.type == "END":
                    blocks = max(0, blocks - 1)
                elif token.type == "_SEPARATOR" and token == "\n":
                    yield _Stop(start + (token.end_pos or 0), blocks)
        except DaError as error:
            assert error.place is not None
            start = text.find("\n", start + error.place.start) + 1 or len(text)
            yield _Stop(start, blocks)
        else:
            yield _Stop(len(text), blocks, not scanner.statement)
            return


def _without_time(text: str) -> str:
    timed = _TIMED.match(text)
    return " " * timed.end() + text[timed.end() :] if timed else text
