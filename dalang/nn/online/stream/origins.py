"""Moving the origins from which a stream's values are measured, so that 32 bits can hold them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dalang.nn.layers.core.marker import is_real

_FAR = 1024  # spreads; beyond that, 32 bits start to blur a column's values
LARGEST_ORIGIN = 1e20  # subtracting more would change the marker of a missing value


def shift_to(x: Any, origin: Any, centre: Any, spread: Any, is_new: Any) -> NDArray[np.float64]:
    """What takes the origin to `x` in each column that is new, or lies far from it; else 0."""
    together_and_far = abs(centre) > _FAR * (abs(x - origin - centre) + spread)
    return np.where((is_new | together_and_far) & (abs(x) < LARGEST_ORIGIN), x - origin, 0)


def less(values: Any, shift: Any) -> Any:
    """Values as they are measured from an origin that lies so much further on."""
    return np.where(is_real(values), values - np.float64(shift), values).astype(np.float32)
