"""Compiles loops, in such a way that Ctrl-C in one cannot skip a `finally`.

CPython notices a signal as a loop jumps back, and may then miss the `try` around it. Python 3.11
looks for it at the instruction before the loop. Later ones leave a jump outside it if they have
merged that jump with a condition. A statement that does nothing, put in those places, prevents
both.
"""

import ast
import sys

from dalang.interp.binding.registry import REGISTRY
from dalang.interp.compiler import arithmetic
from dalang.interp.compiler.assignments import Assignments
from dalang.interp.compiler.expressions import Expressions
from dalang.interp.compiler.scopes import assigned_names
from dalang.interp.compiler.subscripts import counter_name
from dalang.interp.compiler.unit import Code, CompileBlock, Unit
from dalang.interp.syntax import nodes
from dalang.interp.syntax.nodes import Block, Name, Node

_MERGES_JUMPS = sys.version_info >= (3, 12)


class Loops:
    def __init__(
        self, unit: Unit, expressions: Expressions, assignments: Assignments, block: CompileBlock
    ) -> None:
        self.unit = unit
        self.compile = expressions
        self.assignments = assignments
        self.block = block

    def while_(self, node: nodes.While) -> list[ast.stmt]:
        unit, scope = self.unit, self.unit.scope
        scope.loops += 1
        test = arithmetic.condition(unit, node.condition, self.compile(node.condition))
        scope.loops -= 1
        template = (
            "while True:\n if X: BODY\n else: break"
            if _MERGES_JUMPS and scope.tidies_up
            else "while X: BODY"
        )
        loop = unit.statements(node.condition, template, X=test, BODY=self._body(node, node.body))
        return self._spacer(node) + loop

    def for_(self, node: nodes.For) -> list[ast.stmt]:
        unit, target, items = self.unit, node.target, node.items
        if isinstance(items, nodes.Range) and isinstance(target, Name):
            return self._for_range(node, target, self.compile.range_parts(items))
        if isinstance(target, nodes.ListLiteral) and (loop := self._for_zip(node, target)):
            return loop
        turns = unit.expression(items, "iterate(X)", X=self.compile.python(items))
        name, unpack = (target.name if isinstance(target, Name) else unit.temporary()), []
        if isinstance(target, Name):
            unit.scope.write(target, unit.report)
        else:
            unpack = self.assignments.store(target, Code(unit.expression(target, "T", T=name)))
        return unit.statements(
            items,
            "for N in X: BODY",
            N=name,
            X=turns,
            BODY=unpack + self._body(node, node.body),
        )

    def _for_zip(self, node: nodes.For, target: nodes.ListLiteral) -> list[ast.stmt] | None:
        """`for (a, b) in zip(xs, ys)`, without making the List of Lists. None for another loop."""
        unit, names = self.unit, [item for item in target.items if isinstance(item, Name)]
        match unit.called_builtin(node.items):
            case builtin, sources, nodes.Call(named=[]) as call if (
                builtin is REGISTRY["zip"]
                and type(call) is nodes.Call
                and 0 < len(names) == len(target.items) == len(sources)
            ):
                # A variable may come to hide the builtin, even after this is compiled.
                turns = unit.expression(
                    call,
                    "(zipped if F is B else unpacking(F))(X)",
                    F=self.compile.python(call.left),
                    B="$.zip",
                    X=[*map(self.compile.python, sources)],
                )
            case _:
                return None
        for name in names:
            unit.scope.write(name, unit.report)
        stores = [ast.Name(name.name, ast.Store(), **unit.position(name)) for name in names]
        body = self._body(node, node.body)
        return unit.statements(node.items, "for [N] in X: BODY", N=stores, X=turns, BODY=body)

    def _for_range(self, node: nodes.For, target: Name, parts: list[ast.expr]) -> list[ast.stmt]:
        unit, scope, name = self.unit, self.unit.scope, target.name
        scope.write(target, unit.report)
        if unit.is_steady(name) and name not in assigned_names(node.body, unit.imported_names):
            scope.counters[name] = False
        body = self._body(node, node.body)
        indexes = scope.counters.pop(name, False)
        template = (
            "for AT, N in range_positions(PARTS): BODY"
            if indexes
            else "for N in range_numbers(PARTS): BODY"
        )
        return unit.statements(
            node.items, template, AT=counter_name(name), N=name, PARTS=parts, BODY=body
        )

    def jump(self, node: nodes.Jump) -> list[ast.stmt]:
        unit, scope = self.unit, self.unit.scope
        if not scope.can_jump:
            fault = "cannot leave a `finally` block" if scope.loops else "belongs inside a loop"
            unit.report(node, f"`{node.keyword}` {fault}")
        return self._before_jump_back(node) + unit.statements(node, node.keyword)

    def _body(self, node: Node, body: Block) -> list[ast.stmt]:
        scope = self.unit.scope
        could_jump, scope.can_jump = scope.can_jump, True
        scope.loops += 1
        compiled = self.block(node, body)
        scope.loops -= 1
        scope.can_jump = could_jump
        return compiled + self._before_jump_back(node)

    def _before_jump_back(self, node: Node) -> list[ast.stmt]:
        return self._spacer(node) if _MERGES_JUMPS and self.unit.scope.tidies_up else []

    def _spacer(self, node: Node) -> list[ast.stmt]:
        return self.unit.statements(node, "T = None", T=".spacer")
