"""Spreading NumPy's or XLA's work over the processor's cores. Both let go of Python's lock."""

import contextvars
import os
import sys
from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_FEWEST_ITEMS = 12  # that repay the start of the threads


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def on_all_cores(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The work's result for each item, which should take about a millisecond.

    An error or Ctrl-C drops the items not yet begun.
    """
    if len(items) < _FEWEST_ITEMS:
        return [work(item) for item in items]
    from concurrent.futures import ThreadPoolExecutor

    context = contextvars.copy_context()  # it holds NumPy's error settings
    pool = ThreadPoolExecutor(min(usable_cores(), len(items)))
    try:
        return list(pool.map(lambda item: context.copy().run(work, item), items))
    finally:
        pool.shutdown(cancel_futures=True)
