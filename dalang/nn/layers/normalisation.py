"""Batch normalisation (Ioffe and Szegedy 2015) and layer normalisation (Ba et al. 2016)."""

from typing import cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from dalang.base.memory import check_fits
from dalang.base.random import Generator
from dalang.nn.backend.normalising import batch_normalised
from dalang.nn.backend.sharing import total
from dalang.nn.layers.core.base import Layer, Mode, Shape, Tree, require_width
from dalang.nn.layers.core.steps import real_steps, require_masked_steps

EPSILON = 1e-5
MEMORY = 288
"""The samples that running statistics stand for. A batch of 32 then moves them by a tenth."""
_SLOPE_SHARE = 0.05  # of the latest gradient, in its running mean


class _Normalisation(Layer):
    dim: int

    def init_params(self, generator: Generator) -> Tree:
        check_fits((2, self.dim), f"this {self.kind} layer")
        return {"gain": np.broadcast_to(1.0, self.dim), "bias": np.zeros(self.dim)}

    def out_shape(self, *shapes: Shape) -> Shape:
        require_masked_steps(shapes)
        return require_width(f"{self.kind}_layer({{}})", self.dim, shapes[0])


class LayerNorm(_Normalisation):
    """Standardises the last axis of each sample, or of each of its steps."""

    kind = "layer_norm"
    keeps_steps = True

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        (x,) = inputs
        centred = x - x.mean(axis=-1, keepdims=True)
        var = (centred**2).mean(axis=-1, keepdims=True)
        return _rescaled(params, _standard(centred, var)), stats


class BatchNorm(_Normalisation):
    """Standardises each feature over a training batch, and otherwise by running statistics.

    A second input masks a sequence's padding, which the statistics then leave out.
    """

    kind = "batch_norm"
    takes_nodes = (1, 2)
    mask_place = 1
    keeps_steps = True
    mixes_rows = True
    runs_on_own_rows = True

    def init_stats(self) -> Tree:
        zeros = np.zeros(self.dim)
        slopes = {"gain": zeros, "bias": zeros}
        return {"mean": zeros, "var": np.ones(self.dim), "count": np.zeros(()), "slopes": slopes}

    def track_gradient(self, stats: Tree, grads: Tree) -> Tree:
        slopes = {name: g + _SLOPE_SHARE * (grads[name] - g) for name, g in stats["slopes"].items()}
        return {**stats, "slopes": slopes}

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        x, *mask = inputs
        if not mode.training:
            return _rescaled(params, _standard(x - stats["mean"], stats["var"])), stats
        counted = None if mode.counted is None else mode.counted.reshape(-1, *[1] * (x.ndim - 1))
        if mask:
            counted = real_steps(*mask) if counted is None else counted & real_steps(*mask)
        rows, places = total((len(x), x.size // self.dim))
        if counted is not None:
            some = counted.reshape(len(x), -1).any(axis=1).sum(), counted.sum()
            rows, marked = total(jnp.stack(some).astype(x.dtype))
            places = jnp.maximum(marked * (x.size // self.dim // counted.size), 1)
        elif rows > 1:
            out, mean, var = batch_normalised(EPSILON, x, params["gain"], params["bias"])
            return out, _including(stats, mean, var, rows)

        def average(terms: Array) -> Array:
            kept = terms if counted is None else jnp.where(counted, terms, 0)
            return cast(Array, total(kept.reshape(-1, self.dim).sum(axis=0)) / places)

        mean = average(x)
        var = average((x - mean) ** 2)
        stats = _including(stats, mean, var, rows)
        # Statistics that include the sample keep even a wild one within bounds.
        standard = _standard(x - stats["mean"], stats["var"])
        if not mode.exact:
            # A batch's gradient has no part that shifts or stretches all samples alike, since the
            # statistics would undo it. A lone sample's has, and weights would chase it for ever.
            common = stats["slopes"]["bias"] + standard * stats["slopes"]["gain"]
            slope = params["gain"] * common / places
            slope = slope if counted is None else jnp.where(counted & (rows == 1), slope, 0)
            standard = _less_slope(standard, slope)
        if counted is not None:
            standard = jnp.where(rows > 1, _standard(x - mean, var), standard)
        return _rescaled(params, standard), stats


def _standard(centred: Array, var: Array) -> Array:
    return centred * jax.lax.rsqrt(var + EPSILON)


def _rescaled(params: dict[str, Array], standard: Array) -> Array:
    return standard * params["gain"] + params["bias"]


@jax.custom_vjp
def _less_slope(x: Array, slope: Array) -> Array:
    """Gives `x`, and takes `slope` from the gradient that passes back."""
    return x


_less_slope.defvjp(lambda x, slope: (x, slope), lambda slope, upstream: (upstream - slope, None))


def _including(stats: Tree, mean: Array, var: Array, rows: Array | int) -> Tree:
    """Running statistics pooled with a batch's, which counts for as many samples as it has."""
    # A first batch replaces the starting values; a first sample, which has no spread, joins them.
    count = jnp.maximum(stats["count"], rows == 1)
    share, step = rows / jnp.maximum(count + rows, 1), mean - stats["mean"]
    return {
        **stats,
        "mean": stats["mean"] + share * step,
        "var": (1 - share) * (stats["var"] + share * step**2) + share * var,
        "count": jnp.minimum(count + rows, MEMORY),
    }
