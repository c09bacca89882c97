"""Makes Python methods of the builtins that take a Model, a Learner or a Table first."""

import inspect
import textwrap
from collections.abc import Callable
from typing import Any

from numpy import ndarray

from dalang.base.errors import DalangError
from dalang.base.exact import LARGEST_EXACT
from dalang.builtins.index import entry_of
from dalang.host import foreign
from dalang.host.border import Handle
from dalang.interp.binding.registry import REGISTRY, Builtin
from dalang.interp.interpreter import running
from dalang.interp.values.arrays import FLOAT, Array
from dalang.interp.values.generic import get_field
from dalang.interp.values.types import OTHER_NUMBERS, PLAIN, Value
from dalang.reference.docstrings import doc_of

_ONCE_A_SAMPLE = ("learn_one", "submit", "predict_one")
_DOC_WIDTH = 88


def builtins_of(type_name: str) -> list[Builtin]:
    """Those whose first parameter is made for this type."""
    return [builtin for builtin in REGISTRY.values() if type_name in entry_of(builtin).subjects]


def with_methods(type_name: str) -> type[Handle]:
    """A base class with a method for each of the type's builtins."""
    members: dict[str, Any] = {
        builtin.name: _MadeAtFirstUse(builtin) for builtin in builtins_of(type_name)
    }
    members |= {"__slots__": (), "type_name": type_name}
    return type(f"{type_name}Methods", (Handle,), members)


class _MadeAtFirstUse:
    """Stands in for a method, since making it imports its builtin's file."""

    def __init__(self, builtin: Builtin) -> None:
        self._builtin = builtin

    def __set_name__(self, home: type, name: str) -> None:
        self._home = home

    def __get__(self, handle: Handle | None, owner: type) -> Any:
        setattr(self._home, self._builtin.name, made := _method(self._builtin))
        return made.__get__(handle, owner)


def read_field(handle: Handle, name: str) -> Any:
    with running(handle._border.for_method()):
        return handle._border.to_host(get_field(handle.core, name))


def method_doc(builtin: Builtin) -> str:
    """The builtin's documentation, less its first argument and its `.da` examples."""
    doc = doc_of(builtin)

    def filled(text: str, indent: str = "", hanging: str = "") -> str:
        return textwrap.fill(text, _DOC_WIDTH, initial_indent=indent, subsequent_indent=hanging)

    inputs = [filled(f"{name}: {text}", " " * 4, " " * 8) for name, text in doc.arguments[1:]]
    parts = [
        *map(filled, [doc.summary, *doc.details]),
        "\n".join(["Args:", *inputs]) if inputs else "",
        "Returns:\n" + filled(doc.returns, " " * 4, " " * 4),
    ]
    return "\n\n".join(filter(None, parts))


def _method(builtin: Builtin) -> Callable[..., Any]:
    function = builtin.function

    def method(self: Handle, /, *given: Any, **named: Any) -> Any:
        border = self._border
        with running(border.for_method()):
            values = [_argument(self, x, place) for place, x in enumerate(given)]
            return border.to_host(function(self.core, *values, **_named(self, named)))

    made = _quick(builtin, method) if builtin.name in _ONCE_A_SAMPLE else method
    made.__name__ = made.__qualname__ = builtin.name
    made.__doc__ = method_doc(builtin)
    first, *others = inspect.signature(builtin.body).parameters.values()
    parameters = [first.replace(name="self", kind=first.POSITIONAL_ONLY), *others]
    made.__dict__["__signature__"] = inspect.Signature(
        [p.replace(annotation=p.empty) for p in parameters]
    )
    return made


def _named(handle: Handle, named: dict[str, Any]) -> dict[str, Value]:
    return {name: _argument(handle, x, name) for name, x in named.items()}


def _argument(handle: Handle, plain: Any, place: int | str) -> Value:
    """Only a model from `fit_table` knows its columns, so only it takes a frame or its row."""
    model = handle.core.model if handle.type_name == "Learner" else handle.core
    if handle.type_name != "Table":
        if model.encoding is None and foreign.is_frame(plain):
            raise DalangError(
                "this model takes arrays, not frames: it could not tell if their columns moved",
                "give it frame.to_numpy(), or use dalang.Table(frame).fit_table(target), "
                "whose model finds its columns by name",
            )
        is_sample = model.encoding is not None and place in (0, "x", "X")
        if is_sample and isinstance(plain, foreign.loaded_class("pandas", "Series")):
            plain = plain.to_dict()
    return handle._border.to_script(plain, borrow=True)


def _quick(builtin: Builtin, general: Callable[..., Any]) -> Callable[..., Any]:
    """The same method for a call that takes microseconds, which `running` would add several to."""

    def method(self: Handle, /, *given: Any, **named: Any) -> Any:
        if named or len(given) > 2:
            return general(self, *given, **named)
        border, values = self._border, [self.core]
        try:
            for x in given:
                kind = type(x)
                if kind is ndarray and x.dtype is FLOAT and x.ndim:
                    x = Array(x)
                elif kind in OTHER_NUMBERS and -LARGEST_EXACT < x < LARGEST_EXACT:
                    x = float(x)
                elif kind is dict:
                    x = border.record(x, borrow=True)
                elif kind not in PLAIN:
                    x = _argument(self, x, len(values) - 1)
                values.append(x)
            result = border.method_variables.copy().run(builtin.function, *values)
        except Exception:
            with running(border.for_method()):
                raise
        if type(result) is not type(self.core):
            return border.to_host(result)
        handle = object.__new__(type(self))
        handle.core, handle._border = result, border
        return handle

    return method
