"""The first layer of a network that was trained on pictures prepared in one particular way."""

import numpy as np
from jax import Array

from dalang.nn.layers.core.base import Layer, Misfit, Mode, Shape, Tree, common_shape, shown
from dalang.nn.layers.core.inputs import OwnInput


class Picture(Layer):
    """`(x - mean) / std` for each channel. The other fields tell readers how to resize for it."""

    kind = "picture"

    size: tuple[int, int]
    mean: tuple[float, ...]
    std: tuple[float, ...]
    crop: float = 1.0
    interpolation: str = "bicubic"

    @property
    def shape(self) -> tuple[int, int, int]:
        return *self.size, len(self.mean)

    def own_input(self, place: int) -> OwnInput:
        return OwnInput(self.shape, scales=True)

    def out_shape(self, *shapes: Shape) -> Shape:
        if common_shape(self.shape, *shapes) is None:
            hint = "a picture is height x width x channels"
            raise Misfit(f"pictures of {shown(self.shape)}", shown(*shapes), hint)
        return self.shape

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        (x,) = inputs
        return (x - np.array(self.mean, x.dtype)) / np.array(self.std, x.dtype), stats
