"""Each optimizer, made by its builtin, against PyTorch's or its paper's formula in 64 bits."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import dalang
from dalang.nn.backend import runtime
from dalang.nn.optim.optimizers import TRANSFORMATIONS

pytestmark = pytest.mark.usefixtures("quick_compilation")

TORCH = torch.optim
PEERS = {
    "adagrad()": (TORCH.Adagrad, {}),
    "adagrad(0.1, eps = 0.5)": (TORCH.Adagrad, {"lr": 0.1, "eps": 0.5}),
    "adamw()": (TORCH.AdamW, {}),
    "adamw(0.01, 0.8, 0.9, 0.1, 0.3)": (
        TORCH.AdamW,
        {"lr": 0.01, "betas": (0.8, 0.9), "eps": 0.1, "weight_decay": 0.3},
    ),
    "nadam()": (TORCH.NAdam, {}),
    "nadam(0.01, 0.8, 0.9, 0.1, 0.1)": (
        TORCH.NAdam,
        {"lr": 0.01, "betas": (0.8, 0.9), "eps": 0.1, "momentum_decay": 0.1},
    ),
    "adamax()": (TORCH.Adamax, {}),
    "adamax(0.01, 0.8, 0.9, 0.1)": (TORCH.Adamax, {"lr": 0.01, "betas": (0.8, 0.9), "eps": 0.1}),
    "rmsprop()": (TORCH.RMSprop, {}),
    "rmsprop(0.003, 0.9, 0.1, 0.8)": (
        TORCH.RMSprop,
        {"lr": 0.003, "alpha": 0.9, "eps": 0.1, "momentum": 0.8},
    ),
    "adadelta()": (TORCH.Adadelta, {}),
    "adadelta(0.5, 0.8, 1e-3)": (TORCH.Adadelta, {"lr": 0.5, "rho": 0.8, "eps": 1e-3}),
}


def run(code, **variables):
    engine = dalang.Engine()
    for name, value in variables.items():
        engine[name] = value
    return engine.run(code)


def follow(kind, weights, gradients, rates, **options):
    """The 32-bit weights after each of these gradients."""
    runtime.start()
    import jax

    def step(carried, given):
        weights, state = carried
        change, state = TRANSFORMATIONS[kind](given[1], **options).update(given[0], state, weights)
        return (weights + change, state), weights + change

    weights = np.float32(weights)
    start = weights, TRANSFORMATIONS[kind](1.0, **options).init(weights)
    rates = np.full(len(gradients), rates, np.float32)
    return np.asarray(jax.lax.scan(step, start, (np.float32(gradients), rates))[1])


@pytest.mark.parametrize("call", PEERS)
def test_training_follows_pytorch_for_300_steps(call):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(60, 4)) * [1, 3, 0.1, 0], random.normal(size=(60, 2))
    start = run("sequential(dense_layer(4, 2), seed = 1)")
    code = f"net.fit(X, y, epochs = 50, batch_size = 10, shuffle = false, optimizer = {call})"
    trained = run(code, net=start, X=X, y=y)

    w, b = (torch.tensor(np.float64(start.params[0][x]), requires_grad=True) for x in "wb")
    peer, options = PEERS[call]
    optimizer = peer([w, b], **options)
    for rows in np.tile(np.arange(60).reshape(6, 10), (50, 1)):
        optimizer.zero_grad()
        ((torch.tensor(X[rows]) @ w + b - torch.tensor(y[rows])) ** 2).mean().backward()
        optimizer.step()
    assert np.abs(w.detach().numpy() - start.params[0]["w"]).max() > 0.1
    np.testing.assert_allclose(trained.params[0]["w"], w.detach(), atol=2e-5)
    np.testing.assert_allclose(trained.params[0]["b"], b.detach(), atol=2e-5)


def test_rmsprop_applies_a_changing_rate_after_its_momentum():
    gradients, rates = np.random.default_rng(1).normal(size=(50, 3)), np.geomspace(0.1, 0.001, 50)
    weights = torch.zeros(3, dtype=torch.float64)
    optimizer = TORCH.RMSprop([weights], momentum=0.9)
    for gradient, rate in zip(gradients, rates, strict=True):
        optimizer.param_groups[0]["lr"], weights.grad = rate, torch.tensor(gradient)
        optimizer.step()
    ours = follow("rmsprop", np.zeros(3), gradients, rates, momentum=0.9)
    np.testing.assert_allclose(ours[-1], weights, rtol=1e-4)


def ftrl_by_the_paper(w, gradients, rates, beta, l1, l2):
    n, before = np.zeros_like(w), beta / rates[0]
    z = -w * (before + l2) - np.sign(w) * l1  # 0 for zero weights, as in the paper
    for g, alpha in zip(gradients, rates, strict=True):
        n = n + g**2
        now = (beta + np.sqrt(n)) / alpha
        z, before = z + g - (now - before) * w, now
        w = np.where(abs(z) <= l1, 0, -(z - np.sign(z) * l1) / (now + l2))
        yield w


@settings(max_examples=12, derandomize=True, deadline=None)
@given(
    st.integers(0, 1000),
    st.sampled_from([0.0, 0.5, 8.0]),
    st.sampled_from([0.0, 3.0]),
    st.sampled_from([0.0, 0.3]),
    st.sampled_from([0.1, 0.01]),
)
def test_ftrl_follows_its_paper(seed, l1, l2, spread, last_rate):
    random = np.random.default_rng(seed)
    start, gradients = spread * random.normal(size=20), random.normal(size=(3000, 20))
    rates = np.geomspace(0.1, last_rate, 3000)
    ours = follow("ftrl", start, gradients, rates, beta=0.5, l1=l1, l2=l2)
    paper = np.array([*ftrl_by_the_paper(start, gradients, rates, 0.5, l1, l2)])
    np.testing.assert_allclose(ours, paper, atol=1e-5)
    assert np.mean((ours == 0) != (paper == 0)) < 1e-3
    assert (ours == 0).any() == (l1 > 0)


def test_ftrl_stands_still_at_a_rate_of_zero():
    ours = follow("ftrl", [0, 1], np.ones((3, 2)), [0, 0, 0.1], l1=0.5)
    np.testing.assert_array_equal(ours[1], [0, 1])
    assert np.isfinite(ours).all()


def test_ftrl_keeps_the_first_weights_of_a_network():
    start = run("mlp_regressor(3, [8], seed = 1).compile(optimizer = ftrl(0.01, l1 = 1, l2 = 1))")
    after = run("net.fit(randn(20, 3, seed = 1), randn(20), epochs = 1)", net=start)
    assert 0 < np.abs(after.core.state.weights - start.core.state.weights).max() < 0.02


@pytest.mark.parametrize("eps", [1e-6, 1.0])
def test_online_newton_follows_64_bits_for_10000_steps(eps):
    random = np.random.default_rng(2)
    gradients = np.float32(random.normal(size=(10_000, 20)) @ random.normal(size=(20, 20)))
    A, w, paper = eps * np.eye(20), np.zeros(20), []
    for g in np.float64(gradients):
        A += np.outer(g, g)
        w = w - 0.5 * np.linalg.solve(A, g)
        paper.append(w)
    ours, paper = follow("online_newton", np.zeros(20), gradients, 0.5, eps=eps), np.array(paper)
    for first in (0, 100, 5000):  # the late steps are small, so they are compared on their own
        moved, expected = (path[-1] - path[first] for path in (ours, paper))
        assert np.linalg.norm(moved - expected) < 2e-3 * np.linalg.norm(expected)


def test_online_newton_refuses_a_large_model():
    code = (
        "mlp_regressor(1000, [1000]).compile(optimizer = online_newton()).learn_one(ones(1000), 1)"
    )
    with pytest.raises(dalang.DaError, match="at most 10000 parameters, but there are 1002001"):
        run(code)


@pytest.mark.parametrize("kind", ["nadam", "ftrl", "online_newton"])
def test_learn_one_is_fit_at_a_batch_of_one(kind):
    assert run(f"""
        X = randn(30, 2, seed = 1); y = X * [1, 2]
        net = sequential((dense_layer(2, 3, "tanh"), dense_layer(3, 1))).compile({kind}())
        fitted = net.fit(X, y, epochs = 1, batch_size = 1, shuffle = false)
        for i = 0 to 29
            net = net.learn_one(X[i], y[i])
        end
        equal(net.params, fitted.params, 1e-4)
    """)
