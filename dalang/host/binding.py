"""Makes Python methods of the builtins that take a Model, a Learner or a Table first."""

import contextvars
import inspect
import re
import textwrap
import typing
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

import dalang.builtins  # noqa: F401  (fills the registry)
from dalang.host.border import PLAIN, Handle
from dalang.interp.arrays import FLOAT, Array
from dalang.interp.generic import get_field
from dalang.interp.interpreter import running
from dalang.interp.registry import REGISTRY, Builtin
from dalang.interp.values import TYPE_NAMES
from dalang.reference.docstrings import doc_of

_ONCE_A_SAMPLE = ("learn_one", "predict_one", "submit")
_DOC_WIDTH = 88
_new = object.__new__


def builtins_of(core_type: type) -> list[Builtin]:
    """Those whose first parameter is declared to take this type."""
    return [builtin for builtin in REGISTRY.values() if _takes_first(builtin, core_type)]


def _takes_first(builtin: Builtin, core_type: type) -> bool:
    if not builtin.signature.parameters:
        return False
    name = builtin.signature.parameters[0].name
    annotation = typing.get_type_hints(builtin.body).get(name)
    type_name = TYPE_NAMES[core_type]
    # One such as `backward` sorts out its argument itself, so only its documentation tells.
    if annotation is Any and builtin.body.__globals__.get(type_name) is core_type:
        meaning = dict(doc_of(builtin).arguments).get(name, "")
        return bool(re.search(rf"\b{type_name}\b", meaning))
    return core_type in (annotation, *typing.get_args(annotation))


def with_methods(name: str, core_type: type, fields: Iterable[str] = ()) -> type[Handle]:
    """A base class with a method for each of the type's builtins, and a property for each field."""
    members = {
        **{builtin.name: _method(builtin) for builtin in builtins_of(core_type)},
        **{field: _property(field) for field in fields},
    }
    return type(name, (Handle,), {"__slots__": (), "core_type": core_type, **members})


def read_field(handle: Handle, name: str) -> Any:
    with running(handle._border.for_methods):
        return handle._border.to_host(get_field(handle.core, name))


def _property(field: str) -> property:
    return property(lambda self: read_field(self, field), doc=f"The field `{field}`, as a copy.")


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
        with running(border.for_methods):
            values, fields = border.to_script((given, named), borrow=True)
            return border.to_host(function(self.core, *values, **fields))

    made = _quick(function) if builtin.name in _ONCE_A_SAMPLE else method
    made.__name__ = made.__qualname__ = builtin.name
    made.__doc__ = method_doc(builtin)
    first, *others = inspect.signature(builtin.body).parameters.values()
    parameters = [first.replace(name="self", kind=first.POSITIONAL_ONLY), *others]
    made.__dict__["__signature__"] = inspect.Signature(
        [p.replace(annotation=p.empty) for p in parameters]
    )
    return made


def _quick(function: Callable[..., Any]) -> Callable[..., Any]:
    """The same method for a call that takes microseconds, which `running` would add several to."""

    def method(self: Handle, /, *given: Any, **named: Any) -> Any:
        border, core = self._border, self.core
        try:
            values = [core]
            for x in given:
                if type(x) is np.ndarray and x.dtype is FLOAT and x.ndim:
                    values.append(Array(x))
                elif type(x) is np.float64 or type(x) is np.int64:
                    values.append(float(x))
                else:
                    values.append(x if type(x) in PLAIN else border.to_script(x, borrow=True))
            fields = border.to_script(named, borrow=True) if named else named
            surroundings: contextvars.Context = border.surroundings.copy()
            result = surroundings.run(function, *values, **fields)
        except Exception:
            with running(border.for_methods):
                raise
        if type(result) is not type(core):
            return result if type(result) in PLAIN else border.to_host(result)
        handle = _new(type(self))
        handle.core, handle._border = result, border
        return handle

    return method
