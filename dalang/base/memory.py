"""Allocations: refusing those that cannot succeed, and keeping repeated ones cheap."""

import contextlib
import ctypes
import functools
import itertools
import math
import mmap
import os
import re
import sys
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from dalang.base.errors import DalangError

if sys.platform != "win32":
    import resource

_CONTAINER_CAP = Path("/sys/fs/cgroup/memory.max")
_MAPPINGS = Path("/proc/self/maps")
_NEVER_KEPT = 32 << 20  # bytes from which glibc gives a freed block straight back to the system
_WAITS = (0.001, 0.004, 0.016, 0.064)  # seconds before each look for new blocks


@functools.cache
def _installed_bytes() -> float:
    """The machine's memory, or less under a container's or `ulimit`'s cap."""
    if sys.platform == "win32":  # it does not overcommit, so NumPy refuses there by itself
        return math.inf
    caps = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    with contextlib.suppress(OSError, ValueError):  # the file says "max" if there is no cap
        caps.append(int(_CONTAINER_CAP.read_bytes()))
    installed = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return min([installed, *(cap for cap in caps if cap != resource.RLIM_INFINITY)])


@functools.cache
def keep_freed_buffers() -> None:
    """Spare a loop the page faults of getting its large temporaries from the system on each turn.

    glibc keeps freed memory in proportion to the largest block that it has seen freed, up to 32 MB.
    This block is never touched, so it takes no memory itself.
    """
    np.empty(31 << 20, np.uint8)


@contextlib.contextmanager
def huge_pages(expected_bytes: int) -> Iterator[None]:
    """Have Linux page in the large blocks that a call starts by taking, 2 MB at a time, not 4 KB.

    NumPy asks this for its arrays. XLA does not, so a thread looks out for its blocks. The advice
    ends with each block, whereas a change to glibc's settings could not be wholly undone.
    """
    if sys.platform != "linux" or expected_bytes < _NEVER_KEPT or not _MAPPINGS.exists():
        yield
        return
    ends = [0, *itertools.chain(*_plain_memory()), sys.maxsize]
    gaps = _large(zip(ends[::2], ends[1::2], strict=True))  # Linux merges new blocks with old ones
    over, madvise = threading.Event(), ctypes.CDLL(None).madvise

    def advise() -> None:
        for wait in _WAITS:
            if over.wait(wait):
                return
            pairs = itertools.product(_large(_plain_memory()), gaps)
            for start, stop in _large((max(a, c), min(b, d)) for (a, b), (c, d) in pairs):
                madvise(*map(ctypes.c_size_t, (start, stop - start)), mmap.MADV_HUGEPAGE)

    (watcher := threading.Thread(target=advise, daemon=True)).start()
    try:
        yield
    finally:
        over.set()
        watcher.join()


def _plain_memory() -> list[tuple[int, int]]:
    """The ranges of addresses that are private and writable, and have no file or name."""
    found = re.findall(rb"\n(\w+)-(\w+) rw-p 0+ 00:00 0 *(?=\n)", _MAPPINGS.read_bytes())
    return [(int(start, 16), int(stop, 16)) for start, stop in found]


def _large(ranges: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    return [(start, stop) for start, stop in ranges if stop - start >= _NEVER_KEPT]


def check_fits(shape: Iterable[float], what: str = "this array", item_bytes: int = 8) -> None:
    """Raise unless an array of this shape fits in the memory that this process may use."""
    try:
        needed = math.prod(map(float, shape)) * item_bytes
    except OverflowError:  # an int beyond any float
        needed = math.inf
    if needed > _installed_bytes():
        raise DalangError(
            f"{what} needs {needed / 1e9:.6g} GB of memory, "
            f"but this process may use {_installed_bytes() / 1e9:.3g} GB"
        )
