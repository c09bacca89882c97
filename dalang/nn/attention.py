"""Scaled dot-product attention (Vaswani et al. 2017), for NumPy and JAX arrays alike."""

import functools
import math
from typing import Any

import numpy as np

from dalang.base.memory import check_fits
from dalang.nn.activations import softmax
from dalang.nn.runtime import Tensor


def attend(
    queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, causal: bool
) -> tuple[Tensor, Tensor]:
    """Each query's mean of the values, and its weights. The last two axes are steps and channels.

    `mask` broadcasts against the weights, and is true where a query may look. A query that may
    look nowhere has weights of zero.
    """
    xp = queries.__array_namespace__()
    shape = (*queries.shape[:-1], keys.shape[-2])
    # The scores, their powers and the weights all exist at once.
    check_fits((3, *shape), f"attention over {shape[-1]} steps", queries.dtype.itemsize)
    scores = (queries / math.sqrt(queries.shape[-1])) @ keys.mT
    allowed = mask
    if causal:
        earlier = xp.tri(*shape[-2:], dtype=bool)
        allowed = earlier if mask is None else mask & earlier
    if allowed is None:
        weights = _softmax(scores)
    elif mask is None:
        weights = _softmax(xp.where(allowed, scores, -xp.inf))
    else:
        # A row of nothing but -inf would have NaN for its softmax, and for every gradient.
        hidden = xp.where(allowed.any(axis=-1, keepdims=True), -xp.inf, 0).astype(scores.dtype)
        weights = xp.where(allowed, _softmax(xp.where(allowed, scores, hidden)), 0)
    return weights @ values, weights


def _softmax(scores: Tensor) -> Tensor:
    return softmax(scores) if isinstance(scores, np.ndarray) else _lean_softmax()(scores)


@functools.cache
def _lean_softmax() -> Any:
    """Its slope needs only its result, which saves holding a second array of steps x steps."""
    import jax

    lean: Any = jax.custom_jvp(softmax)
    lean.defjvps(lambda nudge, y, _: y * (nudge - (y * nudge).sum(axis=-1, keepdims=True)))
    return lean
