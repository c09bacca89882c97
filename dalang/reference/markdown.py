"""Puts text into Markdown so that it stays text, for CommonMark and Python-Markdown alike."""

import re
from collections.abc import Iterable, Sequence

OUTPUT = "text"
"""The language of the fences that hold what an example printed."""

FENCE = re.compile(r"^(?P<ticks>`{3,})(?P<language>\w*)\n(?P<body>.*?)\n(?P=ticks)$", re.M | re.S)

_CODE_SPAN = re.compile(r"`([^`]+)`")
_MARKUP = re.compile(r"[\\`*\[\]]|(?<![^\W_])_|_(?![^\W_])|^[#+-]|(?<=^\d)[.)](?= )")
# Python-Markdown has no backslash escape for these.
_ENTITIES = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", "|": "&#124;", "$": "&#36;", "~": "&#126;"}
)


def plain(text: str) -> str:
    """Text on one line, in which nothing is markup."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.splitlines())).translate(_ENTITIES)


def code(text: str) -> str:
    # In a table, the two dialects disagree on how a code span holds a `|`.
    return f"<code>{plain(text)}</code>" if "|" in text or "`" in text else f"`{text}`"


def prose(text: str) -> str:
    """A docstring's paragraph, whose only markup is code between backticks."""
    parts = _CODE_SPAN.split(text)
    return "".join(code(part) if number % 2 else plain(part) for number, part in enumerate(parts))


def fenced(text: str, language: str) -> str:
    ticks = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{ticks}{language}\n{text}\n{ticks}"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def anchor(heading: str) -> str:
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
