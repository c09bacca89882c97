"""Compiles the script's own functions."""

import ast
from collections.abc import Iterable

from dalang.interp.binding.functions import encode_signature
from dalang.interp.compiler import checks
from dalang.interp.compiler.expressions import Expressions
from dalang.interp.compiler.scopes import (
    Scope,
    assigned_names,
    global_names,
    names_in,
    written_signature,
)
from dalang.interp.compiler.unit import CompileBlock, Unit
from dalang.interp.syntax import nodes
from dalang.interp.syntax.nodes import Name, Node


class Functions:
    def __init__(self, unit: Unit, expressions: Expressions, block: CompileBlock) -> None:
        self.unit = unit
        self.compile = expressions
        self.block = block

    def function(self, node: nodes.Function) -> ast.expr:
        unit, names = self.unit, [name.name for name, _ in node.parameters]
        declared = global_names(node.body, into_functions=False)
        scope = Scope({*names, *assigned_names(node.body, {})} - declared, unit.scope, declared)
        inside = [*node.body, *(default for _, default in node.parameters if default)]
        scope.private = scope.own.difference(names_in(inside, nodes.Function))
        scope.functions = checks.sure_functions(unit, node.body, names, hoists=False)
        parts = nodes.walk(node.body, into_functions=False)
        scope.tidies_up = any(isinstance(part, nodes.Try) and part.cleanup for part in parts)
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
                fill = nodes.Return(default.start, default.end, default)
                *definitions, result = self.block(default, [fill])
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
        is_deferred = not (node.name or names)  # as in `fails(() => f())`, for a `try` elsewhere
        unit.tries += is_deferred
        body += self.block(node, node.body)
        unit.tries -= is_deferred
        unit.scope, unit.indexed, unit.temporaries = outer

        python_name = encode_signature(written_signature(node, unit.source))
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
        return {name.name: self.unit.expression(name, "F()", F=self.function(getter))}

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
