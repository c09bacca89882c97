"""The steps of a series in time: of one length, in months, or on some days of the week."""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.data.table import dates, times
from dalang.data.table.table import Column, is_text, missing
from dalang.tasks.cell_features import DAY

Times = NDArray[np.float64]

_MONTH = 2_629_746
JITTER = 0.1  # of a step, by which a time may miss its place


class Clock(NamedTuple):
    step: float
    unit: Literal["number", "month", "weekday"] = "number"
    day: int = 1
    """Of the month, where 31 is its last."""
    weekdays: str = "1111111"
    """From Monday on, which days are steps."""
    written: bool = False
    """Whether the times came as text."""

    @property
    def seconds(self) -> float:
        """A step's mean length."""
        lengths = {"number": 1, "month": _MONTH, "weekday": 7 * DAY / self.weekdays.count("1")}
        return self.step * lengths[self.unit]

    def between(self, earlier: Times, later: Times) -> Times:
        return (self._place(later) - self._place(earlier)) / self.step

    def steps(self, earlier: Times, later: Times) -> Times:
        """How many lie between these times; NaN if that is no whole number."""
        exact = self.between(earlier, later)
        return np.where(abs(exact - exact.round()) <= JITTER, exact.round(), np.nan)

    def after(self, start: Times, steps: NDArray[Any]) -> Times:
        if self.unit == "number":
            return np.asarray(start + steps * self.step)
        days, count = _days(start), (steps * self.step).astype(np.int64)
        if self.unit == "weekday":
            days = np.busday_offset(days, count, "backward", self.weekdays)
        else:
            months = days.astype("M8[M]") + count
            days = np.minimum(months.astype("M8[D]") + self.day, (months + 1).astype("M8[D]")) - 1
        return np.asarray(days.astype(float) * DAY + start % DAY)

    def column(self, seconds: Times) -> Column:
        """As numbers, or as ISO dates if they came as text."""
        if not self.written:
            return seconds
        unit: Any = "ms" if (seconds % 1).any() else "s" if (seconds % DAY).any() else "D"
        texts = np.datetime_as_string(times.microseconds(seconds).view("M8[us]"), unit)
        return np.array([text.replace("T", " ") for text in texts.tolist()], object)

    def show(self, time: float) -> str:
        return str(self.column(np.array([time]))[0]) if self.written else f"{time:.15g}"

    def _place(self, seconds: Times) -> Times:
        if self.unit == "number":
            return seconds
        days = _days(seconds)
        if self.unit == "month":
            return days.astype("M8[M]").astype(float)
        counted = np.busday_count(np.datetime64(0, "D"), days, self.weekdays)
        return np.where(np.is_busday(days, self.weekdays), counted, np.nan)


def times_in(name: str, column: Column) -> Times:
    """Dates as seconds since 1970, and numbers as they are."""
    if (gaps := missing(column) if is_text(column) else ~np.isfinite(column)).any():
        raise DalangError(
            f"`{name}` has no time at row {gaps.argmax()}", "drop_missing(table) drops such rows"
        )
    if not is_text(column):
        return np.asarray(column, float)
    try:
        return dates.parse_dates(column.tolist(), None)
    except DalangError as error:
        hint = f"make numbers of `{name}` with parse_dates, and there {error.hint}"
        raise DalangError(f"in `{name}`, {error.message}", hint) from None


def clock_of(name: str, earlier: Times, later: Times, *, written: bool) -> Clock:
    """From the times of each series' neighbouring rows."""
    if not len(later):
        return Clock(1.0, written=written)
    lengths = later - earlier
    step = float(np.median(lengths[lengths < 1.5 * lengths.min()]))
    if not written and np.ptp(lengths):
        _refuse_digits(name, later)
    if step >= 27 * DAY and abs(later).max() < 1e11 and (lengths % step).any():
        days = _days(later)
        months = days.astype("M8[M]")
        is_last = (days + 1).astype("M8[M]") > months
        day = np.bincount(np.where(is_last, 31, (days - months).astype(int) + 1)).argmax()
        if (
            abs(step / _MONTH - (count := round(step / _MONTH))) < 0.1
            and (lengths % (7 * DAY)).any()
        ):
            return Clock(float(count), "month", int(day), written=written)
    if step == DAY and np.ptp(later) >= 21 * DAY:
        used = np.bincount((np.append(earlier, later) // DAY + 3).astype(int) % 7, minlength=7) > 0
        if not used.all():
            weekdays = "".join(str(int(day)) for day in used)
            return Clock(1.0, "weekday", weekdays=weekdays, written=written)
    return Clock(step, written=written)


def _refuse_digits(name: str, numbers: Times) -> None:
    """As step numbers, 202412 and 202501 would lie 89 steps apart."""
    for months, pattern in (numbers, "%Y%m"), (numbers // 100, "%Y%m%d"):
        years, month = np.divmod(months, 100)
        if ((years >= 1800) & (years < 2200) & (month >= 1) & (month <= 12)).all():
            raise DalangError(
                f"`{name}` seems to hold dates written as numbers, such as {numbers[0]:.15g}",
                f'read them with parse_dates(table.{name}, format = "{pattern}")',
            )


def _days(seconds: Times) -> NDArray[np.datetime64]:
    return (seconds // DAY).astype(np.int64).astype("M8[D]")
