"""The statistics of a `fit`'s rows, by the last axis, worked out in 64 bits and little memory."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dalang.base.splits import Rows
from dalang.nn.model.influence import FAR, FAR_TARGET, YOUNG

Values = NDArray[np.float64]
Whole = Callable[[], Iterable[tuple[Values, Rows]]]
"""Goes through all the data, where the rows at hand are only a sample of it."""

_BLOCK = 1 << 16  # elements, which stay in the processor's cache
_WIDE = 48  # features; NumPy is slow along a shorter row
_PROBED, _MOST_PROBED = 4000, 1 << 20  # values of each feature, and of all together
_MOST, _BULK = 0.9, 0.98  # of the values
_HALF = 0.6745  # deviations hold half of a normal distribution
_RARE = 0.1  # a feature that leaves its usual value in fewer rows than this is sparse
_LEAST_CODE = 99
_CODE = re.compile(r"-?99+(\.9+)?|-?3276[78]|65535")


class Measured(NamedTuple):
    mean: Values
    std: Values
    usual: Values
    typical: Values
    """How far half of the other values lie from the usual one, as a normal deviation."""
    bulk: Values
    """How far nearly all of them do."""
    moves: Values
    """How many values differ from the usual one."""
    seen: int
    extremes: Values
    """The lowest and the highest values, as two rows."""


def width(batch: Values) -> int:
    return batch.shape[-1] if batch.ndim > 1 else 1


def measure(data: Values, rows: Rows, *, believed: bool, whole: Whole | None = None) -> Measured:
    """Unless values are `believed`, those far outside the bulk are left out of the statistics."""
    ordered, seen = _probe(data, rows), 0
    usual = ordered[len(ordered) // 2]
    distances = np.sort(np.where(ordered == usual, np.inf, abs(ordered - usual)), axis=0)
    moving = np.maximum(np.isfinite(distances).sum(axis=0) - 1, 0)
    ranks = np.outer([0.5, _MOST, _BULK], moving).astype(int)
    half, most, bulk = np.take_along_axis(distances, ranks, axis=0)
    left_out, total, squares, moves, low, high = np.zeros((6, width(data)))
    for given in _all_blocks(data, rows, whole):
        seen += len(given)
        block = np.subtract(given, usual, order="F" if len(usual) < _WIDE else "C")
        low, high = np.minimum(low, block.min(axis=0)), np.maximum(high, block.max(axis=0))
        moves += (block != 0).sum(axis=0, dtype=np.int32)
        if not believed and (np.maximum(high, -low) > FAR * bulk).any():
            block[far := abs(block) > FAR * bulk] = 0
            left_out += far.sum(axis=0)
        total += block.sum(axis=0)
        squares += np.einsum("ij,ij->j", block, block)
    count = seen - left_out
    std = np.sqrt(np.maximum(squares / count - (total / count) ** 2, 0))
    # A feature that hardly ever moves has a tiny deviation, which would blow up its rare values.
    sparse = (moves < _RARE * seen) & (not believed)
    std = np.where(sparse, np.maximum(std, np.minimum(most, np.maximum(high, -low))), std)
    std[std < np.finfo(np.float32).tiny] = 0
    typical, extremes = np.minimum(std, half / _HALF), usual + np.stack([low, high])
    return Measured(usual + total / count, std, usual, typical, bulk, moves, seen, extremes)


def may_have_codes(data: Values) -> bool:
    return bool(max(data.max(), -data.min()) >= _LEAST_CODE)


def suspects(
    data: Values, rows: Rows, found: Measured, whole: Whole | None = None
) -> Iterator[tuple[int, float, int]]:
    """Each feature whose lowest or highest value may be a mistake: the value, and its count.

    It lies very far out; or it is spelt like a code for missing, and stands apart from the others.
    """
    far = abs(found.extremes - found.usual) > FAR_TARGET * found.bulk
    far &= found.moves > YOUNG
    for end, feature in zip(*np.nonzero(far | (abs(found.extremes) >= _LEAST_CODE)), strict=True):
        if far[end, feature] or _CODE.fullmatch(f"{found.extremes[end, feature]:.10g}"):
            sign, ends, count = 1 if end else -1, np.zeros(0), 0
            for block in _all_blocks(data, rows, whole):  # for the lowest, and the two highest
                values, top = sign * block[:, feature], ends.max(initial=-np.inf)
                value = max(top, values.max())
                count = count * (value == top) + int((values == value).sum())
                others = (values := np.append(values, ends))[values != value]
                ends = np.append([others.min(), others.max()] if others.size else [], value)
            if ends.size > 1 and (far[end, feature] or ends[2] - ends[1] > ends[1] - ends[0]):
                yield int(feature), float(sign * ends[2]), int(count)


def _all_blocks(data: Values, rows: Rows, whole: Whole | None) -> Iterator[Values]:
    return (block for part in (whole() if whole else [(data, rows)]) for block in _blocks(*part))


def _blocks(data: Values, rows: Rows) -> Iterator[Values]:
    """The rows, which are in order, a few at a time. A block may be a view of the data."""
    size = max(1, _BLOCK // data[0].size)
    for start in range(0, len(rows), size):
        some = rows[start : start + size]
        unbroken = some[-1] - some[0] == len(some) - 1
        yield (data[some[0] : some[-1] + 1] if unbroken else data[some]).reshape(-1, width(data))


def _probe(data: Values, rows: Rows) -> Values:
    """A sample of each feature's values from all over these rows, sorted."""
    steps = data[0].size // width(data)
    places = np.arange(min(len(rows) * steps, _PROBED, max(32, _MOST_PROBED // width(data))))
    if len(places) < len(rows) * steps:  # an irrational stride cannot fall in with a period
        places = (places * 0.6180339887 % 1 * len(rows) * steps).astype(np.intp)
    row, step = np.divmod(places, steps)
    within = np.unravel_index(step, data.shape[1:-1]) if data.ndim > 2 else ()
    return np.sort(data[(rows[row], *within)].reshape(len(row), -1), axis=0)
