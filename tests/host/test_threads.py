import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import dalang

COLD_START = """
import sys, threading, time
from concurrent.futures import ThreadPoolExecutor
import numpy as np
import dalang

def work(number):
    time.sleep(0.1 * number)  # each meets the others' imports at a different stage
    engine = dalang.Engine()

    @engine.builtin
    def size(net: dalang.Model, table: dalang.Table):
        return len(net.layers) + len(table)

    engine["x"] = np.array([1.0, 2.0])
    net = engine.run("net = mlp_regressor(2, [4], seed = 1); net").learn_one([1, 2], 3)
    return net.predict_one([2, 1]), engine.run("size(net, table({x = x})) + sum(grad(sum, x))")

def busy():
    engine = dalang.Engine()
    while not done.is_set():
        engine["x"] = np.array([1.0, 2.0])
        engine.run("for v in x; equal(x, x); end; sleep(0.005)")

done = threading.Event()
with ThreadPoolExecutor(7) as pool:
    meanwhile = pool.submit(busy)
    try:
        (answer,) = set(pool.map(work, [0, 0, 1, 2, 4, 6]))
    finally:
        done.set()
    meanwhile.result()
assert answer == work(0) and answer[1] == 6
"""


def test_engines_can_start_together_in_a_new_process():
    subprocess.run([sys.executable, "-c", COLD_START], check=True)


def test_the_recursion_limit_stays_up_until_the_last_of_overlapping_runs_ends():
    limit, second_began, first_ended = sys.getrecursionlimit(), threading.Event(), threading.Event()
    first, second = dalang.Engine(), dalang.Engine()
    second["pause"] = lambda: (second_began.set(), first_ended.wait())
    second.run("function depth(n); if n == 0; return 0; end; return 1 + depth(n - 1); end")
    with ThreadPoolExecutor(1) as pool:
        deep = []

        @first.builtin
        def start_second():
            deep.append(pool.submit(second.run, "pause(); depth(5000)"))
            second_began.wait()

        first.run("start_second()")
        first_ended.set()
        assert deep[0].result() == 5000
    assert sys.getrecursionlimit() == limit


def test_a_limit_that_the_host_sets_during_a_run_stands():
    engine, limit = dalang.Engine(), sys.getrecursionlimit()
    engine["choose"] = lambda: sys.setrecursionlimit(limit + 1)
    engine.run("choose()")
    assert sys.getrecursionlimit() == limit + 1
    sys.setrecursionlimit(limit)


def test_endless_recursion_in_a_thread_is_an_error():
    code = "f(x) := map([x], f); f(1)"
    with ThreadPoolExecutor(1) as pool, pytest.raises(dalang.DaError, match="too deep"):
        pool.submit(dalang.Engine().run, code).result()


def test_a_model_predicts_on_one_thread_while_its_engine_traces_on_another():
    engine = dalang.Engine()
    net = engine.run("mlp_regressor(2, [4], seed = 1)")
    draw = engine.run("() => rand()")

    @engine.builtin
    def elsewhere():
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(lambda: 2 + net.predict_one([1, 2]) + 0 * draw()).result()

    assert engine.run("grad(x => elsewhere() * x, 1)") == 2
