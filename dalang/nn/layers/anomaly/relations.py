"""Each channel's usual level and spread, and its reconstruction from the other channels."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from dalang.nn.layers.core.marker import is_real
from dalang.nn.layers.stream.units import Units, filled

_RATE = 1e-3
_FARTHEST = 20.0  # spreads, at which one row's pull stops growing
_RIDGE = 1e-4


class Relations(NamedTuple):
    """A fading Gaussian. It moves at each row, and what judges rows is renewed now and then."""

    mean: Array
    deviation: Array
    correlation: Array
    units: Units
    precision: Array
    """The inverse of the correlations."""

    @staticmethod
    def blank(dim: int) -> "Relations":
        identity, zeros = filled(0, dim, dim) + np.eye(dim), filled(0, dim)
        return Relations(zeros, zeros, identity, Units.blank(dim), identity)

    def residuals(self, x: Array) -> Array:
        """Each value less what the others imply. It spreads alike whichever of those are absent."""
        known = self._given(x)
        both = abs(jnp.diagonal(known) * jnp.diagonal(self.precision))
        residuals = known @ self.units.standardise(x) * jax.lax.rsqrt(both) * self.units.spread
        return jnp.where(self.units.spread > 0, residuals, x - self.units.centre)

    def after(self, x: Array, age: Array, counts: Array) -> "Relations":
        """A channel is young while its `age` is below 0. A gap is filled as EM would fill it."""
        known, lacking = self._given(x), self._lacking(x)
        x = jnp.where(lacking, self.units.restore(-known @ self.units.standardise(x)), x)
        rate = jnp.where(counts & is_real(x) & (age >= 0), jnp.maximum(1 / (age + 2), _RATE), 0)
        change = jnp.where(rate > 0, x - self.mean, 0)
        unit = jnp.where(self.deviation > 0, self.deviation, abs(change))
        z = jnp.clip(jnp.where(unit > 0, change / unit, 0), -_FARTHEST, _FARTHEST)
        kept = jnp.sqrt(1 - rate) * (self.deviation > 0)
        new = z[:, None] * z - jnp.where(lacking[:, None] & lacking, known, 0)
        moments = _scaled(self.correlation, kept) + _scaled(new, jnp.sqrt(rate))
        growth = jnp.sqrt(abs(jnp.diagonal(moments)))
        correlation = _scaled(moments, jnp.where(growth > 0, 1 / growth, 0))
        return self._replace(
            mean=self.mean + rate * z * unit,
            deviation=unit * growth,
            correlation=jnp.where(np.eye(len(x), dtype=bool), 1, correlation),
        )

    def renewed(self, first: Units, age: Array) -> "Relations":
        """A young channel starts from the `first` units, which no glitch can throw."""
        is_young = age <= 0
        mean = jnp.where(is_young, first.centre, self.mean)
        deviation = jnp.where(is_young, first.spread, self.deviation)
        is_new = (is_young[:, None] | is_young) & ~np.eye(len(age), dtype=bool)
        correlation = jnp.where(is_new, 0, self.correlation)
        ridge = jnp.diag(_RIDGE + jnp.sum(deviation > 0, dtype="float32") / (age.clip(0) + 32) ** 2)
        precision = -_swept(correlation + ridge, jnp.ones_like(is_young))
        return Relations(mean, deviation, correlation, Units(mean, *[deviation] * 2), precision)

    def _lacking(self, x: Array) -> Array:
        return jnp.logical_and(~is_real(x), self.units.spread > 0)

    def _given(self, x: Array) -> Array:
        """The precision of the channels that are there, and the regression of the rest on them."""
        return _swept(self.precision, self._lacking(x))


def _scaled(matrix: Array, factors: Array) -> Array:
    return factors[:, None] * matrix * factors


def _swept(matrix: Array, chosen: Array) -> Array:
    """The sweep operator (Goodnight 1979) on each chosen row. On all, it is minus the inverse."""
    places = np.arange(len(chosen), dtype=np.int32)

    def sweep(carried: tuple[Array, Array]) -> tuple[Array, Array]:
        matrix, left = carried
        place = jnp.where(left, places, 0).max()
        own, row = places == place, matrix[place]
        inverse = 1 / jnp.maximum(row[place], _RIDGE)
        edge = jnp.where(own, -1, row)
        rest = jnp.where(own[:, None] | own, 0, matrix)
        return rest - edge[:, None] * edge * inverse, left & ~own

    swept: Array = jax.lax.while_loop(lambda x: x[1].any(), sweep, (matrix, chosen))[0]
    return swept
