"""Late labels, batches, pausing and swapping, which are the same for every kind of model."""

import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dalang
from dalang.nn.files import load_model
from tests.builtins.learner.watching import FEED, counts, reasons, wait_until


def test_late_labels_are_matched_by_id(engine):
    engine.run("""learner = start_learner(net, protect = false); x = [0, 0, 0]
    for i = 0 to 39; x[:] = X[i]; guess = learner.predict_one(x, id = "order {i}"); end
    for i in reverse(0 to 19)
        learner.submit(id = "order {2 * i}", y = y[2 * i]); net = net.learn_one(X[2 * i], y[2 * i])
    end
    learner.submit(id = "order 0", y = 1); learner.submit(id = "order 1", y = none)""")
    assert engine.run("equal(learner.stop(), net, 1e-5)")
    assert reasons(engine) == {"unknown_id": 1, "missing": 1} and counts(engine) == (20, 0, 0, 2)
    assert engine.run("learner.status().pending") == 19


def test_the_oldest_pending_samples_are_forgotten(engine):
    learner = engine.run("learner = start_learner(net, pending = 3, protect = false); learner")
    x = np.zeros(3)
    for key in (0, 1, 2, 0, 3):
        x[:] += 1  # the array is only lent
        learner.predict_one(x, id=key)
    with pytest.raises(dalang.DaError, match="y has NaN"):
        learner.submit(id=0, y=np.nan)
    for key in range(3):
        learner.submit(id=key, y=key)
    engine.run("net = net.learn_one([4, 4, 4], 0).learn_one([3, 3, 3], 2)")
    assert engine.run("equal(learner.stop(), net, 1e-6)")
    assert [learner.status()[name] for name in ("pending", "forgotten", "rejected")] == [1, 2, 1]


def test_batches_are_predicted_by_the_newest_model(engine):
    engine.run(f"""y = y > 0; learner = start_learner(mlp_classifier(3, [8], 3), missing = -9999)
    {FEED} net = learner.stop()""")
    for name in ("predict", "predict_proba", "predict_class"):
        ours, theirs = (getattr(engine[x], name)(engine["X"]) for x in ("learner", "net"))
        assert np.array_equal(ours, theirs)
    with pytest.raises(dalang.DaError, match="cannot predict, since `x` has -9999"):
        engine.run("X[7, 1] = -9999; learner.predict(X)")


@pytest.mark.parametrize("classifies", [False, True])
def test_recent_errors_are_fading_means_of_those_of_a_loop(engine, classifies):
    engine.run("net = mlp_classifier(3, [8], 3); y = where(y > 2, 1, 0)" if classifies else "")
    engine.run(f"learner = start_learner(net, protect = false, queue = 50); {FEED} learner.stop()")
    y, answers = pd.Series(engine["y"]), engine.run("net.prequential(X, y).predictions")
    usual = y.expanding().mean().shift()
    guesses = answers, y.shift(), (usual > 0.5) * 1.0 if classifies else usual
    own, *naive = (abs(x - y)[1:].ewm(alpha=1 / 200).mean().iloc[-1] for x in guesses)
    status = engine["learner"].status()
    assert status["recent_error"] == pytest.approx(own, rel=1e-3) and status["shares"] is None
    assert status["naive_error"] == pytest.approx(min(naive), abs=0.004)  # ties go either way


def test_a_pause_waits_for_the_update_and_loses_nothing(gate, engine):
    learner = engine.run("learner = start_learner(net, queue = 10); learner")
    learner.submit([1, 2, 3], 4)
    wait_until(lambda: not learner.core._waiting)
    (pausing := threading.Thread(target=learner.pause)).start()
    wait_until(lambda: learner.core._claims)
    gate.set()
    pausing.join()
    assert learner.snapshot().steps == 1 and "paused" in repr(learner)
    for _ in range(2):
        with pytest.raises(dalang.DaError, match="paused, and its queue of 10 is full"):
            engine.run(FEED)
    assert counts(engine) == (1, 10, 0, 0)
    learner.resume()
    wait_until(lambda: counts(engine) == (11, 0, 0, 0))
    engine.run("learner.pause(); learner.submit(X[0], 1)")
    assert learner.stop().steps == 12


def test_with_a_budget_a_pause_keeps_the_newest(engine):
    engine.run(
        f"learner = start_learner(net, budget_ms = 5000, queue = 9); learner.pause(); {FEED}"
    )
    assert counts(engine) == (0, 9, 291, 0)


def test_what_is_queued_or_pending_reaches_the_new_model(engine):
    engine.run("""y = map(y, v => ("lo", "hi")[where(v > 0, 1, 0)]); net = mlp_classifier(3, [8], 3)
    other = net.learn_one(X[0], "odd").learn_one(X[0], "hi")
    learner = start_learner(net); learner.pause(); guess = learner.predict_one(X[0], id = 1)""")
    engine.run(f'{FEED} learner.submit(X[0], "new"); old = learner.swap(other)')
    assert counts(engine) == (0, 300, 0, 1) and reasons(engine) == {"label": 1}
    engine.run('learner.submit(id = 1, y = "odd"); learner.resume(); swapped = learner.stop()')
    engine.run(f'learner = start_learner(other); {FEED} learner.submit(X[0], "odd")')
    assert engine.run("equal(learner.stop(), swapped, 1e-5) and old.steps == 0")


def test_a_swap_that_cannot_be_made_changes_nothing(engine):
    engine.run(f'learner = start_learner(net, checkpoint = "c"); learner.pause(); {FEED}')
    with pytest.raises(dalang.DaError, match=r"cannot take a sample that is queued: .* it holds 3"):
        engine.run("learner.swap(mlp_regressor(1, [8]))")
    assert engine.run("learner.stop().steps") == load_model(Path("c")).steps == 300


def test_the_checkpoint_follows_a_swap_to_a_less_trained_model(engine, capsys):
    engine.run(f'learner = start_learner(net, checkpoint = "c", checkpoint_every = 0.01); {FEED}')
    wait_until(lambda: load_model(Path("c")).steps == 300)
    assert engine.run("learner.swap(net).steps") == 300 and load_model(Path("c")).steps == 0
    engine.run("learner.submit(X[0], 1); learner.stop()")
    assert load_model(Path("c")).steps == 1 and counts(engine)[0] == 301
    assert not capsys.readouterr().err


def test_swaps_beside_a_caller_that_waits_for_room_lose_no_sample(engine):
    learner, net = engine.run("learner = start_learner(net, queue = 3); learner"), engine["net"]
    samples = zip(engine["X"], engine["y"], strict=True)
    feeding = threading.Thread(target=lambda: [learner.submit(*each) for each in samples])
    feeding.start()
    steps = sum(learner.swap(net).steps for _ in range(10))
    feeding.join()
    assert steps + learner.stop().steps == 300 and counts(engine) == (300, 0, 0, 0)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("net.predict_one(X[0], id = 1)", "only a Learner keeps"),
        ("learner.predict_one(X[0], id = nan)", "other than NaN"),
        ("learner.submit(X[0], 1, id = 1)", "either a sample or the `id`"),
        ("learner.submit(y = 1)", "either a sample or the `id`"),
        ("learner.submit(X[0], 1, weight = 2)", "only for stream_classifier"),
        ("learner.predict_interval(X)", "gives no intervals"),
        ("learner.stop(); learner.swap(net)", "been stopped"),
    ],
)
def test_mistakes(engine, code, message):
    with pytest.raises(dalang.DaError, match=message):
        engine.run(f"learner = start_learner(net); {code}")
