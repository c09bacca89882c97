"""Reading dates and times as seconds since 1970."""

import functools
import itertools
import re
from time import gmtime

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.wording import listing
from dalang.data.lazy_polars import pl

Times = NDArray[np.float64]
Style = tuple[str, int | None]
"""The pattern of a date without its time and, for two-digit years, the last that they mean."""

_YEAR_FIRST = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%Y-%m"]
_YEAR_LAST = ["%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y"]
_NAMED_MONTH = ["%d %B %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y"]
_DATES = [
    *_YEAR_FIRST,
    *_YEAR_LAST,
    *_NAMED_MONTH,
    *(date.replace("%Y", "%y") for date in [*_YEAR_LAST, "%d-%B-%Y"]),
    "%y-%m-%d",
    "%y/%m/%d",
]
# Polars reads whole seconds several times faster when no fraction may follow them.
_CLOCKS = ["%H:%M:%S", "%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"]
_TIMES = ["", *(f" {clock}" for clock in _CLOCKS), " %H:%M:%S%.f%#z", " %H:%M%#z"]
_ISO = re.compile(
    r"(?P<local>0000-00-00(?P<time>[ T]00:00(:00(\.0{1,6})?)?)?)"
    r"(?(time)(Z| ?(?P<sign>[-+])00:?00)?)"
)
_DIGITS_AS_ZERO = str.maketrans("123456789", "0" * 9)
_DIGITS_AS_ONE = str.maketrans("0123456789", "1" * 10)
_EARLIEST = np.datetime64("1000", "us").astype(np.int64)
_YEARS_AHEAD = 10  # within which a two-digit year may as well be a due date as a century old
_FIRST_PARTS = {"d": "its day", "m": "its month", "y": "its year"}
_FORMAT_HINT = 'give the format, such as format = "%d/%m/%Y %H:%M"'
_ZONE_HINT = "%Z reads only UTC and GMT; replace another zone's name by its offset, and write %z"


def parse_dates(
    cells: list[str | None], pattern: str | None, last_year: int | None = None
) -> Times:
    """Seconds since 1970, with NaN for gaps. A time that names no zone is taken as UTC."""
    texts = [*filter(None, map(str.strip, filter(None, cells)))]
    rows = np.flatnonzero([bool(cell and not cell.isspace()) for cell in cells])
    seconds = np.full(len(cells), np.nan)
    if texts:
        read = _read_iso(texts) if pattern is None else None
        if read is None:
            pattern, read = _read_all(texts, pattern, cells, rows)
            read = _in_century(read, texts, last_year) if re.search("%[yD]", pattern) else read
        seconds[rows] = read / 1e6
    return seconds


def parse_numbers(
    numbers: NDArray[np.float64], pattern: str | None, last_year: int | None = None
) -> Times:
    """As `parse_dates`, for dates such as 20240131, which a file gives as numbers."""
    cells = [None if number != number else f"{number:.15g}" for number in numbers.tolist()]
    if pattern is None and (odd := next((c for c in cells if c and len(c) != 8), None)):
        raise DalangError(
            f"the number {odd} is not a date such as 20240131",
            "if it is a spreadsheet's count of days, the seconds are (days - 25569) * 86400",
        )
    return parse_dates(cells, pattern, last_year)


def style_of(texts: list[str]) -> Style:
    """How these dates are written. It raises where `parse_dates` would."""
    date, read = _read_all([*map(str.strip, texts)], None, [*texts], np.arange(len(texts)))
    if "%y" not in date:
        return date, None
    read = _in_century(read, texts, None)
    middle = np.datetime64(int(read.min() + read.max()) // 2, "us").astype("datetime64[Y]")
    return date, int(middle.astype(np.int64)) + 1970 + 50


def parse_in_style(texts: list[str], date: str, last_year: int | None) -> Times:
    """Seconds since 1970 for further dates of a `Style`, with NaN for a text that is not one."""
    plain = _plain(pl.Series([*map(str.strip, texts)], dtype=pl.String))
    read = _read(plain, date)
    if np.isnan(read).any():
        read = _read(plain, date, past_faults=True)
    if last_year is not None:
        fits = ~np.isnan(read)
        read[fits] = _in_century(read[fits], texts, last_year)
    return read / 1e6


def _in_century(read: Times, texts: list[str], last_year: int | None) -> Times:
    """Move two-digit years into the hundred years that end with `last_year`, or with this one."""
    times, last = read.astype(np.int64).astype("datetime64[us]"), last_year or gmtime().tm_year
    months = times.astype("datetime64[M]")
    years = months.astype(np.int64) // 12 + 1970
    meant = last - (last - years) % 100
    if last_year is None and (soon := meant + 100 <= last + _YEARS_AHEAD).any():
        text, year = texts[soon.argmax()], meant[soon.argmax()]
        raise DalangError(
            f'"{text}" may be in {year} or in {year + 100}',
            f"write last_year = {last} for {year}, or last_year = {last + 50} for {year + 100}",
        )
    moved: Times = (months + 12 * (meant - years) + (times - months)).astype(float)
    return moved


def _read_iso(texts: list[str]) -> Times | None:
    """One plain form needs no Polars, so it works after a fork. NumPy would also read "7"."""
    if not (form := _ISO.fullmatch(texts[0].translate(_DIGITS_AS_ZERO))):
        return None
    lines = "\n".join([*texts, ""])
    if lines.translate(_DIGITS_AS_ZERO) != f"{form[0]}\n" * len(texts):
        return None
    size, codes = form.end("local"), np.frombuffer(lines.encode(), np.uint8).reshape(len(texts), -1)
    try:
        local = codes[:, :size].view(f"S{size}")[:, 0]
        times = local.astype("datetime64[us]").astype(np.int64)
    except ValueError:
        return None
    if form["sign"]:
        digits = codes[:, [at for at in range(size, form.end()) if form[0][at] == "0"]] - ord("0")
        hours, minutes = (digits[:, ::2] * np.int64(10) + digits[:, 1::2]).T
        if hours.max() > 23 or minutes.max() > 59:
            return None
        times -= (hours * 60 + minutes) * int(f"{form['sign']}60_000_000")
    return None if times.min() < _EARLIEST else times.astype(float)


def _read_all(
    filled: list[str], pattern: str | None, cells: list[str | None], rows: NDArray[np.intp]
) -> tuple[str, Times]:
    """The pattern, and microseconds since 1970. The texts are the `cells` in these `rows`."""

    def no_date(read: Times, wanted: str, hint: str = _FORMAT_HINT) -> DalangError:
        row = rows[np.isnan(read).argmax()]
        return DalangError(f'"{cells[row]}" in row {row} is not {wanted}', hint)

    texts = pl.Series(filled, dtype=pl.String)
    if pattern is not None:
        read, whole_pattern = np.full(len(texts), np.nan), pattern
        if re.search("%[-_]?[HI]", pattern) and not re.search("%[-_]?M", pattern):
            texts, whole_pattern = texts + "|00", pattern + "|%M"  # Polars wants the minutes too
        for spelling in _spellings(whole_pattern):
            if (left := np.flatnonzero(np.isnan(read))).size:
                read[left] = _microseconds(texts[left], spelling, pattern)
        if _count_gaps(read):
            hint = _ZONE_HINT if "%Z" in pattern else _FORMAT_HINT
            raise no_date(read, f'a date in the format "{pattern}"', hint)
        return pattern, read
    texts = _plain(texts) if "T" in "".join(filled) else texts
    readings = {date: _read(texts, date) for date in _patterns_of(texts[0])}
    whole = {date: read for date, read in readings.items() if not _count_gaps(read)}
    if not whole:
        fitting = [date for date, read in readings.items() if not np.isnan(read[0])]
        if not fitting:
            raise no_date(np.array([np.nan]), "a date in a known format")
        best = min((_read(texts, date, past_faults=True) for date in fitting), key=_count_gaps)
        raise no_date(best, "a date like those around it")
    if any(not text[:2].isdecimal() for text in filled):  # a year has both of its digits
        whole = {date: read for date, read in whole.items() if date[:2] != "%y"} or whole
    if {"%d/%m/%y", "%y/%m/%d"} <= whole.keys() and int(max(filled)[:2]) > gmtime().tm_year % 100:
        del whole["%y/%m/%d"]  # the 31 of 31/01/24 is no year so far
    (date, read), *others = whole.items()
    for _, other in others:
        if (differing := read != other).any():
            raise _ambiguous(str(cells[rows[differing.argmax()]]), [*whole])
    return date, read


def _spellings(pattern: str) -> list[str]:
    """A `strftime` pattern as some that Polars reads rightly.

    To Polars, `%f` is a count of nanoseconds, and `%Z` is any word, which it then ignores.
    """
    codes = {".%f": ["%.f"], "%f": ["%3f", "%6f", "%9f"]}
    if not re.search("%[#:]*z", pattern):
        codes["%Z"] = ["UTC", "GMT", "Z"]
    parts = re.split(r"(\.%f|%.)", pattern)
    # A code has one spelling throughout, so that repeating it cannot multiply the patterns.
    choices = (dict(zip(codes, x, strict=True)) for x in itertools.product(*codes.values()))
    return [*dict.fromkeys("".join(map(chosen.get, parts, parts)) for chosen in choices)]


def _plain(texts: "pl.Series") -> "pl.Series":
    return texts.str.replace(r"(\d)T(\d)", "$1 $2").str.replace(r" ?(UTC|GMT)$", "Z")


def _count_gaps(read: Times) -> int:
    return int(np.count_nonzero(np.isnan(read)))


def _patterns_of(text: str) -> dict[str, list[str]]:
    """Each way to write a date that may fit this text, with the times that may follow it."""
    return _patterns_of_form(text.translate(_DIGITS_AS_ONE))  # 11 will do for any part of a date


@functools.lru_cache(256)
def _patterns_of_form(text: str) -> dict[str, list[str]]:
    marks = {*text, *"%dmyYB "} - (set() if any(map(str.isalpha, text)) else {"B"})
    times = [t for t in _TIMES if ":" in text and 0 < t.count(":") <= text.count(":")] or [""]
    alone = pl.Series([text])
    fitting = {
        date: [date + time for time in times if not np.isnan(_microseconds(alone, date + time)[0])]
        for date in _DATES
        if marks.issuperset(date)
    }
    return {date: patterns for date, patterns in fitting.items() if patterns}


def _microseconds(texts: "pl.Series", pattern: str, as_given: str = "") -> Times:
    """Since 1970, with NaN for a text that does not fit the pattern."""
    try:
        times = texts.str.to_datetime(pattern, time_unit="us", strict=False)
    except pl.exceptions.PolarsError as error:
        message = f'"{as_given or pattern}" is not a usable date format'
        raise DalangError(message, _FORMAT_HINT) from error
    read = times.to_physical().to_numpy()
    if pattern.startswith("%Y%m%d"):  # Polars would read the month 202412 as 2 January
        read = np.where(texts.str.contains(r"^\d{8}").to_numpy(), read, np.nan)
    # Polars would read the 20 of 03/04/20 as a year in the first century.
    return np.where(read >= _EARLIEST, read, np.nan)


def _read(texts: "pl.Series", date: str, *, past_faults: bool = False) -> Times:
    """Microseconds by a date and any time. Unless told, it stops at a text that has none."""
    read, rows = np.full(len(texts), np.nan), np.arange(len(texts))
    untried = [date + time for time in _TIMES]
    while len(rows):
        fitting = untried if past_faults else _patterns_of(texts[int(rows[0])]).get(date, [])
        if not (pattern := next(filter(untried.__contains__, fitting), None)):
            break
        untried.remove(pattern)
        read[rows] = _microseconds(texts[rows], pattern)
        rows = rows[np.isnan(read[rows])]
    return read


def _ambiguous(cell: str, dates: list[str]) -> DalangError:
    clock = " %H:%M" + ":%S" * (cell.count(":") > 1) if ":" in cell else ""
    if cell.upper().endswith("M"):
        clock = clock.replace("%H", "%I") + " %p"
    return DalangError(
        f'"{cell}" may have {listing([_FIRST_PARTS[date[1]] for date in dates], "or")} first',
        "write " + " or ".join(f'format = "{date}{clock}"' for date in dates),
    )
