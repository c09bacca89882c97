"""What a stream model knows of its target, if that is a number."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from dalang.nn.layers.stream import intervals
from dalang.nn.layers.stream.guesses import Kalman, votes
from dalang.nn.layers.stream.memory import HISTORY, Memory, Rows
from dalang.nn.layers.stream.networks import Role
from dalang.nn.layers.stream.notes import LASTING, PARTS, WORDS, Notes, Question
from dalang.nn.layers.stream.units import FAR, Units, filled, squashed

_LINEAR_INPUTS = 32  # its cost grows with their square
_LINEAR_WANDERS = (1e-6, 1e-3)
_SMOOTHING = 0.05  # spreads, within which the absolute error becomes a squared one
_FADING = np.array([[0.98], [0.999]], np.float32)
_SHARPNESS = np.array([[12], [36]], np.float32)
_TILT_NOISE, _TILT_WANDER = 200.0, 1e-3
_ERROR_PACE = 0.3  # beside that of the fading mean


class Quantity(NamedTuple):
    """It mixes by exponential weights on the fading errors, with a learned correction on top."""

    units: Units
    history: Array
    linear: tuple[Kalman, ...]
    """Each predicts the change from the last target."""
    misses: Array
    """Each part's fading error, over a short and a long stretch."""
    tilt: Kalman
    usual_error: Array
    factors: Array

    @staticmethod
    def blank(dim: int) -> "Quantity":
        linear = (Kalman.blank(1 + HISTORY + 2 * min(dim, _LINEAR_INPUTS)),) * len(_LINEAR_WANDERS)
        mixer = filled(0, len(_FADING), len(PARTS)), Kalman.blank(len(PARTS))
        return Quantity(
            Units.blank(), filled(0, HISTORY), linear, *mixer, filled(0), intervals.first_factors()
        )

    @property
    def weights(self) -> Array:
        return self._trust * (1 - self.tilt.weights.sum()) + self.tilt.weights

    @property
    def _trust(self) -> Array:
        ratios = self.misses / (self.misses.min(axis=1, keepdims=True) + 1e-30)
        return jax.nn.softmax(-_SHARPNESS * jnp.minimum(ratios, 100)).mean(axis=0)

    def as_input(self, history: Array) -> Array:
        return squashed(self.units.standardise(history))

    def losses(self, role: Role, out: Array, y: Array) -> Array:
        return jnp.sqrt((out[:, 0] - role.units(self.units).standardise(y)) ** 2 + _SMOOTHING**2)

    def errors(self, guesses: Array, y: Array) -> Array:
        return abs(guesses[:, 0] - y)

    def slope(self, notes: Notes, y: Array) -> Array:
        """Of the loss of the part `words`, by its output."""
        return jnp.clip(self.units.ratio(notes.opinions[WORDS] - y), -1, 1) / 4

    def lasting_lead(self, notes: Notes, y: Array) -> Array:
        """From -1 to 1: how much better the lasting network alone did than the mix."""
        mixed = self._mixed(self._bounded(notes.opinions[:, 0]))
        lead = abs(mixed - y) - abs(notes.opinions[LASTING, 0] - y)
        return self.units.lasting.ratio(lead).clip(-1, 1)

    def answer(self, asked: Question, units: Units, memory: Memory) -> Notes:
        own, (last, _, level) = self.units, self.history
        lasting = own.lasting.restore(asked.networks[LASTING, 0])
        networks = own.restore(asked.networks[LASTING + 1 :, 0])
        remembered = own.standardise(memory.recent.target).clip(-FAR, FAR)
        voted = own.restore(
            votes(asked.attention, remembered[None], own.standardise(lasting))[:, 0]
        )
        inputs = self._linear_inputs(units, asked.values, asked.changes, self.history)
        linear = [last + own.spread * (fit.weights @ inputs) for fit in self.linear]
        opinions = jnp.hstack([lasting, networks, voted, last, level, *linear])
        near = self._bounded(opinions)
        mixed = self._mixed(near)
        answer = mixed + asked.handover * (lasting - mixed)
        likely_error = self.usual_error + self._trust @ abs(near - answer)
        return Notes(
            answer[None],
            likely_error,
            asked.unfamiliarity,
            opinions[:, None],
            asked.changes,
            self.history,
        )

    def measured(self, memory: Memory, y: Array, is_young: Array) -> "Quantity":
        return self._replace(
            units=self.units.measured(memory.recent.target, memory.held, y, is_young)
        )

    def starts_to_vary(self, y: Array) -> Array:
        return self.units.starts_to_vary(y)

    def after(self, row: Rows, notes: Notes, units: Units, rate: Array) -> "Quantity":
        own, y, opinions = self.units, row.target, notes.opinions[:, 0]
        inputs = self._linear_inputs(units, row.values, row.changes, row.history)
        change = own.ratio(y - row.history[0])
        linear = tuple(
            fit.after(
                inputs,
                jnp.clip(change - fit.weights @ inputs, -FAR / 2, FAR / 2),
                1 / row.weight,
                wander,
            )
            for fit, wander in zip(self.linear, _LINEAR_WANDERS, strict=True)
        )
        error, farthest = abs(notes.answer[0] - y), FAR * own.widest
        before = jnp.minimum(self.usual_error, farthest)
        usual_error = before + _ERROR_PACE * rate * (jnp.minimum(error, farthest) - before)
        return Quantity(
            own,
            jnp.stack([y, self.history[0], own.faded(self.history[-1], y, rate)]),
            linear,
            self.misses * _FADING
            + row.weight * jnp.minimum(own.lasting.ratio(abs(opinions - y)), FAR),
            self._tilted(opinions, y, usual_error + 1e-6 * own.spread + 1e-30, row.weight),
            usual_error,
            intervals.factors_after(self.factors, error, notes.likely_error),
        )

    def _tilted(self, opinions: Array, y: Array, unit: Array, weight: Array) -> Kalman:
        """With noise as large as the error, least squares minimise the absolute error."""
        near = self._bounded(opinions)
        apart = (near - near[0] - self._trust @ (near - near[0])) / unit
        error = jnp.clip((y - self._mixed(near)) / unit, -1e4, 1e4)
        noise = _TILT_NOISE * jnp.maximum(abs(error), 0.3) / weight
        tilt = self.tilt.after(apart, error, noise, _TILT_WANDER)
        return tilt._replace(weights=(1 - _TILT_WANDER) * tilt.weights)

    def _mixed(self, opinions: Array) -> Array:
        return opinions[0] + self.weights @ (opinions - opinions[0])  # so that few digits cancel

    def _bounded(self, opinions: Array) -> Array:
        """None lies far from that of the recent best, so one spoiled by a glitch does little."""
        best = jnp.where(self.misses[0] == self.misses[0].min(), opinions, np.inf).min()
        return jnp.clip(
            opinions, best - FAR / 2 * self.units.spread, best + FAR / 2 * self.units.spread
        )

    def _linear_inputs(self, units: Units, x: Array, changes: Array, history: Array) -> Array:
        pairs = jnp.stack([units.standardise(x), units.ratio(changes)], axis=1)[:_LINEAR_INPUTS]
        every = jnp.hstack([np.float32(1), self.units.standardise(history), pairs.ravel()])
        return every.clip(-2 * FAR, 2 * FAR)
