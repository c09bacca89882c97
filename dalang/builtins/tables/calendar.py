"""The parts of dates, and dates as text."""

from typing import Any

import numpy as np

from dalang.builtins.tables.table_type import ColumnValues
from dalang.data.table import times
from dalang.interp.binding.registry import builtin

CHAPTER = "Tables and files"


@builtin
def date_parts(seconds: float | ColumnValues, zone: str = "UTC") -> Any:
    """Take times apart into year, month, weekday, hour and so on.

    Args:
        seconds: A Vector of seconds since 1970, as `parse_dates` gives them, or one Number.
        zone: The time zone whose clock is read, such as "Europe/Oslo".

    Returns:
        A Table, or a Record for one Number, with `year`, `month`, `day`, `hour`, `minute`,
        `second`, `weekday` (1 is Monday and 7 Sunday), `day_of_year`, `week` (as ISO 8601 counts
        them) and `quarter`. A missing time has missing parts.

    Examples:
        print(date_parts(parse_dates("2024-02-29 18:30")))

        # Features for a model.
        visits = table({time = parse_dates(("2024-03-01 22:00", "2024-03-02 09:15"))})
        parts = date_parts(visits.time, zone = "Asia/Tokyo")
        visits.hour = parts.hour
        visits.weekend = parts.weekday >= 6
        print(visits)

    Keywords:
        day of the week, datetime features

    See also:
        parse_dates, format_dates, resample
    """
    parts = times.date_parts(times.as_times("seconds", np.atleast_1d(seconds)), zone)
    return parts.row(0) if isinstance(seconds, float) else parts


@builtin
def format_dates(
    seconds: float | ColumnValues, format: str = "%Y-%m-%d %H:%M:%S%.f", zone: str = "UTC"
) -> Any:
    """Write times as text.

    Args:
        seconds: A Vector of seconds since 1970, as `parse_dates` gives them, or one Number.
        format: A pattern in the codes of `strftime`. `%.f` is the fraction of a second, if any.
        zone: The time zone whose clock is read, such as "Europe/Oslo".

    Returns:
        A List of Strings, with `none` where a time is missing; a String for one Number.

    Examples:
        print(format_dates(0), format_dates([86400, nan], "%d %B %Y"))

        # Deadlines thirty days on, by the clock in New York.
        sent = parse_dates(("2024-02-01 12:00", "2024-03-01 12:00"))
        print(format_dates(sent + 30 * 86400, "%a %d %b, %H:%M", zone = "America/New_York"))

    Keywords:
        strftime, date to string

    See also:
        parse_dates, date_parts
    """
    texts = times.format_dates(times.as_times("seconds", np.atleast_1d(seconds)), format, zone)
    return texts[0] if isinstance(seconds, float) else texts
