"""Everything that compiled code calls. Each name gets a `$`, which no script can spell."""

import builtins
import math
import operator
import sys
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from dalang.interp import failures
from dalang.interp.binding import functions
from dalang.interp.runtime import (
    assertions,
    assignment,
    equations,
    indexing,
    literals,
    operators,
    ranges,
)
from dalang.interp.values import generic, ownership, printing, types
from dalang.interp.values.types import Record, Value


def caught(error: Exception) -> Record:
    """The Record that `catch` gives."""
    if isinstance(error, BrokenPipeError):
        raise error  # nobody is reading, so a loop that catches this would never end
    if ending := failures.ending_behind(error):
        raise ending
    found = failures.diagnose(error)
    return Record(message=found.message, file=found.file, line=float(found.line or 0))


def publish(kept: dict[str, Value], variables: dict[str, Any]) -> None:
    """Hand back the variables that the top level kept as locals. Hidden ones are no identifiers."""
    for name, value in kept.items():
        if name.isidentifier() and value is not variables["__builtins__"].get(name, kept):
            variables[name] = value
        else:
            variables.pop(name, None)


_HOMES: dict[ModuleType, str] = {
    builtins: "Exception bool float globals int locals str type",
    math: "trunc",
    operator: "getitem",
    sys: "exception",
    sys.modules[__name__]: "caught publish",
    assertions: "showing_sides",
    assignment: "appended unpacked",
    equations: "solve",
    functions: "defined method",
    generic: "get_field iterate",
    indexing: "Span get_index last",
    literals: "brackets",
    operators: "as_matrix divide each_power logical negation not_a_condition power remainder "
    "settled settled_product times transposed",
    ownership: "owned_sizes",
    printing: "show show_formatted",
    ranges: "range_numbers range_vector",
    types: "List Record",
}

HELPERS: dict[str, Any] = {
    **{f"${name}": getattr(home, name) for home, names in _HOMES.items() for name in names.split()},
    "$stored": partial(ownership.store, assignment.stored),
    "$extended": partial(ownership.append, assignment.extended),
    "$lengthened": partial(ownership.lengthen, assignment.lengthened),
    "$whole_axis": indexing.WHOLE_AXIS,
    "$data_of": operator.attrgetter("data"),
    "$element": np.ndarray.item,
    "$is_integer": float.is_integer,
    "$unset": object(),
}
