"""The piecewise-linear embedding of numbers (Gorishniy et al. 2022)."""

from statistics import NormalDist
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from dalang.base.memory import check_fits
from dalang.nn.backend.arrays import Either, library
from dalang.nn.layers.core.base import Layer, Mode, Shape, Tree, require_width

_STRAIGHT = 3.0  # deviations, beyond which a number grows as its logarithm does


class Bins(Layer):
    """Tells of each of its first `count` inputs how far it has come through each of its bins.

    It gives those shares, then the same inputs with shortened tails, then the others.
    """

    kind = "bins"
    keeps_steps = True

    in_dim: int
    count: int
    bins: int = 16

    @property
    def sources(self) -> NDArray[np.intp]:
        """For each output, the input that it comes from."""
        return np.append(np.arange(self.count).repeat(self.bins), np.arange(self.in_dim))

    def init_stats(self) -> Tree:
        """Bins that hold equal shares of a standard normal number."""
        check_fits((self.count * self.bins + self.in_dim,), "this bins layer")
        shares = np.linspace(0.001, 0.999, self.bins + 1)
        edges = _shortened(np.array([NormalDist().inv_cdf(share) for share in shares]))
        each = {"start": edges[:-1], "slope": 1 / np.diff(edges), "mean": 1 - shares[1:]}
        size = (self.count, self.bins)
        stats = {name: np.broadcast_to(row, size) for name, row in each.items()}
        return {"factor": np.ones(self.in_dim), **stats}

    def measured(self, rows: NDArray[np.float64], units: NDArray[np.float64]) -> Tree:
        """Its statistics for centred rows like these, whose inputs come in these units."""
        factor = np.divide(1, units, out=np.zeros(self.in_dim), where=units > 1e-30)
        start, slope, mean = np.zeros((3, self.count, self.bins))
        for index in range(self.count):
            values = _shortened(rows[:, index] * factor[index])
            edges = _edges(values, self.bins)
            used = index, slice(len(edges) - 1)
            start[used], slope[used] = edges[:-1], 1 / np.diff(edges)
            mean[index] = _shares(values[:, None], start[index], slope[index]).mean(axis=0)
        return {"factor": factor, "start": start, "slope": slope, "mean": mean}

    def out_shape(self, *shapes: Shape) -> Shape:
        shape = require_width(f"bins_layer({{}}, {self.count})", self.in_dim, *shapes)
        return (*shape[:-1], self.in_dim + self.count * self.bins)

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        x = inputs[0] * stats["factor"]
        if not self.count:
            return x, stats
        numbers = _shortened(x[..., : self.count])
        shares = _shares(numbers[..., None], stats["start"], stats["slope"]) - stats["mean"]
        parts = [shares.reshape(*x.shape[:-1], -1), numbers, x[..., self.count :]]
        return jnp.concatenate([part for part in parts if part.size], axis=-1), stats


def _shortened(x: Either) -> Either:
    xp = library(x)
    near = xp.clip(x, -_STRAIGHT, _STRAIGHT)
    return xp.multiply(near, 1 + xp.log(xp.maximum(xp.abs(x) / _STRAIGHT, 1)))


def _shares(x: Either, start: Any, slope: Any) -> Any:
    return library(x).clip((x - start) * slope, 0, 1)


def _edges(values: NDArray[np.float64], bins: int) -> NDArray[np.float64]:
    """Quantiles, for which a value that comes often counts as no more than one bin's share."""
    distinct, counts = np.unique(values.astype(np.float32), return_counts=True)
    if len(distinct) > bins + 1:
        reached = np.minimum(counts, len(values) / bins).cumsum()
        distinct = distinct[np.searchsorted(reached, np.linspace(0, reached[-1], bins + 1))]
    edges = distinct.astype(float)
    return edges[np.diff(edges, prepend=-np.inf) > 1e-12]
