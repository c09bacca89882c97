"""The REPL: an editor on a terminal, and plain lines anywhere else."""

import io
import sys
from collections.abc import Iterator
from typing import cast

import dalang
from dalang.base.errors import DalangError
from dalang.base.files import decode
from dalang.frontends.assist.outline import split_entries
from dalang.frontends.interrupts import dependable_interrupts
from dalang.frontends.reporting import SCRIPT_ERROR, interruption, report
from dalang.frontends.session import Session
from dalang.interp.diagnostics.source import Source
from dalang.interp.interpreter import Interpreter

_CHUNK = 1 << 16


def run_repl(interpreter: Interpreter) -> int:
    """Run entries from standard input until it ends, and give the exit status."""
    session = Session(interpreter)
    on_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    return _converse(session) if on_terminal else _run_lines(session)


def _converse(session: Session) -> int:
    from dalang.frontends.editor import Editor  # only a terminal waits for prompt_toolkit

    editor = Editor(session.interpreter)
    print(f"Dalang {dalang.__version__}. Type :help for help; Ctrl-D leaves.")
    while True:
        try:
            entry = editor.read()
            if entry is None:
                return 0
            with dependable_interrupts():
                session.run(entry)
        except DalangError as error:
            report(error)
        except KeyboardInterrupt as stop:
            print(f"\n{interruption(stop)}", file=sys.stderr)
        except SystemExit as ending:
            return int(ending.code or 0)


def _run_lines(session: Session) -> int:
    status = 0
    for entry in _entries():
        try:
            with dependable_interrupts():
                session.run(entry)
        except DalangError as error:
            report(error)
            status = SCRIPT_ERROR
        except SystemExit as stop:
            return int(stop.code or status)
        sys.stdout.flush()
    return status


def _entries() -> Iterator[str]:
    """Each is given as soon as its lines have arrived, so that a live pipe gets its answers."""
    stdin, held = cast(io.BufferedReader, sys.stdin.buffer), ""
    while arrived := stdin.read1(_CHUNK):
        more_is_waiting = len(arrived) == _CHUNK
        if not arrived.endswith(b"\n"):
            arrived += stdin.readline()
        lines = Source(decode(arrived, "standard input"), "").text.removesuffix("\n") + "\n"
        entries, held = split_entries(held + lines)
        if more_is_waiting and entries:  # its first line may start with `|>`
            held = entries.pop() + held
        yield from entries
    entries, unfinished = split_entries(held)
    yield from [*entries, unfinished]
