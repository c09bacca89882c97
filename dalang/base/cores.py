"""Spreading NumPy's or XLA's work over the processor's cores. Both let go of Python's lock."""

import collections
import contextvars
import os
import sys
from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_ITEMS_A_THREAD = 3  # that repay its start


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def on_all_cores(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The work's result for each item, which should take about a millisecond.

    An error or Ctrl-C drops the items not yet begun.
    """
    threads = len(items) // _ITEMS_A_THREAD
    if threads < 2 or (helpers := min(usable_cores(), threads) - 1) < 1:
        return [work(item) for item in items]
    from concurrent.futures import ThreadPoolExecutor

    waiting, results = iter(range(len(items))), dict[int, Result]()

    # A task for each item would wake the caller as often, to compete with the workers.
    def take_turns() -> None:
        try:
            for index in waiting:
                results[index] = work(items[index])
        finally:
            collections.deque(waiting, maxlen=0)

    with ThreadPoolExecutor(helpers) as pool:
        # The context holds NumPy's error settings.
        others = [pool.submit(contextvars.copy_context().run, take_turns) for _ in range(helpers)]
        take_turns()
    for other in others:
        other.result()
    return [results[index] for index in range(len(items))]
