"""Standardising inputs and targets, by the last axis.

It takes two steps. A 64-bit origin is subtracted before the data is narrowed to 32 bits, so that
large, close values such as timestamps stay distinct. The compiled program does the rest.
"""

from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from dalang.nn.backend.arrays import Same, Tensor, library

_NO_LIMIT = np.finfo(np.float32).max


class Scale(NamedTuple):
    """The units in which the layers see data whose origin has been subtracted."""

    mean: Tensor
    std: Tensor
    """0 for a feature that has never varied, which then has no effect."""
    limit: Tensor
    """As good as infinite, unless an earlier release trained the model on clipped inputs."""
    count: Tensor  # type: ignore[assignment]
    origin: Tensor
    """Rounded, for a loss function that wants the target's own units."""

    def standardise(self, x: Tensor) -> Tensor:
        xp = library(x)
        return (x - self.mean) / xp.where(self.std > 0, self.std, xp.inf)

    def standardise_input(self, x: Tensor, real: Tensor | None) -> Tensor:
        """Steps that are not `real` become zeros."""
        xp = library(x)
        standard = xp.clip(self.standardise(x), -self.limit, self.limit)
        return standard if real is None else xp.where(real[..., None], standard, 0)

    def spread_like(self, other: "Scale") -> "Scale":
        """These units, for as many features as the other has."""
        return Scale(*(own + 0 * like for own, like in zip(self, other, strict=True)))

    def restore(self, standard: Same) -> Same:
        return cast(Same, standard * self.std + self.mean)


def scale_at(origin: NDArray[np.float64], mean: Any, std: Any, count: Any) -> Scale:
    def each(value: Any) -> NDArray[np.float32]:
        return np.full(origin.shape, value, np.float32)

    return Scale(each(mean), each(std), each(_NO_LIMIT), np.array(count, np.float32), each(origin))


def blank(*, target: bool) -> Scale:
    """Before any data: inputs pass as they are, and every prediction is 0."""
    return scale_at(np.zeros(1), 0, 0 if target else 1, 0)
