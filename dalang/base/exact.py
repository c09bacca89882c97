"""Whole numbers that a 64-bit float would round, as it does long identifiers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

LARGEST_EXACT = 2.0**53


def would_round(number: Any) -> bool:
    """Whether this is an integer, or a Decimal written out as one, that no float equals."""
    if isinstance(number, int | np.integer) and not isinstance(number, np.timedelta64):
        whole = int(number)
        return whole.bit_length() > 1023 or float(whole) != whole
    is_decimal = hasattr(number, "to_integral_value") and number.is_finite()
    is_whole = is_decimal and number.as_tuple().exponent <= 0 and number == int(number)
    return is_whole and would_round(int(number))


def first_rounded(floats: NDArray[Any], original: Callable[[int], Any]) -> Any:
    """The first whole number that these floats have rounded, or None. Indices are flat."""
    large = np.flatnonzero(np.abs(floats) >= LARGEST_EXACT)
    return next(filter(would_round, map(original, map(int, large))), None)


def first_inexact(array: NDArray[Any]) -> Any:
    """The first element that floats would round, or None."""
    if array.dtype.kind not in "iu" or array.itemsize < 8:
        return None
    if max(-int(array.min(initial=0)), int(array.max(initial=0))) <= LARGEST_EXACT:
        return None
    return first_rounded(array.astype(float), array.item)
