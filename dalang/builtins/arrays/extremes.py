"""The least and greatest elements, and where they lie."""

from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.builtins.arguments import reduce, reduced_count
from dalang.interp.binding.parameters import Numeric, Operand
from dalang.interp.binding.registry import builtin
from dalang.interp.values.arrays import check_broadcast, namespace

CHAPTER = "Arrays and mathematics"


def _among_present(name: str, x: Any, axis: int | None) -> Any:
    """The "min" or "max" of what is not NaN."""
    reduced_count(name, x, axis, least=0)
    xp = namespace(x)
    gaps, loser = xp.isnan(x), np.inf if name == "min" else -np.inf
    found = getattr(xp.where(gaps, loser, x), name)(axis=axis, initial=loser)
    return xp.where(gaps.all(axis=axis), np.nan, found)


def _place(name: str, x: Any, axis: int | None, skip_missing: bool) -> Any:
    if not skip_missing:
        return reduce(f"arg{name}", x, axis, least=1)
    reduced_count(f"arg{name}", x, axis, least=1)
    xp, best = namespace(x), _among_present(name, x, axis)
    hits = x == (best if axis is None else xp.expand_dims(best, axis))
    return xp.where(xp.isnan(best), np.nan, hits.argmax(axis=axis))


def _extreme(name: str, x: Any, other: Any, axis: int | None, skip_missing: bool) -> Any:
    if type(x) is type(other) is float and axis is None and (x < other or other < x):
        return x if (x < other) is (name == "min") else other  # NaN and ±0 are left to NumPy
    x, other = [np.asarray(side) if type(side) is float else side for side in (x, other)]
    if other is None:
        return _among_present(name, x, axis) if skip_missing else reduce(name, x, axis, least=1)
    if axis is not None:
        raise DalangError(f"`{name}` takes a second value or an `axis`, but not both")
    check_broadcast(x, other)
    xp = namespace(x, other)
    if skip_missing:
        return xp.fmin(x, other) if name == "min" else xp.fmax(x, other)
    return xp.minimum(x, other) if name == "min" else xp.maximum(x, other)


@builtin
def min_(
    x: Operand, other: Operand | None = None, *, axis: int | None = None, skip_missing: bool = False
) -> Any:
    """Find the minimum of an array, or the lesser of two values element by element.

    Args:
        x: A Number, an array or a List of Numbers; not empty.
        other: A Number or an array to compare with; it broadcasts with `x`.
        axis: The axis to search along, as in `sum`. Left out, all elements are searched.
        skip_missing: Whether to leave NaN out. Where nothing else is left, the result is NaN.

    Returns:
        A Number or an array. It is NaN wherever an element is, unless those are skipped.

    Examples:
        M = [4, 2; 1, 8]
        print(min(3, 5), min(M), min(M, axis = 0), min(M, 3))

        # Bring each column into 0 … 1.
        X = read_csv("iris.csv").drop("species").to_matrix()
        low = min(X, axis = 0)
        print(round((X[0] - low) / (max(X, axis = 0) - low), 2))

    Keywords:
        minimum, smallest

    See also:
        max, argmin, clip
    """
    return _extreme("min", x, other, axis, skip_missing)


@builtin
def max_(
    x: Operand, other: Operand | None = None, *, axis: int | None = None, skip_missing: bool = False
) -> Any:
    """Find the maximum of an array, or the greater of two values element by element.

    Args:
        x: A Number, an array or a List of Numbers; not empty.
        other: A Number or an array to compare with; it broadcasts with `x`.
        axis: The axis to search along, as in `sum`. Left out, all elements are searched.
        skip_missing: Whether to leave NaN out. Where nothing else is left, the result is NaN.

    Returns:
        A Number or an array. It is NaN wherever an element is, unless those are skipped.

    Examples:
        M = [4, 2; 1, 8]
        print(max(3, 5), max(M), max(M, axis = 1), max(M, 3))

        # Find the pixels that are blank in every picture.
        X = read_csv("digits.csv").drop("digit").to_matrix()
        print(find(max(X, axis = 0) == 0))

    Keywords:
        maximum, largest

    See also:
        min, argmax, clip
    """
    return _extreme("max", x, other, axis, skip_missing)


@builtin
def argmin(x: Numeric, axis: int | None = None, *, skip_missing: bool = False) -> Any:
    """Find the index of the least element.

    Args:
        x: An array or a List of Numbers; not empty.
        axis: The axis to search along, as in `sum`. Left out, the index is into `flatten(x)`.
        skip_missing: Whether to leave NaN out. Where nothing else is left, the result is NaN.

    Returns:
        An index, or an array of them without that axis. The first of equals wins, and a NaN
        wins over any number, as it does in `min`.

    Examples:
        losses = [0.9, 0.4, 0.3, 0.35]
        print("the best epoch is {argmin(losses)}")

        # The nearest neighbour of a new flower.
        iris = read_csv("iris.csv")
        distances = norm(iris.drop("species").to_matrix() - [6.7, 3.0, 5.5, 2.1], axis = 1)
        print(iris.species[argmin(distances)])

    See also:
        argmax, min, argsort
    """
    return _place("min", x, axis, skip_missing)


@builtin
def argmax(x: Numeric, axis: int | None = None, *, skip_missing: bool = False) -> Any:
    """Find the index of the greatest element.

    Args:
        x: An array or a List of Numbers; not empty.
        axis: The axis to search along, as in `sum`. Left out, the index is into `flatten(x)`.
        skip_missing: Whether to leave NaN out. Where nothing else is left, the result is NaN.

    Returns:
        An index, or an array of them without that axis. The first of equals wins, and a NaN
        wins over any number, as it does in `max`.

    Examples:
        print(argmax([3, 9, 4]))

        # The most likely class of each sample.
        print(argmax([0.1, 0.7, 0.2; 0.8, 0.1, 0.1], axis = 1))

    See also:
        argmin, max, one_hot
    """
    return _place("max", x, axis, skip_missing)
