"""Embeddings for categories with many values, and for the words of a text."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from dalang.base.memory import check_fits
from dalang.base.random import Generator
from dalang.nn.layers.core.base import Layer, Mode, Shape, Tree, require_width
from dalang.nn.layers.core.inputs import OwnInput


class Bags(Layer):
    """Its last inputs are bags of tokens, of these `sizes`. Each bag becomes one vector.

    That is the sum of its tokens' vectors over the root of their number.
    A number that is not from 1 to `vocabulary - 1` stands for no token.
    """

    kind = "bags"
    keeps_steps = True

    in_dim: int
    sizes: tuple[int, ...]
    vocabulary: int
    dim: int
    noise: float = 0.0
    l1: float = 0.0

    @property
    def is_random(self) -> bool:
        return self.noise > 0

    @property
    def passed(self) -> int:
        """How many inputs come before the bags, and go through unchanged."""
        return self.in_dim - sum(self.sizes)

    def own_input(self, place: int) -> OwnInput:
        """Scaling would spoil the tokens."""
        return OwnInput((self.in_dim,), scales=True)

    def init_params(self, generator: Generator) -> Tree:
        check_fits((self.vocabulary, self.dim), f"a table of {self.vocabulary} x {self.dim}")
        return {"w": np.broadcast_to(0.0, (self.vocabulary, self.dim))}  # unseen means no effect

    def l1_strengths(self) -> dict[str, float]:
        return {"w": self.l1}

    def inner_values(self, *shapes: Shape) -> int:
        return sum(self.sizes) * self.dim

    def out_shape(self, *shapes: Shape) -> Shape:
        shape = require_width("bags_layer({}, …)", self.in_dim, *shapes)
        return (*shape[:-1], self.passed + len(self.sizes) * self.dim)

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        (x,), start = inputs, self.passed
        vectors = []
        for size in self.sizes:
            tokens, start = x[..., start : start + size], start + size
            weights = ((tokens >= 1) & (tokens < self.vocabulary)).astype(x.dtype)
            weights /= jnp.sqrt(jnp.maximum(weights.sum(axis=-1, keepdims=True), 1))
            rows = jnp.take(params["w"], tokens.astype("int32"), axis=0, mode="clip")
            vectors.append((rows * weights[..., None]).sum(axis=-2))
        bags = jnp.concatenate(vectors, axis=-1)
        if mode.key is not None and self.is_random:
            bags += self.noise * jax.random.normal(mode.key, bags.shape, "float32")
        return jnp.concatenate([x[..., : self.passed], bags], -1) if self.passed else bags, stats
