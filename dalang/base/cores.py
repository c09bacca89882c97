"""Spreading NumPy's or XLA's work over the processor's cores. Both let go of Python's lock."""

import concurrent.futures
import contextlib
import contextvars
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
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
    started = time.perf_counter()
    first, rest = list(map(work, items[:1])), items[1:]
    repaid = int(len(rest) * (time.perf_counter() - started) / _SECONDS_A_THREAD)
    return [*first, *on_threads(work, rest, min(repaid, usable_cores()))]


def on_threads(work: Callable[[Item], Result], items: Sequence[Item], most: int) -> list[Result]:
    """The same on at most so many threads, with no item done first."""
    results: Iterator[Result] = map(work, items)
    with contextlib.ExitStack() as stack:
        if (threads := min(len(items), most)) > 1:
            context = contextvars.copy_context()  # it holds NumPy's error settings
            with contextlib.suppress(RuntimeError):  # no pool starts once the main thread has ended
                pool = concurrent.futures.ThreadPoolExecutor(threads)
                stack.callback(pool.shutdown, cancel_futures=True)
                results = pool.map(lambda item: context.copy().run(work, item), items)
        return list(results)
