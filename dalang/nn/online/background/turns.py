"""Keeping a thread that has much Python to run from holding up the others."""

import contextlib
import gc
import os
import sys
import threading
from collections.abc import Iterator

_SHORT = 0.00005  # seconds, where Python's own turns last 0.005

_LOCK = threading.Lock()
_USUAL: list[float] = []  # the interval that each of those who are inside found
_THRESHOLDS: list[tuple[int, int, int]] = []  # likewise, the garbage collector's
_NEVER = 1 << 30


def give_way() -> None:
    """From now on, this thread does not take a core from another when it wakes.

    Linux often wakes it on its caller's core, and the caller would wait there for milliseconds.
    Unlike with `nice`, its share of a busy machine stays the same.
    """
    if sys.platform == "linux":
        with contextlib.suppress(OSError):  # a sandbox may forbid it
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


@contextlib.contextmanager
def short_turns() -> Iterator[None]:
    """The interval belongs to the whole process, so the last to leave puts the first one back."""
    with _LOCK:
        _USUAL.append(sys.getswitchinterval())
        sys.setswitchinterval(min(_SHORT, *_USUAL))
    try:
        yield
    finally:
        with _LOCK:
            # It is kept in whole microseconds, rounded down.
            sys.setswitchinterval(_USUAL.pop() + 1e-7)


@contextlib.contextmanager
def no_full_collection() -> Iterator[None]:
    """For tracing, whose many objects would have all garbage collected while every thread waits.

    So that this is not merely put off, what exists by the end is exempt until `gc.unfreeze`.
    """
    with _LOCK:
        _THRESHOLDS.append(gc.get_threshold())
        gc.set_threshold(*_THRESHOLDS[-1][:2], _NEVER)
    try:
        yield
    finally:
        with _LOCK:
            gc.freeze()
            gc.set_threshold(*_THRESHOLDS.pop())
