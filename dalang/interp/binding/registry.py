"""The `@builtin` decorator, the registry that it fills, and the one argument binder."""

import contextlib
import inspect
import sys
import typing
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar, overload

# The first import of NumPy. One level deeper, it makes Python's stack grow and shrink for 25 ms.
from numpy import ndarray

from dalang.base.errors import DalangError
from dalang.interp.binding.calls import CallShape, function_for
from dalang.interp.binding.parameters import Accepts, Mismatch, accepts
from dalang.interp.binding.signatures import Parameter, Signature
from dalang.interp.values.printing import describe, show_quoted
from dalang.interp.values.types import Function, List, Value, to_value

Body = TypeVar("Body", bound=Callable[..., Any])
_Kind = inspect.Parameter


class Builtin:
    """A Python function as scripts see it. Its annotations are read at first use, not at import."""

    def __init__(
        self, body: Callable[..., Any], *, must_use: bool = False, **shortcuts: Any
    ) -> None:
        self.body = body
        self.must_use = must_use
        self.is_standard = False
        self._shortcuts = shortcuts
        self._take_name(body.__name__.removesuffix("_"))  # `sum_` leaves Python's `sum` usable

    def _take_name(self, name: str) -> None:
        self.name = name
        self._by_shape: dict[Any, Function] = {}

        def call(*given: Value, **named: Value) -> Value:
            shape = len(given), tuple(named)
            return (self._by_shape.get(shape) or self._for_shape(CallShape(*shape)))(
                *given, **named
            )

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
        expected = self.accepts[name]
        try:
            return expected.convert(value)
        except Mismatch as mismatch:
            found = mismatch.found or f"is {describe(value)}"
            message = f"`{name}` of `{self.name}` must be {expected.description}, but it {found}"
            raise DalangError(message, mismatch.hint) from None

    def check_constant(self, name: str, constant: Value) -> None:
        """Raise if an argument that is written in the script does not fit."""
        self.convert(name, constant)

    def positional_names(self, count: int) -> list[str]:
        """The parameter that each of `count` arguments given by position goes to."""
        names = [p.name for p in self.signature.parameters if not p.named_only]
        return (names + names[-1:] * count)[:count]

    def function_for(self, shape: CallShape) -> Function:
        """A quicker `function` for calls of one shape. A wrong shape fails when it is called."""
        try:
            return self._by_shape.get(shape) or self._for_shape(shape)
        except DalangError:
            return self.function

    def of_each(self, texts: List) -> List | None:
        """Its result for each item alone, if it has a shortcut for Strings that takes them all."""
        with contextlib.suppress(TypeError, ValueError):
            if "text" in self._shortcuts:
                return List(map(self._shortcuts["text"], texts))
        return None

    def _for_shape(self, shape: CallShape) -> Function:
        self.signature.check_call(*shape)
        names = [*self.positional_names(shape.positional), *shape.names]

        def blame(*given: Value) -> None:
            for name, value in zip(names, given, strict=True):
                self.convert(name, value)

        expected = [self.accepts[name] for name in names]
        made = function_for(shape, self.body, expected, self._shortcuts, blame)
        return self._by_shape.setdefault(shape, made)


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
def builtin(
    *,
    must_use: bool = False,
    scalar: Callable[[float], float] | None = None,
    pair: Callable[[float, float], float] | None = None,
    text: Callable[[str], Value] | None = None,
    array: Callable[[ndarray], Any] | None = None,
    arrays: Callable[[Value, Value], Value] | None = None,
) -> Callable[[Body], Body]: ...
def builtin(body: Any = None, /, **options: Any) -> Any:
    """Declare a standard builtin. A trailing underscore is dropped from its name.

    Args:
        must_use: It returns a changed copy, so a line that throws the result away is an error.
        scalar: A faster equal of the body for a call with one Number, such as `math.sqrt`.
        pair: The same for a call with two Numbers.
        text: The same for one String. It raises TypeError for a value that the body would refuse.
        array: The same for one NumPy array of floats, such as `np.sqrt`.
        arrays: The same for two script values of any type; NotImplemented passes them on.
    """

    def declare(body: Body) -> Body:
        REGISTRY.declare(Builtin(body, **options))
        return body

    return declare if body is None else declare(body)
