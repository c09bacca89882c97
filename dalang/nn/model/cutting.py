"""A model up to one of its layers, and a model with more layers on its end."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.random import Generator
from dalang.base.wording import counted, listing
from dalang.nn.backend.trees import Layout, join
from dalang.nn.layers import Ensemble, Layer, Tree
from dalang.nn.layers.core.base import Place
from dalang.nn.layers.core.masking import with_masks
from dalang.nn.layers.core.places import numbered
from dalang.nn.layers.core.wiring import Node
from dalang.nn.model.freezing import Choice, places_of
from dalang.nn.model.model import Model, Output, State, build, new_key
from dalang.nn.model.network import Network
from dalang.nn.model.stepwise import without_state


def cut(model: Model, choice: Choice) -> Model:
    """The model that gives what this layer does. At an output, it keeps its labels and units."""
    model, first = without_state(model), len(model.inputs)
    (index, *inside), network = _one_place(model, choice), model.network
    if inside:
        model = _shortened(model, (index, *inside))
    needed = sorted(network.needed_for([first + index]))
    inputs, kept = [x for x in needed if x < first], [x - first for x in needed if x >= first]
    nodes = tuple(
        Node(model.layers[x], tuple(map(needed.index, network.nodes[x].sources))) for x in kept
    )
    ends = [at for at, x in enumerate(network.outputs) if x == first + index and not inside]
    ends.sort(key=lambda at: network.output_names[at] != choice)
    state, params = model.state, model.params
    running = [*map(model.running, inputs), model.running(first + ends[0]) if ends else None]
    state = state._replace(
        stats=tuple(state.stats[x] for x in kept),
        input_scales=tuple(state.input_scales[x] for x in inputs),
        target_scales=(state.target_scales[ends[0]] if ends else None,),
        running=tuple(running) if state.running else (),
    )
    return replace(
        _rebuilt(model, [params[x] for x in kept], state, nodes, inputs),
        outputs=(replace(model.outputs[ends[0]], weight=1.0) if ends else Output(),),
        frozen=frozenset((kept.index(x), *rest) for x, *rest in model.frozen if x in kept),
        inherited=sum(x < model.inherited for x in kept),
    )


def _one_place(model: Model, choice: Choice) -> Place:
    places = places_of(model, choice)
    if not places:
        raise DalangError(f"the output `{choice}` is an input, so it has no layer to cut at")
    if len(places) > 1 and choice not in model.network.output_names:
        numbers = listing((f'"{numbered(place)}"' for place in places), limit=8)
        raise DalangError(
            f'this model has {counted(len(places), "layer")} of the kind "{choice}"',
            f"give one of their numbers in the summary: {numbers}",
        )
    return places[-1]


def _shortened(model: Model, place: Place) -> Model:
    """The model whose ensemble stops at this place, and gives all that its members find there."""
    index, last, *deeper = place
    if deeper or not isinstance(old := model.layers[index], Ensemble):
        outer = place[: 1 + isinstance(model.layers[index], Ensemble)]
        raise DalangError(
            f"a model cannot be cut inside its layer {numbered(outer)}",
            f'cut it after that layer, at "{numbered(outer)}", or at an earlier one',
        )
    new = replace(old, layers=old.layers[: last + 1], combine="concat")
    nodes, params, stats = list(model.network.nodes), model.params, list(model.state.stats)
    nodes[index] = nodes[index]._replace(layer=new)
    for trees in params, stats:
        trees[index] = new.nested(old.spread(trees[index])[: last + 1])
    return replace(
        model.with_state(weights=join(np, params), stats=tuple(stats)),
        network=replace(model.network, nodes=tuple(nodes)),
        layout=Layout(params),
        frozen=frozenset(x for x in model.frozen if x[0] != index or x[1] <= last),
    )


def extended(model: Model, layers: Sequence[Layer], generator: Generator) -> Model:
    """The model with new layers after its output, which is then an untrained quantity."""
    model, first, count = without_state(model), len(model.inputs), len(model.layers)
    (source,), nodes = model.network.outputs, list(model.network.nodes)
    for layer in layers:
        nodes.append(Node(layer, (source,)))
        source = first + len(nodes) - 1
    state = model.state._replace(key=new_key(generator))
    longer = _rebuilt(model, model.params, state, with_masks(nodes, first), range(first))
    network, shapes = longer.network, [port.shape for port in model.inputs]
    network.shapes(shapes)
    if network.has_masks:
        network.check_masks(shapes)
    new = build(longer.kind, network, generator, scale=longer.scaling != "off", first=count)
    params = [*model.params, *new.params[count:]]
    state = longer.state._replace(
        weights=join(np, params),
        stats=(*state.stats, *new.state.stats[count:]),
        target_scales=new.state.target_scales,
        running=(*state.running[:first], None) if state.running else (),
    )
    return replace(
        longer,
        layout=Layout(params),
        state=state,
        outputs=(Output(),),
        frozen=model.frozen | new.frozen,
        inherited=count if model.steps else model.inherited,
        steps=0,
    )


def _rebuilt(
    model: Model, params: list[Tree], state: State, nodes: Sequence[Node], inputs: Sequence[int]
) -> Model:
    """A model of these nodes and inputs, that gives its last node. Its training starts anew."""
    names = tuple(model.network.input_names[x] for x in inputs)
    state = state._replace(weights=join(np, params), moments=None)
    if state.lost is not None:
        state = state._replace(lost=np.zeros_like(state.lost))
    if state.scheduled is not None and model.optimizer:
        numbers = model.optimizer.schedule.numbers()
        state = state._replace(schedule=numbers, scheduled=np.zeros_like(state.scheduled))
    return Model(
        kind="graph" if names[0] else "sequential",
        network=Network(tuple(nodes), names, (len(names) + len(nodes) - 1,), ("",)),
        layout=Layout(params),
        inputs=tuple(model.inputs[x] for x in inputs),
        outputs=model.outputs,
        state=state,
        scaling="off" if model.scaling == "centred" else model.scaling,
        optimizer=model.optimizer,
        restraints=model.restraints,
        replay=model.replay and model.replay.emptied(),
        steps=model.steps,
        encoding=model.encoding,
    )
