"""Compiles assignment: to names, into values, and `xs = append(xs, x)`."""

import ast

from dalang.interp.compiler import arithmetic, subscripts
from dalang.interp.compiler.expressions import Expressions
from dalang.interp.compiler.scopes import roots
from dalang.interp.compiler.unit import Code, Held, Kind, Unit
from dalang.interp.syntax import nodes
from dalang.interp.syntax.nodes import Name, Node

# Two references mean that the variable is the only holder; `data` has a third in `cells`.
_GENERAL = "X = F(getrefcount(X) == 2, X, (PATH,), V)"
_WITH_SHORTCUT = """
try:
    {}
    else:
        GENERAL
except not_plain:
    GENERAL
"""
_INTO_ARRAY = (
    "if type(X) is Array and {}getrefcount(X) == 2 and getrefcount(X.data) == 3: X.cells[{}] = V"
)
_INTO_LIST = "\n    elif type(X) is List and getrefcount(X) == 2: X[AT] = V"
_APPEND = "if getrefcount(X) == 2{}: X.append(V)"


class Assignments:
    def __init__(self, unit: Unit, expressions: Expressions) -> None:
        self.unit = unit
        self.compile = expressions

    def assign(self, node: nodes.Assign) -> list[ast.stmt]:
        target, value = node.target, node.value
        if isinstance(node, nodes.Update):
            before, target = self._pinned(target)
            old = self.compile(target)
            return before + self.store(
                target, arithmetic.binary(self.unit, node, node.operator, old, self.compile(value))
            )
        if item := self._appended_item(target, value):
            return self._change(value, target, self.compile(item), appends=True)
        if (
            isinstance(target, nodes.ListLiteral)
            and isinstance(value, nodes.ListLiteral)
            and len(target.items) == len(value.items)
        ):
            return self._store_each(target, self.compile.tuple_of(value, value.items))
        return self.store(target, self.compile(value))

    def store(self, target: Node, value: Code) -> list[ast.stmt]:
        unit = self.unit
        if isinstance(target, Name):
            unit.scope.write(target, unit.report)
            return unit.statements(target, "N = X", N=target.name, X=value.python)
        if isinstance(target, nodes.ListLiteral):
            return self._store_each(
                target, unit.expression(target, f"unpacked(X, {len(target.items)})", X=value.python)
            )
        return self._change(target, target, value, appends=False)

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

    def _appended_item(self, target: Node, value: Node) -> Node | None:
        """The `x` of `target = append(target, x)`, however that call is spelt."""
        found = self.unit.called_builtin(value)
        if not found or found[0].name != "append" or len(found[1]) != 2 or found[2].named:
            return None
        container, item = found[1]
        calls = any(isinstance(part, nodes.Call) for part in nodes.walk(target))
        same = self.unit.text(container) == self.unit.text(target)
        return item if same and not calls and not isinstance(target, nodes.ListLiteral) else None

    def _pinned(self, target: Node) -> tuple[list[ast.stmt], Node]:
        """Statements that evaluate a target's indices once, and the target that uses those."""
        if not isinstance(target, nodes.Field | nodes.Index):
            return [], target
        unit = self.unit
        unit.descend(target)
        before, left = self._pinned(target.left)
        unit.depth -= 1
        if isinstance(target, nodes.Field):
            return before, nodes.Field(target.start, target.end, left, target.name)
        values = subscripts.indices(unit, target, lambda: self.compile.python(left), self.compile)
        indices = []
        for index, value in zip(target.indices, values, strict=True):
            if not subscripts.is_simple(index):
                index = (_HeldSlice if isinstance(index, nodes.Slice) else Held)(
                    index.start, index.end, unit.temporary()
                )
                before += unit.statements(index, "T = X", T=index.temporary, X=value)
            indices.append(index)
        return before, nodes.Index(target.start, target.end, left, indices)

    def _change(self, node: Node, target: Node, value: Code, appends: bool) -> list[ast.stmt]:
        """Put `value` into the place `target`, or append it to what is there."""
        unit, [root] = self.unit, roots(target)
        statements, item = [], value.python
        # The temporary also makes `r.a = r` count as sharing.
        if not isinstance(item, ast.Constant | ast.Name) or getattr(item, "id", None) == root.name:
            held = unit.temporary()
            statements, item = (
                unit.statements(node, "T = X", T=held, X=item),
                unit.expression(node, "T", T=held),
            )
        before, target = self._pinned(target)
        unit.read(root)
        unit.scope.write(root, unit.report)
        blanks = {"X": root.name, "V": item}
        helper = "$extended" if appends else "$stored"
        general = unit.statements(node, _GENERAL, F=helper, PATH=self._path(target), **blanks)

        is_number = value.kind is Kind.NUMBER
        if appends and target is root:
            shortcut = _APPEND.format(
                "" if is_number else " and (type(V) is float or type(X) is List)"
            )
        elif not appends and (positions := self._positions(target)):
            shortcut = _INTO_ARRAY.format(
                "" if is_number else "type(V) is float and ", "AT" if len(positions) == 1 else "AT,"
            )
            shortcut += _INTO_LIST if len(positions) == 1 else ""
            blanks["AT"] = positions[0] if len(positions) == 1 else positions
        else:
            return statements + before + general
        return (
            statements
            + before
            + unit.statements(node, _WITH_SHORTCUT.format(shortcut), GENERAL=general, **blanks)
        )

    def _positions(self, target: Node) -> list[ast.expr] | None:
        """The ints for a target that may be one element of a variable."""
        if not isinstance(target, nodes.Index) or not isinstance(target.left, Name):
            return None
        if any(isinstance(index, _HeldSlice) for index in target.indices):
            return None
        return [
            subscripts.position(self.unit, index, self.compile.python(index))
            for index in target.indices
        ]

    def _path(self, target: Node) -> list[ast.expr]:
        steps = []
        while isinstance(target, nodes.Field | nodes.Index):
            steps.append(
                self.unit.constant(target, target.name)
                if isinstance(target, nodes.Field)
                else self.compile.tuple_of(target, target.indices)
            )
            target = target.left
        return steps[::-1]


class _HeldSlice(Held):
    pass
