"""Writes methods.pyi from the registry: `python -m dalang.host.stub`."""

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
from dalang.host.binding import builtins_of, method_doc
from dalang.host.border import HANDLES
from dalang.interp.binding.registry import Builtin
from dalang.interp.tracing.traced import Traced
from dalang.interp.values.types import TYPE_NAMES

STUB = Path(__file__).with_name("methods.pyi")

_INDENT = "    "
_HEADER = """\
# Written from the registry by `python -m dalang.host.stub`. Do not edit.
# fmt: off
# ruff: noqa

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, Protocol

from numpy import float64
from numpy.typing import ArrayLike, NDArray

from dalang.data.figures.figure import Figure
from dalang.host.border import Handle
from dalang.host.handles import Learner, Model, Table

class _Frame(Protocol):  # pandas' or Polars'; a host need have neither
    @property
    def columns(self) -> Any: ...
"""
_NAMES: dict[Any, str] = {
    **{cls: cls.__name__ for cls in (float, int, bool, str, Figure)},
    type(None): "None",
    Path: "str | PathLike[str]",
    Traced: "Callable[..., Any]",
    collections.abc.Callable: "Callable[..., Any]",
}
_FIELD_TYPES = {
    "kind": "str",
    "steps": "float",
    **dict.fromkeys(("layers", "params"), "list[dict[str, Any]]"),
    **dict.fromkeys(("loss_history", "val_history", "lr_history"), "NDArray[float64]"),
}


def stub_text() -> str:
    classes = []
    for handle in HANDLES.values():
        fields = FIELDS if handle is handles.Model else ()
        members = [*map(_field, fields), *map(_method, builtins_of(handle.type_name))]
        body = textwrap.indent("\n\n".join(members), _INDENT)
        classes.append(f"class {handle.type_name}Methods(Handle):\n{body}\n")
    return "\n".join([_HEADER, *classes])


def _field(name: str) -> str:
    return f"@property\ndef {name}(self) -> {_FIELD_TYPES.get(name, 'Any')}: ..."


def _method(builtin: Builtin) -> str:
    hints = typing.get_type_hints(builtin.body)
    lines, by_name = ["self"], False
    for p in list(inspect.signature(builtin.body).parameters.values())[1:]:
        if p.kind is p.KEYWORD_ONLY and not by_name:
            lines.append("*")
        by_name = p.kind in (p.KEYWORD_ONLY, p.VAR_POSITIONAL)
        star = "*" if p.kind is p.VAR_POSITIONAL else ""
        is_simple = isinstance(p.default, int | float | str | None)
        default = "" if p.default is p.empty else f" = {repr(p.default) if is_simple else '...'}"
        lines.append(f"{star}{p.name}: {_type(hints.get(p.name), given=True)}{default}")
    parameters = "".join(f"{_INDENT}{line},\n" for line in lines)
    escaped = method_doc(builtin).replace("\\", "\\\\")
    doc = textwrap.indent(f'"""{escaped}\n"""', _INDENT)
    return (
        f"def {builtin.name}(\n{parameters}) -> {_type(hints.get('return'), given=False)}:\n{doc}"
    )


def _type(annotation: Any, *, given: bool) -> str:
    """The Python type that crosses the border as this annotation's: towards it, if `given`."""
    origin, arguments = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if origin is typing.Literal:
        return f"Literal[{', '.join(map(repr, arguments))}]"
    if (name := TYPE_NAMES.get(origin)) in HANDLES:
        return "Table | _Frame" if name == "Table" and given else name
    if origin in _NAMES:
        return _NAMES[origin]
    if np.ndarray in (origin, typing.get_origin(getattr(origin, "__value__", None))):
        return "ArrayLike" if given else "NDArray[Any]"
    parts = [_type(argument, given=given) for argument in arguments]
    if origin in (typing.Union, types.UnionType):
        return "Any" if "Any" in parts else " | ".join(dict.fromkeys(parts))
    if origin is dict:
        return f"{'Mapping' if given else 'dict'}[str, {parts[1]}]"
    if origin is tuple and given and ... not in arguments:
        return f"tuple[{', '.join(parts)}]"
    if origin in (list, tuple, collections.abc.Sequence):
        return f"{'Sequence' if given else 'list'}[{parts[0] if len(set(parts)) == 1 else 'Any'}]"
    return "Any"


if __name__ == "__main__":
    STUB.write_text(stub_text(), encoding="utf-8")
