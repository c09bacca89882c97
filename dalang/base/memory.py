"""Refusing an allocation that cannot succeed, before the system starts to swap."""

import functools
import math
import os
from collections.abc import Iterable

from dalang.base.errors import DalangError


@functools.cache
def _installed_bytes() -> float:
    # Windows has no sysconf, but it does not overcommit either: NumPy refuses there by itself.
    if not hasattr(os, "sysconf"):
        return math.inf
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def check_fits(shape: Iterable[float], what: str = "this array", item_bytes: int = 8) -> None:
    """Raise unless an array of this shape fits in the machine's memory."""
    needed = math.prod(map(float, shape)) * item_bytes
    if needed > _installed_bytes():
        raise DalangError(
            f"{what} needs {needed / 1e9:.6g} GB of memory, "
            f"but this machine has {_installed_bytes() / 1e9:.3g} GB"
        )
