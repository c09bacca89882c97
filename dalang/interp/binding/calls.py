"""The function that serves one shape of call to a builtin, such as `mean(x, axis = 0)`.

It is written out for that shape, since packing and unpacking arguments would cost more than many
builtins do. Its text is made from counts and checked parameter names; none of it is the script's.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from numpy import ndarray

from dalang.interp.binding.parameters import ANY_VALUE, Accepts, Mismatch
from dalang.interp.values.arrays import FLOAT, Array
from dalang.interp.values.types import TYPE_NAMES, Function, to_value


class CallShape(NamedTuple):
    """How many arguments a call gives by position, and which by name."""

    positional: int
    names: tuple[str, ...] = ()

    def hidden_name(self, builtin: str) -> str:
        """What compiled code calls the builtin's function for this shape."""
        return f"${builtin}({self.positional}, {', '.join(self.names)})"


# For each shortcut that `builtin` takes: its number of arguments, when it applies, and its value.
_SHORTCUTS = {
    "scalar": (1, "type(x0) is float", "scalar(x0)"),
    "text": (1, "type(x0) is str", "text(x0)"),
    "array": (
        1,
        "type(x0) is Array and type(data := x0.data) is ndarray and data.dtype is FLOAT",
        "to_value(array(data))",
    ),
    "pair": (2, "type(x0) is type(x1) is float", "pair(x0, x1)"),
    "arrays": (2, "(result := arrays(x0, x1)) is not NotImplemented", "result"),
}
_SHORTCUT = """
    try:
        if {}: return {}
    except (ValueError, OverflowError):
        pass  # the body gives NaN or Inf, or words the error
"""
_CALL = """
def call({parameters}):
    {shortcuts}
    try:
        result = body({arguments})
    except Mismatch:
        blame({given})
        raise
    return result if type(result) in TYPE_NAMES else to_value(result)
"""
_SHARED = {
    "Array": Array,
    "FLOAT": FLOAT,
    "Mismatch": Mismatch,
    "TYPE_NAMES": TYPE_NAMES,
    "ndarray": ndarray,
    "to_value": to_value,
}


def function_for(
    shape: CallShape,
    body: Callable[..., Any],
    expected: Sequence[Accepts],
    shortcuts: Mapping[str, Callable[..., Any]],
    blame: Callable[..., None],
) -> Function:
    """`blame` is given all the arguments if one does not fit, and raises for that one."""
    variables: dict[str, Any] = {**_SHARED, **shortcuts, "body": body, "blame": blame}
    conversions = []
    for at, accepts in enumerate(expected):
        variables[f"convert{at}"], variables[f"only{at}"] = accepts.convert, accepts.only
        conversions.append(
            f"x{at}"
            if accepts is ANY_VALUE
            else f"x{at} if type(x{at}) in only{at} else " * bool(accepts.only)
            + f"convert{at}(x{at})"
        )
    code = _compiled(shape, tuple(conversions), frozenset(shortcuts))
    # Named only now, so that a parameter called `type` or `body` hides nothing.
    names = list(code.co_varnames)
    names[shape.positional : len(expected)] = shape.names
    return FunctionType(code.replace(co_varnames=tuple(names)), variables)


@functools.lru_cache(maxsize=1024)
def _compiled(shape: CallShape, conversions: tuple[str, ...], offered: frozenset[str]) -> CodeType:
    count, given = shape.positional, [f"x{at}" for at in range(len(conversions))]
    marks = ["/"] * bool(count) + ["*"] * bool(shape.names)
    labels = [""] * count + [f"{name}=" for name in shape.names]
    text = _CALL.format(
        parameters=", ".join([*given[:count], *marks, *given[count:]]),
        shortcuts="".join(
            _SHORTCUT.format(test, value)
            for name, (takes, test, value) in _SHORTCUTS.items()
            if name in offered and shape == (takes, ())
        ),
        arguments=", ".join(map(str.__add__, labels, conversions)),
        given=", ".join(given),
    )
    module = compile(text, "<call of a builtin>", "exec")
    return next(code for code in module.co_consts if isinstance(code, CodeType))
