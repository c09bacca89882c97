"""`da check`, `da test`, and what a failed `assert` shows."""

import signal

import pytest

import dalang
from dalang.frontends import cli
from dalang.interp.diagnostics.source import Source


@pytest.fixture
def da(tmp_path, monkeypatch, capsys):
    """Writes files, and runs the command among them. Gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def run(files, *arguments):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return cli.main(arguments), *capsys.readouterr()

    return run


def test_check_takes_folders_and_reports_a_shared_mistake_once(da):
    files = {"a.da": 'import "lib/c.da"', "b.da": 'import "lib/c.da"', "lib/c.da": "x = nope"}
    status, _, errors = da(files | {"z.da": "(", ".venv/d.da": "(", "e.txt": "("}, "check", ".")
    places = [line.split()[-1] for line in errors.splitlines() if "-->" in line]
    assert (status, places) == (1, ["lib/c.da:1:5", "z.da:1:1"])
    assert da({"good/a.da": "x = 1"}, "check", "good") == (0, "", "")
    assert "no file named *.da in empty" in da({"empty/a.txt": ""}, "check", "empty")[2]


def problems(code, folder):
    (folder / "lib.da").write_text("g(a, b = 1) := a")
    return dalang.Engine().interpreter.check(Source(code, "s.da", folder / "s.da"))


@pytest.mark.parametrize(
    "code",
    [
        "f(1, 2)\nf(x) := x",
        "f = x => x\nf()",
        "f(x, rate = 1) := x\nf(1, rat = 2)",
        "f(x) := x\nf(1, x = 2)",
        "f(x) := x\n[1].f(2)",
        "f(x) := x\n1 |> f(2)",
        "mean(x, y) := x\nmean(1)",
        "function outer()\n    f(x) := x\n    return f()\nend\nouter()",
        'import "lib.da"\ng()',
        'import "lib.da" as lib\nlib.g(1, 2, 3)',
        'import "lib.da" as lib\n1 |> lib.g(2, 3)',
    ],
)
def test_check_finds_a_wrong_call_in_the_words_of_the_run(code, tmp_path):
    [found] = problems(code, tmp_path)
    with pytest.raises(dalang.DaError) as raised:
        dalang.Engine().interpreter.run(Source(code, "s.da", tmp_path / "s.da"))
    assert (found.message, found.line) == (raised.value.message, raised.value.line)


@pytest.mark.parametrize(
    "code",
    [
        "f(x) := x\nf = (a, b) => a\nf(1, 2)",
        "f(x) := x\nh(f) := f(1, 2)\nh(max)",
        "f(x) := x\nfunction swap()\n    global f\n    f = max\nend\nswap()\nf(1, 2)",
        "f(x) := x\nr = {f = (a, b) => a}\nr.f(1, 2)",
        "f(x) := x\nfor f in (max, min)\n    y = f(1, 2)\nend",
        'r = {}\nfor name in ("exp", "f")\n    r[name] = max\nend\nf() := 1\nr.exp(1, r.f(2, 3))',
        "function fails(g)\n    try\n        g()\n    catch\n    end\nend\nfails(() => fails())",
        "y = max(1, 2)\nmax = x => x",
        "f(x) := x\ntry\n    f()\ncatch\nend",
        'g() := 1\nimport "lib.da"\ng(1)',
        'import "lib.da" as lib\nlib = {g = () => 1}\nlib.g()',
        'import "lib.da" as lib\ng() := 1\nlib.g(1)',
    ],
)
def test_check_passes_a_call_that_runs(code, tmp_path):
    assert problems(code, tmp_path) == []
    dalang.Engine().interpreter.run(Source(code, "s.da", tmp_path / "s.da"))


def test_tests_are_found_run_and_counted(da):
    files = {
        "lib.da": "twice(x) := 3 * x\ntest_imported() := false",
        "t/test_a.da": 'import "../lib.da"\nprint("quiet")\ntest_zero() := twice(0) == 0\n'
        'function test_two()\n    print("loud")\n    assert(twice(2) == 4)\nend\n'
        'test_folder() := assert(file_exists(script_dir() + "/test_a.da"))',
        "t/helper.da": "test_never() := false",
    }
    status, output, errors = da(files, "test")
    assert (status, output.splitlines()) == (
        1,
        [
            *("ok      t/test_a.da test_zero", "FAILED  t/test_a.da test_two", "loud"),
            *("ok      t/test_a.da test_folder", "", "2 passed, 1 failed"),
        ],
    )
    assert "t/test_a.da:6:5" in errors
    assert "the left side is 6, and the right side is 4" in errors
    assert da({"mine.da": "test_it() := true"}, "test", "mine.da")[0] == 0


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("test_a() := 1 == 2", "gave false"),
        ("test_a() := [1] == [2]", "gave a Vector"),
        ("test_a() := exit()", "`exit(0)`"),
        ("exit()\ntest_a() := true", "`exit(0)`"),
        ("test_a(x) := true", "needs `x`"),
        ("test_a() := false\ntest_a() := true", "two tests named"),
        ("test_a() := true\ntest_a = 1", "is not a function"),
        ("if true\n    test_a() := false\nend", "gave false"),
        ("tst_a() := true", "has no tests"),
        ("test_a() := (", "never closed"),
    ],
)
def test_a_doubtful_test_fails_and_the_rest_still_run(da, code, cause):
    status, output, errors = da({"test_a.da": code, "test_b.da": "test_b() := true"}, "test")
    assert (status, output.splitlines()[-1]) == (1, "1 passed, 1 failed")
    assert cause in errors


def test_no_tests_is_a_failure(da):
    assert da({}, "test")[0] == da({}, "test", "absent.da")[0] == 1


@pytest.mark.parametrize(
    ("condition", "hint"),
    [
        ("1 + 1 == 3", "the left side is 2, and the right side is 3"),
        ('("1" == 1), "text"', 'the left side is "1", and the right side is 1'),
        ('2 <= 1, message = "m"', "the left side is 2, and the right side is 1"),
        ("0.1 + 0.2 == 0.3", "the left side is 0.30000000000000004, and the right side is 0.3"),
        ("[1, 2] == [1, 2]", "put the comparison in all(…), or write equal(a, b)"),
        ("all([1, 2] < 2)", "the left side is [1, 2], and the right side is 2"),
        ("equal({a = 1}, {a = 2}, 0.5)", "the left side is {a = 1}, and the right side is {a = 2}"),
        ("equal(zeros(999), 1 * ((0 to 998) == 500))", "at [500] they hold 0.0 and 1.0"),
        ("equal([nan, inf, 1], [nan, inf, 1 + 1e-9])", "at [2] they hold 1.0 and 1.000000001"),
    ],
)
def test_a_failed_assert_shows_both_sides(condition, hint):
    with pytest.raises(dalang.DaError) as raised:
        dalang.Engine().run(f"assert({condition})")
    assert raised.value.hint.endswith(hint)


def test_assert_works_out_each_side_once_and_in_order():
    code = """
    log = ""
    function noted(x)
        global log
        log += string(x)
        return x
    end
    assert(noted(1) < noted(2), noted("a"))
    try
        assert(equal(noted(3), noted(5), noted(1)), noted("b"))
    catch e
        log += e.message
    end
    log
    """
    assert dalang.Engine().run(code) == "12a351bb"
