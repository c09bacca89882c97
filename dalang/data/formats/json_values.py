"""JSON text as a script's values, and back."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.exact import LARGEST_EXACT

DEEPEST = 200
_MOST_AXES = 16
_SPACE = re.compile(r"[ \t\r\n]*")
_SURROGATE = re.compile("[\ud800-\udfff]")
_MAY_BE_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_NOTHING = type(None)


def _fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):  # one of the values would be lost
        [(name, _)] = Counter(name for name, _ in pairs).most_common(1)
        raise DalangError(f"the field `{name}` comes twice in one object")
    return fields


_DECODER = json.JSONDecoder(object_pairs_hook=_fields, strict=False)
_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


def documents(text: str, name: str, first_line: int = 1) -> Iterator[Any]:
    """Each JSON value in a text, as Python's `json` gives it. NaN and Infinity are allowed."""
    at, is_escaped = _after_space(text, 0), _MAY_BE_SURROGATE.search(text)
    while at < len(text):
        try:
            document, end = _DECODER.raw_decode(text, at)
            if type(document) in (int, float) and text[end : end + 1].strip():  # as in 2024-01-31
                raise json.JSONDecodeError("Expecting the end of a number", text, end)
            if is_escaped and _MAY_BE_SURROGATE.search(text, at, end):
                # Half of an emoji, as in a message that was cut short, is no character.
                document = json.loads(_SURROGATE.sub("\ufffd", as_text(document)))
        except (DalangError, RecursionError, ValueError) as error:
            line = first_line + text.count("\n", 0, getattr(error, "pos", at))
            raise DalangError(f"line {line} of {name} is not valid JSON: {_cause(error)}") from None
        yield document
        at = _after_space(text, end)


def _after_space(text: str, at: int) -> int:
    return _SPACE.match(text, at).end()  # type: ignore[union-attr]


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        found = error.doc[error.pos : error.pos + 20].rstrip()
        cause = error.msg[0].lower() + error.msg[1:].removesuffix(" at")
        return f"{cause} at {found!r}" if found else "it ends too soon"
    if isinstance(error, RecursionError):
        return f"it is nested more than {DEEPEST} deep"
    return error.message if isinstance(error, DalangError) else "a number has too many digits"


def one_document(text: str, name: str, first_line: int = 1) -> Any:
    found = [*documents(text, name, first_line)]
    if len(found) != 1:
        raise DalangError(f"line {first_line} of {name} starts {len(found)} JSON values, not one")
    return found[0]


def is_long(item: Any) -> bool:
    """Whether this is a whole number to keep as text.

    Those that a float happens to equal count too, or a field's type would vary from row to row.
    """
    return type(item) is int and abs(item) > LARGEST_EXACT


def as_text(document: Any, indent: int | None = None) -> str:
    if indent is None:
        return _COMPACT.encode(document)
    return json.dumps(document, ensure_ascii=False, indent=indent)


def check_depth(depth: int) -> None:
    if depth > DEEPEST:
        raise DalangError(f"this JSON is nested more than {DEEPEST} deep")


def value_of(document: Any, depth: int = 0) -> Any:
    """A document with floats for numbers, and arrays for lists of numbers or of like arrays."""
    kind = type(document)
    if kind is int:
        return str(document) if is_long(document) else float(document)
    if kind is not dict and kind is not list:
        return document
    check_depth(depth + 1)
    if kind is dict:
        return {name: value_of(item, depth + 1) for name, item in document.items()}
    kinds = {*map(type, document)}
    if kinds == {bool}:
        return np.array(document)
    if kinds <= {int, float, _NOTHING}:
        if int in kinds and any(map(is_long, document)):
            return [None if item is None else str(item) for item in document]
        return np.array(document, float)
    items = [value_of(item, depth + 1) for item in document]
    forms = {(item.shape, item.dtype) if type(item) is np.ndarray else None for item in items}
    is_block = len(forms) == 1 and None not in forms and items[0].ndim < _MOST_AXES
    return np.array(items) if is_block else items


def json_number(number: float) -> float | None:
    """JSON has no NaN or infinity. A whole number is written with no point."""
    if number.is_integer():
        return int(number) if abs(number) <= LARGEST_EXACT else number
    if math.isinf(number):
        raise DalangError("JSON cannot hold an infinite Number", "put nan or a large Number there")
    return number if number == number else None


def json_numbers(array: NDArray[Any]) -> Any:
    """An array as nested lists to write."""
    if array.dtype.kind != "f":
        return array.tolist()
    plain = np.fromiter(map(json_number, array.ravel().tolist()), object, array.size)
    return plain.reshape(array.shape).tolist()
