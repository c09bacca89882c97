"""Allocations: refusing those that cannot succeed, and keeping repeated ones cheap."""

import functools
import math
import os
from collections.abc import Iterable

import numpy as np

from dalang.base.errors import DalangError


@functools.cache
def _installed_bytes() -> float:
    # Windows has no sysconf, but it does not overcommit either: NumPy refuses there by itself.
    if not hasattr(os, "sysconf"):
        return math.inf
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


@functools.cache
def keep_freed_buffers() -> None:
    """Spare a loop the page faults of getting its large temporaries from the system on each turn.

    glibc keeps freed memory in proportion to the largest block that it has seen freed, up to 32 MB.
    This block is never touched, so it takes no memory itself.
    """
    np.empty(31 << 20, np.uint8)


def check_fits(shape: Iterable[float], what: str = "this array", item_bytes: int = 8) -> None:
    """Raise unless an array of this shape fits in the machine's memory."""
    needed = math.prod(map(float, shape)) * item_bytes
    if needed > _installed_bytes():
        raise DalangError(
            f"{what} needs {needed / 1e9:.6g} GB of memory, "
            f"but this machine has {_installed_bytes() / 1e9:.3g} GB"
        )
