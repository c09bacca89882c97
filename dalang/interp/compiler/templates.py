"""Builds Python's AST from short Python templates, at the script's own positions.

In a template, a name in capitals is a blank to fill: with an expression, with a list of
expressions or statements to splice in, or with a str that names a variable. Any other name is a
helper from `helpers`.
"""

import ast
import functools
from typing import Any

from dalang.interp.diagnostics.source import Source
from dalang.interp.syntax.nodes import Node


class Templates:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.temporaries = 0

    def position(self, node: Node) -> dict[str, Any]:
        line, column = self.source.position(node.start)
        end_line, end_column = self.source.position(node.end)
        return {
            "lineno": line,
            "col_offset": column,
            "end_lineno": end_line,
            "end_col_offset": end_column,
        }

    def expression(self, node: Node, template: str, **blanks: Any) -> ast.expr:
        return _filled(_parsed(template)[0].value, blanks, self.position(node))  # type: ignore[attr-defined, no-any-return]

    def statements(self, node: Node, template: str, **blanks: Any) -> list[ast.stmt]:
        return _filled(_parsed(template), blanks, self.position(node))  # type: ignore[no-any-return]

    def constant(self, node: Node, value: Any) -> ast.expr:
        return ast.Constant(value, **self.position(node))

    def temporary(self) -> str:
        """A hidden local variable, free until the next statement begins."""
        self.temporaries += 1
        return f".{self.temporaries}"

    def begin_statement(self) -> None:
        self.temporaries = 0


@functools.cache
def _parsed(template: str) -> list[ast.stmt]:
    return ast.parse(template).body


def _filled(part: Any, blanks: dict[str, Any], position: dict[str, Any]) -> Any:
    if type(part) is list:
        filled: list[Any] = []
        for item in part:
            blank = item.value if type(item) is ast.Expr else item
            if type(blank) is ast.Name and type(blanks.get(blank.id)) is list:
                filled += blanks[blank.id]
            else:
                filled.append(_filled(item, blanks, position))
        return filled
    if type(part) is ast.Name:
        given = blanks[part.id] if part.id.isupper() else f"${part.id}"
        return ast.Name(given, part.ctx, **position) if type(given) is str else given
    if not isinstance(part, ast.AST) or not part._fields:
        return part
    fields = {name: _filled(getattr(part, name, None), blanks, position) for name in part._fields}
    return type(part)(**fields, **({} if type(part) is ast.arguments else position))
