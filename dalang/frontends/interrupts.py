"""Makes Ctrl-C land where it can do no harm and cannot be lost."""

import contextlib
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from types import FrameType

_RETRY_SECONDS = 0.02
_IMPORTER = "<frozen importlib._bootstrap>"


@contextlib.contextmanager
def dependable_interrupts() -> Iterator[None]:
    """Put Ctrl-C off for a moment in the two places where it goes wrong. For the main thread.

    In an import, it would leave half of JAX loaded for the rest of the session. In a callback of
    the garbage collector, where a busy JAX often is, Python would print it and carry on.
    """
    retries: list[threading.Timer] = []
    usual_hook = sys.unraisablehook

    def retry(number: int = signal.SIGINT) -> None:
        retries.append(threading.Timer(_RETRY_SECONDS, signal.raise_signal, [number]))
        retries[-1].start()

    def cancel_retries() -> None:
        while retries:
            retries.pop().cancel()

    def interrupt(number: int, frame: FrameType | None) -> None:
        if any(outer.f_code.co_filename == _IMPORTER for outer, _ in traceback.walk_stack(frame)):
            retry()
        else:
            cancel_retries()
            raise KeyboardInterrupt

    def on_lost_exception(lost: "sys.UnraisableHookArgs") -> None:
        if lost.exc_type is KeyboardInterrupt:
            retry()
        elif isinstance(lost.exc_value, SystemExit) and lost.exc_value.code == 128 + signal.SIGTERM:
            retry(signal.SIGTERM)  # which the `da` command turns into this exit
        else:
            usual_hook(lost)

    usual_handler = signal.signal(signal.SIGINT, interrupt)
    sys.unraisablehook = on_lost_exception
    try:
        yield
    finally:
        cancel_retries()
        signal.signal(signal.SIGINT, usual_handler)
        sys.unraisablehook = usual_hook
