"""Freezing layers, cutting a model, and giving it a new head."""

import io

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import dalang
from dalang.base.random import Generator
from dalang.nn.inputs.codec import to_batch
from dalang.nn.inputs.samples import read
from dalang.nn.model.model import untrained
from dalang.nn.optim.optimizers import TRANSFORMATIONS
from dalang.nn.train.step import Step

pytestmark = pytest.mark.usefixtures("quick_compilation")

SETUP = """
block = residual_layer((dense_layer(4, 4, "tanh"), batch_norm_layer(4)))
layers = (dense_layer(2, 4), block, dense_layer(4, 1))
X = 10 + 3 * randn(64, 2, seed = 1)
y = X * [1; -2]
base = sequential(layers, scale = true).fit(X, y, epochs = 3)
kept(m) := (m.params[0], m.params[1], m.stats, m.cut(1).predict(X))

a = input_node("a") |> connect(dense_layer(2, 3, "tanh"))
both = (a, input_node("b")) |> connect((concat_layer(), dense_layer(4, 3, "tanh")))
heads = {side = connect(a, dense_layer(3, 2)), size = connect(both, dense_layer(3, 1))}
XX = {a = X, b = 1e9 + y}
two = graph(heads, scale = true).compile(loss = {side = "cross_entropy", size = "mse"})
two = two.fit(XX, {side = X[:, 0] > 10, size = 1000 + y}, epochs = 1)
"""


@pytest.fixture(scope="module")
def engine():
    engine = dalang.Engine(stdout=io.StringIO())
    engine.run(SETUP)
    return engine


def same(engine, a, b):
    return engine.run(f"equal({a}, {b}, 0)")


def test_training_is_pytorchs(engine):
    engine.run("""
        net = sequential(layers).fit(X - 10, y, epochs = 1).freeze("2")
        tuned = net.fit(X - 10, y, 3, 64, adamw(0.1, weight_decay = 0.5), l2 = 0.1, clip_norm = 1)
    """)
    first, block, last = engine.run("net.params")
    learning = [torch.tensor(p[name], requires_grad=True) for p in (first, last) for name in "wb"]
    dense, norm = ({k: torch.tensor(x) for k, x in p.items()} for p in block["layers"])
    running = [torch.tensor(engine.run(f"net.stats[1].layers[1].{x}")) for x in ("mean", "var")]
    optimizer, (w, b, v, c) = torch.optim.AdamW(learning, 0.1, weight_decay=0.5), learning
    for _ in range(3):
        x = torch.tensor(engine["X"] - 10) @ w + b
        x = x + F.batch_norm((x @ dense["w"] + dense["b"]).tanh(), *running, *norm.values())
        optimizer.zero_grad()
        penalty = 0.1 * (w.square().sum() + v.square().sum())
        (F.mse_loss(x @ v + c, torch.tensor(engine["y"])) + penalty).backward()
        torch.nn.utils.clip_grad_norm_(learning, 1)
        optimizer.step()
    found = engine.run("(tuned.params[0], tuned.params[2])")
    for ours, theirs in zip((p[name] for p in found for name in "wb"), learning, strict=True):
        np.testing.assert_allclose(ours, theirs.detach(), atol=1e-5)
    assert same(engine, "(tuned.params[1], tuned.stats)", "(net.params[1], net.stats)")


@pytest.mark.parametrize("kind", TRANSFORMATIONS)
def test_no_optimizer_or_penalty_moves_a_frozen_layer(engine, kind):
    engine.run(f"""
        net = backward(base.freeze([0, 1]).compile({kind}(0.1), l1 = 0.1, l2 = 0.1), X, y)
        net = net.optimizer_step()
    """)
    assert same(engine, "kept(net)", "kept(base)")
    assert not same(engine, "net.params[2]", "base.params[2]")


@pytest.mark.parametrize(
    "code",
    [
        "net.fit(far, 50 * y, epochs = 40, patience = 40)",
        "net.learn_one(far[0], y[0])",
        "net.prequential(far[(0 to 999) mod 64], 50 * y[(0 to 999) mod 64]).model",
        "l = start_learner(net)\nfor i in (0 to 599) mod 64\nl.submit(far[i], y[i])\nend; l.stop()",
    ],
)
def test_frozen_features_stay_when_the_data_moves(engine, code):
    engine.run("net = base.freeze().unfreeze(-1); far = 8 * X")
    engine["net"] = engine.run(code)
    assert same(engine, "kept(net)", "kept(base)")
    assert not same(engine, "net.params[2]", "base.params[2]")


def test_a_frozen_last_layer_stays_when_the_target_moves(engine):
    engine.run("net = base.freeze(-1).fit(X, 100 * y, epochs = 40, patience = 40)")
    assert same(engine, "net.params[2]", "base.params[2]")


def test_frozen_layers_cost_no_gradient(evaluate):
    import jax

    def products(frozen):
        model = evaluate(f"mlp_regressor(64, [64, 64, 64], scale = false).freeze({frozen})")
        batch = to_batch(*read(model, np.ones((64, 64)), np.ones(64)))
        program = jax.jit(Step.of(model).gradient).lower(model.state, batch).compile()
        return round(program.cost_analysis()["flops"] / (2 * 64**3))

    assert [products(x) for x in ("[]", "[1, 2]", "[0, 1, 2]")] == [8, 6, 3]


@pytest.mark.parametrize("optimizer", ["adam()", "online_newton()"])
def test_a_file_keeps_what_is_frozen(engine, tmp_path, optimizer):
    engine["path"] = tmp_path / "net"
    engine.run(f"""
        step(m) := backward(m.optimizer_step(), X, y)
        net = step(backward(base.freeze((0, "batch_norm")).compile({optimizer}), X, y))
        net.save_model(path)
        back = load_model(path)
    """)
    assert engine.run("(back.frozen, back.grads[0].w)") == [["1", "2.2"], None]
    assert same(engine, "step(back)", "step(net)")


@pytest.mark.parametrize("layer", [0, -1])
def test_a_scaling_that_is_held_goes_from_fit_to_a_file_and_a_stream(engine, layer, tmp_path):
    engine["path"] = tmp_path / "net"
    engine.run(f"net = base.freeze({layer}).fit(3 * X, 3 * y, epochs = 1); net.save_model(path)")
    assert same(
        engine, "load_model(path).learn_one(X[0], 1).params", "net.learn_one(X[0], 1).params"
    )


def test_folds_never_draw_a_body_that_was_trained_elsewhere(engine, tmp_path):
    engine["path"] = tmp_path / "net"
    engine.run("headed = base.cut(1).add_head(); headed.fit(X, y, epochs = 1).save_model(path)")
    assert "with an untrained head" in repr(engine["headed"])
    assert "already trained" in repr(engine.run("headed.cut(0)"))
    with pytest.raises(dalang.DaError, match="from pretrained weights"):
        engine.run("cross_validate(load_model(path).freeze(0), X, y)")


def test_folds_start_from_the_frozen_layers(engine):
    engine["net"] = untrained(engine.run("base.freeze([0, 1])").core, Generator(1))
    assert same(engine, "kept(net)", "kept(base)")
    assert not same(engine, "net.params[2]", "base.params[2]")


def test_the_summary_shows_what_is_frozen(evaluate, capsys):
    evaluate('summary(mlp_regressor(2, [3]).freeze("1"))')
    headline, _, first, last, _ = capsys.readouterr().out.splitlines()
    assert "13 parameters (9 frozen)" in headline
    assert "dense, relu, frozen" in first
    assert "frozen" not in last


def test_the_summary_shows_the_layers_inside_a_forecaster(evaluate, capsys):
    evaluate('summary(forecaster(2, 4, 3).freeze("absolute"))')
    *_, last, _ = capsys.readouterr().out.splitlines()
    assert last.split()[1:6] == ["dense,", "frozen", "3", "x", "2"]


def test_a_model_layer_can_be_unfrozen_and_brings_what_is_frozen(engine):
    engine.run("net = sequential(model_layer(base)).unfreeze()")
    assert same(engine, "net.params[0].layers", "base.params")
    assert engine.run("equal(net.predict(X), base.predict(X), 1e-4)")
    engine.run("net = sequential(model_layer(base.freeze(1), trainable = true)).fit(X, y, 1)")
    assert engine.run("net.frozen") == ["1.2.1", "1.2.2"]
    assert same(engine, "net.stats[0].layers", "base.stats")


def test_cut_gives_a_layers_output_for_scaled_inputs(engine):
    X, (first, *_) = engine["X"], engine.run("two.params")
    expected = np.tanh((X - X.mean(axis=0)) / X.std(axis=0) @ first["w"] + first["b"])
    np.testing.assert_allclose(engine.run("two.cut(0).predict(X)"), expected, atol=1e-5)


def test_a_name_stands_for_a_head(engine):
    assert engine.run('two.freeze("size").frozen') == ["3", "5"]
    assert same(engine, 'two.cut("size").predict(XX)', "two.predict(XX).size")
    assert same(engine, 'two.cut("side").predict_class(X)', "two.predict_class(XX).side")


def test_a_new_head_learns_in_units_of_its_own(engine):
    engine.run("net = two.cut(2).freeze().add_head(seed = 1).fit(XX, 1e6 - 500 * y, lr = 0.03)")
    features = np.c_[engine.run("two.cut(2).predict(XX)"), np.ones(64)]
    target = 1e6 - 500 * engine["y"]
    least = np.linalg.lstsq(features, target)[1].item()
    assert engine.run("net.evaluate(XX, 1e6 - 500 * y).rmse") ** 2 * 64 < least + target.var() * 2
    assert same(engine, "net.cut(2).predict(XX)", "two.cut(2).predict(XX)")


def test_a_table_model_takes_a_new_target(engine):
    engine.run("""
        rows = table({u = X[:, 0], v = X[:, 1], y = y[:, 0]})
        old = fit_table(rows, "y", members = 2, hidden = [4], epochs = 2, seed = 1)
        net = old.cut("2.2").freeze().add_head(classes = 2, target = "high", seed = 1)
        rows.high = rows.y > median(rows.y)
        net = net.fit(rows, lr = 0.05).learn_one(rows[0])
    """)
    features = engine.run("net.cut(-2).predict(rows)").reshape(64, 2, 4)
    last, model = engine.run("old.params[1].layers[2]"), engine["old"].core
    standard = (np.einsum("nmi,mio->nmo", features, last["w"]) + last["b"]).mean(axis=1)
    expected = model.state.target_scales[0].restore(standard) + model.outputs[0].origin
    np.testing.assert_allclose(engine.run("old.predict(rows)"), expected, atol=1e-4)
    assert engine.run("net.evaluate(rows).accuracy") > 0.8


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("base.freeze(3)", "none has the index 3"),
        ('base.freeze("batchnorm")', 'no layer "batchnorm"'),
        ("base.freeze().fit(X, y)", "all of this model's parameters are frozen"),
        ("backward(base.freeze(), X, y)", "only frozen parameters"),
        ('base.cut("dense")', '3 layers of the kind "dense"'),
        ('base.cut("2.1")', "cannot be cut inside its layer 2"),
        ("base.cut(0).add_head(dense_layer(5, 1))", "takes 5 inputs, but layer 1 gives 4"),
        ('base.cut(0).add_head(target = "y")', "does not take a Table"),
        ("two.add_head()", "a head goes on one output"),
        ("stream_regressor().freeze()", "learns in a way of its own"),
    ],
)
def test_mistakes(engine, code, message):
    with pytest.raises(dalang.DaError, match=message):
        engine.run(code)
