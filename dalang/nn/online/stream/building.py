"""Making a stream model, and giving one more room, which leaves its predictions as they were."""

from dataclasses import replace
from typing import Any, TypeAlias

import jax
import numpy as np
from numpy.typing import NDArray

from dalang.base.memory import check_fits
from dalang.base.random import Generator
from dalang.nn.backend.trees import Layout, join, map_leaves
from dalang.nn.layers import Detector, Mixture
from dalang.nn.layers.stream.mixture import CLASS_COUNTS, WIDTHS, Knowledge
from dalang.nn.model import labels
from dalang.nn.model.model import Input, Model, Output, build
from dalang.nn.model.network import chain
from dalang.nn.optim.optimizers import optimizer
from dalang.nn.optim.schedules import CosineDecay
from dalang.nn.train import configuring

StreamLayer: TypeAlias = Mixture | Detector

SIZES = {
    "small": {"hidden": 16, "draws": 4},
    "medium": {"hidden": 32, "draws": 12},
    "large": {"hidden": 64, "draws": 24},
}

_OPTIMIZER = optimizer(
    "adamw",
    CosineDecay(0.01, steps=160, floor=0.5),
    beta1=0.5,
    beta2=0.99,
    eps=1e-6,
    weight_decay=0.02,
)


def mixture_of(model: Model) -> Mixture | None:
    layer = model.network.nodes[0].layer
    return layer if type(layer) is Mixture else None


def layer_of(model: Model) -> StreamLayer:
    layer = model.network.nodes[0].layer
    assert isinstance(layer, StreamLayer)
    return layer


def knowledge(model: Model) -> Knowledge:
    return Knowledge(**model.state.stats[0])


def empty(kind: str, classifies: bool, size: str, memory: int, generator: Generator) -> Model:
    classes, outputs = (CLASS_COUNTS[0], 2) if classifies else (0, 1)
    layer = Mixture(WIDTHS[0], False, classes, outputs, memory=memory, **SIZES[size])
    model = build(kind, chain([layer]), generator)
    output = (
        Output("cross_entropy", (None, None)) if classifies else Output("mae", origin=np.zeros(1))
    )
    inputs = (Input((layer.width,), np.zeros(layer.width)),)
    model = configuring.configure(model, optimizer=_OPTIMIZER)
    return replace(model, inputs=inputs, outputs=(output,), scaling="centred")


def grown(model: Model, layer: StreamLayer, classes: labels.Classes | None) -> Model:
    """The model with a roomier layer. What is new has its first values."""
    old, state, blank = layer_of(model), model.state, layer.init_params(Generator(0))

    def widened(vector: Any) -> Any:
        if vector.ndim != 1:
            return vector
        padded = jax.tree.map(
            _inside, [map_leaves(np.zeros_like, blank)], model.layout.split(vector)
        )
        return join(np, padded)

    stats = layer.init_stats()
    check_fits((2, Layout(stats).size), "this stream model's memory", item_bytes=4)
    own = {name: stats[name] if x is None else x for name, x in state.stats[0].items()}
    moments = state.moments and tuple(map(widened, state.moments))
    kept = moments if all(x.ndim < 2 for x in moments or ()) else None
    origin = _inside(np.zeros(layer.width), model.origins[0][: old.dim], float)
    return replace(
        model.with_state(
            weights=widened(state.weights),
            moments=kept,
            stats=(jax.tree.map(_inside, stats, own),),
        ),
        network=chain([layer]),
        layout=Layout([map_leaves(np.float32, blank)]),
        inputs=(Input((layer.width,), origin),),
        outputs=(replace(model.outputs[0], classes=classes),),
    )


def _inside(blank: Any, part: Any, dtype: type = np.float32) -> NDArray[Any]:
    whole: NDArray[Any] = np.array(blank, dtype)
    whole[tuple(map(slice, part.shape))] = part
    return whole
