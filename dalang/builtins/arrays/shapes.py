"""Making arrays, and asking for or changing their shape."""

import math
from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.wording import counted, sizes
from dalang.builtins.arguments import Dims, described, joined_sizes, new_shape
from dalang.interp.binding.parameters import Elements, Numeric, Size
from dalang.interp.binding.registry import builtin
from dalang.interp.values import generic
from dalang.interp.values.arrays import namespace
from dalang.interp.values.printing import describe
from dalang.interp.values.types import Record, Value

CHAPTER = "Arrays and mathematics"


@builtin
def zeros(*dims: Dims) -> Any:
    """Make an array of zeros.

    Args:
        dims: The size along each axis, one by one or in a Vector. One size gives a Vector.

    Returns:
        A Vector, Matrix or Array.

    Examples:
        print(zeros(3), zeros(2, 3))

        # Make room first, then fill it.
        squares = zeros(5)
        for i = 0 to 4
            squares[i] = i ^ 2
        end
        print(squares, zeros(shape(squares)))

    See also:
        ones, eye
    """
    return np.zeros(new_shape(dims))


@builtin
def ones(*dims: Dims) -> Any:
    """Make an array of ones.

    Args:
        dims: The size along each axis, one by one or in a Vector. One size gives a Vector.

    Returns:
        A Vector, Matrix or Array.

    Examples:
        print(ones(3), 7 * ones(2, 2))

        # A column of ones gives a least-squares line its intercept.
        x = [0; 1; 2; 3]
        print(round([ones(4, 1), x] \\ [1, 3, 5, 7], 6))

    See also:
        zeros, eye
    """
    return np.ones(new_shape(dims))


@builtin
def eye(n: Size) -> Any:
    """Make an identity Matrix: ones on the diagonal, zeros elsewhere.

    Args:
        n: The number of rows, and of columns.

    Returns:
        An n x n Matrix.

    Examples:
        print(eye(3))

        # Ridge regression adds it to a system that twin columns make singular.
        X = [1, 1; 2, 2; 3, 3]
        print(round((X' * X + 0.01 * eye(2)) \\ (X' * [2, 4, 6]), 2))

    See also:
        zeros, inv
    """
    new_shape((n, n))
    return np.eye(n)


@builtin
def linspace(first: Numeric, last: Numeric, count: Size = 100) -> Any:
    """Make evenly spaced numbers between two ends, both included.

    Args:
        first: The first Number.
        last: The last Number.
        count: How many to make.

    Returns:
        A Vector.

    Examples:
        print(linspace(0, 1, 5))

        # Learning rates to try, evenly spaced in their logarithms.
        print(10 .^ linspace(-3, -1, 5))

    How it works:
        A range such as `0 to 1 step 0.25` fixes the spacing; `linspace` fixes the count.

    Keywords:
        range, arange, grid

    See also:
        zeros
    """
    xp = namespace(first, last)
    for end in (first, last):
        if end.ndim or (xp is np and not math.isfinite(end)):
            raise DalangError(f"`linspace` runs between two finite Numbers, not {described(end)}")
    return xp.linspace(first, last, *new_shape((count,)))


@builtin
def shape(x: Value) -> Any:
    """Give the size along each axis.

    Args:
        x: A Number, array, Table, List or String.

    Returns:
        A Vector of sizes, which is empty for a Number.

    Examples:
        print(shape([1, 2, 3]), shape([1, 2, 3; 4, 5, 6]), shape(7))

        (count, height, width) = shape(zeros(10, 8, 6))
        print("{count} images of {height} x {width}")

    Keywords:
        size, dimensions

    See also:
        rows, cols, length, reshape
    """
    return np.array(generic.shape(x), dtype=float)


def _axes(x: Value, noun: str) -> tuple[int, ...]:
    found = generic.shape(x)
    if not found or isinstance(x, (Record, str)):
        raise DalangError(f"{describe(x)} has no {noun}")
    return found


@builtin
def rows(x: Value) -> float:
    """Count the rows, which in a set of data are the samples.

    Args:
        x: An array, Table or List. Each element of a Vector counts as a row.

    Returns:
        The size of the first axis.

    Examples:
        print(rows([1, 2, 3; 4, 5, 6]), rows([7, 8, 9]))

        # Train on the first four fifths of a series, and test on the rest.
        polls = read_csv("trump_approval.csv")
        cut = floor(0.8 * rows(polls))
        print(rows(polls[:cut - 1, :]), rows(polls[cut:, :]))

    Keywords:
        number of rows, how many rows, nrow

    See also:
        cols, shape, length
    """
    return float(_axes(x, "rows")[0])


@builtin
def cols(x: Value) -> float:
    """Count the columns.

    Args:
        x: An array, Table or List. A Vector or List counts as one column.

    Returns:
        The size of the second axis.

    Examples:
        print(cols([1, 2, 3; 4, 5, 6]), cols([7, 8, 9]))

        # Let the data set a model's width.
        X = read_csv("iris.csv").drop("species").to_matrix()
        print(mlp_classifier(cols(X), [8], 3))

    Keywords:
        number of columns, ncol

    See also:
        rows, shape
    """
    return float((*_axes(x, "columns"), 1)[1])


@builtin(must_use=True)
def reshape(x: Elements, *dims: int | list[int]) -> Any:
    """Lay the same elements out in another shape, row by row.

    Args:
        x: A Number or an array.
        dims: The new sizes, one by one or in a Vector. One of them may be -1, which stands for
            whatever size makes the count come out.

    Returns:
        An array of that shape.

    Examples:
        print(reshape(1 to 6, 2, 3))

        # Rows of 64 pixels become images of 8 x 8 with one channel.
        print(shape(reshape(zeros(100, 64), -1, 8, 8, 1)))

    How it works:
        The last axis is filled first. To fill column by column, write `v as matrix(r, c)`.

    See also:
        flatten, transpose, shape
    """
    wanted = joined_sizes(dims)
    known = [size for size in wanted if size != -1]
    if len(known) < len(wanted) - 1 or any(size < 0 for size in known):
        raise DalangError(f"{sizes(wanted)} is not a shape", "sizes are 0 or more; one may be -1")
    count = math.prod(known)
    fits = count == x.size if len(known) == len(wanted) else count > 0 and x.size % count == 0
    if not fits:
        raise DalangError(
            f"cannot reshape {described(x)}, which has {counted(x.size, 'element')}, "
            f"to {sizes(wanted) or 'a Number'}"
        )
    return x.reshape(new_shape([x.size // count if size == -1 else size for size in wanted]))


@builtin(must_use=True)
def flatten(x: Elements) -> Any:
    """Put all the elements into one Vector, row by row.

    Args:
        x: A Number or an array.

    Returns:
        A Vector.

    Examples:
        print(flatten([1, 2; 3, 4]))

        # A model gives a column of predictions; flat, it lines up with a Vector of targets.
        predicted = [1.5; 2; 2.5]
        print([1, 2, 3] - flatten(predicted))

    See also:
        reshape
    """
    return x.ravel()


@builtin(must_use=True)
def transpose(x: Elements, axes: list[Size] | None = None) -> Any:
    """Swap rows and columns, or put an Array's axes in another order.

    Args:
        x: A Number or an array. A Vector becomes a one-column Matrix, as with `x'`.
        axes: The old axes in their new order. Left out, the last two are swapped.

    Returns:
        An array with the same elements.

    Examples:
        print(transpose([1, 2, 3; 4, 5, 6]))

        # Move the channels of 10 images from the second axis to the last.
        print(shape(transpose(zeros(10, 3, 32, 24), [0, 2, 3, 1])))

    Keywords:
        permute axes

    See also:
        reshape
    """
    if axes is None:
        return x if x.ndim == 0 else x[:, None] if x.ndim == 1 else x.mT
    if sorted(axes) != list(range(x.ndim)):
        raise DalangError(f"`axes` must name each axis of {described(x)} once, counting from 0")
    return namespace(x).transpose(x, axes)
