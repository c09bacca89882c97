"""Reads the sections of a builtin's docstring."""

import re
import textwrap
from dataclasses import dataclass

from dalang.builtins.index import entry_of
from dalang.interp.binding.registry import Builtin

SECTIONS = ("Args", "Returns", "Examples", "How it works", "Reference", "Keywords", "See also")

_HEADING = re.compile(r"^([A-Z][\w ]{0,30}):[ \t]*(?=\n+[ \t]|\Z)", re.MULTILINE)
_BLANK_LINES = re.compile(r"\n{2,}")
# Before an indented line, or one that goes on with a block or a pipe, a blank line is only space.
_BETWEEN_EXAMPLES = re.compile(r"\n{2,}(?=\S)(?!\|>|(?:end|else|elseif|catch|finally)\b)")
_CAPTION = re.compile(r"(?:#.*\n)*")


@dataclass(frozen=True)
class Example:
    caption: str
    code: str


@dataclass(frozen=True)
class Doc:
    """Prose is held with each paragraph on one line. A part that is missing is empty."""

    summary: str
    details: list[str]
    arguments: list[tuple[str, str]]
    returns: str
    examples: list[Example]
    how_it_works: list[str]
    references: list[str]
    keywords: list[str]
    """Phrases that a search should find it by."""
    see_also: list[str]
    headings: list[str]


def doc_of(builtin: Builtin) -> Doc:
    opening, *rest = _HEADING.split(entry_of(builtin).docstring)
    headings = rest[::2]
    bodies = (textwrap.dedent(body).strip("\n") for body in rest[1::2])
    sections = dict.fromkeys(SECTIONS, "") | dict(zip(headings, bodies, strict=True))
    summary, *details = _paragraphs(opening) or [""]
    return Doc(
        summary=summary,
        details=details,
        arguments=_arguments(sections["Args"]),
        returns=_one_line(sections["Returns"]),
        examples=[_example(text) for text in _BETWEEN_EXAMPLES.split(sections["Examples"]) if text],
        how_it_works=_paragraphs(sections["How it works"]),
        references=_paragraphs(sections["Reference"]),
        keywords=[_one_line(text) for text in sections["Keywords"].split(",") if text.strip()],
        see_also=sections["See also"].replace(",", " ").split(),
        headings=headings,
    )


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _paragraphs(text: str) -> list[str]:
    return [_one_line(part) for part in _BLANK_LINES.split(text) if part.strip()]


def _arguments(text: str) -> list[tuple[str, str]]:
    entries = (entry.partition(":") for entry in re.split(r"\n+(?=\S)", text) if entry)
    return [(name.lstrip("*"), _one_line(meaning)) for name, _, meaning in entries]


def _example(text: str) -> Example:
    code = _CAPTION.sub("", text, count=1)
    comments = text.removesuffix(code).splitlines()
    return Example(_one_line(" ".join(line.lstrip("#") for line in comments)), code)
