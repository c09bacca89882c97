"""A model that takes its sequence a step at a time: its state, and its forward pass."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from dalang.base.errors import DalangError
from dalang.nn.backend.arrays import Tensor
from dalang.nn.backend.trees import Layout, join
from dalang.nn.layers import Layer, Mode, Tree
from dalang.nn.layers.sequence.carrying import NotStepwise, Resumed, resumed, states, with_states
from dalang.nn.model import advice
from dalang.nn.model.forward import Forward
from dalang.nn.model.model import Model, State

THROUGH = 16
"""How many steps learning reaches back, unless it is told."""


@dataclass(frozen=True)
class Stepwise(Forward):
    """It is given one step, or in training the latest steps. It gives the last one's outputs.

    The first layer that has a state keeps those latest `inputs` there, less their `origin`.
    """

    step: tuple[int, ...]
    """The shape of one step: its channels, or none for a token."""

    @staticmethod
    def of(model: Model, *, logits: bool) -> "Stepwise":
        """Raises unless the model can take one step at a time."""
        forward = Stepwise(Forward.of(model, logits=logits).network, model.layout, _step(model))
        try:
            if not forward.carriers:
                raise _stateless(model)
        except NotStepwise as error:
            if advice.is_ready_made(model):
                error.hint = (
                    f"a {model.kind} reads whole samples: give predict_one the latest steps"
                )
            raise
        return forward

    @cached_property
    def _resumed(self) -> tuple[Forward, list[bool]]:
        network = self.network
        nodes, has_steps = resumed(network.nodes, network.shapes([(None, *self.step)]))
        forward = Forward(replace(network, nodes=tuple(nodes)), self.layout)
        return forward, [has_steps[index] for index in network.outputs]

    @property
    def has_steps(self) -> list[bool]:
        """For each output, whether it has an axis of steps, which is then one long."""
        return self._resumed[1]

    @property
    def carriers(self) -> list[Resumed]:
        return [x for x in self._resumed[0].network.every_layer if isinstance(x, Resumed)]

    def run(
        self, params: Sequence[Tree], state: State, mode: Mode, inputs: Sequence[Tensor]
    ) -> tuple[tuple[jax.Array, ...], tuple[Tree, ...]]:
        outputs, stats = self._resumed[0].run(params, state, mode, inputs)
        pairs = zip(outputs, self.has_steps, strict=True)
        return tuple(out[:, -1:] if steps else out for out, steps in pairs), stats

    def states(self, stats: Sequence[Tree]) -> list[Tree]:
        return states(self.network.layers, stats)

    def with_states(self, stats: Sequence[Tree], new: Sequence[Tree]) -> tuple[Tree, ...]:
        each = iter(new)

        def change(layer: Layer, _: Tree) -> Tree | None:
            return next(each) if isinstance(layer, Resumed) else None

        return with_states(self._resumed[0].network.layers, stats, change)

    def blank(self, stats: Sequence[Tree], through: int) -> tuple[Tree, ...]:
        """The statistics, with the state from before a first step."""
        first, *others = (layer.blank(through) for layer in self.carriers)
        first["inputs"] = np.zeros((through, *self.step), np.float32)
        first["origin"] = np.zeros((2, *self.step), np.float32)
        return self.with_states(stats, [first, *others])

    @cached_property
    def needed(self) -> Layout:
        """The rows that the next step needs, as one vector."""
        return Layout([np.empty((x.rows, x.width), np.float32) for x in self.carriers])

    def needed_of(self, xp: Any, stats: Sequence[Tree]) -> Any:
        pairs = zip(self.states(stats), self.carriers, strict=True)
        return join(xp, [own["past"][-layer.rows :] for own, layer in pairs])

    def after(
        self, params: Sequence[Tree], state: State, needed: jax.Array, x: jax.Array
    ) -> tuple[list[jax.Array], jax.Array]:
        """One step's outputs, from `needed` in place of the model's own state, and the next."""
        pairs = zip(self.states(state.stats), self.needed.split(needed), strict=True)
        given = self.with_states(state.stats, [{**own, "past": past} for own, past in pairs])
        outputs, stats = self.run(params, state._replace(stats=given), Mode(), [x[None, None]])
        return self.without_steps(outputs), self.needed_of(jnp, stats)

    def without_steps(self, outputs: Sequence[jax.Array]) -> list[jax.Array]:
        pairs = zip(outputs, self.has_steps, strict=True)
        return [out[:, 0] if steps else out for out, steps in pairs]


def _step(model: Model) -> tuple[int, ...]:
    network, shape = model.network, model.inputs[0].shape
    if model.encoding is not None:
        raise _stateless(model)
    if len(model.inputs) > 1:
        raise DalangError(
            f"this model cannot take one step at a time: it has {len(model.inputs)} inputs",
            "give it one input, with all that a step holds as its channels",
        )
    if len(shape) < 2 and (network.index_counts[0] or math.inf) < math.inf:
        return ()
    widths = (layer.in_width or getattr(layer, "dim", None) for layer in network.every_layer)
    if len(shape) != 2 or not (channels := shape[1] or next(filter(None, widths), None)):
        raise _stateless(model)
    return (channels,)


def _stateless(model: Model) -> DalangError:
    return DalangError(
        f"this {model.kind} has no state to keep: it has no recurrent or causal convolutional "
        "layer that reads samples of steps x channels",
        "predict_one and learn_one take its samples one at a time",
    )


def state_of(model: Model) -> Tree | None:
    """That of its first layer which has one."""
    return next(iter(states(model.layers, model.state.stats)), None)


def restarted(model: Model, through: int | None = None) -> Model:
    """The model as it is before a sequence's first step."""
    own, forward = state_of(model), Stepwise.of(model, logits=False)
    through = through or (len(own["inputs"]) if own else THROUGH)
    return model.with_state(stats=forward.blank(model.state.stats, through))


def without_state(model: Model) -> Model:
    return model.with_state(stats=with_states(model.layers, model.state.stats, lambda *_: None))


def refuse_lone_step(model: Model, shape: tuple[int, ...]) -> None:
    """As a sample, it would silently be read as a whole sequence, and the state be left out."""
    if shape[:1] == (1,) and state_of(model):
        raise DalangError(
            "this model has a state, which only `advance` uses, but x is a single step",
            "write (output, model) = advance(model, x), or give it a whole sequence",
        )
