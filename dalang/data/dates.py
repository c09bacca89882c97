"""Reading dates and times as seconds since 1970."""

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
_TIMES = ["", " %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p", " %H:%M:%S%.f%#z", " %H:%M%#z"]
_FORMAT_HINT = 'give the format, such as format = "%d/%m/%Y %H:%M"'


def parse_dates(cells: list[str | None], pattern: str | None) -> NDArray[np.float64]:
    """Seconds since 1970, with NaN for gaps. A time that names no zone is taken as UTC."""
    import polars as pl

    texts = pl.Series(cells, dtype=pl.String).str.strip_chars().replace("", None)
    if not texts.count():
        return np.full(len(cells), np.nan)
    if pattern is not None:
        readings = {pattern: _read(texts, [pattern.replace(".%f", "%.f")])}
    else:
        texts = texts.str.replace(r"(\d)T(\d)", "$1 $2").str.replace(r" ?(UTC|GMT)$", "Z")
        first = texts.drop_nulls().head(1)
        readings = {
            date: _read(texts, [date + time for time in _TIMES])
            for date in _DATES
            if _read(first, [date + t for t in _TIMES]).count()
        }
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


def _read(texts: "pl.Series", patterns: list[str]) -> "pl.Series":
    """Microseconds since 1970 by the first pattern that fits each text, else null."""
    import polars as pl

    read = pl.Series([None] * len(texts), dtype=pl.Int64)
    for pattern in patterns:
        try:
            times = texts.str.to_datetime(pattern, time_unit="us", strict=False)
        except pl.exceptions.PolarsError as error:
            raise DalangError(f'"{pattern}" is not a usable date format', _FORMAT_HINT) from error
        # Polars would read the 20 of 03/04/20 as a year in the first century.
        read = read.fill_null(times.dt.epoch("us").set(times.dt.year() < 1000, None))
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
