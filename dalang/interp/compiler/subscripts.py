"""Compiles `x[…]`."""

import ast
from collections.abc import Callable

from dalang.interp.compiler.unit import Code, Held, Unit
from dalang.interp.runtime.indexing import NEGATIVE_INDEX_HINT
from dalang.interp.syntax import nodes
from dalang.interp.syntax.nodes import Node

Compile = Callable[[Node], Code]


def counter_name(variable: str) -> str:
    """The hidden int that goes along with a range loop's variable."""
    return f"{variable}#"


def is_simple(unit: Unit, node: Node) -> bool:
    """Whether this is free to evaluate again later in its statement, and gives the same."""
    if isinstance(node, nodes.Name):
        return unit.is_steady(node.name)
    return isinstance(node, nodes.Constant | Held)


def known_position(unit: Unit, node: Node) -> ast.expr | None:
    """An index as an int that needs no check for being negative, if one is at hand."""
    if isinstance(node, nodes.Name) and node.name in unit.scope.counters:
        unit.scope.counters[node.name] = True
        return unit.expression(node, "N", N=counter_name(node.name))
    if (
        isinstance(node, nodes.Constant)
        and type(node.value) is float
        and 0 <= node.value < 2**53
        and node.value.is_integer()
    ):
        return unit.constant(node, int(node.value))
    return None


def position(unit: Unit, node: Node, index: ast.expr) -> ast.expr:
    """The int of a simple index, or None at run time if it is not a position."""
    return known_position(unit, node) or unit.expression(node, "position(I)", I=index)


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
        compiled.append(
            unit.expression(index, "Span(ENDS)", ENDS=values) if len(values) == 2 else values[0]
        )
        unit.indexed.pop()
    return compiled


def subscript(unit: Unit, node: nodes.Index, value: ast.expr, compile: Compile) -> ast.expr:
    uses_end = any(isinstance(part, nodes.Last) for part in nodes.walk(node.indices))
    if not uses_end or (isinstance(value, ast.Name) and unit.is_steady(value.id)):
        return _read(unit, node, value, indices(unit, node, lambda: value, compile))
    held = unit.temporary()
    given = indices(unit, node, lambda: unit.expression(node, "T", T=held), compile)
    read = _read(unit, node, unit.expression(node, "(T := X)", T=held, X=value), given)
    return unit.expression(node, "(X, T := None)[0]", X=read, T=held)


def _is_whole_axis(index: Node) -> bool:
    return isinstance(index, nodes.Slice) and index.first is index.last is None


def _arguments(made: ast.expr) -> list[ast.expr]:
    """The parts of a compiled slice or range, each of which is one call."""
    assert isinstance(made, ast.Call)
    return made.args


def _read(unit: Unit, node: nodes.Index, value: ast.expr, given: list[ast.expr]) -> ast.expr:
    match node.indices:
        case [index, nodes.Slice(first=None, last=None)] if is_simple(unit, index):
            return unit.expression(
                node, "row(X, AT, I)", X=value, AT=position(unit, index, given[0]), I=given[0]
            )
        case [nodes.Slice(), *rest] if all(map(_is_whole_axis, rest)):
            template = f"stretch(X, ENDS, {len(rest)})"
            return unit.expression(node, template, X=value, ENDS=_arguments(given[0]))
        case [*several] if any(isinstance(x, nodes.Range) for x in several):
            given = [
                unit.expression(index, "range_index(PARTS)", PARTS=_arguments(code))
                if isinstance(index, nodes.Range)
                else code
                for index, code in zip(several, given, strict=True)
            ]
            return unit.expression(node, "strided(X, GIVEN)", X=value, GIVEN=given)
        case [*several] if len(several) > 2 or any(isinstance(x, nodes.Slice) for x in several):
            return unit.expression(node, "get_index(X, GIVEN)", X=value, GIVEN=given)
    helper = "element" if len(given) == 1 else "cell"
    positions = [known_position(unit, index) for index in node.indices]
    if all(positions):
        return unit.expression(node, f"{helper}(X, AT, GIVEN)", X=value, AT=positions, GIVEN=given)
    return unit.expression(node, f"computed_{helper}(X, GIVEN)", X=value, GIVEN=given)
