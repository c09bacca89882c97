"""Products, lengths, inverses and decompositions."""

from typing import Annotated, Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.builtins.arguments import described, reduced_count
from dalang.interp.binding.parameters import Check, Numeric
from dalang.interp.binding.registry import builtin
from dalang.interp.values.arrays import namespace

CHAPTER = "Arrays and mathematics"

Order = Annotated[float, Check("a Number, 1 or more", lambda p: p >= 1)]
AnyVector = Annotated[Numeric, Check("a Vector", lambda x: x.ndim == 1)]
AnyMatrix = Annotated[Numeric, Check("a Matrix", lambda x: x.ndim == 2)]
Square = Annotated[
    Numeric, Check("a square Matrix", lambda x: x.ndim == 2 and x.shape[0] == x.shape[1])
]


def _check_finite(name: str, matrix: Any) -> None:
    if namespace(matrix) is np and not np.isfinite(matrix).all():
        row, column = np.argwhere(~np.isfinite(matrix))[0]
        raise DalangError(
            f"`{name}` needs finite numbers, but row {row}, column {column} "
            f"is {described(matrix[row, column])}"
        )


def _check_same_length(name: str, a: Any, b: Any) -> None:
    if a.ndim != 1 or a.shape != b.shape:
        raise DalangError(
            f"`{name}` needs two Vectors of one length, "
            f"but was given {described(a)} and {described(b)}"
        )


def _lines(x: Any, axis: int | None) -> Any:
    """`x` with this axis last, so that a mask of a reduction's results selects their elements."""
    return x if axis in (None, -1, x.ndim - 1) else np.moveaxis(x, axis, -1)


@builtin
def dot(a: AnyVector, b: AnyVector) -> Any:
    """Multiply two Vectors element by element and add up the products.

    Args:
        a: A Vector.
        b: A Vector of the same length.

    Returns:
        A Number. For the product of matrices, write `A * B`.

    Examples:
        print(dot([1, 2, 3], [4, 5, 6]))

        a = [1, 0]
        b = [1, 1]
        print("cosine similarity {dot(a, b) / (norm(a) * norm(b))}")

    Keywords:
        dot product, inner product

    See also:
        norm, corr
    """
    _check_same_length("dot", a, b)
    return namespace(a, b).dot(a, b)


@builtin
def norm(x: Numeric, p: Order = 2, axis: int | None = None) -> Any:
    """Measure the length of a Vector, or of an array's elements taken as one.

    Args:
        x: A Number or an array.
        p: 2 for the straight-line length, 1 for the sum of the absolute values, `inf` for the
            largest of them, or any other order from 1 up.
        axis: The axis to measure along, as in `sum`. Left out, all elements are used, which for
            a Matrix gives the Frobenius norm.

    Returns:
        A Number, or an array without that axis.

    Examples:
        print(norm([3, -4]), norm([3, -4], 1), norm([3, -4], inf))
        print("row lengths {norm([3, 4; 5, 12], axis = 1)}")

        # Give each row the length 1, so that a product of two rows is their cosine similarity.
        X = read_csv("iris.csv").drop("species").to_matrix()
        U = X / norm(X, axis = 1)'
        print("{dot(U[0], U[1]):.3f}, {dot(U[0], U[100]):.3f}")

    How it works:
        The elements are scaled by the largest first, so their powers neither overflow nor
        vanish. The gradient at zero is zero, so `norm(w)` is safe as a penalty.

    Keywords:
        euclidean distance, magnitude, l2 norm

    See also:
        dot, abs
    """
    reduced_count("norm", x, axis, least=0)
    xp = namespace(x)
    if xp is np and p == 2:
        squares = np.vdot(x, x) if axis is None else xp.vecdot(x, x, axis=axis)
        odd = ~((squares > 1e-200) & (squares < np.inf))  # unless all their elements are 0
        if not np.count_nonzero(odd) or not np.count_nonzero(_lines(x, axis)[odd]):
            return np.sqrt(squares)
    magnitudes = np.abs(x) if xp is np else x * xp.sign(x)
    if p == 1:
        return magnitudes.sum(axis=axis)
    largest = magnitudes.max(axis=axis, initial=0, keepdims=True)
    if p == np.inf:
        return largest.squeeze(axis)
    usual = (largest > 0) & (largest < np.inf)
    scaled = xp.where(usual, magnitudes / xp.where(usual, largest, 1), 1)
    return (largest * (scaled**p).sum(axis=axis, keepdims=True) ** (1 / p)).squeeze(axis)


@builtin
def inv(matrix: Square) -> Any:
    """Invert a square Matrix.

    Args:
        matrix: A square Matrix. One that has no inverse, to the precision of its numbers, is an
            error.

    Returns:
        The Matrix whose product with it is the identity.

    Examples:
        print(inv([4, 7; 2, 6]))

        # The standard errors of a fitted line's intercept and slope.
        iris = read_csv("iris.csv")
        A = [ones(150, 1), iris.petal_length']
        misses = iris.petal_width - A * (A \\ iris.petal_width)
        C = sum(misses .^ 2) / 148 * inv(A' * A)
        print("{sqrt([C[0, 0], C[1, 1]]):.3f}")

    How it works:
        It uses an LU decomposition. To solve equations, `A \\ b` is quicker and more exact than
        `inv(A) * b`.

    Keywords:
        matrix inverse, solve linear equations

    See also:
        det, svd, eye
    """
    if (xp := namespace(matrix)) is not np:
        return xp.linalg.inv(matrix)
    _check_finite("inv", matrix)
    singular = DalangError(
        "this Matrix has no inverse: some of its rows depend on the others",
        "`A \\ b` still finds the least-squares solution",
    )
    try:
        inverse = np.linalg.inv(matrix)
    except np.linalg.LinAlgError:
        raise singular from None
    # Rounding usually hides a zero pivot. This condition number ignores the scale of the rows,
    # and that of the transpose the scale of the columns.
    sizes, inverse_sizes = np.abs(matrix), np.abs(inverse)
    by_rows = (inverse_sizes @ sizes.sum(axis=1)).max(initial=0)
    by_columns = (sizes.sum(axis=0) @ inverse_sizes).max(initial=0)
    if not min(by_rows, by_columns) * np.finfo(float).eps < 1:
        raise singular
    return inverse


@builtin
def det(matrix: Square) -> Any:
    """Give the determinant: the factor by which a square Matrix scales volumes.

    Args:
        matrix: A square Matrix.

    Returns:
        A Number, which is 0 up to rounding if the Matrix has no inverse.

    Examples:
        print(det([4, 7; 2, 6]))

        # Near 0 for a correlation matrix, it warns that some columns repeat the others.
        X = read_csv("iris.csv").drop("species").to_matrix()
        print("{det(corr(X)):.3f}")

    See also:
        inv
    """
    _check_finite("det", matrix)
    return namespace(matrix).linalg.det(matrix)


@builtin
def svd(matrix: AnyMatrix) -> dict[str, Any]:
    """Split a Matrix into its singular values and vectors.

    Args:
        matrix: An m x n Matrix of finite numbers.

    Returns:
        A Record `{U, S, V}` with `matrix = (U .* S) * V'`. With k the lesser of m and n, S is a
        Vector of k values, largest first, U is m x k and V is n x k.

    Examples:
        M = [3, 0; 4, 5]
        parts = svd(M)
        print(parts.S, equal((parts.U .* parts.S) * parts.V', M, tolerance = 1e-12))

        # The share of the variance that lies along each principal axis.
        X = [1, 2; 2, 4.1; 3, 5.9; 4, 8]
        S = svd(X - mean(X, axis = 0)).S
        print("{S .^ 2 / sum(S .^ 2):.4f}")

    Keywords:
        singular value decomposition, matrix factorization

    See also:
        inv, norm
    """
    _check_finite("svd", matrix)
    check_fits((4, *matrix.shape), "this decomposition")
    left, values, right = namespace(matrix).linalg.svd(matrix, full_matrices=False)
    return {"U": left, "S": values, "V": right.T}


@builtin
def corr(x: Numeric, y: Numeric | None = None) -> Any:
    """Measure how closely values follow a straight line together (Pearson's correlation).

    Args:
        x: A Vector or one column; or, without `y`, a Matrix with a row for each sample.
        y: A Vector or one column, of the same length.

    Returns:
        A Number from -1 to 1; or, for a Matrix, the Matrix of correlations between its columns.
        It is NaN where the values are all the same or one is missing.

    Examples:
        print(corr([1, 2, 3, 4], [2, 4, 5, 9]))
        print("{corr([1, 9, 2; 2, 7, 1; 3, 5, 4]):.2f}")

        # Which measurements go together?
        iris = read_csv("iris.csv").drop("species")
        show(heatmap(corr(iris.to_matrix()), labels = columns(iris)))

    Keywords:
        correlation, correlation matrix

    See also:
        var, dot
    """
    xp = namespace(x) if y is None else namespace(x, y)
    if y is not None:
        x, y = (v[:, 0] if v.shape[1:] == (1,) else v for v in (x, y))  # as `predict` gives
        _check_same_length("corr", x, y)
    elif x.ndim != 2:
        raise DalangError(f"`corr` needs two Vectors or one Matrix, but was given {described(x)}")
    reduced_count("corr", x, 0, least=2)
    series = x.T if y is None else xp.stack([x, y])
    check_fits(2 * series.shape[:1], "the result")
    shifted = series - series[:, :1]  # makes a constant column exactly zero
    centred = shifted - shifted.mean(axis=1, keepdims=True)
    unit = centred / norm(centred, axis=1)[:, None]
    matrix = xp.clip(unit @ unit.T, -1, 1)
    return matrix if y is None else matrix[0, 1]
