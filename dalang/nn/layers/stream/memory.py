"""The rows that a stream model remembers: the latest, and a few from every level of each input."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from dalang.nn.layers.core import marker
from dalang.nn.layers.stream.units import Units, filled

LANES = 32
_LEVELS, _LEVELS_A_SPREAD = 8, 2
HISTORY = 3
"""The last target, the one before, and a fading mean of them."""
GAP = marker.blank(()).item()


class Rows(NamedTuple):
    """In a Memory the rows lie along the last axis, so that a column is read in one sweep."""

    values: Array
    changes: Array
    """How far each value lay from its fading mean."""
    history: Array
    target: Array
    weight: Array
    """0 where there is no row yet."""

    @staticmethod
    def blank(dim: int, size: int) -> "Rows":
        values, changes = filled(GAP, dim, size), filled(0, dim, size)
        return Rows(values, changes, filled(0, HISTORY, size), filled(GAP, size), filled(0, size))

    def written(self, row: "Rows", place: Array) -> "Rows":
        at, pairs = place.astype("int32"), zip(self, row, strict=True)
        return Rows(*(jax.lax.dynamic_update_index_in_dim(x, new, at, -1) for x, new in pairs))

    def taken(self, places: Array) -> "Rows":
        """Some rows, along the first axis as layers take them."""
        return Rows(*(x.at[..., places.astype("int32")].get(mode="clip").T for x in self))


class Memory(NamedTuple):
    recent: Rows
    lasting: Rows
    cursor: Array
    """Where the next recent row goes."""
    held: Array
    lane: Array

    @staticmethod
    def blank(dim: int, size: int) -> "Memory":
        return Memory(Rows.blank(dim, size), Rows.blank(dim, LANES * _LEVELS), *[filled(0)] * 3)

    @property
    def size(self) -> int:
        return len(self.recent.weight)

    def ages(self) -> Array:
        """Of the recent rows; the newest has 0."""
        return self._wrapped(self.cursor - 1 - jnp.arange(self.size, dtype="float32"))

    def after(self, row: Rows, units: Units) -> "Memory":
        """Each lane watches one input, and keeps the last row from each of its levels.

        So what was seen at another setpoint stays, however long the present one lasts.
        """
        varies = units.widest[: 2 * LANES] > 0
        rank = np.tri(len(varies), dtype=np.float32) @ varies.astype("float32")
        watched = varies & (rank == self.lane % jnp.maximum(rank[-1], 1) + 1)
        z = jnp.where(watched, units.lasting.standardise(row.values)[: len(varies)], 0).sum()
        level = jnp.clip(jnp.floor(z * _LEVELS_A_SPREAD + _LEVELS / 2), 0, _LEVELS - 1)
        return Memory(
            self.recent.written(row, self.cursor),
            self.lasting.written(row, self.lane * _LEVELS + level),
            (self.cursor + 1) % self.size,
            jnp.minimum(self.held + 1, self.size),
            (self.lane + 1) % LANES,
        )

    def drawn(self, chances: Array, span: float) -> Rows:
        """For each chance from 0 to 1, the row that lies so far back among the last `span`."""
        ages = jnp.floor(chances * jnp.minimum(span, self.held))
        return self.recent.taken(self._wrapped(self.cursor - 1 - ages))

    def drawn_lasting(self, chances: Array) -> Rows:
        return self.lasting.taken(chances * LANES * _LEVELS)

    def _wrapped(self, places: Array) -> Array:
        return jnp.where(places < 0, places + self.size, places)
