"""Every builtin on plain values, given awkward arguments: it changes none, and fails clearly."""

import itertools
import warnings

import numpy as np
import pytest

import dalang
from dalang.base.errors import DalangError
from dalang.interp.binding.registry import REGISTRY
from dalang.interp.values.types import to_python, to_value

CHAPTERS = ("Text and collections", "Arrays and mathematics", "Random numbers", "Foundations")
ENGINE = dalang.Engine()
NAMES = [
    name
    for name, builtin in REGISTRY.items()
    if builtin.chapter in CHAPTERS and name not in ("grad", "gradient_check", "backward")
]
PLAIN = [
    *(0.0, 2.0, -1.0, np.nan, 1e300, True, None, "a,b"),
    *([], ["b", "a"], [2.0, "a", [1.0]], {"a": np.ones(2)}),
    *(np.zeros(0), np.zeros((0, 2)), np.array([3.0, 1, np.nan]), np.array([True, False, True])),
    *(np.array([[2.0, 1], [0, 1]]), np.ones((2, 1, 3))),
]


def read_only(plain):
    if isinstance(plain, np.ndarray):
        plain = plain.copy()
        plain.flags.writeable = False
    return to_value(plain)


@pytest.mark.parametrize("name", NAMES)
def test_arguments_stay_and_errors_are_clear(name):
    builtin = REGISTRY[name]
    required = sum(p.default is None for p in builtin.signature.parameters)
    values = list(map(read_only, PLAIN))
    with ENGINE.interpreter.running(), warnings.catch_warnings(action="error"):
        for count in range(1, max(required, 2) + 1):
            for arguments in itertools.product(values, repeat=count):
                try:
                    builtin.function(*arguments)
                except DalangError:
                    continue
                except Exception as error:
                    pytest.fail(f"{name}{list(map(to_python, arguments))}: {error!r}")
    np.testing.assert_equal(list(map(to_python, values)), PLAIN)


SHARING = [
    "flatten(x)",
    "reshape(x, 1, -1)[0]",
    "reshape(x, -1)",
    "vector(x)",
    "hstack(x)",
    "take(x, 1e6)",
    "flatten(transpose(x))",
    "flatten(windows(x, 1, 0).X)",
    "param(x).value",
    "values({a = x})[0]",
    "collect((x,))[0]",
]


@pytest.mark.parametrize("code", SHARING)
@pytest.mark.parametrize("start", ["x = ones(40000)", "x = append(ones(39999), 1)"])
def test_a_result_that_shares_memory_is_still_its_own_value(evaluate, start, code):
    script = f"""
        {start}
        x[0] = 1
        first = {code}
        first[0] = 2
        second = {code}
        x[1] = 3
        x = append(x, 4)
        spare = {code} + 1
        (x[0:1], first[0:1], second[0:1])
    """
    np.testing.assert_array_equal(evaluate(script), [[1, 3], [2, 1], [1, 1]])


def test_changing_one_window_leaves_the_others(evaluate):
    script = "s = 1 to 4; w = windows(s, 2); w.X[0, 1, 0] = 9; (s, w.X[:, :, 0], w.y)"
    np.testing.assert_equal(evaluate(script), [[1, 2, 3, 4], [[1, 9], [2, 3]], [[3], [4]]])
