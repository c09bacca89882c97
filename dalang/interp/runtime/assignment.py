"""Assigning into a value, and appending to one, without changing what other variables see.

Compiled code passes `unshared` when its variable is the value's only holder, which it learns from
the reference count. The change is then made in place, so filling in a loop takes linear time.
"""

from collections.abc import Callable, Iterator
from functools import singledispatch
from sys import getrefcount

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.wording import counted
from dalang.interp.runtime import indexing, writing
from dalang.interp.runtime.elements import NOT_PLAIN, computed_element, position
from dalang.interp.values import generic
from dalang.interp.values.arrays import SOLE_REFERENCES, Array, GrowingArray, namespace, unwrap
from dalang.interp.values.printing import describe
from dalang.interp.values.types import Function, List, Record, Value, to_value

Step = str | tuple[Value, ...]
"""A field's name, or the indices between one pair of brackets."""


_OWN_TYPES = (Array, List, Record)


@singledispatch
def store_in_place(container: Value, path: tuple[Step, ...], item: Value) -> bool:
    """Lets a registered type change a value that nothing else holds. False if it did not."""
    return False


def stored(unshared: bool, container: Value, path: tuple[Step, ...], item: Value) -> Value:
    """The container after `container.a[i] = item`."""
    if len(path) == 1 and isinstance(container, _OWN_TYPES):
        return _with_part(container, path[0], item, unshared)
    return _changed(
        container,
        path[:-1],
        unshared,
        lambda part, sole: _with_part(part, path[-1], item, sole),
        lambda part, rest: store_in_place(part, (*rest, path[-1]), item),
    )


def extended(unshared: bool, container: Value, path: tuple[Step, ...], item: Value) -> Value:
    """The container after `container.a[i] = append(container.a[i], item)`."""
    if not path:
        return appended(container, item, unshared)
    return _changed(container, path, unshared, lambda part, sole: appended(part, item, sole))


def lengthened(unshared: bool, container: Value, path: tuple[Step, ...], more: str) -> Value:
    """The container after `container.a += more`."""

    def lengthen(holder: Value, sole: bool) -> Value:
        text: Value = _part(holder, path[-1])
        if type(text) is str and sole and (key := _key(holder, path[-1])) is not None:
            holder[key] = ""  # CPython grows a string in place if one local alone holds it
            try:
                text += more
            finally:
                holder[key] = text
            return holder
        return _with_part(holder, path[-1], text + more, sole)

    return _changed(container, path[:-1], unshared, lengthen)


def narrowed(
    unshared: bool, container: Value, path: tuple[Step, ...], span: indexing.Span
) -> Value:
    """The container after `container.a = container.a[first:last]`."""

    def narrow(whole: Value, sole: bool) -> Value:
        is_growing = (
            isinstance(whole, GrowingArray) and not whole.row_shape and whole.owns_its_data()
        )
        if not sole or not (is_growing or isinstance(whole, List)):
            return indexing.get_index(whole, span)
        items = whole.buffer if is_growing else whole
        kept = indexing.resolve(span, len(items))
        del items[kept.stop :], items[: kept.start]
        return whole

    return _changed(container, path, unshared, narrow)


def _changed(
    container: Value,
    path: tuple[Step, ...],
    unshared: bool,
    change: Callable[[Value, bool], Value],
    offer: Callable[[Value, tuple[Step, ...]], bool] | None = None,
) -> Value:
    """`offer` lets a registered type on the path, if it is unshared, make the change itself."""
    if offer and unshared and not isinstance(container, _OWN_TYPES) and offer(container, path):
        return container
    if not path:
        return change(container, unshared)
    step, kind = path[0], type(container)
    part = _part(container, step)
    held_directly = kind is Record or (kind is List and type(step[0]) is float)
    sole = unshared and held_directly and getrefcount(part) == SOLE_REFERENCES + 1  # and `part`
    changed = _changed(part, path[1:], sole, change, offer)
    return container if sole and changed is part else _with_part(container, step, changed, unshared)


def _part(container: Value, step: Step) -> Value:
    if isinstance(step, str):
        return generic.get_field(container, step)
    if len(step) == 1 and type(container) is not Array:
        return computed_element(container, step[0])
    return indexing.get_index(container, *step)


def _key(container: Value, step: Step) -> str | int | None:
    """Python's own key for a step, if that is a Record's field or a List's item."""
    key = step if isinstance(step, str) else step[0] if len(step) == 1 else None
    if type(container) is Record and type(key) is str:
        return key
    if type(container) is List and (at := position(key)) is not None and at < len(container):
        return at
    return None


def _with_part(container: Value, step: Step, item: Value, unshared: bool) -> Value:
    is_array = isinstance(container, Array)
    if unshared and not is_array and (key := _key(container, step)) is not None:
        container[key] = item
        return container
    if isinstance(step, str):
        return to_value(generic.with_field(container, step, item))
    if is_array:
        if (
            unshared
            and type(step[0]) is type(step[-1]) is float
            and _wrote_element(container, step, item)
        ):
            return container
        written = writing.write_array(container, step, item, unshared)
        written.open_cells()
        return written
    if isinstance(container, List):
        return writing.write_list(container, step, item, unshared)
    return to_value(indexing.with_index(container, step, item))


def _wrote_element(array: Array, indices: tuple[Value, ...], item: Value) -> bool:
    """The short way for one element, which compiled code could not take by itself."""
    if type(item) not in (float, bool) or not array.owns_its_data():
        return False
    try:
        cells = array.bool_cells if type(item) is bool else array.cells
        cells[position(indices[0]) if len(indices) == 1 else tuple(map(position, indices))] = item
    except NOT_PLAIN:
        return False
    return True


def appended(
    container: Value, item: Value, unshared: bool = False, will_grow: bool = True
) -> Value:
    """A List with one more item, a Vector with one more element, or a Matrix with one more row.

    `will_grow` makes room for more, which costs another copy.
    """
    if unshared and type(container) is GrowingArray and container.took(item):
        return container
    if isinstance(container, List):
        longer = container if unshared else List(container)
        longer.append(item)
        return longer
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
    joined = xp.concatenate([container.data, row]) if count else row
    return GrowingArray(joined) if will_grow and xp is np and row.size else Array(joined)


def unpacked(value: Value, count: int) -> list[Value]:
    """The parts for `(a, b) = value`."""
    if type(value) is List and len(value) == count:
        return value
    if not isinstance(value, List) and not (isinstance(value, Array) and value.data.ndim == 1):
        hint = "take a Record's fields by name: r.name" if isinstance(value, Record) else None
        raise DalangError(
            f"only a List or a Vector can be unpacked, but this is {describe(value)}", hint
        )
    if len(value if isinstance(value, List) else value.data) != count:
        raise DalangError(f"cannot unpack {describe(value)} into {counted(count, 'name')}")
    return list(generic.iterate(value))


def unpacking(function: Function) -> Callable[..., Iterator[list[Value]]]:
    """What stands in for `generic.zipped` once a script has its own `zip`."""
    return lambda *sources: (
        unpacked(group, len(sources)) for group in generic.iterate(function(*sources))
    )
