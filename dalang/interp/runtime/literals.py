"""What square brackets make of the values inside them."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.base.wording import sizes
from dalang.interp.values.arrays import Array, namespace, unwrap
from dalang.interp.values.printing import describe
from dalang.interp.values.types import List, Value

Stacker = Callable[[Sequence[Value]], Value]
STACKERS: dict[type, Stacker] = {}
"""What `[a; b]` does if a part has one of these types, which chapters of builtins add."""


def collected(items: Iterable[Value]) -> Array | List:
    """A Vector if every item is a Number or a Bool, traced or not; otherwise a List."""
    values = List(items)
    parts = list(map(unwrap, values))
    if any(part is None or getattr(part, "ndim", 0) for part in parts):
        return values
    return Array(namespace(*parts).asarray(parts))


def stacker(parts: Iterable[Value]) -> Stacker | None:
    return next((STACKERS[type(part)] for part in parts if type(part) in STACKERS), None)


def brackets(rows: Sequence[Sequence[Value]], has_rows: bool, nested: str | None = None) -> Value:
    """The value of `[a, b; c, d]`. `nested` is the right spelling if it was `[[a, b], [c, d]]`."""
    if others := [item for row in rows for item in row if unwrap(item) is None]:
        if len(rows) > 1 and max(map(len, rows)) > 1:
            hint = "for a List over several lines, end each line with a comma"
            raise DalangError(
                f"a Matrix holds Numbers or Bools, but this has {describe(others[0])}", hint
            )
        items = List(item for row in rows for item in row)
        return stack(items) if len(rows) > 1 and (stack := stacker(others)) else items
    if nested:
        raise DalangError("brackets inside brackets do not make a Matrix", f"write {nested}")
    if not has_rows:
        return Array(_beside(rows[0] if rows else ()))
    lines = _joinable(map(_beside, rows))
    return Array(_blocks(lines, axis=0) if lines else np.empty(0))


def _beside(row: Sequence[Value]) -> Any:
    if len(row) == 1 and isinstance(row[0], Array) and row[0].data.ndim:
        return row[0].data
    if isinstance(vector := collected(row), Array):
        return vector.data
    parts = _joinable(map(unwrap, row))
    if any(part.ndim > 1 for part in parts):
        return _blocks(parts, axis=1)
    return namespace(*parts).concatenate([part.ravel() for part in parts]) if parts else np.empty(0)


def _joinable(parts: Iterable[Any]) -> list[Any]:
    """The parts as arrays, less empty Vectors, so that `M = [M; row]` can start from []."""
    arrays = [namespace(part).asarray(part) for part in parts]
    check_fits((sum(array.size for array in arrays),), "the joined array")
    return [array for array in arrays if array.size or array.ndim > 1]


def _blocks(parts: list[Any], axis: int) -> Any:
    blocks = [part if part.ndim > 1 else part.reshape(1, part.size) for part in parts]
    first = blocks[0].shape
    for block in blocks:
        shape = block.shape
        if len(shape) != len(first) or (
            shape[:axis] + shape[axis + 1 :] != first[:axis] + first[axis + 1 :]
        ):
            where = "beside" if axis else "above"
            is_row = axis and any(part.ndim == 1 for part in parts)
            hint = "a Vector is a row; v' makes it a column" if is_row else None
            raise DalangError(f"cannot put {sizes(first)} {where} {sizes(shape)}", hint)
    return namespace(*blocks).concatenate(blocks, axis=axis)
