"""Making threads take Python's lock in short turns, while one of them has much Python to run."""

import contextlib
import sys
import threading
from collections.abc import Iterator

_SHORT = 0.00005  # seconds, where Python's own turns last 0.005

_LOCK = threading.Lock()
_USUAL: list[float] = []  # the interval that each of those who are inside found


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
