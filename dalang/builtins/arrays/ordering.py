"""The order that sorts an array, with equal elements kept as they came."""

from typing import Any

import numpy as np

_WORTH_MENDING = 2000  # elements along the axis


def stable_order(keys: Any, axis: int = -1) -> Any:
    """`np.argsort(keys, axis, stable=True)`.

    NumPy vectorises only its unstable sort, which is quicker even with its ties put right.
    """
    count = keys.shape[axis]
    if count < _WORTH_MENDING or keys.dtype == bool:
        return keys.argsort(axis, stable=True)
    keys = keys.swapaxes(axis, -1)
    order = keys.argsort()
    ranked = keys.take(order) if keys.ndim == 1 else np.take_along_axis(keys, order, -1)
    before, after = ranked[..., :-1], ranked[..., 1:]
    rises = (before != after) & (before == before)  # NaNs come last, as one run of ties
    if not rises.all():
        # Each index goes in the low bits of a number whose high bits count the runs before it.
        bits = count.bit_length()
        runs = rises.cumsum(-1)
        runs <<= bits
        order[..., 1:] |= runs
        order.sort()
        order &= (1 << bits) - 1
    return np.ascontiguousarray(order.swapaxes(axis, -1))
