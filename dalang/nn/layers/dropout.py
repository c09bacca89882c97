"""Dropout (Srivastava et al. 2014)."""

import jax
from jax import Array

from dalang.nn.layers.core.base import Layer, Mode, Tree


class Dropout(Layer):
    """Zeroes a share of its inputs in training, and enlarges the rest to keep their mean."""

    kind = "dropout"
    keeps_steps = True

    rate: float

    @property
    def is_random(self) -> bool:
        return self.rate > 0

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        (x,) = inputs
        if mode.key is None or not self.is_random:
            return x, stats
        kept = jax.random.uniform(mode.key, x.shape, "float32") >= self.rate
        return jax.numpy.where(kept, x / (1 - self.rate), 0), stats
