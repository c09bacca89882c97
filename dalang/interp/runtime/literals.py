"""What square brackets make of the values inside them."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.base.wording import sizes
from dalang.interp.values.arrays import NUMERIC_TYPES, Array, namespace, unwrap
from dalang.interp.values.printing import describe
from dalang.interp.values.types import List, Value

_SCALARS = {float, bool}


def collected(items: Iterable[Value]) -> Value:
    """A Vector if every item is a Number or a Bool, traced or not; otherwise a List."""
    values = items if type(items) is List else List(items)
    if _SCALARS.issuperset(map(type, values)):
        kind = bool if values and float not in map(type, values) else float
        return Array(np.fromiter(values, kind, len(values)))
    if any(part is None or getattr(part, "ndim", 0) for part in map(unwrap, values)):
        return values
    parts = list(map(unwrap, values))
    return Array(namespace(*parts).asarray(parts))


def brackets(rows: Sequence[Sequence[Value]], has_rows: bool, nested: str | None = None) -> Value:
    """The value of `[a, b; c, d]`. `nested` is the right spelling if it was `[[a, b], [c, d]]`."""
    kinds = set(map(type, rows[0] if len(rows) == 1 else itertools.chain(*rows)))
    if kinds <= _SCALARS and (len(rows) == 1 or len(set(map(len, rows))) == 1):
        return Array(np.array(rows if has_rows else rows[0]))
    if not kinds <= NUMERIC_TYPES:
        if len(rows) > 1 and max(map(len, rows)) > 1:
            other = next(item for row in rows for item in row if unwrap(item) is None)
            hint = "for a List over several lines, end each line with a comma"
            raise DalangError(
                f"a Matrix holds Numbers or Bools, but this has {describe(other)}", hint
            )
        return List(item for row in rows for item in row)
    if nested:
        raise DalangError("brackets inside brackets do not make a Matrix", f"write {nested}")
    if not has_rows:
        return Array(_beside(rows[0]) if rows else np.empty(0))
    xp, lines, _ = _joinable(map(_beside, rows))
    return Array(_blocks(xp, lines, axis=0) if lines else np.empty(0))


def _beside(row: Sequence[Value]) -> Any:
    if len(row) == 1 and isinstance(row[0], Array) and row[0].data.ndim:
        return row[0].data
    xp, parts, has_blocks = _joinable(map(unwrap, row))
    if has_blocks:
        return _blocks(xp, parts, axis=1)
    if not parts:
        return np.empty(0)
    return xp.concatenate([part if part.ndim else part[None] for part in parts])


def _joinable(parts: Iterable[Any]) -> tuple[Any, list[Any], bool]:
    """The namespace, the arrays, and whether any has several axes."""
    xp, arrays, size, has_blocks = np, [], 0, False
    for part in parts:
        if type(part) is not np.ndarray:
            if type(part) in _SCALARS:
                part = np.array(part)
            else:
                xp = namespace(part)
        size += part.size
        if part.ndim > 1:
            has_blocks = True
        elif not part.size:
            continue  # so that `M = [M; row]` can start from []
        arrays.append(part)
    check_fits((size,), "the joined array")
    return xp, arrays, has_blocks


def _blocks(xp: Any, parts: list[Any], axis: int) -> Any:
    blocks = [part if part.ndim > 1 else part.reshape(1, part.size) for part in parts]
    first = blocks[0].shape
    for block in blocks:
        shape = block.shape
        if shape != first and (
            len(shape) != len(first)
            or shape[:axis] + shape[axis + 1 :] != first[:axis] + first[axis + 1 :]
        ):
            where = "beside" if axis else "above"
            is_row = axis and any(part.ndim == 1 for part in parts)
            hint = "a Vector is a row; v' makes it a column" if is_row else None
            raise DalangError(f"cannot put {sizes(first)} {where} {sizes(shape)}", hint)
    return xp.concatenate(blocks, axis=axis)
