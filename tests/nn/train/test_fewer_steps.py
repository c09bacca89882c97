"""Muon against Optax's own, and the one-cycle schedule and weight averaging against PyTorch."""

import numpy as np
import pytest
import torch

import dalang
from dalang.nn.optim.schedules import OneCycle

pytestmark = pytest.mark.usefixtures("quick_compilation")

DATA = """
    X = randn(12, 5, 2, seed = 1); y = randn(12, 3)
    layers = (conv1d_layer(2, 4, 3), flatten_layer(), dense_layer(20, 3), dense_layer(3, 3))
    net = sequential(append(layers, dense_layer(3, 3)))
    line = sequential(dense_layer(2, 3)); x = X[:, 0, :]
"""


@pytest.fixture
def engine():
    engine = dalang.Engine()
    engine.run(DATA)
    return engine


def test_muon_moves_matrices_kernels_and_biases_as_optax_does(engine):
    import jax
    import optax

    def flat(params):
        return jax.tree.map(
            lambda x: np.float32(x.reshape(-1, x.shape[-1]) if x.ndim > 1 else x), params
        )

    shared = {"beta": 0.8, "adam_b1": 0.8, "weight_decay": 0.3, "adam_weight_decay": 0.3}
    peer = optax.contrib.muon(0.02, consistent_rms=0.2, **shared)
    state, update = peer.init(params := flat(engine["net"].params)), jax.jit(peer.update)
    engine.run("net = net.compile(muon(0.02, 0.8, 0.3))")
    for _ in range(5):
        changes, state = update(flat(engine.run("net.backward(X, y).grads")), state, params)
        params = optax.apply_updates(params, changes)
        engine.run("net = net.fit(X, y, epochs = 1)")
    for found, expected in zip(
        *map(jax.tree.leaves, (flat(engine["net"].params), params)), strict=True
    ):
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_ready_made_classifier_moves_as_far_as_with_adam_at_the_same_rate(engine, tmp_path):
    engine["path"] = tmp_path / "net.safetensors"
    start, *moved, loaded = engine.run("""
        net = cnn_classifier([5, 2], [4], 2, seed = 1); net.save_model(path)
        after(optimizer) := net.fit(X, y[:, 0] > 0, 1, optimizer = optimizer, lr = 0.001)
        (net, after(none), after(adam()), load_model(path))""")
    ours, adams = (np.linalg.norm(x.params[0]["w"] - start.params[0]["w"]) for x in moved)
    assert 0.6 < ours / adams < 1.2
    assert loaded.core.optimizer == start.core.optimizer


def test_muon_steps_a_matrix_of_the_scripts_own_evenly_in_all_directions(engine):
    moved = engine.run("""
        w = param(zeros(2, 2))
        w = backward(w, v => sum(v .* [10, 0; 0, 1]))
        optimizer_step(w, muon(1)).value""")
    assert -np.diag(moved) / (0.2 * 2**0.5) == pytest.approx([0.95, 0.95], abs=0.3)


@pytest.mark.parametrize(("steps", "rise"), [(40, 0.3), (7, 0.5), (1000, 0.05)])
def test_one_cycle_has_the_rates_of_pytorch(steps, rise):
    optimizer, expected = torch.optim.SGD([torch.zeros(1)], 1), []
    peer = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.1, steps, pct_start=rise)
    for _ in range(steps):
        expected += peer.get_last_lr()
        optimizer.step()
        peer.step()
    found = OneCycle.rate(OneCycle(0.1, rise=rise).numbers(steps), np.arange(steps + 5))
    assert found == pytest.approx(expected + expected[-1:] * 5, rel=1e-3)


def test_one_cycle_needs_a_length_outside_a_fit(engine):
    assert engine.run("line.compile(lr = one_cycle(0.1, 9)).learn_one(x[0], y[0]).steps") == 1
    with pytest.raises(dalang.DaError, match="`one_cycle` follows the epochs"):
        engine.run("line.compile(lr = one_cycle(0.1)).learn_one(x[0], y[0])")


def test_averaged_weights_are_the_mean_of_pytorchs_through_fit_a_file_and_learn_one(
    engine, tmp_path
):
    engine["path"] = tmp_path / "net.safetensors"
    found = engine.run("""
        net = line.fit(x, y, 3, 1, adam(0.05, averaging = 4), shuffle = false)
        net.save_model(path); net = load_model(path)
        for i = 0 to 11; net = net.learn_one(x[i], y[i]); end
        net.params[0].w""")
    w, b = (torch.tensor(np.float64(engine["line"].params[0][x]), requires_grad=True) for x in "wb")
    optimizer, mean = torch.optim.Adam([w, b], 0.05), 0
    for step in range(48):
        optimizer.zero_grad()
        x, y = (torch.tensor(engine[name][step % 12]) for name in "xy")
        ((x @ w + b - y) ** 2).mean().backward()
        optimizer.step()
        mean = mean + max(10 / (10 + step), 1 / 4) * (w.detach().numpy() - mean)
    assert abs(mean - w.detach().numpy()).max() > 0.01
    np.testing.assert_allclose(found, mean, atol=1e-5)


def test_a_step_of_ones_own_starts_from_the_averaged_weights(engine):
    before, gradient, after = engine.run("""
        net = line.fit(x, y, 3, 1, sgd(0.1, averaging = 9)).backward(x, y)
        (net.params[0].w, net.grads[0].w, optimizer_step(net).params[0].w)""")
    np.testing.assert_allclose(after, before - 0.1 * gradient, atol=1e-6)
    with pytest.raises(dalang.DaError, match="only a Model keeps"):
        engine.run("optimizer_step(backward(param([1, 2]), sum), adam(averaging = 9))")
