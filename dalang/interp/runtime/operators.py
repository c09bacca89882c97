"""The operators that Python's own do not cover, for Numbers and arrays alike."""

from collections.abc import Callable
from typing import Any, NoReturn

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.base.wording import sizes
from dalang.interp.values.arrays import (
    Array,
    as_numbers,
    check_broadcast,
    elementwise,
    is_traced,
    namespace,
    unwrap,
    wrap,
)
from dalang.interp.values.printing import describe, with_article
from dalang.interp.values.types import Value, type_name


def undefined(symbol: str, *operand_types: str) -> DalangError:
    """The error for an operator that does not take values of these types."""
    hint = None
    if symbol == "+" and "array" in operand_types and {"String", "List"} & {*operand_types}:
        hint = "map(v, string) makes text of numbers, and number(list) numbers of text"
    elif "String" in operand_types and symbol == "+":
        hint = 'put the value inside the string, "total: {x}", or read text with number(text)'
    elif "List" in operand_types:
        hint = "vector(list) makes a Vector of a List of numbers, and append(list, x) adds an item"
    elif "Table" in operand_types:
        hint = "to_matrix(table) gives a Table's numbers"
    operands = " and ".join(map(with_article, operand_types))
    return DalangError(f"cannot use `{symbol}` on {operands}", hint)


def _operator(symbol: str, name: str) -> Callable[[Value, Value], Value]:
    on_numbers = elementwise(name)

    def apply(left: Value, right: Value) -> Value:
        result = on_numbers(left, right)
        if result is NotImplemented:
            raise undefined(symbol, type_name(left), type_name(right))
        return result

    return apply


times = _operator(".*", "multiply")
divide = _operator("/", "divide")
remainder = _operator("mod", "remainder")
_power = _operator("^", "power")


def each_power(base: Value, exponent: Value) -> Value:
    if type(exponent) is float:
        if type(base) is float:
            if base > 0 or exponent.is_integer():  # otherwise Python's answer may be complex
                try:
                    return base**exponent
                except ArithmeticError:
                    pass
        elif isinstance(base, Array):
            # A whole exponent keeps the gradient finite at and below 0, and squaring is quick.
            whole = exponent.is_integer() and abs(exponent) <= 64
            return Array(as_numbers(base.data) ** (int(exponent) if whole else exponent))
    return _power(base, exponent)


def power(base: Value, exponent: Value) -> Value:
    if type(base) is not float and type_name(base) == "Matrix":
        hint = "write `.^` to raise each element, or M * M for the matrix product"
        raise DalangError("`^` on a Matrix could mean two things", hint)
    return each_power(base, exponent)


def settled(result: Value) -> Value:
    """A Number for a Bool, or for the int that Python's operators make of two."""
    return float(result) if isinstance(result, int) else result


def settled_product(result: Value) -> Value:
    if type(result) is str:
        raise undefined("*", "String", "Bool")
    return settled(result)


def not_a_condition(value: Value) -> NoReturn:
    if isinstance(value, Array):
        bool(value)
    hint = "compare it, as in `x != 0` or `x != none`"
    raise DalangError(f"a condition must be true or false, but this is {describe(value)}", hint)


def _bools(word: str, value: Value) -> Any:
    data = unwrap(value)
    if data is None or type(data) is float or (type(data) is not bool and data.dtype.kind != "b"):
        raise DalangError(
            f"`{word}` takes Bools, but was given {describe(value)}", "compare it, as in `x != 0`"
        )
    return data


def logical(word: str, left: Value, right: Value) -> Value:
    """`and` or `or`, once short-circuiting has not settled it."""
    a, b = _bools(word, left), _bools(word, right)
    check_broadcast(a, b)
    xp = namespace(a, b)
    return wrap(xp.logical_and(a, b) if word == "and" else xp.logical_or(a, b))


def negation(value: Value) -> Value:
    return not value if type(value) is bool else Array(~_bools("not", value))


def transposed(value: Value) -> Value:
    data = unwrap(value)
    if data is None or (axes := getattr(data, "ndim", 0)) > 2:
        raise undefined("'", type_name(value))
    return value if axes == 0 else Array(data[:, None] if axes == 1 else data.T)


def _size(size: Value) -> int:
    if type(size) is not float or size < 0 or not size.is_integer():
        raise DalangError(f"a matrix's sizes must be whole numbers, but one is {describe(size)}")
    return int(size)


def as_matrix(value: Value, rows: Value, columns: Value) -> Value:
    """`value as matrix(rows, columns)`, which fills column by column."""
    if not isinstance(value, Array):
        raise undefined("as matrix", type_name(value))
    shape = _size(rows), _size(columns)
    check_fits(filter(None, shape))
    if value.data.size != shape[0] * shape[1]:
        raise DalangError(f"{describe(value)} cannot fill a {sizes(shape)} Matrix")
    filled = value.data.reshape(shape, order="F")
    return Array(filled if is_traced(filled) else filled.copy())
