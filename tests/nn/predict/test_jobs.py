"""Predictions for many rows, however they lie in memory and are cut up, against NumPy."""

import dataclasses
import gc
import weakref

import numpy as np
import pytest
from sklearn import metrics

import dalang
from dalang.base.errors import DalangError
from dalang.nn.backend import runtime
from dalang.nn.functions.activations import ACTIVATIONS
from dalang.nn.predict import chunks, evaluation, prediction
from dalang.nn.predict.feeding import Feed
from dalang.nn.predict.predictor import Predictor

pytestmark = pytest.mark.usefixtures("quick_compilation")

START = 1.7e12  # a timestamp in ms, which 32 bits round to minutes


@pytest.fixture
def in_loops(monkeypatch):
    """Any job of 8 rows or more has blocks of 4, two to a call, on two threads."""
    monkeypatch.setattr(
        chunks, "for_cores", lambda count, *_: chunks.Chunking(4, 2, range(0, count, 8), 2)
    )


def rows(count, shift=0):
    """They start so many values after the start of a cache line, with NaN all round them."""
    room = runtime.empty((3 * count + 32,), np.float64)
    room.fill(np.nan)
    X = room[8 + shift :][: 3 * count].reshape(count, 3)
    X[:] = np.random.default_rng(count).normal(size=X.shape) + np.array([START, 0, 5])
    return X


@pytest.fixture(scope="module")
def fitted():
    engine = dalang.Engine()
    engine["X"] = rows(16)
    return engine.run("mlp_regressor(3, [4], 2, seed = 1).fit(X, X[:, 0:1], 1)").core


@pytest.fixture
def net(fitted):
    return dataclasses.replace(fitted)  # it remembers no jobs


def by_hand(net, X):
    (first, last), (given, wanted), origins = net.params, net.scales, net.origins
    hidden = np.maximum((X - origins[0] - given.mean) / given.std @ first["w"] + first["b"], 0)
    return (hidden @ last["w"] + last["b"]) * wanted.std + wanted.mean + origins[1]


def assert_right(net, X):
    for _ in range(3):  # later calls remember the job, and then the weights
        assert abs(prediction.predict(net, X) - by_hand(net, X)).max() < 1e-3


@pytest.mark.parametrize("count", [1, 5, 64])
def test_one_block_keeps_timestamps_apart(net, count):
    assert_right(net, rows(count, 1))


@pytest.mark.parametrize("count", [8, 9, 11, 12, 16, 21, 43])
def test_windows_hold_the_right_rows_wherever_the_array_starts(net, in_loops, count):
    for shift in range(8):
        assert_right(net, rows(count, shift))


def test_rows_that_are_not_in_one_piece(net, in_loops):
    X = rows(43)
    for view in (np.asfortranarray(X), X[::-1], X[::2], np.broadcast_to(X[0], X.shape)):
        assert_right(net, view)
    chosen = np.random.default_rng(0).permutation(43)[:21]
    (found,) = Predictor(net, logits=False).outputs(net.state, (X,), chosen)
    assert abs(found - by_hand(net, X[chosen])).max() < 1e-3


@pytest.mark.parametrize("shift", range(8))
def test_a_window_is_read_in_place_and_stays_within_the_arrays_lines(shift):
    X = rows(43, shift)
    for first in (0, 17, 35):
        window, place = Feed(X, None, (3,)).window(first, 8, 8)
        assert window.ctypes.data % 64 == 0
        assert window[place:].ctypes.data == X[first].ctypes.data
        assert X.ctypes.data - 64 < window.ctypes.data
        assert window.ctypes.data + window.nbytes < X.ctypes.data + X.nbytes + 64


def test_the_callers_array_is_not_kept(net, in_loops):
    X = rows(43).copy()
    prediction.predict(net, X)
    alive, X = weakref.ref(X), None
    gc.collect()
    assert alive() is None


BAD = [(np.nan, "NaN"), (np.inf, "Inf"), (-np.inf, "-Inf"), (2e38, r"2e\+38"), (1e300, r"1e\+300")]


@pytest.mark.parametrize(("value", "name"), BAD)
@pytest.mark.parametrize("row", [0, 20, 42])
def test_the_first_bad_value_is_named(net, in_loops, value, name, row):
    assert_right(net, X := rows(43))
    X[42, 2], X[row, 1] = np.nan, value
    for use in (prediction.predict, lambda net, X: evaluation.evaluate(net, X, np.ones((43, 2)))):
        with pytest.raises(DalangError, match=f"X has {name} at row {row}, column 1"):
            use(net, X)


@pytest.mark.parametrize(
    "layers",
    [
        ", ".join(f'dense_layer(2, 2, "{name}", init = "zeros")' for name in ACTIVATIONS),
        "batch_norm_layer(2), dropout_layer(0.5), layer_norm_layer(2)",
        "conv1d_layer(2, 1, 1, stride = 2)",
        "activation_layer(x => where(x > 0, 1, 0))",
    ],
)
def test_a_bad_value_is_named_though_the_layers_would_pass_over_it(layers):
    net, X = dalang.Engine().run(f"sequential(({layers}))"), np.ones((3, 2, 2))
    X[2, 1, 0] = np.inf
    with pytest.raises(dalang.DaError, match="X has Inf at row 2, position 1 and 0"):
        net.predict(X)


def test_a_chunking_covers_the_rows_with_windows_that_fit():
    random = np.random.default_rng(0)
    for count, values, weights in (10 ** random.uniform(0, 7, (300, 3))).astype(int).tolist():
        block, most, starts, _ = chunks.for_cores(count, values, weights, 4)
        assert (starts.start, starts.stop, starts.step % block) == (0, count, 0)
        assert starts.step <= block * most
        assert most == 1 or block * most <= count
        assert block == 1 or block * values <= 1 << 25


def test_scores_of_many_rows_are_scikit_learns():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(30_000, 2)), random.integers(4, size=30_000).astype(float)
    net = dalang.Engine().run("mlp_classifier(2, [3], 5, seed = 1)").fit(X[:32], y[:32], 1)
    net = net.learn_one(X[0], 4)
    found, chances, chosen = net.evaluate(X, y), net.predict_proba(X), net.predict_class(X)
    assert found["loss"] == pytest.approx(metrics.log_loss(y, chances, labels=range(5)))
    assert found["f1"] == pytest.approx(metrics.f1_score(y, chosen, average="macro"))


def test_a_convolving_model_with_products_of_weights_serves_any_count():
    net = dalang.Engine().run("""twice(x, p) := x * (p.w * p.w)
    own = custom_layer(twice, {w = [1, 2; 3, 4]})
    sequential((conv2d_layer(1, 2, 1), global_pool_layer(), own))
    """)
    X = np.random.default_rng(0).normal(size=(70, 2, 2, 1))
    expected = X.mean(axis=(1, 2)) @ net.params[0]["w"][0, 0] @ [[7, 10], [15, 22]]
    for count in (70, 1, 70):
        assert np.allclose(net.predict(X[:count]), expected[:count], atol=1e-4)
