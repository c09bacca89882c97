"""Compiles statements and functions."""

import ast
from collections.abc import Iterable

from dalang.interp.compiler import arithmetic, checks
from dalang.interp.compiler.assignments import Assignments
from dalang.interp.compiler.expressions import Expressions
from dalang.interp.compiler.scopes import Scope, assigned_names, global_names
from dalang.interp.compiler.subscripts import counter_name
from dalang.interp.compiler.unit import Code, Unit
from dalang.interp.functions import encode_signature
from dalang.interp.signatures import Parameter, Signature
from dalang.interp.syntax import nodes
from dalang.interp.syntax.nodes import Block, Name, Node

_LONGEST_LADDER = 20  # branches of an `if` compiled as one; CPython nests them, and fails when deep

# The handler runs outside Python's, whose traceback would keep the failed calls alive.
_CATCH = """
try: BODY; E = None
except Exception: E = caught(exception())
if E is not None: HANDLER
"""


class Statements:
    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.compile = Expressions(unit, self._function)
        self.assignments = Assignments(unit, self.compile)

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
            case nodes.For():
                return self._for(node)
            case nodes.While():
                scope.loops += 1
                test = arithmetic.condition(unit, node.condition, self.compile(node.condition))
                scope.loops -= 1
                return unit.statements(
                    node.condition, "while X: BODY", X=test, BODY=self._loop_body(node, node.body)
                )
            case nodes.Try():
                return self._try(node)
            case nodes.Return():
                if not scope.parent:
                    unit.report(
                        node, "`return` belongs inside a function", "exit() ends the script"
                    )
                elif scope.in_cleanup:
                    unit.report(node, "`return` cannot leave a `finally` block")
                value = self.compile.python(node.value) if node.value else unit.constant(node, None)
                return unit.statements(node, "return X", X=value)
            case nodes.Jump():
                if not scope.can_jump:
                    fault = (
                        "cannot leave a `finally` block" if scope.loops else "belongs inside a loop"
                    )
                    unit.report(node, f"`{node.keyword}` {fault}")
                return unit.statements(node, node.keyword)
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

    def _loop_body(self, node: Node, body: Block) -> list[ast.stmt]:
        scope = self.unit.scope
        could_jump, scope.can_jump = scope.can_jump, True
        scope.loops += 1
        compiled = self.block(node, body)
        scope.loops -= 1
        scope.can_jump = could_jump
        return compiled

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
            BODY=unpack + self._loop_body(node, node.body),
        )

    def _for_range(self, node: nodes.For, target: Name, parts: list[ast.expr]) -> list[ast.stmt]:
        unit, scope, name = self.unit, self.unit.scope, target.name
        scope.write(target, unit.report)
        is_global = not scope.parent or name in scope.globals
        may_change = is_global and name in unit.setting.global_names
        if not may_change and name not in assigned_names(node.body, unit.imported_names):
            scope.counters[name] = False
        body = self._loop_body(node, node.body)
        indexes = scope.counters.pop(name, False)
        template = (
            "for AT, N in range_positions(PARTS): BODY"
            if indexes
            else "for N in range_numbers(PARTS): BODY"
        )
        return unit.statements(
            node.items, template, AT=counter_name(name), N=name, PARTS=parts, BODY=body
        )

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
        before, (scope.can_jump, scope.in_cleanup) = (
            (scope.can_jump, scope.in_cleanup),
            (False, True),
        )
        cleanup = self.block(node, node.cleanup)
        scope.can_jump, scope.in_cleanup = before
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

    def _function(self, node: nodes.Function) -> ast.expr:
        unit, names = self.unit, [name.name for name, _ in node.parameters]
        declared = global_names(node.body, into_functions=False)
        scope = Scope({*names, *assigned_names(node.body, {})} - declared, unit.scope, declared)
        outer_values = [self._outer_value(name, default) for name, default in node.parameters]
        outer = unit.scope, unit.indexed, unit.temporaries
        unit.scope, unit.indexed = scope, []
        defaults, body = [], unit.standard_start(node, scope.own - set(names))
        for (name, default), scope.outer_values in zip(node.parameters, outer_values, strict=True):
            if name.name in declared:
                unit.report(name, f"`{name.name}` cannot be both a parameter and global")
            if isinstance(default, nodes.Constant):
                defaults.append(self.compile.python(default))
            elif default:  # worked out at each call, so it may use the earlier parameters
                defaults.append(unit.expression(default, "unset"))
                fill = self.statement(nodes.Return(default.start, default.end, default))
                *definitions, result = fill
                assert isinstance(result, ast.Return)
                body += unit.statements(
                    default,
                    "if N is unset: FIRST; N = X",
                    N=name.name,
                    FIRST=definitions,
                    X=result.value,
                )
            scope.write(name, unit.report)
        scope.outer_values = {}
        checks.check_last_line(unit, node)
        body += self.block(node, node.body)
        unit.scope, unit.indexed, unit.temporaries = outer

        parameters = (
            Parameter(name.name, unit.text(default) if default else None)
            for name, default in node.parameters
        )
        python_name = encode_signature(Signature(node.name, tuple(parameters)))
        hidden = f".function{node.start}"
        unit.definitions.append(self.definition(node, python_name, names, defaults, declared, body))
        unit.definitions += unit.statements(node, "F = defined(N)", F=hidden, N=python_name)
        return unit.expression(node, "F", F=hidden)

    def _outer_value(self, name: Name, default: Node | None) -> dict[str, ast.expr]:
        """For `f(mean = mean(x))`, a way to the `mean` that the parameter hides."""
        if not default or not any(nodes.same(part, name) for part in nodes.walk(default)):
            return {}
        getter = nodes.Function(
            name.start, name.end, "", [], [nodes.Return(name.start, name.end, name)]
        )
        return {name.name: self.unit.expression(name, "F()", F=self._function(getter))}

    def definition(
        self,
        node: Node,
        name: str,
        parameters: list[str],
        defaults: list[ast.expr],
        declared: Iterable[str],
        body: list[ast.stmt],
    ) -> ast.stmt:
        [function] = self.unit.statements(node, "def f(): BODY", BODY=body)
        assert isinstance(function, ast.FunctionDef)
        position = self.unit.position(node)
        function.name, function.args.defaults = name, defaults
        function.args.args = [ast.arg(parameter, **position) for parameter in parameters]
        if names := sorted(declared):
            function.body.insert(0, ast.Global(names, **position))
        return function
