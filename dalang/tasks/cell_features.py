"""What a cell tells a model: as a date, as a number or as words."""

import functools
import math
import re
import zlib
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.data.table.cells import any_number

DAY = 86_400
PERIODS = np.array([DAY, 7 * DAY, 365.2425 * DAY])
CALENDAR_SIZE = 2 * len(PERIODS) + 1
CALENDAR_PERIODS = np.r_[PERIODS, PERIODS, 7 * DAY]
"""The seconds after which each number of `calendar` repeats."""
_PIECE = 4  # letters
_LONGEST_NUMBER = 200  # characters

_STARTS_AS_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_WORD = re.compile(r"\w+")


class Unusable(DalangError):
    """A cell is infinite, or too large."""


def too_large(name: str, value: float, row: int | None = None) -> Unusable:
    place = "" if row is None else f" at row {row}"
    return Unusable(
        f"the column `{name}` has {f'{value:g}'.replace('inf', 'Inf')}{place}, "
        "which is too large for a model",
        "correct that cell, or empty it",
    )


def not_single(name: str, hint: str) -> DalangError:
    return DalangError(f"a Record is one sample, so its `{name}` must be a single value", hint)


def number_in(text: str) -> float | None:
    """NaN for text that marks a missing value, and None for any other that is no number."""
    return _cached_number(text.strip()) if len(text) <= _LONGEST_NUMBER else None


_cached_number = functools.lru_cache(4096)(any_number)


def seconds_of(text: str) -> float | None:
    """An ISO date or time as seconds since 1970 on its own clock, which people's days follow."""
    if not _STARTS_AS_DATE.match(text := text.strip()):
        return None
    try:
        return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()
    except ValueError:
        return None


def calendar(seconds: Any) -> NDArray[np.float64]:
    """Along a new last axis: the phases of the day, week and year, and whether it is a weekend."""
    times = np.asarray(seconds, float)[..., None]
    angles = times % PERIODS * (2 * math.pi / PERIODS)
    weekend = (times // DAY + 3) % 7 >= 5  # 1970 began on a Thursday
    return np.concatenate([np.sin(angles), np.cos(angles), weekend], axis=-1)


def words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def is_letter(character: str) -> bool:
    return bool(_WORD.match(character))


def hashed_words(text: str) -> list[str]:
    """A hash of each word, and then of each piece of a longer word; none twice."""
    each = list(map(_word_hashes, words(text)))
    pieces = (piece for hashes in each for piece in hashes[1:])
    return list(dict.fromkeys([*(hashes[0] for hashes in each), *pieces]))


@functools.lru_cache(1 << 16)
def _word_hashes(word: str) -> list[str]:
    """Pieces let a misspelt or inflected word share what is known of the usual one."""
    whole = f"<{word}>"
    pieces = (whole[start : start + _PIECE] for start in range(len(whole) - _PIECE + 1))
    return [f"{zlib.crc32(x.encode(errors='replace')):x}" for x in dict.fromkeys((whole, *pieces))]
