"""A network's innermost layers as one graph, with the arrays that are to be filled."""

from collections.abc import Sequence
from typing import NamedTuple

from dalang.nn.layers import Layer, Residual, Shape, Transformer, Tree
from dalang.nn.layers.core.base import Place
from dalang.nn.layers.core.places import numbered
from dalang.nn.layers.core.wiring import Node
from dalang.nn.model.network import Network


class Leaf(NamedTuple):
    """A layer; or an input or output, whose layer is a plain `Layer` and whose place is empty."""

    layer: Layer
    place: Place
    sources: tuple[int, ...]
    shape: Shape
    arrays: Tree
    """Its parameters and statistics, which may be written into."""
    upstream: frozenset[int]
    """The leaves that it depends on."""

    @property
    def title(self) -> str:
        if not self.place:
            return "the model's " + ("output" if self.sources else "input")
        return f"layer {numbered(self.place)} ({self.layer.kind})"


def unfolded(
    network: Network, params: Sequence[Tree], stats: Sequence[Tree], inputs: Sequence[Shape]
) -> list[Leaf]:
    leaves = [Leaf(Layer(), (), (), shape, {}, frozenset()) for shape in inputs]

    def add(
        nodes: Sequence[Node], trees: Sequence[Sequence[Tree]], at: Place, *given: int
    ) -> list[int]:
        """The leaf of each value."""
        values = list(given)
        for index, ((layer, reads), own, kept) in enumerate(zip(nodes, *trees, strict=True)):
            place, sources = (*at, index), tuple(values[source] for source in reads)
            if isinstance(layer, Residual | Transformer):
                inner = layer.spread(own), layer.spread(kept)
                values.append(add(layer.nodes(len(sources)), inner, place, *sources)[-1])
                continue
            shape = layer.out_shape(*(leaves[source].shape for source in sources))
            upstream = frozenset(sources).union(*(leaves[source].upstream for source in sources))
            values.append(len(leaves))
            leaves.append(Leaf(layer, place, sources, shape, own | kept, upstream))
        return values

    values = add(network.nodes, (params, stats), (), *range(len(inputs)))
    return leaves + [Leaf(Layer(), (), (values[x],), (), {}, frozenset()) for x in network.outputs]
