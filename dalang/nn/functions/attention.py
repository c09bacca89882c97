"""Scaled dot-product attention (Vaswani et al. 2017), for NumPy and JAX arrays alike."""

import functools
import math
from typing import Any

import numpy as np

from dalang.base.memory import check_fits
from dalang.nn.backend.kernels import PORTABLE, platform
from dalang.nn.backend.runtime import Tensor
from dalang.nn.functions.activations import softmax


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
    allowed = _allowed(queries, keys, mask, causal)
    if allowed is None:
        weights = _softmax(scores)
    elif mask is None:
        weights = _softmax(xp.where(allowed, scores, -xp.inf))
    else:
        # A row of nothing but -inf would have NaN for its softmax, and for every gradient.
        hidden = xp.where(allowed.any(axis=-1, keepdims=True), -xp.inf, 0).astype(scores.dtype)
        weights = xp.where(allowed, _softmax(xp.where(allowed, scores, hidden)), 0)
    return weights @ values, weights


def attend_by_heads(
    queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, causal: bool
) -> Tensor:
    """The output of `attend` for samples x heads x steps x channels, by the device's best means."""
    import jax

    if platform() == "cpu" or PORTABLE.get() or queries.dtype != np.float32:  # JAX's would narrow
        return attend(queries, keys, values, mask, causal)[0]
    allowed = _allowed(queries, keys, mask, causal)
    queries, keys, values = (part.swapaxes(1, 2) for part in (queries, keys, values))
    found = jax.nn.dot_product_attention(queries, keys, values, mask=allowed).swapaxes(1, 2)
    return found if allowed is None else found * allowed.any(axis=-1, keepdims=True)


def _allowed(queries: Tensor, keys: Tensor, mask: Tensor | None, causal: bool) -> Tensor | None:
    if not causal:
        return mask
    earlier = queries.__array_namespace__().tri(queries.shape[-2], keys.shape[-2], dtype=bool)
    return earlier if mask is None else mask & earlier


def _softmax(scores: Tensor) -> Tensor:
    return softmax(scores) if isinstance(scores, np.ndarray) else _lean_softmax()(scores)


@functools.cache
def _lean_softmax() -> Any:
    """Its slope needs only its result, which saves holding a second array of steps x steps."""
    import jax

    lean: Any = jax.custom_jvp(softmax)
    lean.defjvps(lambda nudge, y, _: y * (nudge - (y * nudge).sum(axis=-1, keepdims=True)))
    return lean
