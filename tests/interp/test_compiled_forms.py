"""Operators and calls mean the same however they are compiled."""

import itertools
import math

import numpy as np
import pytest

import dalang

OPERATORS = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    ".*": np.multiply,
    "/": np.divide,
    "./": np.divide,
    "mod": np.remainder,
    "^": np.power,
    ".^": np.power,
}
OPERANDS = {
    "0": 0,
    "2": 2,
    "0.5": 0.5,
    "(-3)": -3,
    "1e300": 1e300,
    "inf": math.inf,
    "nan": math.nan,
    "true": 1,
    "false": 0,
}


@pytest.mark.parametrize("operator", OPERATORS)
@pytest.mark.parametrize(
    "form", ["{a} {op} {b}", "x {op} y", "x {op} {b}", "same(x) {op} same(y)", "([x] {op} y)[0]"]
)
def test_operators_agree_with_numpy_however_the_operands_are_written(operator, form):
    engine = dalang.Engine()
    engine.run("same(x) := x")
    for a, b in itertools.product(OPERANDS, repeat=2):
        found = engine.run(f"x = {a}; y = {b}; " + form.format(a=a, b=b, op=operator))
        with np.errstate(all="ignore"):
            expected = OPERATORS[operator](float(OPERANDS[a]), float(OPERANDS[b]))
        assert type(found) is float, (a, b)
        np.testing.assert_allclose(found, expected, rtol=1e-15, err_msg=f"{a}, {b}")


def test_a_compiled_call_follows_a_builtin_that_is_replaced_later():
    engine = dalang.Engine()
    engine.run("root(x) := sqrt(x)")

    @engine.builtin
    def sqrt(x: float, type: float = 0, body: float = 0):
        return x + type - body

    assert engine.run("[root(4), sqrt(4, body = 1, type = 3)]").tolist() == [4, 6]
    assert engine.run("sqrt(x) := -x; root(4)") == -4


def test_a_loop_over_zip_follows_a_function_that_hides_it_later():
    engine = dalang.Engine()
    engine.run("function first(); for (a, b) in zip([1], [2]); return a + b; end; end")
    assert engine.run("first()") == 3
    assert engine.run("zip(a, b) := ((10, 20),); first()") == 30


def test_a_field_called_contains_comes_before_the_builtin():
    script = 'r = {}; name = "contains"; r[name] = x => 5; (r.contains(name), contains(r, name))'
    assert dalang.Engine().run(script) == [5, True]
