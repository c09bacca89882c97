"""Compiles assignment, and spots the forms that can change a value in place."""

import ast

from dalang.interp.compiler import arithmetic
from dalang.interp.compiler.changes import Changes
from dalang.interp.compiler.expressions import Expressions
from dalang.interp.compiler.scopes import roots
from dalang.interp.compiler.unit import Code, Kind, Unit
from dalang.interp.syntax import nodes
from dalang.interp.syntax.nodes import Name, Node


class Assignments:
    def __init__(self, unit: Unit, expressions: Expressions) -> None:
        self.unit = unit
        self.compile = expressions
        self.changes = Changes(unit, expressions)

    def assign(self, node: nodes.Assign) -> list[ast.stmt]:
        target, value = node.target, node.value
        if isinstance(node, nodes.Update):
            return self._update(node)
        if isinstance(target, nodes.ListLiteral):
            if isinstance(value, nodes.ListLiteral) and len(value.items) == len(target.items):
                return self._store_each(target, self.compile.tuple_of(value, value.items))
            return self.store(target, self.compile(value))
        match self.unit.called_builtin(value):
            case builtin, [container, item], nodes.Call(named=[]) if builtin.name == "append":
                if nodes.same(container, target) and self.unit.is_inert(target):
                    return self.changes.append(value, target, item)
        return self.store(target, self.compile(value))

    def _update(self, node: nodes.Update) -> list[ast.stmt]:
        unit = self.unit
        before, target = self.changes.pinned(node.target)
        old, change = self.compile(target), self.compile(node.value)

        def updated(change: Code) -> list[ast.stmt]:
            return self.store(target, arithmetic.binary(unit, node, node.operator, old, change))

        if not (Kind.OTHER in change.kind and self._may_lengthen_text(node)):
            return before + updated(change)
        name = unit.temporary()
        held = unit.expression(node, "T", T=name)
        if not unit.is_inert(node.value):  # a missing target fails before the call does anything
            before += unit.statements(node, "X", X=old.python)
        return before + unit.statements(
            node,
            "T = X\nif type(T) is str: TEXT\nelse: OTHER; T = None",
            T=name,
            X=change.python,
            TEXT=self.changes.change(node, target, "lengthened", held),
            OTHER=updated(Code(held, change.kind)),
        )

    def _may_lengthen_text(self, node: nodes.Update) -> bool:
        """Whether this may be `r.log += line`, and the line cannot change `r`."""
        [root] = roots(node.target)
        if node.operator != "+" or node.target is root:
            return False
        return self.unit.is_steady(root.name) or self.unit.is_inert(node.value)

    def store(self, target: Node, value: Code) -> list[ast.stmt]:
        unit = self.unit
        if isinstance(target, nodes.ListLiteral):
            parts = unit.expression(target, f"unpacked(X, {len(target.items)})", X=value.python)
            return self._store_each(target, parts)
        if not isinstance(target, Name):
            return self.changes.store(target, value)
        unit.scope.write(target, unit.report)
        # Stored at once, `s + t` lets CPython grow the string in place.
        stored = unit.statements(target, "N = X", N=target.name, X=value.bare_sum or value.python)
        if value.bare_sum:
            stored += unit.statements(target, "if type(N) is int: N = float(N)", N=target.name)
        return stored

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
