"""A model that has a code, as two models: up to its code, and from there on."""

from dataclasses import replace
from typing import Literal

import numpy as np

from dalang.base.errors import DalangError
from dalang.nn.backend.trees import Layout, join
from dalang.nn.model import components
from dalang.nn.model.model import Input, Model, Output
from dalang.nn.model.network import chain


def halves(model: Model) -> tuple[Model, Model]:
    """The encoder and the decoder. Making them takes longer than encoding a sample."""
    if model.cache.halves is None:
        first = _half(require_code(model), slice(model.network.code), "encode")
        second = _half(model, slice(model.network.code, None), "decode")
        (code,) = first.network.out_shapes([model.inputs[0].shape])
        model.cache.halves = (
            replace(first.with_state(target_scales=(None,)), outputs=(Output(),)),
            replace(second.with_state(input_scales=(None,)), inputs=(Input(code),)),
        )
    return model.cache.halves


def _half(model: Model, places: slice, does: Literal["encode", "decode"]) -> Model:
    layers = model.layers[places]
    if shared := components.half(model, does):
        layers, places = (shared,), slice(1)
    params = model.params[places]
    state = model.state._replace(weights=join(np, params), stats=model.state.stats[places])
    frozen = frozenset(x for x in model.frozen if does == "encode" and x[0] < len(layers))
    return replace(model, network=chain(layers), layout=Layout(params), state=state, frozen=frozen)


def require_code(model: Model) -> Model:
    if model.network.code is None:
        raise DalangError(
            f"this {model.kind} has no code",
            "incremental_pca, autoencoder and forecaster make models that have one",
        )
    components.require_seen(model)
    return model
