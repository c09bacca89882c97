"""Making up for a change of units in the neighbouring weights (van Hasselt and others 2016).

A change has two rows, a gain and a shift. Each function gives a model, or its weights, that applies
it to an input, or to an output, by the last axis; or None if the layers allow no such weights.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dalang.nn.backend.arrays import Tensor
from dalang.nn.backend.trees import map_leaves
from dalang.nn.layers import (
    AvgPool,
    Conv1d,
    Conv2d,
    Dense,
    Dropout,
    GlobalPool,
    MaxPool,
)
from dalang.nn.layers.core.base import Mode, Shape, Tree
from dalang.nn.layers.core.composite import Composite
from dalang.nn.layers.core.inputs import WholeModel
from dalang.nn.layers.core.wiring import Node, infer_shapes
from dalang.nn.layers.sequence.carrying import STATE
from dalang.nn.layers.sequence.recurrent import Recurrent
from dalang.nn.model.model import Model

_AFFINE = (Dense, Conv1d, Conv2d)
NO_CHANGE = np.array([[1.0], [0.0]])


def into_first_layers(model: Model, index: int, change: Tensor, balance: bool) -> Model | None:
    """With `balance`, rectifiers keep their size if the layers after them can grow instead."""
    changes = [
        _spread(change if place == index else NO_CHANGE, port.shape)
        for place, port in enumerate(model.inputs)
    ]
    for balancing in (True, False) if balance else (False,):
        weights, stats = map_leaves(np.copy, (model.state.weights, model.state.stats))
        params = model.layout.split(weights)
        left = _absorb(model.network.nodes, params, stats, [*changes], balancing)
        if left and not any(_matters(left[output]) for output in model.network.outputs):
            return model.with_state(weights=weights, stats=stats)
    return None


def into_last_layer(model: Model, index: int, change: Tensor) -> Tensor | None:
    network, weights = model.network, model.state.weights.copy()
    ending = network.endings[index]
    reads = [*network.outputs, *(source for node in network.nodes for source in node.sources)]
    if not ending or any(reads.count(len(model.inputs) + node) > 1 for node in ending):
        return None
    layer, params = network.layers[ending[0]], model.layout.split(weights)[ending[0]]
    if not isinstance(layer, _AFFINE) or layer.activation != "none":
        return None
    # Reshaping keeps the order, so the layer's units and the target's features both just repeat.
    units = len(params["b"])
    if (own := _by_channel(np.tile(change, units).reshape(2, -1, units))) is None:
        return None
    params["w"] *= own[0]
    params["b"][:] = params["b"] * own[0] + own[1]
    return weights


def _absorb(
    nodes: Sequence[Node],
    params: Sequence[Tree],
    stats: Sequence[Tree],
    changes: list[Tensor],
    balancing: bool,
) -> list[Tensor]:
    """Alters the arrays. Gives what is left of the change at each input and node, or nothing."""
    shapes = infer_shapes(nodes, [change.shape[1:] for change in changes])
    for (layer, sources), own, kept in zip(nodes, params, stats, strict=True):
        given: list[Any] = [changes[source] for source in sources]
        left: Tensor = NO_CHANGE
        if not any(map(_matters, given)) or isinstance(layer, WholeModel):
            pass
        elif isinstance(layer, Composite):
            inner = _absorb(
                layer.nodes(len(given)), layer.spread(own), layer.spread(kept), given, False
            )
            if not inner or _matters(inner[-1]):
                return []
        elif layer.keeps_values or layer.augments or isinstance(layer, Dropout):
            left = np.asarray(layer.apply(own, {}, Mode(), *given)[0])
        elif (change := _by_channel(given[0])) is None:
            return []
        elif isinstance(layer, MaxPool | AvgPool | GlobalPool):
            left = change
            shifts_zeros = (
                isinstance(layer, AvgPool) and layer.padding == "same" and change[1].any()
            )
            if STATE in kept or shifts_zeros:
                return []
        elif isinstance(layer, Dense | Recurrent) or (
            # Padding cannot be shifted.
            isinstance(layer, Conv1d | Conv2d) and layer.groups == 1 and not change[1].any()
        ):
            passes_on = balancing and layer.last_activation == "relu"
            for way in own.values() if "forward" in own else [own]:
                left = _fold(way, change, passes_on)
            if STATE in kept and isinstance(layer, Conv1d):  # it holds inputs in the old units
                kept[STATE]["unit"] *= np.where(change[0] == 0, 1, change[0])
        else:
            return []
        changes.append(_spread(left, shapes[len(changes)]) if left.ndim == 2 else left)
    return changes


def _fold(params: Tree, change: Tensor, passes_on: bool) -> Tensor:
    """Put a change into `w` and `b`. A rectifier can keep its size, and pass its growth on."""
    w, b = params["w"], params["b"]
    rows = np.vstack([w.reshape(-1, len(b)), b]).astype(float)
    shifted = b + (change[1] @ w).reshape(-1, len(b)).sum(axis=0)
    new = np.vstack([(w * change[0, :, None]).reshape(-1, len(b)), shifted])
    before, after = np.linalg.norm([rows, new], axis=1)
    growth = np.divide(after, before, out=np.ones(len(b)), where=passes_on & (after > 0))
    w[:], b[:] = (new[:-1] / growth).reshape(w.shape), shifted / growth
    return np.stack([growth, 0 * growth]) if passes_on else NO_CHANGE


def _spread(change: Tensor, shape: Shape) -> Tensor:
    """The change of each value of a sample, as a batch of two."""
    sizes = [size or 1 for size in shape] or [1]
    return np.broadcast_to(change.reshape(2, *[1] * (len(sizes) - 1), -1), (2, *sizes))


def _by_channel(change: Tensor) -> Tensor | None:
    """The change along the last axis, if it is the same along the others."""
    steps = change.reshape(2, -1, change.shape[-1])
    return steps[:, 0] if np.allclose(steps, steps[:, :1], 1e-6, 0) else None


def _matters(change: Tensor) -> bool:
    return bool((change[0] != 1).any() or change[1].any())
