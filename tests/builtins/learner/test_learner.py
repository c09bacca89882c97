"""The Learner, from scripts. Tests wait for a state, never for a time."""

import signal
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import dalang
from dalang.nn.files import container, load_model
from tests.builtins.learner.watching import FEED, counts, reasons, wait_until

pytestmark = pytest.mark.usefixtures("quick_compilation")

EXAMPLES = Path(__file__).parents[3] / "examples"
DA = [sys.executable, "-m", "dalang"]


@pytest.mark.parametrize(
    "setup",
    [
        "net = mlp_regressor(3, [8], dropout = 0.1).compile(replay = 4, memory = 20)",
        'net = mlp_classifier(3, [8], 4); y = map(0 to 299, i => ("b", "c", "a")[floor(i / 100)])',
        "net = rnn_regressor(1, 3); X = map(0 to 9, i => randn(2 + i mod 2, 1)); y = 0 to 9",
    ],
    ids=["replay", "late classes", "several lengths"],
)
def test_without_protection_it_ends_with_the_model_of_a_loop(engine, setup):
    engine.run(f"{setup}; learner = start_learner(net, protect = false, queue = 7); {FEED}")
    engine.run("for (x, target) in zip(X, y); net = net.learn_one(x, target); end")
    assert engine.run("equal(learner.stop(), net, 1e-5) and learner.snapshot().steps == net.steps")
    assert engine.run("equal(learner.predict_one(X[0]), net.predict_one(X[0]), 1e-4)")


def test_it_trains_on_what_was_submitted_whatever_happens_to_the_array(gate, engine):
    engine.run("learner = start_learner(net); x = [1, 2, 3]")
    engine.run("for i = 0 to 2; x[0] = i; learner.submit(x, i); net = net.learn_one(x, i); end")
    engine.run("x[0] = 50")
    gate.set()
    assert engine.run("equal(learner.stop(), net, 1e-6)")


def test_with_a_budget_a_full_queue_drops_its_oldest(gate, engine):
    engine.run("learner = start_learner(net, budget_ms = 5000, queue = 10, protect = false)")
    engine.run("learner.submit(X[0], y[0])")
    wait_until(lambda: not engine["learner"].core._waiting)
    engine.run(FEED)
    assert counts(engine) == (0, 11, 290, 0)
    assert engine.run("learner.status().lag_ms > 0 and learner.predict_one(X[0]) == 0")
    gate.set()
    engine.run("kept = [0, 290 to 299]; expected = net.prequential(X[kept, :], y[kept]).model")
    assert engine.run("equal(learner.stop(), expected, 1e-6)")


def test_status_times_the_calls_and_the_oldest_sample(gate, engine, monkeypatch):
    engine.run("learner = start_learner(net, budget_ms = 5000)")
    ticks = [tick for seconds in [1] * 97 + [7, 8, 9] for tick in (0, seconds)]
    with monkeypatch.context() as patch:
        clock = SimpleNamespace(perf_counter=iter([*ticks, 20]).__next__)
        patch.setattr("dalang.nn.online.background.learner.time", clock)
        status = engine.run("""
            for i = 0 to 49; learner.submit(X[i], y[i]); guess = learner.predict_one(X[i]); end
            learner.status()""")
    gate.set()
    names = ("p50_ms", "p99_ms", "over_budget", "lag_ms", "health")
    assert [status[name] for name in names] == [1000, 9000, 3, 20000, "warming_up"]


def test_counts_add_up_at_every_moment(engine):
    engine.run("X[[0, 50], 1] = 1e6; y[[9, 99]] = nan")
    engine.run("learner = start_learner(net, budget_ms = 5000, queue = 100)")
    for _ in range(30):
        engine.run(FEED)
        counts(engine)
    engine.run("learner.stop()")
    assert counts(engine)[1] == 0


def test_a_caller_that_only_submits_does_not_starve_it(engine):
    engine.run("learner = start_learner(net, budget_ms = 5000)")
    engine.run(f"for turn = 1 to 10000; {FEED} if learner.snapshot().steps > 5000; break; end; end")
    assert counts(engine)[0] > 5000


@pytest.mark.parametrize(
    "setup",
    [
        "net = mlp_classifier(3, [5], 3); y = floor((0 to 299) / 100)",
        "net = mlp_regressor(3, [6]).compile(replay = 2); y[200:] += 1e4",
    ],
)
def test_nothing_is_traced_or_compiled_after_the_start(engine, setup):
    engine.run(f'{setup}; learner = start_learner(net, checkpoint = "c", checkpoint_every = 0.01)')
    import jax.monitoring

    events = []

    def note(event, *_, **details):
        events.append((event, details))

    jax.monitoring.register_event_duration_secs_listener(note)
    try:
        engine.run(f"learner.predict_one(X[0]); {FEED} learner.stop(); learner.predict_one(X[0])")
        assert not events
        engine.run("net.predict(ones(70, 3))")
        assert events
    finally:
        jax.monitoring.unregister_event_duration_listener(note)


@pytest.mark.parametrize("classes", [0, 3])
def test_corrupted_samples_cost_under_a_tenth_in_error(engine, classes):
    random = np.random.default_rng(0)
    X = random.normal(size=(9000, 3))
    y = np.sin(X[:, 0]) + X[:, 1] + 0.3 * random.normal(size=len(X))
    y = np.digitize(y, [-0.5, 0.5]).astype(float) if classes else y
    engine["unseen"], rows = (X[6000:], y[6000:]), np.column_stack([X, y])[:6000]
    engine.run("net = mlp_classifier(3, [8], 3)" if classes else "")

    def error():
        engine["X"], engine["y"] = rows[:, :3], rows[:, 3]
        scores = engine.run(
            f"learner = start_learner(net); {FEED} learner.stop().evaluate(unseen[0], unseen[1])"
        )
        return 1 - scores["accuracy"] if classes else scores["mae"]

    clean = error()
    rows[np.arange(0, 6000, 100), np.arange(3, 63) % 4] = np.resize([1e6, np.nan, np.inf], 60)
    assert error() < 1.1 * clean
    assert counts(engine)[1:3] == (0, 0) and counts(engine)[3] == 40 + (5 if classes else 0)


def test_labels_that_cannot_be_taken_are_rejected_with_one_warning(engine, capsys):
    engine.run("learner = start_learner(mlp_classifier(3, [8], 3))")
    engine["y"] = [0, 0, 1e6, 1, 1, 0.5, "a", *[90210] * 3, 2, 2]
    assert engine.run(f"X = X[:11, :]; {FEED} learner.stop().classes").tolist() == [0, 90210, 1]
    assert counts(engine) == (7, 0, 0, 5)
    assert capsys.readouterr().err.count("warning: ") == 1


@pytest.mark.parametrize("protect", ["true", "false"])
def test_what_is_declared_impossible_leaves_no_trace(engine, capsys, protect):
    engine.run(f"""clean = start_learner(net, protect = {protect})
    learner = start_learner(net, protect = {protect}, missing = [-9999, 999],
        valid = {{x = [-5, 5; -5, 5; -inf, 6], y = [-100, 100]}})
    for (x, target) in zip(X, y)
        clean.submit(x, target); learner.submit(x, target)
        learner.submit([0, 0, -9999], 1); learner.submit(x, 999)
        learner.submit([0, 5.5, 0], 1); learner.submit(x, 101)
    end""")
    assert engine.run("equal(learner.stop(), clean.stop(), 1e-6)")
    assert reasons(engine) == {"missing": 600, "invalid": 600} and counts(engine)[3] == 1200
    first, second = capsys.readouterr().err.splitlines()
    assert "`x` has -9999" in first and "`x` has 5.5" in second
    with pytest.raises(dalang.DaError, match="cannot predict, since `x` has -9999"):
        engine.run("learner.predict_one([0, 0, -9999])")


def test_what_is_declared_matches_a_32_bit_sensor(engine):
    engine.run("learner = start_learner(net, missing = -999.9, valid = [-1000, 0.1])")
    for value in (-999.9, 0.1, 0.11):
        engine["learner"].submit(np.full(3, value, np.float32), 1.0)
    assert reasons(engine) == {"missing": 1, "invalid": 1}


def test_a_table_model_fills_what_is_missing_and_reports_each_reason(engine, capsys):
    engine.run("""labels = map(y, v => ("lo", "hi")[where(v > 0, 1, 0)])
    net = fit_table(table({a = X[:, 0], b = X[:, 1], y = labels}), "y", 8, epochs = 1, members = 2)
    learner = start_learner(net, missing = (-9999, "ERR"), valid = {b = [-9, 9]})
    for row in ({a = -9999, b = 1, y = "hi"}, {a = "ERR", b = 1, y = "lo"},
                {a = 1, b = 10, y = "hi"}, {a = inf, b = 1, y = "hi"},
                {a = 1, b = 1, y = "ERR"}, {a = 1, b = 1, y = none},
                {a = 1, b = 1, y = "new"}, {a = 1, b = 1, y = "new"})
        learner.submit(row)
    end""")
    gaps = '.learn_one({a = none, b = 1, y = "hi"}).learn_one({a = none, b = 1, y = "lo"})'
    assert engine.run(f"equal(learner.stop(), net{gaps}, 1e-6)")
    assert reasons(engine) == {"invalid": 1, "not_finite": 1, "missing": 2, "label": 2}
    warnings = capsys.readouterr().err
    assert warnings.count("warning: ") == 4 and '"new"' in warnings


def test_table_models_and_several_inputs(engine):
    engine["path"] = str(EXAMPLES / "data" / "penguins.csv")
    engine.run("""
        data = read_csv(path)
        learner = start_learner(fit_table(data, "sex", 8, epochs = 1), budget_ms = 5000)
        for row in data; learner.submit(row); end
        learner.stop()""")
    assert counts(engine) == (333, 0, 0, 11)
    assert engine.run("learner.predict_one(data[0])") in ("male", "female")
    engine.run("""
        nodes = (input_node("a"), input_node("b"))
        net = graph(nodes |> connect((concat_layer(), dense_layer(4, 1))))
        X = map(X, x => {a = x, b = [x[0]]})
        learner = start_learner(net, budget_ms = 5000, example = (X[0], 0))
        learner.submit({a = [1, 2, 3], b = [nan]}, 1)""")
    assert engine.run(f"{FEED} learner.stop().steps") == 300


def test_a_failed_thread_raises_at_the_next_call_and_keeps_its_model(gate, engine):
    engine.run("net = sequential(dense_layer(3, 1)).compile(optimizer = sgd(10))")
    engine.run(f'learner = start_learner(net, protect = false, checkpoint = "c"); {FEED}')
    gate.set()
    wait_until(lambda: engine["learner"].core.status()["health"] == "degraded")
    for call in ("predict_one(X[0])", "submit(X[0], 1)"):
        with pytest.raises(dalang.DaError, match="not finite at step"):
            engine.run(f"learner.{call}")
    assert (
        0 < engine.run("learner.stop().steps") == load_model(Path("c")).steps == counts(engine)[0]
    )


def test_a_checkpoint_that_fails_is_reported_and_tried_again(engine, capsys):
    Path("disk").mkdir()
    engine.run('learner = start_learner(net, checkpoint = "disk/c", checkpoint_every = 0.01)')
    Path("disk").rename("away")
    engine.run(FEED)
    wait_until(lambda: engine.run("learner.status().health") == "degraded")
    Path("disk").mkdir()
    wait_until(lambda: engine.run("learner.status().health") != "degraded")
    engine.run("learner.stop()")
    assert load_model(Path("disk/c")).steps == 300
    assert capsys.readouterr().err.count("checkpoint was not written") == 1


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("start_learner(net, budget_ms = 1e-6)", r"cannot be met: .* takes [\d.e+]+ ms"),
        ("start_learner(net, valid = {z = [0, 1]})", "names `z`, but this model has x and y"),
        ("start_learner(net, valid = [1, 0])", "low, high"),
        ("learner = start_learner(net, valid = [0, 1; 0, 1]); learner.submit(X[0], 1)", "2 ranges"),
        ("start_learner(rnn_regressor(1, 2), budget_ms = 1)", "needs the size of a sample"),
        ("learner = start_learner(net); learner.submit([1, 2], 1)", "takes 3 inputs"),
        ("learner = start_learner(net); learner.submit(X[0])", "needs targets"),
        ("learner = start_learner(net); learner.stop(); learner.submit(X[0], 1)", "been stopped"),
        ("learner = start_learner(net, protect = false); learner.submit(X[0], nan)", "y has NaN"),
        (
            'net.learn_one(X[0], 1).save_model("c"); start_learner(net, checkpoint = "c")',
            "holds a model trained for 1 step",
        ),
        (
            'learner = start_learner(net, checkpoint = "c"); start_learner(net, checkpoint = "c")',
            "another Learner is writing",
        ),
    ],
)
def test_mistakes(engine, code, message):
    with pytest.raises(dalang.DaError, match=message):
        engine.run(code)


def test_the_checkpoint_is_written_before_the_backlog_is_learned(gate, engine):
    engine.run('learner = start_learner(net, checkpoint = "c")')
    gate.set()
    engine.run(FEED)
    wait_until(lambda: counts(engine)[0] == 300)
    gate.clear()
    engine.run(FEED)
    threading.Thread(target=engine["learner"].core.stop).start()
    wait_until(lambda: load_model(Path("c")).steps == 300)
    gate.set()
    wait_until(lambda: load_model(Path("c")).steps == 600)


RESUMING = """
net = mlp_regressor(1, [4])
if file_exists("c"); net = load_model("c"); end
learner = start_learner(net, checkpoint = "c", checkpoint_every = number(script_args()[0]))
for i = 1 to 500; learner.submit([i], i); end
print(net.steps)
"""


def test_every_way_of_ending_leaves_a_checkpoint_to_resume_from(tmp_path):
    def run(ending, every="1000", number=None):
        command = [*DA, "-e", RESUMING + ending, every]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, cwd=tmp_path, **pipes) as process:
            resumed = int(process.stdout.readline())
            if number:
                process.send_signal(number)
            assert b"Traceback" not in process.communicate(timeout=120)[1]
        return resumed, process.returncode

    assert run("") == (0, 0)
    assert run('error("broken")') == (500, 1)
    assert run("sleep(1000)", number=signal.SIGINT) == (1000, 130)
    assert run("sleep(1000)", number=signal.SIGTERM) == (1500, 143)
    flood = "sleep(0); while true; learner.submit(rand(1), 1); end"
    assert run(flood, "0.0001", signal.SIGKILL) == (2000, -9)
    assert load_model(tmp_path / "c").steps >= 2000


def test_a_failure_that_no_call_has_seen_fails_the_command(tmp_path):
    code = """net = sequential(dense_layer(1, 1)).compile(optimizer = sgd(1e38))
    learner = start_learner(net, protect = false, checkpoint = "c")
    learner.submit([1e30], 1)"""
    done = subprocess.run([*DA, "-e", code], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and "not finite at step 1" in done.stderr


def test_the_filter_example_answers_each_row_as_it_comes():
    command = [*DA, str(EXAMPLES / "stream_filter.da"), "size"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, bufsize=1, **pipes) as process:
        process.stdin.write("a,b,size\n")
        for row, answer in [("1,2,small", "none"), ("1,,small", "small"), ("1,2,", "small")]:
            process.stdin.write(f"{row}\n")
            assert process.stdout.readline() == f"{answer}\n"
    assert process.returncode == 0


def test_an_interrupted_start_leaves_no_learner_behind(engine, monkeypatch):
    def interrupt(*_, **named):
        raise KeyboardInterrupt

    start, before = 'learner = start_learner(net, checkpoint = "net")', set(threading.enumerate())
    with monkeypatch.context() as saving:
        saving.setattr(container, "write", interrupt)
        with pytest.raises(KeyboardInterrupt):
            engine.run(start)
    assert set(threading.enumerate()) <= before
    engine.run(start)
