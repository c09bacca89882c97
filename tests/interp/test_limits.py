"""The limits in docs/limits.md: what lies within them works, and what lies past them is refused."""

import os
import subprocess
import sys

import pytest

import dalang
from dalang.base import memory
from dalang.base.errors import DalangError
from dalang.interp.compiler.program import DEEPEST_LOOPS
from dalang.interp.compiler.unit import MOST_PROBLEMS
from dalang.interp.diagnostics.source import Source

ONE_THREAD = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}  # each would reserve memory of its own


@pytest.mark.parametrize(
    ("code", "value"),
    [
        ("x = 1\n" + " + ".join(["x"] * 10_000), 10_000),
        ("x = 2\n" + " / ".join(["x", *["(x - 1)"] * 2_000]), 2),
        ("sum([" + ", ".join(["1", "-0.5"] * 50_000) + "])", 25_000),
        ("f(x) := x + 1\n0" + " |> f" * 2_000 + "\n", 2_000),
        ("f(x) := x + 1\n0" + ".f()" * 2_000, 2_000),
        (
            "x = 999; y = 0\nif false\n"
            + "".join(f"elseif x == {n}; y = {n}\n" for n in range(1000))
            + "else y = -1 end\ny",
            999,
        ),
        ("x = 1\n" + "(x + " * 100 + "x" + ")" * 100, 101),
        ("f = " + "() => " * 100 + "1\nf" + "()" * 100, 1),
        ("try\nfinally\n" * 6 + "x = 1\n" + "end\n" * 6 + "x", 1),
        ("é" * 100_000 + " = 1\n" + "é" * 100_000, 1),
        ("function f(n); if n == 0; return 0; end; return 1 + f(n - 1); end; f(10_000)", 10_000),
        ("xs = (); for i = 1 to 1000; xs = (xs,); end; length(string(xs)) * equal(xs, xs)", 3002),
        (
            "v = [0]\n"
            + "for i = 0 to 0\n" * DEEPEST_LOOPS
            + "v[i] += 1\n"
            + "end\n" * DEEPEST_LOOPS
            + "v[0]",
            1,
        ),
    ],
    ids=[
        *("sum", "quotient", "literal", "pipe", "methods", "branches", "brackets", "functions"),
        *("finally", "name", "recursion", "lists", "loops"),
    ],
)
def test_long_code_works(code, value):
    assert dalang.Engine().run(code) == value


@pytest.mark.parametrize(
    "code",
    [
        "(" * 50_000 + "1" + ")" * 50_000,
        "not " * 5_000 + "true",
        "if true\n" * 500 + "end\n" * 500,
        "while false\n" * 30 + "end\n" * 30,
        "(" * 50_000 + "a" + ",)" * 50_000 + " = 1",
        "x = 1\n" + "(x + " * 101 + "x" + ")" * 101,
        "(\n" * 50_000,
        "try\nfinally\n" * 30 + "end\n" * 30,
    ],
    ids=["brackets", "not", "if", "loops", "unpacking", "just past", "lines", "finally"],
)
def test_nesting_past_the_limit_is_refused(code):
    with pytest.raises(dalang.DaError, match="nested") as caught:
        dalang.Engine().run(code)
    assert caught.value.line


def test_the_search_for_mistakes_ends_after_many():
    code = "".join(f"name{n} = nome{n}\n" for n in range(2 * MOST_PROBLEMS))
    problems = dalang.Engine().interpreter.check(Source(code, "many.da"))
    assert [problem.line - 1 for problem in problems] == list(range(MOST_PROBLEMS))


@pytest.mark.parametrize(
    "code", ["zeros(1e6, 1e6)", "0 to inf", "[] as matrix(0, 1e300)", "permutation(1e12)"]
)
def test_more_than_the_memory_is_refused(code):
    with pytest.raises(dalang.DaError, match="GB of memory, but this process may use"):
        dalang.Engine().run(code)


def test_a_size_beyond_any_float_is_refused():
    with pytest.raises(DalangError, match="GB of memory"):
        memory.check_fits([10**400])


def test_the_cap_of_ulimit_counts():
    command = ["sh", "-c", 'ulimit -v 2000000; exec "$0" -m dalang -e "ones(3e8)"', sys.executable]
    done = subprocess.run(command, capture_output=True, text=True, env=ONE_THREAD)
    assert "needs 2.4 GB of memory, but this process may use 2.05 GB" in done.stderr


@pytest.mark.parametrize(("cap", "fits"), [("1000000\n", False), ("max\n", True)])
def test_the_cap_of_a_container_counts(cap, fits, tmp_path, monkeypatch):
    (tmp_path / "memory.max").write_text(cap)
    monkeypatch.setattr(memory, "_CONTAINER_CAP", tmp_path / "memory.max")
    monkeypatch.setattr(memory, "_installed_bytes", memory._installed_bytes.__wrapped__)
    assert dalang.Engine().run("ok = true; try; x = zeros(2e5); catch; ok = false; end; ok") is fits
