"""`first to last step s`, as a Vector and as the turns of a loop."""

import itertools
import math
from collections.abc import Iterable

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.interp.values.arrays import Array
from dalang.interp.values.printing import describe
from dalang.interp.values.types import Value

_EXACT = 2.0**53  # whole numbers below this add up without rounding


def _count(first: Value, last: Value, step: Value) -> float:
    for part in (first, last, step):
        if type(part) is not float or math.isnan(part):
            raise DalangError(f"a range is made of Numbers, but this has {describe(part)}")
    if step == 0 or math.isinf(step) or math.isinf(first):
        raise DalangError("a range needs a finite start, and a finite step other than 0")
    steps = (last - first) / step
    if math.isinf(steps):
        return max(steps, 0)
    if not (first.is_integer() and step.is_integer()):
        # `0 to 0.3 step 0.1` includes its end, although 0.3 / 0.1 is just under 3.
        steps += min(4 * math.ulp(max(abs(first), abs(last))) / abs(step), 0.25)
    return max(math.floor(steps) + 1, 0)


def range_vector(first: Value, last: Value, step: Value) -> Array:
    count = _count(first, last, step)
    check_fits((count,), "this range")
    numbers = np.arange(count, dtype=float)
    if step != 1:
        numbers *= step
    if first or step < 0:  # which has made the first number -0
        numbers += first
    if count:
        numbers[-1] = (min if step > 0 else max)(last, numbers[-1])
    return Array(numbers)


def range_numbers(first: Value, last: Value, step: Value) -> Iterable[float]:
    """The elements of `range_vector`, taking no memory."""
    count = _count(first, last, step)
    if first.is_integer() and step.is_integer() and abs(first) + abs(last) < _EXACT:
        return itertools.islice(itertools.count(first, step), int(count))
    turns = itertools.count() if math.isinf(count) else range(int(count))
    limit = min if step > 0 else max
    return (limit(turn * step + first, last) for turn in turns)


def _positions(first: Value, last: Value, step: Value) -> range | None:
    """The range as ints, if all are positions."""
    count = _count(first, last, step)
    if first.is_integer() and step.is_integer() and 0 <= first < _EXACT and 0 <= last < _EXACT:
        return range(int(first), int(first) + int(count) * int(step), int(step))
    return None


def range_positions(first: Value, last: Value, step: Value) -> Iterable[tuple[int | None, float]]:
    """Each of `range_numbers` with its int, ready to index; None unless all are positions."""
    if positions := _positions(first, last, step):
        return zip(positions, itertools.count(first, step))
    return zip(itertools.repeat(None), range_numbers(first, last, step))


def range_index(first: Value, last: Value, step: Value) -> range | Array:
    """A range written as an index: a Python range, never empty, if it may serve as a slice."""
    positions = _positions(first, last, step)
    # Rounding may carry the last position just past `last`, where the Vector stops.
    if not positions or abs(step) >= _EXACT or (positions[-1] - last) * step > 0:
        return range_vector(first, last, step)
    check_fits((len(positions),), "this range")
    return positions
