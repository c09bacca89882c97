"""A loop that fills an array gives what it would if each change were made the general way."""

import random

import numpy as np
import pytest

import dalang
from dalang.interp.helpers import HELPERS

START = (
    "v = [1, 2, 3, 4]; M = [1, 2; 3, 4; 5, 6; 7, 8]; b = v > 2; xs = (1, 2, 3, 4); kept = (v, M)"
)
STEPS = [
    *("v[i] = v[3 - i] + i", "v[i] += M[i, 1]", "M[i, i mod 2] = v[i] * 2", "M[i][0] = i"),
    *("v[i] = i > 1", "b[i] = i", "b[i] = true", "xs[i] = v[i]", "v[0:1] = v[2:3]", "v[end] = i"),
    *("M[i] = 9", "M[i, :] = v[0:1]", "kept = (kept, v[:], M[i])", "kept = (kept, v, M)"),
    *("v = append(v, i)", "(v[0], v[1]) = (v[1], v[0])", "for j = 0 to 1; M[i, j] += j; end"),
    *("v[i + 2] = 0", "v[i - 1] = 0", "v[i / 2] = 7", "v[i, 0] = 1", "xs[0] = M[i, i]"),
    *("v[true] = 1", "xs[1] = v[i - 1]", "v[0 / 0] = 1", "xs[2] = M[i / 2, 0]", 'v[i] = "a"'),
]


def outcome(code, general):
    engine = dalang.Engine()
    if general:  # the host could now see any variable, so none is private
        engine.builtin(abs_of)
    return repr(engine.run(code))


def abs_of(x: float):
    return abs(x)


@pytest.mark.parametrize("seed", range(60))
def test_it_agrees_with_the_general_way(seed):
    steps = random.Random(seed).choices(STEPS, k=4)
    body = "; ".join(f"try; {step}; catch e; log = append(log, e.message); end" for step in steps)
    code = f'{START}; log = ("",); for i = 0 to 3; {body}; end; (v, M, b, xs, kept, log)'
    assert outcome(code, general=False) == outcome(code, general=True), code


@pytest.mark.parametrize("loop", ["{}", "function f(); {}; return (v, M); end; (v, M) = f()"])
def test_only_the_first_change_goes_the_general_way(loop, monkeypatch):
    calls, stored = [], HELPERS["$stored"]
    monkeypatch.setitem(HELPERS, "$stored", lambda *given: calls.append(1) or stored(*given))
    engine = dalang.Engine()
    fill = "for i = 1 to 49; v[i] = v[i - 1] + 2; M[i, 1] += i; end"
    engine.run(loop.format(f"v = zeros(50); M = zeros(50, 2); {fill}"))
    assert np.array_equal(engine["v"], 2 * np.arange(50))
    assert np.array_equal(engine["M"][:, 1], np.arange(50))
    assert len(calls) == 2


@pytest.mark.parametrize(
    "code",
    [
        "v = [0, 0]; keep() := v; KEEP",
        "function f(); v = [0, 0]; keep = () => v; KEEP; return seen; end; seen = f()",
    ],
)
def test_a_function_that_keeps_the_array_sees_no_later_change(code):
    loop = "seen = (none, none); for i = 0 to 1; v[i] = 1; seen[i] = keep(); end"
    seen = dalang.Engine().run(f"{code.replace('KEEP', loop)}; seen")
    assert np.array_equal(seen, [[1, 0], [1, 1]])


def test_an_array_that_a_traced_index_has_read_is_not_changed_under_it():
    code = """
        function f(x)
            v = [0, 0]; total = 0
            for i = 1 to 3; v[0] = i; total += x[0] * v[floor(x[1])]; end
            return total
        end
        grad(f, [1, 0.5])[0]
    """
    assert dalang.Engine().run(code) == 6
