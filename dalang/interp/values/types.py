"""The script's values, their names, and their conversion from and to plain Python.

A Number is a Python float, a Bool a bool, None is None, a String a str and a Function a Python
function. A chapter of builtins adds a type of its own with `register_type`.
"""

import numbers
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import singledispatch
from pathlib import PurePath
from types import FunctionType
from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy import ndarray

from dalang.base.errors import DalangError
from dalang.interp.values.arrays import FLOAT, Array, is_traced, unwrap, wrap

UNCONVERTED = "a script's value"

Value: TypeAlias = Annotated[object, UNCONVERTED]
"""Any script value. Other packages add types, so it is no union: code must check what it has.

As an annotation, it hands a builtin the value unconverted.
"""

Function: TypeAlias = Callable[..., Value]
"""A script's function or a builtin. It takes and gives script values."""


class _Container:
    """Turns off the operators of Python's containers, and compares by content."""

    __slots__ = ()

    def _undefined(self, other: object) -> Any:
        return NotImplemented

    __add__ = __iadd__ = __mul__ = __imul__ = __rmul__ = _undefined
    __lt__ = __le__ = __gt__ = __ge__ = _undefined

    def __eq__(self, other: object) -> Any:
        if not isinstance(self, List) or not isinstance(other, str | float | bool | List | Array):
            return equal(self, other, 0.0)
        others = other.data.tolist() if isinstance(other, Array) and other.data.ndim == 1 else other
        if not isinstance(others, list | Array):
            others = [other] * len(self)
        if isinstance(others, Array) or len(others) != len(self):
            message = "`==` and `!=` compare a List item by item, but the two sides differ in size"
            raise DalangError(message, "equal(a, b) compares whole values")
        pairs = zip(self, others, strict=True)
        same = [a == b if type(a) is type(b) in PLAIN else equal(a, b, 0.0) for a, b in pairs]
        return Array(np.array(same, dtype=bool))

    def __ne__(self, other: object) -> Any:
        same = self == other
        return Array(~same.data) if isinstance(same, Array) else not same


class List(_Container, list[Value]):
    """Values of any types, in order. `+` joins a List of Strings to text, item by item."""

    __slots__ = ()

    def __add__(self, other: object) -> Any:
        return _joined_texts(self, other)

    def __radd__(self, other: object) -> Any:
        return _joined_texts(other, self)

    def __iadd__(self, other: object) -> Any:
        return _joined_texts(self, other)


def _joined_texts(*sides: Any) -> Any:
    lists = [side for side in sides if not isinstance(side, str)]
    if not all(isinstance(x, List) and {*map(type, x)} <= {str, type(None)} for x in lists):
        return NotImplemented
    if len(lists[0]) != len(lists[-1]):
        raise DalangError(
            "`+` joins Lists of Strings item by item, but the two sides differ in size",
            "append(list, x) adds an item",
        )
    left, right = ([side] * len(lists[0]) if isinstance(side, str) else side for side in sides)
    return List(None if a is None or b is None else a + b for a, b in zip(left, right, strict=True))


class Record(_Container, dict[str, Value]):
    """Values by name."""

    __slots__ = ()


class Stream:
    """Items that arrive one at a time. It is a handle: each item is given out once."""

    def __init__(self, items: Iterable[object], description: str) -> None:
        self.items: Iterator[Value] = _Values(items)
        self.description = description


class _Values(Iterator[Value]):
    """`map(to_value, items)` in Python, which counts a long chain of Streams as recursion.

    A generator would raise its source's error once, and then pass for a Stream that has ended.
    """

    def __init__(self, items: Iterable[object]) -> None:
        self._items = iter(items)

    def __next__(self) -> Value:
        return to_value(next(self._items))


class Module:
    """The variables of a script that was imported under a name."""

    def __init__(self, name: str, variables: Mapping[str, Value]) -> None:
        self.name = name
        self.variables = variables


TYPE_NAMES: dict[type, str] = {
    float: "Number",
    bool: "Bool",
    type(None): "None",
    str: "String",
    List: "List",
    Record: "Record",
    FunctionType: "Function",
    Stream: "Stream",
    Module: "Module",
}


PLAIN = frozenset({float, bool, str, type(None)})
"""The types that are the same in a script and in Python."""
OTHER_NUMBERS = frozenset({np.float64, np.int64, int})
"""The commonest types that `float` makes a Number of."""


def register_type(cls: type, name: str) -> None:
    """Let scripts hold instances of `cls`. Their operations are registered in `generic`."""
    TYPE_NAMES[cls] = name


def type_name(value: Value) -> str:
    if not isinstance(value, Array):
        return TYPE_NAMES[type(value)]
    if value.data.ndim == 0:
        return "Bool" if value.data.dtype == bool else "Number"
    return {1: "Vector", 2: "Matrix"}.get(value.data.ndim, "Array")


def to_value(plain: object) -> Value:
    """The script value of a Python object. Arrays are shared, never written to."""
    given: Any = plain
    kind = type(given)
    if kind is ndarray and given.dtype is FLOAT and given.ndim:
        return Array(given)
    if kind in OTHER_NUMBERS:
        return float(given)
    return given if kind in TYPE_NAMES or kind is Array else convert(given)


@singledispatch
def convert(plain: object) -> Value:
    """`to_value` for an object that is not a script value yet."""
    if is_traced(plain):
        traced: Any = plain
        return Array(traced if traced.dtype.kind in "bf" else traced.astype(float))
    for converter in FOREIGN_CONVERTERS:
        if (value := converter(plain)) is not None:
            return value
    if hasattr(plain, "__array__"):
        return convert(np.asarray(plain))
    raise DalangError(f"a Python {type(plain).__name__} cannot be used in a script")


FOREIGN_CONVERTERS: list[Callable[[object], Value]] = []
"""For classes that must not be imported just to be recognised: each gives a value, or None."""

convert.register(Array, lambda plain: plain)
convert.register(numbers.Real, float)
convert.register(np.bool_, bool)
convert.register(str, str)
convert.register(PurePath, str)


@convert.register(np.ndarray)
def _(plain: Any) -> Value:
    if hasattr(plain, "filled") and plain.dtype.kind in "fiub":  # a masked array
        plain = plain.astype(float).filled(np.nan)
    if plain.dtype.kind in "fiub":
        return wrap(np.asarray(plain, dtype=bool if plain.dtype.kind == "b" else float))
    return to_value(plain.tolist())


@convert.register(list)
@convert.register(tuple)
def _(plain: Sequence[object]) -> Value:
    return List(map(to_value, plain))


@convert.register(Mapping)
def _(plain: Mapping[object, object]) -> Value:
    return Record({str(name): to_value(item) for name, item in plain.items()})


def to_python(value: Value) -> Any:
    """A script value as floats, arrays, lists and dicts. The arrays are shared, not copied."""
    if isinstance(value, Array):
        return value.data
    if isinstance(value, List):
        return [to_python(item) for item in value]
    if isinstance(value, Record):
        return {name: to_python(item) for name, item in value.items()}
    return value


@singledispatch
def equal(a: Value, b: Value, tolerance: float) -> bool:
    """Whether two values have the same shape and content. Two NaNs count as the same."""
    x, y = unwrap(a), unwrap(b)
    if x is None or y is None:
        return a is b or (isinstance(a, str) and isinstance(b, str) and a == b)
    if is_traced(x) or is_traced(y):
        raise DalangError("traced values cannot be compared as a whole", "use all(a == b)")
    if type(x) is type(y) is float:
        return bool(x == y or abs(x - y) <= tolerance or (x != x and y != y))
    return np.shape(x) == np.shape(y) and np.allclose(x, y, rtol=0, atol=tolerance, equal_nan=True)


def register_equality(cls: type, same: Callable[[Any, Any, float], bool]) -> None:
    """Let `equal` and `==` compare two instances of `cls` as wholes.

    A script's `==` is Python's, with no guard, so the class itself must have the operator.
    """

    def equals(a: Value, b: Value) -> Any:
        return a is b or (same(a, b, 0.0) if type(b) is cls else NotImplemented)

    equal.register(cls, lambda a, b, tolerance: type(b) is cls and same(a, b, tolerance))
    cls.__eq__ = equals  # type: ignore[method-assign, assignment]


@equal.register(List)
def _(a: List, b: Value, tolerance: float) -> bool:
    if not isinstance(b, List) or len(a) != len(b):
        return False
    return all(equal(x, y, tolerance) for x, y in zip(a, b, strict=True))


@equal.register(Record)
def _(a: Record, b: Value, tolerance: float) -> bool:
    if not isinstance(b, Record) or a.keys() != b.keys():
        return False
    return all(equal(a[name], b[name], tolerance) for name in a)
