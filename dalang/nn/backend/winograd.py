"""Convolution with fewer multiplications, by Winograd's minimal filtering (Lavin and Gray 2016).

Along an axis, a tile of outputs is part of the product of two polynomials. So it follows from
their values at a few points: 4 outputs of 3 taps take 6 multiplications, not 12. Over both axes
and all channels, that is one matrix product for each pair of points: a quarter of the arithmetic.
"""

import functools
import math
import operator
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import jax
import numpy as np
from jax import Array
from numpy.typing import NDArray

from dalang.nn.backend.gradients import products
from dalang.nn.backend.kernels import apart
from dalang.nn.backend.sparse import Sparse

# With infinity. Opposite points leave zeros in the matrices, and these round less than 1 and 2.
_POINTS = (0, 0.625, -0.625, 1.625, -1.625, 1, -1)
_TILES = (2, 4)
_KERNEL_TILES = 32  # transforming and reading the kernel takes as long as so many more tiles
_IN_CACHE = 1 << 19  # values at the points, of inputs and outputs together


class Axis(NamedTuple):
    """How a kernel slides along one axis, with a stride of 1."""

    inputs: int
    taps: int
    padding: tuple[int, int]
    tile: int = 1
    """How many outputs are found together."""

    @property
    def outputs(self) -> int:
        return self.inputs + sum(self.padding) - self.taps + 1

    @property
    def tiles(self) -> int:
        return -(-self.outputs // self.tile)

    @property
    def points(self) -> int:
        return self.tile + self.taps - 1

    def powers(self, terms: int) -> NDArray[np.float64]:
        """It gives a polynomial's values from its coefficients: at infinity, the highest one."""
        finite = np.vander(_POINTS[: self.points - 1], terms, increasing=True)
        return np.vstack([finite, np.eye(terms)[-1]])

    def to_points(self, of_input: bool) -> Sparse:
        """From the whole axis, of the input or the output, to each point of each tile."""
        block, first, length = self.powers(self.tile), 0, self.outputs
        if of_input:
            block = np.linalg.inv(self.powers(self.points)).T.astype(np.float64)
            first, length = -self.padding[0], self.inputs
        (points, offsets), tiles = np.nonzero(block.round(9)), np.arange(self.tiles)[:, None]
        rows, columns = points * self.tiles + tiles, first + tiles * self.tile + offsets
        shape = (self.points * self.tiles, length)
        return Sparse.cropped(shape, rows, columns, block[points, offsets])


Axes: TypeAlias = tuple[Axis, ...]
"""Down and across."""


class _Side(NamedTuple):
    axes: Axes
    is_input: bool
    edge: Callable[..., Array]
    """What calls the loop that reads or writes the pictures."""


def tiled(axes: Axes, pictures: int) -> Axes | None:
    """The axes with the tiles that take least time, if any take less than a plain convolution."""

    def cost(axes: Axes) -> int:
        tiles = pictures * math.prod(axis.tiles for axis in axes)
        return math.prod(axis.points for axis in axes) * (tiles + _KERNEL_TILES)

    tilings = (tuple(axis._replace(tile=size) for axis in axes) for size in _TILES)
    possible = (each for each in tilings if all(a.points <= len(_POINTS) + 1 for a in each))
    best = min([axes, *possible], key=cost)
    return None if best is axes else best


def convolve(axes: Axes, x: Array, w: Array) -> Array:
    powers = np.einsum("ai,bj->baij", *(axis.powers(axis.taps) for axis in axes))
    taps = math.prod(w.shape[:2])
    kernels = powers.astype(w.dtype).reshape(-1, taps) @ w.reshape(taps, -1)

    def whole(edge: Callable[..., Array], x: Array) -> Array:
        points = _to_points(_Side(axes, True, edge), x)
        found = products(points, kernels.reshape(-1, *w.shape[2:]))
        return _from_points(_Side(axes, False, edge), found)

    size = _pictures_a_turn(axes, len(x), sum(w.shape[2:]))
    if size == len(x):
        return whole(apart, x)
    # The gradient transforms them again, which is quicker than fetching them from memory.
    # Merged with taking and storing a turn's pictures, the loops work in place.
    turn = jax.checkpoint(functools.partial(whole, operator.call), prevent_cse=False)
    return jax.lax.collapse(jax.lax.map(turn, x.reshape(-1, size, *x.shape[1:])), 0, 2)


def _pictures_a_turn(axes: Axes, count: int, channels: int) -> int:
    """All, if their points stay in the cache. Else as few as repay reading the kernel."""
    tiles, points = math.prod(a.tiles for a in axes), math.prod(a.points for a in axes)
    if count * tiles * points * channels <= _IN_CACHE:
        return count
    sizes = range(math.ceil(4 * _KERNEL_TILES / tiles), count)
    return next((size for size in sizes if count % size == 0), count)


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _to_points(side: _Side, x: Array) -> Array:
    """From a batch of pictures to pairs of points x all their tiles x channels."""
    ((down, across), of_input, edge), (count, height, _, channels) = side, x.shape

    def along_rows(x: Array) -> Array:
        x = across.to_points(of_input).times(x.reshape(count, height, -1, channels), 2)
        return jax.lax.collapse(x, 0, 2)

    def along_columns(x: Array) -> Array:
        x = down.to_points(of_input).times(x.reshape(count, height, across.points, -1), 1)
        x = x.reshape(count, down.points, down.tiles, across.points, -1)
        return jax.lax.collapse(x.transpose(3, 1, 0, 2, 4), 0, 2)

    x = apart(along_columns, edge(along_rows, jax.lax.collapse(x, 0, 2)))
    return x.reshape(len(x), -1, channels)


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _from_points(side: _Side, x: Array) -> Array:
    """The transpose of `_to_points`, so each is the other's gradient."""
    ((down, across), of_input, edge), channels = side, x.shape[-1]
    count = x.shape[1] // (down.tiles * across.tiles)

    def along_columns(x: Array) -> Array:
        x = x.reshape(across.points, down.points, count, down.tiles, -1)
        x = jax.lax.collapse(x.transpose(2, 1, 3, 0, 4), 1, 3)
        return jax.lax.collapse(down.to_points(of_input).transposed().times(x, 1), 0, 2)

    def along_rows(x: Array) -> Array:
        x = x.reshape(count, -1, across.points * across.tiles, channels)
        return jax.lax.collapse(across.to_points(of_input).transposed().times(x, 2), 0, 2)

    x = edge(along_rows, apart(along_columns, x))
    return x.reshape(count, -1, *x.shape[1:])


_to_points.defvjp(
    lambda *given: (_to_points(*given), None),
    lambda side, _, upstream: (_from_points(side, upstream),),
)
_from_points.defvjp(
    lambda *given: (_from_points(*given), None),
    lambda side, _, upstream: (_to_points(side, upstream),),
)
