"""The session, where its entries end, and the REPL on a pipe."""

import gc
import io
import re
import signal
import subprocess
import sys
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dalang
from dalang.frontends.assist.outline import indentation, is_finished, split_entries
from dalang.frontends.interrupts import dependable_interrupts
from dalang.frontends.session import Session

DA = [sys.executable, "-m", "dalang"]


@pytest.fixture
def enter():
    """Runs entries in one session, and gives what they printed."""
    output = io.StringIO()
    session = Session(dalang.Engine(stdout=output).interpreter)

    def run(*entries):
        start = output.tell()
        for entry in entries:
            session.run(entry)
        return output.getvalue()[start:]

    return run


def test_values_are_printed_and_kept_in_ans(enter):
    assert enter("1 + 1; ans * 3", "x = 5", 'print("hi")', "none", "ans") == "2\n6\nhi\n6\n"


def test_a_result_that_a_script_must_use_is_kept(enter):
    assert enter("append([1], 2)", "length(ans)") == "[1, 2]\n2\n"


def test_an_error_loses_no_variable(enter):
    with pytest.raises(dalang.DaError, match="<entry 2>:1"):
        enter("x = 1", "y = 2; z = [1][3]")
    assert enter("x + y") == "3\n"


def test_a_pipe_goes_on_from_the_entry_before(enter):
    assert enter("[9, 7]", "|> sum", "  |> sqrt") == "[9, 7]\n16\n4\n"
    assert enter("y = [1, 3]", "|> sum", "|> sqrt", "y") == "2\n"


@pytest.mark.parametrize("before", [":clear", "x += 1", "f = a => a", "f(a) := a", "print(x)"])
def test_a_pipe_never_takes_a_stale_value(enter, before):
    with pytest.raises(dalang.DaError, match="no value before"):
        enter("x = 4; x", before, "|> sqrt")


def test_vars_and_clear(enter):
    enter('M = zeros(2, 3); name = "a\\u001b[2J"; r = {lr = 1}; f(x, by = 2) := x')
    assert enter(":vars").splitlines() == [
        "M     a 2 x 3 Matrix",
        "f     f(x, by = 2)",
        'name  "a?[2J"',
        "r     a Record {lr}",
    ]
    assert enter(":clear", ":vars") == "there are no variables\n"


def test_load_keeps_variables_and_finds_imports_beside_the_file(enter, tmp_path):
    (tmp_path / "part.da").write_text("y = 2")
    (tmp_path / "my script.da").write_text('import "part.da"\nx = y + 1\nx')
    assert enter(f":load {tmp_path}/my script.da\nx * 2") == "6\n"


def test_load_respects_an_engine_without_files(tmp_path):
    (tmp_path / "a.da").write_text("x = 1")
    with pytest.raises(dalang.DaError, match="may not read"):
        Session(dalang.Engine(files=False).interpreter).run(f":load {tmp_path}/a.da")


def test_time_and_help(enter):
    assert re.fullmatch(r"1\n2\ntook [\d.]+ m?s\n", enter(":time for i = 1 to 2\nprint(i)\nend"))
    assert ":load FILE" in enter(":help")
    assert enter(":help sqrt").startswith("sqrt(x)\n")


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (":var", "did you mean `:vars`"),
        (":load", "write :load FILE"),
        (":load absent.da", "there is no file absent.da"),
        (":clear x", "takes nothing"),
    ],
)
def test_a_wrong_command(enter, entry, message):
    with pytest.raises(dalang.DaError, match=message):
        enter(entry)


@pytest.mark.parametrize(
    "text",
    ["", "x = 1", "# if", "x[end]", "r.if", "if a; b; end", "a if b else c", '"open', ":help if"],
)
def test_finished(text):
    assert is_finished(text)


@pytest.mark.parametrize(
    "text",
    ["if a", "x = 1 +", "f(1,", "[1, 2\n3, 4", "x |>", ":time while a", "for i in x\n  a ** 2"],
)
def test_unfinished(text):
    assert not is_finished(text)


@pytest.mark.parametrize(
    ("before", "line", "depth"),
    [
        ("function f()\n", "", 1),
        ("function f()\n  if a\n", "b", 2),
        ("function f()\n  if a\n", "else", 1),
        ("if a\n", "ending = 1", 1),
        ("if a\nend\n", "end", 0),
        ("x = f(g(1,\n", "", 1),
        ("x = [1\n", "]", 0),
        ("x = 1 +\n", "", 1),
        ("if a\n  x\n", "|> f", 2),
    ],
)
def test_indentation(before, line, depth):
    assert indentation(before, line) == "    " * depth


PIECES = [
    "if a",
    "end",
    "x",
    "(",
    ")",
    "[",
    "]",
    '"',
    "{",
    "**",
    "|>",
    ":time",
    ":",
    "#",
    ";",
    "\n",
]


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from([*PIECES, "\n", " "])).map("".join))
def test_splitting_keeps_all_of_any_text(text):
    entries, rest = split_entries(text + "\n")
    assert ("".join(entries) + rest).strip() == text.strip()
    assert not indentation(text).strip()


def piped(text):
    data = text if isinstance(text, bytes) else text.encode()
    done = subprocess.run(DA, input=data, capture_output=True, timeout=120)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def test_a_pipe_gets_only_the_values():
    text = "function f(x)\n\n  return x + 1\nend\nf(1)\n[9, 7]\n  # why\n  |> sum\n  |> sqrt\nans"
    assert piped(text) == (0, "2\n4\n4\n", "")


def test_a_pipe_goes_on_after_errors_but_runs_no_part_of_a_faulty_block():
    text = 'if false\n  a ** 2\n  print("no")\nend\nnope\nprint(1\nprint(2)\n3\nwhile true\n'
    status, output, errors = piped(text)
    assert (status, output) == (1, "2\n3\n")
    assert errors.count("error: ") == 4
    assert "\x1b" not in errors


@pytest.mark.parametrize(
    ("text", "status"), [("exit(3)\n1", 3), (":quit\n1", 0), ("nope\n:quit\n1", 1), ("", 0)]
)
def test_exit_status(text, status):
    assert piped(text)[:2] == (status, "")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_text_saved_on_windows(encoding):
    assert piped('x = "café"\r\nx\r\n'.encode(encoding)) == (0, "café\n", "")


def test_a_live_pipe_is_answered_line_by_line():
    with subprocess.Popen(DA, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as repl:
        for lines, answer in [("1 + 1", "2"), ("7\nif true", "7"), ("print(ans)\nend", "7")]:
            print(lines, file=repl.stdin, flush=True)
            assert repl.stdout.readline() == answer + "\n"
    assert repl.returncode == 0


def test_a_pipe_goes_on_across_the_end_of_a_read(tmp_path):
    script = tmp_path / "input"
    script.write_bytes(b"[9, 7]  #".ljust((1 << 16) - 1) + b"\n|> sum\n")
    with script.open("rb") as stdin:
        assert subprocess.check_output(DA, stdin=stdin, text=True) == "16\n"


def test_endless_input_is_run_as_it_comes():
    endless = [sys.executable, "-c", "while True: print('exit(7)\\n' * 100_000)"]
    with subprocess.Popen(endless, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as source:
        assert subprocess.run(DA, stdin=source.stdout, timeout=120).returncode == 7


def wait_for_interrupt():
    for _ in range(3000):
        time.sleep(0.01)


def test_ctrl_c_waits_for_an_import(tmp_path, monkeypatch):
    (tmp_path / "slow_library.py").write_text(
        "import signal\nsignal.raise_signal(signal.SIGINT)\nwhole = True"
    )
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(KeyboardInterrupt), dependable_interrupts():
        __import__("slow_library")
        wait_for_interrupt()
    assert sys.modules.pop("slow_library").whole


def test_ctrl_c_is_not_lost_in_the_garbage_collector():
    def callback(phase, info):
        gc.callbacks.remove(callback)
        signal.raise_signal(signal.SIGINT)

    before = signal.getsignal(signal.SIGINT), sys.unraisablehook
    with pytest.raises(KeyboardInterrupt), dependable_interrupts():
        gc.callbacks.append(callback)
        gc.collect(0)
        wait_for_interrupt()
    assert (signal.getsignal(signal.SIGINT), sys.unraisablehook) == before


def test_importing_again_runs_only_what_has_changed(enter, tmp_path):
    inner, outer = tmp_path / "inner.da", tmp_path / "outer.da"
    inner.write_text('print("inner")\nf() := 1')
    outer.write_text('import "inner.da"\nprint("outer")')
    again = f'import r"{outer}"'
    assert enter(again, again, "f()") == "inner\nouter\n1\n"
    inner.write_text('print("inner")\nf() := 2')
    assert enter(again, again, "f()") == "inner\nouter\n2\n"
    outer.write_text('import "inner.da"\nprint("OUTER")')
    assert enter(again) == "OUTER\n"
    inner.unlink()
    with pytest.raises(dalang.DaError, match="there is no file"):
        enter(again)
    assert enter("f()") == "2\n"


@pytest.mark.usefixtures("quick_compilation")
@pytest.mark.parametrize(
    "call",
    [
        "mlp_regressor(1, []).fit(t.x, t.y, validation = 0.2, patience = 1e6",
        'fit_table(t, "y", hidden = [], members = 1, patience = 1e6',
    ],
)
def test_ctrl_c_in_a_fit_leaves_the_model_in_ans(enter, monkeypatch, tmp_path, call):
    from dalang.nn.train.training import Run

    def advance_once(run, advance=Run.advance):
        advance(run)
        raise KeyboardInterrupt

    monkeypatch.setattr(Run, "advance", advance_once)
    enter("t = table({x = 1 to 40, y = sin(1 to 40)})", f'file = r"{tmp_path / "m"}"', "net = 1")
    for more in ("", ", checkpoint = file"):
        with pytest.raises(KeyboardInterrupt, match="is in `ans`"):
            enter(f"net = {call}, epochs = 1e6{more})")
        assert enter("kept = ans", "(type(kept), kept.steps > 0, net)") == '("Model", true, 1)\n'
    assert enter("kept == load_model(file)") == "true\n"
