"""`prequential` against a loop written by hand, and on real streams."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dalang
from dalang.nn.inputs.samples import Samples
from dalang.nn.online import scoring
from dalang.nn.online.runner import Runner

pytestmark = pytest.mark.usefixtures("quick_compilation")

ROOT = Path(__file__).parents[3]
DATA = ROOT / "examples" / "data"
LOOP = """
guesses = ()
hand = net
for i = 0 to n - 1 + delay
    if i < n; guesses = append(guesses, hand.predict_one(x_at(i))); end
    if i >= delay; hand = hand.learn_one(x_at(i - delay), y_at(i - delay)); end
end
result = net.prequential(X, Y, delay = delay)
{result = result, guesses = guesses, same = equal(hand, result.model, 1e-4)}
"""
ROWS = "n = 40; X = randn(n, 3, seed = 1) + 100; x_at(i) := X[i]; y_at(i) := Y[i]; "


@pytest.mark.parametrize(
    "setup",
    [
        ROWS + "Y = X * [1, 2, 3]; net = mlp_regressor(3, [8], dropout = 0.2)",
        ROWS + "Y = X[:, 0:1]; net = mlp_regressor(3, [8], 2).compile(replay = 3, memory = 7)",
        ROWS + "Y = floor((39 - (0 to 39)) / 15) * 7; net = mlp_classifier(3, [8], 4)",
        ROWS + 'Y = map(0 to 39, i => ("b", "c", "a")[floor(i / 3) mod 3]); '
        "net = mlp_classifier(3, [8], 3).compile(replay = 2)",
        ROWS + "Y = X[:, 0] > 100; net = sequential((batch_norm_layer(3), dense_layer(3, 1)))"
        '.compile(loss = "binary_cross_entropy")',
        """n = 20; A = randn(n, 4, 2, seed = 1); B = randn(n, 3); X = {a = A, b = B}; Y = B[:, 0]
        x_at(i) := {a = A[i], b = B[i]}; y_at(i) := Y[i]
        a = input_node("a") |> connect(gru_layer(2, 3))
        net = graph((a, input_node("b")) |> connect((concat_layer(), dense_layer(6, 1))))""",
        f"""n = 30; all = read_csv("{(DATA / "penguins.csv").as_posix()}"); Y = none
        X = all[140:169, :]; x_at(i) := X[i]; y_at(i) := none
        net = fit_table(all, "species", 8, epochs = 1, members = 2, seed = 1)""",
    ],
    ids=["dropout", "replay", "late numbers", "late strings", "bools", "two inputs", "table"],
)
def test_it_equals_a_loop_of_predict_one_and_learn_one(setup):
    engine = dalang.Engine()
    engine.run(setup)
    for delay in (0, 3):
        engine["delay"] = delay
        found = engine.run(LOOP)
        predictions, guesses = found["result"]["predictions"], found["guesses"]
        assert found["same"]
        if isinstance(predictions, list):
            assert predictions == guesses
        else:
            np.testing.assert_allclose(predictions, np.array(guesses, float), atol=1e-3)


def test_named_outputs_are_scored_by_name():
    found = dalang.Engine().run("""
        X = randn(50, 2, seed = 1)
        Y = {size = X[:, 0], kind = 1 * (X[:, 1] > 0)}
        x = input_node("x")
        head(width) := x |> connect(dense_layer(2, width))
        net = graph({size = head(1), kind = head(2)})
        net = net.compile(loss = {size = "mse", kind = "cross_entropy"})
        {result = net.prequential({x = X}, Y), Y = Y}""")
    result, Y = found["result"], found["Y"]
    assert result["mae"] == {"size": abs(result["predictions"]["size"] - Y["size"]).mean()}
    assert result["accuracy"] == {"kind": (result["predictions"]["kind"] == Y["kind"]).mean()}


@pytest.mark.parametrize("inputs", ["w.X", "randn(72, 5, seed = 2)"])
def test_overlapping_targets_wait_for_their_horizon(inputs):
    same, sooner = dalang.Engine().run(f"""
        w = windows(randn(80, seed = 1), 5, horizon = 4)
        net = sequential((flatten_layer(), dense_layer(5, 4)))
        found = net.prequential({inputs}, w.y)
        map([3, 2], d => equal(found, net.prequential({inputs}, w.y, delay = d)))""")
    assert same and not sooner


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 3), min_size=5, max_size=40), st.integers(0, 3))
def test_baselines_use_only_released_targets(labels, delay):
    counts, leader, leaders = Counter(), labels[0], []
    for label in labels:
        counts[label] += 1
        leaders.append(leader := label if counts[label] > counts[leader] else leader)
    rows = [(labels[i], i - delay - 1) for i in range(delay + 1, len(labels))]
    hits = [np.mean([y == guesses[j] for y, j in rows]) for guesses in (labels, leaders)]
    means = [np.mean(labels[: j + 1]) for j in range(len(labels))]
    errors = [np.mean([abs(y - guesses[j]) for y, j in rows]) for guesses in (labels, means)]
    column = np.array(labels)[:, None]
    assert scoring.scores(column, column, True, delay)["baseline"] == pytest.approx(max(hits))
    numbers = column + 0.0
    assert scoring.scores(numbers, numbers, False, delay)["baseline"] == pytest.approx(min(errors))


@pytest.mark.parametrize(
    ("series", "stride", "X", "Y"),
    [
        ("S[:, 0]", 1, "w.X", "w.y"),
        ("S[:, 0]", 1, "0 * w.X", "w.y"),
        ("S[:, 0]", 3, "w.X[:, :, 0]", "w.y"),
        ("S", 2, "w.X", "w.y"),
        ("S", 9, "w.X", "w.y[:, :, 0]"),
    ],
)
def test_the_baseline_of_a_forecast_repeats_the_last_known_value(series, stride, X, Y):
    found, past, y = dalang.Engine().run(f"""
        S = cumsum(randn(300, 2, seed = 1))
        w = windows({series}, 4, horizon = 5, stride = {stride})
        (X, Y) = ({X}, {Y}); n = rows(X); width(A) := length(flatten(A[0]))
        net = sequential((flatten_layer(), dense_layer(width(X), width(Y))), scale = true)
        (net.prequential(X, reshape(Y, n, width(Y))).baseline, w.X, Y)""")
    y = np.atleast_3d(y)
    errors = abs(y - past[:, -1:, : y.shape[2]])
    assert found == pytest.approx(errors[y[0].size if stride < 5 else 1 :].mean())


def test_divergence_names_its_step():
    with pytest.raises(dalang.DaError, match=r"not finite at step \d+"):
        dalang.Engine().run("""
            net = sequential(dense_layer(1, 1)).compile(optimizer = sgd(10))
            net.prequential(1 to 100, 1 to 100)""")


@pytest.mark.parametrize(
    ("path", "maker", "check"),
    [
        (DATA / "phishing.csv", "mlp_classifier(9, [64], 2)", "r.accuracy >= 0.88"),
        (DATA / "image_segments.csv", "mlp_classifier(18, [64], 7)", "r.accuracy >= 0.91"),
        (DATA / "trump_approval.csv", "mlp_regressor(6, [64])", "r.mae <= 0.65"),
        (
            ROOT.parent / "shared" / "data" / "elec2.csv.gz",
            "mlp_classifier(7, [64], 2); X = [X, lag(y)']",
            "r.accuracy >= 0.87 and round(r.baseline, 3) == 0.853",
        ),
    ],
    ids=["phishing", "segments", "approval", "elec2"],
)
def test_one_recipe_learns_real_streams_and_protection_lets_them_through(path, maker, check):
    if not path.exists():
        pytest.skip(f"{path.name} is not shipped")
    engine = dalang.Engine()
    engine["path"] = str(path)
    assert engine.run(f"""
        data = read_csv(path); target = columns(data)[end]
        X = data.drop(target).to_matrix(); y = data[target]
        seed(1); net = {maker}
        net = net.compile(optimizer = adam(0.003), replay = 8)
        r = net.prequential(X, y)
        {check}""")
    assert engine.run("""
        learner = start_learner(net)
        for (x, label) in zip(X, y); learner.submit(x, label); end
        learner.stop().steps > 0.99 * rows(X)""")


@pytest.mark.parametrize("replay", [0, 8])
def test_a_small_network_runs_its_whole_loop_in_one_piece(replay):
    net = dalang.Engine().run(f"mlp_regressor(3, [4]).compile(replay = {replay})").core
    runner = Runner(net, Samples((np.ones((1, 3)),), (np.ones((1, 1)),)), protected=True)
    given = (runner.model.cache.packed, runner._batches, runner._ahead, np.int32(1))
    assert 'xla_cpu_small_call="true"' in runner._program.lower(*given).compile().as_text()


@pytest.mark.parametrize("filler", [0, 1000])
def test_padding_counts_in_neither_score_nor_baseline(filler):
    engine, real = dalang.Engine(), np.arange(3) < np.array([[3], [1], [3], [2]])
    Y = np.where(real, np.array([[1.0], [1], [4], [4]]), filler)
    engine["X"], engine["R"], engine["Y"] = np.ones((4, 3, 1)), real, Y
    result = engine.run("""
        out = (input_node("x"), input_node("real")) |> connect(gru_layer(1, 1, sequences = true))
        graph(out, seed = 1).prequential({x = X, real = R}, Y, delay = 0)
    """)
    assert result["mae"] == pytest.approx(abs(result["predictions"][..., 0] - Y)[real].mean())
    assert result["baseline"] == pytest.approx(9 / 6)  # only the third row differs from the last


def test_each_rows_errors_and_the_drifts_go_with_the_scores():
    engine = dalang.Engine()
    x = np.random.default_rng(0).uniform(size=1200)
    engine["x"], engine["y"] = x, (y := np.where(np.arange(1200) < 1000, x, 1 - x))
    result = engine.run("net = mlp_regressor(1, [8], seed = 1); net.prequential(x, y, delay = 2)")
    np.testing.assert_allclose(result["errors"], abs(result["predictions"] - y))
    means = y.cumsum() / np.arange(1, 1201)
    np.testing.assert_allclose(result["baseline_errors"], [*[np.nan] * 3, *abs(means[:-3] - y[3:])])
    assert result["drifts"].tolist() == [1049]
    assert engine.run("plot_stream(net.prequential(x[:0], y[:0]))").render()
