"""The script's arrays, whose Python operators carry the `.da` meaning.

Compiled scripts use Python's own operators, which are already right for two Numbers. Each
operator here is written once against the array namespace of its operands, so a function runs on
NumPy and traces under JAX alike. Operands that are not numeric give `NotImplemented`.
"""

import itertools
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any, NoReturn

import numpy as np
from numpy import ndarray

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.base.wording import sizes

FLOAT = np.dtype(float)
_SCALARS = (float, bool)
_CONCRETE = (float, int, ndarray, slice, np.generic)


def is_traced(data: object) -> bool:
    """Whether this is a placeholder that JAX passes to a function while compiling it."""
    # Another thread may be halfway through importing JAX.
    return isinstance(data, getattr(sys.modules.get("jax.core"), "Tracer", ()))


def namespace(*operands: Any) -> ModuleType:
    """`jax.numpy` if any operand is traced, else `numpy`."""
    for operand in operands:
        if not isinstance(operand, _CONCRETE):
            return operand.__array_namespace__()  # type: ignore[no-any-return]
    return np


def wrap(data: Any) -> Any:
    """The script value of an operation's result, which is made of 64-bit floats or Bools."""
    return Array(data) if data.ndim or not isinstance(data, _CONCRETE) else data.item()  # type: ignore[union-attr]


def unwrap(value: object) -> Any:
    """The array or Python number inside a numeric value, or None for any other value."""
    if isinstance(value, Array):
        return value.data
    return value if isinstance(value, _SCALARS) else None


def as_numbers(data: Any) -> Any:
    """Count Bools as 0 and 1; NumPy would add them with an "or"."""
    if isinstance(data, _SCALARS):
        return float(data)
    return data.astype(float) if data.dtype.kind == "b" else data


def check_broadcast(a: Any, b: Any) -> None:
    """Raise unless two arrays can meet element by element."""
    left, right = getattr(a, "shape", ()), getattr(b, "shape", ())
    if not left or not right or left == right:
        return
    for column, vector in ((left, right), (right, left)):
        if len(vector) == 1 and column == (vector[0], 1) and vector[0] > 1:
            raise DalangError(
                f"a {sizes(column)} Matrix meets a Vector of {vector[0]}, "
                f"which would give a {vector[0]} x {vector[0]} Matrix",
                "use M[:, 0] to make the Matrix a Vector, or v' to make the Vector a column",
            )
    pairs = list(itertools.zip_longest(reversed(left), reversed(right), fillvalue=1))
    if any(m != n and 1 not in (m, n) for m, n in pairs):
        raise DalangError(f"sizes {sizes(left)} and {sizes(right)} do not match")
    check_fits(map(max, pairs), "the result")


def elementwise(name: str) -> Callable[[object, object], Any]:
    """The namespace's function `name`, for two script values."""

    def apply(left: object, right: object) -> Any:
        a, b = unwrap(left), unwrap(right)
        if a is None or b is None:
            return NotImplemented
        check_broadcast(a, b)
        return wrap(getattr(namespace(a, b), name)(as_numbers(a), as_numbers(b)))

    return apply


def _reflected(name: str) -> Callable[["Array", object], Any]:
    apply = elementwise(name)
    return lambda self, other: apply(other, self)


_multiply = elementwise("multiply")


def _matrix_product(a: Any, b: Any) -> Any:
    inner = b.shape[0] if b.ndim == 1 else b.shape[-2]
    if a.shape[-1] != inner:
        raise DalangError(
            f"cannot multiply {sizes(a.shape)} by {sizes(b.shape)}: "
            f"the inner sizes {a.shape[-1]} and {inner} differ",
            "`*` is the matrix product; `.*` multiplies element by element",
        )
    check_fits((*a.shape[:-1], *b.shape[:-2], *b.shape[1:][-1:]), "the product")
    return wrap(namespace(a, b).matmul(as_numbers(a), as_numbers(b)))


class Array:
    """A Vector, Matrix or Array of 64-bit floats or Bools, or any traced value (a Number too)."""

    __slots__ = ("data",)

    def __init__(self, data: Any) -> None:
        self.data = data

    __add__, __radd__ = elementwise("add"), _reflected("add")
    __sub__, __rsub__ = elementwise("subtract"), _reflected("subtract")
    __truediv__, __rtruediv__ = elementwise("divide"), _reflected("divide")
    __lt__, __le__ = elementwise("less"), elementwise("less_equal")
    __gt__, __ge__ = elementwise("greater"), elementwise("greater_equal")
    __eq__, __ne__ = elementwise("equal"), elementwise("not_equal")
    __rmul__ = _reflected("multiply")

    def __mul__(self, other: object) -> Any:
        if isinstance(other, Array):
            axes = self.data.ndim, other.data.ndim
            if 2 in axes and 0 not in axes:
                return _matrix_product(self.data, other.data)
        return _multiply(self, other)

    def __pos__(self) -> "Array":
        return Array(as_numbers(self.data))

    def __neg__(self) -> "Array":
        return Array(-as_numbers(self.data))

    def __bool__(self) -> NoReturn:
        if is_traced(self.data):
            raise DalangError(
                "a condition cannot depend on a traced value, which is not known while compiling",
                "use where(condition, a, b) to choose between values",
            )
        raise DalangError(
            f"a condition must be one Bool, but this is an array of size {sizes(self.data.shape)}",
            "use all(…) or any(…), or equal(a, b) to compare whole arrays",
        )


class GrowingArray(Array):
    """An array that `append` made: `data` is the start of `room`, which has rows to spare."""

    __slots__ = ("room",)

    def __init__(self, data: ndarray) -> None:
        self.room = np.empty((len(data) * 3 // 2 + 1, *data.shape[1:]), data.dtype)
        self.room[: len(data)] = data
        super().__init__(self.room[: len(data)])


class LabelledArray(Array):
    """An array with a label for each column. What is computed from it is a plain Array."""

    __slots__ = ("labels",)

    def __init__(self, data: Any, labels: tuple[Any, ...]) -> None:
        super().__init__(data)
        self.labels = labels
