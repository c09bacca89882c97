"""Optax's Muon, on one vector of all the weights."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import optax
from jax import Array

from dalang.nn.backend.trees import Slot
from dalang.nn.optim.transformations import Rate, Rule


def muon(rate: Rate, momentum: float = 0.9, weight_decay: float = 0.1, rms: float = 0.2) -> Rule:
    """Matrices and kernels take Muon's step, and all else Adam's. They share one momentum."""
    adam = optax.scale_by_adam(momentum, nesterov=True)
    stacks = optax.contrib.MuonDimensionNumbers(reduction_axis=1, output_axis=2)
    orthogonal = optax.contrib.scale_by_muon(beta=momentum, weight_dimension_numbers=stacks)

    def update(gradient: Array, state: Any, weights: Array, *, slots: Sequence[Slot]) -> Any:
        direction, after = adam.update(gradient, state)
        alike = defaultdict[tuple[int, int], list[Slot]](list)  # these take their steps together
        for slot in slots:
            if len(slot.shape) > 1:
                alike[math.prod(slot.shape[:-1]), slot.shape[-1]].append(slot)
        for shape, own in alike.items():
            slopes, mu = (
                jnp.stack([x[slot.start : slot.stop].reshape(shape) for slot in own])
                for x in (gradient, state.mu)
            )
            before = orthogonal.init(slopes)._replace(count=state.count, mu=mu)
            steps = orthogonal.update(slopes, before)[0] * (rms * math.sqrt(max(shape)))
            for slot, step in zip(own, steps, strict=True):
                direction = direction.at[slot.start : slot.stop].set(step.ravel())
        return -rate * (direction + weight_decay * weights), after

    return optax.GradientTransformationExtraArgs(adam.init, update)
