"""A forked child either works or says why it cannot. Each parent is a fresh process."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it forks")

FILM = (Path(__file__).parents[2] / "examples" / "data" / "bounce.mp4").as_posix()

PRELUDE = """
import json, os, signal, sys, threading
import dalang

engine, outcomes = dalang.Engine(), {}

def in_child(name, work=None):
    read, write = os.pipe()
    if not (child := os.fork()):
        signal.alarm(60)
        try:
            outcome = str(work() if work else engine.run(name))
        except dalang.DaError as error:
            outcome = f"{error.message}; {error.hint}"
        os.write(write, outcome.encode())
        sys.exit()  # with Python's exit handlers, and its freeing of all that it inherited
    os.close(write)
    outcome = os.read(read, 1000).decode()
    outcomes[name] = "hung" if os.waitpid(child, 0)[1] == signal.SIGALRM else outcome
"""


def outcomes_of(code, folder):
    program = f"{PRELUDE}\n{code}\nprint(json.dumps(outcomes))"
    done = subprocess.run([sys.executable, "-c", program], cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout)


def refused(outcomes, what):
    """Take out those that name the fork, the thing and the remedy."""
    words = what, "fork", "spawn"
    names = [name for name, text in outcomes.items() if all(word in str(text) for word in words)]
    return {name: outcomes.pop(name) for name in names}.keys()


USES_OF_JAX = [
    "net.fit(X, y, epochs = 1)",
    "net.predict(X)",
    "net.evaluate(X, y)",
    "net.predict_one([1, 2])",
    "net.learn_one([1, 2], 3)",
    "net.backward(X, y)",
    "held.optimizer_step()",
    "grad(f, [1, 2])",
    "optimizer_step(p, sgd(0.1))",
    "learner.submit([1, 2], 3)",
    "learner.predict_one([1, 2])",
    "learner.status()",
    "learner.snapshot()",
    "learner.stop()",
]


def test_jax_works_in_a_child_until_the_parent_has_run_it(tmp_path):
    code = f"""
engine.run('X = [1, 2; 3, 5]; y = [1, 2]; mlp_regressor(2, []).save_model("new")')
engine["net"] = dalang.load_model("new")
in_child("early", lambda: engine.run("net.learn_one([1, 2], 3).steps"))
engine.run('''
    net = net.fit(X, y, epochs = 1).learn_one([1, 2], 3)
    held = net.backward(X, y)
    f(v) := sum(v .^ 2)
    p = backward(param([1, 2]), f)
    learner = net.start_learner(checkpoint = "checkpoint")
''')
uses = {USES_OF_JAX}
for use in uses[:-1] * 3:  # so that each has its program, and takes its short way
    engine.run(use)
for use in uses:
    in_child(use)
import numpy
in_child("method", lambda: engine["net"].learn_one(numpy.ones(2), 3.0))
in_child("no JAX", lambda: engine.run("sum(X * y)"))
outcomes["parent"] = engine.run("learner.submit([1, 2], 3); learner.stop().steps - net.steps")
"""
    outcomes = outcomes_of(code, tmp_path)
    assert refused(outcomes, "JAX") == {*USES_OF_JAX, "method"}
    assert outcomes == {"early": "1.0", "no JAX": "18.0", "parent": 4}


def test_polars_works_in_a_child_until_the_host_has_run_it(tmp_path):
    (tmp_path / "large.csv").write_text("a,b\n" + "1.5,2\n" * 200_000)
    uses = [
        'read_parquet("t.parquet")',
        'write_parquet(t, "u.parquet")',
        'write_csv(t, "u.csv")',
        'parse_dates("31/01/2024")',
    ]
    code = f"""
import polars
engine.run("t = table({{a = [1, 2]}})")
round_trip = 't.write_parquet("t.parquet"); rows(read_parquet("t.parquet"))'
in_child("early", lambda: engine.run(round_trip))
frame = polars.read_parquet("t.parquet")
for use in {uses}:
    in_child(use)
in_child("frame", lambda: dalang.Table(frame))
in_child("csv", lambda: engine.run('sum(read_csv("large.csv").a)'))
"""
    outcomes = outcomes_of(code, tmp_path)
    assert refused(outcomes, "Polars") == {*uses, "frame"}
    assert outcomes == {"early": "2.0", "csv": "300000.0"}


def test_open_streams_and_held_locks_stay_the_parents(tmp_path):
    (tmp_path / "rows.csv").write_text("a,b\n" + "1.5,2\n" * 30_000)
    code = f"""
from dalang.data.figures import figure
from dalang.interp import interpreter

engine.run('film = read_video("{FILM}"); lines = read_rows("rows.csv"); x = collect(take(film, 1))')
in_child("collect(film)")
in_child("collect(lines)")
in_child("again", lambda: engine.run("try; collect(film); catch; end; collect(film)"))
engine.run('save_plot(plot([1, 2]), "b.png"); x = read_image("b.png")')  # it has an alpha channel
in_child("picture", lambda: engine.run('equal(x, read_image("b.png"))'))
in_child("dropped", lambda: engine.run('film = 0; length(collect(read_video("{FILM}")))'))
outcomes["parent"] = engine.run("(length(collect(film)), length(collect(lines)))")

locks = figure._DRAWING, interpreter._DEEP_RECURSION._lock
holder = threading.Thread(target=lambda: [lock.acquire() for lock in locks])
holder.start(); holder.join()
in_child("drawing", lambda: engine.run('save_plot(plot([1, 2]), "a.png")'))
locks[1].release()
"""
    outcomes = outcomes_of(code, tmp_path)
    assert refused(outcomes, "was already open") == {"collect(film)", "collect(lines)", "again"}
    assert refused(outcomes, "Matplotlib") == {"drawing"}
    assert outcomes == {"dropped": "30.0", "picture": "True", "parent": [29, 30_000]}


def test_each_child_draws_random_numbers_of_its_own(tmp_path):
    code = 'dalang.rand()\nfor name in "ab": in_child(name, dalang.rand)'
    assert len({*map(float, outcomes_of(code, tmp_path).values())}) == 2
