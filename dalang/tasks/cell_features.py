"""What a date and a text tell a model."""

import math
import re
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

_DAY = 86_400
_PERIODS = np.array([_DAY, 7 * _DAY, 365.2425 * _DAY])
CALENDAR_SIZE = 2 * len(_PERIODS) + 1

_STARTS_AS_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_WORD = re.compile(r"\w+")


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
    angles = times % _PERIODS * (2 * math.pi / _PERIODS)
    weekend = (times // _DAY + 3) % 7 >= 5  # 1970 began on a Thursday
    return np.concatenate([np.sin(angles), np.cos(angles), weekend], axis=-1)


def words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())
