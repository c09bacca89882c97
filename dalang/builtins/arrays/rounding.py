"""Rounding elements, and keeping them within bounds."""

import math
from typing import Annotated, Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.interp.binding.parameters import Check, Numeric, Operand
from dalang.interp.binding.registry import builtin
from dalang.interp.values.arrays import check_broadcast, namespace

CHAPTER = "Arrays and mathematics"


_ALL_WHOLE = 2.0**52  # from here on, floats have no fraction
Digits = Annotated[int, Check("a whole number from -308 to 308", lambda n: abs(n) <= 308)]


@builtin
def floor(x: Operand) -> Any:
    """Round each element down to a whole number.

    Args:
        x: A Number or an array.

    Returns:
        Whole numbers, in the same shape.

    Examples:
        print(floor([2.7, -2.7]))
        print("100 samples fill {floor(100 / 32)} batches of 32")

        # Sort weights into bands of a kilogram.
        mass = read_csv("penguins.csv").drop_missing().body_mass_g
        band = floor(mass / 1000)
        print(unique(band), map(unique(band), kg => sum(band == kg)))

    See also:
        ceil, round
    """
    return namespace(x).floor(x) + 0.0  # turns -0 into 0


@builtin
def ceil(x: Operand) -> Any:
    """Round each element up to a whole number.

    Args:
        x: A Number or an array.

    Returns:
        Whole numbers, in the same shape.

    Examples:
        print(ceil([2.1, -2.1]))
        print("100 samples need {ceil(100 / 32)} batches of 32")

        # Pad a recording to a whole number of frames.
        sound = ones(1000)
        padded = [sound, zeros(256 * ceil(length(sound) / 256) - length(sound))]
        print(shape(reshape(padded, -1, 256)))

    See also:
        floor, round
    """
    return namespace(x).ceil(x) + 0.0  # turns -0 into 0


@builtin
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

        # Round to any step, such as a half.
        print(round([3.2, 3.3, 4.76] / 0.5) * 0.5)

    See also:
        floor, ceil
    """
    # One of these is 1. Both are whole, where 0.01 would bring an error of its own.
    finer, coarser = (10.0**digits, 1.0) if digits >= 0 else (1.0, 10.0**-digits)
    scaled = x * finer / coarser
    # Adding a whole half would round 0.4999…94 up.
    if type(x) is float:
        nudged = scaled + math.copysign(math.nextafter(0.5, 0), scaled)
        return math.trunc(nudged) * coarser / finer if abs(scaled) < _ALL_WHOLE else x
    xp = namespace(x)
    under_half = np.nextafter(scaled.dtype.type(0.5), scaled.dtype.type(0))
    nearest = xp.trunc(scaled + under_half * xp.sign(scaled)) + 0.0
    return xp.where(xp.abs(scaled) < _ALL_WHOLE, nearest * coarser / finer, x)


@builtin(must_use=True)
def clip(x: Numeric, low: Numeric = -math.inf, high: Numeric = math.inf) -> Any:
    """Keep each element within two bounds.

    Args:
        x: A Number or an array.
        low: The least value, or an array of them that broadcasts with `x`.
        high: The greatest value, likewise.

    Returns:
        `x`, with each element outside the bounds replaced by the nearer one. NaN stays NaN.

    Examples:
        print(clip([-5, 0.5, 5], 0, 1), clip([-5, 0.5, 5], low = 0))

        # Tame outliers by holding them within the bulk of the data.
        readings = [20 + randn(200, seed = 1), 9999]
        (low, high) = quantile(readings, [0.01, 0.99])
        print("mean {mean(readings):.0f}, tamed {mean(clip(readings, low, high)):.0f}")

    Keywords:
        clamp, limit

    See also:
        min, max, where
    """
    check_broadcast(low, high)
    if namespace(low, high) is np and not np.all(low <= high):
        raise DalangError("`low` of `clip` must be a number no greater than `high`")
    for bound in (low, high):
        check_broadcast(x, bound)
    xp = namespace(x, low, high)
    return xp.where(x < low, low, xp.where(x > high, high, x))  # slope 1 on the bounds too
