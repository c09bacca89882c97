"""A stream model's networks, which differ in what they see and how far they look back."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from dalang.base.random import Generator
from dalang.nn.backend.trees import map_leaves
from dalang.nn.layers.core.base import Mode, Tree
from dalang.nn.layers.core.marker import is_real
from dalang.nn.layers.dense import Dense
from dalang.nn.layers.stream.memory import Memory, Rows
from dalang.nn.layers.stream.units import Units, squashed

_FILL_PACE = 4  # a gap that tells much must soon stand apart from every value
_SPARSITY = 0.002


class Role(NamedTuple):
    span: float
    """Among how many of the latest rows it replays."""
    recency: float
    """The power that draws a replayed row's age towards 0."""
    pace: float
    """Its learning rate over the optimizer's."""
    sees_history: bool = False
    lasts: bool = False
    """Whether it also replays the lasting rows, in units that do not shrink."""

    def units(self, units: Units) -> Units:
        return units.lasting if self.lasts else units

    def replayed(self, memory: Memory, chances: Array) -> Rows:
        recent = len(chances) - self.lasts * len(chances) // 4
        rows = memory.drawn(chances[:recent] ** self.recency, self.span)
        if not self.lasts:
            return rows
        pairs = zip(rows, memory.drawn_lasting(chances[recent:]), strict=True)
        return Rows(*map(jnp.concatenate, pairs))


ROLES = {
    "lasting": Role(math.inf, recency=1.5, pace=1, lasts=True),
    "history": Role(math.inf, recency=3, pace=1.6, sees_history=True),
    "quick": Role(96, recency=2, pace=3),
}


@dataclass(frozen=True)
class Member:
    """A gated layer (Shazeer 2020) and a plain one, beside a linear skip.

    The weights of an input or an output start at 0, so that either can be added at any time.
    """

    role: Role
    dim: int
    history: int
    hidden: int
    outputs: int

    def _layers(self) -> dict[str, Dense]:
        widths = {"values": self.dim}
        if self.role.sees_history:
            widths |= {"changes": self.dim, "history": self.history}
        first = 2 * self.hidden + self.outputs
        return {name: Dense(width, first, init="zeros") for name, width in widths.items()} | {
            "hidden": Dense(self.hidden, self.hidden, "relu"),
            "out": Dense(self.hidden, self.outputs, init="zeros"),
        }

    def init_params(self, generator: Generator) -> Tree:
        params = {name: layer.init_params(generator) for name, layer in self._layers().items()}
        gates = 2 * generator.uniform(2 * self.hidden) - 1
        params["values"]["b"] = np.concatenate([gates, np.zeros(self.outputs)])
        every = params | dict.fromkeys(("gain", "fill"), np.zeros(self.dim))
        return dict(map_leaves(lambda x: x / self.role.pace, every))

    def paced(self, params: Tree) -> Tree:
        """The weights that it runs with. Adam's steps have one size, so a factor sets the rate."""
        return dict(map_leaves(lambda x: x * self.role.pace, params))

    def __call__(self, weights: Tree, units: Units, rows: Rows, history: Array) -> Array:
        def through(name: str, x: Array) -> Array:
            return self._layers()[name].apply(weights[name], {}, Mode(), x)[0]

        units = self.role.units(units)
        fill = _FILL_PACE * weights["fill"] * (units.spread > 0)
        values = jnp.where(is_real(rows.values), squashed(units.standardise(rows.values)), fill)
        first = through("values", values * (1 + weights["gain"]))
        if self.role.sees_history:
            first += through("changes", squashed(units.ratio(rows.changes)))
            first += through("history", history)
        gate, value, skip = jnp.split(first, [self.hidden, 2 * self.hidden], axis=-1)
        return through("out", through("hidden", jax.nn.relu(gate) * value)) + skip


def penalty(weights: Tree, units: Units) -> Array:
    """It turns off the inputs that are of no use."""
    return _SPARSITY * jnp.sum(abs(1 + weights["gain"]) * (units.spread > 0))


def sensitivity(weights: Tree) -> Array:
    """For each input, how much the network makes of it."""
    return jnp.square(1 + weights["gain"]) * jnp.square(weights["values"]["w"]).sum(axis=1)
