"""The REPL: an editor on a terminal, and plain lines anywhere else."""

import sys
from collections.abc import Iterator

import dalang
from dalang.base.errors import DalangError
from dalang.base.files import decode
from dalang.frontends.cli import SCRIPT_ERROR, report
from dalang.frontends.interrupts import dependable_interrupts
from dalang.frontends.outline import split_entries
from dalang.frontends.session import Session
from dalang.interp.interpreter import Interpreter
from dalang.interp.source import Source

_CHUNK = 1 << 16


def run_repl(interpreter: Interpreter) -> int:
    """Run entries from standard input until it ends, and give the exit status."""
    session = Session(interpreter)
    on_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    return _converse(session) if on_terminal else _run_lines(session)


def _converse(session: Session) -> int:
    from dalang.frontends.editor import Editor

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
        except KeyboardInterrupt:
            print("\ninterrupted", file=sys.stderr)
        except SystemExit as stop:
            return int(stop.code or 0)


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
    unfinished = ""
    while arrived := _arrived():
        lines = Source(decode(arrived, "standard input"), "").text.removesuffix("\n") + "\n"
        entries, unfinished = split_entries(unfinished + lines)
        yield from entries
    yield unfinished


def _arrived() -> bytes:
    """The whole lines that standard input has ready, waiting for one if there is none."""
    chunks = []
    while chunk := sys.stdin.buffer.read1(_CHUNK):  # type: ignore[union-attr, unused-ignore]
        chunks.append(chunk)
        if chunk.endswith(b"\n") and len(chunk) < _CHUNK:
            break
    return b"".join(chunks)
