"""How values print."""

import math
from collections.abc import Callable, Sequence
from functools import singledispatch
from types import FunctionType
from typing import Any

from dalang.base.errors import DalangError
from dalang.base.wording import counted, sizes
from dalang.interp.values.arrays import Array, is_traced
from dalang.interp.values.types import List, Module, Record, Stream, Value, type_name

_MOST_IN_FULL = 200  # elements; a larger array or List prints abridged
_EDGE = 3  # items kept at each end of an abridged run
_LONGEST_EXCERPT = 40
_ESCAPES = {ord(raw): "\\" + letter for raw, letter in zip('\\"\n\t\r', '\\"ntr', strict=True)}


def show_number(number: float) -> str:
    if number.is_integer() and -1e16 < number < 1e16:
        return f"{math.trunc(number)}"
    size = abs(number)
    if 1e-4 <= size < 1e9:
        return f"{number:.6f}".rstrip("0").rstrip(".")
    if 1e9 <= size < 1e16:  # six decimals would show more digits than it has
        return repr(round(number, 6)).removesuffix(".0")
    if not math.isfinite(number):
        return "NaN" if math.isnan(number) else "Inf" if number > 0 else "-Inf"
    digits, exponent = f"{number:.6e}".split("e")
    return f"{digits.rstrip('0').rstrip('.')}e{int(exponent)}"


@singledispatch
def show(value: Value) -> str:
    """The text that `print` writes."""
    return f"<{type_name(value)}>"


def show_quoted(value: Value) -> str:
    """As `show`, but a String looks as it would be written."""
    return f'"{value.translate(_ESCAPES)}"' if isinstance(value, str) else show(value)


show.register(float, show_number)
show.register(bool, lambda value: "true" if value else "false")
show.register(type(None), lambda value: "none")
show.register(str, lambda value: value)
show.register(FunctionType, lambda value: str(value.signature()))
show.register(Stream, lambda value: f"<Stream of {value.description}>")
show.register(Module, lambda value: f"<Module {value.name}>")


@show.register(Array)
def _show_array(value: Array, element: Callable[[Any], str] = show) -> str:
    data = value.data
    if is_traced(data):
        return f"<{describe(value)}>"
    abridged = data.size > _MOST_IN_FULL

    def row(items: Any) -> str:
        return _joined(items, lambda item: element(item.item()), ", ", abridged)

    if data.ndim > 2:
        first = data.flat[: 2 * _EDGE]
        return f"{sizes(data.shape)} Array [{row(first)}{', …' if data.size > len(first) else ''}]"
    if data.ndim == 2 and not data.size:
        return f"{sizes(data.shape)} Matrix []"
    text = f"[{row(data) if data.ndim == 1 else _joined(data, row, '; ', abridged)}]"
    if not abridged:
        return text
    return (
        f"Vector of {len(data)} {text}" if data.ndim == 1 else f"{sizes(data.shape)} Matrix {text}"
    )


@show.register(List)
def _show_list(value: List, element: Callable[[Any], str] = show_quoted) -> str:
    abridged = len(value) > _MOST_IN_FULL
    text = f"({_joined(value, element, ', ', abridged)}{',' if len(value) == 1 else ''})"
    return f"List of {len(value)} {text}" if abridged else text


@show.register(Record)
def _(value: Record) -> str:
    fields = (
        f"{name if name.isidentifier() else show_quoted(name)} = {show_quoted(item)}"
        for name, item in value.items()
    )
    return "{" + ", ".join(fields) + "}"


def _joined(
    items: Sequence[Any], text: Callable[[Any], str], separator: str, abridged: bool
) -> str:
    if abridged and len(items) > 2 * _EDGE:
        return separator.join([*map(text, items[:_EDGE]), "…", *map(text, items[-_EDGE:])])
    return separator.join(map(text, items))


def show_formatted(value: Value, spec: str) -> str:
    """The text of `"{value:spec}"`: Python's format, applied to each element."""
    if isinstance(value, Array):
        return _show_array(value, lambda item: show_formatted(item, spec))
    if isinstance(value, List):
        return _show_list(value, lambda item: show_formatted(item, spec))
    plain_text = not spec[-1:].isalpha() and spec[-1:] not in ("%", ",", "_") and "." not in spec
    try:
        if not isinstance(value, float | bool) or (isinstance(value, bool) and plain_text):
            return format(show(value), spec)
        if not math.isfinite(value):
            return _padded_like(format(value, spec.rstrip("dboxX")), show_number(value))
        if spec[-1:] in "dboxX" or (value == int(value) and (plain_text or spec[-1] in ",_")):
            if value != int(value):
                raise DalangError(
                    f"the format `{spec}` needs a whole number, but this is {show(value)}",
                    "use the format `.0f`, or round(x)",
                )
            return format(int(value), spec)
        return format(round(value, 6) if plain_text and abs(value) >= 1e-4 else value, spec)
    except ValueError:
        raise DalangError(f"`{spec}` is not a format for {describe(value)}") from None


def _padded_like(formatted: str, word: str) -> str:
    return formatted.lower().replace(word.lstrip("-").lower(), word.lstrip("-"))


def with_article(name: str) -> str:
    return "none" if name == "None" else f"{'an' if name[0] in 'AEIOUa' else 'a'} {name}"


def describe(value: Value) -> str:
    """A value in a few words, for an error message: `3`, `"abc"`, `a 2 x 3 Matrix`."""
    if value is None or isinstance(value, float | bool | str):
        text = show_quoted(value)
        return text if len(text) <= _LONGEST_EXCERPT else text[:_LONGEST_EXCERPT] + '…"'
    name = type_name(value)
    if isinstance(value, List):
        return f"a List of {counted(len(value), 'item')}"
    if not isinstance(value, Array):
        return with_article(name)
    shape, traced = value.data.shape, "traced " if is_traced(value.data) else ""
    if len(shape) > 1:
        return f"a {traced}{sizes(shape)} {name}"
    return f"a {traced}{name}" + (f" of {shape[0]}" if shape else "")
