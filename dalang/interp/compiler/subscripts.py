"""Compiles `x[…]`."""

import ast
from collections.abc import Callable

from dalang.interp.compiler import elements
from dalang.interp.compiler.unit import Code, Unit
from dalang.interp.runtime.indexing import NEGATIVE_INDEX_HINT
from dalang.interp.syntax import nodes
from dalang.interp.syntax.nodes import Node

Compile = Callable[[Node], Code]


def indices(
    unit: Unit, node: nodes.Index, container: Callable[[], ast.expr], compile: Compile
) -> list[ast.expr]:
    """The values between the brackets. `container` gives what `end` measures."""
    compiled = []
    for axis, index in enumerate(node.indices):
        unit.indexed.append((container, axis))
        ends = [index.first, index.last] if isinstance(index, nodes.Slice) else [index]
        for end in ends:
            if (
                isinstance(end, nodes.Constant)
                and type(end.value) is float
                and end.value < 0
                and (len(ends) == 2 or not unit.tries)
            ):
                unit.report(end, f"index {unit.text(end)} is negative", NEGATIVE_INDEX_HINT)
        values = [compile(end).python if end else unit.constant(index, None) for end in ends]
        template = "ENDS" if len(ends) == 1 else "Span(ENDS)" if any(ends) else "whole_axis"
        compiled.append(unit.expression(index, template, ENDS=values if ends[1:] else values[0]))
        unit.indexed.pop()
    return compiled


def subscript(unit: Unit, node: nodes.Index, value: ast.expr, compile: Compile) -> ast.expr:
    if name := elements.filled_name(unit, node):
        return elements.read(unit, node, name, indices(unit, node, lambda: value, compile))
    if not any(isinstance(part, nodes.Last) for part in nodes.walk(node.indices)):
        given = indices(unit, node, lambda: value, compile)
        return unit.expression(node, "get_index(X, GIVEN)", X=value, GIVEN=given)
    held = unit.temporary()
    given = indices(unit, node, lambda: unit.expression(node, "T", T=held), compile)
    template = "(get_index(T := X, GIVEN), T := None)[0]"
    return unit.expression(node, template, T=held, X=value, GIVEN=given)
