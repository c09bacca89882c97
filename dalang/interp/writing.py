"""Replacing parts of an array, a List or a String: `x[a:b, :] = y`, `x[mask] = y`."""

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.wording import counted, sizes
from dalang.interp import generic
from dalang.interp.arrays import FLOAT, Array, is_traced, namespace, unwrap
from dalang.interp.indexing import (
    array_key,
    only_index,
    only_numbers_and_slices,
    resolve,
    resolved,
    untraced,
    with_index,
)
from dalang.interp.printing import describe
from dalang.interp.values import List, Value


def write_array(value: Array, indices: tuple[Value, ...], item: Value, unshared: bool) -> Array:
    """`with_index` for an array, in place if `unshared` says that only the caller holds it."""
    in_place = unshared and value.owns_its_data()
    new = unwrap(item)
    if in_place and value.data.dtype is FLOAT and only_numbers_and_slices(value.data, indices):
        place = value.data[(*resolved(indices, value.data.shape), ...)]
        if type(new) is float or (type(new) is np.ndarray and new.shape == place.shape):
            place[...] = new
            return value
    key, part = array_key(value, indices)
    if new is None:
        hint = "a List can hold any value" if not isinstance(item, List) else "use vector(list)"
        raise DalangError(f"an array holds Numbers or Bools, but this is {describe(item)}", hint)
    given = np.shape(new)
    if given and [n for n in given if n != 1] == [n for n in part if n != 1]:
        new = new.reshape(part)  # a column may fill a Vector's place, and the reverse
    elif len(given) > len(part) or any(
        m not in (1, n) for m, n in zip(given[::-1], part[::-1], strict=False)
    ):
        room = f"a place of size {sizes(part)}" if part else "one element"
        raise DalangError(f"cannot put {describe(item)} into {room}")
    data = value.data
    stays_bool = data.dtype == bool and (
        isinstance(new, bool) or getattr(new, "dtype", None) == np.bool_
    )
    dtype = bool if stays_bool else float
    xp = namespace(data, new, *filter(is_traced, key))
    if xp is not np:
        return Array(xp.asarray(data, dtype).at[key].set(new))
    if not in_place or data.dtype != dtype:
        value = Array(np.array(data, dtype, order="C"))
    value.data[key] = new
    return value


def write_list(value: List, indices: tuple[Value, ...], item: Value, unshared: bool) -> List:
    """`with_index` for a List, in place if `unshared`."""
    key = untraced(resolve(only_index(value, indices), len(value)))
    if isinstance(key, int):
        places, parts = [key], [item]
    else:
        places = list(range(len(value))[key]) if isinstance(key, slice) else key.tolist()
        several = isinstance(item, List | Array)
        parts = list(generic.iterate(item)) if several else [item] * len(places)
    if len(parts) != len(places):
        raise DalangError(f"cannot put {describe(item)} into {counted(len(places), 'place')}")
    changed = value if unshared else List(value)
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
