"""Spreading NumPy's or XLA's work over the processor's cores. Both let go of Python's lock."""

import collections
import contextvars
import os
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_SECONDS_A_THREAD = 0.002  # of work, to repay its start


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def on_all_cores(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The work's result for each item. The first is done alone, on the caller's thread.

    An error or Ctrl-C drops the items not yet begun.
    """
    if len(items) < 3:
        return [work(item) for item in items]
    started, left = time.perf_counter(), len(items) - 1
    results = {0: work(items[0])}
    repaid = int(left * (time.perf_counter() - started) / _SECONDS_A_THREAD)
    if (helpers := min(usable_cores(), left, repaid) - 1) < 1:
        return [results[0], *map(work, items[1:])]
    waiting, errors = iter(range(1, len(items))), list[BaseException]()

    def take_turns() -> None:
        try:
            for index in waiting:
                results[index] = work(items[index])
        except BaseException as error:
            errors.append(error)
            collections.deque(waiting, maxlen=0)

    # Not an executor, which refuses work once a host's main thread has ended. The context holds
    # NumPy's error settings.
    contexts = [contextvars.copy_context() for _ in range(helpers)]
    threads = [threading.Thread(target=context.run, args=[take_turns]) for context in contexts]
    try:
        for thread in threads:
            thread.start()
        take_turns()
    finally:
        collections.deque(waiting, maxlen=0)
    for thread in threads:
        thread.join()
    if errors:
        raise errors[0]
    return [results[index] for index in range(len(items))]
