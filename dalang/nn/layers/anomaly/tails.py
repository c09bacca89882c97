"""How rare a value is, judged by the highest peaks so far (peaks over threshold: Pickands 1975).

A peak is the largest value in a block of rows, so neighbours that are alike count once.
"""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from dalang.nn.layers.core.marker import is_real
from dalang.nn.layers.stream.memory import GAP
from dalang.nn.layers.stream.units import filled

_PRIOR_PEAKS = 8  # what the guessed slope counts for
_OUTGROWN = 16  # the first of so many equal parts is left out, since little was known then
_TIE, _ALL = 1e-3, 0.99
USUAL = -math.log(-math.log1p(-_ALL))
"""The rarity of a value that every peak has reached."""


class Kind(NamedTuple):
    peaks: int
    """How many are kept."""
    top: int
    """How many of the highest give the slope."""
    slope: Any
    """A guess at it, of which it keeps at least half."""
    reach: float
    """In slopes above the threshold. A new record counts as no higher, so it hides no others."""


class Tails(NamedTuple):
    """An exponential tail for each of an array of signals."""

    peaks: Array
    """The newest first."""
    blocks: Array
    highest: Array
    """In the block that is under way."""
    threshold: Array
    slope: Array
    above: Array
    """How many peaks lie above the threshold."""
    rarity_above: Array
    """The `rarity` of a value just above it."""
    rarity_at: Array
    """That of the threshold itself, which many peaks may equal."""
    ceiling: Array

    @staticmethod
    def blank(kind: Kind, *shape: int) -> "Tails":
        zeros, peaks = filled(0, *shape), filled(GAP, *shape, kind.peaks)
        return Tails(peaks, zeros, filled(GAP, *shape), zeros, filled(1, *shape), *[zeros] * 4)

    @property
    def evidence(self) -> Array:
        return self.above + _PRIOR_PEAKS

    def rarity(self, values: Array, doubt: Array | float) -> Array:
        """Minus the logarithm of how many times a block may be expected to reach each value.

        Past `doubt` slopes it grows ever more slowly, as when so many peaks have given the slope.
        """
        excess = (values - self.threshold) / self.slope
        beyond = self.rarity_above + doubt * jnp.log1p(jnp.maximum(excess, 0) / doubt)
        return jnp.where(values > self.threshold + _TIE, beyond, self.rarity_at + excess)

    def after(self, values: Array, exempt: Array | bool = False) -> "Tails":
        """An absent value is below all others."""
        values = jnp.where((self.blocks < 4) | exempt, values, jnp.minimum(values, self.ceiling))
        return self._replace(highest=jnp.maximum(self.highest, values))

    def after_block(self, kind: Kind, goes_on: Array) -> "Tails":
        """Where the block `goes_on`, as through a fault, it will give only one peak."""
        has_peak = is_real(self.highest) & ~goes_on
        longer = jnp.concatenate([self.highest[..., None], self.peaks[..., :-1]], axis=-1)
        peaks = jnp.where(has_peak[..., None], longer, self.peaks)
        blocks = jnp.minimum(self.blocks + has_peak, 2 * kind.peaks)
        count = jnp.minimum(blocks - jnp.floor(blocks / _OUTGROWN), kind.peaks)
        used = jnp.where(np.arange(kind.peaks, dtype="float32") < count[..., None], peaks, GAP)
        threshold = _ranked(used, jnp.minimum(kind.top, jnp.floor(count / 4)), kind.top)
        threshold = jnp.where(blocks > 0, threshold, 0)
        excess = used - threshold[..., None]
        above, reached = _total(excess > _TIE), _total(excess >= -_TIE)
        slope = (_total(excess.clip(0)) + _PRIOR_PEAKS * kind.slope) / (above + _PRIOR_PEAKS)
        shares = (above + 1) / (count + 2), jnp.where(reached < count, reached / (count + 2), _ALL)
        beyond, at = (-jnp.log(-jnp.log1p(-share)) for share in shares)
        highest, slope = jnp.where(goes_on, self.highest, GAP), jnp.maximum(slope, kind.slope / 2)
        ceiling = jnp.maximum(threshold + kind.reach * slope, used.max(-1))
        return Tails(peaks, blocks, highest, threshold, slope, above, beyond, at, ceiling)


def _total(terms: Array) -> Array:
    return terms.astype("float32") @ jnp.ones(terms.shape[-1], "float32")


def _ranked(values: Array, rank: Array, most: int) -> Array:
    """The value with `rank` others above it. A sort cannot be compiled into a small program."""

    def lower(_: Array, level: Array) -> Array:
        is_below = values < level[..., None]
        return jnp.where(_total(~is_below) > rank, level, jnp.where(is_below, values, GAP).max(-1))

    level: Array = jax.lax.fori_loop(np.int32(0), np.int32(most), lower, values.max(-1))
    return level
