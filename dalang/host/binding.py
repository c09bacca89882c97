"""Makes Python functions of the builtins, and methods of those that take a handle first."""

import contextlib
import inspect
import keyword
import textwrap
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from numpy import ndarray

from dalang.base import forks
from dalang.base.exact import LARGEST_EXACT
from dalang.base.memory import keep_freed_buffers
from dalang.base.random import Generator
from dalang.builtins.index import entry_of
from dalang.host import arguments, labels
from dalang.host.border import Border, Handle
from dalang.interp.binding.context import Context
from dalang.interp.binding.registry import REGISTRY, Builtin
from dalang.interp.interpreter import running
from dalang.interp.values.arrays import FLOAT, Array
from dalang.interp.values.generic import get_field
from dalang.interp.values.types import OTHER_NUMBERS, PLAIN, Value
from dalang.reference.docstrings import doc_of
from dalang.reference.help import help_text

_ONCE_A_SAMPLE = ("learn_one", "submit", "predict_one", "score_one", "advance")
_DOC_WIDTH = 88


class _Thread(threading.local):
    """Functions and methods share random numbers, but only within a thread."""

    def __init__(self) -> None:
        self.generator = Generator()


_THREAD = _Thread()
forks.in_child(lambda: setattr(_THREAD, "generator", Generator()))


@contextlib.contextmanager
def own_random_numbers() -> Iterator[None]:
    """A seed that is set in this block has no effect on what the thread draws after it."""
    shared, _THREAD.generator = _THREAD.generator, Generator()
    try:
        yield
    finally:
        _THREAD.generator = shared


def own_border() -> Border:
    """For a call that belongs to no engine."""
    return Border(Context(REGISTRY, help_text=_help, _random=_THREAD.generator))


def _help(topic: str | None) -> str:
    return help_text(topic, REGISTRY)


def python_name(builtin: Builtin) -> str:
    return builtin.name + "_" * keyword.iskeyword(builtin.name)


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


def python_doc(builtin: Builtin, *, is_method: bool) -> str:
    """The builtin's documentation, less its `.da` examples and a method's first argument."""
    doc = doc_of(builtin)

    def filled(text: str, indent: str = "", hanging: str = "") -> str:
        return textwrap.fill(text, _DOC_WIDTH, initial_indent=indent, subsequent_indent=hanging)

    described = doc.arguments[is_method:]
    inputs = [filled(f"{name}: {text}", " " * 4, " " * 8) for name, text in described]
    parts = [
        *map(filled, [doc.summary, *doc.details]),
        "\n".join(["Args:", *inputs]) if inputs else "",
        "Returns:\n" + filled(doc.returns, " " * 4, " " * 4),
    ]
    return "\n\n".join(filter(None, parts))


def function_of(builtin: Builtin) -> Callable[..., Any]:
    """The builtin as a function of the package. This imports its file."""
    keep_freed_buffers()
    quick = _quick(builtin) if builtin.name in _ONCE_A_SAMPLE else None

    def function(*given: Any, **named: Any) -> Any:
        if quick and given and isinstance(given[0], Handle):
            return quick(*given, **named)
        return _call(own_border(), builtin, given, named)

    # Handed to another builtin, as an activation may be, it is the builtin itself.
    function.__dict__.update(script_function=builtin.function, had_files=True)
    function.__module__ = "dalang"
    return _described(function, builtin, is_method=False)


def _method(builtin: Builtin) -> Callable[..., Any]:
    def method(self: Handle, /, *given: Any, **named: Any) -> Any:
        return _call(self._border, builtin, (self, *given), named)

    made = _quick(builtin) if builtin.name in _ONCE_A_SAMPLE else method
    return _described(made, builtin, is_method=True)


def _described(made: Callable[..., Any], builtin: Builtin, is_method: bool) -> Callable[..., Any]:
    made.__name__ = made.__qualname__ = python_name(builtin)
    made.__doc__ = python_doc(builtin, is_method=is_method)
    own = inspect.signature(builtin.body).parameters.values()
    parameters = [p.replace(annotation=p.empty) for p in own]
    if is_method:
        parameters[0] = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    made.__dict__["__signature__"] = inspect.Signature(parameters)
    return made


def _call(border: Border, builtin: Builtin, given: Sequence[Any], named: Mapping[str, Any]) -> Any:
    by_name = {**dict(zip(builtin.positional_names(len(given)), given, strict=False)), **named}
    seeding = contextlib.nullcontext() if by_name.get("seed") is None else own_random_numbers()
    with seeding, running(border.for_method(_THREAD.generator)):
        model, values, options = arguments.converted(border, builtin, given, named)
        result = border.to_host(builtin.function(*values, **options))
        restore = labels.IN_RESULT.get(builtin.name)
        return restore(model, result) if restore and not by_name.get("proba") else result


def _quick(builtin: Builtin) -> Callable[..., Any]:
    """A method for a call that takes microseconds, which `running` would add several to."""
    function, names = builtin.function, builtin.positional_names(len(builtin.accepts))
    restore = labels.IN_RESULT.get(builtin.name)
    proba_at = names.index("proba") if "proba" in names else len(names)

    def general(handle: Handle, name: str, x: Any) -> Value:
        return arguments.argument(handle._border, builtin, arguments.model_in(handle), name, x)

    def method(self: Handle, /, *given: Any, **named: Any) -> Any:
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
                    x = general(self, "x" if len(values) == 1 else "y", x)
                values.append(x)
            if named:
                named = {
                    k: x if type(x) in PLAIN else general(self, k, x) for k, x in named.items()
                }
            result = border.method_variables.copy().run(function, *values, **named)
        except Exception:
            with running(border.for_method()):
                raise
        if type(result) is type(self.core):
            handle = object.__new__(type(self))
            handle.core, handle._border = result, border
            return handle
        result = border.to_host(result)
        if not restore or (values[proba_at] if len(values) > proba_at else named.get("proba")):
            return result
        return restore(arguments.model_in(self), result)

    return method
