"""What a stream model knows of its target, if that is a class."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from dalang.nn.layers.stream.guesses import ClassMeans, Kalman, votes
from dalang.nn.layers.stream.memory import HISTORY, Memory, Rows
from dalang.nn.layers.stream.networks import Role
from dalang.nn.layers.stream.notes import LASTING, PARTS, WORDS, Notes, Question
from dalang.nn.layers.stream.units import Units, filled

_UNSEEN = -1e4  # the logit of a class that has not come yet
_FLOOR = 0.02  # under each probability, so that no one predictor can rule a class out
_FIRST_WEIGHTS = np.array([0.1, 0.03, 0.05, 0.03, 0.03, 0.15, 0.05, 0.05, 0, 0.4, 0.05], np.float32)
_MEAN_RATES = (0.01, 0.15)
_NOISE, _STEP, _WANDER = 170.0, 3.3, 0.01


class Classes(NamedTuple):
    """It mixes log-probabilities, by weights that an online Newton step learns (Hazan 2007)."""

    seen: Array
    history: Array
    frequencies: Array
    means: tuple[ClassMeans, ...]
    mixer: Kalman

    @staticmethod
    def blank(count: int, dim: int) -> "Classes":
        none, means = filled(0, count), (ClassMeans.blank(count, dim),) * len(_MEAN_RATES)
        return Classes(none, filled(-1, HISTORY), none, means, Kalman.blank(len(PARTS)))

    @property
    def weights(self) -> Array:
        return self.mixer.weights + _FIRST_WEIGHTS

    def as_input(self, history: Array) -> Array:
        return self._hot(history[..., 0])

    def losses(self, role: Role, out: Array, y: Array) -> Array:
        return -(self._hot(y) * jax.nn.log_softmax(self._among_seen(out))).sum(axis=1)

    def errors(self, guesses: Array, y: Array) -> Array:
        """1 for each row of scores whose highest is not that of the label."""
        own = guesses @ self._hot(y)
        return jnp.where((guesses >= own[:, None]).sum(axis=1) > 1, np.float32(1), 0)

    def slope(self, notes: Notes, y: Array) -> Array:
        """Of the loss of the part `words`, by its outputs."""
        return jnp.exp(notes.opinions[WORDS]) - _FLOOR - self._hot(y)

    def lasting_lead(self, notes: Notes, y: Array) -> Array:
        """From -1 to 1: how much better the lasting network alone did than the mix."""
        scores = jnp.stack([self.weights @ notes.opinions, notes.opinions[LASTING]])
        mixed, lasting = jax.nn.softmax(self._among_seen(scores)) @ self._hot(y)
        return jnp.subtract(lasting, mixed)

    def answer(self, asked: Question, units: Units, memory: Memory) -> Notes:
        linear = jnp.stack([each.logits(units, asked.values) for each in self.means])
        chances, linear = (jax.nn.softmax(self._among_seen(x)) for x in (asked.networks, linear))
        voted = votes(asked.attention, self._hot(memory.recent.target).T, chances[LASTING])
        naive = self._hot(self.history[0]), self.frequencies
        opinions = jnp.log(_FLOOR + jnp.vstack([chances, voted, *naive, linear]))
        mixed = self.weights @ opinions
        answer = self._among_seen(mixed + asked.handover * (opinions[LASTING] - mixed))
        return Notes(
            answer,
            jnp.zeros((), "float32"),
            asked.unfamiliarity,
            opinions,
            asked.changes,
            self.history,
        )

    def measured(self, memory: Memory, y: Array, is_young: Array) -> "Classes":
        return self

    def starts_to_vary(self, y: Array) -> bool:
        return False

    def after(self, row: Rows, notes: Notes, units: Units, rate: Array) -> "Classes":
        hot = self._hot(row.target)
        chances = jax.nn.softmax(self._among_seen(self.weights @ notes.opinions))
        slope = notes.opinions @ (chances - hot) * (self.seen @ hot)
        wander = _WANDER * (1 - chances @ hot)  # a surprise may be a drift
        means = zip(self.means, _MEAN_RATES, strict=True)
        return Classes(
            jnp.maximum(self.seen, hot),
            jnp.stack([row.target, *self.history[:-1]]),
            self.frequencies + rate * (hot - self.frequencies),
            tuple(each.after(units, row.values, hot, row.weight, least) for each, least in means),
            self.mixer.after(slope, -_STEP, _NOISE / row.weight, wander),
        )

    def _hot(self, labels: Array) -> Array:
        return jnp.equal(labels[..., None], np.arange(len(self.seen), dtype="f")).astype("float32")

    def _among_seen(self, logits: Array) -> Array:
        return jnp.where(self.seen > 0, logits, _UNSEEN)
