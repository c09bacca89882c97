"""The one cache of compiled programs, which is bounded however many models and shapes a run meets.

A program that is evicted loses its machine code, whoever still refers to it, and is compiled again
at its next call. So a call needs no bookkeeping, and it is the oldest that go first.
"""

import contextlib
import functools
import itertools
import threading
import weakref
from collections import Counter
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from jax._src.util import clear_all_caches

MOST = 128
# Linux allows a process 65,530 memory mappings, and one large program takes thousands.
_MOST_MAPPINGS, _FEWEST = 16_000, 16
_SWEEP_EVERY = 32  # programs

_LOCK, _ADMITTED = threading.RLock(), itertools.count(1)
_COMPILED: Counter[Any] = Counter()  # each program, oldest first, and for how many shapes
_HELD: weakref.WeakKeyDictionary[object, set[Any]] = weakref.WeakKeyDictionary()
_ASKED: ContextVar[set[Any]] = ContextVar("asked")


def shared(make: Callable[..., Any]) -> Callable[..., Callable[..., Any]]:
    """Equal arguments give the same program, for as long as the cache or anything else has it."""
    made: weakref.WeakValueDictionary[Any, Any] = weakref.WeakValueDictionary()

    @functools.wraps(make)
    def find(*key: Any) -> Any:
        program = made.get(key) or made.setdefault(key, make(*key))
        _ASKED.get(set()).add(program)
        return program

    return find


@contextlib.contextmanager
def held_by(owner: object) -> Iterator[None]:
    """No `shared` program that is asked for meanwhile is evicted for as long as `owner` exists."""
    with _LOCK:
        outside = _ASKED.set(_HELD.setdefault(owner, set()))
    try:
        yield
    finally:
        _ASKED.reset(outside)


def admit(program: Any) -> None:
    """Make room for a program that is about to be compiled, and count it."""
    with _LOCK:
        held = set().union(*_HELD.values())
        others = [each for each in _COMPILED if each not in held]
        while _is_full(sum(_COMPILED[each] for each in others)):
            evict(others.pop(0))
        _COMPILED[program] += 1
    # JAX keeps megabytes of traces for each shape, for ever. Its public `clear_caches` would also
    # take the machine code of the programs that are to stay.
    if next(_ADMITTED) % _SWEEP_EVERY == 0:
        clear_all_caches()


def evict(program: Any) -> None:
    with _LOCK:
        del _COMPILED[program]
    program.clear_cache()


def _is_full(count: int) -> bool:
    maps = Path("/proc/self/maps")
    crowded = count > _FEWEST and maps.exists() and maps.read_bytes().count(b"\n") > _MOST_MAPPINGS
    return crowded or count >= MOST
