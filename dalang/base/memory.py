"""Allocations: refusing those that cannot succeed, and keeping repeated ones cheap."""

import contextlib
import functools
import math
import os
import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from dalang.base.errors import DalangError

if sys.platform != "win32":
    import resource

_CONTAINER_CAP = Path("/sys/fs/cgroup/memory.max")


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
