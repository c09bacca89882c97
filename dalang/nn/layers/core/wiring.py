"""The one executor: it runs a model's layers, and those inside a layer that is made of layers."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from jax import Array

from dalang.base.wording import counted
from dalang.nn.backend.sharing import is_dealt_out, on_own_rows
from dalang.nn.layers.core.base import Layer, Misfit, Mode, Raw, Shape, Tree


class Node(NamedTuple):
    """A layer and what it reads. The inputs are numbered first, then the nodes."""

    layer: Layer
    sources: tuple[int, ...]


def run(
    nodes: Sequence[Node],
    params: Sequence[Tree],
    stats: Sequence[Tree],
    mode: Mode,
    inputs: Sequence[Array],
) -> tuple[list[Array], list[Tree]]:
    """The value of each input and then each node, and each layer's statistics afterwards."""
    if _goes_by_device([layer for layer, _ in nodes], mode, inputs):

        def on_one(batch: Any, params: Sequence[Tree]) -> Any:
            return run(nodes, params, stats, mode._replace(counted=batch[1], raw=()), batch[0])

        return on_own_rows(on_one, (inputs, mode.counted), params)
    values, raws, new_stats = list(inputs), list(mode.raw), []
    for index, (layer, sources) in enumerate(nodes):
        own_mode = mode.for_layer(index, layer)
        if raws:
            own_mode = own_mode._replace(raw=tuple(raws[source] for source in sources))
        given = [values[source] for source in sources]
        if params[index] and _goes_by_device([layer], own_mode, given):
            alone = [Node(layer, tuple(range(len(given))))]
            (*_, value), (layer_stats,) = run(
                alone, [params[index]], [stats[index]], own_mode, given
            )
        else:
            value, layer_stats = layer.apply(params[index], stats[index], own_mode, *given)
        values.append(value)
        new_stats.append(layer_stats)
        if raws:
            if layer.keeps_values or layer.augments:
                given = [raw.values for raw in own_mode.raw]
                value = layer.apply(params[index], stats[index], own_mode, *given)[0]
            raws.append(Raw(value))
    return values, new_stats


def _goes_by_device(layers: Sequence[Layer], mode: Mode, inputs: Sequence[Array]) -> bool:
    """Not with frozen layers: joined to the others', their weights would get gradients too."""
    return is_dealt_out(inputs[0]) and not mode.frozen and all(x.runs_on_own_rows for x in layers)


def infer_shapes(nodes: Sequence[Node], inputs: Sequence[Shape]) -> list[Shape]:
    """The sample shape of each input and then each node. Raises a Misfit that knows its place."""
    shapes = list(inputs)
    for number, (layer, sources) in enumerate(nodes, start=1):
        try:
            check_count(layer, len(sources))
            shapes.append(layer.out_shape(*(shapes[source] for source in sources)))
        except Misfit as misfit:
            misfit.path = (number, *misfit.path)
            misfit.kinds = (*misfit.kinds, layer.kind)
            if misfit.giver:
                misfit.giver, misfit.source = (number, *misfit.giver), None
            elif misfit.source is not None:
                misfit.source = sources[misfit.source]
                if misfit.source >= len(inputs):
                    misfit.giver = (misfit.source - len(inputs) + 1,)
            raise
    return shapes


def index_counts(nodes: Sequence[Node], input_count: int) -> tuple[float | None, ...]:
    """For each input, the strictest `Layer.index_count` of the layers that it reaches."""
    counts: dict[int, float] = {}
    for index, (layer, sources) in reversed(list(enumerate(nodes, start=input_count))):
        for place, source in enumerate(sources):
            count = layer.index_count(place)
            if count is None and index in counts:
                count = counts[index] if layer.keeps_values else math.inf
            if count is not None:
                counts[source] = min(count, counts.get(source, math.inf))
    return tuple(map(counts.get, range(input_count)))


def values_held(nodes: Sequence[Node], shapes: Sequence[Shape]) -> int:
    """About how many values the layers make for one sample, given what `infer_shapes` gives."""
    inner = (layer.inner_values(*(shapes[s] for s in sources)) for layer, sources in nodes)
    return sum(inner) + sum(math.prod(size or 1 for size in shape) for shape in shapes)


def check_count(layer: Layer, count: int) -> None:
    """Raise Misfit unless the layer takes this many nodes."""
    fewest, most = layer.takes_nodes
    if fewest <= count <= (most or count):
        return
    if fewest == most:
        takes = counted(fewest, "node")
    else:
        takes = f"{fewest} or more nodes" if most is None else f"{fewest} to {most} nodes"
    if count < fewest:
        hint = f"in a graph, give it a List of nodes: (a, b) |> connect({layer.kind}_layer(…))"
    else:
        hint = "join the nodes first, with concat_layer() or add_layer()"
    raise Misfit(takes, f"it is given {count}", hint, source=None)
