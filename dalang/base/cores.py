"""Spreading NumPy's or XLA's work over the processor's cores. Both let go of Python's lock."""

import collections
import contextlib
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
    started = time.perf_counter()
    first, rest = list(map(work, items[:1])), items[1:]
    repaid = int(len(rest) * (time.perf_counter() - started) / _SECONDS_A_THREAD)
    return [*first, *on_threads(work, rest, min(repaid, usable_cores()))]


def on_threads(work: Callable[[Item], Result], items: Sequence[Item], most: int) -> list[Result]:
    """The same on at most so many threads, the caller's among them, with no item done first."""
    waiting = collections.deque(enumerate(items))
    results: dict[int, Result] = {}
    errors: dict[int, BaseException] = {}

    def drain() -> None:
        with contextlib.suppress(IndexError):
            while True:
                index, item = waiting.popleft()
                try:
                    results[index] = work(item)
                except BaseException as error:
                    waiting.clear()
                    errors[index] = error

    helpers = []
    try:
        with contextlib.suppress(RuntimeError):  # none may start once the main thread has ended
            for _ in range(min(len(items), most) - 1):
                context = contextvars.copy_context()  # it holds NumPy's error settings
                (helper := threading.Thread(target=context.run, args=[drain])).start()
                helpers.append(helper)
        drain()
    finally:
        waiting.clear()
        for helper in helpers:
            helper.join()
    if errors:
        raise errors[min(errors)]
    return [results[index] for index in range(len(items))]
