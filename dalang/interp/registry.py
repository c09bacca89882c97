"""The `@builtin` decorator, the registry that it fills, and the one argument binder."""

import inspect
import operator
import sys
import typing
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar, overload

from dalang.base.errors import DalangError
from dalang.interp.parameters import Accepts, Mismatch, accepts
from dalang.interp.printing import describe, show_quoted
from dalang.interp.signatures import Parameter, Signature
from dalang.interp.values import Function, Value, to_value

Body = TypeVar("Body", bound=Callable[..., Any])
_Kind = inspect.Parameter


class Builtin:
    """A Python function as scripts see it. Its annotations are read at first use, not at import."""

    def __init__(
        self,
        body: Callable[..., Any],
        *,
        must_use: bool = False,
        scalar: Callable[[float], float] | None = None,
    ) -> None:
        self.body = body
        self.name = body.__name__.removesuffix("_")  # `sum_` leaves Python's `sum` usable
        self.must_use = must_use
        self.function: Function = self._entry_point(scalar)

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
        expected = self.accepts[name]
        try:
            return expected.convert(value)
        except Mismatch as mismatch:
            found = mismatch.found or f"is {describe(value)}"
            message = f"`{name}` of `{self.name}` must be {expected.description}, but it {found}"
            raise DalangError(message, mismatch.hint) from None

    def positional_names(self, count: int) -> list[str]:
        """The parameter that each of `count` arguments given by position goes to."""
        names = [p.name for p in self.signature.parameters if not p.named_only]
        return (names + names[-1:] * count)[:count]

    def _entry_point(self, scalar: Callable[[float], float] | None) -> Function:
        body = self.body
        # A call's shape is checked once; later calls of that shape go straight to the converters.
        checked: dict[Any, list[Callable[[Value], Any]]] = {}

        def call(*given: Value, **named: Value) -> Value:
            if scalar and len(given) == 1 and type(given[0]) is float and not named:
                try:
                    return scalar(given[0])
                except (ValueError, OverflowError):
                    pass  # the body gives NaN or Inf
            call_shape = (len(given), *named) if named else len(given)
            converters = checked.get(call_shape)
            if converters is None:
                self.signature.check_call(len(given), named)
                names = self.positional_names(len(given))
                converters = checked[call_shape] = [self.accepts[name].convert for name in names]
            try:
                arguments = [*map(operator.call, converters, given)]
            except Mismatch:
                arguments = [*map(self.convert, self.positional_names(len(given)), given)]
            for name, value in named.items():
                named[name] = self.convert(name, value)
            return to_value(body(*arguments, **named))

        call.__dict__.update(builtin=self, signature=lambda: self.signature)
        return call


REGISTRY: dict[str, Builtin] = {}
CONSTANTS: dict[str, Value] = {}
"""Names such as `pi`, which are values rather than functions."""


@overload
def builtin(body: Body, /) -> Body: ...
@overload
def builtin(
    *, must_use: bool = False, scalar: Callable[[float], float] | None = None
) -> Callable[[Body], Body]: ...
def builtin(body: Any = None, /, **options: Any) -> Any:
    """Declare a standard builtin. A trailing underscore is dropped from its name.

    Args:
        must_use: It returns a changed copy, so a line that throws the result away is an error.
        scalar: A faster equal of the body for a call with one Number, such as `math.sqrt`.
    """

    def declare(body: Body) -> Body:
        declared = Builtin(body, **options)
        if REGISTRY.setdefault(declared.name, declared) is not declared:
            raise TypeError(f"the builtin {declared.name} is declared twice")
        return body

    return declare if body is None else declare(body)
