"""A dense layer that learns which of its inputs to do without."""

import numpy as np
from jax import Array

from dalang.base.random import Generator
from dalang.nn.backend.gradients import product
from dalang.nn.functions.initializers import first_weights
from dalang.nn.layers.core.base import Layer, Mode, Shape, Tree, require_width

_PACE = 3.0  # a gain is this times its parameter, so that it moves faster than the weights do


class Select(Layer):
    """`(x * gain) w + b`. The inputs of a group share a gain, which a penalty pulls to 0."""

    kind = "select"
    keeps_steps = True

    groups: tuple[int, ...]
    out_dim: int
    l1: float = 0.01

    @property
    def in_width(self) -> int:
        return len(self.groups)

    def init_params(self, generator: Generator) -> Tree:
        w = first_weights(generator, self.in_width, self.out_dim, "none", None)
        return {"w": w, "b": np.zeros(self.out_dim), "g": np.full(max(self.groups) + 1, 1 / _PACE)}

    def l1_strengths(self) -> dict[str, float]:
        return {"g": _PACE * self.l1}

    def out_shape(self, *shapes: Shape) -> Shape:
        shape = require_width("a group for each of the {} inputs", self.in_width, *shapes)
        return (*shape[:-1], self.out_dim)

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        (x,) = inputs
        gains = _PACE * params["g"][np.array(self.groups, np.int32)]
        if mode.training:  # on the weights, the gains need no gradient of `x`
            return product(x, gains[:, None] * params["w"]) + params["b"], stats
        return product(x * gains, params["w"]) + params["b"], stats
