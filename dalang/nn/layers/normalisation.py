"""Batch normalisation (Ioffe and Szegedy 2015) and layer normalisation (Ba et al. 2016)."""

from dataclasses import dataclass

import numpy as np

from dalang.base.memory import check_fits
from dalang.base.random import Generator
from dalang.nn.layers.base import Layer, Mode, Shape, Tree, require_width
from dalang.nn.runtime import Tensor

EPSILON = 1e-5
MEMORY = 288
"""The samples that running statistics stand for. A batch of 32 then moves them by a tenth."""


@dataclass(frozen=True)
class _Normalisation(Layer):
    dim: int

    def init_params(self, generator: Generator) -> Tree:
        check_fits((2, self.dim), f"this {self.kind} layer")
        return {"gain": np.broadcast_to(1.0, self.dim), "bias": np.zeros(self.dim)}

    def out_shape(self, *shapes: Shape) -> Shape:
        return require_width(self.kind, self.dim, *shapes)


@dataclass(frozen=True)
class LayerNorm(_Normalisation):
    """Standardises the last axis of each sample, or of each of its steps."""

    kind = "layer_norm"

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Tensor) -> tuple[Tensor, Tree]:
        (x,) = inputs
        centred = x - x.mean(axis=-1, keepdims=True)
        return _rescaled(params, centred, (centred**2).mean(axis=-1, keepdims=True)), stats


@dataclass(frozen=True)
class BatchNorm(_Normalisation):
    """Standardises each feature over a training batch, and otherwise by running statistics."""

    kind = "batch_norm"

    @property
    def mixes_rows(self) -> bool:
        return True

    def init_stats(self) -> Tree:
        return {"mean": np.zeros(self.dim), "var": np.ones(self.dim), "count": np.zeros(())}

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Tensor) -> tuple[Tensor, Tree]:
        (x,) = inputs
        if not mode.training:
            return _rescaled(params, x - stats["mean"], stats["var"]), stats
        values = x.reshape(-1, self.dim)
        mean = values.mean(axis=0)
        var = ((values - mean) ** 2).mean(axis=0)
        stats = _including(stats, mean, var, len(x))
        if len(x) == 1:  # statistics that include the sample keep even a wild one within bounds
            mean, var = stats["mean"], stats["var"]
        return _rescaled(params, x - mean, var), stats


def _rescaled(params: Tree, centred: Tensor, var: Tensor) -> Tensor:
    import jax

    return centred * jax.lax.rsqrt(var + EPSILON) * params["gain"] + params["bias"]


def _including(stats: Tree, mean: Tensor, var: Tensor, rows: int) -> Tree:
    """Running statistics pooled with a batch's, which counts for as many samples as it has."""
    import jax.numpy as jnp

    # A first batch replaces the starting values; a first sample, which has no spread, joins them.
    count = jnp.maximum(stats["count"], 1) if rows == 1 else stats["count"]
    share, step = rows / (count + rows), mean - stats["mean"]
    return {
        "mean": stats["mean"] + share * step,
        "var": (1 - share) * (stats["var"] + share * step**2) + share * var,
        "count": jnp.minimum(count + rows, MEMORY),
    }
