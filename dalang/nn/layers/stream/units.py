"""The centre and the spread of each column, measured on the rows that are remembered."""

import math
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from dalang.nn.backend.kernels import row_products
from dalang.nn.layers.core.marker import is_real

FAR = 6.0  # spreads
_FARTHEST = 1e4  # spreads; the square of it is still of ordinary size
_RANKED = 64  # rows
_TAIL = 0.05
_SLACK = 0.05  # units within this share of the measured ones stay, so that weights can settle
_WIDENING = 1.25  # at most, at each measurement, so that a short fault is not kept for ever


def filled(value: float, *shape: int) -> Any:
    """A first value that takes no memory, whatever sizes a file may claim."""
    return np.broadcast_to(np.float32(value), shape)


def roomy(size: int, needed: int, sizes: tuple[int, ...]) -> int:
    """`size` if that is enough, and else the first of `sizes` that is."""
    return next((each for each in (size, *sizes) if each >= needed), needed)


class Units(NamedTuple):
    centre: Array
    spread: Array
    """0 for a column that has not varied, which then counts for nothing."""
    widest: Array
    """The largest spread that has lasted."""

    @staticmethod
    def blank(*shape: int) -> "Units":
        return Units(*[filled(0, *shape)] * 3)

    @property
    def lasting(self) -> "Units":
        return self._replace(spread=self.widest)

    @property
    def inverse(self) -> Array:
        return jnp.where(self.spread > 0, 1 / self.spread, 0)

    def ratio(self, difference: Array) -> Array:
        return jnp.clip(difference * self.inverse, -_FARTHEST, _FARTHEST)

    def standardise(self, x: Array) -> Array:
        """A missing value is taken to be at the centre."""
        return jnp.where(is_real(x), self.ratio(x - self.centre), 0)

    def restore(self, z: Array | float) -> Array:
        return self.centre + self.spread * z

    def near(self, x: Array) -> Array:
        return jnp.clip(x, self.restore(-FAR), self.restore(FAR))

    def faded(self, mean: Array, x: Array, rate: Array) -> Array:
        """A fading mean once it has seen `x`, which no glitch can throw far."""
        return self.near(mean + rate * (self.near(x) - mean))

    def unfamiliarity(self, x: Array) -> Array:
        """From 0 to 1: how far a row lies outside the recent rows, though inside the lasting."""
        ever = abs(self.lasting.standardise(x))
        recently = ever * self.widest / (self.spread + 1e-6 * self.widest + 1e-37)
        return jnp.clip(jnp.where(ever < FAR, recently - ever, 0).max() - (FAR - 2), 0, 1)

    def starts_to_vary(self, x: Array) -> Array:
        return jnp.any((self.spread == 0) & (x != self.centre) & is_real(x))

    def measured(self, rows: Array, count: Array, newest: Array, is_young: Array) -> "Units":
        """From the first `count` entries along the last axis of `rows`."""
        centre, spread = _centre_and_spread(
            rows, count, jnp.where(is_real(newest), newest, self.centre)
        )
        centre = jnp.clip(self.centre, centre - _SLACK * spread, centre + _SLACK * spread)
        spread = jnp.clip(self.spread, spread * (1 - _SLACK), spread * (1 + _SLACK))
        widest = jnp.clip(spread, self.widest, _WIDENING * self.widest)
        return Units(centre, spread, jnp.where(is_young | (self.widest == 0), spread, widest))


def squashed(z: Array) -> Array:
    """Never beyond FAR, yet in the same order (Holzmüller and others 2024)."""
    return z / jnp.sqrt(1 + (z / FAR) ** 2)


def _centre_and_spread(rows: Array, count: Array, typical: Array) -> tuple[Array, Array]:
    """Values far outside the middle nine tenths count as if they were nearer."""
    # Steps of the golden ratio cover the rows evenly, and keep step with no cycle in them.
    places = np.float32(np.arange(_RANKED) * (math.sqrt(5) - 1) / 2 % 1) * count
    places = jnp.where(count > _RANKED, places, np.arange(_RANKED, dtype=np.float32))
    low, high = _middle(rows.at[..., places.astype("int32")].get(mode="clip"))
    real, varies = is_real(rows), high > low
    # Less one of its own values, a constant column sums to exactly 0.
    base = jnp.where(jnp.isfinite(low), low, typical[..., None])
    reach = jnp.where(varies, 2 * (high - low), np.inf)
    values = jnp.where(real, jnp.clip(rows - base, -reach, 1.5 * reach), 0)

    def total(terms: Array) -> Array:
        return row_products(jnp.where(real, terms, 0), jnp.ones(rows.shape[-1], "float32"))

    count = jnp.maximum(total(jnp.ones_like(values)), 1)
    mean = total(values) / count
    return base[..., 0] + mean, total(abs(values - mean[..., None])) / count * math.sqrt(
        math.pi / 2
    )


def _middle(values: Array) -> tuple[Array, Array]:
    """Two quantiles, by counting ranks, since a sort cannot be compiled into a small program."""
    real = is_real(values)
    count = real.sum(-1, keepdims=True, dtype="float32")
    below = real[..., :, None] & (values[..., :, None] < values[..., None, :])
    rank, left_out = below.sum(-2, dtype="float32"), jnp.ceil(_TAIL * count) * (count > 3)

    def at(place: Array) -> Array:
        return jnp.where(real & (rank <= place), values, -np.inf).max(-1, keepdims=True)

    return at(left_out), at(count - 1 - left_out)
