"""Layers that vary each training sample at random, and leave a prediction's input as it is."""

from typing import Literal

import jax
import jax.numpy as jnp
from jax import Array

from dalang.nn.layers.core.base import AxesMisfit, Layer, Mode, Shape, Tree, shown
from dalang.nn.layers.spatial.windows import AXES


class Augmentation(Layer):
    is_random = True
    augments = True

    def varied(self, key: Array, x: Array) -> Array:
        """One sample, after its own draw."""
        raise NotImplementedError

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        (x,) = inputs
        if mode.key is None:
            return x, stats
        return jax.vmap(self.varied)(jax.random.split(mode.key, len(x)), x), stats


class Flip(Augmentation):
    """Mirrors half of the images, along each of its axes."""

    kind = "flip"
    keeps_values = True

    direction: Literal["horizontal", "vertical", "both"] = "horizontal"

    def out_shape(self, *shapes: Shape) -> Shape:
        if len(shapes[0]) != 3:
            raise AxesMisfit(AXES[2], shown(shapes[0]))
        return shapes[0]

    def varied(self, key: Array, x: Array) -> Array:
        flips = jax.random.uniform(key, (2,), "float32") < 0.5
        for axis in {"vertical": (0,), "horizontal": (1,), "both": (0, 1)}[self.direction]:
            x = jnp.where(flips[axis], jnp.flip(x, axis), x)
        return x


class Shift(Augmentation):
    """A random crop of an image or a sequence that has been padded with copies of its edges."""

    kind = "shift"
    keeps_values = True

    most: int

    def out_shape(self, *shapes: Shape) -> Shape:
        if len(shapes[0]) - 1 not in AXES:
            raise AxesMisfit(" or ".join(AXES.values()), shown(shapes[0]))
        return shapes[0]

    def varied(self, key: Array, x: Array) -> Array:
        moves = jax.random.randint(key, (x.ndim - 1,), -self.most, self.most + 1, "int32")
        for axis, size in enumerate(x.shape[:-1]):
            x = jnp.take(x, jnp.arange(size, dtype="int32") + moves[axis], axis, mode="clip")
        return x


class Brightness(Augmentation):
    """Adds one number to all of a sample, and stretches it about its mean."""

    kind = "brightness"

    most: float
    contrast: float = 0.0

    def varied(self, key: Array, x: Array) -> Array:
        lift, stretch = jax.random.uniform(key, (2,), "float32", -1, 1)
        return jnp.add(x, self.most * lift + self.contrast * stretch * (x - x.mean()))


class Noise(Augmentation):
    kind = "noise"
    keeps_steps = True

    std: float

    def varied(self, key: Array, x: Array) -> Array:
        return x + self.std * jax.random.normal(key, x.shape, "float32")
