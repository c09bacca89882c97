"""Copying out the patches that a kernel meets, and the reverse, so that one product convolves."""

from typing import NamedTuple

import jax
import numpy as np
from jax import Array

from dalang.nn.backend.kernels import apart
from dalang.nn.backend.sparse import Sparse


class Reach(NamedTuple):
    """Along one axis, a place's tap meets position `first + place * stride + tap * dilation`."""

    length: int
    places: int
    taps: int
    first: int
    stride: int
    dilation: int

    @property
    def matrix(self) -> Sparse:
        rows = np.arange(self.places * self.taps)
        columns = self.first + rows // self.taps * self.stride + rows % self.taps * self.dilation
        return Sparse.cropped((len(rows), self.length), rows, columns, np.ones(1))


def patches(x: Array, down: Reach, across: Reach) -> Array:
    """Pictures x places down x places across x the values in a patch."""
    count, *_, channels = x.shape

    def copied(rows: Array) -> Array:
        x = rows.reshape(count, down.length, across.length, channels)
        x = down.matrix.times(across.matrix.times(x, 2), 1)
        x = x.reshape(-1, down.taps, across.places, across.taps, channels).swapaxes(1, 2)
        return jax.lax.collapse(x, 0, 2)

    return apart(copied, jax.lax.collapse(x, 0, 2)).reshape(count, down.places, across.places, -1)


def overlapped(x: Array, down: Reach, across: Reach) -> Array:
    """The transpose of `patches`: pictures in which each patch is added at its place."""

    def added(x: Array) -> Array:
        x = x.reshape(len(x), down.places, across.places, down.taps, across.taps, -1).swapaxes(2, 3)
        x = x.reshape(len(x), down.places * down.taps, across.places * across.taps, -1)
        x = across.matrix.transposed().times(down.matrix.transposed().times(x, 1), 2)
        return jax.lax.collapse(x, 0, 2)

    return apart(added, x).reshape(len(x), down.length, across.length, -1)
