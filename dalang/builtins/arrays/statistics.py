"""Sums, averages and spreads, over all elements or along one axis."""

from typing import Annotated, Any

import numpy as np

from dalang.base.memory import check_fits
from dalang.builtins.arguments import reduce, reduced_count
from dalang.interp.binding.parameters import Check, Floats, Numeric
from dalang.interp.binding.registry import builtin
from dalang.interp.values.arrays import namespace

CHAPTER = "Arrays and mathematics"

Quantiles = Annotated[
    Floats,
    Check(
        "a Number from 0 to 1, or a Vector of them",
        lambda q: q.ndim <= 1 and bool(np.all((q >= 0) & (q <= 1))),
    ),
]


def _without_nan(x: Any, neutral: float) -> Any:
    xp = namespace(x)
    return xp.where(xp.isnan(x), neutral, x)


def _per(total: Any, count: Any) -> Any:
    """NaN where there is nothing to divide by."""
    xp = namespace(total, count)
    return xp.where(count > 0, total / xp.maximum(count, 1), np.nan)


def _variance(name: str, x: Any, axis: int | None, skip_missing: bool) -> Any:
    count = reduced_count(name, x, axis, least=0 if skip_missing else 2)
    if skip_missing:
        xp, known = namespace(x), _without_nan(x, 0)
        present = ~xp.isnan(x)
        centre = known.sum(axis, keepdims=True) / xp.maximum(present.sum(axis, keepdims=True), 1)
        return _per((xp.where(present, known - centre, 0) ** 2).sum(axis), present.sum(axis) - 1)
    return ((x - x.mean(axis, keepdims=True)) ** 2).sum(axis) / (count - 1)


@builtin
def sum_(x: Numeric, axis: int | None = None, *, skip_missing: bool = False) -> Any:
    """Add up the elements.

    Args:
        x: A Number, an array or a List of Numbers. Bools count as 0 and 1.
        axis: The axis to add along: in a Matrix, 0 gives a sum for each column and 1 for each
            row. -1 is the last axis. Left out, all elements are added.
        skip_missing: Whether to leave NaN out. Where nothing else is left, the result is 0.

    Returns:
        A Number, or an array without that axis. The sum of nothing is 0.

    Examples:
        M = [1, 2, 3; 4, 5, 6]
        print(sum(M), sum(M, axis = 0), sum(M, axis = 1))
        print("{sum(M > 2)} elements are above 2")

        # Turn each row of a confusion matrix into shares.
        counts = [45, 5; 2, 8]
        print(counts / sum(counts, axis = 1)')

    Keywords:
        total

    See also:
        mean, prod, cumsum
    """
    return reduce("sum", _without_nan(x, 0) if skip_missing else x, axis, least=0)


@builtin
def prod(x: Numeric, axis: int | None = None, *, skip_missing: bool = False) -> Any:
    """Multiply the elements together.

    Args:
        x: A Number, an array or a List of Numbers.
        axis: The axis to multiply along, as in `sum`. Left out, all elements are used.
        skip_missing: Whether to leave NaN out. Where nothing else is left, the result is 1.

    Returns:
        A Number, or an array without that axis. The product of nothing is 1.

    Examples:
        print(prod(1 to 5), prod([1, 2; 3, 4], axis = 0))

        # What three years of growth come to, and how many values a picture holds.
        print("{prod(1 + [0.05, -0.02, 0.1]) - 1:.1%}", prod([28, 28, 3]))

    See also:
        sum
    """
    return reduce("prod", _without_nan(x, 1) if skip_missing else x, axis, least=0)


@builtin
def mean(x: Numeric, axis: int | None = None, *, skip_missing: bool = False) -> Any:
    """Average the elements.

    Args:
        x: A Number, an array or a List of Numbers; not empty. Bools count as 0 and 1.
        axis: The axis to average along, as in `sum`. Left out, all elements are used.
        skip_missing: Whether to leave NaN out. Where nothing else is left, the result is NaN.

    Returns:
        A Number, or an array without that axis. It is NaN wherever an element is, unless those
        are skipped.

    Examples:
        print(mean([1, 2, 6]), mean([1, 10; 3, 30], axis = 0))
        print("accuracy {mean([0, 1, 1, 2] == [0, 1, 2, 2])}")

        mass = read_csv("penguins.csv").body_mass_g
        print(mean(mass), round(mean(mass, skip_missing = true)))

        # The average handwritten zero.
        digits = read_csv("digits.csv")
        X = digits.drop("digit").to_matrix()
        show(image(reshape(mean(X[digits.digit == 0], axis = 0), 8, 8)))

    Keywords:
        average

    See also:
        median, std, sum, isnan
    """
    if skip_missing:
        return _per(sum_(x, axis, skip_missing=True), (~namespace(x).isnan(x)).sum(axis))
    return reduce("mean", x, axis, least=1)


@builtin
def median(x: Numeric, axis: int | None = None, *, skip_missing: bool = False) -> Any:
    """Find the middle value, which a few outliers cannot move far.

    Args:
        x: A Number, an array or a List of Numbers; not empty.
        axis: The axis to work along, as in `sum`. Left out, all elements are used.
        skip_missing: Whether to leave NaN out. Where nothing else is left, the result is NaN.

    Returns:
        A Number, or an array without that axis. For an even count it is the mean of the two
        middle values.

    Examples:
        print(median([1, 2, 1000]), median([1, 2, 3, 4]))

        # A spike moves the mean, but not the median.
        signal = [20, 21, 21, 900, 22, nan, 23]
        print(mean(signal, skip_missing = true), median(signal, skip_missing = true))

    See also:
        mean, quantile
    """
    if skip_missing:
        return quantile(x, np.array(0.5), axis, skip_missing=True)
    reduced_count("median", x, axis, least=1)
    return namespace(x).median(x, axis=axis)


@builtin
def std(x: Numeric, axis: int | None = None, *, skip_missing: bool = False) -> Any:
    """Measure the spread as the sample standard deviation.

    Args:
        x: An array or a List, of at least two numbers.
        axis: The axis to work along, as in `sum`. Left out, all elements are used.
        skip_missing: Whether to leave NaN out. With under two numbers left, the result is NaN.

    Returns:
        The square root of `var`: a Number, or an array without that axis.

    Examples:
        print(std([2, 4, 6]))

        # Give each column mean 0 and standard deviation 1.
        X = [1, 100; 2, 300; 3, 500]
        print((X - mean(X, axis = 0)) / std(X, axis = 0))

    Keywords:
        standard deviation

    See also:
        var, mean
    """
    variance = _variance("std", x, axis, skip_missing)
    xp = namespace(x)
    flat = variance == 0  # where the root's slope is infinite, and the gradient would be NaN
    return xp.where(flat, 0, xp.sqrt(xp.where(flat, 1, variance)))


@builtin
def var(x: Numeric, axis: int | None = None, *, skip_missing: bool = False) -> Any:
    """Measure the spread as the sample variance.

    Args:
        x: An array or a List, of at least two numbers.
        axis: The axis to work along, as in `sum`. Left out, all elements are used.
        skip_missing: Whether to leave NaN out. With under two numbers left, the result is NaN.

    Returns:
        A Number, or an array without that axis.

    Examples:
        print(var([2, 4, 6]))

        # Leave out the pixels that hardly vary.
        X = read_csv("digits.csv").drop("digit").to_matrix()
        print(shape(X[:, var(X, axis = 0) > 1]))

    How it works:
        The squared distances from the mean are added up and divided by n - 1.

    See also:
        std, corr
    """
    return _variance("var", x, axis, skip_missing)


@builtin
def quantile(
    x: Numeric, q: Quantiles, axis: int | None = None, *, skip_missing: bool = False
) -> Any:
    """Find the value that a given share of the elements lie below.

    Args:
        x: A Number, an array or a List of Numbers; not empty.
        q: The share, from 0 to 1, or a Vector of shares.
        axis: The axis to work along, as in `sum`. Left out, all elements are used.
        skip_missing: Whether to leave NaN out. Where nothing else is left, the result is NaN.

    Returns:
        A Number, or an array without that axis. A Vector of shares adds a first axis.

    Examples:
        print(quantile(0 to 100, 0.99), quantile([1, 2, 3, 4], [0.25, 0.5, 0.75]))

        # The range that holds nine penguins in ten.
        mass = read_csv("penguins.csv").drop_missing().body_mass_g
        print(quantile(mass, [0.05, 0.95]))

    How it works:
        The result lies at place `q * (n - 1)` among the sorted elements, on the straight line
        between its two neighbours.

    Keywords:
        percentile, quartile

    See also:
        median, sort
    """
    count = reduced_count("quantile", x, axis, least=0 if skip_missing else 1)
    others = () if axis is None else np.delete(x.shape, axis).astype(int).tolist()
    check_fits((q.size, *others), "the result")
    if not count:
        return np.full((*q.shape, *others), np.nan)
    xp = namespace(x)
    ordered = xp.sort(x.ravel()) if axis is None else xp.moveaxis(xp.sort(x, axis=axis), axis, 0)
    present = (~xp.isnan(ordered)).sum(axis=0)  # any NaN is sorted last
    place = q.reshape(-1, *(1 for _ in others)) * xp.maximum(present - 1, 0)
    below, above = (
        xp.take_along_axis(ordered, side(place).astype(int), axis=0) for side in (xp.floor, xp.ceil)
    )
    share = place % 1
    # NumPy's own interpolation subtracts the neighbours, which gives NaN beside an Inf.
    between = xp.where(below == above, below, below * (1 - share) + above * share)
    return xp.where(skip_missing | (present == count), between, np.nan).reshape((*q.shape, *others))
