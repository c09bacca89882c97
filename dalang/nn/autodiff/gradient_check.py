"""Comparing gradients with finite differences, in 64 bits."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.random import Generator
from dalang.nn.backend import runtime
from dalang.nn.backend.arrays import Tensor
from dalang.nn.backend.trees import Layout, join

TOLERANCE = 1e-5
MOST_CHECKED = 500  # elements of each array; every one costs two runs of the function
_SMALLEST_SCALE = 1e-3  # smaller slopes are compared by their difference, not by their ratio
_ROUNDING = 8 * np.finfo(float).eps  # of a function's value, after the many sums that made it


class Verdict(NamedTuple):
    ok: bool
    max_error: float


def check_gradient(
    function: Callable[[Any], Tensor],
    point: Any,
    eps: float,
    claimed: Sequence[Tensor] | None = None,
    *,
    allow_corners: bool = False,
) -> Verdict:
    """Check JAX's gradient of `function`, or the `claimed` one, at a tree of NumPy arrays.

    With `allow_corners`, any slope between those on the two sides of the point is right.
    """
    runtime.start()
    layout, flat = Layout(point), join(np, point).astype(float)
    places = _places([leaf.size for leaf in jax.tree.leaves(point)])
    if not places.size:
        raise DalangError("there is no gradient to check: there are no numbers to vary")
    here = flat[places]
    steps = np.maximum(eps, 1024 * np.spacing(np.abs(here)))  # eps would vanish beside 1e12
    after, before = here + steps, here - steps

    def value(vector: Array) -> Tensor:
        return function(layout.split(vector))

    with jax.enable_x64(True):
        vector = jax.device_put(flat)
        moved = jax.jit(lambda vector, place, to: value(vector.at[place].set(to)))
        (centre,), above, below = (
            np.array([moved(vector, *move) for move in zip(places, ends, strict=False)])
            for ends in (here[:1], after, before)
        )
        gradient = jax.jit(jax.grad(value))(vector) if claimed is None else join(np, claimed)
        slopes = np.asarray(gradient)[places]

    measured = (above - below) / (after - before)
    if allow_corners:
        sides = np.sort([(above - centre) / (after - here), (centre - below) / (here - before)], 0)
        measured = np.clip(slopes, *sides)
    resolution = _ROUNDING * abs(centre) / steps
    scale = np.maximum(np.abs([slopes, measured]).max(axis=0), resolution / TOLERANCE)
    worst = float(np.max(np.abs(slopes - measured) / np.maximum(scale, _SMALLEST_SCALE)))
    return Verdict(worst < TOLERANCE, worst)


def _places(sizes: Sequence[int]) -> NDArray[np.intp]:
    """All of each small array's elements, and always the same sample of each large one's."""
    starts = np.cumsum([0, *sizes])
    chosen = [
        start + Generator(0).permutation(size)[:MOST_CHECKED]
        for start, size in zip(starts, sizes, strict=False)
    ]
    return np.concatenate([np.zeros(0, np.intp), *chosen])
