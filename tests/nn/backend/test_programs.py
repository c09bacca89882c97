"""Compiled programs are bounded in number, and nearby sizes share one without changing results."""

import gc

import jax
import numpy as np
import pytest
import torch

import dalang
from dalang.nn.backend import programs, runtime
from dalang.nn.backend.trees import leaves
from dalang.nn.inputs import padding

pytestmark = pytest.mark.usefixtures("quick_compilation")


@pytest.fixture
def compiled():
    """A list that gains an entry for each program that is compiled, or read from the disk."""
    events = []

    def note(event, _seconds, **_details):
        if event.endswith("jaxpr_to_mlir_module_duration"):
            events.append(event)

    jax.monitoring.register_event_duration_secs_listener(note)
    yield events
    jax.monitoring.unregister_event_duration_listener(note)


@pytest.fixture
def small_cache(monkeypatch):
    monkeypatch.setattr(programs, "MOST", 4)
    monkeypatch.setattr(programs, "_SWEEP_EVERY", 3)


def executables():
    gc.collect()
    return len(jax.devices()[0].client.live_executables())


def crowd_out():
    for size in range(1, 7):
        runtime.jit(lambda x: x + 1)(np.zeros(size, np.float32))


@pytest.mark.parametrize(
    "use",
    [
        "net = net.learn_one(ones(n, 1), 1); net.predict_one(ones(n, 1))",
        "net.fit(ones(2, n, 1), [1, 2], 1).predict(ones(2, n, 1))",
        "held = net.backward(ones(2, n, 1), [1, 2])",
        "run = net.prequential(ones(2, n, 1), [1, 2])",
        "kept = append(kept, mlp_regressor(1, [n]).learn_one([1], 1))",
    ],
)
def test_evicted_programs_are_freed_though_their_models_live(small_cache, use):
    engine = dalang.Engine()
    engine.run(
        "kept = []; net = sequential((maxpool_layer(2), global_pool_layer(), dense_layer(1, 1)))"
    )
    crowd_out()
    before = executables()
    engine.run(f"for n = 2 to 7; {use}; end")
    assert executables() <= before


def test_an_evicted_program_comes_back_with_the_same_result(small_cache, compiled):
    engine = dalang.Engine()
    first = engine.run("net = mlp_regressor(2, [3]).learn_one([1, 2], 3); net.predict_one([2, 1])")
    crowd_out()
    compiled.clear()
    assert engine.run("net.predict_one([2, 1])") == first
    assert len(compiled) == 1


def test_large_programs_are_evicted_sooner(monkeypatch, compiled):
    monkeypatch.setattr(programs, "_MOST_MAPPINGS", 0)
    monkeypatch.setattr(programs, "_FEWEST", 2)
    (program := runtime.jit(abs))(1.0)
    crowd_out()
    compiled.clear()
    program(1.0)
    assert compiled


def test_a_learner_keeps_its_programs_until_it_stops(small_cache, compiled):
    engine = dalang.Engine()
    engine.run("""net = mlp_classifier(2, [3], 2); net.predict_one([1, 2])
    learner = start_learner(net, budget_ms = 1000)""")
    crowd_out()
    compiled.clear()
    engine.run("""learner.predict_one([1, 2])
    for i = 0 to 9; learner.submit([i, 1], i mod 2); end
    learner.stop().predict_one([1, 2])""")
    assert not compiled
    crowd_out()
    compiled.clear()
    engine.run("learner.predict_one([1, 2])")
    assert compiled


@pytest.mark.parametrize(
    ("layers", "settings", "first"),
    [
        ("", "", 97),
        ("", "", 2),
        ("", ", batch_size = 1000", 97),
        ("", ", batch_size = 4, validation = 0.2", 60),
        ("batch_norm_layer(3), ", "", 97),
    ],
)
def test_a_fit_with_one_more_row_seldom_compiles(compiled, layers, settings, first):
    engine = dalang.Engine()
    engine.run(f"""X = randn(200, 2, seed = 1)
    net = sequential((dense_layer(2, 3), {layers}dense_layer(3, 1)), scale = true)
    refit(n) := net.fit(X[0:n, :], X[0:n, 0], 2{settings})
    refit({first})""")
    compiling = 0
    for rows in range(first + 1, first + 21):
        compiled.clear()
        engine.run(f"refit({rows})")
        compiling += bool(compiled)
    assert compiling <= 2


@pytest.mark.parametrize("rows", [5, 11])
def test_batch_norm_on_a_padded_batch_is_pytorchs_on_the_bare_one(rows):
    engine, random = dalang.Engine(), np.random.default_rng(rows)
    engine["X"], engine["Y"] = X, Y = random.normal(size=(2, rows, 2))
    start, net = engine.run("""net = sequential((dense_layer(2, 2), batch_norm_layer(2)), seed = 1)
    (net, net.fit(X, Y, 2, batch_size = 8, shuffle = false, optimizer = sgd(0.1)))""")
    peer = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.BatchNorm1d(2)).double()
    peer[0].weight.data = torch.tensor(np.array(start.params[0]["w"]).T)
    peer[0].bias.data.zero_()
    optimizer = torch.optim.SGD(peer.parameters(), 0.1)
    for first in [*range(0, rows, 8)] * 2:
        x, y = (torch.tensor(part[first : first + 8]) for part in (X, Y))
        optimizer.zero_grad()
        ((peer(x) - y) ** 2).mean().backward()
        optimizer.step()
    np.testing.assert_allclose(net.params[0]["w"], peer[0].weight.data.T, atol=1e-5)
    np.testing.assert_allclose(net.params[1]["gain"], peer[1].weight.data, atol=1e-5)


ONE = "for n in (5, 9, 7, 9); net = net.learn_one(x(n), y(n)); end; net.predict_one(x(11))"
MANY = (
    "net = net.fit(xs(5), ys(5), 1).fit(xs(9), ys(9), 2, 2); net.predict(xs(7)); net.predict(xs(7))"
)
STREAM = """net = net.learn_one(x(5), y(5))
run = net.prequential(xs(9), ys(9))
learner = start_learner(run.model)
for n in (7, 9); learner.submit(x(n), y(n)); end
net = learner.stop()
run.predictions"""
NUMBERS, TOKENS = "randn(3, n, 2, seed = n) + 5", "floor(4 * rand(3, n, seed = n))"
LAST, EACH = "randn(3, 1, seed = n)", "randn(3, n, 1, seed = n)"
BOTH_WAYS = "gru_layer(2, 2, sequences = true, bidirectional = true), dense_layer(4, 1)"
POOLED = "global_pool_layer(), dense_layer(2, 1)"


def trained(layers, X, Y, use):
    engine = dalang.Engine()
    found = engine.run(f"""xs(n) := {X}
    ys(n) := {Y}
    x(n) := xs(n)[0]
    y(n) := ys(n)[0]
    net = sequential(({layers}), seed = 1, scale = true).compile(optimizer = sgd(0.05))
    {use}""")
    return [found, *leaves(engine["net"].core.state)]


@pytest.mark.parametrize(
    ("layers", "X", "Y", "use"),
    [
        ("dropout_layer(0.3), lstm_layer(2, 2), dense_layer(2, 1)", NUMBERS, LAST, ONE),
        (
            f"embedding_layer(4, 2), positional_layer(12, 2), attention_layer(2), {POOLED}",
            TOKENS,
            LAST,
            ONE,
        ),
        (
            f"residual_layer((conv1d_layer(2, 2, 3), batch_norm_layer(2))), {POOLED}",
            NUMBERS,
            LAST,
            MANY,
        ),
        ("conv1d_layer(2, 1, 3)", NUMBERS, EACH, ONE),
        ("conv1d_layer(2, 1, 3)", NUMBERS, EACH, STREAM),
        (BOTH_WAYS, NUMBERS, EACH, MANY),
    ],
)
def test_padding_leaves_results_as_they_were(monkeypatch, layers, X, Y, use):
    shared = trained(layers, X, Y, use)
    monkeypatch.setattr(padding, "_MOST_VALUES", 0)
    for found, expected in zip(shared, trained(layers, X, Y, use), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize(
    "use",
    [
        "net = net.learn_one(rand(n, 1), 1); net.predict_one(rand(n))",
        "net.fit(rand(2, n, 1), [1, 2], 1).evaluate(rand(2, n, 1), [1, 2])",
        "run = net.prequential(rand(2, n, 1), [1, 2])",
    ],
)
def test_nearby_lengths_compile_nothing(compiled, use):
    engine = dalang.Engine()
    engine.run(
        f'net = rnn_regressor(1, 2, cell = "rnn").fit(rand(2, 3, 1), [1, 2], 1); n = 17; {use}'
    )
    compiled.clear()
    engine.run(f"for n = 18 to 32; {use}; end")
    assert not compiled


@pytest.mark.parametrize(
    ("layers", "rows", "shares"),
    [
        (f"transformer_layer(2, 1), {POOLED}", 3, True),
        (f"dropout_layer(0.1), {POOLED}", 1, True),
        (f"dropout_layer(0.1), {POOLED}", 3, False),
        (f"maxpool_layer(2), {POOLED}", 1, False),
        (f"conv1d_layer(2, 2, 3, stride = 2), {POOLED}", 1, False),
        (f"residual_layer(maxpool_layer(2), shortcut = avgpool_layer(2)), {POOLED}", 1, False),
        (f"activation_layer(x => x - mean(x)), {POOLED}", 1, False),
    ],
)
def test_only_what_a_mask_can_hide_is_padded(layers, rows, shares):
    model = dalang.Engine().run(f"sequential(({layers}))").core.with_shapes([(4, 2)])
    assert padding.padded(model, ((4, 2),), rows, learning=True) is model
    found = padding.padded(model, ((6, 2),), rows, learning=True)
    assert found.network.padded == ((16,) if shares else ())
