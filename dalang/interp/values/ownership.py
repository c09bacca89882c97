"""Changing a value in place when nothing else can see it, which keeps a loop of changes linear.

This is the only reader of reference counts. Whatever it cannot prove unshared is copied.

From Python 3.14 on, the stack and a function's locals may borrow a reference without counting it.
So a count is only read of what a container holds, through a C function, whose result is always
counted. A variable is put in a box for that, by the expression `BOXED`. A borrowed reference
elsewhere needs no count of its own, since its lender has one.
"""

import sys
import threading
from collections.abc import Callable
from functools import cache, singledispatch
from operator import getitem
from typing import Any, TypeAlias
from weakref import getweakrefcount

import numpy as np

from dalang.interp.values.arrays import FLOAT, Array, GrowingArray
from dalang.interp.values.types import List, Record, Value

BOXED = "[X := getitem((X,), 0)]"
"""The compiler's template for the Box of the variable X. It first makes X's own reference count."""

Box: TypeAlias = list[Value]
Step: TypeAlias = str | tuple[Value, ...]
"""A field's name, or the indices between one pair of brackets."""
Path: TypeAlias = tuple[Step, ...]
Copying: TypeAlias = Callable[[Value, Path, Value], Value]
"""Gives a copy of a value, with the same change made at the end of a path."""


def _counts_are_exact() -> bool:
    """Whether this Python counts one for each holder, a function that was lent a value included."""

    def count(X: object) -> int:
        box = [X := getitem((X,), 0)]
        return sys.getrefcount(getitem(box, 0))

    lent = object()
    return (count(object()), count(lent)) == (3, 4)


_EXACT = hasattr(sys, "getrefcount") and _counts_are_exact()
_FREE_THREADED = not getattr(sys, "_is_gil_enabled", lambda: True)()


def is_sole(holder: Any, key: Any, holders: int = 1, read: Callable[..., object] = getitem) -> bool:
    """Whether `holder[key]` has just this many holders. Without the GIL, threads blur a count."""
    if not _EXACT or (_FREE_THREADED and threading.active_count() > 1):
        return False
    return sys.getrefcount(read(holder, key)) == holders + 1


def _may_change(data: np.ndarray) -> bool:
    """Whether the only holder of this array may write to it.

    JAX keeps the 32-bit copy of an array that it has seen under a weak reference, and would use
    that copy again after a write.
    """
    flags = data.flags
    return flags.owndata and flags.writeable and not getweakrefcount(data)


def owns_array(holder: Any, key: Any) -> bool:
    """Whether `holder[key]` is a NumPy array, and a write to it can be seen there alone."""
    return type(holder[key]) is np.ndarray and is_sole(holder, key) and _may_change(holder[key])


def owns_data(array: Array) -> bool:
    """Whether a write to its elements can be seen through this Array alone."""
    if type(array.data) is not np.ndarray or not is_sole(array, "data", 1, getattr):
        return False
    if type(array) is GrowingArray:  # `data` holds the room too, as would any other view
        return is_sole(array, "room", 2, getattr) and not getweakrefcount(array.data)
    return _may_change(array.data)


def owned_sizes(box: Box) -> tuple[float, float, float]:
    """A Vector's length, or a Matrix's rows and columns, if Numbers may be written to it; or 0."""
    if is_sole(box, 0, 2) and isinstance(array := box[0], Array) and owns_data(array):
        match array.data.dtype == FLOAT and array.data.shape:
            case (length,):
                return float(length), 0.0, 0.0
            case (rows, columns):
                return 0.0, float(rows), float(columns)
    return 0.0, 0.0, 0.0


def _reach(box: Box, path: Path) -> tuple[Any, int | str, Path, bool]:
    """Follow a path through the Records and Lists that nothing else holds.

    Gives the last of them, the key of the value in it, the rest of the path, and whether that
    value is unshared too.
    """
    holder: Any = box
    key: int | str = 0
    sole = is_sole(box, 0, 2)  # the variable and its box
    while sole and path and type(holder[key]) in (Record, List):
        if (inner := _key(holder[key], path[0])) is None:
            break
        holder, key, path = holder[key], inner, path[1:]
        sole = is_sole(holder, key)
    return holder, key, path, sole


def _key(value: Record | List, step: Step) -> int | str | None:
    """Python's own key for a step, if that is a field of a Record or an item of a List."""
    index = step if isinstance(step, str) else step[0] if len(step) == 1 else None
    if type(value) is Record:
        return index if type(index) is str and index in value else None
    if type(index) is float and index.is_integer():
        return int(index) if 0 <= index < len(value) else None
    return None


@singledispatch
def store_in_place(value: Value, path: Path, item: Value) -> bool:
    """Lets a type put an item into a value that nothing else holds. False if it did not."""
    return False


@store_in_place.register(Record)
def _add_field(record: Record, path: Path, item: Value) -> bool:
    match path:
        case [str(name) | [str(name)]]:
            record[name] = item
            return True
    return False


# Spares each element that is stored a search among weak references.
_storer: Callable[[type], Callable[..., bool]] = cache(store_in_place.dispatch)


def store(copying: Copying, box: Box, path: Path, item: Value) -> Value:
    """The variable's value after `variable.a[i] = item`."""
    holder, key, rest, sole = _reach(box, path)
    if not (sole and rest and _storer(type(holder[key]))(holder[key], rest, item)):
        holder[key] = copying(holder[key], rest, item)
    return box[0]


def append(copying: Copying, box: Box, path: Path, item: Value) -> Value:
    """The variable's value after `variable.a = append(variable.a, item)`."""
    holder, key, rest, sole = _reach(box, path)
    value, row = holder[key], item.data if isinstance(item, Array) else item
    if sole and not rest and type(value) is List:
        value.append(item)
    elif sole and not rest and isinstance(value, Array) and _is_row_for(value.data, row):
        count = len(value.data)
        if type(value) is not GrowingArray or count == len(value.room):
            value = holder[key] = GrowingArray(value.data)
        value.room[count] = row  # no view reaches this far
        value.data = value.room[: count + 1]
    else:
        holder[key] = copying(value, rest, item)
    return box[0]


def _is_row_for(data: Any, row: Any) -> bool:
    """Whether an array can take this as it is. An empty one takes its first item's type instead."""
    if type(data) is not np.ndarray or not data.size or type(row) not in (float, bool, np.ndarray):
        return False
    if type(row) is float:
        return data.ndim == 1 and data.dtype == FLOAT
    row = np.asarray(row)
    return bool(row.shape == data.shape[1:] and row.dtype in (data.dtype, bool))


def lengthen(copying: Copying, box: Box, path: Path, more: str) -> Value:
    """The variable's value after `variable.a += more`."""
    holder, key, rest, _ = _reach(box, path)
    text = holder[key]
    if rest or type(text) is not str:
        holder[key] = copying(text, rest, more)
        return box[0]
    holder[key] = ""  # CPython grows a string in place if one local alone holds it
    try:
        text += more
    finally:
        holder[key] = text
    return box[0]
