"""What square brackets make of the values inside them."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.base.wording import sizes
from dalang.interp.arrays import Array, namespace, unwrap
from dalang.interp.printing import describe
from dalang.interp.values import List, Value

_SCALARS = {float, bool}


def collected(items: Iterable[Value]) -> Value:
    """A Vector if every item is a Number or a Bool, traced or not; otherwise a List."""
    values = List(items)
    if _SCALARS.issuperset(map(type, values)):
        return Array(np.array(values))
    if any(part is None or np.ndim(part) for part in map(unwrap, values)):
        return values
    parts = list(map(unwrap, values))
    return Array(namespace(*parts).asarray(parts))


def brackets(rows: Sequence[Sequence[Value]], has_rows: bool, nested: str | None = None) -> Value:
    """The value of `[a, b; c, d]`. `nested` is the right spelling if it was `[[a, b], [c, d]]`."""
    kinds = {type(item) for row in rows for item in row}
    if kinds <= _SCALARS and len(set(map(len, rows))) == 1:
        return Array(np.array(rows if has_rows else rows[0]))
    if not all(kind in _SCALARS or issubclass(kind, Array) for kind in kinds):
        if len(rows) > 1 and max(map(len, rows)) > 1:
            other = next(item for row in rows for item in row if unwrap(item) is None)
            hint = "for a List over several lines, end each line with a comma"
            raise DalangError(
                f"a Matrix holds Numbers or Bools, but this has {describe(other)}", hint
            )
        return List(item for row in rows for item in row)
    if nested:
        raise DalangError("brackets inside brackets do not make a Matrix", f"write {nested}")
    lines = [_beside([unwrap(item) for item in row]) for row in rows]
    return Array(_above(lines) if has_rows else lines[0] if lines else np.empty(0))


def _beside(parts: list[Any]) -> Any:
    if len(parts) == 1 and type(parts[0]) not in _SCALARS and parts[0].ndim:
        return parts[0]
    xp, parts = _joinable(parts)
    if not parts:
        return np.empty(0)
    if all(part.ndim <= 1 for part in parts):
        return xp.concatenate([part if part.ndim else part[None] for part in parts])
    return _blocks(xp, parts, axis=1)


def _above(parts: list[Any]) -> Any:
    xp, parts = _joinable(parts)
    return _blocks(xp, parts, axis=0) if parts else np.empty(0)


def _joinable(parts: list[Any]) -> tuple[Any, list[Any]]:
    """The namespace and the arrays. Empty Vectors go, so that `M = [M; row]` can start from []."""
    arrays = [np.array(part) if type(part) in _SCALARS else part for part in parts]
    check_fits([sum([part.size for part in arrays])], "the joined array")
    return namespace(*arrays), [part for part in arrays if part.shape != (0,)]


def _blocks(xp: Any, parts: list[Any], axis: int) -> Any:
    blocks = [part if part.ndim > 1 else part.reshape(1, part.size) for part in parts]
    first = blocks[0].shape
    for shape in dict.fromkeys([block.shape for block in blocks]):
        if (
            len(shape) != len(first)
            or shape[:axis] + shape[axis + 1 :] != first[:axis] + first[axis + 1 :]
        ):
            where = "beside" if axis else "above"
            is_row = axis and any(part.ndim == 1 for part in parts)
            hint = "a Vector is a row; v' makes it a column" if is_row else None
            raise DalangError(f"cannot put {sizes(first)} {where} {sizes(shape)}", hint)
    return xp.concatenate(blocks, axis=axis)
