"""Running statistics and bounded steps: one odd sample does little, what keeps coming is learned.

All of it works in NumPy and in JAX, on data whose origin has been subtracted.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from dalang.nn.backend.arrays import Tensor, library
from dalang.nn.model.scaling import Scale

FAR = 6.0
"""Deviations. A sample counts as no further out than this, and beyond it takes a shorter step."""
LEAP = 8.0
"""The same for an input that leaps there. If over 1 sample in 8² does, the spread takes them in."""
FAR_TARGET = 30.0
"""The same for targets without protection, among which rare large ones must count in full."""
PULL = 4.0
"""Under protection, an error counts as at most this many usual errors."""
WINDOW = 1000
"""The samples that running statistics stand for."""
YOUNG = 32
"""Until it has moved this often, a feature's spread is also bounded by its typical step."""
WARM_UP = 256
"""The samples for which a new model's scaling simply equals its running statistics."""

FIRST_MOVES = 3  # a wild sample makes two
_ERROR_WINDOW, _LEAST_ERROR = 100, 1e-3
_FLOOR_GROWTH = 1 + 1e-4  # a sample; a passing jump has faded before the floor can follow it


class Running(NamedTuple):
    """What the latest samples say of each feature of an input or a target."""

    centre: Tensor
    spread: Tensor
    """Its deviation in the samples where it moves, so a rare flag's is not tiny."""
    floor: Tensor
    """The widest spread that it has kept up. A quiet spell does not narrow its scale below it."""
    last: Tensor
    moves: Tensor
    count: Tensor  # type: ignore[assignment]
    error: Tensor
    """The usual error of a target, in the network's units."""
    offset: Tensor
    """What the latest `fit` has added to a target's predictions, to get their mean right."""
    streak: Tensor
    """How many times in a row it has risen, or fallen if negative, as a clock does."""
    waited: Tensor
    """How many looks have found it wider, since one at which the model was lost on it."""
    absorbed: Tensor
    """The gain and the shift that rescaling has put into the weights, as two rows."""

    @staticmethod
    def of(centre: Tensor, spread: Any, moves: Any, count: Any, last: Any = None) -> "Running":
        def each(value: Any) -> Tensor:
            return np.full(np.shape(centre), value, np.float32)

        return Running(
            centre=each(centre),
            spread=each(spread),
            floor=each(spread),
            last=each(centre if last is None else last),
            moves=each(np.minimum(moves, WINDOW)),
            count=np.array(min(count, WINDOW), np.float32),
            error=each(1),
            offset=each(0),
            streak=each(0),
            waited=each(0),
            absorbed=np.stack([each(1), each(0)]),
        )

    def including(self, x: Tensor, real: Tensor | None, far: float, leap: float) -> "Running":
        """The statistics after one more sample, or after its `real` steps."""
        xp, values = x.__array_namespace__(), x.reshape(-1, self.centre.size)
        present = True if real is None else real.any()
        level = _mean(values, real)
        start = xp.where(present & (self.count == 0), level, self.last)
        self = self._replace(last=start, centre=xp.where(self.count == 0, start, self.centre))
        step = _mean(xp.abs(values - self.last), real)
        unit = xp.where(self.spread > 0, self.spread, 1)
        most = xp.clip(step / unit, far, leap)
        size = _mean(xp.minimum(abs(values - self.centre) / unit, most) ** 2, real)
        moved = (step > 0) | (size > 1)
        moves = xp.minimum(self.moves + moved, WINDOW)
        young, share = moves <= YOUNG, 1 / xp.maximum(moves, 1)
        # The first moves have nothing to be bounded by, so the next ones bound them in turn.
        first = (moves <= FIRST_MOVES) & (step > 0)
        earlier = xp.where(self.floor > 0, self.floor, step)
        # XLA works a power out one number at a time, but not an exponential.
        typical = earlier * xp.exp(share * xp.log(xp.minimum(step / earlier, FAR**2)))
        typical = xp.where(
            step > 0, xp.minimum(typical, xp.where(first, FAR * step, xp.inf)), self.floor
        )
        spread = xp.where(first, 0, self.spread * xp.sqrt(1 + moved * share * (size - 1)))
        spread = xp.where(young, xp.clip(spread, typical, FAR * typical), spread)
        count, reach = xp.minimum(self.count + present, WINDOW), far * spread
        pull = _mean(xp.clip(values - self.centre, -reach, reach), real)
        last = xp.where(present, level, self.last)
        median = xp.clip(
            last, xp.minimum(self.centre, self.last), xp.maximum(self.centre, self.last)
        )
        rise = xp.sign(last - self.last)
        centre = self.centre + pull / xp.maximum(count, 1)
        return self._replace(
            centre=xp.where(first, xp.clip(centre, median - step, median + step), centre),
            spread=spread,
            floor=xp.where(young, typical, xp.clip(spread, self.floor, self.floor * _FLOOR_GROWTH)),
            last=last,
            streak=xp.where(rise * self.streak < 0, 0, self.streak) + rise,
            moves=moves,
            count=count,
        )

    def erring(self, errors: Tensor, real: Tensor | None) -> "Running":
        """The statistics after a batch with these errors."""
        xp = errors.__array_namespace__()
        size = _mean(
            (errors.reshape(-1, self.error.size) / self.error).clip(-PULL, PULL) ** 2, real
        )
        error = self.error * xp.sqrt(1 + (size - 1) / _ERROR_WINDOW)
        error = error if real is None else xp.where(real.any(), error, self.error)
        return self._replace(error=xp.maximum(error, _LEAST_ERROR))

    def warming(self, scale: Scale, pace: Tensor | float) -> Scale:
        """Where nothing is worth keeping, the scale is simply these statistics.

        That is so for a new model, and for a clock, whose earlier values never come back. A model
        that learns at less than its full `pace` takes longer to give up on a clock.
        """
        xp = self.count.__array_namespace__()
        new = (self.count <= WARM_UP) | (xp.abs(self.streak) * pace > WARM_UP)
        return scale._replace(
            mean=xp.where(new, self.centre, scale.mean), std=xp.where(new, self.spread, scale.std)
        )


def nearness(x: Tensor, real: Tensor | None, mean: Tensor, std: Tensor) -> Tensor:
    """For each row, 1 unless it lies far out, and then ever less with its largest distance."""
    xp = library(x)
    distance = xp.abs(x - mean) / xp.where(std > 0, std, xp.inf)
    if real is not None:
        distance = xp.where(real.reshape(*real.shape, *[1] * (x.ndim - real.ndim)), distance, 0)
    reach = math.sqrt(FAR**2 + x[0].size - 1)  # among many values, one must be larger to matter
    return reach / xp.maximum(distance.reshape(len(x), -1).max(axis=1), reach)


def _mean(rows: Tensor, real: Tensor | None) -> Tensor:
    if real is None:
        return rows[0] if len(rows) == 1 else rows.mean(axis=0)
    xp = library(rows)
    real = real.reshape(-1, 1).repeat(len(rows) // real.size, axis=0)
    return xp.where(real, rows, 0).sum(axis=0) / xp.maximum(real.sum(), 1).astype(rows.dtype)
