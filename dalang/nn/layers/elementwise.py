"""Activations as layers of their own."""

from dataclasses import replace
from typing import Self

import numpy as np
from jax import Array

from dalang.base.memory import check_fits
from dalang.base.random import Generator
from dalang.nn.functions import activations
from dalang.nn.layers.core.base import Layer, Mode, Shape, Tree, activate, require_width

_FIRST_SLOPE = 0.25


class Activate(Layer):
    kind = "activation"
    keeps_steps = True

    f: activations.Activation

    @property
    def last_activation(self) -> object:
        return self.f

    def unsquashed(self) -> Self:
        return replace(self, f="none") if self.squash else self

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        return activate(self.f, *inputs), stats


class PReLU(Layer):
    """A rectifier that learns the slope of each feature's negative side (He et al. 2015)."""

    kind = "prelu"
    keeps_steps = True

    dim: int

    def init_params(self, generator: Generator) -> Tree:
        check_fits((self.dim,), "this prelu layer")
        return {"a": np.broadcast_to(_FIRST_SLOPE, self.dim)}

    def out_shape(self, *shapes: Shape) -> Shape:
        return require_width(f"{self.kind}_layer({{}})", self.dim, *shapes)

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        (x,) = inputs
        return activations.prelu(x, params["a"]), stats
