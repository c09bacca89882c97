"""Compiles loops, in such a way that Ctrl-C in one cannot skip a `finally`.

CPython notices a signal as a loop jumps back, and may then miss the `try` around it. Python 3.11
looks for it at the instruction before the loop. Later ones leave a jump outside it if they have
merged that jump with a condition. A statement that does nothing, put in those places, prevents
both.
"""

import ast
import sys

from dalang.interp.compiler import arithmetic, elements
from dalang.interp.compiler.assignments import Assignments
from dalang.interp.compiler.expressions import Expressions
from dalang.interp.compiler.scopes import assigned_names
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

    def loop(self, node: nodes.While | nodes.For) -> list[ast.stmt]:
        with elements.filling(self.unit, node) as before:
            return before + (self._for(node) if isinstance(node, nodes.For) else self._while(node))

    def _while(self, node: nodes.While) -> list[ast.stmt]:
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

    def _for(self, node: nodes.For) -> list[ast.stmt]:
        unit, target, items = self.unit, node.target, node.items
        if isinstance(items, nodes.Range) and isinstance(target, Name):
            return self._for_range(node, target, self.compile.range_parts(items))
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

    def _for_range(self, node: nodes.For, target: Name, parts: list[ast.expr]) -> list[ast.stmt]:
        unit, scope, name = self.unit, self.unit.scope, target.name
        scope.write(target, unit.report)
        if unit.is_steady(name) and name not in assigned_names(node.body, unit.imported_names):
            scope.counters.add(name)
        body = self._body(node, node.body)
        scope.counters.discard(name)
        template = "for N in range_numbers(PARTS): BODY"
        return unit.statements(node.items, template, N=name, PARTS=parts, BODY=body)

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
