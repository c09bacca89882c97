"""The predictors that are no networks, and are of use from a stream's first rows."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from dalang.nn.backend.kernels import row_products
from dalang.nn.layers.core.marker import is_real
from dalang.nn.layers.stream.memory import GAP, Memory
from dalang.nn.layers.stream.units import FAR, Units, filled

BUCKETS = 1 << 15
_GAP_DISTANCE = 2.0  # squared spreads, as between two values taken at random
_RECENCY = np.array([[0], [0.7]], np.float32)
_POWER = 2.7
_VARIANCE_RATE, _VARIANCE_PRIOR = 0.01, 8.0
_LEAST_VARIANCE = 0.01
_WORD_RATE, _WORD_PATIENCE, _WORD_FLOOR = 0.5, 0.02, 25.0


def attention(memory: Memory, units: Units, relevance: Array, x: Array) -> Array:
    """Two sets of weights for the recent rows, by a power of their inverse distance from `x`.

    The second also favours the latest rows.
    """
    share = relevance * (is_real(x) & (units.spread > 0))
    share /= share.sum() + 1e-30
    rows = memory.recent.values
    squares = jnp.minimum(((rows - x[:, None]) * units.inverse[:, None]) ** 2, FAR**2)
    distance = share @ jnp.where(is_real(rows), squares, _GAP_DISTANCE)
    # The more inputs count, the more alike all distances are, and the higher the power must be.
    power = jnp.minimum(_POWER * jnp.sqrt(1 / (8 * share @ share + 1e-9) + 0.1), 5)
    remoteness = jnp.log(distance + 1e-6) + _RECENCY * jnp.log(memory.ages() + 3)
    return jnp.exp(-power * remoteness) * memory.recent.weight


def votes(attention: Array, columns: Array, otherwise: Array) -> Array:
    """For each set of weights, the weighted mean of each row of `columns`, if any has weight."""
    sums = jnp.stack([row_products(columns, weights) for weights in attention])
    total = row_products(attention, jnp.ones(columns.shape[1], "float32"))[:, None]
    return jnp.where(total > 0, sums / total, otherwise)


class ClassMeans(NamedTuple):
    """Each class as a fading mean, and each input's variance: diagonal discriminant analysis."""

    means: Array
    variances: Array
    counts: Array

    @staticmethod
    def blank(classes: int, dim: int) -> "ClassMeans":
        return ClassMeans(filled(GAP, classes, dim), filled(1, dim), filled(0, classes))

    def logits(self, units: Units, x: Array) -> Array:
        squares = jnp.where(is_real(self.means), self._squares(units, x), _GAP_DISTANCE)
        return squares @ jnp.where(is_real(x) & (units.spread > 0), -0.5 / self.variances, 0)

    def after(
        self, units: Units, x: Array, hot: Array, weight: Array, least_rate: float
    ) -> "ClassMeans":
        counts, own = self.counts + hot * weight, (hot[:, None] > 0) & is_real(x)
        known = own & is_real(self.means)
        rate = jnp.minimum(weight * jnp.maximum(1 / (hot @ counts), least_rate), 1)
        means = jnp.where(known, self.means + rate * (x - self.means), x)
        surprise = jnp.where(known, self._squares(units, x) - self.variances, 0).sum(axis=0)
        step = jnp.maximum(1 / (_VARIANCE_PRIOR + counts.sum()), _VARIANCE_RATE) * (
            units.spread > 0
        )
        variances = jnp.maximum(self.variances + step * surprise, _LEAST_VARIANCE)
        return ClassMeans(jnp.where(own, means, self.means), variances, counts)

    def _squares(self, units: Units, x: Array) -> Array:
        return jnp.minimum(units.ratio(x - self.means) ** 2, FAR**2)


class Kalman(NamedTuple):
    """Linear weights that may wander. It forgets nothing of an input while that is idle."""

    weights: Array
    doubt: Array
    """The weights' covariance, as a share of what it was at first."""

    @staticmethod
    def blank(dim: int) -> "Kalman":
        return Kalman(filled(0, dim), filled(0, dim, dim) + np.eye(dim))

    def after(
        self, x: Array, error: Array | float, noise: Array, wander: Array | float
    ) -> "Kalman":
        along = (self.doubt * x).sum(axis=1)  # a batch of products would not be in one piece
        precision = 1 / (noise + abs((along * x).sum()))
        doubt = self.doubt - along[:, None] * along * precision
        doubt += wander * (jnp.eye(len(x), dtype="float32") - doubt)
        return Kalman(self.weights + along * precision * error, doubt)


class Words(NamedTuple):
    """A weight for each hashed token and output, to correct a network (Cheng and others 2016)."""

    weights: Array
    squares: Array

    @staticmethod
    def blank(outputs: int) -> "Words":
        return Words(*[filled(0, BUCKETS + outputs)] * 2)

    def correction(self, tokens: Array, outputs: int) -> Array:
        def add(index: Array, total: Array) -> Array:
            return total + jax.lax.dynamic_slice(self.weights, _place(tokens[index]), [outputs])

        count, share = _count_and_share(tokens)
        total: Array = jax.lax.fori_loop(0, count, add, jnp.zeros(outputs, self.weights.dtype))
        return share * total

    def after(self, tokens: Array, slope: Array) -> "Words":
        """A step of Adagrad, whose rate stops falling so that it can follow a drift."""
        count, share = _count_and_share(tokens)
        gradient = share * slope

        def learn(index: Array, words: Words) -> Words:
            place = _place(tokens[index])
            weights, squares = (jax.lax.dynamic_slice(x, place, slope.shape) for x in words)
            squares = jnp.minimum(squares + gradient**2, _WORD_FLOOR)
            weights -= _WORD_RATE * gradient / jnp.sqrt(squares + _WORD_PATIENCE)
            pairs = zip(words, (weights, squares), strict=True)
            return Words(*(jax.lax.dynamic_update_slice(*pair, place) for pair in pairs))

        learned: Words = jax.lax.fori_loop(0, count, learn, self)
        return learned


def _place(token: Array) -> list[Array]:
    return [token.astype("int32") & (BUCKETS - 1)]


def _count_and_share(tokens: Array) -> tuple[Array, Array]:
    """Those that are there come first. A long text says more, but not in proportion."""
    count = jnp.sum(is_real(tokens), dtype="int32")
    return count, jax.lax.rsqrt(jnp.maximum(count, 1).astype("float32"))
