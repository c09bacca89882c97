"""How much arithmetic a model takes, which decides where it runs."""

import math
from collections.abc import Sequence
from typing import Any

from dalang.nn.backend import placement
from dalang.nn.backend.trees import leaves
from dalang.nn.layers import Shape
from dalang.nn.model.model import Model

# A core makes this many in about 0.1 ms, which a GPU takes to start a few layers and answer.
_LEAST_FOR_A_GPU = 1e7  # multiplications
_READING = 30  # the multiplications that take as long as one weight's way through memory


def device_for(model: Model, rows: int, inputs: Sequence[Shape] = ()) -> Any:
    """Beside a GPU, the CPU if a pass over so few rows is quicker there. None for JAX's default."""
    cpu = placement.spare_cpu()
    if cpu is None:
        return None
    work = rows * multiplications(model, inputs) + _READING * model.layout.size
    return cpu if work < _LEAST_FOR_A_GPU else None


def multiplications(model: Model, inputs: Sequence[Shape] = ()) -> int:
    """About how many a prediction takes for one sample: each weight, at each step or pixel."""
    shapes = model.network.shapes(inputs or [port.shape for port in model.inputs])
    total = 0
    for index, ((layer, sources), params) in enumerate(
        zip(model.network.nodes, model.params, strict=True), start=len(model.inputs)
    ):
        if layer.index_count(0) is None:  # a table is looked up, not multiplied
            places = max(math.prod(n or 1 for n in shapes[i][:-1]) for i in (index, *sources))
            total += places * sum(part.size for part in leaves(params))
    return total
