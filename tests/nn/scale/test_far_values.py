"""No value is dropped or flattened for being far out, and one glitch does little harm."""

import numpy as np
import pytest

import dalang
from dalang.nn.scale import measuring

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(1000, 2))
Y = X @ [3.0, -2.0] + 0.1 * RANDOM.normal(size=1000)


@pytest.fixture(autouse=True)
def _same_data_in_any_order():
    RANDOM.bit_generator.state = np.random.default_rng(1).bit_generator.state


def run(code, **variables):
    engine = dalang.Engine()
    for name, value in {"X": X, "Y": Y, **variables}.items():
        engine[name] = value
    return engine.run(f"seed(1); {code}")


@pytest.mark.parametrize("shape", [(200, 3), (40, 7, 2), (30_000, 3)])
@pytest.mark.parametrize("level", [0, 1.7e9])
def test_an_inputs_statistics_ignore_glitches_and_a_targets_do_not(shape, level):
    data = level + RANDOM.normal(size=shape)
    flat, rows = data.reshape(-1, shape[-1]), np.arange(len(data))
    flat[[0, 11, -1], 1] = level + np.array([-9999, 1e9, 3e12])
    found, others = measuring.measure(data, rows, believed=False), flat[:, 1][1:-1] - level
    others = np.delete(others, 10)
    assert (found.mean[1] - level, found.std[1]) == pytest.approx(
        (others.mean(), others.std()), 1e-3
    )
    assert measuring.measure(data, rows, believed=True).std == pytest.approx(flat.std(axis=0))


@pytest.mark.parametrize("value", [-9999, 1e12])
@pytest.mark.parametrize(
    "code",
    [
        "mlp_regressor(2, [])",
        "mlp_regressor(2, []).compile(loss = (y, out) => (y - out) .^ 2)",
        "sequential((dense_layer(2, 4), batch_norm_layer(4), dense_layer(4, 1)), scale = true)",
    ],
)
def test_glitches_in_the_inputs_spoil_neither_training_nor_validation(code, value):
    net = run(f"""B = X; B[100 * (0 to 9), 1] = {value}
        {code}.fit(B, Y, 40, lr = cosine_decay(0.02), validation = 0.3)""")
    clean = run(f"{code}.fit(X, Y, 40, lr = cosine_decay(0.02), validation = 0.3)")
    assert net.evaluate(X, Y)["rmse"] < 1.1 * clean.evaluate(X, Y)["rmse"]
    assert net.val_history[-1] < 1.3 * clean.val_history[-1]


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_rare_huge_targets_count_in_full(seed):
    y = np.where(np.arange(1000) % 250 == 7, 1e5, 100 + Y)
    net = run(f"mlp_regressor(2, [8], seed = {seed}).fit(X, y, 20)", y=y)
    assert net.predict(X).mean() == pytest.approx(y.mean(), rel=1e-3)
    assert net.steps == 20 * 32


def test_two_fits_on_huge_targets_equal_one_of_twice_the_length():
    y = np.where(np.arange(1000) % 250 == 7, 1e5, 100 + Y)
    twice, once = run(
        "net = mlp_regressor(2, [8]); (net.fit(X, y, 5).fit(X, y, 5), net.fit(X, y, 10))", y=y
    )
    np.testing.assert_allclose(twice.predict(X), once.predict(X), rtol=1e-4)


def test_a_stream_learns_the_mean_of_rare_huge_targets():
    y = np.where(np.arange(30_000) % 200 == 7, 1e5, 100.0)
    found = run("mlp_regressor(2, [8]).prequential(randn(30000, 2), y).predictions", y=y)
    assert found[15_000:].mean() == pytest.approx(y.mean(), rel=0.25)


def test_one_wild_target_does_not_stop_learn_one():
    rmse = run("""y = Y; y[400] = 1e12
        net = mlp_regressor(2, []).compile(lr = 0.003)
        net.prequential([X; X; X], [y, Y, Y]).model.evaluate(X, Y).rmse""")
    assert rmse < 0.2


def test_a_long_tail_is_predicted_as_far_as_it_goes():
    x = RANDOM.lognormal(0, 2, 10_000)
    net = run("mlp_regressor(1, []).prequential(x, 2 * x).model", x=x)
    assert net.predict_one(1e5) == pytest.approx(2e5, rel=0.05)


@pytest.mark.parametrize("training", ["fit(x, rare, 20)", "prequential(x, rare).model"])
def test_a_rare_class_that_lies_far_out_is_learned(training):
    rare = np.arange(10_000) % 100 == 50
    x = RANDOM.normal(size=10_000) + 300 * rare
    net = run(f"mlp_classifier(1, [8], 2).{training}", x=x, rare=rare)
    assert list(net.predict_class(np.array([0, 300.0]))) == [False, True]


@pytest.mark.parametrize(
    ("code", "note"),
    [
        (
            "X[7, 1] = -9999; mlp_regressor(2, []).fit(X, Y, 1)",
            "column 1 of X has -9999 in 1 place",
        ),
        ("Y[0:299] = 999; sequential(dense_layer(2, 1)).fit(X, Y, 1)", "Y has 999 in 300 places"),
        (
            """X[7, 1] = -99.9; c = map(0 to 999, i => ("p", "q")[i mod 2])
            fit_table(table({c = c, b = X[:, 1], y = Y}), "y", epochs = 1, validation = 0)""",
            "the column `b` has -99.9",
        ),
        ("Y[7] = 5000; mlp_regressor(2, []).fit(X, Y, 1)", "Y has 5000 in 1 place"),
        ("X[:, 1] = 0 to 999; mlp_regressor(2, []).fit(X, Y, 1)", None),
    ],
)
def test_fit_points_out_what_looks_like_a_code_for_missing(code, note, capsys):
    run(code)
    said = capsys.readouterr().err
    assert note in said and "missing = " in said if note else not said


def test_a_protected_pca_is_not_turned_by_a_glitch():
    axes = run("""learner = start_learner(incremental_pca(1))
        X = X .* [5, 1]; X[500, 1] = 1e6
        for x in X; learner.submit(x); end
        learner.stop().components""")
    assert abs(axes[0, 0]) > 0.99


def minority(rows, share, distance, seed=1, start=0):
    """Inputs, targets that follow another rule in the far rows, and which rows those are."""
    random = np.random.default_rng(seed)
    x, far = random.normal(size=(rows, 2)), random.random(rows) < share
    far[:start] = False
    x[far, 0] += distance
    return x, np.where(far, 10 - x[:, 1], x[:, 1]), far


def test_fit_learns_a_far_minority_with_a_rule_of_its_own():
    x, y, _ = minority(20_000, 0.03, 3000)
    assert run("mlp_regressor(2, [32]).fit(x, y, 10).evaluate(x, y).r2", x=x, y=y) > 0.98


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize(
    ("share", "distance", "start"),
    [(0.06, 3000, 0), (0.03, 3000, 0), (0.06, 1e6, 3000), (0.3, 3000, 3000)],
)
def test_a_stream_learns_a_far_minority_and_keeps_it(share, distance, start, seed):
    x, y, _ = minority(60_000, share, distance, seed, start)
    found = run(f"mlp_regressor(2, [32], seed = {seed}).prequential(x, y).predictions", x=x, y=y)
    errors = (found - y)[30_000:].reshape(6, -1)
    assert (errors**2).mean(axis=1).max() < 0.02 * y.var()


def test_a_stream_learns_the_classes_of_a_far_minority():
    x, _, far = minority(50_000, 0.03, 3000)
    y = (x[:, 1] > 0) ^ far
    net = run("mlp_classifier(2, [32], 2).prequential(x, y).model", x=x, y=y)
    assert np.mean(net.predict_class(x[far]) == y[far]) > 0.8


def test_glitches_at_random_in_a_long_stream_never_take_the_scale():
    x, _, far = minority(60_000, 0.01, 0)
    y = x @ [3.0, -2.0]
    x[far, 0] = 1e6
    found = run("mlp_regressor(2, [32]).prequential(x, y).predictions", x=x, y=y)
    assert abs(found - y)[10_000:][~far[10_000:]].mean() < 0.05


def test_a_sparse_amount_keeps_the_detail_of_its_small_values():
    x = np.where(RANDOM.random(4000) < 0.08, RANDOM.lognormal(4, 2, 4000), 0)
    found = measuring.measure(x, np.arange(4000), believed=False)
    assert found.std == pytest.approx(np.quantile(x[x > 0], 0.9), rel=0.1)
