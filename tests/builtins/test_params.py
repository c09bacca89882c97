"""Training by hand, and script functions inside models."""

import io
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import dalang
from dalang import DaError

pytestmark = pytest.mark.usefixtures("quick_compilation")

RANDOM = np.random.default_rng(0)
DATA = {"X": RANDOM.normal(size=(8, 3)), "y": RANDOM.normal(size=8)}
OPTIMIZERS = {
    "sgd(0.1)": lambda p: torch.optim.SGD(p, 0.1),
    "sgd(0.1, momentum = 0.9)": lambda p: torch.optim.SGD(p, 0.1, momentum=0.9),
    "adam(0.05)": lambda p: torch.optim.Adam(p, 0.05),
}


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_five_steps_agree_with_pytorch(evaluate, optimizer):
    found = evaluate(
        f"""
        p = {{w = param([1, 2, 3]), rest = (param(0.5),)}}
        for turn = 1 to 5
            p = backward(p, v => mse(y, X * v.w + v.rest[0])) |> optimizer_step({optimizer})
        end
        p
        """,
        **DATA,
    )
    w, b = (torch.tensor(x, dtype=torch.float64, requires_grad=True) for x in ([1, 2, 3], 0.5))
    reference = OPTIMIZERS[optimizer]([w, b])
    for _ in range(5):
        reference.zero_grad()
        loss = ((torch.tensor(DATA["X"]) @ w + b - torch.tensor(DATA["y"])) ** 2).mean()
        loss.backward()
        reference.step()
    assert_allclose(found["w"]["value"], w.detach(), rtol=1e-4)
    assert found["rest"][0]["value"] == pytest.approx(b.item(), rel=1e-4)
    assert found["w"]["loss"] == pytest.approx(loss.item(), rel=1e-4)
    assert found["w"]["grad"] is None


def test_backward_replaces_the_gradient_and_leaves_its_argument(evaluate):
    script = "p = param(3); q = backward(backward(p, x => x ^ 2), x => 5 * x); (p, q)"
    assert evaluate(script) == [{"value": 3, "grad": None}, {"value": 3, "grad": 5, "loss": 15}]


def test_steps_follow_a_schedule_and_are_added_in_64_bits(evaluate):
    script = """
        p = param(1e9)
        for turn = 1 to 4
            p.grad = 1
            p = optimizer_step(p, sgd(step_decay(1, 2, 0.5)))
        end
        p.value
    """
    assert evaluate(script) == 1e9 - 3


def test_the_state_lasts_while_the_kind_does(evaluate):
    script = """
        function pushed(p, optimizer = none)
            p.grad = 1
            return optimizer_step(p, optimizer)
        end
        p = pushed(param(0), sgd(1, momentum = 0.5))
        map((none, sgd(2, momentum = 0.5), sgd(1), adam(1)), o => pushed(p, o).value - p.value)
    """
    assert evaluate(script) == pytest.approx([-1.5, -3, -1, -1], rel=1e-4)


def test_the_example_finds_the_curve_and_plots_it():
    engine, figures = dalang.Engine(stdout=io.StringIO()), []
    engine.interpreter.context.display = figures.append
    engine.run_file(Path(__file__).parents[2] / "examples" / "fit_curve.da")
    assert engine["found"] == pytest.approx(engine["truth"], abs=0.05)
    assert len(figures) == 1


NET = 'net = sequential((dense_layer(3, 4, activation = "tanh"), dense_layer(4, 1)), seed = 1)\n'


def test_a_models_gradient_is_that_of_the_same_function_by_hand(evaluate):
    script = """
        by_hand(p) := mae(y, tanh(X * p[0].w + p[0].b) * p[1].w + p[1].b)
        equal(backward(net, X, y, loss = "mae").grads, grad(by_hand, net.params), 1e-6)
    """
    assert evaluate(NET + script, **DATA)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_a_models_steps_are_those_of_fit(evaluate, optimizer):
    script = f"""
        net = net.compile(l2 = 0.01)
        fitted = net.fit(X, y, epochs = 3, optimizer = {optimizer})
        for turn = 1 to 3
            net = net.backward(X, y).optimizer_step({optimizer})
        end
        (equal(net.params, fitted.params, 1e-5), net.steps, net.grads)
    """
    assert evaluate(NET + script, **DATA) == [True, 3, None]


def test_a_scaling_model_learns_by_hand_in_its_own_units(evaluate):
    script = """
        (X, y) = (1000 * X + 1e6, 500 + 100 * X[:, 0])
        net = mlp_regressor(3, [8], seed = 1)
        for turn = 1 to 150
            net = net.backward(X, y).optimizer_step(adam(0.03))
        end
        net.evaluate(X, y).r2
    """
    assert evaluate(script, **DATA) > 0.99


@pytest.mark.parametrize(
    ("arguments", "ok"),
    [
        ("mlp_classifier(3, [4], 2, dropout = 0.3, seed = 1), X, y > 0", True),
        ('mlp_regressor(3, [4], seed = 1), X, 100 * y, loss = "huber"', True),
        (
            'sequential(dense_layer(3, 1, "relu"), seed = 1), [X; 0, 0, 0], [y, 1]',
            True,
        ),
        ("sequential(dense_layer(3, 1, x => round(1e8 * x) / 1e8), seed = 1), X, y", False),
    ],
)
def test_gradient_check_of_models(evaluate, arguments, ok):
    assert evaluate(f"gradient_check({arguments})", **DATA)["ok"] is ok


def test_script_functions_as_activation_and_loss(evaluate):
    script = """
        swish(x) := x / (1 + exp(-x))
        layers(f) := (dense_layer(3, 4, activation = f, init = "he"), dense_layer(4, 1))
        own = sequential(layers(swish), seed = 1).fit(X, y, 5, loss = (y, out) => (y - out) .^ 2)
        named = sequential(layers("silu"), seed = 1).fit(X, y, 5, loss = "mse")
        (own.predict(X), named.predict(X), own.evaluate(X, y).loss, named.evaluate(X, y).loss)
    """
    own, named, own_loss, named_loss = evaluate(script, **DATA)
    assert_allclose(own, named, atol=1e-5)
    assert own_loss == pytest.approx(named_loss, rel=1e-5)


def test_a_layer_keeps_the_values_that_its_function_saw(evaluate):
    script = """
        scaled(x) := k[0] * x
        built() := sequential(dense_layer(3, 1, activation = scaled), seed = 1)
        k = ones(5000)
        first = built()
        k[0] = 2
        (first.predict(X), built().predict(X))
    """
    first, second = evaluate(script, **DATA)
    assert_allclose(2 * first, second)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (
            "p = param(1); backward(p, v => p.value ^ 2)",
            "does not depend on the function's argument",
        ),
        ("backward(param(1), v => v * randn())", "cannot draw random numbers"),
        ("backward([1, 2], sum)", "expected a param"),
        ('param("a")', "only Numbers and arrays"),
        ("optimizer_step(param(1), sgd())", "holds no gradient"),
        (
            "backward(param(1), abs).optimizer_step(sgd()).optimizer_step(sgd())",
            "holds no gradient",
        ),
        (
            "p = param([1, 2]); p.grad = [1]; optimizer_step(p)",
            "must have the shape of its `value`",
        ),
        ("optimizer_step(backward(param(0), sqrt), adam())", "gradient is not finite"),
        ("optimizer_step(backward(param(1), abs), sgd(cosine_decay(1)))", "epochs of a `fit`"),
        (NET + "optimizer_step(net, sgd())", "holds no gradient"),
        (NET + "backward(net, [1, 2, 3])", r"backward\(model, X, Y"),
        ("p = param(1); backward(p, abs); p", "backward"),
    ],
)
def test_errors(evaluate, script, message):
    with pytest.raises(DaError, match=message):
        evaluate(script)
