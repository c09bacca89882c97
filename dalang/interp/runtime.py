"""Everything that compiled code calls. Each name gets a `$`, which no script can spell."""

import sys
from typing import Any

from dalang.base.errors import DalangError
from dalang.interp import (
    assignment,
    elements,
    failures,
    formulas,
    functions,
    generic,
    indexing,
    literals,
    operators,
    ranges,
)
from dalang.interp.arrays import Array
from dalang.interp.printing import describe, show, show_formatted
from dalang.interp.values import List, Record, Value


def last(value: Value, axis: int) -> float:
    """`end` in an index."""
    shape = generic.shape(value)
    if axis >= len(shape):
        raise DalangError(f"`end` has no meaning here: {describe(value)} has no such axis")
    return shape[axis] - 1.0


def caught(error: Exception) -> Record:
    """The Record that `catch` gives."""
    if isinstance(error, BrokenPipeError):
        raise error  # nobody is reading, so a loop that catches this would never end
    found = failures.diagnose(error)
    return Record(message=found.message, file=found.file, line=float(found.line or 0))


def publish(kept: dict[str, Value], variables: dict[str, Value]) -> None:
    """Hand back the variables that the top level kept as locals. Hidden ones are no identifiers."""
    variables.update({name: value for name, value in kept.items() if name.isidentifier()})


_FUNCTIONS: list[Any] = [
    *(
        Array,
        List,
        Record,
        Exception,
        indexing.Span,
        bool,
        float,
        type,
        sys.getrefcount,
        sys.exception,
    ),
    *(assignment.stored, assignment.extended, assignment.unpacked),
    *(elements.position, elements.element, elements.computed_element, elements.row),
    *(elements.cell, elements.computed_cell, indexing.get_index, last),
    *(functions.defined, functions.method, generic.get_field, generic.iterate, caught),
    *(operators.each_power, operators.power, operators.solve, operators.as_matrix),
    *(operators.settled, operators.settled_product, operators.transposed),
    *(operators.not_a_condition, operators.logical, operators.negation),
    *(ranges.range_vector, ranges.range_numbers, ranges.range_positions),
    *(formulas.fused, literals.brackets, show_formatted, publish, locals, globals),
]

HELPERS: dict[str, Any] = {
    **{f"${function.__name__}": function for function in _FUNCTIONS},
    "$times": operators.times,
    "$divide": operators.divide,
    "$remainder": operators.remainder,
    "$show": show,
    "$not_plain": elements.NOT_PLAIN,
    "$unset": object(),
}
