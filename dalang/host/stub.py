"""Writes methods.pyi and functions.pyi from the registry: `python -m dalang.host.stub`."""

import collections.abc
import inspect
import textwrap
import types
import typing
from pathlib import Path
from typing import Any

import numpy as np

from dalang.builtins.models.model_type import FIELDS
from dalang.data.figures.figure import Figure
from dalang.host import handles
from dalang.host.binding import builtins_of, python_doc, python_name
from dalang.host.border import HANDLES
from dalang.interp.binding.registry import REGISTRY, Builtin
from dalang.interp.tracing.traced import Traced
from dalang.interp.values.types import TYPE_NAMES
from dalang.nn.layers import Layer
from dalang.nn.optim.optimizers import Optimizer
from dalang.nn.optim.schedules import Schedule

_INDENT = "    "
_INFINITE = np.inf, -np.inf
_HEADER = """\
# Written from the registry by `python -m dalang.host.stub`. Do not edit.
# fmt: off
# ruff: noqa

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, Protocol, TypeAlias

from numpy import float64
from numpy.typing import ArrayLike, NDArray

from dalang.data.figures.figure import Figure
from dalang.host.border import Handle
from dalang.host.handles import Learner, Model, Table

class _Frame(Protocol):  # pandas' or Polars'; a host need have neither
    @property
    def columns(self) -> Any: ...

class _Sparse(Protocol):  # SciPy's
    def toarray(self) -> Any: ...

_Rows: TypeAlias = Table | _Frame | Mapping[str, Any] | Sequence[Mapping[str, Any]]
"""
_NAMES: dict[Any, str] = {
    **{cls: cls.__name__ for cls in (float, int, bool, str, Figure)},
    type(None): "None",
    Traced: "Callable[..., Any]",
    collections.abc.Callable: "Callable[..., Any]",
}
_FIELD_TYPES = {
    "kind": "str",
    "steps": "float",
    **dict.fromkeys(("layers", "params"), "list[dict[str, Any]]"),
    **dict.fromkeys(("loss_history", "val_history", "lr_history"), "NDArray[float64]"),
}


def stubs() -> dict[Path, str]:
    """What each file should hold."""
    functions = [_function(builtin, is_method=False) for builtin in REGISTRY.values()]
    exported = "".join(f'{_INDENT}"{python_name(builtin)}",\n' for builtin in REGISTRY.values())
    parts = {"methods": _classes(), "functions": [f"__all__ = [\n{exported}]\n", *functions]}
    folder = Path(__file__).parent
    return {folder / f"{name}.pyi": "\n".join([_HEADER, *own]) for name, own in parts.items()}


def _classes() -> list[str]:
    classes = []
    for handle in HANDLES.values():
        fields = FIELDS if handle is handles.Model else ()
        methods = [_function(each, is_method=True) for each in builtins_of(handle.type_name)]
        body = textwrap.indent("\n".join([*map(_field, fields), *methods]), _INDENT)
        classes.append(f"class {handle.type_name}Methods(Handle):\n{body}")
    return classes


def _field(name: str) -> str:
    return f"@property\ndef {name}(self) -> {_FIELD_TYPES.get(name, 'Any')}: ...\n"


def _function(builtin: Builtin, *, is_method: bool) -> str:
    hints = typing.get_type_hints(builtin.body)
    lines, by_name = ["self"] * is_method, False
    for p in list(inspect.signature(builtin.body).parameters.values())[is_method:]:
        if p.kind is p.KEYWORD_ONLY and not by_name:
            lines.append("*")
        by_name = p.kind in (p.KEYWORD_ONLY, p.VAR_POSITIONAL)
        star = "*" if p.kind is p.VAR_POSITIONAL else ""
        is_simple = isinstance(p.default, int | float | str | None) and p.default not in _INFINITE
        default = "" if p.default is p.empty else f" = {repr(p.default) if is_simple else '...'}"
        lines.append(f"{star}{p.name}: {_type(hints.get(p.name), given=True)}{default}")
    parameters = "".join(f"{_INDENT}{line},\n" for line in lines)
    escaped = python_doc(builtin, is_method=is_method).replace("\\", "\\\\")
    doc = textwrap.indent(f'"""{escaped}\n"""', _INDENT)
    result = _type(hints.get("return"), given=False)
    return f"def {python_name(builtin)}(\n{parameters}) -> {result}:\n{doc}\n"


def _type(annotation: Any, *, given: bool) -> str:
    """The Python type that crosses the border as this annotation's: towards it, if `given`."""
    origin, arguments = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if origin is typing.Literal:
        return f"Literal[{', '.join(map(repr, arguments))}]"
    if (name := TYPE_NAMES.get(origin)) in HANDLES:
        return "_Rows" if name == "Table" and given else name
    if origin in (Layer, Optimizer, Schedule):
        return "Mapping[str, Any]" if given else "dict[str, Any]"
    if origin is Path:
        return "str | PathLike[str]" if given else "str"
    if origin in _NAMES:
        return _NAMES[origin]
    if np.ndarray in (origin, typing.get_origin(getattr(origin, "__value__", None))):
        return "ArrayLike | _Sparse" if given else "NDArray[Any]"
    parts = [_type(argument, given=given) for argument in arguments]
    if origin in (typing.Union, types.UnionType):
        # Which kind comes back follows from the arguments, so the caller need not check it.
        is_open = "Any" in parts or (not given and len({*parts} - {"None"}) > 1)
        return "Any" if is_open else " | ".join(dict.fromkeys(parts))
    if origin is dict:
        # A key that goes in may be a label, such as 1.
        return f"Mapping[Any, {parts[1]}]" if given else f"dict[str, {parts[1]}]"
    if origin is tuple and given and ... not in arguments:
        return f"tuple[{', '.join(parts)}]"
    if origin in (list, tuple, collections.abc.Sequence):
        return f"{'Sequence' if given else 'list'}[{parts[0] if len(set(parts)) == 1 else 'Any'}]"
    return "Any"


if __name__ == "__main__":
    for path, text in stubs().items():
        path.write_text(text, encoding="utf-8")
