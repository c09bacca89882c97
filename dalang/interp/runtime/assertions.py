"""What a failed `assert` shows of the two sides of its comparison."""

import numpy as np

from dalang.base.errors import DalangError
from dalang.interp.values.arrays import Array
from dalang.interp.values.printing import show_quoted
from dalang.interp.values.types import Function, Value, equal

_LONGEST_SIDE = 400  # characters


def showing_sides(check: Function, left: Value, right: Value) -> Function:
    """`assert`, for a condition that compares these two values."""

    def call(condition: Value, /, *given: Value, **named: Value) -> Value:
        try:
            return check(condition, *given, **named)
        except DalangError as error:
            if condition is False:
                error.hint = _sides(left, right)
            elif isinstance(condition, Array):
                error.hint = "put the comparison in all(…), or write equal(a, b)"
            raise

    return call


def _sides(left: Value, right: Value) -> str:
    a, b = (_cut(show_quoted(side)) for side in (left, right))
    if a == b and not equal(left, right, 0.0):  # printing has rounded or abridged them
        if isinstance(left, float):
            a, b = repr(left), repr(right)
        elif isinstance(left, Array) and isinstance(right, Array):
            x, y = left.data, right.data
            gaps = np.where(np.isclose(x, y, 0, 0, equal_nan=True), 0, np.abs(x - 1.0 * y))
            at = np.unravel_index(np.argmax(gaps), x.shape)
            place = ", ".join(map(str, at))
            return f"both sides print as {a}, but at [{place}] they hold {x[at]} and {y[at]}"
        else:
            return f"both sides print as {a}, but differ in what that leaves out"
    return f"the left side is {a}, and the right side is {b}"


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_SIDE else text[:_LONGEST_SIDE] + "…"
