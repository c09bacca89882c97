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


def _number(part: Value) -> float:
    if type(part) is not float or math.isnan(part):
        raise DalangError(f"a range is made of Numbers, but this has {describe(part)}")
    return part


def _count(first: float, last: float, step: float) -> float:
    if step == 0 or math.isinf(step) or math.isinf(first):
        raise DalangError("a range needs a finite start, and a finite step other than 0")
    steps = (last - first) / step
    if math.isinf(steps):
        return max(steps, 0)
    if not (first.is_integer() and step.is_integer()):
        # `0 to 0.3 step 0.1` includes its end, although 0.3 / 0.1 is just under 3.
        steps += min(4 * math.ulp(max(abs(first), abs(last))) / abs(step), 0.25)
    return max(math.floor(steps) + 1, 0)


def range_vector(*parts: Value) -> Array:
    first, last, step = map(_number, parts)
    count = _count(first, last, step)
    check_fits((count,), "this range")
    numbers = np.arange(count, dtype=float) * step + first
    if count:
        numbers[-1] = (min if step > 0 else max)(last, numbers[-1])
    return Array(numbers)


def range_numbers(*parts: Value) -> Iterable[float]:
    """The elements of `range_vector`, taking no memory."""
    first, last, step = map(_number, parts)
    count = _count(first, last, step)
    if first.is_integer() and step.is_integer() and abs(first) + abs(last) < _EXACT:
        return itertools.islice(itertools.count(first, step), int(count))
    turns = itertools.count() if math.isinf(count) else range(int(count))
    limit = min if step > 0 else max
    return (limit(turn * step + first, last) for turn in turns)
