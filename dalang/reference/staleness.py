"""Whether a page on disk still says what a fresh build does.

The last digits of a training run differ between processors, so the fractional numbers that
examples print may differ a little. All else, whole numbers included, must be the same.
"""

import itertools
import re
from collections.abc import Iterator
from decimal import Decimal

from dalang.reference.markdown import FENCE, OUTPUT

RELATIVE_TOLERANCE = Decimal("1e-3")
NOISE = Decimal("1e-6")  # what 32-bit rounding leaves of a zero

# The padding before a number goes with it, since that changes with its width.
_NUMBER = re.compile(r" *(-?\d+(?:\.\d+)?(?:e[-+]?\d{1,3}\b)?)")


def difference(old: str, new: str) -> tuple[str, str] | None:
    """The first pair of lines that disagree, or None if the page is current."""
    pairs = itertools.zip_longest(_lines(old), _lines(new), fillvalue=("(the end)", False))
    for (before, was_output), (after, is_output) in pairs:
        if before != after and not (was_output and is_output and same_output(before, after)):
            return before, after
    return None


def same_output(old: str, new: str) -> bool:
    a, b = _NUMBER.split(old), _NUMBER.split(new)
    return a[::2] == b[::2] and all(map(_close, a[1::2], b[1::2]))


def _close(old: str, new: str) -> bool:
    a, b = Decimal(old), Decimal(new)
    # A printed number has its zeros trimmed, so the longer one tells where both were rounded.
    last_place = min(int(number.as_tuple().exponent) for number in (a, b))
    if last_place == 0 and "e" not in old + new:
        return a == b
    rounding = Decimal(1).scaleb(last_place) if "e" not in old + new else 0
    return abs(a - b) <= max(rounding, NOISE, RELATIVE_TOLERANCE * abs(b))


def _lines(page: str) -> Iterator[tuple[str, bool]]:
    """Each line, and whether an example printed it."""
    start = 0
    for fence in FENCE.finditer(page):
        if fence["language"] == OUTPUT:
            yield from ((line, False) for line in page[start : fence.start("body")].split("\n"))
            yield from ((line, True) for line in fence["body"].split("\n"))
            start = fence.end("body")
    yield from ((line, False) for line in page[start:].split("\n"))
