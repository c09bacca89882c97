"""Letting sequences of nearby lengths share a program, by padding them with absent steps.

A network is padded only if a mask hides those steps from every layer, so results stay as they were.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.nn.layers import Misfit, Positional
from dalang.nn.model.model import Model
from dalang.nn.model.replay import Shapes

_MOST_VALUES = 1 << 26  # in a whole job; beyond this, padding may take longer than compiling


def rounded(count: int, unit: int) -> int:
    """Up to a multiple of `unit`, or of a larger power of two that adds less than a sixteenth."""
    return count + -count % max(unit, 1 << max(0, count.bit_length() - 5))


def padded(model: Model, shapes: Shapes, rows: int = 1, *, learning: bool = False) -> Model:
    """The model whose programs run a job of so many samples of these shapes: often itself."""
    network, shapes = model.network, shapes[: len(model.inputs)]
    # The length that a model was first trained on has a program of its own, which loses no speed.
    others = [
        x[0] if len(x) == (2 if tokens is None else 1) and x[:1] != port.shape[:1] else 0
        for x, port, tokens in zip(shapes, model.inputs, network.index_counts, strict=True)
    ]
    # A script's own function may look along the steps.
    if not any(others) or network.may_give_nan or network.reads_raw or network.has_masks:
        return model
    every = network.every_layer
    limits = [layer.steps for layer in every if isinstance(layer, Positional)]
    network = replace(network, padded=tuple(n and _length(n, limits) for n in others))
    try:
        network.check_masks(longer := network.lengthened(shapes))
    except (DalangError, Misfit):
        return model
    ports = zip(model.outputs, network.padded_steps[len(shapes) :], strict=True)
    sees_steps = model.replay or any(steps and callable(port.loss) for port, steps in ports)
    shifts_draws = rows > 1 and any(layer.is_random for layer in every)
    large = rows * network.values_held(longer) > _MOST_VALUES
    if large or (learning and (sees_steps or shifts_draws)):
        return model
    return replace(model, network=network)


def _length(steps: int, limits: Sequence[int]) -> int:
    doubled = max(16, 1 << (steps - 1).bit_length())
    return min(doubled, rounded(steps, 128), *(limit for limit in limits if limit >= steps))


def trimming(predict: Callable[..., Any], model: Model, shapes: Shapes) -> Callable[..., Any]:
    """`predict`, without the steps of its outputs that pad inputs of these shapes."""
    if not any(model.network.padded_steps[len(shapes) :]):
        return predict
    cuts = [(slice(None), *map(slice, shape)) for shape in model.network.out_shapes(shapes)]
    return lambda *x: [np.asarray(out)[cut] for out, cut in zip(predict(*x), cuts, strict=True)]
