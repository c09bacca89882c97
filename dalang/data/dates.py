"""Reading dates and times as seconds since 1970."""

import re
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError

if TYPE_CHECKING:
    import polars as pl

_YEAR_FIRST = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%Y-%m"]
_YEAR_LAST = ["%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y"]
_NAMED_MONTH = ["%d %B %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y"]
_DATES = [
    *_YEAR_FIRST,
    *_YEAR_LAST,
    *_NAMED_MONTH,
    *(date.replace("%Y", "%y") for date in [*_YEAR_LAST, "%d-%B-%Y"]),
]
# Polars reads whole seconds several times faster when no fraction may follow them.
_CLOCKS = ["%H:%M:%S", "%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"]
_TIMES = ["", *(f" {clock}" for clock in _CLOCKS), " %H:%M:%S%.f%#z", " %H:%M%#z"]
_ISO = re.compile(rb"0000-00-00([ T]00:00(:00(\.0{1,6})?)?)?\n")
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_EPOCH, _EARLIEST = np.datetime64("1970", "us"), np.datetime64("1000", "us")
_FORMAT_HINT = 'give the format, such as format = "%d/%m/%Y %H:%M"'


def parse_dates(cells: list[str | None], pattern: str | None) -> NDArray[np.float64]:
    """Seconds since 1970, with NaN for gaps. A time that names no zone is taken as UTC."""
    if pattern is None and (seconds := _read_iso(cells)) is not None:
        return seconds
    import polars as pl

    texts = pl.Series(cells, dtype=pl.String).str.strip_chars().replace("", None)
    if not texts.count():
        return np.full(len(cells), np.nan)
    if pattern is not None:
        readings = {pattern: _read(texts, [pattern.replace(".%f", "%.f")])}
    else:
        if texts.str.contains("T", literal=True).any():
            texts = texts.str.replace(r"(\d)T(\d)", "$1 $2").str.replace(r" ?(UTC|GMT)$", "Z")
        fitting = _patterns_of(texts.drop_nulls()[0])
        readings = {date: _read(texts, patterns) for date, patterns in fitting.items()}
    whole = {date: read for date, read in readings.items() if read.count() == texts.count()}
    if not whole:
        best = max(readings.values(), key=pl.Series.count, default=texts.clear(len(texts)))
        row = (best.is_null() & texts.is_not_null()).arg_true()[0]
        wanted = f'a date in the format "{pattern}"' if pattern else "a date in a known format"
        if readings and not pattern:
            wanted = "a date like those around it"
        raise DalangError(f'"{cells[row]}" in row {row} is not {wanted}', _FORMAT_HINT)
    (date, read), *others = whole.items()
    for other_date, other in others:
        if (differing := (read != other).arg_true()).len():
            raise _ambiguous(str(cells[differing[0]]), date, other_date)
    return np.asarray(read.to_numpy() / 1e6)


def parse_numbers(numbers: NDArray[np.float64], pattern: str | None) -> NDArray[np.float64]:
    """As `parse_dates`, for dates such as 20240131, which a file gives as numbers."""
    cells = [None if number != number else f"{number:.15g}" for number in numbers.tolist()]
    odd = next((cell for cell in cells if cell and len(cell) != 8), None)
    if odd and pattern is None:
        raise DalangError(
            f"the number {odd} is not a date such as 20240131",
            "if it is a spreadsheet's count of days, the seconds are (days - 25569) * 86400",
        )
    return parse_dates(cells, pattern)


def _read_iso(cells: list[str | None]) -> NDArray[np.float64] | None:
    """NumPy is quickest, if every date is in one plain form. It would also read "today" or "7"."""
    present = [*filter(None, cells)]
    forms = "\n".join([*present, ""]).encode().translate(_DIGITS_AS_ZERO)
    first = forms[: forms.find(b"\n") + 1]
    if not _ISO.fullmatch(first) or forms != first * len(present):
        return None
    try:
        times = np.array(cells, "datetime64[us]")
    except ValueError:
        return None
    return None if (times < _EARLIEST).any() else (times - _EPOCH) / np.timedelta64(1, "s")


def _patterns_of(text: str) -> dict[str, list[str]]:
    """Each way to write a date that fits this text, with every time; those that fit come first."""
    import polars as pl

    marks = {*text, *"%dmyYB "} - (set() if any(map(str.isalpha, text)) else {"B"})
    times = [t for t in _TIMES if ":" in text and 0 < t.count(":") <= text.count(":")] or [""]
    patterns = [date + time for date in _DATES if marks.issuperset(date) for time in times]
    tried = pl.DataFrame({"text": [text]}).select(_microseconds(p).alias(p) for p in patterns)
    fits = {pattern for pattern, found in tried.row(0, named=True).items() if found is not None}
    return {
        date: sorted(options, key=lambda pattern: pattern not in fits)
        for date in _DATES
        if not fits.isdisjoint(options := [date + time for time in _TIMES])
    }


def _microseconds(pattern: str) -> "pl.Expr":
    import polars as pl

    times = pl.col("text").str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
    # Polars would read the 20 of 03/04/20 as a year in the first century.
    return pl.when(times.dt.year() >= 1000).then(times.dt.epoch("us"))


def _read(texts: "pl.Series", patterns: list[str]) -> "pl.Series":
    """Microseconds since 1970 by the first pattern that fits each text, else null."""
    import polars as pl

    read = pl.repeat(None, len(texts), dtype=pl.Int64, eager=True)
    for pattern in patterns:
        try:
            times = texts.to_frame("text").select(_microseconds(pattern)).to_series()
        except pl.exceptions.PolarsError as error:
            raise DalangError(f'"{pattern}" is not a usable date format', _FORMAT_HINT) from error
        read = read.fill_null(times)
        if read.count() == texts.count():
            break
    return read


def _ambiguous(cell: str, day_first: str, month_first: str) -> DalangError:
    time = " %H:%M" + ":%S" * (cell.count(":") > 1) if ":" in cell else ""
    if cell.upper().endswith("M"):
        time = time.replace("%H", "%I") + " %p"
    return DalangError(
        f'"{cell}" may have its day or its month first',
        f'write format = "{day_first}{time}" or format = "{month_first}{time}"',
    )
