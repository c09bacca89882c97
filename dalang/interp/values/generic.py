"""Operations that mean something for many types: fields, size and iteration.

A chapter of builtins registers its own types here, with `indexing.index` and
`indexing.with_index`, with `printing.show` and with `values.equal`. An implementation is given
script values, and may give back plain Python ones. None may change its argument.
"""

from collections.abc import Iterable, Iterator
from functools import singledispatch
from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.wording import did_you_mean, suggest
from dalang.interp.diagnostics import hints
from dalang.interp.values.arrays import Array, is_traced, wrap
from dalang.interp.values.printing import describe, with_article
from dalang.interp.values.types import List, Module, Record, Stream, Value, to_value, type_name


class NoSuchField(DalangError):
    """It keeps the field's name, since a builtin of that name makes a better hint."""

    name = ""
    is_misspelt = False


@singledispatch
def field_names(value: Value) -> Iterable[str]:
    """The names that may follow `value.`."""
    return ()


@singledispatch
def field(value: Value, name: str) -> Any:
    """`value.name`, for a name among `field_names(value)`."""
    raise no_such_field(value, name)


@singledispatch
def with_field(value: Value, name: str, item: Value) -> Value:
    """A copy of `value` after `value.name = item`."""
    raise DalangError(f"cannot set a field of {with_article(type_name(value))}")


def get_field(value: Value, name: str) -> Value:
    if type(value) is Record and name in value:
        return value[name]
    if name not in field_names(value):
        raise no_such_field(value, name)
    return to_value(field(value, name))


def no_such_field(value: Value, name: str) -> DalangError:
    owner = "none" if value is None else f"this {type_name(value)}"
    hint = hints.NAMES.get(name) if name == "T" else suggest(name, field_names(value), "fields")
    error = NoSuchField(f"{owner} has no field `{name}`", hint)
    error.name, error.is_misspelt = name, did_you_mean(name, field_names(value)) is not None
    return error


field_names.register(Record, lambda value: value.keys())
field_names.register(Module, lambda value: value.variables.keys())
field.register(Module, lambda value, name: value.variables[name])
with_field.register(Record, lambda value, name, item: Record({**value, name: item}))


@singledispatch
def shape(value: Value) -> tuple[int, ...]:
    """The size along each axis that can be indexed."""
    raise DalangError(f"{describe(value)} has no size")


shape.register(Array, lambda value: value.data.shape)
for _scalar in (float, bool):
    shape.register(_scalar, lambda value: ())
for _sequence in (List, Record, str):
    shape.register(_sequence, lambda value: (len(value),))


@singledispatch
def items(value: Value) -> Iterable[Any]:
    """What `for … in` takes from a value."""
    hints = {"Number": "to count, write `0 to n - 1`", "Record": "use keys(r) or values(r)"}
    raise DalangError(f"cannot loop over {describe(value)}", hints.get(type_name(value)))


items.register(Stream, lambda value: value.items)


@items.register(Array)
def _(value: Array) -> Iterable[Value]:
    data = value.data
    if data.ndim == 0:
        return items.dispatch(object)(value)
    if is_traced(data):
        return map(wrap, data)
    if data.ndim == 1:
        return data.data  # type: ignore[no-any-return]
    # A row is copied, so that keeping one does not keep, or lock, the whole array.
    return map(Array, map(np.ndarray.copy, data))


def iterate(value: Value) -> Iterator[Value]:
    if isinstance(value, (List, str)):
        return iter(value)
    return iter(items(value)) if isinstance(value, Array) else map(to_value, items(value))


def item_count(builtin: str, xs: Value) -> int:
    """How many items `xs` has, for a builtin that needs a run of them."""
    if xs is None or isinstance(xs, Record) or not (sizes := shape(xs)):
        hint = "use keys(r) or values(r)" if isinstance(xs, Record) else None
        raise DalangError(f"`{builtin}` needs a run of items, but was given {describe(xs)}", hint)
    return sizes[0]
