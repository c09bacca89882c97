"""Finds formulas such as `2 * a + b .* c`, and offers them to `formulas.fused` first."""

import ast
from collections.abc import Callable

from dalang.interp.compiler.unit import Unit
from dalang.interp.runtime.formulas import formula_text
from dalang.interp.syntax import nodes
from dalang.interp.syntax.nodes import Node

_OPERATORS = {"+": "+", "-": "-", "*": "*", ".*": "*", "/": "/", "./": "/"}
_MOST_OPERATORS = 24
_WORTH_A_TEST = 3  # operators; for fewer, asking whether it is an array would slow scalar loops


class Formula:
    """An expression made only of element-by-element operators, numbers, variables and fields."""

    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.variables: dict[str, Node] = {}
        self.likely_array: Node | None = None
        self._constants: list[float] = []
        self._products: list[tuple[list[int], list[int]]] = []
        self._operators = 0

    def python(self, node: Node) -> str | None:
        """The text that `fused` takes, if this is a formula that is worth it."""
        found = self._part(node)
        if (
            found is None
            or not found[1]
            or self._operators < (2 if self.likely_array else _WORTH_A_TEST)
        ):
            return None
        # Coefficients tend to come first, so the last variable is the best guess at an array.
        self.likely_array = self.likely_array or list(self.variables.values())[-1]
        return formula_text(found[0], len(self.variables), self._constants, self._products)

    def _part(self, node: Node) -> tuple[str, list[int]] | None:
        """The part in Python, and the places of its variables."""
        while isinstance(node, nodes.Group):
            node = node.inner
        if isinstance(node, nodes.Constant) and type(node.value) is float:
            self._constants.append(node.value)
            return f"k{len(self._constants) - 1}", []
        if _is_variable(node):
            self.variables.setdefault(text := self.unit.text(node), node)
            at = list(self.variables).index(text)
            return f"x{at}", [at]
        self._operators += 1
        if self._operators > _MOST_OPERATORS:
            return None
        match node:
            case nodes.Unary(operator="-"):
                inner = self._part(node.operand)
                return inner and (f"(-{inner[0]})", inner[1])
            case nodes.Binary(operator=".^", right=nodes.Constant(value=2)):
                inner = self._part(node.left)
                self._note_dotted(node.left)
                return inner and (f"({inner[0]} ** 2)", inner[1])
            case nodes.Binary() if node.operator in _OPERATORS:
                if not (left := self._part(node.left)) or not (right := self._part(node.right)):
                    return None
                if node.operator == "*" and left[1] and right[1]:
                    self._products.append((left[1], right[1]))
                if node.operator[0] == ".":
                    self._note_dotted(node.right)
                return f"({left[0]} {_OPERATORS[node.operator]} {right[0]})", left[1] + right[1]
        return None

    def _note_dotted(self, operand: Node) -> None:
        if _is_variable(operand):
            self.likely_array = operand


def _is_variable(node: Node) -> bool:
    while isinstance(node, nodes.Field):
        node = node.left
    return isinstance(node, nodes.Name)


def offered(
    formula: Formula,
    node: Node,
    python: str,
    stepwise: ast.expr,
    compile: Callable[[Node], ast.expr],
) -> ast.expr:
    """The formula in one go where that works, and otherwise `stepwise`."""
    unit = formula.unit
    assert formula.likely_array is not None
    return unit.expression(
        node,
        "(T, T := None)[0] if type(A) is Array and (T := fused(TEXT)(VALUES)) is not None else X",
        T=unit.temporary(),
        A=compile(formula.likely_array),
        TEXT=unit.constant(node, python),
        VALUES=list(map(compile, formula.variables.values())),
        X=stepwise,
    )
