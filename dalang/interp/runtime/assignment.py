"""A copy of a value with a part replaced or added: `x[a:b, :] = y`, `r.a[mask] = y`, `append`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.wording import counted, sizes
from dalang.interp.runtime.indexing import (
    get_index,
    numpy_key,
    only_index,
    part_shape,
    resolve,
    resolved,
    untraced,
    with_index,
)
from dalang.interp.values import generic
from dalang.interp.values.arrays import Array, is_traced, namespace, unwrap
from dalang.interp.values.ownership import Path, owns_data, store_in_place
from dalang.interp.values.printing import describe
from dalang.interp.values.types import List, Record, Value, to_value


def stored(value: Value, path: Path, item: Value) -> Value:
    """`value` after `value.a[i] = item`."""
    if not path:
        return item

    def with_item(holder: Value) -> Value:
        if isinstance(step := path[-1], str):
            return to_value(generic.with_field(holder, step, item))
        return to_value(with_index(holder, step, item))

    return _changed(value, path[:-1], with_item)


def extended(value: Value, path: Path, item: Value) -> Value:
    """`value` after `value.a = append(value.a, item)`."""
    return _changed(value, path, lambda part: appended(part, item))


def lengthened(value: Value, path: Path, more: Value) -> Value:
    """`value` after `value.a += more`."""
    return _changed(value, path, lambda part: part + more)


def _changed(value: Value, path: Path, change: Callable[[Any], Value]) -> Value:
    if not path:
        return change(value)
    step = path[0]
    part = generic.get_field(value, step) if isinstance(step, str) else get_index(value, *step)
    return stored(value, (step,), _changed(part, path[1:], change))


def _array_write(array: Array, indices: tuple[Value, ...], item: Value) -> tuple[Any, Any, type]:
    """NumPy's key, the elements to put there, and the type of element that can hold them."""
    shape, keys = array.data.shape, resolved(array, indices)
    key = numpy_key(keys, shape)
    if type(item) is float:
        return key, item, float
    if (new := unwrap(item)) is None:
        hint = "a List can hold any value" if not isinstance(item, List) else "use vector(list)"
        raise DalangError(f"an array holds Numbers or Bools, but this is {describe(item)}", hint)
    if isinstance(item, Array):
        new = _fitted(item, part_shape(keys, shape))
    stays_bool = array.data.dtype == np.dtype(bool) == getattr(new, "dtype", type(new))
    return key, new, bool if stays_bool else float


@with_index.register(Array)
def _(array: Array, indices: tuple[Value, ...], item: Value) -> Array:
    key, new, dtype = _array_write(array, indices, item)
    if (xp := namespace(array.data, new, *key)) is np:
        written: Any = np.array(array.data, dtype, order="C")
        written[key] = new
        return Array(written)
    written = xp.asarray(array.data, dtype).at[key].set(new)
    for part, length in zip(key, array.data.shape, strict=False):
        if is_traced(part) and dtype is float:  # a layer cannot raise for a bad index
            written = xp.where((part < length).all(), written, np.nan)
    return Array(written)


@store_in_place.register(Array)
def _(array: Array, path: Path, item: Value) -> bool:
    if isinstance(path[0], str) or not owns_data(array):
        return False
    if len(path) > 1:  # `M[i][j] = x` changes a copy of the row, and puts that back
        item = stored(get_index(array, *path[0]), path[1:], item)
    key, new, dtype = _array_write(array, path[0], item)
    if array.data.dtype != dtype or namespace(new, *key) is not np:
        return False
    array.data[key] = new
    return True


def _fitted(item: Array, part: tuple[int, ...]) -> Any:
    """The item's elements, in a shape that broadcasts to `part`."""
    given = item.data.shape
    if [n for n in given if n != 1] == [n for n in part if n != 1]:
        return item.data.reshape(part)  # a column may fill a Vector's place, and the reverse
    pairs = zip(given[::-1], part[::-1], strict=False)
    if len(given) > len(part) or any(m not in (1, n) for m, n in pairs):
        room = f"a place of size {sizes(part)}" if part else "one element"
        raise DalangError(f"cannot put {describe(item)} into {room}")
    return item.data


def _put(items: List, indices: tuple[Value, ...], item: Value) -> List:
    key = untraced(resolve(only_index(items, indices), len(items)))
    places = range(len(items))[key] if isinstance(key, slice) else np.ravel(key).tolist()
    several = isinstance(item, List | Array) and not isinstance(key, int)
    parts = list(generic.iterate(item)) if several else [item] * len(places)
    if len(parts) != len(places):
        raise DalangError(f"cannot put {describe(item)} into {counted(len(places), 'place')}")
    for place, part in zip(places, parts, strict=True):
        items[place] = part
    return items


with_index.register(List, lambda items, indices, item: _put(List(items), indices, item))


@store_in_place.register(List)
def _(items: List, path: Path, item: Value) -> bool:
    if len(path) > 1 or isinstance(path[0], str):
        return False
    _put(items, path[0], item)
    return True


@with_index.register(str)
def _(value: str, indices: tuple[Value, ...], item: Value) -> str:
    key = resolve(only_index(value, indices), len(value))
    if not isinstance(item, str):
        raise DalangError(f"a String holds text, but this is {describe(item)}")
    if isinstance(key, int):
        return value[:key] + item + value[key + 1 :]
    if isinstance(key, slice):
        if not key.stop and item:
            raise DalangError("cannot put text into an empty slice", "join strings with `+`")
        return value[: key.start] + item + value[key.stop :]
    return "".join(map(str, _put(List(value), indices, item if len(item) == 1 else List(item))))


def appended(container: Value, item: Value) -> Value:
    """A List with one more item, a Vector with one more element, or a Matrix with one more row."""
    if isinstance(container, List):
        return List([*container, item])
    if not isinstance(container, Array) or not container.data.ndim:
        hint = "join strings with `+`" if isinstance(container, str) else None
        raise DalangError(f"cannot append to {describe(container)}", hint)
    new, (count, *row_shape) = unwrap(item), container.data.shape
    if not row_shape and (new is None or (count == 0 and np.ndim(new))):
        return List([*generic.iterate(container), item])
    if new is None or list(getattr(new, "shape", ())) != row_shape:
        hint = "join arrays with [a, b] or [A; B]"
        raise DalangError(f"cannot append {describe(item)} to {describe(container)}", hint)
    xp = namespace(container.data, new)
    row = xp.asarray(new)[None]
    return Array(xp.concatenate([container.data, row]) if count else row)


def unpacked(value: Value, count: int) -> list[Value]:
    """The parts for `(a, b) = value`."""
    if not isinstance(value, List) and not (isinstance(value, Array) and value.data.ndim == 1):
        hint = "take a Record's fields by name: r.name" if isinstance(value, Record) else None
        raise DalangError(
            f"only a List or a Vector can be unpacked, but this is {describe(value)}", hint
        )
    if len(value if isinstance(value, List) else value.data) != count:
        raise DalangError(f"cannot unpack {describe(value)} into {counted(count, 'name')}")
    return list(generic.iterate(value))
