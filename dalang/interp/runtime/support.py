"""Everything that compiled code calls. Each name gets a `$`, which no script can spell."""

import builtins
import math
import sys
from types import ModuleType
from typing import Any

from dalang.base.errors import DalangError
from dalang.interp.binding import functions
from dalang.interp.diagnostics import failures
from dalang.interp.runtime import (
    assignment,
    elements,
    formulas,
    indexing,
    literals,
    operators,
    ranges,
)
from dalang.interp.values import arrays, generic, printing, types
from dalang.interp.values.printing import describe
from dalang.interp.values.types import Record, Value


def last(value: Value, axis: int) -> float:
    """`end` in an index."""
    kind = type(value)
    if kind is arrays.Array:
        shape: tuple[int, ...] = value.data.shape
    else:
        shape = (len(value),) if kind is types.List or kind is str else generic.shape(value)
    if axis >= len(shape):
        raise DalangError(f"`end` has no meaning here: {describe(value)} has no such axis")
    return shape[axis] - 1.0


def caught(error: Exception) -> Record:
    """The Record that `catch` gives."""
    if isinstance(error, BrokenPipeError):
        raise error  # nobody is reading, so a loop that catches this would never end
    if ending := failures.ending_behind(error):
        raise ending
    found = failures.diagnose(error)
    return Record(message=found.message, file=found.file, line=float(found.line or 0))


def publish(kept: dict[str, Value], variables: dict[str, Value]) -> None:
    """Hand back the variables that the top level kept as locals. Hidden ones are no identifiers."""
    for name, value in kept.items():
        if name.isidentifier() and value is not variables["__builtins__"].get(name, kept):
            variables[name] = value
        else:
            variables.pop(name, None)


_HOMES: dict[ModuleType, str] = {
    builtins: "Exception bool float globals int locals str type",
    math: "trunc",
    sys: "exception getrefcount",
    sys.modules[__name__]: "caught last publish",
    arrays: "Array",
    assignment: "appended extended lengthened narrowed stored unpacked unpacking",
    elements: "cell computed_cell computed_element element position row stretch strided",
    formulas: "fused",
    functions: "defined method",
    generic: "get_field iterate zipped",
    indexing: "Span get_index",
    literals: "brackets",
    operators: "as_matrix divide each_power logical negation not_a_condition power remainder "
    "settled settled_product solve times transposed",
    printing: "show_formatted show_number text_of",
    ranges: "range_index range_numbers range_positions range_vector",
    types: "List Record",
}

HELPERS: dict[str, Any] = {
    **{f"${name}": getattr(home, name) for home, names in _HOMES.items() for name in names.split()},
    "$is_whole": float.is_integer,
    "$lookup": dict.get,
    "$not_plain": elements.NOT_PLAIN,
    "$unset": object(),
}
