"""Standardising inputs and targets, by the last axis.

It takes two steps. A 64-bit origin is subtracted before the data is narrowed to 32 bits, so that
large, close values such as timestamps stay distinct. The compiled program does the rest, which
lets it keep the statistics running.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dalang.nn.blocks import blocks, probe, quick_order, width
from dalang.nn.runtime import Tensor
from dalang.nn.wild import Fence

_FAR = 1e6  # standard deviations: no limit on real data, yet safe to square in 32 bits
_RUNNING_LIMIT = 6.0  # a few samples say little of how far a feature may go
_RUNNING_WINDOW = 100_000  # samples; a smaller share than one of these is lost in 32 bits
_RARE = 0.1  # a feature that leaves its usual value in fewer rows than this is sparse
_SPARSE_PEAK, _SPARSE_LIMIT, _CONSTANT_LIMIT = 2.0, 3.0, 1.0
_WILD_LIMIT = 6.0
FAMILIAR = 30.0
"""Standard deviations within which no value is wild, once the statistics are fixed."""


class Scale(NamedTuple):
    """32-bit statistics of data whose origin has been subtracted."""

    mean: Tensor
    std: Tensor
    limit: Tensor
    """No standardised input is larger than this."""
    count: Tensor
    origin: Tensor
    """Rounded, for a loss function that wants the target's own units."""

    @property
    def varies(self) -> Tensor:
        """For each feature of an input, whether it has been seen to change."""
        return (self.std > 0) & (self.limit != _CONSTANT_LIMIT)

    def standardise(self, x: Tensor) -> Tensor:
        xp = x.__array_namespace__()
        return (x - self.mean) / xp.where(self.std > 0, self.std, xp.inf)

    def standardise_input(self, x: Tensor, real: Tensor | None) -> Tensor:
        """Steps that are not `real` become zeros."""
        xp = x.__array_namespace__()
        standard = xp.clip(self.standardise(x), -self.limit, self.limit)
        return standard if real is None else xp.where(real[..., None], standard, 0)

    def restore(self, standard: Tensor) -> Tensor:
        return standard * self.std + self.mean

    def including(self, x: Tensor, real: Tensor | None = None) -> "Scale":
        """The statistics after one more sample (Welford's update), or after its `real` steps."""
        if not x.size:
            return self
        xp = x.__array_namespace__()
        values = x.reshape(-1, self.mean.size)
        counts: Tensor = 1
        if real is not None:
            # Statistics that have yet to start have one feature, whatever the sample has.
            real = real.reshape(-1, 1).repeat(len(values) // real.size, axis=0)
            values, counts = xp.where(real, values, self.mean), real.any()

        def average(terms: Tensor) -> Tensor:
            if real is None:
                return terms.mean(axis=0)
            return xp.where(real, terms, 0).sum(axis=0) / xp.maximum(real.sum(), 1)

        count = xp.minimum(self.count + counts, _RUNNING_WINDOW)
        share = 1 / count if real is None else counts / xp.maximum(count, 1)
        centre = average(values)
        step = centre - self.mean
        # Sizes are divided by the largest of them before they are squared, lest they overflow.
        unit = xp.maximum(xp.maximum(self.std, abs(values - self.mean).max(axis=0)), 1e-30)
        between = (self.std / unit) ** 2 + share * (step / unit) ** 2
        within = average(((values - centre) / unit) ** 2)
        std = unit * xp.sqrt((1 - share) * between + share * within)
        return self._replace(mean=self.mean + share * step, std=std, count=count)


def _scale(std: Any, limit: Any, count: int, origin: NDArray[np.float64]) -> Scale:
    def each(value: Any) -> NDArray[np.float32]:
        return np.full(origin.shape, value, np.float32)

    return Scale(each(0), each(std), each(limit), np.array(count, np.float32), each(origin))


def blank(*, target: bool) -> Scale:
    """Before any data: inputs pass as they are, and every prediction is 0."""
    return _scale(0 if target else 1, _FAR, 0, np.zeros(1))


def start_running(sample: NDArray[np.float64]) -> tuple[NDArray[np.float64], Scale]:
    """The origin that a stream's first sample sets, and statistics that are yet to include it."""
    origin = sample.reshape(-1, width(sample)).mean(axis=0)
    return origin, _scale(0, _RUNNING_LIMIT, 0, origin)


def measure(
    data: NDArray[np.float64],
    rows: NDArray[np.intp],
    *,
    target: bool,
    rebuilt: bool = False,
    fence: Fence | None = None,
) -> tuple[NDArray[np.float64], Scale]:
    """The origin and the lasting statistics of some rows, without the values beyond a `fence`.

    A target that is `rebuilt` is the model's own input.
    """
    ordered = probe(data, rows)
    usual, seen = ordered[len(ordered) // 2], len(rows) * data[0].size // width(data)
    left_out, total, squares, unusual, peak = np.zeros((5, width(data)))
    for given in blocks(data, rows):
        block = np.subtract(given, usual, order=quick_order(given))
        if fence:
            block[wild := fence.beyond(given)] = 0
            left_out += wild.sum(axis=0)
        total += block.sum(axis=0)
        squares += np.einsum("ij,ij->j", block, block)
        unusual += (block != 0).sum(axis=0, dtype=np.int32)
        peak = np.maximum(peak, np.abs(block, out=block).max(axis=0))
    count = seen - left_out
    origin = usual + total / count
    std = np.sqrt(np.maximum(squares / count - (total / count) ** 2, 0))
    constant = std.astype(np.float32) < np.finfo(np.float32).tiny
    # A feature that hardly ever moves has a tiny deviation, which would blow up its rare values.
    sparse = (unusual < _RARE * count) & (rebuilt or not target)
    std = np.where(sparse, np.maximum(std, peak / _SPARSE_PEAK), std)
    if target:  # the error in a constant one must not dwarf the others, whatever their unit
        least = std[~constant].min(initial=1.0)
        return origin, _scale(np.where(constant, least, std), _FAR, seen, origin)
    limit = np.select([constant, sparse], [_CONSTANT_LIMIT, _SPARSE_LIMIT], _FAR)
    return origin, _scale(np.where(constant, 1, std), limit, seen, origin)


def limited(scale: Scale, origin: NDArray[np.float64], fence: Fence, *, first: bool) -> Scale:
    """An input's scale under which wild values lie just beyond the others.

    Unless this is the `first` data, the others may not show how far the feature rightly goes.
    """
    reach = (abs(fence.centre - origin - scale.mean) + fence.reach) / np.maximum(scale.std, 1e-30)
    limit = np.minimum(scale.limit, np.maximum(reach, _WILD_LIMIT if first else FAMILIAR))
    return scale._replace(limit=limit.astype(np.float32))
