"""Mathematics that works on each element by itself."""

import math
from typing import Annotated, Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.builtins.array_arguments import Operand
from dalang.interp.arrays import check_broadcast, namespace
from dalang.interp.parameters import Check, Numeric
from dalang.interp.registry import builtin

CHAPTER = "Arrays and mathematics"


_ALL_WHOLE = 2.0**52  # from here on, floats have no fraction
Digits = Annotated[int, Check("a whole number from -308 to 308", lambda n: abs(n) <= 308)]


@builtin(scalar=abs)
def abs_(x: Numeric) -> Any:
    """Drop the sign of each element.

    Args:
        x: A Number or an array.

    Returns:
        The absolute values, in the same shape.

    Examples:
        print(abs(-3), abs([-1.5, 0, 2]))

    See also:
        sign, norm
    """
    xp = namespace(x)
    return np.abs(x) if xp is np else x * xp.sign(x)  # JAX's own has slope 1 at 0


@builtin(scalar=lambda x: 1.0 if x > 0 else -1.0 if x < 0 else abs(x))
def sign(x: Numeric) -> Any:
    """Give -1, 0 or 1 as each element is negative, zero or positive.

    Args:
        x: A Number or an array.

    Returns:
        The signs, in the same shape. NaN stays NaN.

    Examples:
        print(sign([-2.5, 0, 7]))

    See also:
        abs
    """
    return namespace(x).sign(x)


@builtin(scalar=math.sqrt)
def sqrt(x: Numeric) -> Any:
    """Take the square root of each element.

    Args:
        x: A Number or an array.

    Returns:
        The roots, in the same shape. A negative element gives NaN.

    Examples:
        print(sqrt(2), sqrt([0, 9, -1]))

    See also:
        exp, norm
    """
    return namespace(x).sqrt(x)


@builtin(scalar=math.exp)
def exp(x: Numeric) -> Any:
    """Raise e to the power of each element.

    Args:
        x: A Number or an array.

    Returns:
        The powers, in the same shape.

    Examples:
        print(exp(1), exp([0, -1, 1000]))

    See also:
        log
    """
    return namespace(x).exp(x)


@builtin(scalar=math.log)
def log(x: Numeric) -> Any:
    """Take the natural logarithm of each element.

    Args:
        x: A Number or an array.

    Returns:
        The logarithms, in the same shape. Zero gives -Inf, and a negative element NaN.

    Examples:
        print(log([1, exp(2), 0]))
        print("1024 needs {log(1024) / log(2)} bits")

    See also:
        exp, log10
    """
    return namespace(x).log(x)


@builtin(scalar=math.log10)
def log10(x: Numeric) -> Any:
    """Take the base-10 logarithm of each element.

    Args:
        x: A Number or an array.

    Returns:
        The logarithms, in the same shape. Zero gives -Inf, and a negative element NaN.

    Examples:
        print(log10([0.01, 1, 1000]))

    See also:
        log
    """
    return namespace(x).log10(x)


@builtin(scalar=math.sin)
def sin(x: Numeric) -> Any:
    """Take the sine of each element.

    Args:
        x: Angles in radians: a Number or an array.

    Returns:
        The sines, in the same shape.

    Examples:
        print(sin([0, pi / 6, pi / 2]))

    See also:
        cos, tan
    """
    return namespace(x).sin(x)


@builtin(scalar=math.cos)
def cos(x: Numeric) -> Any:
    """Take the cosine of each element.

    Args:
        x: Angles in radians: a Number or an array.

    Returns:
        The cosines, in the same shape.

    Examples:
        print(cos([0, pi / 3, pi]))

    See also:
        sin, tan
    """
    return namespace(x).cos(x)


@builtin(scalar=math.tan)
def tan(x: Numeric) -> Any:
    """Take the tangent of each element.

    Args:
        x: Angles in radians: a Number or an array.

    Returns:
        The tangents, in the same shape.

    Examples:
        print(tan([0, pi / 4]))

    See also:
        sin, cos, atan2
    """
    return namespace(x).tan(x)


@builtin(pair=math.atan2)
def atan2(y: Numeric, x: Numeric) -> Any:
    """Give the angle from the positive x axis to the point (x, y).

    Args:
        y: The height: a Number or an array.
        x: The horizontal place; it broadcasts with `y`.

    Returns:
        Radians from -pi to pi.

    Examples:
        print(atan2([1, 1, -1], [1, -1, 0]) * 180 / pi)

    See also:
        tan
    """
    check_broadcast(y, x)
    return namespace(y, x).arctan2(y, x)


@builtin(scalar=lambda x: float(math.floor(x)))
def floor(x: Numeric) -> Any:
    """Round each element down to a whole number.

    Args:
        x: A Number or an array.

    Returns:
        Whole numbers, in the same shape.

    Examples:
        print(floor([2.7, -2.7]))
        print("100 samples fill {floor(100 / 32)} batches of 32")

    See also:
        ceil, round
    """
    return namespace(x).floor(x)


@builtin(scalar=lambda x: float(math.ceil(x)))
def ceil(x: Numeric) -> Any:
    """Round each element up to a whole number.

    Args:
        x: A Number or an array.

    Returns:
        Whole numbers, in the same shape.

    Examples:
        print(ceil([2.1, -2.1]))
        print("100 samples need {ceil(100 / 32)} batches of 32")

    See also:
        floor, round
    """
    return namespace(x).ceil(x) + 0.0  # the sum turns -0 into 0


def _nearest_whole(x: float) -> float:
    whole = int(x)
    return float(whole + int(2 * (x - whole)))  # adding a half first would round up 0.4999…94


@builtin(scalar=_nearest_whole)
def round_(x: Operand, digits: Digits = 0) -> Any:
    """Round each element to some decimals, with halves going away from zero.

    Args:
        x: A Number or an array.
        digits: How many decimals to keep. -1 rounds to tens, -2 to hundreds, and so on.

    Returns:
        The rounded numbers, in the same shape.

    Examples:
        print(round([0.5, 1.5, 2.5, -2.5]))
        print(round(pi, 3), round(1234, -2))

    See also:
        floor, ceil
    """
    # One of these is 1. Both are whole, where 0.01 would bring an error of its own.
    finer, coarser = (10.0**digits, 1.0) if digits >= 0 else (1.0, 10.0**-digits)
    scaled = x * finer / coarser
    if type(x) is float:
        return _nearest_whole(scaled) * coarser / finer if abs(scaled) < _ALL_WHOLE else x
    xp = namespace(x)
    whole = xp.trunc(scaled)
    nearest = whole + xp.trunc(2 * (scaled - whole)) + 0.0
    return xp.where(xp.abs(scaled) < _ALL_WHOLE, nearest * coarser / finer, x)


@builtin(must_use=True)
def clip(x: Operand, low: Operand = -math.inf, high: Operand = math.inf) -> Any:
    """Keep each element within two bounds.

    Args:
        x: A Number or an array.
        low: The least value, or an array of them that broadcasts with `x`.
        high: The greatest value, likewise.

    Returns:
        `x`, with each element outside the bounds replaced by the nearer one. NaN stays NaN.

    Examples:
        print(clip([-5, 0.5, 5], 0, 1), clip([-5, 0.5, 5], low = 0))

    See also:
        min, max, where
    """
    if type(x) is type(low) is type(high) is float and low <= high:
        return low if x < low else high if x > high else x
    check_broadcast(low, high)
    if namespace(low, high) is np and not np.all(low <= high):
        raise DalangError("`low` of `clip` must be a number no greater than `high`")
    for bound in (low, high):
        check_broadcast(x, bound)
    xp = namespace(x, low, high)
    if xp is np:
        return np.clip(x, low, high)
    return xp.where(x < low, low, xp.where(x > high, high, x))  # slope 1 on the bounds too


@builtin(scalar=math.isnan)
def isnan(x: Numeric) -> Any:
    """Tell which elements are NaN, the mark of a missing number.

    Args:
        x: A Number or an array.

    Returns:
        Bools, in the same shape.

    Examples:
        readings = [20.5, nan, 21.5]
        print(isnan(readings), mean(readings[not isnan(readings)]))

    How it works:
        NaN equals nothing, not even itself, so `x == nan` cannot find it.

    See also:
        where, any
    """
    return namespace(x).isnan(x)
