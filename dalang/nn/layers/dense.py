"""The fully connected layer."""

from dataclasses import dataclass

import numpy as np

from dalang.base.random import Generator
from dalang.base.wording import counted
from dalang.nn.activations import Activation
from dalang.nn.initializers import first_weights
from dalang.nn.layers.base import Layer, Misfit, Mode, Shape, Tree, activate
from dalang.nn.runtime import Tensor


@dataclass(frozen=True)
class Dense(Layer):
    """`activation(x w + b)` over the last axis."""

    kind = "dense"

    in_dim: int
    out_dim: int
    activation: Activation = "none"
    init: str | None = None

    def init_params(self, generator: Generator) -> Tree:
        w = first_weights(generator, self.in_dim, self.out_dim, self.activation, self.init)
        return {"w": w, "b": np.zeros(self.out_dim)}

    def out_shape(self, *shapes: Shape) -> Shape:
        (shape,) = shapes
        takes = counted(self.in_dim, "input")
        if not shape:
            raise Misfit(takes, "a bare number")
        if shape[-1] not in (None, self.in_dim):
            raise Misfit(takes, str(shape[-1]), f"write dense_layer({shape[-1]}, {self.out_dim})")
        return (*shape[:-1], self.out_dim)

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Tensor) -> tuple[Tensor, Tree]:
        (x,) = inputs
        return activate(self.activation, x @ params["w"] + params["b"]), stats
