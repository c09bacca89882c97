"""A whole formula of element-by-element operators in one go, when its arrays are alike.

Small arrays then skip each operator's checks. Large ones are worked through in blocks, so that
the intermediate results stay in the processor's cache.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from dalang.interp.arrays import FLOAT, Array
from dalang.interp.values import Value

_BLOCK = 16_000  # elements
_WORTH_BLOCKS = 2 * _BLOCK


@functools.lru_cache(maxsize=1024)
def _compiled(python: str) -> tuple[Callable[..., Any], Callable[..., bool]]:
    # The compiler writes this text from operators and numbers alone; none of it is the script's.
    return eval(python, {"__builtins__": {}, "array": np.array, "inf": np.inf})  # type: ignore[no-any-return]


def fused(python: str, *values: Value) -> Array | None:
    """The formula's value, or None if its operators must be applied one at a time.

    `python` gives two functions of the values: the formula for NumPy, and one that is told which
    of them are arrays and answers whether any `*` then stands between two arrays.
    """
    compute, multiplies_arrays = _compiled(python)
    operands, shape = [], None
    for value in values:
        if type(value) is Array:
            value = value.data
            if type(value) is not np.ndarray or value.dtype is not FLOAT:
                return None
            if shape is None:
                shape, size = value.shape, value.size
            elif value.shape != shape:
                return None
        elif type(value) is not float:
            return None
        operands.append(value)
    if shape is None or (
        len(shape) == 2 and multiplies_arrays(*[type(v) is Array for v in values])
    ):
        return None
    try:
        return Array(
            compute(*operands) if size < _WORTH_BLOCKS else _in_blocks(compute, operands, shape)
        )
    except ArithmeticError:  # from two Numbers, as in `v + 1 / zero`
        return None


def _in_blocks(compute: Callable[..., Any], operands: list[Any], shape: tuple[int, ...]) -> Any:
    if not all(type(x) is float or x.flags.c_contiguous for x in operands):
        return compute(*operands)
    result = np.empty(shape)
    flat = result.reshape(-1)
    parts: list[Any] = [x if type(x) is float else x.reshape(-1) for x in operands]
    for start in range(0, flat.size, _BLOCK):
        block = slice(start, start + _BLOCK)
        flat[block] = compute(*[x if type(x) is float else x[block] for x in parts])
    return result
