"""The fully connected layer."""

import numpy as np
from jax import Array

from dalang.base.random import Generator
from dalang.nn.backend.gradients import product
from dalang.nn.functions.activations import Activation
from dalang.nn.functions.initializers import first_weights
from dalang.nn.layers.core.base import Layer, Mode, Shape, Tree, activate, require_width


class Dense(Layer):
    """`activation(x w + b)` over the last axis."""

    kind = "dense"
    keeps_steps = True

    in_dim: int
    out_dim: int
    activation: Activation = "none"
    init: str | None = None

    def init_params(self, generator: Generator) -> Tree:
        w = first_weights(generator, self.in_dim, self.out_dim, self.activation, self.init)
        return {"w": w, "b": np.zeros(self.out_dim)}

    def gradient_to_check(self, grads: Tree) -> Tree:
        return {"b": grads["b"]}  # that of `w` is this, times the input

    def out_shape(self, *shapes: Shape) -> Shape:
        shape = require_width(f"dense_layer({{}}, {self.out_dim})", self.in_dim, *shapes)
        return (*shape[:-1], self.out_dim)

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        (x,) = inputs
        return activate(self.activation, product(x, params["w"]) + params["b"]), stats
