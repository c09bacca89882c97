"""A model's forward pass: from inputs less their origins to standardised outputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import jax

from dalang.nn.backend.arrays import Tensor
from dalang.nn.backend.trees import Layout
from dalang.nn.layers import Mode, Tree
from dalang.nn.layers.core.base import Raw
from dalang.nn.model.model import Model, State
from dalang.nn.model.network import Network


@dataclass(frozen=True)
class Forward:
    """All that is compiled into a prediction."""

    network: Network
    layout: Layout

    @staticmethod
    def of(model: Model, *, logits: bool) -> "Forward":
        """With `logits`, classifiers stop short of a last softmax or sigmoid."""
        wanted = [logits and output.classes is not None for output in model.outputs]
        return Forward(model.network.with_logits(wanted), model.layout)

    def run(
        self, params: Sequence[Tree], state: State, mode: Mode, inputs: Sequence[Tensor]
    ) -> tuple[tuple[jax.Array, ...], tuple[Tree, ...]]:
        """The outputs, still standardised, and the layers' statistics afterwards."""
        reals = self.network.real_steps(inputs)
        parts = zip(inputs, reals, state.input_scales, strict=True)
        scaled = [
            x if scale is None else scale.standardise_input(x, real) for x, real, scale in parts
        ]
        if self.network.reads_raw:
            traced = cast(Sequence[jax.Array], inputs)
            ports = zip(traced, state.input_scales, self.network.own_inputs, strict=True)
            raw = (Raw(x + scale.origin if scale else x, bool(own)) for x, scale, own in ports)
            mode = mode._replace(raw=tuple(raw))
        return self.network.apply(params, state.stats, mode, scaled, reals)

    def predict(self, state: State, inputs: Sequence[Tensor]) -> tuple[jax.Array, ...]:
        return self.run(self.layout.split(state.weights), state, Mode(), inputs)[0]

    def traced_shapes(
        self, state: State, inputs: Sequence[tuple[int, ...]]
    ) -> list[tuple[int, ...]]:
        """A sample's output shapes, found by tracing a prediction. Nothing is compiled."""
        blanks = [jax.ShapeDtypeStruct((1, *shape), "float32") for shape in inputs]
        return [out.shape[1:] for out in jax.eval_shape(self.predict, state, blanks)]
