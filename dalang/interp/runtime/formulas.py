"""A whole formula of element-by-element operators in one go, when its arrays are alike.

Small arrays then skip each operator's checks. Large ones are worked through in blocks, so that
the intermediate results stay in the processor's cache.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from dalang.interp.values.arrays import FLOAT, Array

_BLOCK = 16_000  # elements
_WORTH_BLOCKS = 2 * _BLOCK

# Written out for each operand, since a loop over them would take longer than a small formula.
_OPERAND = """
    if is_array{0} := type(x{0}) is Array:
        x{0} = x{0}.data
        if type(x{0}) is not ndarray or x{0}.dtype is not FLOAT:
            return None
        if shape is None:
            shape, size = x{0}.shape, x{0}.size
        elif x{0}.shape != shape:
            return None
    elif type(x{0}) is not float:
        return None
"""
_FORMULA = """
def compute({parameters}):
    return {expression}

def formula({operands}):
    shape = None
    {checks}
    if shape is None or ({multiplies_arrays}) and len(shape) == 2:
        return None
    try:
        if size < {worth_blocks}:
            return Array(compute({operands}))
        return Array(in_blocks(compute, [{operands}], shape))
    except ArithmeticError:  # from two Numbers, as in `v + 1 / zero`
        return None
"""


def formula_text(
    expression: str, count: int, constants: list[float], products: list[tuple[list[int], list[int]]]
) -> str:
    """What `fused` takes, for an expression in the operands x0, x1, … and constants k0, k1, ….

    `products` has the operands on each side of each `*`, which between matrices is another product.
    """
    operands = ", ".join(f"x{at}" for at in range(count))
    # NumPy takes an array with no axes twice as fast as it takes a float.
    defaults = [f"k{at} = array({value!r})" for at, value in enumerate(constants)]
    tests = [
        " and ".join(f"({' or '.join(f'is_array{at}' for at in side)})" for side in sides)
        for sides in products
    ]
    return _FORMULA.format(
        parameters=", ".join([operands, *defaults]),
        expression=expression,
        operands=operands,
        checks="".join(map(_OPERAND.format, range(count))),
        multiplies_arrays=" or ".join(tests) or False,
        worth_blocks=_WORTH_BLOCKS,
    )


@functools.lru_cache(maxsize=1024)
def fused(text: str) -> Callable[..., Array | None]:
    """The function that gives a formula's value, or None if its operators must go one at a time."""
    variables: dict[str, Any] = {"Array": Array, "FLOAT": FLOAT, "in_blocks": _in_blocks}
    variables.update(array=np.array, inf=np.inf, ndarray=np.ndarray)
    exec(text, variables)  # it is made of operators and numbers alone; none of it is the script's
    return variables["formula"]  # type: ignore[no-any-return]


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
