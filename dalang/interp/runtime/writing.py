"""Replacing parts of an array, a List or a String: `x[a:b, :] = y`, `x[mask] = y`."""

from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.wording import counted, sizes
from dalang.interp.runtime.indexing import (
    numpy_key,
    only_index,
    part_shape,
    resolve,
    resolved,
    untraced,
    with_index,
)
from dalang.interp.values import generic
from dalang.interp.values.arrays import FLOAT, Array, is_traced, namespace, unwrap
from dalang.interp.values.printing import describe
from dalang.interp.values.types import List, Value


def write_array(value: Array, indices: tuple[Value, ...], item: Value, unshared: bool) -> Array:
    """`with_index` for an array, in place if `unshared` says that only the caller holds it."""
    in_place = unshared and value.owns_its_data()
    data, new, keys = value.data, unwrap(item), resolved(value, indices)
    key = numpy_key(keys, data.shape)
    if new is None:
        hint = "a List can hold any value" if not isinstance(item, List) else "use vector(list)"
        raise DalangError(f"an array holds Numbers or Bools, but this is {describe(item)}", hint)
    if isinstance(item, Array) and new.ndim and new.shape != (part := part_shape(keys, data.shape)):
        new = _fitted(item, part)
    is_bool = data.dtype is not FLOAT and data.dtype == bool
    stays_bool = is_bool and (isinstance(new, bool) or getattr(new, "dtype", None) == np.bool_)
    dtype = bool if stays_bool else float
    xp = namespace(data, new, *key)
    if xp is not np:
        written = xp.asarray(data, dtype).at[key].set(new)
        for part, length in zip(key, data.shape, strict=False):
            if is_traced(part) and not stays_bool:  # a layer cannot raise for a bad index
                written = xp.where((part < length).all(), written, np.nan)
        return Array(written)
    if not in_place or is_bool != stays_bool:
        value = Array(data := np.array(data, dtype, order="C"))
    data[key] = new
    return value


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


def write_list(value: List, indices: tuple[Value, ...], item: Value, unshared: bool) -> List:
    """`with_index` for a List, in place if `unshared`."""
    key = untraced(resolve(only_index(value, indices), len(value)))
    places = range(len(value))[key] if isinstance(key, slice) else np.ravel(key).tolist()
    several = isinstance(item, List | Array) and not isinstance(key, int)
    parts = list(generic.iterate(item)) if several else [item] * len(places)
    if len(parts) != len(places):
        raise DalangError(f"cannot put {describe(item)} into {counted(len(places), 'place')}")
    changed = value if unshared else List(value)
    if isinstance(key, slice):
        changed[key] = parts
    else:
        for place, part in zip(places, parts, strict=True):
            changed[place] = part
    return changed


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
    return "".join(write_list(List(value), indices, item if len(item) == 1 else List(item), True))
