"""Mathematics that works on each element by itself."""

from typing import Any

import numpy as np

from dalang.interp.binding.parameters import Numeric, Operand
from dalang.interp.binding.registry import builtin
from dalang.interp.values.arrays import check_broadcast, namespace

CHAPTER = "Arrays and mathematics"


@builtin
def abs_(x: Operand) -> Any:
    """Drop the sign of each element.

    Args:
        x: A Number or an array.

    Returns:
        The absolute values, in the same shape.

    Examples:
        print(abs(-3), abs([-1.5, 0, 2]))

        # On how many days was a poll more than 3 points from the estimate?
        polls = read_csv("trump_approval.csv")
        print(sum(abs(polls.gallup - polls.five_thirty_eight) > 3), "of", rows(polls))

    Keywords:
        absolute value, magnitude

    See also:
        sign, norm
    """
    xp = namespace(x)
    return np.abs(x) if xp is np else x * xp.sign(x)  # JAX's own has slope 1 at 0


@builtin
def sign(x: Operand) -> Any:
    """Give -1, 0 or 1 as each element is negative, zero or positive.

    Args:
        x: A Number or an array.

    Returns:
        The signs, in the same shape. NaN stays NaN.

    Examples:
        print(sign([-2.5, 0, 7]))

        # Count a signal's crossings of zero.
        wave = sin(linspace(0.1, 20, 200))
        print(sum(diff(sign(wave)) != 0))

    See also:
        abs
    """
    return namespace(x).sign(x)


@builtin
def sqrt(x: Operand) -> Any:
    """Take the square root of each element.

    Args:
        x: A Number or an array.

    Returns:
        The roots, in the same shape. A negative element gives NaN.

    Examples:
        print(sqrt(2), sqrt([0, 9, -1]))

        # The standard error of a mean.
        mass = read_csv("penguins.csv").drop_missing().body_mass_g
        print("{mean(mass):.0f} ± {std(mass) / sqrt(length(mass)):.0f} g")

    See also:
        exp, norm
    """
    return namespace(x).sqrt(x)


@builtin
def exp(x: Operand) -> Any:
    """Raise e to the power of each element.

    Args:
        x: A Number or an array.

    Returns:
        The powers, in the same shape.

    Examples:
        print(exp(1), exp([0, -1, 1000]))

        # Weights that halve with every 2 days of age.
        age = 0 to 4
        print(round(exp(-log(2) * age / 2), 2))

    See also:
        log
    """
    return namespace(x).exp(x)


@builtin
def log(x: Operand) -> Any:
    """Take the natural logarithm of each element.

    Args:
        x: A Number or an array.

    Returns:
        The logarithms, in the same shape. Zero gives -Inf, and a negative element NaN.

    Examples:
        print(log([1, exp(2), 0]))
        print("1024 needs {log(1024) / log(2)} bits")

        # The entropy of a prediction, in bits: how unsure is it?
        entropy(p) := -sum(p .* log(p)) / log(2)
        print("{entropy([0.5, 0.5]):.2f}, {entropy([0.99, 0.01]):.2f}")

    See also:
        exp, log10
    """
    return namespace(x).log(x)


@builtin
def log10(x: Operand) -> Any:
    """Take the base-10 logarithm of each element.

    Args:
        x: A Number or an array.

    Returns:
        The logarithms, in the same shape. Zero gives -Inf, and a negative element NaN.

    Examples:
        print(log10([0.01, 1, 1000]))

        # Sound levels in decibels below full scale.
        levels = [1, 0.5, 0.01]
        print("{20 * log10(levels):.1f}")

    See also:
        log
    """
    return namespace(x).log10(x)


@builtin
def sin(x: Operand) -> Any:
    """Take the sine of each element.

    Args:
        x: Angles in radians: a Number or an array.

    Returns:
        The sines, in the same shape.

    Examples:
        print(sin([0, pi / 6, pi / 2]))

        # A test signal: one second of 3 Hz, with noise.
        t = linspace(0, 1, 200)
        show(plot(t, sin(2 * pi * 3 * t) + 0.1 * randn(200, seed = 1), xlabel = "seconds"))

    See also:
        cos, tan
    """
    return namespace(x).sin(x)


@builtin
def cos(x: Operand) -> Any:
    """Take the cosine of each element.

    Args:
        x: Angles in radians: a Number or an array.

    Returns:
        The cosines, in the same shape.

    Examples:
        print(cos([0, pi / 3, pi]))

        # As features, a sine and a cosine put 23:00 beside 01:00, and noon far from both.
        angle = 2 * pi * [23; 1; 12] / 24
        print(round([sin(angle), cos(angle)], 2))

    See also:
        sin, tan
    """
    return namespace(x).cos(x)


@builtin
def tan(x: Operand) -> Any:
    """Take the tangent of each element.

    Args:
        x: Angles in radians: a Number or an array.

    Returns:
        The tangents, in the same shape.

    Examples:
        print(tan([0, pi / 4]))

        # The height of a tree whose top is 35 degrees up, seen from 20 m away.
        print("{20 * tan(35 * pi / 180):.1f} m")

    See also:
        sin, cos, atan2
    """
    return namespace(x).tan(x)


@builtin
def atan2(y: Numeric, x: Numeric) -> Any:
    """Give the angle from the positive x axis to the point (x, y).

    Args:
        y: The height: a Number or an array.
        x: The horizontal place; it broadcasts with `y`.

    Returns:
        Radians from -pi to pi.

    Examples:
        print(atan2([1, 1, -1], [1, -1, 0]) * 180 / pi)

        # The mean of wind directions, which a plain mean would put at 130 degrees.
        wind = [350, 10, 30] * pi / 180
        print(round(atan2(mean(sin(wind)), mean(cos(wind))) * 180 / pi))

    See also:
        tan
    """
    check_broadcast(y, x)
    return namespace(y, x).arctan2(y, x)


@builtin
def isnan(x: Operand | list[str | None]) -> Any:
    """Tell which elements are NaN, the mark of a missing number.

    Args:
        x: A Number or an array; or a column of text, where `none` counts as NaN.

    Returns:
        Bools, in the same shape.

    Examples:
        readings = [20.5, nan, 21.5]
        print(isnan(readings), mean(readings[not isnan(readings)]))

        # Count a table's missing values, in numbers and in text.
        penguins = read_csv("penguins.csv")
        print(sum(isnan(penguins.body_mass_g)), sum(isnan(penguins.sex)))

    How it works:
        NaN equals nothing, not even itself, so `x == nan` cannot find it.

    Keywords:
        missing values, is null, isna, check for nan

    See also:
        where, any
    """
    if isinstance(x, list):
        return np.array([text is None for text in x], bool)
    return namespace(x).isnan(x)
