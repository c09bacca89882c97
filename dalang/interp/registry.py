"""The `@builtin` decorator, the registry that it fills, and the one argument binder."""

import inspect
import operator
import sys
import typing
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, TypeVar, overload

from numpy import ndarray

from dalang.base.errors import DalangError
from dalang.interp.arrays import FLOAT, Array
from dalang.interp.parameters import Accepts, Mismatch, accepts
from dalang.interp.printing import describe, show_quoted
from dalang.interp.signatures import Parameter, Signature
from dalang.interp.values import TYPE_NAMES, Function, List, Value, to_value

Body = TypeVar("Body", bound=Callable[..., Any])
_Kind = inspect.Parameter


class Builtin:
    """A Python function as scripts see it. Its annotations are read at first use, not at import."""

    def __init__(
        self, body: Callable[..., Any], *, must_use: bool = False, **shortcuts: Any
    ) -> None:
        self.body = body
        self.name = _script_name(body.__name__)
        self.must_use = must_use
        self.function: Function = self._entry_point(**shortcuts)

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

    def of_each(self, items: List) -> Value:
        """The List of its results for each item alone, or None unless none needs converting."""
        [name] = self.positional_names(1)
        plain = self.accepts[name].only.issuperset(map(type, items))
        return to_value([*map(self.body, items)]) if plain else None

    def _entry_point(
        self, scalar: Any = None, pair: Any = None, array: Any = None, arrays: Any = None
    ) -> Function:
        body, has_shortcut = self.body, bool(scalar or pair or array or arrays)
        # A call's shape is checked once; later calls of that shape go straight to the converters.
        checked: dict[Any, list[Callable[[Value], Any]]] = {}

        def converters_for(count: int, named: Mapping[str, Value]) -> list[Callable[[Value], Any]]:
            self.signature.check_call(count, named)
            return [self.accepts[name].convert for name in (*self.positional_names(count), *named)]

        def call(*given: Value, **named: Value) -> Value:
            call_shape: Any = (len(given), *named) if named else len(given)
            if has_shortcut:
                try:
                    if call_shape == 1:
                        [x] = given
                        if scalar and type(x) is float:
                            return scalar(x)
                        if (
                            array
                            and type(x) is Array
                            and type(x := x.data) is ndarray
                            and x.dtype is FLOAT
                        ):
                            return to_value(array(x))
                    elif call_shape == 2:
                        x, y = given
                        if pair and type(x) is type(y) is float:
                            return pair(x, y)
                        if arrays and (quick := arrays(x, y)) is not None:
                            return quick
                except (ValueError, OverflowError):
                    pass  # the body gives NaN or Inf, or words the error
            if call_shape not in checked:
                checked[call_shape] = converters_for(len(given), named)
            converters = checked[call_shape]
            try:
                # The commonest calls are spelt out, since a loop would double their cost.
                if call_shape == 1:
                    result = body(converters[0](given[0]))
                elif call_shape == 2:
                    result = body(converters[0](given[0]), converters[1](given[1]))
                elif call_shape == 3:
                    first, second, third = converters
                    result = body(first(given[0]), second(given[1]), third(given[2]))
                elif call_shape == 0:
                    result = body()
                elif len(given) == len(named) == 1:
                    name = call_shape[1]
                    result = body(converters[0](given[0]), **{name: converters[1](named[name])})
                else:
                    values = [*map(operator.call, converters, (*given, *named.values()))]
                    count = len(given)
                    result = body(*values[:count], **dict(zip(named, values[count:], strict=True)))
            except Mismatch:
                for name, value in [
                    *zip(self.positional_names(len(given)), given, strict=True),
                    *named.items(),
                ]:
                    self.convert(name, value)  # raises for the one at fault
                raise
            return result if type(result) in TYPE_NAMES else to_value(result)

        call.__dict__.update(builtin=self, signature=lambda: self.signature)
        return call


class Registry(Mapping[str, Builtin]):
    """The standard builtins. Names are known from the start; code is imported when it is needed."""

    def __init__(self) -> None:
        self._importers: dict[str, Callable[[], None]] = {}
        self._declared: dict[str, Builtin] = {}

    def announce(self, python_names: Iterable[str], importer: Callable[[], None]) -> None:
        self._importers.update(dict.fromkeys(map(_script_name, python_names), importer))

    def declare(self, declared: Builtin) -> None:
        if self._declared.setdefault(declared.name, declared) is not declared:
            raise TypeError(f"the builtin {declared.name} is declared twice")

    def __getitem__(self, name: str) -> Builtin:
        # Always through the import, which waits for another thread that is halfway through it.
        self._importers[name]()
        return self._declared[name]

    def __contains__(self, name: object) -> bool:
        return name in self._importers

    def __iter__(self) -> Iterator[str]:
        return iter(self._importers)

    def __len__(self) -> int:
        return len(self._importers)


def _script_name(python_name: str) -> str:
    return python_name.removesuffix("_")  # `sum_` leaves Python's `sum` usable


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
    array: Callable[[Any], Any] | None = None,
    arrays: Callable[[Value, Value], Value] | None = None,
) -> Callable[[Body], Body]: ...
def builtin(body: Any = None, /, **options: Any) -> Any:
    """Declare a standard builtin. A trailing underscore is dropped from its name.

    Args:
        must_use: It returns a changed copy, so a line that throws the result away is an error.
        scalar: A faster equal of the body for a call with one Number, such as `math.sqrt`.
        pair: The same for a call with two Numbers.
        array: The same for one NumPy array of floats, such as `np.sqrt`.
        arrays: The same for two script values of any type; it gives None if they are not for it.
    """

    def declare(body: Body) -> Body:
        REGISTRY.declare(Builtin(body, **options))
        return body

    return declare if body is None else declare(body)
