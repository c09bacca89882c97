"""Checking indices, and reading the parts that they choose: `x[i]`, `x[a:b, :]`, `x[mask]`."""

from dataclasses import dataclass
from functools import singledispatch
from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.base.wording import counted, sizes
from dalang.interp import generic
from dalang.interp.arrays import Array, is_traced, namespace, wrap
from dalang.interp.printing import describe, show
from dalang.interp.values import List, Record, Value, to_value, type_name

NEGATIVE_INDEX_HINT = "indices start at 0, and `end` is the last: x[end], x[end - 1]"


@dataclass(slots=True)  # a frozen one takes three times as long to make
class Span:
    """`first:last`, both included; None where a side is left out."""

    first: Value
    last: Value


_NOT_SELECTIONS = frozenset({float, Span})
_KNOWN_KEYS = (int, slice, np.ndarray)


def resolve(index: Value, length: int, noun: str = "index") -> Any:
    """One checked index along an axis: an int, a slice, or an array of ints."""
    if type(index) is float:
        if not (0 <= index < length and index.is_integer()):
            raise _bad_index(index, length, noun)
        return int(index)
    if type(index) is Span:
        return _resolve_span(index, length, noun)
    if not isinstance(index, Array) or index.data.ndim > 1:
        hint = "use flatten(x) to make it a Vector" if isinstance(index, Array) else None
        message = f"an index must be a Number, a slice or a Vector, but this is {describe(index)}"
        raise DalangError(message, hint)
    chosen = index.data
    if chosen.dtype == bool:
        _check_mask(chosen, (length,))
        return chosen.nonzero()[0]
    xp = namespace(chosen)
    if xp is np and chosen.size:
        places = chosen.astype(np.intp)
        # Read as unsigned, a negative place is a huge one.
        if places.view(np.uintp).max() < length and not np.count_nonzero(places != chosen):
            return places
    good = (chosen >= 0) & (chosen < length) & (chosen == xp.floor(chosen))
    if xp is np and not good.all():
        raise _bad_index(float(chosen[~good][0]), length, noun)
    return xp.where(good, chosen, length).astype(int)


def _resolve_span(span: Span, length: int, noun: str) -> slice:
    first = 0.0 if span.first is None else span.first
    last = length - 1.0 if span.last is None else span.last
    if type(first) is not float or type(last) is not float:
        bound = last if type(first) is float else first
        raise DalangError(f"a slice's ends must be Numbers, but one is {describe(bound)}")
    whole = first.is_integer() and last.is_integer()
    if whole and 0 <= first <= last < length:
        return slice(int(first), int(last) + 1)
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


def only_numbers_and_slices(data: Any, indices: tuple[Value, ...]) -> bool:
    return len(indices) <= data.ndim and _NOT_SELECTIONS.issuperset(map(type, indices))


def resolved(indices: tuple[Value, ...], shape: tuple[int, ...]) -> tuple[Any, ...]:
    if len(indices) == 1:
        return (resolve(indices[0], shape[0], "row" if len(shape) == 2 else "index"),)
    nouns = ("row", "column") if len(shape) == 2 else ("index",) * len(shape)
    return tuple(map(resolve, indices, shape, nouns))


def array_key(value: Array, indices: tuple[Value, ...]) -> tuple[Any, tuple[int, ...]]:
    """The NumPy index for these indices, and the shape of the part that it stands for."""
    shape = value.data.shape
    if len(indices) > len(shape):
        most = counted(len(shape), "index", "indices")
        raise DalangError(f"{describe(value)} takes {most}, but was given {len(indices)}")
    first = indices[0]
    if (
        len(indices) == 1
        and isinstance(first, Array)
        and first.data.ndim > 1
        and first.data.dtype == bool
    ):
        _check_mask(first.data, shape)
        return (first.data,), (int(first.data.sum()),)
    keys = list(resolved(indices, shape))
    part = [
        key.stop - key.start if isinstance(key, slice) else len(key)
        for key in keys
        if isinstance(key, slice) or (type(key) is not int and key.ndim)
    ] + list(shape[len(keys) :])
    selections = sum(getattr(key, "ndim", 0) for key in keys)
    if selections:
        check_fits(part, "the selection")
    if selections and sum(not isinstance(key, slice) for key in keys) > 1:
        keys = _crossed(keys)
    return tuple(keys), tuple(part)


def _crossed(keys: list[Any]) -> list[Any]:
    """NumPy pairs several selections up; here each keeps an axis of its own, in order."""
    keys = [np.arange(key.start, key.stop) if isinstance(key, slice) else key for key in keys]
    kept = [axis for axis, key in enumerate(keys) if getattr(key, "ndim", 0)]
    for axis in kept:
        keys[axis] = keys[axis].reshape([len(keys[axis]) if a == axis else 1 for a in kept])
    return keys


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
    return _index_array(value, indices) if type(value) is Array else to_value(index(value, indices))


@index.register(Array)
def _index_array(value: Array, indices: tuple[Value, ...]) -> Value:
    data = value.data
    if only_numbers_and_slices(data, indices):
        key = resolved(indices, data.shape)
    else:
        key, _ = array_key(value, indices)
        if traced := [part for part in key if type(part) not in _KNOWN_KEYS]:
            # A traced index cannot be checked, so a bad one reads NaN rather than a neighbour.
            data = namespace(*traced).asarray(data)
            return Array(data.at[key].get(mode="fill", wrap_negative_indices=False))
    part = data[key]
    # A live view would make every later write to the array copy all of it.
    return wrap(part.copy() if isinstance(part, np.ndarray) and part.base is not None else part)


@index.register(List)
@index.register(str)
def _(value: List | str, indices: tuple[Value, ...]) -> Value:
    key = untraced(resolve(only_index(value, indices), len(value)))
    if isinstance(key, int):
        return value[key]
    if isinstance(key, slice):
        return value[key] if isinstance(value, str) else List(value[key])
    chosen = [value[i] for i in key.tolist()]
    return "".join(chosen) if isinstance(value, str) else List(chosen)


def untraced(key: Any) -> Any:
    if is_traced(key):
        raise DalangError("a traced index can select only from an array")
    return key
