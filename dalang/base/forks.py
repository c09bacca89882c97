"""What a forked process cannot use: it has its parent's memory, but none of its other threads.

A library that had started its threads would wait for them for ever, so its use is an error.
"""

import contextlib
import ctypes
import functools
import itertools
import os
import re
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from dalang.base.errors import DalangError

Item = TypeVar("Item")

_POLARS_THREAD = re.compile(r"polars-\d|async-executor|tokio-")
_running_at_fork: set[str] = set()
_lost: set[str] = set()
_forks_deep = 0  # quicker to ask than the process's id
_open_generators: weakref.WeakSet[Any] = weakref.WeakSet()


def is_lost(library: str) -> bool:
    return library in _lost


def require(library: str) -> None:
    """Call before a use of a library that has threads of its own."""
    if library in _lost:
        raise _inherited(f"{library} was already running")


def _inherited(state: str) -> DalangError:
    return DalangError(
        f"{state} when this process was forked, and cannot be used after a fork",
        'start processes with the "spawn" method, as multiprocessing.get_context("spawn") does',
    )


def in_child(work: Callable[[], object]) -> None:
    """Have this done in each process that is forked from here on."""
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=work)


def lock_for(library: str) -> "threading.RLock":
    """A lock around a library's use. A fork while another thread holds it loses the library."""
    lock = threading.RLock()
    in_child(lambda: lock.release() if lock.acquire(blocking=False) else _lost.add(library))
    return lock


def starts(library: str) -> Callable[[Callable[[], None]], Callable[[], None]]:
    """For a function to run once. Later calls cost next to nothing, yet `require` the library."""

    def decorate(start: Callable[[], None]) -> Callable[[], None]:
        lock = lock_for(library)

        @functools.cache
        @functools.wraps(start)
        def once() -> None:
            require(library)
            with lock:
                start()

        in_child(once.cache_clear)
        return once

    return decorate


def kept_to_this_process(items: Iterator[Item], name: str) -> Iterator[Item]:
    """The items of a generator that owns threads, or a place in an open file."""
    depth = _forks_deep
    _open_generators.add(items)

    def until_forked(items: Iterator[Item]) -> Iterator[Item]:
        if _forks_deep == depth:
            for item in items:
                yield item
                if _forks_deep != depth:
                    return

    def refuse() -> Any:  # at every try, where a generator would raise once and then seem empty
        if _forks_deep != depth:
            raise _inherited(f"{name} was already open")

    return itertools.chain(until_forked(items), iter(refuse, None))


def before_fork() -> None:
    """`import dalang` arranges this call, since the host may start either library by itself."""
    _running_at_fork.clear()
    # JAX has no public way to ask. Only importing it, as `load_model` does, starts no thread.
    bridge = sys.modules.get("jax._src.xla_bridge")
    with contextlib.suppress(AttributeError):  # not loaded, or only in part
        if bridge._backends or bridge._backend_lock.locked():  # type: ignore[union-attr]
            _running_at_fork.add("JAX")
    if "polars" in sys.modules and _may_have_polars_threads():
        _running_at_fork.add("Polars")


def _may_have_polars_threads() -> bool:
    """It starts them at its first query. Only Linux tells their names."""
    threads = [*Path("/proc/self/task").glob("*/comm")]
    for thread in threads:
        with contextlib.suppress(OSError):  # it has just ended
            if _POLARS_THREAD.match(thread.read_text(errors="replace")):
                return True
    return not threads


def _after_fork() -> None:
    global _forks_deep
    _forks_deep += 1
    _lost.update(_running_at_fork)
    for items in _open_generators:
        # Never freed, even as Python exits: closing it would wait for the parent's threads.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(items))


in_child(_after_fork)
