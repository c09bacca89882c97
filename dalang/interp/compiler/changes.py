"""Compiles changes to part of a value, so that they happen in place when nothing else can see it.

`v[i] = x` becomes, in outline:

    if v is an array that only `v` holds: v.cells[i] = x
    else: v = stored(whether only `v` holds it, v, path, x)
"""

import ast

from dalang.interp.compiler import subscripts
from dalang.interp.compiler.expressions import Expressions
from dalang.interp.compiler.scopes import roots
from dalang.interp.compiler.unit import Code, Held, Kind, Unit
from dalang.interp.syntax import nodes
from dalang.interp.syntax.nodes import Name, Node
from dalang.interp.values.arrays import SOLE_REFERENCES

_UNSHARED = f"getrefcount(X) == {SOLE_REFERENCES}"
_OWN_ARRAY = f"type(X) is Array and {_UNSHARED} and getrefcount(X.data) == {SOLE_REFERENCES + 1}"
_OWN_RECORD = f"type(X) is Record and {_UNSHARED}"
_WITH_SHORTCUTS = """
try:
    if {}
    else: GENERAL
except not_plain:
    GENERAL
"""


class _HeldSlice(Held):
    pass


class Changes:
    def __init__(self, unit: Unit, expressions: Expressions) -> None:
        self.unit = unit
        self.compile = expressions

    def store(self, target: Node, value: Code) -> list[ast.stmt]:
        """`target = value`, for an element, a slice or a field."""
        before, item = self._held(target, value.python)
        indices, target = self.pinned(target)
        positions, shortcuts = self._positions(target), []
        if positions:
            at = "AT" if len(positions) == 1 else "AT,"
            if value.kind in Kind.BOOL | Kind.ARRAY:
                shortcuts.append(f"type(V) is bool and {_OWN_ARRAY}: X.bool_cells[{at}] = V")
            else:
                is_number = "" if value.kind is Kind.NUMBER else "type(V) is float and "
                shortcuts.append(f"{is_number}{_OWN_ARRAY}: X.cells[{at}] = V")
            if len(positions) == 1:
                shortcuts.append(f"type(X) is List and {_UNSHARED}: X[AT] = V")
        blanks: dict[str, object] = {"AT": positions[0] if len(positions) == 1 else positions}
        if key := self._field_key(target):
            blanks["KEY"] = key
            is_name = "" if isinstance(target, nodes.Field) else "type(KEY) is str and "
            shortcuts.append(f"{is_name}{_OWN_RECORD}: X[KEY] = V")
        return before + indices + self._change(target, target, "stored", item, shortcuts, **blanks)

    def tally(self, node: nodes.Update, target: Node, general: list[ast.stmt]) -> list[ast.stmt]:
        """`r[name] += 1` for a Number in a Record, ahead of `general`. The target is pinned."""
        unit = self.unit
        if node.operator not in "+-" or not subscripts.is_simple(unit, node.value):
            return general
        if (key := self._field_key(target)) is None:
            return general
        [record], change = roots(target), self.compile(node.value)
        tests = [_OWN_RECORD, "type(KEY) is str", "type(T := lookup(X, KEY)) is float"]
        tests += [] if change.kind is Kind.NUMBER else ["type(V) is float"]
        template = (
            f"if {' and '.join(tests)}: X[KEY] = T {node.operator} V\nelse: T = None; GENERAL"
        )
        blanks = {"X": self.compile.python(record), "KEY": key, "V": change.python}
        return unit.statements(node, template, T=unit.temporary(), GENERAL=general, **blanks)

    def append(self, node: Node, target: Node, item: Node) -> list[ast.stmt]:
        """`target = append(target, item)`."""
        unit, value = self.unit, self.compile(item)
        before, held = self._held(target, value.python)
        indices, place = self.pinned(target)
        # A Vector's `append` is a slot, which CPython reads quickly only if the call stands apart.
        shortcuts = [f"{_UNSHARED}: ADD = X.append; ADD(V); ADD = None"]
        if value.kind is not Kind.NUMBER:
            to_list = f"type(X) is List and {_UNSHARED}: X.append(V)"
            shortcuts = [f"type(V) is float and {shortcuts[0]}", to_list]
        if not isinstance(target, Name):
            shortcuts = []
        change = self._change(node, place, "extended", held, shortcuts, ADD=unit.temporary())
        in_place = indices + change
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

    def lengthen(self, node: Node, target: Node, text: ast.expr) -> list[ast.stmt]:
        """`target += text`, for a pinned target."""
        return self._change(node, target, "lengthened", text, [])

    def narrow(self, target: Node, part: nodes.Index) -> list[ast.stmt]:
        """`target = target[a:b]`, which is how a stack is popped."""
        [span] = subscripts.indices(
            self.unit, part, lambda: self.compile.python(target), self.compile
        )
        before, held = self._held(target, span)
        indices, target = self.pinned(target)
        return before + indices + self._change(part, target, "narrowed", held, [])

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
        indices = []
        for index, value in zip(target.indices, values, strict=True):
            if not subscripts.is_simple(unit, index):
                stand_in = _HeldSlice if isinstance(index, nodes.Slice) else Held
                index = stand_in(index.start, index.end, unit.temporary())
                before += unit.statements(index, "T = X", T=index.temporary, X=value)
            indices.append(index)
        return before, nodes.Index(target.start, target.end, left, indices)

    def _held(self, target: Node, item: ast.expr) -> tuple[list[ast.stmt], ast.expr]:
        """The item in a temporary, which also makes `r.a = r` count as sharing."""
        unit, [root] = self.unit, roots(target)
        is_other = isinstance(item, ast.Name) and item.id != root.name and unit.is_steady(item.id)
        if is_other or isinstance(item, ast.Constant):
            return [], item
        name = unit.temporary()
        return unit.statements(target, "T = X", T=name, X=item), unit.expression(
            target, "T", T=name
        )

    def _change(
        self,
        node: Node,
        target: Node,
        helper: str,
        item: ast.expr,
        shortcuts: list[str],
        **blanks: object,
    ) -> list[ast.stmt]:
        """The first shortcut whose condition holds, or else the helper from `assignment`."""
        unit, [root] = self.unit, roots(target)
        unit.read(root)
        unit.scope.write(root, unit.report)
        blanks.update(X=root.name, V=item)
        template = f"X = {helper}({_UNSHARED}, X, (PATH,), V)"
        general = unit.statements(node, template, PATH=self._path(target), **blanks)
        if not shortcuts:
            return general
        template = _WITH_SHORTCUTS.format("\n    elif ".join(shortcuts))
        return unit.statements(node, template, GENERAL=general, **blanks)

    def _positions(self, target: Node) -> list[ast.expr]:
        """The ints for a target that may be one element of a variable; else none."""
        if not isinstance(target, nodes.Index) or not isinstance(target.left, Name):
            return []
        if any(isinstance(index, _HeldSlice) for index in target.indices):
            return []
        return [subscripts.position(self.unit, x, self.compile.python(x)) for x in target.indices]

    def _field_key(self, target: Node) -> ast.expr | None:
        """The name, for a pinned target that may be one field of a variable."""
        match target:
            case nodes.Field(left=Name()):
                return self.unit.constant(target, target.name)
            case nodes.Index(left=Name(), indices=[index]) if not isinstance(index, _HeldSlice):
                is_position = subscripts.known_position(self.unit, index)
                return None if is_position else self.compile.python(index)
        return None

    def _path(self, target: Node) -> list[ast.expr]:
        if isinstance(target, nodes.Field):
            return [*self._path(target.left), self.unit.constant(target, target.name)]
        if isinstance(target, nodes.Index):
            return [*self._path(target.left), self.compile.tuple_of(target, target.indices)]
        return []
