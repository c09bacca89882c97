"""Scaling follows the data, and its moves change no prediction."""

import numpy as np
import pytest

import dalang

pytestmark = pytest.mark.usefixtures("quick_compilation")

RANDOM = np.random.default_rng(0)
STILL = "optimizer = sgd(1e-30)"  # at this rate no weight moves
CHAINS = {
    "perceptron": ((3,), (), "mlp_regressor(3, [8, 8], dropout = 0.1)"),
    "linear": ((3,), (2,), "mlp_regressor(3, [], 2)"),
    "tanh": ((3,), (), '(dense_layer(3, 4, "tanh"), dense_layer(4, 1))'),
    "layer norm": ((3,), (), '(dense_layer(3, 4, "relu"), layer_norm_layer(4), dense_layer(4, 1))'),
    "flatten": ((2, 3), (), '(flatten_layer(), dense_layer(6, 4, "relu"), dense_layer(4, 1))'),
    "two ways": ((4, 3), (), "(gru_layer(3, 4, bidirectional = true), dense_layer(8, 1))"),
    "forecaster": ((4, 1), (3,), "forecaster(1, [4], 3)"),
    "convolution": (
        (4, 3),
        (),
        '(conv1d_layer(3, 4, 3, activation = "relu"), maxpool_layer(2), flatten_layer(), '
        "dense_layer(8, 1))",
    ),
    "residual": ((3,), (), "(residual_layer(dense_layer(3, 3)), dense_layer(3, 1))"),
}


@pytest.fixture(autouse=True)
def _same_data_in_any_order():
    RANDOM.bit_generator.state = np.random.default_rng(1).bit_generator.state


def run(code, **variables):
    engine = dalang.Engine()
    for name, value in variables.items():
        engine[name] = value
    return engine.run(f"seed(1); {code}")


@pytest.mark.parametrize("name", CHAINS)
@pytest.mark.parametrize("training", ["fit(B, b, 5)", "prequential(B, b).model"])
def test_a_move_of_the_scaling_changes_no_prediction(name, training):
    x_shape, y_shape, code = CHAINS[name]
    A, a = RANDOM.normal(size=(64, *x_shape)), RANDOM.normal(size=(64, *y_shape))
    B = RANDOM.normal(20, 30, size=(800, *x_shape))
    b = RANDOM.normal(-40, 10, size=(800, *y_shape)) * np.arange(1, 1 + a[0].size)
    A[..., 1:2] = 7  # never varied
    code = f"sequential({code}, scale = true)" if code[0] == "(" else code
    old, new = run(
        f"net = {code}.fit(A, a, 2); (net, net.compile({STILL}).{training})", A=A, a=a, B=B, b=b
    )
    for X in (A, B)[: 1 if name == "residual" else 2]:  # it cannot give a new feature no weight
        np.testing.assert_allclose(new.predict(X), old.predict(X), rtol=1e-3, atol=1e-3)
    assert (new.core.scales[1].std > 3).all() and (new.core.scales[0].std > 0).all()
    assert name == "residual" or (new.core.scales[0].std > 5).all()


def test_the_first_fit_after_a_stream_keeps_its_predictions():
    X = RANDOM.normal(size=(100, 2))
    old, new = run(
        f"""net = mlp_regressor(2, [8]).prequential(X, X[:, 0]).model
        (net, net.fit(X / 50 + 1, X[:, 0] / 50, 20, {STILL}))""",
        X=X,
    )
    np.testing.assert_allclose(new.predict(X), old.predict(X), atol=1e-3)


@pytest.mark.parametrize("before", ["0", "1e-3 * randn(500)", "-9999 * ((0 to 499) == 5)"])
@pytest.mark.parametrize("training", ["fit(B, f(B), 10)", "prequential(B, f(B)).model"])
def test_a_feature_that_told_little_at_first_is_learned_later(before, training):
    r2 = run(f"""f(X) := 3 * X[:, 0] + max(X[:, 1], 0)
        A = randn(500, 2); y = 3 * A[:, 0]; A[:, 1] = {before}
        B = randn(8000, 2) .* [1, 20]
        mlp_regressor(2, [16]).fit(A, y, 30).{training}.evaluate(B, f(B)).r2""")
    assert r2 > 0.95


@pytest.mark.parametrize(("gain", "shift"), [(1, 1000), (1000, 0), (1, 1e9)])
@pytest.mark.parametrize("moved", ["X", "y"])
def test_a_fit_on_data_in_other_units_learns_it_again(gain, shift, moved):
    r2 = run(f"""X = randn(1000, 2); y = abs(X[:, 0]) + X[:, 1]
        net = mlp_regressor(2, [16]).fit(X, y, 30)
        {moved} = {gain} * {moved} + {shift}
        net.fit(X, y).evaluate(X, y).r2""")
    assert r2 > 0.98


def test_every_way_to_stream_moves_the_scaling_at_the_same_sample(tmp_path):
    X = RANDOM.normal(size=(900, 2)) * np.repeat([1, 9, 40], 300)[:, None]
    models = run(
        """net = mlp_regressor(2, [8]).compile(replay = 2); y = X[:, 0]
        learner = start_learner(net, protect = false); one = net
        for (x, target) in zip(X, y)
            learner.submit(x, target); one = one.learn_one(x, target)
            if one.steps == 500; one.save_model(path); one = load_model(path); end
        end
        (one, learner.stop(), net.prequential(X, y).model)""",
        X=X,
        path=tmp_path / "net",
    )
    assert (models[0].core.scales[0].std > 10).all()
    for other in models[1:]:
        np.testing.assert_allclose(other.predict(X), models[0].predict(X), rtol=1e-3, atol=1e-2)


def test_a_fit_in_which_a_feature_is_quiet_keeps_what_was_learned_of_it():
    rmse = run("""X = randn(1000, 2); y = X * [1, 2]; quiet = randn(300, 2) .* [0.001, 1]
        net = mlp_regressor(2, [16]).fit(X, y, 30).fit(quiet, quiet * [1, 2] + 0.1 * randn(300))
        net.evaluate(X, y).rmse""")
    assert rmse < 0.3


def test_a_later_fit_learns_a_feature_that_a_common_code_had_hidden():
    r2 = run("""X = randn(1000, 2); y = X * [1, 2]; coded = X; coded[:99, 0] = -9999
        mlp_regressor(2, [16]).fit(coded, y, 30).fit(X, y).evaluate(X, y).r2""")
    assert r2 > 0.99


@pytest.mark.parametrize("spoil", ["X[:, 2] = 1.7e9 + (1 to n)", "X[500, 1] = -9999"])
def test_neither_a_clock_nor_an_early_glitch_hinders_a_stream(spoil):
    mae = run(f"""n = 12000; X = randn(n, 3); valve = (rand(n) < 0.3) and ((1 to n) > 1000)
        X[:, 1] = valve; {spoil}; y = X[:, 0] + 5 * valve
        mean(abs(mlp_regressor(3, [16]).prequential(X, y).predictions - y)[8000:])""")
    assert mae < 0.1


def test_a_clock_changes_no_prediction_while_nothing_is_learned():
    before, after = run(f"""x = 1 to 1000; net = mlp_regressor(1, [8]).fit(x[:99], x[:99], 5)
        (net.predict(x), net.compile({STILL}).prequential(x, x).model.predict(x))""")
    np.testing.assert_allclose(after, before, rtol=1e-3, atol=1e-2)


def test_a_feature_that_widens_keeps_the_weights_that_predict_it_well():
    x = RANDOM.normal(size=(12_000, 2))
    x[5000:, 0] *= 30
    y = x[:, 0] > x[:, 1]
    found = run("mlp_classifier(2, [32], 2).prequential(x, y).predictions[5000:]", x=x, y=y)
    assert np.mean(found != y[5000:]) < 0.007


@pytest.mark.parametrize("rows", [1, 2])
def test_fits_of_a_few_rows_each_scale_by_all_of_them(rows):
    for seed in range(6):
        X = np.random.default_rng(seed).normal(50, 3, (40, 3))
        net = dalang.mlp_regressor(3, [4], seed=0)
        for start in range(0, len(X), rows):
            net = net.fit(X[start : start + rows], X[start : start + rows, 0], epochs=1)
        standard = net.core.scales[0].standardise(X - net.core.origins[0])
        assert abs(standard.mean(axis=0)).max() < 0.5
        assert abs(np.log2(standard.std(axis=0))).max() < 1
