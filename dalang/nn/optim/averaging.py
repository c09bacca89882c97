"""Weight averaging: a model's weights are a moving mean of those that its optimizer moves.

The optimizer's own are kept as their lead over that mean, which is the last array of its state.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from dalang.nn.backend.arrays import Tensor
from dalang.nn.optim.transformations import Rule

_RECENT = 10  # while training is young, the mean is over about a tenth of it


class _AveragingState(NamedTuple):
    inner: optax.OptState
    averaged: Array
    lead: Array


def averaged(rule: Rule, updates: float) -> Rule:
    """The rule, with weights that are the mean over about so many of its latest updates."""
    if not updates:
        return rule

    def start(weights: Array) -> _AveragingState:
        return _AveragingState(rule.init(weights), jnp.zeros((), "int32"), jnp.zeros_like(weights))

    def update(gradient: Array, state: _AveragingState, weights: Array, **more: Any) -> Any:
        step, inner = rule.update(gradient, state.inner, weights + state.lead, **more)
        share = jnp.maximum(_RECENT / (_RECENT + state.averaged.astype("float32")), 1 / updates)
        lead, count = state.lead + step, optax.safe_increment(state.averaged)
        return share * lead, _AveragingState(inner, count, (1 - share) * lead)

    return optax.GradientTransformationExtraArgs(start, update)


def lead_of(moments: Sequence[Tensor]) -> Tensor:
    return moments[-1]


def started_anew(moments: Sequence[Tensor]) -> tuple[Tensor, ...]:
    """The state whose next update starts from the mean, and is taken whole."""
    return (*moments[:-2], *map(np.zeros_like, moments[-2:]))
