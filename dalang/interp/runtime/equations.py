"""Solving linear equations with `\\`."""

import contextlib
from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.wording import counted
from dalang.interp.runtime.operators import divide, undefined
from dalang.interp.values.arrays import as_numbers, namespace, unwrap, wrap
from dalang.interp.values.printing import describe
from dalang.interp.values.types import Value, type_name


def solve(left: Value, right: Value) -> Value:
    """`A \\ b`: the exact solution, or else the smallest least-squares one."""
    a, b = unwrap(left), unwrap(right)
    if a is None or b is None or np.ndim(a) > 2 or np.ndim(b) > 2:
        raise undefined("\\", type_name(left), type_name(right))
    if np.ndim(a) == 0:
        return divide(right, left)
    if np.ndim(b) == 0 or len(a) != len(b):
        message = f"cannot solve {counted(len(a), 'equation')} for {describe(right)}"
        raise DalangError(message, "both sides of `\\` need the same number of rows")
    a, b, xp = as_numbers(a[:, None] if a.ndim == 1 else a), as_numbers(b), namespace(a, b)
    if xp is np:
        return wrap(_checked_solution(a, b))
    if len(a) != a.shape[1]:
        return wrap(xp.linalg.lstsq(a, b)[0])
    solution, is_sound = _square_solution(a, b, abs(a).max(initial=0))
    return wrap(solution * xp.where(is_sound, 1, np.nan))


def _square_solution(a: Any, b: Any, largest: Any) -> tuple[Any, Any]:
    """Rounding hides most singular matrices from LU, but not from the size of a second solution."""
    xp = namespace(a, b)
    both = xp.linalg.solve(a, xp.column_stack([b, np.cos(np.arange(len(a)))]))
    return both[:, :-1].reshape(b.shape), xp.abs(both[:, -1]).max(initial=0) * largest < 1e12


def _checked_solution(a: Any, b: Any) -> Any:
    largest = max(a.max(initial=0), -a.min(initial=0))
    if not largest < np.inf:
        raise DalangError("cannot solve: the left side holds NaN or Inf")
    if len(a) == a.shape[1]:
        with contextlib.suppress(np.linalg.LinAlgError):
            solution, is_sound = _square_solution(a, b, largest)
            if is_sound:
                return solution.copy()
    return np.linalg.lstsq(a, b)[0]
