"""Stream models in a Learner. The tests share three sizes, since each takes seconds to compile."""

import gc
import sys
import threading

import jax.monitoring
import numpy as np
import pandas as pd
import pytest

import dalang
from dalang.nn.online.stream import running
from tests.builtins.learner.watching import counts, reasons, wait_until

pytestmark = pytest.mark.usefixtures("quick_compilation")

SMALL = 'seed = 1, size = "small", memory = 32'
REGRESSOR, CLASSIFIER = f'stream_regressor("y", {SMALL})', f'stream_classifier("y", {SMALL})'
ROWS = "rows = table({a = X[:, 0], b = X[:, 1], y = y})"


def started(engine, net, settings=""):
    return engine.run(f"net = {net}; learner = start_learner(net, {settings}); learner")


def caught_up(learner):
    wait_until(lambda: not learner.status()["queued"])


def test_it_grows_on_its_own_thread_into_the_model_of_a_loop(engine):
    learner, random = started(engine, CLASSIFIER, "protect = false"), np.random.default_rng(0)
    samples = []
    for t in range(300):
        row = {"a": random.normal(), "y": "abc"[random.integers(min(1 + t // 40, 3))]}
        row |= {"b": 1e9 + t} if t > 60 else {}
        row |= {"c": f"place {random.integers(50)}", "d": t % 7} if t > 200 else {}
        samples.append((row | ({"y": None} if t == 9 else {}), t % 3))
    compilers, interval = set(), sys.getswitchinterval()

    def note(*_, **details):
        compilers.add(threading.current_thread().name)

    jax.monitoring.register_event_duration_secs_listener(note)
    try:
        for t, (row, weight) in enumerate(samples):
            learner.predict_one(row)
            learner.submit(row, weight=weight)
            caught_up(learner) if t % 50 == 3 else None
    finally:
        jax.monitoring.unregister_event_duration_listener(note)
    net = engine["net"]
    for row, weight in samples:
        net = net.learn_one(row, weight=weight)
    engine["net"] = net
    assert engine.run("equal(learner.stop(), net, 1e-3)") and net.steps == 200
    assert compilers == {"learner"} and sys.getswitchinterval() == interval
    assert reasons(engine) == {"missing": 1} and counts(engine) == (299, 0, 0, 1)


def test_an_empty_model_takes_a_budget_and_resumes_from_its_checkpoint(engine):
    learner = started(engine, REGRESSOR, 'budget_ms = 5000, checkpoint = "c"')
    assert np.isnan(learner.status()["recent_error"])
    engine.run(f"{ROWS}; for row in rows; learner.submit(row); end; learner.stop()")
    learner = started(engine, 'load_model("c")', 'checkpoint = "c"')
    engine.run("for row in rows; learner.submit(row); end; learner.stop()")
    whole = engine.run(f"result = {REGRESSOR}.prequential([rows; rows]); result")
    assert engine.run('equal(load_model("c"), result.model, 1e-4)')
    for name in ("recent_error", "naive_error", "shares"):
        assert learner.status()[name] == pytest.approx(whole[name], abs=1e-4)
    ours, theirs = (x.predict_interval({"a": 1}, 0.8) for x in (learner, whole["model"]))
    assert ours == pytest.approx(theirs, abs=1e-3)
    with pytest.raises(dalang.DaError, match="cannot be met"):
        started(engine, REGRESSOR, "budget_ms = 1e-6")


def test_what_is_rejected_leaves_no_trace_not_even_its_columns(engine):
    settings = 'missing = (-999.9, "ERR"), valid = {late = [0, 1], y = [-50, 50]}'
    learner = started(engine, REGRESSOR, settings)
    for row in [
        {"a": 1, "y": 2},
        {"a": 2, "late": 2, "y": 1},
        {"a": 2, "late": "2", "y": 1},
        {"a": 2, "new": 1, "y": 51},
        {"a": 2, "new": np.inf, "y": 1},
        {"a": 2, "new": 1, "y": np.inf},
        {"a": 2, "new": 1, "y": "text"},
        {"a": 2, "new": 1, "y": -999.9},
        {"a": 2, "new": 1, "y": np.nan},
        {"a": np.float32(-999.9), "b": "ERR", "late": 1, "y": 3},
    ]:
        learner.submit(row)
    engine.run("net = net.learn_one({a = 1, y = 2}).learn_one({late = 1, y = 3})")
    assert engine.run("equal(learner.stop(), net, 1e-5)")
    assert reasons(engine) == {"invalid": 4, "not_finite": 1, "label": 1, "missing": 2}
    frame = pd.DataFrame({"a": [-999.9, 1], "late": [0.5, 0.5], "y": [1e3, 1e3]})
    assert learner.predict(frame) == pytest.approx(
        engine["net"].predict(frame.replace(-999.9, np.nan))
    )
    with pytest.raises(dalang.DaError, match="cannot predict, since `late` has 5"):
        learner.predict(frame.assign(late=[0, 5]))
    with pytest.raises(dalang.DaError, match="`a` has Inf"):
        started(engine, REGRESSOR, "protect = false").submit({"a": np.inf, "y": 1})


def test_vectors_have_gaps_and_ranges_too(engine):
    settings = "missing = -9999, valid = [0, 9; 0, 1]"
    learner = started(engine, f"stream_regressor({SMALL})", settings)
    for x, y in [([1, 1], 20), ([-9999, 0], 30), ([2, 2], 1), ([1, 1], -9999)]:
        learner.submit(np.array(x, float), y)
    engine.run("net = net.learn_one([1, 1], 20).learn_one([nan, 0], 30)")
    assert engine.run("equal(learner.stop(), net, 1e-5)")
    assert reasons(engine) == {"invalid": 1, "missing": 1}


def test_an_update_that_is_not_finite_is_undone(engine):
    learner = started(engine, REGRESSOR)
    engine.run(f"{ROWS}; for row in rows; learner.submit(row); end")
    caught_up(learner)
    learner.pause()
    good, width = {"a": 1.0, "y": 1.0}, learner.core.model.inputs[0].shape[0]
    for _ in range(3):
        learner.submit(good)
    learner.core._waiting[1].row.row[:] = np.full(width, np.nan)  # no sample can do this
    expected = learner.snapshot().learn_one(good).learn_one(good)
    assert learner.stop().predict_one(good) == pytest.approx(expected.predict_one(good), abs=1e-4)
    assert reasons(engine) == {"rollback": 1} and counts(engine) == (302, 0, 0, 1)


def test_a_glitch_is_unusual_but_a_rare_flag_is_not_and_a_turn_is_drift(engine):
    learner, random = started(engine, REGRESSOR), np.random.default_rng(0)

    def feed(count, gain):
        for t, a in enumerate(random.uniform(size=count)):
            row = {"a": a, "flag": t % 90 == 70, "b": 1e6 if t == 400 else random.normal()}
            learner.submit(row, gain * a + 0.05 * random.normal())
        caught_up(learner)
        return learner.status()["health"], learner.status()["unusual"]

    assert [feed(50, 1), feed(950, 1), feed(100, -9)] == [
        ("warming_up", 0),
        ("nominal", 1),
        ("drifting", 1),
    ]


def test_prequential_marks_the_drift_at_its_own_row_among_rows_with_no_target(engine):
    x = np.random.default_rng(0).uniform(size=1300)
    y = np.where(np.arange(1300) < 1100, x, -9 * x) + 0.05 * np.sin(np.arange(1300) ** 2)
    y[200:300] = np.nan
    result = engine.run(REGRESSOR).prequential(pd.DataFrame({"x": x, "y": y}))
    np.testing.assert_allclose(result["errors"], abs(result["predictions"] - y))
    assert np.nanmean(result["baseline_errors"]) == pytest.approx(result["baseline"])
    assert result["drifts"].tolist() == [1149]


def test_late_labels_teach_what_a_delay_does(engine):
    learner = started(engine, f"{REGRESSOR}.learn_one({{a = 0, b = 0, y = 0}})", "protect = false")
    rows, delay = list(engine.run(f"{ROWS}; rows = rows[:59]; rows")), 5
    answers = []
    for t in range(len(rows) + delay):
        answers += [learner.predict_one(rows[t], id=t)] if t < len(rows) else []
        if t >= delay:
            learner.submit(id=t - delay, y=rows[t - delay]["y"])
            caught_up(learner)
    expected = engine.run(f"result = net.prequential(rows, delay = {delay}); result.predictions")
    assert answers == pytest.approx(expected, abs=1e-3)
    assert engine.run("equal(learner.stop(), result.model, 1e-3)")


@pytest.mark.parametrize("delay", [0, 20])
def test_random_labels_that_come_in_any_order_cannot_be_predicted(engine, delay):
    learner, random = started(engine, CLASSIFIER, "queue = 8"), np.random.default_rng(delay)
    labels, waiting, hits = random.integers(2, size=1600), [], []
    for t, label in enumerate(labels):
        row = {"a": random.normal(), "t": t, "y": label}
        hits.append(learner.predict_one(row, id=t) == label)
        waiting.append(t)
        if len(waiting) > delay:
            late = waiting.pop(random.integers(len(waiting)))
            learner.submit(id=late, y=labels[late])
    assert learner.stop().steps == 1600 - delay and abs(np.mean(hits) - 0.5) < 0.04


def test_under_a_budget_growth_sets_off_no_full_collection(engine):
    learner = started(engine, f"{CLASSIFIER}.learn_one({{a = 0, y = 0}})", "budget_ms = 5000")
    thresholds, frozen, full = gc.get_threshold(), gc.get_freeze_count(), gc.get_stats()[2]
    learner.submit({"a": 1, "b": 1, "c": "text", "d": 1, "y": 0})
    caught_up(learner)
    assert gc.get_stats()[2] == full and gc.get_freeze_count() > frozen
    learner.stop()
    assert gc.get_threshold() == thresholds and gc.get_freeze_count() <= frozen


def test_notes_from_another_size_or_model_are_dropped(engine, monkeypatch):
    learner, used = started(engine, f"{CLASSIFIER}.learn_one({{a = 0, y = 0}})"), []
    run = running.run
    monkeypatch.setattr(running, "run", lambda *x: used.append(len(x[1].notes)) or run(*x))

    def notes_used(key):
        learner.submit(id=key, y=1)
        caught_up(learner)
        return used[-1]

    for key in "abc":
        learner.predict_one({"a": 1}, id=key)
    assert notes_used("a") == 1
    learner.swap(learner.snapshot())
    assert notes_used("b") == 0
    learner.predict_one({"a": 1}, id="d")
    learner.submit({"a": 1, "b": 1, "c": "text", "d": 1, "y": 0})
    assert notes_used("d") == 0
