"""How the `da` command and its REPL say that something went wrong."""

import contextlib
import os
import sys

from dalang.base.errors import DalangError
from dalang.interp.diagnostics.errors import DaError

SCRIPT_ERROR, WRONG_CALL, INTERRUPTED = 1, 2, 130


def interruption(stop: KeyboardInterrupt) -> str:
    return "; ".join(["interrupted", *stop.args])


def report(error: DalangError) -> None:
    """Write an error to standard error, in colour on a terminal."""
    with contextlib.suppress(OSError):
        sys.stdout.flush()
    if not isinstance(error, DaError):
        error = DaError(error.message, error.hint)
    if sys.platform == "win32":  # its console shows colour codes as text until it is told not to
        import colorama

        colorama.just_fix_windows_console()
    print(
        error.render(colour=sys.stderr.isatty() and not os.environ.get("NO_COLOR")), file=sys.stderr
    )
