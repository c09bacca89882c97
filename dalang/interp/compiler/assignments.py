"""Compiles assignment, and spots the forms that can change a value in place."""

import ast

from dalang.interp.compiler import arithmetic
from dalang.interp.compiler.changes import Changes
from dalang.interp.compiler.expressions import Expressions
from dalang.interp.compiler.unit import Code, Unit
from dalang.interp.syntax import nodes
from dalang.interp.syntax.nodes import Name, Node

# Builtins that indices are commonly made with, and that give the same answer each time.
_PURE = {
    "abs",
    "argmax",
    "argmin",
    "ceil",
    "floor",
    "index_of",
    "length",
    "lower",
    "max",
    "min",
    "round",
    "string",
}


class Assignments:
    def __init__(self, unit: Unit, expressions: Expressions) -> None:
        self.unit = unit
        self.compile = expressions
        self.changes = Changes(unit, expressions)

    def assign(self, node: nodes.Assign) -> list[ast.stmt]:
        target, value = node.target, node.value
        if isinstance(node, nodes.Update):
            before, target = self.changes.pinned(target)
            old, change = self.compile(target), self.compile(value)
            return before + self.store(
                target, arithmetic.binary(self.unit, node, node.operator, old, change)
            )
        if isinstance(target, nodes.ListLiteral):
            if isinstance(value, nodes.ListLiteral) and len(value.items) == len(target.items):
                return self._store_each(target, self.compile.tuple_of(value, value.items))
            return self.store(target, self.compile(value))
        match self.unit.called_builtin(value) or value:
            case builtin, [container, item], nodes.Call(named=[]) if builtin.name == "append":
                if self._same_place(container, target):
                    return self.changes.append(value, target, item)
            case nodes.Index(indices=[nodes.Slice()]) as part if self._same_place(
                part.left, target
            ):
                return self.changes.narrow(target, part)
        return self.store(target, self.compile(value))

    def store(self, target: Node, value: Code) -> list[ast.stmt]:
        unit = self.unit
        if isinstance(target, nodes.ListLiteral):
            parts = unit.expression(target, f"unpacked(X, {len(target.items)})", X=value.python)
            return self._store_each(target, parts)
        if not isinstance(target, Name):
            return self.changes.store(target, value)
        unit.scope.write(target, unit.report)
        if value.bare_sum:  # stored at once, CPython grows the string of `s += t` in place
            template = "N = X\nif type(N) is int: N = float(N)"
            return unit.statements(target, template, N=target.name, X=value.bare_sum)
        return unit.statements(target, "N = X", N=target.name, X=value.python)

    def _store_each(self, target: nodes.ListLiteral, values: ast.expr) -> list[ast.stmt]:
        unit, names, after = self.unit, [], []
        unit.descend(target)
        all_names = all(isinstance(item, Name) for item in target.items)
        for item in target.items:
            if all_names and isinstance(item, Name):
                unit.scope.write(item, unit.report)
                name = item.name
            else:
                name = unit.temporary()
                after += self.store(item, Code(unit.expression(item, "(T, T := None)[0]", T=name)))
            names.append(ast.Name(name, ast.Store(), **unit.position(item)))
        unit.depth -= 1
        return unit.statements(target, "[NAMES] = X", NAMES=names, X=values) + after

    def _same_place(self, read: Node, target: Node) -> bool:
        """Whether an expression surely gives what the target holds."""
        for part in nodes.walk(target):
            if isinstance(part, nodes.Call):
                found = self.unit.called_builtin(part)
                if not found or found[0].name not in _PURE:
                    return False
        return nodes.same(read, target)
