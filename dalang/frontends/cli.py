"""The `da` command."""

import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

import dalang
from dalang.base import exits
from dalang.base.cluster import Abandoned
from dalang.base.errors import DalangError
from dalang.base.extras import import_extra
from dalang.base.files import decode
from dalang.frontends.checking import check, run_tests
from dalang.frontends.interrupts import dependable_interrupts
from dalang.frontends.launch import join_any_cluster, leave_any_cluster
from dalang.frontends.notebook.install import install_command
from dalang.frontends.repl import run_repl
from dalang.frontends.reporting import INTERRUPTED, SCRIPT_ERROR, WRONG_CALL, report
from dalang.interp.binding.registry import REGISTRY
from dalang.interp.diagnostics.source import Source
from dalang.reference.help import help_text

USAGE = """\
usage:
  da                        start the REPL
  da SCRIPT [ARG...]        run a file
  da -e CODE [ARG...]       run a string
  da - [ARG...]             run standard input
  da --distributed SCRIPT   train together with the other tasks of srun or mpirun
  da check PATH...          report mistakes in files or folders without running
  da test [PATH...]         run the test_ functions in test_*.da files
  da lsp                    start the language server, for an editor
  da help [NAME]            list the builtins, show one, or search them
  da serve MODEL [--learn]  answer rows over HTTP
  da pipe MODEL [--learn]   answer rows of standard input
  da kernel [--sys-prefix]  install the Jupyter kernel
  da --version"""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and give its exit status."""
    try:
        status = _reporting_errors(arguments)
    except Abandoned as stop:
        report(DalangError(str(stop.code)))
        status = SCRIPT_ERROR
    except SystemExit as stop:
        status = int(stop.code or 0)
    was_stopped = status in (INTERRUPTED, 128 + signal.SIGTERM)
    leave_any_cluster(status, in_step=not was_stopped)
    if was_stopped and arguments is None:
        sys.stderr.flush()
        os._exit(status)  # a busy XLA would crash Python's shutdown, and LAPACK would delay it
    return status


def _prepare_streams() -> None:
    for name, mode in {"stdin": "r", "stdout": "w", "stderr": "w"}.items():
        if getattr(sys, name) is None:  # closed by the caller
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def _reporting_errors(arguments: Sequence[str] | None) -> int:
    _prepare_streams()
    # As an exception, SIGTERM lets `finally` blocks run.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        try:
            status = _dispatch(list(sys.argv[1:] if arguments is None else arguments))
        finally:
            for failure in (failures := exits.finish()):
                report(failure)
            sys.stdout.flush()
            gc.freeze()  # collecting JAX's objects would add a tenth of a second to the exit
        return SCRIPT_ERROR if failures else status
    except DalangError as error:
        report(error)
        return SCRIPT_ERROR
    except KeyboardInterrupt:
        return INTERRUPTED
    except OSError as error:
        # Python flushes standard output once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return 0
        report(DalangError(f"cannot write the output: {error.strerror}"))
        return SCRIPT_ERROR


def _dispatch(arguments: list[str]) -> int:
    match arguments:
        case ["--version" | "-V"]:
            print(f"da {dalang.__version__}")
        case ["--help" | "-h", *_]:
            print(USAGE)
        case []:
            return run_repl(dalang.Engine().interpreter)
        case ["help", *words]:
            print(help_text(" ".join(words), REGISTRY))
        case ["kernel", *options]:
            print(install_command(options))
        case ["serve" | "pipe" as command, *options]:
            from dalang.frontends.serving.command import run

            return run(command, options)
        case ["check", *paths] if paths:
            return check(paths, _source)
        case ["check"]:
            return _wrong_call("`check` needs a file or a folder")
        case ["test", *paths]:
            return run_tests(paths or ["."])
        case ["lsp"] | ["lsp", "--stdio"]:  # some editors add that
            _language_server()
        case ["lsp", *_]:
            return _wrong_call("`lsp` takes no arguments")
        case ["--distributed"] | [
            "--distributed",
            "help" | "kernel" | "check" | "test" | "lsp",
            *_,
        ]:
            return _wrong_call("`--distributed` needs a script to run")
        case ["--distributed", *rest]:
            return _dispatch_script(rest, distributed=True)
        case _:
            return _dispatch_script(arguments, distributed=False)
    return 0


def _dispatch_script(arguments: list[str], *, distributed: bool) -> int:
    match arguments:
        case ["-e", code, *rest]:
            _run("-e", rest, code, distributed=distributed)
        case ["-e"]:
            return _wrong_call("`-e` needs the code to run")
        case [option, *_] if option.startswith("-") and option != "-":
            return _wrong_call(f"unknown option `{option}`")
        case [script, *rest]:
            _run(script, rest, distributed=distributed)
    return 0


def _wrong_call(message: str) -> int:
    report(DalangError(message))
    print(USAGE, file=sys.stderr)
    return WRONG_CALL


def _run(name: str, script_args: list[str], code: str | None = None, *, distributed: bool) -> None:
    interpreter = dalang.Engine().interpreter
    interpreter.context.script_args = tuple(script_args)
    with dependable_interrupts(), interpreter.running():
        source = _source(name, code)
        join_any_cluster(interpreter.context, source.text, distributed=distributed)
        interpreter.run(source)


def _language_server() -> None:
    import_extra("pygls", "lsp", "the language server")
    from dalang.frontends.lsp.server import server

    server.start_io()


def _source(name: str, code: str | None = None) -> Source:
    if code is not None:
        return Source(code, name)
    if name == "-":
        return Source(decode(sys.stdin.buffer.read(), "standard input"), "<stdin>")
    return Source.read(Path(name))
