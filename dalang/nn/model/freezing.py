"""Choosing a model's layers, and which of them learn."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.wording import counted, did_you_mean, listing
from dalang.nn.backend.trees import Layout, join, leaves
from dalang.nn.layers.core.base import Place
from dalang.nn.layers.core.composite import Container
from dalang.nn.layers.core.places import is_within, numbered, placed
from dalang.nn.model.influence import WARM_UP, YOUNG
from dalang.nn.model.model import Model
from dalang.nn.model.model_layer import ModelLayer

Choice: TypeAlias = int | str
"""An index into the layers; or an output's name, a kind of layer, or a number in the summary."""


def places_of(model: Model, choice: Choice) -> list[Place]:
    """An output's name stands for its head: the layers that no other output depends on."""
    network, count = model.network, len(model.layers)
    if not isinstance(choice, str):
        if not -count <= choice < count:
            raise DalangError(
                f"this model has {counted(count, 'layer')}, so none has the index {choice}",
                f'indices count from 0, as in model.layers; the summary\'s last layer is "{count}"',
            )
        return [(choice % count,)]
    if choice and choice in network.output_names:
        own = network.outputs[network.output_names.index(choice)]
        others = [index for index in network.outputs if index != own]
        head = network.needed_for([own]) - network.needed_for(others)
        first = len(model.inputs)
        return [(index - first,) for index in sorted(head | {own}) if index >= first]
    every = [(place, layer.kind) for place, layer, _ in placed(model.layers)]
    if found := [place for place, kind in every if choice in (kind, numbered(place))]:
        return found
    names = list(dict.fromkeys([*filter(None, network.output_names), *(x for _, x in every)]))
    raise DalangError(
        f'this model has no layer "{choice}"',
        did_you_mean(choice, names)
        or f"give an index, a number that `summary` shows, or one of {listing(names)}",
    )


def freezable(model: Model) -> frozenset[Place]:
    """The innermost layers that training changes."""
    every = placed(model.layers, model.params, model.state.stats)
    return frozenset(
        place for place, layer, own in every if leaves(own) and not isinstance(layer, Container)
    )


def freeze(model: Model, choices: Sequence[Choice] | None = None) -> Model:
    """The model in which these layers, or all, are frozen too."""
    return _with_frozen(model, model.frozen | _within(freezable(model), _chosen(model, choices)))


def unfreeze(model: Model, choices: Sequence[Choice] | None = None) -> Model:
    chosen = _chosen(model, choices)
    for place, layer, _ in placed(model.layers):
        if isinstance(layer, ModelLayer) and not layer.trainable and _within({place}, chosen):
            return unfreeze(_with_trainable_copy(model, place, layer), choices)
    return _with_frozen(model, model.frozen - _within(model.frozen, chosen))


def _chosen(model: Model, choices: Sequence[Choice] | None) -> list[Place]:
    return [()] if choices is None else [x for each in choices for x in places_of(model, each)]


def _within(places: set[Place] | frozenset[Place], outer: Sequence[Place]) -> frozenset[Place]:
    return frozenset(place for place in places if any(is_within(place, x) for x in outer))


def _with_frozen(model: Model, frozen: frozenset[Place]) -> Model:
    if frozen == model.frozen:
        return model
    model = replace(model.with_state(moments=None), frozen=frozen, grads=None)
    for index in model.held:  # scaling that has seen enough data stops warming up
        if (running := model.running(index)) and YOUNG < running.count <= WARM_UP:
            running = running._replace(count=np.array(WARM_UP + 1, np.float32))
            model = model.with_scaling(index, model.origins[index], model.scales[index], running)
    return model


def _with_trainable_copy(model: Model, place: Place, layer: ModelLayer) -> Model:
    """A frozen `model_layer` moves its weights from its statistics to its parameters."""
    index, *inside = place
    if inside:
        raise DalangError(
            f"layer {numbered(place)} is a model_layer inside another layer, and stays frozen",
            "build the model with model_layer(…, trainable = true), which `freeze` can freeze",
        )
    nodes, params, stats = list(model.network.nodes), model.params, list(model.state.stats)
    nodes[index] = nodes[index]._replace(layer=replace(layer, trainable=True))
    stats[index] = dict(stats[index])
    params[index] = {"layers": stats[index].pop("params")}
    return replace(
        model.with_state(weights=join(np, params), stats=tuple(stats), moments=None),
        network=replace(model.network, nodes=tuple(nodes)),
        layout=Layout(params),
        grads=None,
    )
