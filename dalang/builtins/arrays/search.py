"""Ordering elements, testing them, and choosing among them."""

from typing import Annotated, Any, TypeAlias

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.base.wording import listing, sizes
from dalang.builtins.arguments import AnyArray, Text, checked_axis, described, reduce
from dalang.interp.binding.parameters import Check, Elements, accepts
from dalang.interp.binding.registry import builtin
from dalang.interp.tracing.branches import choose
from dalang.interp.values.arrays import as_numbers, check_broadcast, is_traced, namespace

CHAPTER = "Arrays and mathematics"

# `[]` and `()` hold no Bools, but nothing else either.
Bools = Annotated[
    Elements, Check("a Bool or an array of Bools", lambda x: x.dtype == bool or not x.size)
]
Side: TypeAlias = Annotated[Any, accepts(Elements | Text | None)]


def refuse_traced(name: str, x: Any) -> None:
    if is_traced(x):
        raise DalangError(
            f"`{name}` cannot take a traced value, because its result's size would not be known",
            "where(mask, a, b) keeps the size",
        )


def _text_order(texts: list[str | None], descending: bool) -> list[int]:
    """The indices that sort Strings, with those of `none` last."""
    present = {index: text for index, text in enumerate(texts) if text is not None}
    gaps = [index for index, text in enumerate(texts) if text is None]
    return sorted(present, key=present.__getitem__, reverse=descending) + gaps


def _check_list_axis(axis: int | None) -> None:
    if axis not in (None, 0, -1):
        raise DalangError(f"there is no axis {axis}: a List has 1 axis")


def _sorting_axis(x: Any, axis: int | None) -> int:
    """Nobody means to sort the rows of one column, such as `predict` gives."""
    usual = 0 if x.shape[1:] == (1,) else -1
    return checked_axis(x, usual if axis is None else axis)


@builtin(must_use=True)
def sort(x: AnyArray | list[str | None], descending: bool = False, axis: int | None = None) -> Any:
    """Put elements in order.

    Args:
        x: An array, or a List of Numbers or of Strings.
        descending: Whether the greatest comes first.
        axis: The axis to sort along. Left out, it is the last, which sorts each row of a Matrix;
            but a Matrix of one column is sorted downwards.

    Returns:
        The sorted array, with any NaN last; for Strings a List, in the order of their Unicode
        code points, with any `none` last.

    Examples:
        print(sort([3, 1, 2]), sort([3, 1, 2], descending = true), sort(["pear", "fig"]))

        # How far is each prediction's best class ahead of its second?
        ranked = sort([0.1, 0.85, 0.05; 0.45, 0.15, 0.4], descending = true)
        print(ranked[:, 0] - ranked[:, 1])

    See also:
        argsort, unique, reverse
    """
    if isinstance(x, list):
        _check_list_axis(axis)
        return [x[index] for index in _text_order(x, descending)]
    xp, axis = namespace(x), _sorting_axis(x, axis)
    if not descending:
        return xp.sort(x, axis=axis)
    flip = xp.logical_not if x.dtype == bool else xp.negative
    return flip(xp.sort(flip(x), axis=axis))


@builtin
def argsort(
    x: AnyArray | list[str | None], descending: bool = False, axis: int | None = None
) -> Any:
    """Give the indices that would put elements in order.

    Args:
        x: An array, or a List of Numbers or of Strings.
        descending: Whether the index of the greatest comes first.
        axis: The axis to sort along, as in `sort`.

    Returns:
        Indices, in the shape of `x`. Equal elements keep their order, and missing ones come last.

    Examples:
        print(argsort([30, 10, 20]))

        names = ["cat", "dog", "owl"]
        scores = [0.2, 0.7, 0.1]
        print("top two: {names[argsort(scores, descending = true)[0:1]]}")

    See also:
        sort, sort_by, argmax
    """
    if isinstance(x, list):
        _check_list_axis(axis)
        return np.fromiter(_text_order(x, descending), float, len(x))
    keys, axis = -as_numbers(x) if descending else x, _sorting_axis(x, axis)
    return keys.argsort(axis=axis, stable=True)


def _where_text(condition: Any, *sides: Any) -> Any:
    refuse_traced("where", condition)
    texts = []
    for side in sides:
        if not isinstance(side, str | list | None):
            if is_traced(side) or not np.isnan(side).all():
                raise DalangError(
                    f"`where` cannot choose between text and {described(side)}",
                    "map(column, string) makes text of numbers",
                )
            side = np.full(side.shape, None)
        texts.append(np.array(side, object))
    shapes = {part.shape for part in (condition, *texts)} - {()}
    if len(shapes) > 1 or any(len(shape) > 1 for shape in shapes):
        found = listing(map(sizes, sorted(shapes)))
        raise DalangError(f"`where` needs columns of one length for text, but was given {found}")
    return np.where(condition, *texts).tolist()


@builtin
def where(condition: Bools, a: Side, b: Side) -> Any:
    """Choose between two values, element by element.

    Args:
        condition: A Bool or an array of Bools.
        a: What to take where the condition is true: a Number or an array; or a String, a List of
            Strings or `none`.
        b: What to take elsewhere. All three broadcast together.

    Returns:
        A Number or an array; for text, a String or a List of Strings.

    Examples:
        x = [-2, nan, 3]
        print(where(x > 0, 1, -1), where(isnan(x), 0, x))

        # A column of text.
        birds = read_csv("penguins.csv").head(3)
        print(where(birds.body_mass_g > 3500, birds.sex, "small"))

    How it works:
        Both `a` and `b` are computed in full. That is why `where` works on the traced values
        inside `grad`, a layer or a loss, where `if` does not. The side that is not taken has no
        part in a gradient, even where it is NaN or Inf.

    Keywords:
        ternary, conditional, if else

    See also:
        find, clip
    """
    if any(isinstance(side, str | list) for side in (a, b)):
        return _where_text(condition, a, b)
    a, b = (np.array(np.nan) if side is None else side for side in (a, b))
    for pair in ((condition, a), (condition, b), (a, b)):
        check_broadcast(*pair)
    # Three can need more room than any two.
    check_fits(np.broadcast_shapes(condition.shape, a.shape, b.shape), "the result")
    return (np.where if namespace(condition, a, b) is np else choose)(condition, a, b)


@builtin
def find(mask: Bools) -> Any:
    """Give the indices at which a mask is true.

    Args:
        mask: An array of Bools.

    Returns:
        For a Vector, a Vector of indices. For more axes, a Matrix with a row for each true
        element and a column for each axis.

    Examples:
        print(find([5, 0, 7, 9] > 6))
        print("(row, column): {find(isnan([1, 2; nan, 4]))}")

        # On which days did an estimate move by more than a point?
        polls = read_csv("trump_approval.csv")
        print(find(abs(diff(polls.five_thirty_eight)) > 1) + 1)

    Keywords:
        nonzero

    See also:
        where, index_of, any
    """
    refuse_traced("find", mask)
    if not mask.ndim:
        raise DalangError(f"`find` needs an array of Bools, but was given {described(mask)}")
    check_fits((int(np.count_nonzero(mask)), mask.ndim), "the result")
    return mask.nonzero()[0] if mask.ndim == 1 else np.argwhere(mask)


@builtin
def any_(mask: Bools, axis: int | None = None) -> Any:
    """Tell whether at least one element is true.

    Args:
        mask: A Bool, or an array or List of Bools.
        axis: The axis to look along, as in `sum`. Left out, all elements are used.

    Returns:
        A Bool, or an array of Bools without that axis. It is false for no elements.

    Examples:
        X = [1, 2; nan, 4]
        print(any(X > 3), any(isnan(X), axis = 1))

        # Keep the rows that have no missing value.
        X = read_csv("penguins.csv").select("bill_length_mm", "body_mass_g").to_matrix()
        print(rows(X), rows(X[not any(isnan(X), axis = 1)]))

    See also:
        all, find
    """
    return reduce("any", mask, axis, least=0)


@builtin
def all_(mask: Bools, axis: int | None = None) -> Any:
    """Tell whether every element is true.

    Args:
        mask: A Bool, or an array or List of Bools.
        axis: The axis to look along, as in `sum`. Left out, all elements are used.

    Returns:
        A Bool, or an array of Bools without that axis. It is true for no elements.

    Examples:
        X = [1, 2; 0, 4]
        print(all(X > 0), all(X > 0, axis = 0))

        # Check that a file is in the order of time before you split it by rows.
        polls = read_csv("trump_approval.csv")
        print(all(diff(polls.ordinal_date) > 0))

    See also:
        any, equal
    """
    return reduce("all", mask, axis, least=0)
