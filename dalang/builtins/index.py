"""What is known of each builtin without its code, so that only a call imports its file."""

import collections.abc
import inspect
import types
import typing
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np

from dalang.builtins import constant_checks
from dalang.interp.binding.parameters import Check, Elements, Numeric, Operand, accepts
from dalang.interp.binding.registry import REGISTRY, Builtin
from dalang.interp.binding.signatures import Parameter, Signature
from dalang.interp.tracing.traced import Traced
from dalang.interp.values.arrays import Array
from dalang.interp.values.types import TYPE_NAMES, List, Record, Value, type_name

ANY = "any"
"""Among an entry's `subjects`, it stands for every type."""

_ARRAY_NOTES = [typing.get_args(annotation)[1] for annotation in (Elements, Numeric, Operand)]
_TYPES_TAKEN: dict[Any, str] = {
    **dict.fromkeys((Any, object, Value), ANY),
    **dict.fromkeys((list, tuple, collections.abc.Sequence), "List"),
    **dict.fromkeys((dict, collections.abc.Mapping), "Record"),
    **dict.fromkeys((Traced, collections.abc.Callable), "Function"),
}
_ARRAYS = {"Vector", "Matrix", "Array"}
_SAMPLES: list[Value] = [
    *(Array(np.full(shape, x)) for shape in ((2,), (2, 2), (2, 2, 3)) for x in (1.0, True)),
    *(0.5, 1.0, 10.0, True, "text", List([1.0, 1.0]), List(["a", "b"]), Record(a=1.0)),
]


@dataclass(frozen=True)
class Entry:
    """One builtin, as help, completion and the Python methods see it."""

    module: str
    chapter: str
    must_use: bool
    parameters: list[dict[str, Any]]
    """The fields of each Parameter."""
    takes: dict[str, str]
    """For each parameter, the words for what it accepts."""
    options: dict[str, list[str]]
    """For a parameter that takes one of a few Strings, those Strings."""
    verdicts: dict[str, str]
    """For each parameter of a standard builtin, as `constant_checks.verdicts` gives them."""
    subjects: list[str]
    """The types that the first parameter is made for."""
    docstring: str


class Announced(Builtin):
    """A standard builtin that is known by its entry, until its code is needed."""

    def __init__(self, name: str, entry: Entry, importer: Callable[[], None]) -> None:
        self.entry, self._importer = entry, importer
        self.must_use, self.is_standard = entry.must_use, True
        self._take_name(name)

    @cached_property
    def signature(self) -> Signature:
        return Signature(self.name, tuple(Parameter(**fields) for fields in self.entry.parameters))

    @cached_property
    def body(self) -> Callable[..., Any]:  # type: ignore[override]
        return self._declared().body

    def check_constant(self, name: str, constant: Value) -> None:
        is_option = constant in self.entry.options.get(name, ())
        if not (is_option or constant_checks.passes(constant, self.entry.verdicts[name])):
            super().check_constant(name, constant)

    def _declared(self) -> Builtin:
        self._importer()  # always, since it waits for another thread that is halfway through
        return REGISTRY.declared[self.name]


def entry_of(builtin: Builtin) -> Entry:
    if isinstance(builtin, Announced):
        return builtin.entry
    is_standard = REGISTRY.declared.get(builtin.name) is builtin
    hints = typing.get_type_hints(builtin.body, include_extras=True)
    annotations = {p.name: hints.get(p.name, object) for p in builtin.signature.parameters}
    return Entry(
        builtin.body.__module__,
        builtin.chapter,
        builtin.must_use,
        [vars(parameter) for parameter in builtin.signature.parameters],
        {name: expected.description for name, expected in builtin.accepts.items()},
        {name: found for name, hint in annotations.items() if (found := _options(hint))},
        {name: constant_checks.verdicts(x) for name, x in builtin.accepts.items() if is_standard},
        sorted(_subjects(next(iter(annotations.values()), None))),
        inspect.getdoc(builtin.body) or "",
    )


def _options(annotation: Any) -> list[str]:
    arguments = typing.get_args(annotation)
    if typing.get_origin(annotation) is Literal:
        return list(arguments)
    return [option for argument in arguments for option in _options(argument)]


def _subjects(annotation: Any) -> set[str]:
    """The types that an annotation names. Its Checks are code, so samples are put to them."""
    named = _types_taken(annotation)
    notes = typing.get_args(annotation)[1:] if typing.get_origin(annotation) is Annotated else ()
    if not any(isinstance(note, Check) for note in notes):
        return named
    expected = accepts(annotation)
    passing = {type_name(x) for x in _SAMPLES if constant_checks.is_accepted(expected, x)}
    if ANY in named:
        return passing | (named - {ANY})
    if "Bool" in passing and "Number" in named - passing:
        named.add("Bool")
    return named - ({"Number", *_ARRAYS} - passing)


def _types_taken(annotation: Any) -> set[str]:
    """`Annotated[Value, Table]` takes any value, but is made for a Table."""
    origin, arguments = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if origin is np.ndarray or (origin is Annotated and arguments[1] in _ARRAY_NOTES):
        return {"Number", *_ARRAYS}
    if origin in (list, tuple) and arguments and _is_numeric(arguments[0]):
        return {"List", "Vector"}
    if origin in (Annotated, typing.Union, types.UnionType):
        return set().union(*map(_types_taken, arguments))
    if hasattr(origin, "__value__"):  # made by a `type` statement, as NumPy's NDArray may be
        return _types_taken(origin.__value__)
    name = _TYPES_TAKEN.get(origin) or TYPE_NAMES.get(origin)
    return {name} if name else set()


def _is_numeric(item: Any) -> bool:
    """Whether a List of such items is one of Numbers, for which a Vector may stand."""
    base = typing.get_args(item)[0] if typing.get_origin(item) is Annotated else item
    return base in (int, float)
