"""Each channel's latest readings, which move on even while nothing is learned."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from dalang.nn.layers.anomaly.stretches import LENGTH, stretch_of
from dalang.nn.layers.core.marker import is_real
from dalang.nn.layers.stream.units import FAR, Units, filled

FORECAST_INPUTS = 4
_UNSETTLED_A_GAP = 6  # readings, for each that was missed
_PACE_RATE = 0.02


class Recent(NamedTuple):
    """Newest first. Each channel has its own clock, which stands still in a gap."""

    values: Array
    errors: Array
    """Of the forecast."""
    residuals: Array
    """Of the reconstruction."""
    held: Array
    waited: Array
    """Rows since the last reading."""
    pace: Array
    """The usual count of rows from one reading to the next."""
    unsettled: Array
    """For so many more readings, a gap lies among those that it would go by."""

    @staticmethod
    def blank(dim: int) -> "Recent":
        past, zeros = filled(0, dim, LENGTH), filled(0, dim)
        return Recent(past, past, past, zeros, zeros, filled(1, dim), zeros)

    @property
    def last(self) -> Array:
        return self.values[:, 0]

    @property
    def unsettled_now(self) -> Array:
        """As `unsettled`, if a reading came now."""
        missed = jnp.floor(_UNSETTLED_A_GAP * ((self.waited + 1) / self.pace - 1))
        return jnp.clip(missed, self.unsettled, LENGTH)

    @property
    def is_settled(self) -> Array:
        return (self.held >= LENGTH) & (self.unsettled_now == 0)

    def forecast_inputs(self, units: Units, steps: Units) -> Array:
        """Few, so that the forecast does not follow a channel into a fault."""
        earlier = stretch_of(self.values)[:, 1 : FORECAST_INPUTS - 1].T - self.last
        inputs = jnp.vstack([units.standardise(self.last), steps.ratio(earlier), steps.spread > 0])
        return inputs.T.clip(-2 * FAR, 2 * FAR)

    def after(self, x: Array, error: Array, residual: Array) -> "Recent":
        came, is_first = is_real(x), self.held == 0

        def pushed(past: Array, new: Array) -> Array:
            longer = jnp.concatenate([new[:, None], past[:, :-1]], axis=1)
            return jnp.where(
                came[:, None], jnp.where(is_first[:, None], new[:, None], longer), past
            )

        rate = jnp.maximum(1 / (self.held + 1), _PACE_RATE) * (came & ~is_first)
        return Recent(
            pushed(self.values, x),
            pushed(self.errors, error),
            pushed(self.residuals, residual),
            jnp.minimum(self.held + came, 1 / _PACE_RATE),
            jnp.where(came | is_first, 0, self.waited + 1),
            self.pace + rate * (jnp.minimum(self.waited + 1, 4 * self.pace) - self.pace),
            jnp.where(came, jnp.maximum(self.unsettled_now - 1, 0), self.unsettled),
        )

    @property
    def movement(self) -> Array:
        """The mean size of a step."""
        return mean_of_last(abs(self.values[:, 1:] - self.values[:, :-1]), LENGTH - 1)


def mean_of_last(past: Array, count: int) -> Array:
    return past @ np.float32((np.arange(past.shape[-1]) < count) / count)
