"""Compiles an `assert` of a comparison, so that its error can show both sides."""

import ast
from collections.abc import Callable

from dalang.interp.compiler.unit import Held, Unit
from dalang.interp.syntax import nodes, words
from dalang.interp.syntax.nodes import Node


def compared(
    unit: Unit, call: nodes.Call, callee: ast.expr, python: Callable[[Node], ast.expr]
) -> ast.expr | None:
    """None unless this asserts `a < b` or its like, `all(…)` of one, or `equal(a, b)`."""
    if not (_calls(unit, call, "assert") and call.arguments):
        return None
    sides: list[tuple[str, Node]] = []

    def held(side: Node) -> Node:
        sides.append((unit.temporary(), side))
        return Held(side.start, side.end, sides[-1][0])

    def rewritten(node: Node) -> Node:
        span = node.start, node.end
        match node:
            case nodes.Group():
                return rewritten(node.inner)
            case nodes.Binary() if words.SYMBOLS.get(node.operator) == "COMPARE":
                return nodes.Binary(*span, held(node.left), node.operator, held(node.right))
            case nodes.Call(arguments=[a, b, *rest]) if _calls(unit, node, "equal"):
                return nodes.Call(*span, node.left, [held(a), held(b), *rest], node.named)
            case nodes.Call(arguments=[inner]) if _calls(unit, node, "all"):
                return nodes.Call(*span, node.left, [rewritten(inner)], node.named)
        return node

    condition, span = rewritten(call.arguments[0]), (call.start, call.end)
    if not sides:
        return None
    (first, left), (second, right), check = *sides, unit.temporary()
    return unit.expression(
        call,
        # The sides are let go, since a value that is shared cannot be changed in place.
        "((F := showing_sides(CALLEE, T := A, U := B)) and CALL, F := (T := (U := None)))[0]",
        F=check,
        T=first,
        U=second,
        CALLEE=callee,
        A=python(left),
        B=python(right),
        CALL=python(
            nodes.Call(*span, Held(*span, check), [condition, *call.arguments[1:]], call.named)
        ),
    )


def _calls(unit: Unit, node: Node, name: str) -> bool:
    found = type(node) is nodes.Call and unit.called_builtin(node)
    return bool(found and found[0].name == name)
