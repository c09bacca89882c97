"""Working with times, which are seconds since 1970: their parts, their text and their periods."""

import functools
import zoneinfo
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.wording import did_you_mean
from dalang.data.lazy_polars import pl
from dalang.data.table.frames import from_polars
from dalang.data.table.table import Column, Table, is_text, missing

Period = Literal["second", "minute", "hour", "day", "week", "month", "quarter", "year"]

SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_A_MONDAY = 4 * 86_400 * 10**6
_END_OF_9999 = 253_402_300_800


def as_times(name: str, column: Column) -> NDArray[np.float64]:
    """Text is refused, since its order is not that of time."""
    if not is_text(column):
        return np.asarray(column, float)
    if missing(column).all():
        return np.full(len(column), np.nan)
    raise DalangError(f"`{name}` holds text, not times", "parse_dates makes numbers of dates")


def microseconds(seconds: NDArray[np.float64]) -> NDArray[np.int64]:
    """Whole numbers, in which 0.3 is three times 0.1. None may be missing."""
    if (far := ~(np.abs(seconds) < _END_OF_9999)).any():
        raise DalangError(
            f"{seconds[far][0]:.15g} is out of range for a time in seconds",
            "divide milliseconds by 1000",
        )
    return np.rint(seconds * 1e6).astype(np.int64)


def complete_times(name: str, column: Column) -> NDArray[np.int64]:
    """Microseconds, for a job in which every row needs a time."""
    if (gaps := missing(column)).any():
        raise DalangError(
            f"`{name}` is missing at row {gaps.argmax()}", "drop_missing(table) drops such rows"
        )
    return microseconds(as_times(name, column))


def duration(length: float | str) -> int:
    """The microseconds in some seconds, or in a named period of fixed length."""
    count = int(microseconds(np.array([SECONDS[length] if isinstance(length, str) else length]))[0])
    if count < 1:
        raise DalangError("a length of time must be at least a millionth of a second")
    return count


def period_numbers(times: NDArray[np.int64], every: float | Period) -> NDArray[np.int64]:
    """Which period holds each time, counted from 1970. A week starts on Monday."""
    if isinstance(every, str) and every in _MONTHS:
        return times.view("M8[us]").astype("M8[M]").view(np.int64) // _MONTHS[every]
    return (times - _A_MONDAY * (every == "week")) // duration(every)


def period_starts(numbers: NDArray[np.int64], every: float | Period) -> NDArray[np.float64]:
    if isinstance(every, str) and every in _MONTHS:
        return (numbers * _MONTHS[every]).view("M8[M]").astype("M8[s]").astype(float)
    return (numbers * duration(every) + _A_MONDAY * (every == "week")) / 1e6


@functools.cache
def _zones() -> set[str]:
    return zoneinfo.available_timezones() - {"localtime", "Factory"}


def _on_the_clock(seconds: NDArray[np.float64], zone: str) -> "pl.Series":
    if zone != "UTC" and zone not in _zones():
        hint = did_you_mean(zone, _zones()) or 'give a name such as "Europe/Oslo"'
        raise DalangError(f'"{zone}" is not a time zone', hint)
    gaps = np.isnan(seconds)
    times = pl.Series(microseconds(np.where(gaps, 0, seconds))).set(pl.Series(gaps), None)
    return times.cast(pl.Datetime("us", "UTC")).dt.convert_time_zone(zone)


def date_parts(seconds: NDArray[np.float64], zone: str) -> Table:
    clock = _on_the_clock(seconds, zone).dt
    parts = {
        "year": clock.year(),
        "month": clock.month(),
        "day": clock.day(),
        "hour": clock.hour(),
        "minute": clock.minute(),
        "second": clock.second(fractional=True),
        "weekday": clock.weekday(),
        "day_of_year": clock.ordinal_day(),
        "week": clock.week(),
        "quarter": clock.quarter(),
    }
    return from_polars(pl.DataFrame(parts))


def format_dates(seconds: NDArray[np.float64], pattern: str, zone: str) -> list[str | None]:
    times = _on_the_clock(seconds, zone)
    try:
        # To Polars, `%f` alone is nanoseconds.
        return times.dt.strftime(
            "%%".join(p.replace("%f", "%6f") for p in pattern.split("%%"))
        ).to_list()
    except pl.exceptions.PolarsError as error:
        hint = 'give one such as "%d/%m/%Y %H:%M"'
        raise DalangError(f'"{pattern}" is not a usable date format', hint) from error
