"""Scaled dot-product attention (Vaswani et al. 2017), for NumPy and JAX arrays alike."""

import math
import operator
from collections.abc import Callable

import jax

from dalang.base.memory import check_fits
from dalang.nn.backend.arrays import Either, library
from dalang.nn.backend.gradients import lean_softmax
from dalang.nn.functions.activations import softmax


def attend(
    queries: Either,
    keys: Either,
    values: Either,
    mask: Either | None,
    causal: bool,
    times: Callable[[Either, Either], Either] = operator.matmul,
) -> tuple[Either, Either]:
    """Each query's mean of the values, and its weights. The last two axes are steps and channels.

    `mask` broadcasts against the weights, and is true where a query may look. A query that may
    look nowhere has weights of zero. `times` multiplies stacks of matrices.
    """
    xp = library(queries)
    shape: tuple[int, ...] = (*queries.shape[:-1], keys.shape[-2])
    # The scores, their powers and the weights all exist at once.
    check_fits((3, *shape), f"attention over {shape[-1]} steps", queries.dtype.itemsize)
    scores = times(queries / math.sqrt(queries.shape[-1]), keys.mT)
    allowed = mask
    if causal:
        earlier = xp.tri(*shape[-2:], dtype=bool)
        allowed = earlier if mask is None else xp.logical_and(mask, earlier)
    if allowed is None:
        weights = _softmax(scores)
    elif mask is None:
        weights = _softmax(xp.where(allowed, scores, -math.inf))
    else:
        # A row of nothing but -inf would have NaN for its softmax, and for every gradient.
        hidden = xp.where(allowed.any(axis=-1, keepdims=True), -math.inf, 0).astype(scores.dtype)
        weights = xp.where(allowed, _softmax(xp.where(allowed, scores, hidden)), 0)
    return times(weights, values), weights


def _softmax(scores: Either) -> Either:
    return lean_softmax(scores) if isinstance(scores, jax.Array) else softmax(scores)
