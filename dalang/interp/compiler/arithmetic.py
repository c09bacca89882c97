"""Compiles operators to Python's own, with a guard only where Python would differ."""

import ast

from dalang.interp.compiler.unit import Code, Kind, Unit
from dalang.interp.syntax.nodes import Node

# A slow branch clears its temporaries, which would otherwise keep a large array alive and shared.
_SETTLE = "T if type(T := X) is float else F((T, T := None)[0])"
_HELPERS = {
    ".*": "times",
    "./": "divide",
    "/": "divide",
    "mod": "remainder",
    "^": "power",
    ".^": "each_power",
    "\\": "solve",
}
_NATIVE = {".*": "A * B", "./": "A / B", "/": "A / B", "mod": "A % B"}


def binary(unit: Unit, node: Node, operator: str, left: Code, right: Code) -> Code:
    if operator in ("and", "or"):
        return _logical(unit, node, operator, left, right)
    kinds = left.kind | right.kind
    result = Kind.NUMBER if kinds in Kind.NUMBER | Kind.BOOL else Kind.NUMERIC
    if operator in _HELPERS:
        return Code(_guarded(unit, node, operator, left, right), result)
    native = unit.expression(node, f"A {operator} B", A=left.python, B=right.python)
    if operator not in "+-*":
        return Code(native, Kind.BOOL if result is Kind.NUMBER else Kind.BOOL | Kind.ARRAY)
    if operator == "+" and Kind.OTHER in left.kind & right.kind:
        result |= Kind.OTHER
    # Two Bools give a Python int, and a Bool repeats a str.
    risky = Kind.BOOL | Kind.OTHER if operator == "*" else Kind.BOOL
    if not (left.kind & risky and right.kind & risky):
        return Code(native, result)
    settle = "$settled_product" if operator == "*" else "$settled"
    guarded = unit.expression(node, _SETTLE, T=unit.temporary(), X=native, F=settle)
    return Code(guarded, result, None if operator == "*" else native)


def _guarded(unit: Unit, node: Node, operator: str, left: Code, right: Code) -> ast.expr:
    """Python's operator for two plain Numbers, and the helper for anything else.

    `a / b` becomes `a / b if type(a) is type(b) is float and b else divide(a, b)`. An operand that
    is more than a name is put in a temporary by its test.
    """
    helper = f"${_HELPERS[operator]}"
    constant = right.python.value if isinstance(right.python, ast.Constant) else None
    native, nonzero = _NATIVE.get(operator), operator != ".*" and not constant
    if operator in ("^", ".^") and constant == 2:
        native = "A * A"
    if native == "A / B" and type(constant) is float and constant:
        return unit.expression(node, native, A=left.python, B=right.python)
    if native is None or (operator in (".*", "./") and Kind.NUMBER not in (left.kind, right.kind)):
        return unit.expression(node, "F(A, B)", F=helper, A=left.python, B=right.python)

    blanks: dict[str, object] = {"F": helper}
    tests, slow = [], []
    reorderable = isinstance(right.python, ast.Name | ast.Constant)
    for name, operand in (("A", left), ("B", right)):
        blanks[f"{name}_VALUE"] = blanks[name] = operand.python
        if isinstance(operand.python, ast.Constant) or (
            isinstance(operand.python, ast.Name) and reorderable
        ):
            tests += [] if operand.kind is Kind.NUMBER else [f"type({name})"]
            slow.append(name)
        else:
            blanks[name] = unit.temporary()
            tests.append(f"type({name} := {name}_VALUE)")
            slow.append(f"({name}, {name} := None)[0]")
    # The first comparison of a chain evaluates both of its sides.
    conditions = ([" is ".join([*tests, "float"])] if tests else []) + (["B"] if nonzero else [])
    if not conditions:
        return unit.expression(node, native, **blanks)
    return unit.expression(
        node, f"{native} if {' and '.join(conditions)} else F({', '.join(slow)})", **blanks
    )


def _logical(unit: Unit, node: Node, word: str, left: Code, right: Code) -> Code:
    if left.kind is right.kind is Kind.BOOL:
        return Code(unit.expression(node, f"A {word} B", A=left.python, B=right.python), Kind.BOOL)
    settles = word == "or"
    template = (
        f"{settles} if (T := A) is {settles} else "
        f"U if type(U := B) is bool and T is {not settles} else logical('{word}', T, U)"
    )
    blanks = {"A": left.python, "B": right.python, "T": unit.temporary(), "U": unit.temporary()}
    return Code(unit.expression(node, template, **blanks), Kind.BOOL | Kind.ARRAY)


def unary(unit: Unit, node: Node, operator: str, operand: Code) -> Code:
    if operator == "not":
        is_bool = operand.kind is Kind.BOOL
        negated = unit.expression(node, "not X" if is_bool else "negation(X)", X=operand.python)
        return Code(negated, Kind.BOOL if is_bool else Kind.BOOL | Kind.ARRAY)
    number = operand.python
    if Kind.BOOL in operand.kind:
        number = unit.expression(node, _SETTLE, T=unit.temporary(), X=number, F="$settled")
    signed = unit.expression(node, f"{operator}X", X=number)
    return Code(signed, Kind.NUMBER if operand.kind in Kind.NUMBER | Kind.BOOL else Kind.NUMERIC)


def condition(unit: Unit, node: Node, test: Code) -> ast.expr:
    if test.kind in Kind.BOOL | Kind.ARRAY:  # an array refuses to be a condition by itself
        return test.python
    template = "(T := X) is True or T is not False and not_a_condition(T)"
    return unit.expression(node, template, T=unit.temporary(), X=test.python)
