"""The `@builtin` decorator, the registry that it fills, and the one argument binder."""

import inspect
import sys
import typing
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar, overload

from dalang.base.errors import DalangError
from dalang.interp.binding.parameters import ANY_VALUE, Accepts, Mismatch, accepts
from dalang.interp.binding.signatures import Parameter, Signature
from dalang.interp.diagnostics.hints import MISUSED
from dalang.interp.values.printing import describe, show_quoted
from dalang.interp.values.types import TYPE_NAMES, Function, Value, to_value

Body = TypeVar("Body", bound=Callable[..., Any])
_Kind = inspect.Parameter
_Plan = list[tuple[int | None, str, Callable[[Value], Any]]]
"""The place, if it is given by position, name and conversion of each argument that needs one."""


class Builtin:
    """A Python function as scripts see it. Its annotations are read at first use, not at import."""

    def __init__(self, body: Callable[..., Any], *, must_use: bool = False) -> None:
        self.body = body
        self.must_use = must_use
        self.is_standard = False
        self._take_name(body.__name__.removesuffix("_"))  # `sum_` leaves Python's `sum` usable

    def _take_name(self, name: str) -> None:
        self.name = name
        plans: dict[object, _Plan] = {}

        def call(*given: Value, **named: Value) -> Value:
            shape = (len(given), *named) if named else len(given)
            if (plan := plans.get(shape)) is None:
                plan = plans[shape] = self._plan(len(given), [*named])
            arguments = [*given]
            try:
                for at, name, convert in plan:
                    if at is None:
                        named[name] = convert(value := named[name])
                    else:
                        arguments[at] = convert(value := given[at])
            except Mismatch as mismatch:
                raise self._refusal(name, value, mismatch) from None
            result = self.body(*arguments, **named) if named else self.body(*arguments)
            return result if type(result) in TYPE_NAMES else to_value(result)

        call.__dict__.update(builtin=self, signature=lambda: self.signature)
        self.function: Function = call

    @property
    def chapter(self) -> str:
        """The `CHAPTER` of the module that declares it."""
        return getattr(sys.modules.get(self.body.__module__), "CHAPTER", "From the host program")

    @cached_property
    def signature(self) -> Signature:
        def default(given: Any) -> str | None:
            if given is _Kind.empty:
                return None
            return "" if given is None else show_quoted(to_value(given))

        parameters = (
            Parameter(
                p.name,
                default(p.default),
                p.kind is _Kind.VAR_POSITIONAL,
                p.kind is _Kind.KEYWORD_ONLY,
            )
            for p in inspect.signature(self.body).parameters.values()
        )
        return Signature(self.name, tuple(parameters))

    @cached_property
    def accepts(self) -> dict[str, Accepts]:
        """What each parameter takes."""
        hints = typing.get_type_hints(self.body, include_extras=True)
        return {p.name: accepts(hints.get(p.name, object)) for p in self.signature.parameters}

    def convert(self, name: str, value: Value) -> Any:
        """One argument as the body wants it."""
        try:
            return self.accepts[name].convert(value)
        except Mismatch as mismatch:
            raise self._refusal(name, value, mismatch) from None

    def _refusal(self, name: str, value: Value, mismatch: Mismatch) -> DalangError:
        wanted, found = self.accepts[name].description, mismatch.found or f"is {describe(value)}"
        message = f"`{name}` of `{self.name}` must be {wanted}, but it {found}"
        return DalangError(message, mismatch.hint or MISUSED.get(self.name))

    def check_constant(self, name: str, constant: Value) -> None:
        """Raise if an argument that is written in the script does not fit."""
        self.convert(name, constant)

    def positional_names(self, count: int) -> list[str]:
        """The parameter that each of `count` arguments given by position goes to."""
        names = [p.name for p in self.signature.parameters if not p.named_only]
        return (names + names[-1:] * count)[:count]

    def _plan(self, count: int, names: list[str]) -> _Plan:
        self.signature.check_call(count, names)
        places = [*enumerate(self.positional_names(count)), *((None, name) for name in names)]
        expected = ((at, name, self.accepts[name]) for at, name in places)
        return [(at, name, kind.convert) for at, name, kind in expected if kind is not ANY_VALUE]


class Registry(dict[str, Builtin]):
    """The standard builtins, as `dalang.builtins` announces them before their code is imported."""

    def __init__(self) -> None:
        self.declared: dict[str, Builtin] = {}
        """Those whose files have been imported."""

    def declare(self, declared: Builtin) -> None:
        if self.declared.setdefault(declared.name, declared) is not declared:
            raise TypeError(f"the builtin {declared.name} is declared twice")


REGISTRY = Registry()
CONSTANTS: dict[str, Value] = {}
"""Names such as `pi`, which are values rather than functions."""


@overload
def builtin(body: Body, /) -> Body: ...
@overload
def builtin(*, must_use: bool) -> Callable[[Body], Body]: ...
def builtin(body: Any = None, /, *, must_use: bool = False) -> Any:
    """Declare a standard builtin. A trailing underscore is dropped from its name.

    Args:
        must_use: It returns a changed copy, so a line that throws the result away is an error.
    """

    def declare(body: Body) -> Body:
        REGISTRY.declare(Builtin(body, must_use=must_use))
        return body

    return declare if body is None else declare(body)
