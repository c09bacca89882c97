"""The REPL on a real pseudo-terminal. Each step waits for the screen to show what it expects."""

import contextlib
import os
import re
import sys
import time

import pexpect
import pyte
import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")

PATIENCE = 120  # seconds; only a failure waits this long
CTRL_C, CTRL_D, UP, ALT_ENTER = "\x03", "\x04", "\x1b[A", "\x1b\r"


class Terminal:
    def __init__(self, environment):
        self.screen = pyte.Screen(100, 80)
        self.stream = pyte.ByteStream(self.screen)
        self.child = pexpect.spawn(
            sys.executable, ["-m", "dalang"], env=environment, dimensions=(80, 100)
        )
        self.screen.write_process_input = self.child.send  # answers "where is the cursor?"
        self.wait_for(r"^da>\Z")

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display).rstrip()

    def wait_for(self, pattern):
        deadline = time.monotonic() + PATIENCE
        while not re.search(pattern, self.text, re.MULTILINE):
            assert time.monotonic() < deadline, f"no {pattern!r} in:\n{self.text}"
            with contextlib.suppress(pexpect.TIMEOUT):
                self.stream.feed(self.child.read_nonblocking(1 << 16, timeout=0.2))

    def type(self, keys, expected):
        self.child.send(keys)
        self.wait_for(expected)

    def enter(self, keys, output):
        """Type an entry, and wait for its last output and then the next prompt."""
        self.type(keys + "\r", rf"^{output}\nda>\Z")

    def leave(self, keys=CTRL_D):
        self.child.send(keys)
        self.child.expect(pexpect.EOF, timeout=PATIENCE)
        return self.child.wait()

    def colours(self):
        return {cell.fg for row in self.screen.buffer.values() for cell in row.values()}


@pytest.fixture
def start(tmp_path):
    terminals = []

    def started(**variables):
        inherited = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
        own = {"TERM": "xterm-256color", "XDG_STATE_HOME": str(tmp_path / "state")}
        terminals.append(Terminal(inherited | own | variables))
        return terminals[-1]

    yield started
    for terminal in terminals:
        terminal.child.close(force=True)


def test_a_function_completion_an_error_and_ctrl_c(start):
    terminal = start()
    terminal.enter("function magnitude(x)\rif x < 0\rreturn -x\rend\rreturn x\rend", r"\.\.\. end")
    assert (
        "da> function magnitude(x)\n...     if x < 0\n...         return -x\n...     end\n"
        "...     return x\n... end\n"
    ) in terminal.text

    terminal.type("kept = magni\t", r"^da> kept = magnitude$")
    terminal.type("(", r"^magnitude\(x\)\Z")
    terminal.enter("-42); kept", "42")

    terminal.enter("kept + kpet", r"  = help: did you mean `kept`\?")
    assert {"red", "magenta"} <= terminal.colours()

    terminal.type("kept = 0", "^da> kept = 0$")
    terminal.type(CTRL_C, r"^da> kept = 0\nda>\Z")

    terminal.type('n = 0; print("running"); while true; n += 1; end\r', "^running$")
    terminal.type(CTRL_C, r"^interrupted\nda>\Z")
    terminal.enter("(kept, n >= 0, magnitude(-1))", r"\(42, true, 1\)")
    assert terminal.leave() == 0


def test_pasting_and_editing_several_lines(start):
    terminal = start()
    terminal.enter("\x1b[200~x = [9, 7]\r\t|> sum\rsqrt(x)\r\x1b[201~", "4")
    assert "...     |> sum\n" in terminal.text
    terminal.enter(f"[1, 2]{ALT_ENTER}|> sum", "3")
    terminal.enter("while true\r\r", "  = help: a block ends with `end`.*")
    assert terminal.leave("exit(3)\r") == 3


def test_history_outlives_the_session_and_is_private(start, tmp_path):
    first = start()
    first.enter("6 * 7", "42")
    first.leave()
    assert (tmp_path / "state/dalang/history").stat().st_mode & 0o077 == 0
    second = start()
    second.type(UP, r"^da> 6 \* 7$")
    second.enter("", "42")


def test_without_colour_or_a_place_for_history(start, tmp_path):
    (tmp_path / "state").write_text("a file, where the folder should be")
    terminal = start(NO_COLOR="1")
    terminal.enter('if true; error("no"); end', r"  \| +\^+")
    terminal.enter("6 * 7", "42")
    assert terminal.colours() == {"default"}
    terminal.type(UP, r"^42\nda> 6 \* 7$")
    assert "Traceback" not in terminal.text


def test_a_dumb_terminal(start):
    terminal = start(TERM="dumb")
    terminal.type("if true\r", r"^\.\.\.\Z")
    terminal.type("print(6 * 7)\r", r"7\)\n\.\.\.\Z")
    terminal.enter("end", "42")
    assert terminal.leave() == 0


def test_starting_and_completing_load_no_heavy_library(start, tmp_path):
    for name in ("jax", "polars", "matplotlib"):
        (tmp_path / f"{name}.py").write_text("import os; os._exit(9)")
    terminal = start(PYTHONPATH=str(tmp_path))
    terminal.type("mlp_classi\t", "^da> mlp_classifier$")
    terminal.type("(", r"^mlp_classifier\(in_dim")
    terminal.type(CTRL_C, r"^da>\Z")
    assert terminal.leave(":quit\r") == 0
