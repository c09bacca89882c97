"""What each annotation on a builtin accepts, and what the body is then given.

| annotation | accepts | the body gets |
| --- | --- | --- |
| `float`, `int`, `bool`, `str`, `None` | that value; `int` a whole Number | the same |
| `Literal["a", "b"]` | one of these strings | a str |
| `Path` | a String, if the engine may use files | a Path |
| `list[T]`, `tuple[A, B]` | a List or a Vector | converted items |
| `dict[str, T]` | a Record | converted fields |
| `A \\| B` | the first that fits | |
| `Annotated[T, Check(…)]` | a T that passes the check | |
| `Traced` | a Function | it, frozen and callable on JAX arrays |
| `Value`, `Function`, a registered class | | the script's value itself |
| `object`, or none | anything | plain Python values |

The array annotations and the common checks are defined below. A body never writes to an array.
"""

import collections.abc
import math
import re
import types
import typing
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dalang.base.files import named_path
from dalang.base.wording import did_you_mean, listing
from dalang.interp.binding.context import context
from dalang.interp.runtime.literals import collected
from dalang.interp.tracing.traced import Traced
from dalang.interp.values.arrays import Array, as_numbers, unwrap
from dalang.interp.values.printing import describe, show_quoted, with_article
from dalang.interp.values.types import TYPE_NAMES, UNCONVERTED, List, Record, Value, to_python


class Mismatch(Exception):
    """A value does not fit an annotation. The binder words the error."""

    def __init__(self, found: str | None = None, hint: str | None = None) -> None:
        self.found = found
        self.hint = hint


@dataclass(frozen=True)
class Accepts:
    """A conversion, with the words for what it takes. It may stand in `Annotated`."""

    description: str
    convert: Callable[[Value], Any]


@dataclass(frozen=True)
class Check:
    """A condition on the converted value, with the words for what passes."""

    description: str
    passes: Callable[[Any], bool]


def _elements(value: Value) -> Any:
    data = unwrap(value)
    if data is None and isinstance(value, List):
        data = unwrap(collected(value))
    if data is None:
        table = TYPE_NAMES.get(type(value)) == "Table"
        raise Mismatch(hint="to_matrix(table) gives a Table's numbers" if table else None)
    return np.asarray(data) if isinstance(data, (float, bool)) else data


def _numeric(value: Value) -> Any:
    return as_numbers(_elements(value))


def _operand(value: Value) -> Any:
    return value if type(value) is float else _numeric(value)


def _floats(value: Value) -> Any:
    data = _elements(value)
    if type(data) is not np.ndarray:
        raise Mismatch(hint="this builtin cannot be used on traced values")
    return data if data.dtype.kind == "f" else data.astype(float)


Elements: TypeAlias = Annotated[Any, Accepts("a Number or an array", _elements)]
"""A NumPy or traced array, with no axes for a Number. Use it with `arrays.namespace`."""
Numeric: TypeAlias = Annotated[Any, Accepts("a Number or an array", _numeric)]
"""As `Elements`, with Bools turned into 0 and 1."""
Operand: TypeAlias = Annotated[Any, Accepts("a Number or an array", _operand)]
"""As `Numeric`, but a Number stays a float, for what a loop may call on each turn."""
Floats: TypeAlias = Annotated[NDArray[np.float64], Accepts("a Number or an array", _floats)]
"""A NumPy array of 64-bit floats, never a traced one."""
Vector: TypeAlias = Annotated[Floats, Check("a Vector", lambda x: x.ndim == 1)]
Matrix: TypeAlias = Annotated[Floats, Check("a Matrix", lambda x: x.ndim == 2)]

Size: TypeAlias = Annotated[int, Check("a whole number, 0 or more", lambda n: n >= 0)]
Count: TypeAlias = Annotated[int, Check("a whole number, 1 or more", lambda n: n >= 1)]
Finite: TypeAlias = Annotated[float, Check("a finite Number", math.isfinite)]
Positive: TypeAlias = Annotated[float, Check("a Number above 0", lambda x: 0 < x < math.inf)]
NonNegative: TypeAlias = Annotated[float, Check("a Number, 0 or more", lambda x: 0 <= x < math.inf)]
Share: TypeAlias = Annotated[float, Check("a Number from 0 to below 1", lambda x: 0 <= x < 1)]


HOST_ANNOTATIONS: list[Callable[[Any], Accepts | None]] = []
"""For the classes that only a host's builtins are annotated with: each knows some of them."""


def accepts(annotation: Any) -> Accepts:
    """The conversion that an annotation stands for."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        return _annotated(arguments[0], arguments[1:])
    if origin in (typing.Union, types.UnionType):
        return _either([accepts(option) for option in arguments])
    if origin is Literal:
        return _one_of(arguments)
    container = origin or annotation
    if hasattr(container, "__value__"):  # made by a `type` statement, as NumPy's NDArray may be
        return accepts(container.__value__)
    if container in (list, collections.abc.Sequence) or arguments[-1:] == (...,):
        return _list_of(accepts(arguments[0] if arguments else object))
    if container is tuple:
        return _tuple_of([accepts(item) for item in arguments])
    if container in (dict, collections.abc.Mapping):
        return _record_of(accepts(arguments[1] if arguments else object))
    if container is collections.abc.Callable:
        return _instance_of(types.FunctionType)
    if container in _SIMPLE:
        return _SIMPLE[container]
    if container in TYPE_NAMES:
        return _instance_of(container)
    for meaning_of in HOST_ANNOTATIONS:
        if found := meaning_of(container):
            return found
    raise TypeError(f"a builtin's parameter cannot be annotated {annotation!r}")


def _instance_of(cls: type) -> Accepts:
    def convert(value: Value) -> Any:
        if type(value) is not cls:
            raise Mismatch
        return value

    return Accepts("true or false" if cls is bool else with_article(TYPE_NAMES[cls]), convert)


def _whole(value: Value) -> int:
    if type(value) is not float or not value.is_integer():
        raise Mismatch
    return math.trunc(value)


def _path(value: Value) -> Path:
    if type(value) is not str or not value or "\0" in value:
        raise Mismatch
    context().require_files()
    return named_path(value)


def _traced(value: Value) -> Traced:
    if type(value) is not types.FunctionType:
        raise Mismatch
    return Traced(value)


ANY_VALUE = Accepts("any value", lambda value: value)
_SIMPLE: dict[Any, Accepts] = {
    Any: ANY_VALUE,
    object: Accepts("any value", to_python),
    int: Accepts("a whole number", _whole),
    Path: Accepts("a path", _path),
    Traced: Accepts("a Function", _traced),
    np.ndarray: Accepts("a Number or an array", _floats),
}


def _annotated(base: Any, notes: tuple[Any, ...]) -> Accepts:
    own = [note for note in notes if isinstance(note, Accepts)]
    checks = [note for note in notes if isinstance(note, Check)]
    inner = own[-1] if own else ANY_VALUE if UNCONVERTED in notes else accepts(base)
    if not checks:
        return inner

    def convert(value: Value) -> Any:
        converted = inner.convert(value)
        for check in checks:
            if not check.passes(converted):
                raise Mismatch
        return converted

    return Accepts(checks[-1].description, convert)


def _either(options: list[Accepts]) -> Accepts:
    def convert(value: Value) -> Any:
        found = hint = None
        for option in options:
            try:
                return option.convert(value)
            except Mismatch as mismatch:
                found, hint = found or mismatch.found, hint or mismatch.hint
        raise Mismatch(found, hint)

    texts = [text for text in dict.fromkeys(o.description for o in options) if text != "none"]
    if len(texts) > 1:
        texts = ["a Bool" if text == "true or false" else text for text in texts]
    # Commas would run into an option's own commas and alternatives.
    if len(texts) > 1 and any(re.search(", | or ", without_items(text)) for text in texts):
        return Accepts("; ".join([*texts[:-1], f"or {texts[-1]}"]), convert)
    return Accepts(listing(texts, "or"), convert)


def without_items(description: str) -> str:
    """A description, less what it says of the items inside a List or Record."""
    return re.sub(r" \(each [^()]*\)", "", description)


def _one_of(choices: tuple[str, ...]) -> Accepts:
    def convert(value: Value) -> str:
        if type(value) is not str:
            raise Mismatch
        if value not in choices:
            raise Mismatch(hint=did_you_mean(value, choices))
        return value

    return Accepts(listing(map(show_quoted, choices), "or", limit=20), convert)


def _sequence(value: Value) -> list[Value]:
    if isinstance(value, Array) and type(value.data) is np.ndarray and value.data.ndim == 1:
        return value.data.tolist()  # type: ignore[no-any-return]
    if not isinstance(value, List):
        raise Mismatch
    return value


def _part(expected: Accepts, item: Value) -> Any:
    try:
        return expected.convert(item)
    except Mismatch as mismatch:
        raise Mismatch(f"holds {describe(item)}", mismatch.hint) from None


def _list_of(item: Accepts) -> Accepts:
    description = (
        "a List" if item.description == "any value" else f"a List (each item {item.description})"
    )

    return Accepts(description, lambda value: [_part(item, x) for x in _sequence(value)])


def _tuple_of(parts: list[Accepts]) -> Accepts:
    def convert(value: Value) -> tuple[Any, ...]:
        if len(given := _sequence(value)) != len(parts):
            raise Mismatch
        return tuple(map(_part, parts, given))

    return Accepts(f"a List of {len(parts)} items", convert)


def _record_of(item: Accepts) -> Accepts:
    def convert(value: Value) -> dict[str, Any]:
        if not isinstance(value, Record):
            raise Mismatch
        return {name: _part(item, x) for name, x in value.items()}

    description = (
        "a Record"
        if item.description == "any value"
        else f"a Record (each field {item.description})"
    )
    return Accepts(description, convert)
