"""The replay memory, against plain lists and a batch worked out by hand."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dalang
from dalang.nn.model.replay import Replay

pytestmark = pytest.mark.usefixtures("quick_compilation")

SHAPES = ((1,),)


def numbered(start, stop):
    return np.arange(start, stop, dtype=np.float32)[:, None]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.integers(1, 700), st.integers(1, 30), st.lists(st.integers(1, 40), min_size=1, max_size=6)
)
def test_many_samples_at_once_draw_as_they_would_in_turn(draws, memory, counts):
    single = bulk = Replay(draws, memory).taking(SHAPES, np.zeros(1))
    seen = 0
    for count in counts:
        rows, batches = numbered(seen, seen + count), np.empty((count, 1 + draws, 1), np.float32)
        bulk.batches(rows, batches)
        bulk = bulk.after(rows)
        for row, batch in zip(rows, batches, strict=True):
            np.testing.assert_array_equal(single.batch(row), batch)
            assert (
                batch[0] == seen and max(0, seen - memory + 1) <= batch.min() <= batch.max() <= seen
            )
            single, seen = single.after(row[None]), seen + 1
        np.testing.assert_array_equal(bulk.rows, numbered(max(0, seen - memory), seen))


def test_draws_cover_the_memory_evenly():
    replay = Replay(8, 10).taking(SHAPES, np.zeros(1)).after(numbered(0, 10))
    batches = np.empty((5000, 9, 1), np.float32)
    replay.batches(numbered(10, 5010), batches)
    ages = (batches[:, :1] - batches[:, 1:]).astype(int).ravel()
    np.testing.assert_allclose(np.bincount(ages) / ages.size, [0.1] * 10, atol=0.01)


def test_the_memory_is_shared_not_copied_and_branches_stay_apart():
    replay = Replay(2, 10_000).taking(SHAPES, np.zeros(1)).after(numbered(0, 10_000))
    one, other = replay.after(numbered(-1, 0)), replay.after(numbered(-2, -1))
    assert np.shares_memory(one.after(numbered(0, 1)).rows, replay.rows)
    assert (replay.rows[-1], one.rows[-1], other.rows[-1]) == (9999, -1, -2)


def test_an_update_is_one_step_on_the_sample_and_its_draws():
    engine = dalang.Engine()
    before = engine.run("""
        net = sequential(dense_layer(1, 1), seed = 1).compile(optimizer = sgd(0.01), replay = 4)
        for i = 1 to 5; net = net.learn_one([i], 2 * i); end
        net""")
    x, y = before.core.replay.batch(np.array([6, 12], np.float32)).T
    w, b = before.core.state.weights[::-1]
    assert len(set(x)) > 1 and (y == 2 * x).all()
    slope = 2 * ((w * x + b - y) * x).mean()
    assert engine.run("net.learn_one([6], 12).params[0].w") == pytest.approx(w - 0.01 * slope)


def test_replayed_samples_are_not_counted_into_the_scaling():
    replaying, plain = dalang.Engine().run("""map((8, 0), k =>
        mlp_regressor(1, [4], seed = 1).compile(replay = k).prequential(1 to 20, 1 to 20).model)""")
    np.testing.assert_array_equal(*(net.core.scales[0].std for net in (replaying, plain)))
    assert plain.core.scales[0].std == pytest.approx(np.arange(20).std(), rel=0.05)


def test_save_load_and_go_on_equals_never_stopping(tmp_path):
    engine = dalang.Engine()
    engine["path"] = str(tmp_path / "net.safetensors")
    assert engine.run("""
        X = randn(60, 3, seed = 1) + 1e9
        y = randn(60)
        net = mlp_regressor(3, [8], dropout = 0.2).compile(replay = 4, memory = 10)
        net.save_model(path)
        load_model(path).prequential(X[:29, :], y[:29]).model.save_model(path)
        equal(load_model(path).prequential(X[30:, :], y[30:]).model, net.prequential(X, y).model)
    """)


def test_the_memory_survives_a_fit_but_not_a_change_of_task():
    engine = dalang.Engine()
    replay = engine.run("""
        net = mlp_regressor(1, [4], 2, seed = 1).compile(replay = 2).learn_one([100], [1, 2])
        net = net.fit([10, 20], [5, 6; 7, 8], epochs = 1).learn_one([30], [3, 4])
        net""").core.replay
    np.testing.assert_allclose(replay.rows + replay.origin, [[100, 1, 2], [30, 3, 4]])
    assert len(engine.run("net.compile(memory = 1)").core.replay.rows) == 1
    assert not len(engine.run('net.compile(loss = "cross_entropy")').core.replay.rows)
    assert engine.run("net.compile(replay = 0)").core.replay is None


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("net.compile(memory = 5)", "no effect without replay"),
        ("net.compile(replay = 1, memory = 1e18)", "the replay memory needs"),
        (
            "sequential(dense_layer(1e6, 1)).compile(replay = 1, memory = 1e7)"
            ".learn_one(zeros(1e6), 1)",
            "the replay memory needs",
        ),
        ("net.compile(replay = 1e9)", "`replay` must be at most 10000"),
        (
            "net.compile(replay = 1).learn_one([1], 1).learn_one(ones(1, 2, 1), [1, 2])",
            "replay needs samples of one size",
        ),
    ],
)
def test_mistakes(code, message):
    with pytest.raises(dalang.DaError, match=message):
        dalang.Engine().run(f"net = sequential(dense_layer(1, 1)); {code}")
