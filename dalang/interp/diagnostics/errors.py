"""The one error that reaches every front end, and how it is drawn."""

import itertools
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from dalang.base.errors import DalangError
from dalang.interp.diagnostics.source import Place

_WIDEST_EXCERPT = 120
_MOST_CALLS = 10
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


@dataclass(frozen=True)
class Call:
    """One step on the way to an error: what was running, and where it was started from."""

    what: str
    place: Place


class DaError(DalangError):
    """A script's error: its cause, its place, the calls that led there, and a hint."""

    def __init__(
        self,
        message: str,
        hint: str | None = None,
        place: Place | None = None,
        calls: Sequence[Call] = (),
    ) -> None:
        super().__init__(message, hint)
        self.place = place
        self.calls = tuple(calls)

    @property
    def file(self) -> str | None:
        return self.place.source.name if self.place else None

    @property
    def line(self) -> int | None:
        return self.place.line if self.place else None

    def __str__(self) -> str:
        return self.render().removeprefix("error: ")

    def render(self, colour: bool = False) -> str:
        """The message with its source excerpt, as a terminal shows it."""

        def paint(text: str, code: str) -> str:
            return f"\x1b[{code}m{text}\x1b[0m" if colour else text

        lines = [paint("error", "1;31") + paint(f": {visible(self.message)}", "1")]
        margin = " " * len(str(self.line))
        if self.place:
            text, marks = _excerpt(self.place)
            lines += [
                f"{margin}{paint('-->', '34')} {visible(str(self.place))}",
                paint(f"{margin} |", "34"),
                f"{paint(f'{self.line} |', '34')} {text}",
                f"{paint(f'{margin} |', '34')} {paint(marks, '1;31')}",
            ]
        notes = [*_call_notes(self.calls), *([f"help: {self.hint}"] if self.hint else [])]
        equals = paint(f"{margin if self.place else ' '} =", "34")
        return "\n".join(lines + [f"{equals} {visible(note)}" for note in notes])


class IncompleteInput(DaError):
    """The code ended inside a block, a bracket or an expression, so more lines could mend it."""


def _call_notes(calls: Sequence[Call]) -> list[str]:
    notes = []
    for call, run in itertools.groupby(calls):
        times = sum(1 for _ in run)
        notes.append(f"in {call.what} at {call.place}" + (f" ({times} times)" if times > 1 else ""))
    if len(notes) > _MOST_CALLS:
        half = _MOST_CALLS // 2
        notes[half:-half] = [f"… {len(notes) - _MOST_CALLS} more calls"]
    return notes


def _excerpt(place: Place) -> tuple[str, str]:
    """The place's first line, cut to fit, and the marks that go under it."""
    line, start = place.source.line_text(place.line), place.column - 1
    end = start + place.end - place.start
    before, marked, after = line[:start], line[start:end], line[end:]
    if len(line) > _WIDEST_EXCERPT:
        third = _WIDEST_EXCERPT // 3
        before = before if len(before) <= third else "…" + before[-third:]
        marked = marked if len(marked) <= 2 * third else f"{marked[:third]}…{marked[-third:]}"
        after = after if len(after) <= third else after[:third] + "…"
    before, marked, after = (visible(x).replace("\t", "    ") for x in (before, marked, after))
    return before + marked + after, " " * _width(before) + "^" * max(1, _width(marked))


def _width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide - sum(unicodedata.combining(character) > 0 for character in text)


def visible(text: str) -> str:
    """Spell out control characters, so that text from a file cannot drive the terminal."""
    return _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
