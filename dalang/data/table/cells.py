"""What the text of one cell means: a number, a gap or text."""

import functools
import math
import re
import string
import unicodedata

GAPS = frozenset(
    {"", "?", "***", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", "null", "\\N"}
    | {"#N/A", "#NA", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
)
"""Marks of a missing cell in any column."""

TRUTHS = {"true": 1.0, "false": 0.0}

# Among numbers these are gaps too, but "none" or "-" is a fair label in a column of text.
_GAP_AMONG_NUMBERS = re.compile(r"[-–—.*?]+|:|###+|n[./]?a\.?|none|null|missing", re.IGNORECASE)
_STARTS_ONLY_WORDS = frozenset(string.ascii_letters) - {*"iImMnN"}  # inf, missing, nan
CURRENCY = "$€£¥₹₩₽"
_ACCOUNTED_ZERO = re.compile(f"[{CURRENCY}] *-|- +[{CURRENCY}]")
_FORMULA_STARTS = tuple("=+-@\t\r")


def _number_pattern(decimal: str, grouping: str) -> re.Pattern[str]:
    return re.compile(
        rf"""(?P<sign>[-+]?)(?:[{CURRENCY}]\ ?(?P<late_sign>-?))?(?=[{decimal}]?\d)
        (?P<whole>\d*|[1-9]\d{{0,2}}(?P<group>[{grouping}])(?:\d{{2,3}}(?P=group))*\d{{3}})
        (?:[{decimal}](?P<fraction>\d*))?(?:(?:[eE]|D(?=[-+]\d\d))(?P<exponent>[-+]?\d{{1,4}}))?
        (?P<last_sign>-?)(?:\ ?(?P<unit>[%{CURRENCY}]))?""",
        re.VERBOSE | re.ASCII,
    )


_NUMBERS = {".": _number_pattern(".", ", '’"), ",": _number_pattern(",", ". '’")}


def to_number(cell: str, decimal: str) -> float | None:
    """The number in a cell with this decimal mark: NaN for a gap, and None for text."""
    if cell[:1] in _STARTS_ONLY_WORDS:
        return None
    if "_" not in cell and (decimal == "." or "." not in cell):
        try:
            return float(cell if decimal == "." else cell.replace(",", "."))
        except ValueError:
            pass
    cell = cell.strip()
    if cell in GAPS or _GAP_AMONG_NUMBERS.fullmatch(cell):
        return math.nan
    if not cell.isascii():
        if any(char.isnumeric() and not char.isdecimal() for char in cell):
            return None  # normalising would turn 10² into 102
        cell = unicodedata.normalize("NFKC", cell).replace("−", "-").replace("–", "-")
    if _ACCOUNTED_ZERO.fullmatch(cell):
        return 0.0
    if cell[0] in CURRENCY and cell[-1] == ")":
        cell = cell[1:].lstrip()
    in_brackets = cell[0] == "(" and cell[-1] == ")"  # an accountant's minus
    found = _NUMBERS[decimal].fullmatch(cell[1:-1] if in_brackets else cell)
    if found is None:
        return None
    sign = "-" * in_brackets + found["sign"] + (found["late_sign"] or "") + found["last_sign"]
    if len(sign) > 1:
        return None
    whole = found["whole"].replace(found["group"], "") if found["group"] else found["whole"]
    exponent = int(found["exponent"] or 0) - 2 * (found["unit"] == "%")
    return float(f"{sign}{whole}.{found['fraction'] or 0}e{exponent}")


@functools.lru_cache(1024)  # the same cells are asked about many times while a layout is found
def any_number(cell: str) -> float | None:
    """As `to_number`, with whichever decimal mark fits."""
    number = to_number(cell, ".")
    return to_number(cell, ",") if number is None else number


def is_number(cell: str) -> bool:
    number = any_number(cell)
    return number is not None and not math.isnan(number)


def is_gap(cell: str) -> bool:
    """Whether a cell would be a gap among numbers."""
    return cell in GAPS or math.isnan(any_number(cell) or 0)


def is_word(cell: str) -> bool:
    """Whether a cell is neither a number nor a gap."""
    return any_number(cell) is None


def to_text(cell: str) -> str | None:
    """The text in a cell, spelt one way however it was saved; None for a gap."""
    cell = cell.strip().strip("\0")
    if cell in GAPS:
        return None
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).replace("\N{NO-BREAK SPACE}", " ")
    return cell[1:] if cell.startswith("'") and _needs_guard(cell[1:]) else cell


def guarded(text: str) -> str:
    """Text as a cell that no spreadsheet runs as a formula, and that `to_text` gives back."""
    return "'" + text if text and _needs_guard(text) else text


def _needs_guard(text: str) -> bool:
    bare = text.lstrip("'")
    return bare.lstrip(" ").startswith(_FORMULA_STARTS) or (bare in GAPS and bare != "")
