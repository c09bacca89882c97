"""The side of `where` that is not taken has no part in a gradient; the side that is has."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

pytestmark = pytest.mark.usefixtures("quick_compilation")

POINT = np.array([-2.0, 0.0, 0.7, 3.0])
GAPS = "X = [1, 2, 3, 4; nan, 1, inf, 1; 4, 1, 2, 2]; known = not isnan(X[:, 0])"


def differences(evaluate, script):
    """Central differences of the script's `f`, run on plain numbers."""
    moves = 1e-6 * np.eye(len(POINT))
    run = f"{script}; map(0 to 3, i => f(x + moves[i]) - f(x - moves[i]))"
    return np.array(evaluate(run, x=POINT, moves=moves)) / 2e-6


@pytest.mark.parametrize(
    "script",
    [
        "f(x) := sum(where(x > 0.1, log(x) + x .^ 0.3 + x .^ x, 2 * x))",
        "f(x) := sum(where(abs(x) < 0.1, 1, sin(x) / x + x .^ -2))",
        "f(x) := sum(where(x > 1, sqrt(x - 1), where(x < -1, log(-x), where(x > 0.1, 1 / x, x))))",
        "f(x) := sum(where(x > 0.1, where(x < 1, sqrt(x), log(x - 1)), 0))",
        "f(x) := sum(where(x > 1, x, exp(400 * x - 280)))",
        "function f(x); y = log(x - 0.1); z = y .* y; return sum(where(isnan(y), x, z)); end",
        "function f(x); y = sqrt(x); return y[3] + sum(where(x > 0.1, y, 0)); end",
        "function f(x); y = sqrt(x); y[0] = x[0]; return sum(where(abs(x) > 0.1, y, 0)); end",
        "f(x) := sum(where(reverse(x) > 0.1, reverse([sqrt(x[0:1]), log(x[2:3])]), 0))",
        "f(x) := sum(where([false, true], sum(reshape(sqrt(x), 2, 2), axis = 1), 0))",
        "f(x) := sum(where([true, true, false, false], cumsum(log(x[[3, 2, 1, 0]])), 0))",
        "f(x) := sum(where([0, 0, 1, 1] == 1, x[3] * log([-1, 0, 1, 2]), 0))",
        "f(x) := where(x[0] > 0, norm(log(x)) + sum(sort(sqrt(x))), median(x))",
        "f(x) := sum(where(x > 0.1, sort(x .* x), softmax(x)) + where(x > 1, max(x), std(x)))",
        "f(x) := sum(where(x > 0.1, grad(y => sum(where(y > 0.1, y .^ 0.5, 0)), x), 0))",
        f"{GAPS}; f(x) := sum(where(known, (X * x) .^ 2, 0))",
        f"{GAPS}; f(x) := sum(where(known', tanh(X * [x', x' .^ 2] / 50), 0))",
        f"{GAPS}; f(x) := sum(where(known, [x; 2 * x] * X', 0))",
    ],
)
def test_gradients_match_finite_differences(evaluate, script):
    found, value = evaluate(f"{script}; p = backward(param(x), f); (p.grad, p.loss)", x=POINT)
    assert np.isfinite(found).all()
    assert_allclose(found, differences(evaluate, script), rtol=1e-5, atol=1e-7)
    assert_allclose(value, evaluate(f"{script}; f(x)", x=POINT), rtol=1e-12)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("where(x < 4, sqrt(x), 0)", [np.nan, np.inf, 0]),
        ("where(x < 4, sqrt(x) .^ 2, 0)", [np.nan, np.nan, 0]),
        ("where(x > 0, sqrt(x), 0) + sqrt(x)", [np.nan, np.inf, 0.5]),
    ],
)
def test_a_taken_side_that_is_not_finite_shows(evaluate, formula, expected):
    assert_allclose(evaluate(f"grad(x => sum({formula}), [-1, 0, 4])"), expected)


def test_a_network_trains_as_with_functions_that_guard_themselves(evaluate):
    script = """
        root(x) := where(x > 0, sqrt({0}), 0.1 * x)
        function bent(z, p)
            x = z .* p.gain
            logs = log({0})
            return where(x > 0, logs / 9, x)
        end
        function miss(y, out)
            x = out - y
            return where(x > 0, {0} .^ 1.5, -x)
        end
        (X, y) = (randn(8, 2, seed = 1), randn(8))
        middle = custom_layer(bent, {{gain = ones(3)}})
        layers = (dense_layer(2, 3, root), middle, dense_layer(3, 1))
        net = sequential(layers).fit(X, y, epochs = 2, loss = miss, optimizer = sgd(0.01))
        net.learn_one(X[0], y[0]).params[0].w
    """
    guarded = evaluate(script.format("where(x > 0, x, 1)"))
    assert_allclose(evaluate(script.format("x")), guarded, rtol=1e-5)
