"""Building a network by connecting layers to nodes."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from dalang.base.errors import DalangError
from dalang.nn.layers import Layer, Misfit
from dalang.nn.layers.core.masking import with_masks
from dalang.nn.layers.core.wiring import Node, check_count
from dalang.nn.model.network import Network

_SERIALS = itertools.count()


@dataclass(frozen=True, eq=False, repr=False)
class GraphNode:
    """A named input, or what a layer makes of other nodes. It equals only itself."""

    name: str = ""
    layer: Layer | None = None
    sources: tuple["GraphNode", ...] = ()
    serial: int = field(default_factory=lambda: next(_SERIALS))
    """A node is made after its sources, so this is an order in which nodes can run."""


def connect(sources: Sequence[GraphNode], layers: Sequence[Layer]) -> GraphNode:
    """The first layer reads the sources, and each later one the layer before it."""
    for layer in layers:
        try:
            check_count(layer, len(sources))
        except Misfit as misfit:
            message = f"{layer.kind}_layer takes {misfit.takes}, but {misfit.given}"
            raise DalangError(message, misfit.hint) from None
        sources = [GraphNode(layer=layer, sources=tuple(sources))]
    return sources[0]


def network_of(outputs: Mapping[str, GraphNode]) -> Network:
    """The nodes that these outputs depend on, each once, in the order in which they were made."""
    if "loss" in outputs:
        raise DalangError(
            "an output cannot be named `loss`, since `evaluate` gives the model's loss that name"
        )
    reached, waiting = set(), list(outputs.values())
    while waiting:
        if (node := waiting.pop()) not in reached:
            reached.add(node)
            waiting += node.sources
    ordered = sorted(reached, key=lambda node: (node.layer is not None, node.serial))
    names = [node.name for node in ordered if node.layer is None]
    for name in names:
        if names.count(name) > 1:
            raise DalangError(
                f"this graph has two different inputs named `{name}`",
                f'call input_node("{name}") once and use its node twice, or rename one of them',
            )
    index = {node: place for place, node in enumerate(ordered)}
    nodes = tuple(
        Node(node.layer, tuple(index[source] for source in node.sources))
        for node in ordered
        if node.layer is not None
    )
    if not nodes:
        raise DalangError("this graph has no layers", "`connect` its input to a layer first")
    places = tuple(index[node] for node in outputs.values())
    network = Network(tuple(with_masks(nodes, len(names))), tuple(names), places, tuple(outputs))
    if network.has_masks:
        network.check_masks(network.simplest_inputs())
    return network
