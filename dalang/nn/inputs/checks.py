"""Finding the values in a model's data that its compiled program could not refuse."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dalang.base.cores import on_all_cores
from dalang.base.errors import DalangError
from dalang.base.wording import listing
from dalang.nn.layers.core.base import MASK_VALUES
from dalang.nn.layers.sequence.embedding import is_index

LARGEST = float(np.finfo(np.float32).max) / 2  # a difference of two values must fit too
_FEW = 1 << 12  # values; for more, `vdot` wakes threads
_BLOCK = 1 << 20  # values that one core checks at a time


def as_numbers(x: NDArray[Any], title: str) -> NDArray[np.float64]:
    x = np.asarray(x)
    if x.dtype.kind not in "fiub":
        raise DalangError(f"{title} must hold numbers")
    return x.astype(np.float64, copy=False)


def check_finite(x: NDArray[np.float64], title: str) -> None:
    if not x.size or all(on_all_cores(is_in_range, _blocks(x))):
        return
    value, at = first_fault(x, (x > -LARGEST) & (x < LARGEST))
    if np.isfinite(value):
        raise DalangError(f"{title} has {value:g}{at}, which is too large for a 32-bit network")
    raise DalangError(
        f"{title} has {'NaN' if np.isnan(value) else 'Inf' if value > 0 else '-Inf'}{at}",
        "leave such rows out, or fill the missing values, as in where(isnan(X), 0, X)",
    )


def is_in_range(x: NDArray[np.float64]) -> bool:
    # The first test is the quicker for one sample, but a large value or an absent input fails it.
    quick = x.size <= _FEW and np.vdot(x, x) < LARGEST
    return bool(quick or (x.min() > -LARGEST and x.max() < LARGEST))


def _blocks(x: NDArray[np.float64]) -> list[NDArray[np.float64]]:
    return [x] if x.size <= _BLOCK else np.array_split(x, min(len(x), 1 + x.size // _BLOCK))


def first_fault(x: NDArray[np.float64], sound: NDArray[np.bool_]) -> tuple[float, str]:
    """A batch's first value that is not sound, and its place, as in " at row 3, column 1"."""
    first = np.argmin(sound)
    row, *rest = np.unravel_index(first, x.shape)
    place = [f"row {row}"] if len(x) > 1 else []
    if x[0].size > 1:
        place.append(
            f"column {rest[0]}" if len(rest) == 1 else f"position {listing(map(str, rest))}"
        )
    return float(x.flat[first]), f" at {', '.join(place)}" if place else ""


def are_indices(x: NDArray[np.float64], count: float | None) -> bool:
    """Whether an input holds what its `Network.index_counts` asks for."""
    if count is None or count == math.inf:
        return True
    return all(is_index(block, count).all() for block in _blocks(x))


def bad_index(x: NDArray[np.float64], count: int, title: str) -> DalangError:
    value, at = first_fault(x, is_index(x, count))
    hint = "index_of(unique(tokens), tokens) numbers tokens from 0"
    if count == MASK_VALUES:
        return DalangError(f"{title} has {value:.15g}{at}, but it may hold only 0 and 1")
    if value.is_integer() and value >= count:
        hint = f"indices start at 0, so these need embedding_layer({math.floor(x.max()) + 1}, …)"
    return DalangError(
        f"{title} has {value:.15g}{at}, "
        f"but its embedding takes whole numbers from 0 to {count - 1}",
        hint,
    )
