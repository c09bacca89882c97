"""A trained model as a layer of another."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from jax import Array

from dalang.base.errors import DalangError
from dalang.base.random import Generator
from dalang.base.wording import listing
from dalang.nn.backend.trees import Layout
from dalang.nn.layers import Layer, Misfit, Mode, Shape, Tree
from dalang.nn.layers.core.base import Place
from dalang.nn.layers.core.composite import Container
from dalang.nn.layers.core.inputs import OwnInput
from dalang.nn.layers.core.wiring import infer_shapes
from dalang.nn.model import advice, components
from dalang.nn.model.forward import Forward
from dalang.nn.model.halves import halves
from dalang.nn.model.model import Model, bare_state
from dalang.nn.model.scaling import Scale
from dalang.nn.model.stepwise import without_state

_FARTHEST = 1e6  # deviations from zero; there, 32-bit numbers lie a tenth of a deviation apart


@dataclass(init=False, repr=False, unsafe_hash=True)
class Copy:
    """What a ModelLayer starts from. No program depends on its values, so they are not compared."""

    _key: tuple[object, ...]

    def __init__(self, model: Model) -> None:
        self.model = model
        self.far = [_is_far(model, place) for place in range(len(model.inputs))]
        """For each input, whether it must be centred before it is narrowed, as timestamps must."""
        self._key = (model.network, model.layout, Layout(self.units()), tuple(self.far))

    def units(self) -> Tree:
        """Each input's and the output's scaling, with a 32-bit origin."""

        def arrays(port: Any, scale: Scale | None) -> Tree:
            origin = {} if port.origin is None else {"origin": port.origin.astype(np.float32)}
            return {**(scale._asdict() if scale else {}), **origin}

        model, state = self.model, self.model.state
        output = arrays(model.outputs[0], state.target_scales[0])
        return {"inputs": list(map(arrays, model.inputs, state.input_scales)), "output": output}


def _is_far(model: Model, place: int) -> bool:
    origin, scale = model.inputs[place].origin, model.state.input_scales[place]
    if origin is None:
        return False
    if scale:
        spread: Any = np.where((scale.std > 0) & (scale.limit != 1), scale.std, np.inf)
    elif (deviation := components.largest_deviation(model)) is not None:
        spread = deviation or np.inf
    else:  # the origin is that of a copy inside it
        every = model.network.every_layer
        return any(isinstance(layer, ModelLayer) and any(layer.model.far) for layer in every)
    return bool((abs(origin) / _FARTHEST > spread).any())


def copy_of(model: Model) -> Copy:
    """All that the model needs to predict; or, if it is an encoder, to give its code."""
    if model.encoding is not None:
        raise DalangError(
            f"a model from {model.kind} reads a Table, so it cannot be a layer",
            "train an mlp_classifier or mlp_regressor on to_matrix(table)",
        )
    if len(names := model.network.output_names) > 1:
        raise DalangError(f"a layer has one output, but this model has {listing(names)}")
    if model.scaling != "off" and not model.steps:
        raise DalangError(
            f"this {model.kind} has seen no data, so it has no scaling to bring along",
            "train it first" + ", or use pca_layer" * components.is_pca(model),
        )
    model = without_state(model)
    if model.network.code is not None:
        model = halves(model)[0]
    return Copy(
        Model(
            kind=model.kind,
            network=model.network,
            layout=model.layout,
            inputs=model.inputs,
            outputs=tuple(
                replace(output, loss="mse") if callable(output.loss) else output
                for output in model.outputs
            ),
            state=model.state._replace(
                moments=None, schedule=None, scheduled=None, running=(), lost=None
            ),
            scaling=model.scaling,
            steps=model.steps,
            frozen=model.frozen,
        )
    )


class ModelLayer(Container):
    """The model's prediction, in its target's own units, for inputs in theirs.

    Unless it is trainable, its weights lie among its statistics, where no optimizer reaches them.
    """

    kind = "model"

    model: Copy
    trainable: bool = False

    @cached_property
    def _forward(self) -> Forward:
        return Forward(self.model.model.network, self.model.model.layout)

    @property
    def inner(self) -> tuple[Layer, ...]:
        return self._forward.network.layers

    @property
    def takes_nodes(self) -> tuple[int, int]:  # type: ignore[override]
        count = len(self.model.model.inputs)
        return count, count

    @property
    def output_mask_place(self) -> int | None:
        return self._forward.network.output_masks[0]

    @property
    def starts_frozen(self) -> frozenset[Place]:
        return self.model.model.frozen if self.trainable else frozenset()

    def spread(self, tree: Tree) -> list[Tree]:
        return list(tree["layers"])

    def nested(self, trees: Sequence[Tree]) -> Tree:
        return {"layers": list(trees)}

    @property
    def last_activation(self) -> object:
        network = self._forward.network
        return None if network.logits else network.squashes[0]

    def unsquashed(self) -> Self:
        logits = self._forward.network.with_logits([True])
        return replace(self, model=Copy(replace(self.model.model, network=logits)))

    def index_count(self, place: int) -> float | None:
        return self._forward.network.index_counts[place]

    def may_lack(self, place: int) -> bool:
        return self._forward.network.optional[place]

    def own_input(self, place: int) -> OwnInput | None:
        port = self.model.model.inputs[place]
        return OwnInput(port.shape, scales=True, origin=port.origin)

    def inner_values(self, *shapes: Shape) -> int:
        return self._forward.network.values_held(shapes)

    def init_params(self, generator: Generator) -> Tree:
        return {"layers": self.model.model.params} if self.trainable else {}

    def init_stats(self) -> Tree:
        model = self.model.model
        frozen = {} if self.trainable else {"params": model.params}
        return {"layers": list(model.state.stats), **frozen, **self.model.units()}

    def out_shape(self, *shapes: Shape) -> Shape:
        network = self._forward.network
        try:
            shape = infer_shapes(network.nodes, shapes)[network.outputs[0]]
        except Misfit as misfit:
            if advice.is_ready_made(self.model.model):
                misfit.hint = advice.on_sizes(self.model.model)
            raise
        for place, (port, given) in enumerate(zip(self.model.model.inputs, shapes, strict=True)):
            width = 1 if port.origin is None else len(port.origin)
            if width > 1 and given[-1:] not in ((None,), (width,)):
                found = str(given[-1]) if given else "a bare number"
                raise Misfit(f"the {width} features that it was scaled for", found, source=place)
        return shape

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        if any(far and not raw.centred for far, raw in zip(self.model.far, mode.raw, strict=True)):
            raise DalangError(
                f"the {self.model.model.kind} in this model_layer was trained on values that are "
                "large and close together, which the 32 bits between layers cannot tell apart",
                "give it an input_node that no other layer reads, or subtract the values' level",
            )
        given = [
            raw.values if raw.centred else raw.values - units.get("origin", 0)
            for raw, units in zip(mode.raw, stats["inputs"], strict=True)
        ]
        state = bare_state(stats["layers"], [*map(_scale, stats["inputs"])])
        if self.trainable:
            (out,), new_stats = self._forward.run(params["layers"], state, mode, given)
            stats = {**stats, "layers": list(new_stats)}
        else:
            (out,), _ = self._forward.run(stats["params"], state, Mode(), given)
        restored = scale.restore(out) if (scale := _scale(stats["output"])) else out
        return restored + stats["output"].get("origin", 0), stats


def _scale(units: Tree) -> Scale | None:
    return Scale(**units) if "std" in units else None
