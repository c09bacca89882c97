"""Layers that take a sequence a step at a time, and keep a state among their statistics.

Each step leaves a row in a layer's state: a recurrent layer's memory, or a convolution's input. The
newest rows lead to the next step, and the oldest to the stretch that learning runs through again.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Protocol, cast, runtime_checkable

import jax.numpy as jnp
import numpy as np
from jax import Array

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.nn.layers.core.base import Layer, Mode, Shape, Tree
from dalang.nn.layers.core.wiring import Node
from dalang.nn.layers.residual import Residual
from dalang.nn.layers.sequence.attention import Attention, CrossAttention, Transformer
from dalang.nn.layers.sequence.embedding import Positional

STATE = "state"
"""Its name among the statistics. A layer that is run on whole sequences hands it on untouched."""

_ATTENDING = (Attention, CrossAttention, Transformer, Positional)


@runtime_checkable
class Carries(Protocol):
    def carried(self, channels: int) -> tuple[int, int]:
        """How many rows a step needs from before it, and their width. Raises NotStepwise."""

    def resume(self, params: Tree, before: Array, x: Array, real: Array) -> tuple[Array, Array]:
        """As `apply` to one sequence that goes on from those rows; and its last step's row.

        Steps that are not `real` lie before the start, where all rows are zeros.
        """


class NotStepwise(DalangError):
    def __init__(self, layer: Layer, fault: str, hint: str | None = None) -> None:
        cause = f"its {layer.kind}_layer {fault}"
        super().__init__(f"this model cannot take one step at a time: {cause}", hint)


class Resumed(Layer):
    """A layer that goes on from its state: by one step, or in training through the latest again."""

    layer: Layer
    rows: int
    width: int

    def blank(self, through: int) -> Tree:
        check_fits((self.rows + through, self.width), f"a state of {through} steps", 4)
        return {
            "past": np.zeros((self.rows + through, self.width), np.float32),
            "seen": np.zeros((), np.float32),
            "unit": np.ones(self.width, np.float32),  # it grows as the scaling shrinks the rows
        }

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        (x,), own, resume = inputs, stats[STATE], cast(Carries, self.layer).resume
        past, unit = own["past"], own["unit"]
        if mode.training:
            real = np.arange(x.shape[1], 0, -1, dtype=np.float32) <= own["seen"]
            return resume(params, past[: self.rows] / unit, x, real)[0], stats
        out, row = resume(params, past[-self.rows :] / unit, x, jnp.ones(1, bool))
        past = jnp.concatenate([past, (row * unit)[None]])[1:]
        return out, {**stats, STATE: {**own, "past": past, "seen": own["seen"] + 1}}


def resumed(nodes: Sequence[Node], shapes: Sequence[Shape]) -> tuple[list[Node], list[bool]]:
    """The nodes as they go on from a state, and whether each of `shapes` still has the steps.

    What comes after the steps are summed up is run as ever.
    """
    changed, has_steps = list[Node](), [True]
    for layer, sources in nodes:
        if keeps := any(given := [has_steps[source] for source in sources]):
            if not all(given):
                raise NotStepwise(layer, "joins the steps with a value of the whole sequence")
            layer, keeps = _resumed(layer, [shapes[source] for source in sources])
        changed.append(Node(layer, sources))
        has_steps.append(keeps)
    return changed, has_steps


def _resumed(layer: Layer, shapes: Sequence[Shape]) -> tuple[Layer, bool]:
    if isinstance(layer, _ATTENDING):
        raise NotStepwise(
            layer,
            "needs the whole sequence, so each step would cost more than the last",
            "give predict_one the latest steps, or use recurrent or causal convolutional layers",
        )
    if isinstance(layer, Residual) and len(shapes) == 1:
        (main, keeps), (short, _) = (
            _chain(x or (), *shapes) for x in (layer.layers, layer.shortcut)
        )
        return replace(layer, layers=main, shortcut=short or None), keeps
    if isinstance(layer, Carries) and len(shapes) == 1 and len(shapes[0]) == 2:
        rows, width = layer.carried(shapes[0][1] or 1)
        return Resumed(layer, rows, width) if rows else layer, layer.keeps_steps
    if not layer.keeps_steps or isinstance(layer, Carries | Residual):
        raise NotStepwise(
            layer,
            "works on several steps together",
            "put it after a recurrent layer's last state or a global_pool_layer, or leave it out",
        )
    return layer, True


def _chain(layers: Sequence[Layer], shape: Shape) -> tuple[tuple[Layer, ...], bool]:
    shapes = [shape]
    for layer in layers:
        shapes.append(layer.out_shape(shapes[-1]))
    nodes, has_steps = resumed([Node(x, (place,)) for place, x in enumerate(layers)], shapes)
    return tuple(node.layer for node in nodes), has_steps[-1]


def with_states(
    layers: Sequence[Layer], stats: Sequence[Tree], change: Callable[[Layer, Tree], Tree | None]
) -> tuple[Tree, ...]:
    """The statistics once `change` has replaced each layer's state, which is empty if absent."""

    def changed(layer: Layer, own: Tree) -> Tree:
        if isinstance(layer, Residual):
            return layer.nested(with_states(layer.inner, layer.spread(own), change))
        if not isinstance(layer, Carries | Resumed):
            return own
        state = change(layer, own.get(STATE, {}))
        return {name: x for name, x in own.items() if name != STATE} | (
            {STATE: state} if state else {}
        )

    return tuple(map(changed, layers, stats))


def states(layers: Sequence[Layer], stats: Sequence[Tree]) -> list[Tree]:
    """Those of the layers that have one, in order."""
    found = list[Tree]()
    with_states(layers, stats, lambda _, state: found.append(state))
    return list(filter(None, found))
