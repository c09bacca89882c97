"""Values that are absent: a gate's `none`, a missing target, and the steps that pad a sequence.

Only this file knows the number that marks them. It is finite, and so large that subtracting an
origin or narrowing it changes nothing, so it travels through batches, queues and replay like any
number, while NaN stays a fault. A lacking input whose size is not known yet has no values at all.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.base.wording import sizes
from dalang.nn.backend.arrays import Same, Tensor, library

_ABSENT = float(np.float32(-1.2345678e30))
UNSEEN = (0,)
"""The shape of a lacking input whose size is not known yet."""


def blank(shape: tuple[int, ...], dtype: type = np.float32) -> NDArray[Any]:
    """An array of absent values."""
    return np.full(shape, _ABSENT, dtype)


def erase(part: NDArray[Any]) -> None:
    part.fill(_ABSENT)


def without(values: Same, lacking: Same) -> Same:
    """The values, with those that are `lacking` made absent."""
    return library(values).where(lacking, _ABSENT, values)


def is_real(values: Tensor) -> Any:
    """For each value, whether it is there."""
    return values != _ABSENT


def present(batch: Tensor) -> Any:
    """For each sample, whether it has this input."""
    if 0 in batch.shape[1:]:
        return np.zeros(batch.shape[0], bool)
    first: Any = (slice(None), *[0] * (batch.ndim - 1))
    return is_real(batch[first])


def filled(items: Sequence[Any], shape: tuple[int, ...], title: str) -> NDArray[np.float64]:
    """Samples as one batch. Each None gets the shape of the others, or else `shape`."""
    shapes = list(dict.fromkeys(np.shape(item) for item in items if item is not None)) or [shape]
    if len(shapes) > 1:
        first, second = (sizes(each) or 1 for each in shapes[:2])
        raise DalangError(f"the samples of {title} differ in size: {first} and {second}")
    check_fits((len(items), *shapes[0]), title)
    batch = blank((len(items), *shapes[0]), float)
    for row, item in enumerate(items):
        if item is not None:
            batch[row] = item
    return batch
