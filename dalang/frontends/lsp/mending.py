"""The tree of a script that is being typed, without the lines that do not parse."""

import re

from dalang.frontends.assist.outline import statement_start
from dalang.interp.diagnostics.errors import DaError, IncompleteInput
from dalang.interp.diagnostics.source import Source
from dalang.interp.syntax import words
from dalang.interp.syntax.nodes import Block
from dalang.interp.syntax.parser import parse

_MOST_REPAIRS = 20  # each parses the whole text again
_OPENS = re.compile(rf"(?:{'|'.join(words.BLOCK_OPENERS)})\b")
_BEFORE_CODE = re.compile(r"(?:\s|#.*)*+")


def parse_mended(source: Source) -> Block:
    """Every node keeps its place. A block that is still open ends past the end of the text."""
    text = source.text
    for repairs in range(2 * _MOST_REPAIRS):
        try:
            return parse(Source(text, ""))
        except DaError as error:
            assert error.place is not None
            start, end = error.place.start, error.place.end
            if isinstance(error, IncompleteInput) and text[start:end] in words.BLOCK_OPENERS:
                text += "\nend"
                continue
        # A line that stops short, such as `x =`, shows its mistake only on a later one.
        if blank := _BEFORE_CODE.match(text, statement_start(text[:start])):
            start = min(start, blank.end())
        end = text.find("\n", start) % (len(text) + 1) if repairs < _MOST_REPAIRS else len(text)
        opener = "if 1" if _OPENS.match(text, start) and end - start >= len("if 1") else ""
        text = text[:start] + opener.ljust(end - start) + text[end:]
    return []
