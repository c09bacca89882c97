"""Checking indices, and reading the parts that they choose: `x[i]`, `x[a:b, :]`, `x[mask]`."""

from dataclasses import dataclass
from functools import singledispatch
from math import trunc
from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.base.wording import counted, sizes
from dalang.interp.tracing.checks import require
from dalang.interp.values import generic
from dalang.interp.values.arrays import Array, LabelledArray, is_traced, namespace
from dalang.interp.values.printing import describe, show
from dalang.interp.values.types import List, Record, Value, to_value, type_name

NEGATIVE_INDEX_HINT = "indices start at 0, and `end` is the last: x[end], x[end - 1]"


@dataclass(slots=True)  # a frozen one takes three times as long to make
class Span:
    """`first:last`, both included; None where a side is left out."""

    first: Value
    last: Value


WHOLE_AXIS = Span(None, None)


def resolve(index: Value, length: int, noun: str = "index") -> Any:
    """One checked index along an axis: an int, a slice, or an array of ints."""
    if type(index) is float:
        if not (0 <= index < length and index.is_integer()):
            raise _bad_index(index, length, noun)
        return trunc(index)
    if type(index) is Span:
        return slice(0, length) if index is WHOLE_AXIS else _slice(index, length, noun)
    if not isinstance(index, Array) or index.data.ndim > 1:
        hint = "use flatten(x) to make it a Vector" if isinstance(index, Array) else None
        message = f"an index must be a Number, a slice or a Vector, but this is {describe(index)}"
        raise DalangError(message, hint)
    chosen = index.data
    if chosen.dtype == bool:
        _check_mask(chosen, (length,))
        return chosen.nonzero()[0]
    xp = namespace(chosen)
    good = (chosen >= 0) & (chosen < length) & (chosen == xp.floor(chosen))
    require(good, chosen, lambda bad: _bad_index(bad, length, noun))
    return xp.where(good, chosen, length).astype(int)


def _slice(span: Span, length: int, noun: str) -> slice:
    first = 0.0 if span.first is None else span.first
    last = length - 1.0 if span.last is None else span.last
    if type(first) is not float or type(last) is not float:
        bound = last if type(first) is float else first
        raise DalangError(f"a slice's ends must be Numbers, but one is {describe(bound)}")
    whole = first.is_integer() and last.is_integer()
    # An empty slice may sit just outside the array, as `x[0:n - 1]` does when n is 0.
    if whole and -1 <= last < first and 0 <= first <= length:
        return slice(0, 0)
    if last == length:
        message = _bad_index(last, length, noun).message
        raise DalangError(message, "a slice includes both ends: x[0:n - 1] has n elements")
    return slice(resolve(first, length, noun), resolve(last, length, noun) + 1)


def _bad_index(index: float, length: int, noun: str) -> DalangError:
    if not index.is_integer():
        exact = show(index) if "." in show(index) or not np.isfinite(index) else repr(index)
        return DalangError(f"{noun} {exact} is not a whole number", "use floor(x) or round(x)")
    if index < 0:
        return DalangError(f"{noun} {show(index)} is negative", NEGATIVE_INDEX_HINT)
    valid = f"the last is {length - 1}" if length else "there are none"
    hint = "indices start at 0; append(xs, x) adds an item" if index == length > 0 else None
    return DalangError(f"{noun} {show(index)} is out of range: {valid}", hint)


def _check_mask(mask: Any, shape: tuple[int, ...]) -> None:
    if is_traced(mask):
        message = "a traced mask cannot select, because the result's size would not be known"
        raise DalangError(message, "use where(mask, a, b)")
    if mask.shape != shape:
        raise DalangError(f"the mask has size {sizes(mask.shape)}, but it must have {sizes(shape)}")


def resolved(value: Array, indices: tuple[Value, ...]) -> tuple[Any, ...]:
    """Each index as `resolve` gives it. A mask of several axes stays a mask."""
    shape, first = value.data.shape, indices[0]
    if len(indices) > len(shape):
        most = counted(len(shape), "index", "indices")
        raise DalangError(f"{describe(value)} takes {most}, but was given {len(indices)}")
    if len(indices) == 1:
        if isinstance(first, Array) and first.data.ndim > 1 and first.data.dtype == bool:
            _check_mask(first.data, shape)
            return (first.data,)
        return (resolve(first, shape[0], "row" if len(shape) == 2 else "index"),)
    if len(shape) == 2:
        return resolve(first, shape[0], "row"), resolve(indices[1], shape[1], "column")
    return tuple(map(resolve, indices, shape))


def part_shape(keys: tuple[Any, ...], shape: tuple[int, ...]) -> tuple[int, ...]:
    """The shape of the part that resolved indices stand for."""
    part: tuple[int, ...] = ()
    for key in keys:
        if type(key) is slice:
            part += (key.stop - key.start,)
        elif type(key) is not int:
            if key.ndim > 1:
                return (int(np.count_nonzero(key)),)
            part += key.shape
    return part + shape[len(keys) :]


def numpy_key(keys: tuple[Any, ...], shape: tuple[int, ...]) -> tuple[Any, ...]:
    """What NumPy must be given for resolved indices, once their part is known to fit in memory."""
    selections = 0
    for key in keys:
        if type(key) is not int and type(key) is not slice and key.ndim == 1:
            selections += 1
    if not selections:
        return keys
    check_fits(part_shape(keys, shape), "the selection")
    # In a Matrix, NumPy too gives one selection its own axis.
    unsliced = sum(type(key) is not slice for key in keys)
    return _crossed(keys) if unsliced > 1 and (selections > 1 or len(keys) > 2) else keys


def _crossed(given: tuple[Any, ...]) -> tuple[Any, ...]:
    """NumPy pairs several selections up; here each keeps an axis of its own, in order."""
    keys = [np.arange(key.start, key.stop) if isinstance(key, slice) else key for key in given]
    kept = [axis for axis, key in enumerate(keys) if getattr(key, "ndim", 0)]
    for axis in kept:
        keys[axis] = keys[axis].reshape([len(keys[axis]) if a == axis else 1 for a in kept])
    return tuple(keys)


def only_index(value: Value, indices: tuple[Value, ...]) -> Value:
    if len(indices) != 1:
        raise DalangError(f"a {type_name(value)} takes 1 index, but was given {len(indices)}")
    return indices[0]


def _field_name(value: Value, indices: tuple[Value, ...]) -> str:
    if len(indices) == 1 and isinstance(indices[0], str):
        return indices[0]
    if isinstance(value, Record):
        raise DalangError("a Record is indexed by a field's name", 'write r["name"] or r.name')
    hint = "call it with round brackets" if callable(value) else None
    raise DalangError(f"cannot index {describe(value)}", hint)


@singledispatch
def index(value: Value, indices: tuple[Value, ...]) -> Any:
    """`value[indices]`. By default, a String names a field."""
    return generic.get_field(value, _field_name(value, indices))


@singledispatch
def with_index(value: Value, indices: tuple[Value, ...], item: Value) -> Value:
    """A copy of `value` after `value[indices] = item`."""
    return generic.with_field(value, _field_name(value, indices), item)


def get_index(value: Value, *indices: Value) -> Value:
    """`value[indices]`. A part of an array is a copy, so it neither keeps nor locks the rest."""
    if isinstance(value, Array) and type(value) is not LabelledArray:  # it has a rule of its own
        data, at = value.data, indices[0]
        # One row or element, as a loop over samples takes, is felt beside `learn_one`.
        is_one = len(indices) == 1 and type(data) is np.ndarray
        if is_one and type(at) is float and 0.0 <= at < len(data) and at.is_integer():
            return data.item(trunc(at)) if data.ndim == 1 else Array(data[trunc(at)].copy())
        return _part_of_array(data, resolved(value, indices))
    if type(value) is Record:
        return generic.get_field(value, _field_name(value, indices))
    if isinstance(value, (List, str)):
        key = untraced(resolve(only_index(value, indices), len(value)))
        if type(key) is int:
            return value[key]
        if type(key) is slice:
            return type(value)(value[key])
        parts: list[Any] = list(map(value.__getitem__, key.tolist()))
        return List(parts) if isinstance(value, List) else "".join(parts)
    return to_value(index(value, indices))


def _part_of_array(data: Any, keys: tuple[Any, ...]) -> Value:
    if not {int, slice}.issuperset(map(type, keys)):
        keys = numpy_key(keys, data.shape)
        if (xp := namespace(*keys)) is not np:
            # A layer cannot raise, so there a bad index reads NaN rather than a neighbour.
            return Array(xp.asarray(data).at[keys].get(mode="fill", wrap_negative_indices=False))
    part = data[keys]
    is_view = type(part) is np.ndarray and part.base is not None
    return Array(part.copy()) if is_view else to_value(part)


def last(value: Value, axis: int) -> float:
    """`end` in an index."""
    shape = generic.shape(value)
    if axis >= len(shape):
        raise DalangError(f"`end` has no meaning here: {describe(value)} has no such axis")
    return shape[axis] - 1.0


def untraced(key: Any) -> Any:
    if is_traced(key):
        raise DalangError("a traced index can select only from an array")
    return key
