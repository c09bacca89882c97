"""Principal components, kept up to date by an incremental SVD (Brand 2002; Ross et al. 2008)."""

import dataclasses
import math
from collections.abc import Callable
from typing import Literal, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from dalang.base.memory import check_fits
from dalang.base.wording import counted
from dalang.nn.backend.arrays import Either, library
from dalang.nn.layers.core.base import (
    MOST_AXES,
    Layer,
    Misfit,
    Mode,
    Shape,
    Tree,
    common_shape,
    show_shape,
)
from dalang.nn.layers.core.inputs import OwnInput

Decomposer: TypeAlias = Callable[[Either], tuple[Either, Either]]
"""Gives a matrix's singular values, largest first, and its right singular vectors as rows."""

MEMORY = 100_000  # samples; with a smaller share than one of these, 32-bit rounding tells
SPARE = 2  # components beyond those asked for, in which a new direction can gather its evidence
_FAINT = 1e-6  # beside the first component, a smaller deviation is rounding
_UNRELATED = 1e-3  # an axis with less than this in common with the one before it is new
_TINY = float(np.finfo(np.float32).tiny)


class Pca(Layer):
    """It has no parameters: each training batch moves its statistics, after it has passed.

    They are the `mean`, the orthonormal rows `axes`, the `deviations` along them, the `count` of
    samples that they stand for, and the `next` axis to be straightened. An axis along which nothing
    has varied yet is all zeros.
    """

    kind = "pca"
    mixes_rows = True

    input_shape: tuple[int, ...] | None
    """None until the first sample has told it."""
    components: int
    forget: float = 0.0
    does: Literal["encode", "decode", "both"] = "encode"

    def own_input(self, place: int) -> OwnInput | None:
        return OwnInput(self.input_shape) if self.input_shape and self.does != "decode" else None

    def sized(self, *shapes: Shape) -> Layer:
        if self.input_shape is not None:
            return self
        return dataclasses.replace(self, input_shape=tuple(filter(None, shapes[0])))

    def init_stats(self) -> Tree:
        if self.input_shape is None:
            return {}
        size = math.prod(self.input_shape)
        kept = min(self.components + SPARE, size)
        check_fits((kept, size), f"{counted(self.components, 'component')} of {size} values")
        mean, axes = np.zeros(size), np.zeros((kept, size))
        numbers = {"deviations": np.zeros(kept), "count": np.zeros(()), "next": np.zeros(())}
        return {"mean": mean, "axes": axes, **numbers}

    def out_shape(self, *shapes: Shape) -> Shape:
        (shape,), own = shapes, self.input_shape
        if own is None:
            if shape and None not in shape and math.prod(filter(None, shape)) < self.components:
                takes = f"at least {self.components} values, one for each component"
                raise Misfit(takes, show_shape(shape))
            return shape
        takes_shape = (self.components,) if self.does == "decode" else own
        guessed = shape == (None,) * MOST_AXES and len(takes_shape) > len(shape)
        if not guessed and common_shape(shape, takes_shape) is None:
            raise Misfit(f"{show_shape(takes_shape)} values", show_shape(shape))
        return (self.components,) if self.does == "encode" else own

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        (x,) = inputs
        if self.input_shape is None:
            return jnp.zeros_like(x), stats
        # The code is cut and padded, since cutting the spare axes off would copy all the others.
        out = rows = x.reshape(len(x), -1)
        with jax.default_matmul_precision("highest"):
            if self.does != "decode":
                out = jnp.inner(rows - stats["mean"], stats["axes"])[:, : self.components]
            if self.does != "encode":
                spare = jnp.zeros((len(x), len(stats["axes"]) - self.components), x.dtype)
                out = jnp.concatenate([out, spare], axis=1) @ stats["axes"] + stats["mean"]
                out = out.reshape(len(x), *self.input_shape)
            if mode.training and self.does != "decode":
                rows = jax.lax.stop_gradient(rows)
                stats = {**stats, "count": jnp.minimum(stats["count"], MEMORY)}
                if len(rows) == 1:
                    after = self._including_one(stats, rows[0])
                else:
                    after = self.including(stats, rows, _decompose, mode.counted)
                counts = True if mode.counted is None else mode.counted.any()
                stats = jax.tree.map(lambda *both: jnp.where(counts, *both), after, stats)
        return out, stats

    def including(
        self, stats: Tree, rows: Either, decompose: Decomposer[Either], real: Either | None = None
    ) -> Tree:
        """The statistics after a batch, or its `real` rows, in NumPy or in JAX."""
        xp = library(rows)
        ones = xp.ones(len(rows), rows.dtype) if real is None else real.astype(rows.dtype)
        weights = ones * (1 - self.forget) ** (ones.sum() - xp.cumsum(ones))
        before = stats["count"] * (1 - self.forget) ** ones.sum()
        count = before + weights.sum()
        centre = weights @ rows / weights.sum()
        step, share = centre - stats["mean"], weights.sum() / count
        # The products of these rows with themselves sum to the covariance of all the samples.
        summary = xp.concatenate(
            [
                (xp.sqrt(before / count) * stats["deviations"])[:, None] * stats["axes"],
                xp.sqrt(share * before / count) * step[None],
                xp.sqrt(weights / count)[:, None] * (rows - centre),
            ]
        )
        deviations, axes = (part[: len(stats["axes"])] for part in decompose(summary))
        deviations, axes = _settled(deviations, axes, (axes * stats["axes"]).sum(axis=1))
        mean = stats["mean"] + share * step
        return {**stats, "axes": axes, "deviations": deviations, "mean": mean, "count": count}

    def _including_one(self, stats: Tree, row: Array) -> Tree:
        """As `including`, with the SVD taken within the old axes and the one that the row adds.

        For the frames of a film, that is ten times faster.
        """
        axes, kept = stats["axes"], len(stats["axes"])
        count = stats["count"] * (1 - self.forget) + 1
        step, share = row - stats["mean"], 1 / count
        unit = jnp.maximum(abs(step).max(), _TINY)  # so that squares stay within 32 bits
        along = axes @ (step / unit)
        rough = step / unit - along @ axes
        # Rounding has left some of the old axes in it.
        rest = rough - (axes @ rough) @ axes
        length = jnp.sqrt(rest @ rest)
        length = jnp.where(2 * length > jnp.sqrt(rough @ rough), length, 0)  # else it is all that
        wider = jnp.concatenate([axes, (rest / jnp.where(length > 0, length, jnp.inf))[None]])
        newest = jnp.sqrt(share) * unit * jnp.append(along, length)
        core = jnp.vstack([stats["deviations"][:, None] * jnp.eye(kept, kept + 1), newest])
        deviations, turn = (part[:kept] for part in _decompose(jnp.sqrt(1 - share) * core))
        deviations, turn = _settled(deviations, turn, jnp.diagonal(turn))
        # Each sample makes one axis orthonormal to the rest again, so rounding cannot build up.
        chosen = (jnp.arange(kept + 1) == stats["next"]).astype(row.dtype)
        excess = wider @ (chosen @ wider) - chosen
        turn -= jnp.outer(turn @ chosen, excess * (1 - chosen / 2))
        return {
            "axes": turn @ wider,
            "deviations": deviations,
            "mean": stats["mean"] + share * step,
            "count": count,
            "next": (stats["next"] + 1) % kept,
        }


def _settled(deviations: Either, axes: Either, agreement: Either) -> tuple[Either, Either]:
    """The deviations and the axes, with signs chosen and with those of mere rounding zeroed.

    `agreement` is each axis's product with the one it replaces. It keeps that one's sign, on which
    whatever learns from the codes relies. A new axis has its largest entry positive.
    """
    xp = library(axes)
    sign = xp.where(abs(agreement) > _UNRELATED, agreement, axes.max(axis=1) + axes.min(axis=1))
    real = deviations > _FAINT * deviations[0]
    factor = xp.where(real, xp.where(sign < 0, -1, 1), 0).astype(axes.dtype)
    return xp.where(real, deviations, 0), factor[:, None] * axes


def _decompose(matrix: Array) -> tuple[Array, Array]:
    # LAPACK may never return from Inf. The sample that brought it is refused for its loss.
    finite = jnp.where(jnp.isfinite(matrix), matrix, 0)
    _, values, vectors = jnp.linalg.svd(finite, full_matrices=False)
    return values, vectors
