"""Compiles statements."""

import ast

from dalang.interp.compiler import arithmetic, checks
from dalang.interp.compiler.assignments import Assignments
from dalang.interp.compiler.definitions import Functions
from dalang.interp.compiler.expressions import Expressions
from dalang.interp.compiler.loops import Loops
from dalang.interp.compiler.unit import Code, Unit
from dalang.interp.syntax import nodes
from dalang.interp.syntax.nodes import Block, Node

_LONGEST_LADDER = 20  # branches of an `if` compiled as one; CPython nests them, and fails when deep
_DEEPEST_CLEANUPS = 6  # CPython compiles each `finally` twice, so nesting them doubles the code

# The handler runs outside Python's, whose traceback would keep the failed calls alive.
_CATCH = """
try: BODY; E = None
except Exception: E = caught(exception())
if E is not None: HANDLER
"""


class Statements:
    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.compile = Expressions(unit, lambda node: self.functions.function(node))
        self.assignments = Assignments(unit, self.compile)
        self.functions: Functions = Functions(unit, self.compile, self.block)
        self.loops = Loops(unit, self.compile, self.assignments, self.block)

    def block(self, parent: Node, block: Block) -> list[ast.stmt]:
        self.unit.descend(parent)
        compiled = [python for node in block for python in self.statement(node)]
        self.unit.depth -= 1
        return compiled or self.unit.statements(parent, "pass")

    def statement(self, node: Node, keep: str | None = None) -> list[ast.stmt]:
        """`keep` is a template for what to do with the value X of a bare expression."""
        unit = self.unit
        outer, unit.definitions = unit.definitions, []
        unit.begin_statement()
        if keep and isinstance(node, nodes.Evaluate):
            compiled = unit.statements(node, keep, X=self.compile.python(node.value))
        else:
            compiled = self._statement(node)
        definitions, unit.definitions = unit.definitions, outer
        return definitions + compiled

    def _statement(self, node: Node) -> list[ast.stmt]:
        unit, scope = self.unit, self.unit.scope
        match node:
            case nodes.Evaluate():
                checks.check_result_is_used(unit, node.value)
                return unit.statements(node, "X", X=self.compile.python(node.value))
            case nodes.Assign():
                return self.assignments.assign(node)
            case nodes.If():
                return self._if(node)
            case nodes.For() | nodes.While():
                return self.loops.loop(node)
            case nodes.Try():
                return self._try(node)
            case nodes.Return():
                if not scope.parent:
                    unit.report(
                        node, "`return` belongs inside a function", "exit() ends the script"
                    )
                elif scope.cleanups:
                    unit.report(node, "`return` cannot leave a `finally` block")
                value = self.compile.python(node.value) if node.value else unit.constant(node, None)
                return unit.statements(node, "return X", X=value)
            case nodes.Jump():
                return self.loops.jump(node)
            case nodes.Import():
                return self._import(node)
        assert isinstance(node, nodes.Global)  # it takes effect for its whole function
        for name in node.names:
            scope.write(name, unit.report)
        return []

    def _if(self, node: nodes.If) -> list[ast.stmt]:
        unit = self.unit
        branches = [
            (test, arithmetic.condition(unit, test, self.compile(test)), self.block(node, body))
            for test, body in node.branches
        ]
        rest = self.block(node, node.otherwise) if node.otherwise else []
        if len(branches) <= _LONGEST_LADDER:
            for where, test, body in reversed(branches):
                rest = unit.statements(
                    where, "if X: BODY\nelse: REST", X=test, BODY=body, REST=rest
                )
            return rest
        is_open = f".open{node.start}"
        flat = unit.statements(node, "OPEN = True", OPEN=is_open)
        for where, test, body in branches:
            flat += unit.statements(
                where, "if OPEN and X: OPEN = False; BODY", OPEN=is_open, X=test, BODY=body
            )
        return flat + unit.statements(node, "if OPEN: pass; REST", OPEN=is_open, REST=rest)

    def _try(self, node: nodes.Try) -> list[ast.stmt]:
        unit, scope = self.unit, self.unit.scope
        unit.tries += 1
        compiled = self.block(node, node.body)
        unit.tries -= 1
        if node.handler is not None:
            error = f".error{node.start}"
            named = (
                self.assignments.store(node.error, Code(unit.expression(node, "E", E=error)))
                if node.error
                else []
            )
            compiled = unit.statements(
                node,
                _CATCH,
                BODY=compiled,
                E=error,
                HANDLER=named + self.block(node, node.handler),
            )
        if node.cleanup is None:
            return compiled
        # Leaving `finally` early would swallow Ctrl-C and `exit`.
        could_jump, scope.can_jump = scope.can_jump, False
        scope.cleanups += 1
        if scope.cleanups > _DEEPEST_CLEANUPS:
            message = f"`finally` blocks are nested more than {_DEEPEST_CLEANUPS} deep"
            unit.report(node, message, "move the inner ones into a function")
        cleanup = self.block(node, node.cleanup)
        scope.cleanups -= 1
        scope.can_jump = could_jump
        return unit.statements(node, "try: BODY\nfinally: CLEANUP", BODY=compiled, CLEANUP=cleanup)

    def _import(self, node: nodes.Import) -> list[ast.stmt]:
        unit = self.unit
        if unit.scope.parent:
            unit.report(node, "`import` belongs outside functions")
        # The top level is given `$load`, which runs an import and gives its Module.
        if node.alias:
            module = unit.expression(node, "load(PATH, False)", PATH=unit.constant(node, node.path))
            return self.assignments.store(node.alias, Code(module))
        unit.scope.assigned.update(unit.imported_names.get(node, ()))
        return unit.statements(node, "load(PATH, True)", PATH=unit.constant(node, node.path))
