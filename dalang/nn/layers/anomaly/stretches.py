"""A channel's latest readings as a few means, and the distance to the nearest remembered ones."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from dalang.nn.layers.core.marker import is_real
from dalang.nn.layers.stream.memory import GAP
from dalang.nn.layers.stream.units import filled

LENGTH = 32
_EDGES = (0, 1, 2, 4, 8, 16, LENGTH)  # the further back, the more readings share a mean
_WIDTHS = np.diff(_EDGES).astype(np.float32)
_MEANS = np.repeat(np.diag(1 / _WIDTHS), np.diff(_EDGES), axis=0)
_COMPARED = (1, 5, 6)  # means: the value alone, 16 readings, and all
STRIDE, SLOTS = 8, 512
_WAITING = 4
_AGEING = 0.25  # what a kept stretch's novelty loses each time that its slot comes round
_FARTHEST = 1e29  # an empty slot lies beyond


def stretch_of(readings: Array) -> Array:
    """A row of means for each channel, whose readings are given newest first."""
    return readings @ _MEANS


class Stretches(NamedTuple):
    """Of every STRIDE rows, each channel offers the stretch that was least like those it keeps.

    It takes a slot unless the one there was more novel still, so rare patterns stay the longest.
    Each slot holds a stretch's means, and then its novelty.
    """

    kept: Array
    waiting: Array
    """The latest offers, which overlap the present too much to be compared with it."""

    @staticmethod
    def blank(dim: int) -> "Stretches":
        return Stretches(*(filled(GAP, len(_WIDTHS) + 1, dim, n) for n in (SLOTS, _WAITING)))

    @property
    def rows(self) -> Array:
        """For each channel, from how many rows its stretches were chosen."""
        return STRIDE * jnp.sum(is_real(self.kept[0]), -1, dtype="float32")

    def to_level(self, x: Array) -> Array:
        """Each value's distance from the nearest level that its channel has held for a while."""
        return abs(self.kept[len(_WIDTHS) - 1] - x[:, None]).min(-1)

    def distances(self, stretch: Array, unit: Array) -> Array:
        """A row for each length, with an absent value where nothing is remembered."""
        total, totals = jnp.zeros((), "float32"), []
        for index, width in enumerate(_WIDTHS):
            apart = (self.kept[index] - stretch[:, index, None]) * (1 / unit)[:, None]
            total += width * apart**2
            totals += [total] * (index + 1 in _COMPARED)
        least = jnp.sqrt(jnp.stack([each.min(-1) for each in totals])) * unit
        return jnp.where(least < _FARTHEST, least, GAP)

    def after(self, stretch: Array, novelty: Array, counts: Array, clock: Array) -> "Stretches":
        slot, is_new = (clock / STRIDE).astype("int32"), (clock % STRIDE == 0) & counts.any()
        held, best = _at(self.kept, slot), _at(self.waiting, slot % _WAITING)
        held = jnp.vstack([held[:-1], held[-1] - np.float32(_AGEING) * is_new])
        held = jnp.where(is_new & is_real(best[0]) & (best[-1] >= held[-1]), best, held)
        best = jnp.where(is_new, GAP, best)
        best = jnp.where(counts & (novelty >= best[-1]), jnp.vstack([stretch.T, novelty]), best)
        return Stretches(_with(self.kept, slot, held), _with(self.waiting, slot % _WAITING, best))


def _at(slots: Array, place: Array) -> Array:
    contents: Array = jax.lax.dynamic_index_in_dim(slots, place, -1, keepdims=False)
    return contents


def _with(slots: Array, place: Array, contents: Array) -> Array:
    changed: Array = jax.lax.dynamic_update_index_in_dim(slots, contents, place, -1)
    return changed
