import io
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import dalang.builtins
from dalang.base.errors import DalangError
from dalang.interp.binding.registry import REGISTRY


def test_values_cross_both_ways():
    engine = dalang.Engine()
    engine["data"] = {"n": 3, "xs": ["a", None, True], "M": np.eye(2, dtype=np.int8)}
    found = engine.run("{n = data.n + 1, xs = data.xs, M = data.M / 2}")
    assert (found["n"], found["xs"], found["M"].tolist()) == (
        4,
        ["a", None, True],
        [[0.5, 0], [0, 0.5]],
    )


def test_neither_side_can_change_the_others_array():
    engine, given = dalang.Engine(), np.zeros(2)
    engine["v"] = given
    given[0] = 1
    engine["v"][0] = 2
    assert engine.run("v[1] = 3; v").tolist() == [0, 3]
    assert given.tolist() == [1, 0]


def test_a_host_builtin_is_checked_like_any_other_and_belongs_to_one_engine():
    engine = dalang.Engine()

    @engine.builtin
    def read_sensor(channel: int, gain: float = 2) -> float:
        return [0.5, 1.5][channel] * gain

    assert engine.run("read_sensor(1) + 0.read_sensor(gain = 1)") == 3.5
    with pytest.raises(dalang.DaError, match="`channel` of `read_sensor` must be a whole number"):
        engine.run("read_sensor(0.5)")
    with pytest.raises(dalang.DaError, match="IndexError") as caught:
        engine.run("\nread_sensor(7)")
    assert (caught.value.line, type(caught.value.__cause__)) == (2, IndexError)
    with pytest.raises(dalang.DaError, match="unknown name"):
        dalang.Engine().run("read_sensor(0)")


def test_a_host_builtin_sees_the_variables_of_a_running_loop():
    engine, seen = dalang.Engine(), []

    @engine.builtin
    def note():
        seen.append(engine["i"])

    engine.run("for i = 1 to 2; note(); end")
    assert seen == [1, 2]


def test_an_error_in_a_loop_loses_no_variable():
    engine = dalang.Engine()
    engine.run("total = 100")
    with pytest.raises(dalang.DaError):
        engine.run("for i = 0 to 9; total += [1, 2][i]; end")
    assert (engine["total"], engine["i"]) == (103, 2)


def test_a_function_from_an_earlier_run_sees_a_loops_variables():
    engine = dalang.Engine()
    engine.run("x = 0; twice() := 2 * x")
    assert engine.run("total = 0; for x = 1 to 3; total += twice(); end; total") == 12


def test_engines_share_no_variables_random_state_or_output():
    def work(seed):
        output = io.StringIO()
        code = f"seed({seed}); x = 0; for i = 1 to 2000; x += rand(); end; print(x)"
        dalang.Engine(stdout=output).run(code)
        return output.getvalue()

    limit = sys.getrecursionlimit()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8))) == list(map(work, range(8)))
    assert sys.getrecursionlimit() == limit


@pytest.mark.parametrize("code", ['import "x.da"', 'read_csv("x.csv")', 'write_text("a", "x.txt")'])
def test_without_files_no_file_is_touched(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(dalang.DaError, match="may not read or write files"):
        dalang.Engine(files=False).run(code)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "code",
    [
        "__builtins__",
        "__import__",
        "open",
        "print.__globals__",
        '"a".__class__',
        "(x => x).signature()",
    ],
)
def test_python_is_out_of_reach(code):
    with pytest.raises(dalang.DaError):
        dalang.Engine().run(code)


def test_the_index_of_builtins_is_current():
    is_current = dalang.builtins.INDEX.read_text("utf-8") == dalang.builtins.current_index()
    assert is_current, "run `make reference`"


def test_the_index_lets_no_constant_pass_that_its_builtin_would_refuse():
    def refusal(check, name, constant):
        try:
            check(name, constant)
        except DalangError as error:
            return error.message

    numbers = [*range(-2, 13), 255, 256, 999, 1001, 2**20, 2**24 + 1, 1e9 + 1, 1e-40, 1e40]
    numbers += [-0.5, 1e-8, 0.003, 0.99, 1.5, 1e4 + 0.5]
    for builtin in REGISTRY.values():
        for name in builtin.accepts:
            for constant in [None, True, False, "", "a", "relu", "mse", *map(float, numbers)]:
                expected = refusal(builtin.convert, name, constant)
                assert refusal(builtin.check_constant, name, constant) == expected


def test_heavy_libraries_load_only_when_used(tmp_path):
    code = """
import sys, dalang
from dalang.frontends import cli
from dalang.frontends.assist import completion, inspection
engine = dalang.Engine()
engine.run('t = table({a = [1, 3], b = [2, 4]})')
engine.run("summary = describe(t); parts = train_test_split(t, t.a); figure = plot(t.a, t.b)")
assert engine["t"].head(1).shape == (1, 2)
for typed in ("se", "t.", "f().", "fit(", 'dense_layer(1, 2, activation = "'):
    assert completion.complete(typed, engine.interpreter)[1]
assert inspection.help_at("fit(", 4, engine.interpreter)
engine.run('write_text("net = 1; net = net.fit(X = [1], Y = [2], epoch = 3)", "wrong.da")')
assert (cli.main(["check", "wrong.da"]), cli.main(["help", "fit"])) == (1, 0)
assert cli.main(["check", *sys.argv[1:]]) == 0
engine.run("help(fit)")
for file in [*dalang.builtins._PLAIN, "media"]:
    dalang.builtins._load(file)
assert not {"dalang.nn", "jax", "polars", "matplotlib", "prompt_toolkit"} & set(sys.modules)
"""
    examples = Path(__file__).parent.parent.glob("examples/*.da")
    subprocess.run([sys.executable, "-c", code, *examples], check=True, cwd=tmp_path)


def test_functions_cross_both_ways_and_stay_in_their_engine():
    engine = dalang.Engine(files=False)
    engine["three"] = lambda: 3
    assert engine.run("three() / 2") == 1.5
    assert (
        engine.run("(a, b) => a * b")(np.ones((2, 2)), b=np.ones((2, 2))).tolist() == [[2, 2]] * 2
    )
    with pytest.raises(dalang.DaError, match="may not read"):
        engine.run('() => file_exists("x")')()


def test_a_masked_cell_arrives_as_nan():
    engine = dalang.Engine()
    engine["v"] = np.ma.array([1, 2], mask=[False, True])
    assert engine.run("isnan(v)").tolist() == [False, True]


def test_a_function_may_call_a_field_of_a_record_that_later_code_makes():
    engine = dalang.Engine()
    engine.run("drive(hooks) := hooks.on_step(1)")
    assert engine.run("drive({on_step = x => x + 1})") == 2


def test_exit_ends_the_script_and_not_the_host():
    engine = dalang.Engine()
    assert (engine.run("x = 1; exit(); x = 2"), engine["x"]) == (None, 1)
    with pytest.raises(dalang.DaError, match="exited with status 3"):
        engine.run("exit(3)")
    engine["leave"] = lambda: sys.exit(3)
    with pytest.raises(SystemExit):
        engine.run("leave()")


def test_importing_loads_nothing_else():
    code = """
import importlib, sys, typing
before = set(sys.modules)
import dalang
assert set(sys.modules) - before == {"dalang"}
assert set(dalang.__all__) <= set(dir(dalang))
"""
    subprocess.run([sys.executable, "-c", code], check=True)
