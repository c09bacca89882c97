"""Compiles expressions."""

import ast
from collections.abc import Callable

from dalang.interp.compiler import arithmetic, assertions, checks, subscripts
from dalang.interp.compiler.unit import Code, Held, Kind, Unit
from dalang.interp.syntax import nodes
from dalang.interp.syntax.nodes import Name, Node
from dalang.interp.syntax.words import RESERVED

_LONGEST_RUN = 12  # links compiled as one nested expression; CPython fails on very deep ones
_KINDS: dict[type, Kind] = {float: Kind.NUMBER, bool: Kind.BOOL}


class Expressions:
    def __init__(self, unit: Unit, function: Callable[[nodes.Function], ast.expr]) -> None:
        self.unit = unit
        self._function = function
        self._callee: Node | None = None

    def __call__(self, node: Node) -> Code:
        while isinstance(node, nodes.Group):
            node = node.inner
        if isinstance(node, nodes.Function):  # its body counts as the next level
            return Code(self._function(node), Kind.OTHER)
        if isinstance(node, nodes.Constant | Name):
            return self._atom(node)
        self.unit.descend(node)
        code = self._chain(node) if isinstance(node, nodes.Link) else self._atom(node)
        self.unit.depth -= 1
        return code

    def python(self, node: Node) -> ast.expr:
        return self(node).python

    def tuple_of(self, node: Node, items: list[Node]) -> ast.expr:
        constants = [item.value for item in items if isinstance(item, nodes.Constant)]
        if len(constants) == len(items):
            return self.unit.constant(node, tuple(constants))
        return self.unit.expression(node, "(ITEMS,)", ITEMS=list(map(self.python, items)))

    def range_parts(self, node: nodes.Range) -> list[ast.expr]:
        ends = [self.python(node.first), self.python(node.last)]
        return [*ends, self.python(node.step) if node.step else self.unit.constant(node, 1.0)]

    def _atom(self, node: Node) -> Code:
        unit = self.unit
        match node:
            case nodes.Constant():
                return Code(
                    unit.constant(node, node.value), _KINDS.get(type(node.value), Kind.OTHER)
                )
            case Name() if node.name in unit.scope.outer_values:
                return Code(unit.scope.outer_values[node.name])
            case Name():
                unit.read(node, called=node is self._callee)
                kind = Kind.NUMBER if node.name in unit.scope.counters else Kind.ANY
                return Code(unit.expression(node, "N", N=node.name), kind)
            case Held():
                return Code(unit.expression(node, "N", N=node.temporary))
            case nodes.Last():
                if not unit.indexed:
                    unit.report(node, "`end` stands for the last index, so it belongs inside x[…]")
                    return Code(unit.constant(node, None))
                container, axis = unit.indexed[-1]
                return Code(unit.expression(node, f"last(X, {axis})", X=container()), Kind.NUMBER)
            case nodes.Unary():
                return arithmetic.unary(unit, node, node.operator, self(node.operand))
            case nodes.Range():
                return Code(
                    unit.expression(node, "range_vector(PARTS)", PARTS=self.range_parts(node)),
                    Kind.ARRAY,
                )
            case nodes.Text():
                return Code(
                    ast.JoinedStr(
                        [self._piece(node, part) for part in node.parts], **unit.position(node)
                    ),
                    Kind.OTHER,
                )
            case nodes.ListLiteral():
                return Code(
                    unit.expression(node, "List(X)", X=self.tuple_of(node, node.items)), Kind.OTHER
                )
            case nodes.RecordLiteral():
                names: list[ast.expr | None] = [
                    unit.constant(node, name) for name, _ in node.entries
                ]
                fields = ast.Dict(
                    names, [self.python(value) for _, value in node.entries], **unit.position(node)
                )
                return Code(unit.expression(node, "Record(X)", X=fields), Kind.OTHER)
        assert isinstance(node, nodes.Brackets)
        return Code(self._brackets(node), Kind.ARRAY | Kind.OTHER)

    def _piece(self, node: Node, part: str | tuple[Node, str]) -> ast.expr:
        unit = self.unit
        if isinstance(part, str):
            return unit.constant(node, part)
        value, spec = part
        template = "show_formatted(X, SPEC)" if spec else "show(X)"
        text = unit.expression(
            value, template, X=self.python(value), SPEC=unit.constant(value, spec)
        )
        return ast.FormattedValue(text, -1, None, **unit.position(value))

    def _brackets(self, node: nodes.Brackets) -> ast.expr:
        unit, spelling = self.unit, None
        inner = [item for row in node.rows for item in row]
        if (
            not node.has_rows
            and inner
            and all(isinstance(x, nodes.Brackets) and not x.has_rows for x in inner)
        ):
            spelling = f"[{'; '.join(unit.text(item)[1:-1].strip() for item in inner)}]"
            spelling = spelling if len(spelling) <= 60 and "\n" not in spelling else "[1, 2; 3, 4]"
        rows = [self.tuple_of(node, row) for row in node.rows]
        template = f"brackets((ROWS,), {node.has_rows}, NESTED)"
        return unit.expression(node, template, ROWS=rows, NESTED=unit.constant(node, spelling))

    def _chain(self, node: Node) -> Code:
        """A run of operations, each on the result of the one before, of any length."""
        unit, links = self.unit, []
        while isinstance(node, nodes.Link):
            links.append(node)
            node = node.left
        self._callee = node if type(links[-1]) is nodes.Call else None
        code, parts = self(node), []
        held = unit.temporary() if len(links) > _LONGEST_RUN else ""
        for done, link in enumerate(reversed(links)):
            if done and done % _LONGEST_RUN == 0:
                parts.append(unit.expression(link, "(T := X) is unset", T=held, X=code.python))
                code = Code(unit.expression(link, "(T, T := None)[0]", T=held), code.kind)
            code = self._link(link, code)
        if not parts:
            return code
        return Code(unit.expression(links[0], "PARTS or X", PARTS=parts, X=code.python), code.kind)

    def _link(self, node: nodes.Link, left: Code) -> Code:
        unit, value = self.unit, left.python
        match node:
            case nodes.Binary():
                return arithmetic.binary(unit, node, node.operator, left, self(node.right))
            case nodes.Index():
                return Code(subscripts.subscript(unit, node, value, self))
            case nodes.Field():
                return Code(
                    unit.expression(
                        node, "get_field(X, NAME)", X=value, NAME=unit.constant(node, node.name)
                    )
                )
            case nodes.AsMatrix():
                shape = [self.python(node.rows), self.python(node.columns)]
                return Code(
                    unit.expression(node, "as_matrix(X, SHAPE)", X=value, SHAPE=shape), Kind.ARRAY
                )
            case nodes.Transpose():
                return Code(unit.expression(node, "transposed(X)", X=value), left.kind)
        checks.check_call(unit, node)
        if isinstance(node, nodes.Pipe):
            self._callee = node.call.left if type(node.call) is nodes.Call else None
            return Code(self._call(node.call, self.python(node.call.left), [value]))
        assert isinstance(node, nodes.Call)
        return Code(
            assertions.compared(unit, node, value, self.python) or self._call(node, value, [])
        )

    def _call(self, node: nodes.Call, callee: ast.expr, piped: list[ast.expr]) -> ast.expr:
        unit = self.unit
        if isinstance(node, nodes.MethodCall):
            checks.check_method(unit, node)
            name = node.name.name
            standard = f"$.{name}" if name in unit.setting.builtins else unit.constant(node, None)
            # In the REPL, the variable may be defined after this code is compiled.
            variable = (
                "lambda: N"
                if unit.scope.holder(name) or (unit.setting.interactive and name not in RESERVED)
                else "None"
            )
            blanks = {
                "X": callee,
                "NAME": unit.constant(node, name),
                "STANDARD": standard,
                "N": name,
            }
            callee = unit.expression(node, f"method(X, NAME, STANDARD, {variable})", **blanks)
        arguments = [*piped, *map(self.python, node.arguments)]
        named = [
            ast.keyword(name.name, self.python(x), **unit.position(name)) for name, x in node.named
        ]
        return ast.Call(callee, arguments, named, **unit.position(node))
