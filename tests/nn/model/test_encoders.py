"""Encoders, and models as layers, as a script uses them."""

import re
from pathlib import Path

import numpy as np
import pytest

import dalang

pytestmark = pytest.mark.usefixtures("quick_compilation")

ROOT = Path(__file__).parents[3]
TEMPERATURES = ROOT.parent / "shared/data/daily_min_temperatures.csv"
CLOUD = "X = randn(40, 3, seed = 1) .* [9, 3, 1] + [0, 50, 1.7e9]; y = X[:, 2] - 1.7e9\n"


def evaluate(code, **variables):
    engine = dalang.Engine()
    for name, value in variables.items():
        engine[name] = value
    return engine.run(code)


def test_an_autoencoder_beats_pca_on_held_out_digits():
    ours, pca = evaluate(
        """
        X = read_csv(path).drop("digit").to_matrix()
        nets = (autoencoder(64, [64], 8, seed = 1), incremental_pca(8))
        map(nets, net => net.fit(X[:1399]).evaluate(X[1400:]).rmse ^ 2)
        """,
        path=ROOT / "examples/data/digits.csv",
    )
    assert ours < 0.9 * pca


@pytest.mark.skipif(not TEMPERATURES.exists(), reason="the series is not shipped")
def test_a_forecaster_beats_the_last_value_a_week_ahead():
    ours, last = evaluate(
        """
        w = windows(read_csv(path).temp, 28, horizon = 7)
        net = forecaster(1, 16, 7, seed = 1).fit(w.X[:2799], w.y[:2799], epochs = 2)
        (X, y) = (w.X[2900:], w.y[2900:, 6])
        (mae(y, net.predict(X)[:, 6]), mae(y, X[:, end, 0]))
        """,
        path=TEMPERATURES,
    )
    assert ours < 0.9 * last


@pytest.mark.parametrize(
    "trained", ["fit(w.X[:199], w.y[:199], 10)", "prequential(w.X, w.y).model"]
)
def test_a_forecaster_follows_a_drift_beyond_what_it_has_seen(trained):
    series = 1e9 + np.random.default_rng(0).normal(1, 0.5, 600).cumsum()
    code = f"""w = windows(series[:299], 8, horizon = 3)
        later = windows(series[400:], 8, horizon = 3)
        net = forecaster(1, 4, 3, seed = 1).compile(lr = 0.01)
        (net.predict_one([1, 2, 7]), net.{trained}.predict(later.X), later.y, later.X[:, end, 0])"""
    untrained, found, truth, last = evaluate(code, series=series)
    assert untrained == pytest.approx([7, 7, 7])
    assert abs(found - truth).mean() < 0.5 * abs(last[:, None] - truth).mean()


@pytest.mark.parametrize("outages", [False, True])
def test_a_forecaster_is_level_with_the_naive_forecast_on_a_random_walk(outages):
    series = 100 + np.random.default_rng(0).normal(0, 0.4, 900).cumsum()
    series[(np.arange(900) % 170 > 155) & outages] -= 70
    code = """w = windows(series, 8, horizon = 3)
        net = forecaster(1, 16, 3, seed = 1).fit(w.X[:299], w.y[:299])
        (net.predict(w.X[310:]), w.y[310:], w.X[310:, end, 0])"""
    found, truth, last = evaluate(code, series=series)
    assert abs(found - truth).mean() < 1.03 * abs(last[:, None] - truth).mean()


@pytest.mark.parametrize(
    ("maker", "shape", "targets"),
    [
        ("incremental_pca(3)", (5, 6, 2), ""),
        ("autoencoder([5, 6, 2], [2], 3)", (5, 6, 2), ""),
        ("forecaster(2, 3, 4)", (4, 2), ", x"),
    ],
)
def test_halves_make_the_whole_in_every_mode(maker, shape, targets, tmp_path):
    X = np.random.default_rng(0).normal(size=(6, *shape)) + 7
    found = evaluate(
        f"""
        net = {maker}
        learner = start_learner(net, protect = false)
        for x in X
            net = net.learn_one(x{targets})
            learner.submit(x{targets})
        end
        learner.stop().save_model(path)
        loaded = load_model(path)
        {{
            same = equal(loaded, net, 1e-4), whole = net.predict(X), codes = loaded.encode(X),
            halves = loaded.decode(loaded.encode(X)), one = net.decode(net.encode(X[2])),
            layer = sequential(model_layer(loaded)).predict(X)
        }}
        """,
        X=X,
        path=tmp_path / "net",
    )
    assert found["same"]
    levels_and_spreads = 4 if "forecaster" in maker else 0
    assert (found["codes"].shape, found["one"].shape) == ((6, 3 + levels_and_spreads), shape)
    np.testing.assert_allclose(found["halves"], found["whole"], atol=1e-3)
    np.testing.assert_allclose(found["one"], found["whole"][2], atol=1e-3)
    np.testing.assert_allclose(found["layer"], found["codes"], atol=1e-5)


def test_one_row_keeps_its_axis_and_one_sample_has_none():
    found = evaluate(f"""{CLOUD} pca = incremental_pca(2).fit(X)
        (pca.encode(X[0:0]), pca.encode(X[0]), pca.reconstruction_error(X[0]), pca.decode([1, 2]))
    """)
    assert list(map(np.shape, found)) == [(1, 2), (2,), (), (3,)]


def test_an_encoder_is_its_own_target():
    scores, errors, folds, checked = evaluate(f"""{CLOUD} pca = incremental_pca(2).fit(X)
        net = autoencoder(3, [], 2).fit(X[:29], epochs = 2, validation = X[30:])
        (pca.evaluate(X), pca.reconstruction_error(X), pca.cross_validate(X, folds = 2).rmse,
         net.val_history[end] - net.evaluate(X[30:]).loss)
    """)
    assert scores["rmse"] ** 2 == pytest.approx(errors.mean())
    assert folds == pytest.approx([scores["rmse"]] * 2, rel=0.5)
    assert checked == pytest.approx(0, abs=1e-6)


def test_a_model_layer_gets_its_input_unscaled():
    alone, shared, expected, near = evaluate(f"""{CLOUD}
        inner = mlp_regressor(3, [4], seed = 1).fit(X, 100 * y, epochs = 1)
        alone = sequential((model_layer(inner), dense_layer(1, 1)), scale = true).fit(X, y, 1)
        X0 = X - [0, 0, 1.7e9]
        near = mlp_regressor(3, [4], seed = 1).fit(X0, 100 * y, epochs = 1)
        x = input_node("x")
        ends = {{copy = x |> connect(model_layer(near)), other = x |> connect(dense_layer(3, 1))}}
        shared = graph(ends, scale = true).fit(X0, {{copy = y, other = y}}, 1)
        last = alone.params[1]
        (alone.predict(X), shared.predict(X0).copy,
         (inner.predict(X) * last.w + last.b) * std(y) * sqrt(39 / 40) + mean(y), near.predict(X0))
    """)
    np.testing.assert_allclose(alone, expected, atol=1e-3)
    np.testing.assert_allclose(shared, near, atol=1e-3)


@pytest.mark.parametrize("optimizer", ["adamw(0.1, weight_decay = 0.5)", "ftrl(0.1, l1 = 0.5)"])
def test_a_frozen_model_never_changes(optimizer):
    before, after, loss, exact = evaluate(f"""{CLOUD}
        layers = (dense_layer(3, 4), batch_norm_layer(4), dropout_layer(0.5), dense_layer(4, 1))
        inner = sequential(layers, seed = 1, scale = true).fit(X, y, epochs = 1, batch_size = 40)
        net = sequential((model_layer(inner), dense_layer(1, 1)), seed = 1)
        later = net.fit(X, y, 3, batch_size = 40, optimizer = {optimizer}, l1 = 0.1, l2 = 0.1)
        (net.stats[0], later.stats[0], later.loss_history[0], net.evaluate(X, y).loss)
    """)
    np.testing.assert_equal(after, before)
    assert loss == pytest.approx(exact, rel=1e-4)  # so dropout and batch statistics were off


def test_a_model_layer_hands_on_tokens_and_logits():
    setup = """
        inner = sequential((embedding_layer(3, 2), dense_layer(2, 3, activation = "softmax")))
        net = sequential(model_layer(inner, trainable = true), scale = true)
    """
    ours, own = evaluate(f"""{setup}
        map((net, inner), m => m.fit([0, 1, 2], [2, 0, 1], 2, loss = "cross_entropy").loss_history)
    """)
    np.testing.assert_allclose(ours, own, rtol=1e-5)
    with pytest.raises(dalang.DaError, match="whole numbers from 0 to 2"):
        evaluate(f"{setup}net.predict([0, 3])")


def test_reconstruction_error_weighs_each_channel_by_its_spread():
    X = np.random.default_rng(1).normal(size=(64, 5, 3)) * [1e-4, 1, 300] + [0, 5, 1000]
    net = evaluate("autoencoder([5, 3], [], 2, seed = 1).fit(X, epochs = 1)", X=X)
    errors = (net.predict(X) - X) / X.std(axis=(0, 1))
    np.testing.assert_allclose(
        net.reconstruction_error(X), (errors**2).mean(axis=(1, 2)), rtol=1e-3
    )


def test_a_channel_that_never_varied_scores_high_only_when_it_moves():
    usual, moved = evaluate("""
        net = autoencoder(2, [], 1, seed = 1)
        for x in [1, 3, 2]; net = net.learn_one([x, 0.1]); end
        net.reconstruction_error([2, 0.1; 2, 0.1001])""")
    assert usual < 10 and 1000 < moved < np.inf


def test_a_constant_feature_is_rebuilt_in_any_unit():
    large, small = evaluate(f"""{CLOUD} X[:, 1] = 5; net = autoencoder(3, [4], 2, seed = 1)
        error(unit) := (net.fit(unit * X, epochs = 3).evaluate(unit * X).rmse / unit) ^ 2
        (error(0.1), error(1e-6))
    """)
    assert small == pytest.approx(large, rel=1e-3)


@pytest.mark.parametrize(
    "inner",
    [
        "mlp_regressor(3, []).learn_one(X[0], 0).learn_one(X[1], 1)",
        "incremental_pca(2).fit(X)",
        "sequential(model_layer(incremental_pca(2).fit(X)))",
    ],
)
def test_a_copy_is_never_given_timestamps_in_32_bits(inner):
    with pytest.raises(dalang.DaError, match="large and close together"):
        evaluate(f"""{CLOUD} x = input_node("x"); copy = model_layer({inner})
            graph({{a = x |> connect(copy), b = x |> connect(copy)}}).predict(X)
        """)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("incremental_pca(4).fit(X)", "takes at least 4 values, one for each component"),
        ("incremental_pca(1).fit(y)", "needs samples of several numbers"),
        ("incremental_pca(2).encode(X)", "has seen no sample"),
        ("model_layer(incremental_pca(2))", "has seen no data"),
        ("pca.learn_one([1, 2])", "takes 3 values, but each sample has 2"),
        ("pca.fit(X, y)", "takes no targets"),
        ("pca.learn_one(X[0], X[1])", "takes no targets"),
        ("pca.fit(X, lr = 0.1)", "`lr` has no effect on an incremental_pca"),
        ("pca.fit(X, patience = 3)", "`patience` has no effect"),
        ("pca.compile(replay = 3)", "`replay` has no effect"),
        ("sequential(model_layer(pca)).backward(X, X[:, 0:1])", "has no parameters"),
        ("pca.predict_class(X)", "predicts numbers, not classes"),
        ("pca.decode([1, 2, 3])", "code has 2 values, but Z has size 3"),
        ("pca.components = X", "cannot be set"),
        ("mlp_regressor(3, []).encode(X)", "this mlp_regressor has no code"),
        ("mlp_regressor(3, []).components", "no field `components`"),
        ("forecaster(3, 2, 2).reconstruction_error(X)", "does not rebuild its input"),
        ("forecaster(3, 2, 2).fit(X)", "needs targets"),
        ("sequential(model_layer(pca)).fit(X, X[:, 0:1])", "no parameters to train"),
        ("sequential((dense_layer(3, 4), model_layer(pca)))", "3 values, but layer 1 gives"),
    ],
)
def test_mistakes_are_named(code, message):
    with pytest.raises(dalang.DaError, match=re.escape(message)):
        evaluate(f"{CLOUD}pca = incremental_pca(2).fit(X)\n{code}")
