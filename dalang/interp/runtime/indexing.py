"""Checking indices, and reading the parts that they choose: `x[i]`, `x[a:b, :]`, `x[mask]`."""

from dataclasses import dataclass
from functools import singledispatch
from math import inf, trunc
from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.base.wording import counted, sizes
from dalang.interp.tracing.checks import require
from dalang.interp.values import generic
from dalang.interp.values.arrays import Array, is_traced, namespace, wrap
from dalang.interp.values.printing import describe, show
from dalang.interp.values.types import List, Record, Value, to_value, type_name

NEGATIVE_INDEX_HINT = "indices start at 0, and `end` is the last: x[end], x[end - 1]"


@dataclass(slots=True)  # a frozen one takes three times as long to make
class Span:
    """`first:last`, both included; None where a side is left out."""

    first: Value
    last: Value


_NOT_SELECTIONS = frozenset({float, Span})
_KNOWN_KEYS = frozenset({int, slice, np.ndarray})
_WORTH_SHARING = 4096  # elements


def resolve(index: Value, length: int, noun: str = "index") -> Any:
    """One checked index along an axis: an int, a slice, or an array of ints."""
    if type(index) is float:
        if not (0 <= index < length and index.is_integer()):
            raise _bad_index(index, length, noun)
        return trunc(index)
    if type(index) is Span:
        first, last = index.first, index.last
        return plain_slice(first, last, length) or _empty_span(first, last, length, noun)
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
        unsigned = places.view(np.uintp)  # makes a negative place a huge one
        if unsigned[unsigned.argmax()] < length and not np.count_nonzero(places != chosen):
            return places
    good = (chosen >= 0) & (chosen < length) & (chosen == xp.floor(chosen))
    require(good, chosen, lambda bad: _bad_index(bad, length, noun))
    return xp.where(good, chosen, length).astype(int)


def plain_slice(first: Value, last: Value, length: int) -> slice | None:
    """The slice for `first:last`, if both are positions, in order, or left out."""
    if first is None:
        if last is None:
            return slice(0, length)
        first = 0.0
    elif last is None:
        last = length - 1.0
    if type(first) is type(last) is float and 0.0 <= first <= last < length:
        start, end = trunc(first), trunc(last)
        if start == first and end == last:
            return slice(start, end + 1)
    return None


def _empty_span(first: Value, last: Value, length: int, noun: str) -> slice:
    """The slice for ends that enclose nothing; any other fault in them is raised."""
    first, last = 0.0 if first is None else first, length - 1.0 if last is None else last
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
    if type(mask) is not np.ndarray and is_traced(mask):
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
    selections = unsliced = 0
    for key in keys:
        if type(key) is not slice:
            unsliced += 1
            selections += type(key) is not int and key.ndim == 1
    if selections and len(shape) > 1:  # a Vector's part is no larger than its index
        check_fits(part_shape(keys, shape), "the selection")
    # In a Matrix, NumPy too gives one selection its own axis.
    if selections and unsliced > 1 and (selections > 1 or len(keys) > 2):
        return tuple(_crossed(list(keys)))
    return keys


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
    kind = type(value)
    if kind is Array:
        return _index_array(value, indices)
    if kind is str or kind is List:
        return _index_sequence(value, indices)
    return to_value(index(value, indices))


@index.register(Array)
def _index_array(value: Array, indices: tuple[Value, ...]) -> Value:
    data, keys = value.data, resolved(value, indices)
    for given in indices:
        if type(given) not in _NOT_SELECTIONS:
            return _selected(data, keys)
    return detached(data[keys])


def detached(part: Any) -> Value:
    """The value of what ints and slices have picked from an array."""
    if type(part) is not np.ndarray:
        return wrap(part)
    # A view keeps the whole array alive, and makes the next write to it copy it. That costs little
    # more than copying the part would, if the part is half of the array or more.
    is_most = part.size >= _WORTH_SHARING and 2 * part.nbytes >= getattr(part.base, "nbytes", inf)
    return Array(part if is_most and part.flags.c_contiguous else part.copy())


def _selected(data: Any, keys: tuple[Any, ...]) -> Value:
    key = numpy_key(keys, data.shape)
    if not _KNOWN_KEYS.issuperset(map(type, key)):
        # A layer cannot raise, so there a bad index reads NaN rather than a neighbour.
        data = namespace(*[part for part in key if type(part) is not slice]).asarray(data)
        return Array(data.at[key].get(mode="fill", wrap_negative_indices=False))
    if type(data) is not np.ndarray:
        return wrap(data[key])
    # `take` is several times quicker, but would first copy an array that is not in one piece.
    if data.flags.c_contiguous and (axis := _only_axis(keys, data.shape)) is not None:
        return Array(data.take(keys[axis], axis))
    part = data[key]
    return Array(part if part.base is None else part.copy())


def _only_axis(keys: tuple[Any, ...], shape: tuple[int, ...]) -> int | None:
    """The axis of a selection, if every other axis is kept whole."""
    found = None
    for axis, key in enumerate(keys):
        if type(key) is np.ndarray and key.ndim == 1 and found is None:
            found = axis
        elif type(key) is not slice or key.stop - key.start != shape[axis]:
            return None
    return found


@index.register(List)
@index.register(str)
def _index_sequence(value: List | str, indices: tuple[Value, ...]) -> Value:
    key = resolve(only_index(value, indices), len(value))
    if type(key) is int:
        return value[key]
    if type(key) is slice:
        return value[key] if type(value) is str else List(value[key])
    places = untraced(key)
    if type(value) is str:
        return "".join([value[place] for place in places.tolist()])
    if 2 * len(places) > len(value) > 200:  # NumPy then gathers in half the time, copy included
        return List(np.fromiter(value, object, len(value)).take(places).tolist())
    return List(map(value.__getitem__, places.tolist()))


def untraced(key: Any) -> Any:
    if is_traced(key):
        raise DalangError("a traced index can select only from an array")
    return key
