"""Small pieces of messages."""

import contextlib
import difflib
import sys
from collections.abc import Iterable, Iterator
from contextvars import ContextVar

_SAID: ContextVar[set[str] | None] = ContextVar("dalang_notes", default=None)


def note(text: str) -> None:
    if (said := _SAID.get()) is not None:
        if text in said:
            return
        said.add(text)
    print(f"note: {text}", file=sys.stderr, flush=True)


@contextlib.contextmanager
def notes_once() -> Iterator[None]:
    """For work that is repeated on the same data, and would say the same each time."""
    token = _SAID.set(set() if (said := _SAID.get()) is None else said)
    try:
        yield
    finally:
        _SAID.reset(token)


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that `word` most likely misspells, if any is close."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    matches = difflib.get_close_matches(word.lower(), by_lower_case, n=1, cutoff=0.65)
    return by_lower_case[matches[0]] if matches else None


def did_you_mean(word: str, choices: Iterable[str]) -> str | None:
    match = nearest(word, choices)
    return None if match is None else f"did you mean `{match}`?"


def suggest(word: str, choices: Iterable[str], what: str) -> str | None:
    """A hint with the nearest choice, or else with the choices: "the fields are a and b"."""
    names = list(choices)
    if not names:
        return None
    return did_you_mean(word, names) or f"the {what} are {listing(names)}"


def listing(items: Iterable[str], conjunction: str = "and", limit: int = 12) -> str:
    """Join as "a, b and c", abridging a long run."""
    words = list(items)
    if len(words) > limit:
        words[limit - 1 :] = [f"{len(words) - limit + 1} more"]
    if len(words) <= 1:
        return "".join(words)
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Write "1 row" or "3 rows"."""
    return f"{count} {noun if count == 1 else plural or noun + 's'}"


def sizes(shape: Iterable[int]) -> str:
    """Write a shape as "3 x 4"."""
    return " x ".join(map(str, shape))
