"""The script's arrays, whose Python operators carry the `.da` meaning.

Compiled scripts use Python's own operators, which are already right for two Numbers. Each
operator here is written once against the array namespace of its operands, so a function runs on
NumPy and traces under JAX alike. Operands that are not numeric give `NotImplemented`.
"""

import array
import functools
import itertools
import sys
from collections.abc import Callable
from sys import getrefcount
from types import ModuleType
from typing import Any, NoReturn
from weakref import getweakrefcount

import numpy as np
from numpy import asarray, ndarray

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.base.wording import sizes
from dalang.interp.binding.context import TRACING

FLOAT, _BOOL = np.dtype(float), np.dtype(bool)
_SCALARS = (float, bool)
_blank, _tracing = object.__new__, TRACING.get
_CONCRETE = (ndarray, float, int, slice, np.generic)
_WORTH_REUSING = 1 << 15  # elements; below this a new buffer costs less than the checks
_SURELY_FITS = 1 << 24  # elements
SOLE_REFERENCES = 2
"""What `getrefcount` gives for an object with one holder, since its own argument counts too."""


def is_traced(data: object) -> bool:
    """Whether this is a placeholder that JAX passes to a function while compiling it."""
    # Another thread may be halfway through importing JAX.
    return isinstance(data, getattr(sys.modules.get("jax.core"), "Tracer", ()))


def namespace(*operands: Any) -> ModuleType:
    """`jax.numpy` if any operand is traced, else `numpy`."""
    for operand in operands:
        if type(operand) is not ndarray and not isinstance(operand, _CONCRETE):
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


def may_change(data: ndarray) -> bool:
    """Whether the only holder of this array may write to it.

    JAX keeps the 32-bit copy of an array that it has seen under a weak reference, and would use
    that copy again after a write.
    """
    flags = data.flags
    return flags.owndata and flags.writeable and not getweakrefcount(data)


def as_numbers(data: Any) -> Any:
    """Count Bools as 0 and 1; NumPy would add them with an "or"."""
    if type(data) is ndarray and data.dtype is FLOAT:
        return data
    if isinstance(data, _SCALARS):
        return float(data)
    return data.astype(float) if data.dtype == _BOOL else data


def check_broadcast(a: Any, b: Any) -> None:
    """Raise unless two arrays can meet element by element."""
    left, right = getattr(a, "shape", ()), getattr(b, "shape", ())
    if left and right and left != right:
        _check_shapes(left, right)


@functools.lru_cache(maxsize=1024)
def _check_shapes(left: tuple[int, ...], right: tuple[int, ...]) -> None:
    if left[1:] == right:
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


def elementwise(
    name: str, callers: int = 1, replaces_left: bool = False
) -> Callable[[Any, Any], Any]:
    """The namespace's function `name`, for two script values.

    `callers` is how many frames hold the operands when it is called. An array that nothing else
    holds takes the result, so that `a + b + c` is written into the buffer of `a + b`. With
    `replaces_left`, the variable that holds the left operand is about to get the result.
    """
    ufunc = getattr(np, name)
    is_arithmetic = "dd->d" in ufunc.types
    unnamed = SOLE_REFERENCES + callers if is_arithmetic else 0
    left_unneeded = unnamed + replaces_left

    def apply(left: Any, right: Any) -> Any:
        a = left.data if type(left) is Array else left
        b = right.data if type(right) is Array else right
        # For small arrays that plainly fit, the general checks would cost the most.
        # NumPy takes an array with no axes faster than it takes a float.
        if type(a) is ndarray and a.size < _WORTH_REUSING:
            if type(b) is ndarray:
                fits = len(b) == a.shape[-1] if b.ndim == 1 else b.shape == a.shape
                is_plain = fits and (a.dtype is FLOAT or not is_arithmetic)
            elif is_plain := type(b) is float:
                b = asarray(b)
        elif is_plain := type(a) is float and type(b) is ndarray and b.size < _WORTH_REUSING:
            a = asarray(a)
        if is_plain:
            made = _blank(Array)  # quicker than a call of the class
            made.data, made.cells = ufunc(a, b), None
            return made
        del a, b  # they would count as holders of the buffers
        spare = None
        if getrefcount(left) == left_unneeded and type(left) is Array and left.has_spare_buffer():
            spare = left
        elif getrefcount(right) == unnamed and type(right) is Array and right.has_spare_buffer():
            spare = right
        return _in_general(name, is_arithmetic, unwrap(left), unwrap(right), spare)

    return apply


def _in_general(name: str, is_arithmetic: bool, a: Any, b: Any, spare: "Array | None") -> Any:
    if a is None or b is None:
        return NotImplemented
    check_broadcast(a, b)
    xp = namespace(a, b)
    if is_arithmetic or xp is not np:
        a, b = as_numbers(a), as_numbers(b)
    if spare is not None and xp is np and np.broadcast(a, b).shape == spare.data.shape:
        getattr(np, name)(a, b, out=spare.data)
        return spare
    return wrap(getattr(xp, name)(a, b))


def _reflected(name: str) -> Callable[["Array", object], Any]:
    apply = elementwise(name, callers=2)
    return lambda self, other: apply(other, self)


_multiply = elementwise("multiply", callers=2)
_scale = elementwise("multiply", callers=2, replaces_left=True)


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
    """A Vector, Matrix or Array of 64-bit floats or Bools, or any traced value (a Number too).

    `cells` is set by the first use of one element. It is a view that reads and writes Python
    floats faster than NumPy does, and it accounts for one reference to `data`. Bools are
    written through `bool_cells`, since an array of them cannot take a float in place.
    """

    __slots__ = ("bool_cells", "cells", "data")
    bool_cells: Any

    def __init__(self, data: Any) -> None:
        self.data = data
        self.cells: Any = None

    def owns_its_data(self) -> bool:
        """Whether a write to `data` can be seen through this Array alone."""
        if type(self.data) is not ndarray or not may_change(self.data):
            return False
        return getrefcount(self.data) == SOLE_REFERENCES + (self.cells is not None)

    def open_cells(self) -> None:
        data = self.data
        # Compiled code only counts references to `data`, and in a trace JAX may see it at any time.
        if type(self) is Array and self.cells is None and type(data) is ndarray and not _tracing():
            view = self.bool_cells = data.data if may_change(data) else data.data.toreadonly()
            self.cells = view.toreadonly() if view.format == "?" else view

    def close_cells(self) -> None:
        """Call before JAX may see `data`, so that the next write asks `may_change`."""
        if type(self) is Array:
            self.cells = self.bool_cells = None

    def has_spare_buffer(self) -> bool:
        return bool(
            self.data.size >= _WORTH_REUSING and self.data.dtype == float and self.owns_its_data()
        )

    __add__, __radd__ = elementwise("add"), _reflected("add")
    __sub__, __rsub__ = elementwise("subtract"), _reflected("subtract")
    __truediv__, __rtruediv__ = elementwise("divide"), _reflected("divide")
    __lt__, __le__ = elementwise("less"), elementwise("less_equal")
    __gt__, __ge__ = elementwise("greater"), elementwise("greater_equal")
    __eq__, __ne__ = elementwise("equal"), elementwise("not_equal")
    __rmul__ = _reflected("multiply")
    __iadd__ = elementwise("add", replaces_left=True)
    __isub__ = elementwise("subtract", replaces_left=True)
    __itruediv__ = elementwise("divide", replaces_left=True)

    def __imul__(self, other: object) -> Any:
        return _scale(self, other) if type(other) is float else NotImplemented

    def __mul__(self, other: object) -> Any:
        if not isinstance(other, Array):
            return _multiply(self, other)
        a, b = self.data, other.data
        left, right = a.ndim, b.ndim
        if not (right if left == 2 else right == 2 and left):
            del a, b  # they would count as holders of the buffers
            return _multiply(self, other)
        if type(a) is type(b) is ndarray and left < 3 and right < 3 and a.dtype is b.dtype is FLOAT:
            try:
                if 0 < a.size * b.size < _SURELY_FITS:
                    return Array(a.dot(b))
            except ValueError:
                pass  # the sizes do not fit, which the general way words
        return _matrix_product(a, b)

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
    """An array that `append` made, with room to take more rows in constant time.

    Growing `buffer` raises BufferError while any view from `data` lives, so no view ever changes.
    """

    __slots__ = ("append", "buffer", "row_shape")

    def __init__(self, data: Any) -> None:
        self.buffer: Any = array.array("b" if data.dtype == bool else "d")
        self.buffer.frombytes(data.ravel().view(np.uint8))
        self.row_shape = data.shape[1:]
        # Compiled code uses these two directly, and only for a Vector of Numbers.
        self.cells = self.buffer if data.ndim == 1 and data.dtype != bool else None
        self.append = self.buffer.append if self.cells is not None else None

    @property
    def data(self) -> Any:
        flat = np.frombuffer(self.buffer, float if self.buffer.typecode == "d" else bool)
        return flat.reshape(-1, *self.row_shape) if self.row_shape else flat

    def took(self, item: Any) -> bool:
        """Add an element or a row in place. False if it does not fit, or a view is in the way."""
        new, buffer = item.data if isinstance(item, Array) else item, self.buffer
        holds_numbers = buffer.typecode == "d"
        if type(new) is ndarray:
            fits = new.shape == self.row_shape and (holds_numbers or new.dtype == bool)
        else:
            fits = not self.row_shape and type(new) in (_SCALARS if holds_numbers else (bool,))
        # The first item decides between Numbers and Bools, whatever an emptied array once held.
        if not fits or not buffer:
            return False
        try:
            if self.row_shape:
                buffer.frombytes((as_numbers(new) if holds_numbers else new).tobytes())
            else:
                buffer.append(new)
        except BufferError:
            return False
        return True

    def owns_its_data(self) -> bool:
        # `cells` and `append` hold it too. Each view adds one more.
        return getrefcount(self.buffer) == SOLE_REFERENCES + (0 if self.cells is None else 2)


class LabelledArray(Array):
    """An array with a label for each column. What is computed from it is a plain Array."""

    __slots__ = ("labels",)

    def __init__(self, data: Any, labels: tuple[Any, ...]) -> None:
        super().__init__(data)
        self.labels = labels


NUMERIC_TYPES = frozenset({float, bool, Array, GrowingArray, LabelledArray})
