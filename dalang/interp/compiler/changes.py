"""Compiles changes to part of a value, which `ownership` makes in place where it can."""

import ast

from dalang.interp.compiler import elements, subscripts
from dalang.interp.compiler.expressions import Expressions
from dalang.interp.compiler.scopes import roots
from dalang.interp.compiler.unit import Code, Held, Unit
from dalang.interp.syntax import nodes
from dalang.interp.syntax.nodes import Name, Node
from dalang.interp.values.ownership import BOXED


class Changes:
    def __init__(self, unit: Unit, expressions: Expressions) -> None:
        self.unit = unit
        self.compile = expressions

    def store(self, target: Node, value: Code) -> list[ast.stmt]:
        """`target = value`, for an element, a slice or a field."""
        before, item = self._held(target, value.python, held := self.unit.temporary())
        indices, target = self.pinned(target)
        stored = self.change(target, target, "stored", item)
        if isinstance(target, nodes.Index):
            at = [self.compile.python(index) for index in target.indices]
            stored = elements.write(self.unit, target, at, held, stored)
        return before + indices + stored

    def append(self, node: Node, target: Node, item: Node) -> list[ast.stmt]:
        """`target = append(target, item)`."""
        unit = self.unit
        before, held = self._held(target, self.compile.python(item), unit.temporary())
        indices, place = self.pinned(target)
        in_place = indices + self.change(node, place, "extended", held)
        if unit.is_inert(item) or (isinstance(target, Name) and unit.is_steady(target.name)):
            return before + in_place
        # Working out the item may change the target, but `append` gets its earlier value.
        old = unit.temporary()
        longer = unit.expression(node, "appended((OLD, OLD := None)[0], V)", OLD=old, V=held)
        if isinstance(target, Name):
            anew = unit.statements(node, "N = X", N=target.name, X=longer)
        else:
            anew = self.store(target, Code(longer))
        return unit.statements(
            node,
            "OLD = FIRST; ITEM\nif OLD is NOW: OLD = None; IN_PLACE\nelse: ANEW",
            OLD=old,
            FIRST=self.compile.python(target),
            ITEM=before,
            NOW=self.compile.python(target),
            IN_PLACE=in_place,
            ANEW=anew,
        )

    def pinned(self, target: Node) -> tuple[list[ast.stmt], Node]:
        """Statements that evaluate a target's indices once, and the target that uses those."""
        if not isinstance(target, nodes.Field | nodes.Index):
            return [], target
        unit = self.unit
        unit.descend(target)
        before, left = self.pinned(target.left)
        unit.depth -= 1
        if isinstance(target, nodes.Field):
            return before, nodes.Field(target.start, target.end, left, target.name)
        values = subscripts.indices(unit, target, lambda: self.compile.python(left), self.compile)
        indices: list[Node] = []
        for index, value in zip(target.indices, values, strict=True):
            held = Held(index.start, index.end, unit.temporary())
            before += unit.statements(index, "T = X", T=held.temporary, X=value)
            indices.append(held)
        return before, nodes.Index(target.start, target.end, left, indices)

    def _held(self, target: Node, item: ast.expr, name: str) -> tuple[list[ast.stmt], ast.expr]:
        """The item in a temporary, which is then emptied so as not to count as a holder."""
        unit = self.unit
        holding = unit.statements(target, "T = X", T=name, X=item)
        return holding, unit.expression(target, "(T, T := None)[0]", T=name)

    def change(self, node: Node, target: Node, helper: str, item: ast.expr) -> list[ast.stmt]:
        """A call of one of `ownership`'s changes, for a pinned target."""
        unit, [root] = self.unit, roots(target)
        unit.read(root)
        unit.scope.write(root, unit.report)
        template = f"X = {helper}({BOXED}, (PATH,), V)"
        changed = unit.statements(node, template, X=root.name, PATH=self._path(target), V=item)
        return changed + elements.proof(unit, node, root.name)

    def _path(self, target: Node) -> list[ast.expr]:
        if isinstance(target, nodes.Field):
            return [*self._path(target.left), self.unit.constant(target, target.name)]
        if isinstance(target, nodes.Index):
            return [*self._path(target.left), self.compile.tuple_of(target, target.indices)]
        return []
