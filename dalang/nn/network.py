"""Layers joined in a graph, and the one executor. A chain is the simplest graph."""

import dataclasses
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from dalang.base.errors import DalangError
from dalang.nn.layers import Layer, Misfit, Mode, Shape, Tree
from dalang.nn.runtime import Tensor

_MOST_AXES = 3  # that a layer may require of a sample: height, width and channels


class Node(NamedTuple):
    """A layer and what it reads. The network's inputs are numbered first, then its nodes."""

    layer: Layer
    sources: tuple[int, ...]


class ShapeError(DalangError):
    """Sizes do not fit at the node with this index."""

    node: int


@dataclass(frozen=True)
class Network:
    """Nodes in an order in which they can run. A lone input or output may have the name ""."""

    nodes: tuple[Node, ...]
    input_names: tuple[str, ...]
    outputs: tuple[int, ...]
    output_names: tuple[str, ...]

    @property
    def layers(self) -> tuple[Layer, ...]:
        return tuple(node.layer for node in self.nodes)

    def apply(
        self, params: Sequence[Tree], stats: Sequence[Tree], mode: Mode, inputs: Sequence[Tensor]
    ) -> tuple[tuple[Tensor, ...], tuple[Tree, ...]]:
        """Run a batch. Gives the outputs, and each layer's statistics afterwards."""
        values, new_stats = list(inputs), []
        for index, (layer, sources) in enumerate(self.nodes):
            own_mode = mode.for_part(index) if layer.is_random else mode
            given = (values[source] for source in sources)
            value, layer_stats = layer.apply(params[index], stats[index], own_mode, *given)
            values.append(value)
            new_stats.append(layer_stats)
        return tuple(values[index] for index in self.outputs), tuple(new_stats)

    def shapes(self, inputs: Sequence[Shape]) -> list[Shape]:
        """The sample shape of each input and then each node. Raises ShapeError."""
        shapes = list(inputs)
        for index, (layer, sources) in enumerate(self.nodes):
            try:
                shapes.append(layer.out_shape(*(shapes[source] for source in sources)))
            except Misfit as misfit:
                error = ShapeError(
                    f"layer {index + 1} ({layer.kind}) takes {misfit.takes}, "
                    f"but {self._giver(sources[0])} {misfit.given}",
                    misfit.hint,
                )
                error.node = index
                raise error from None
        return shapes

    def out_shapes(self, inputs: Sequence[Shape]) -> tuple[Shape, ...]:
        shapes = self.shapes(inputs)
        return tuple(shapes[index] for index in self.outputs)

    def simplest_inputs(self) -> tuple[Shape, ...]:
        """Shapes of unknown sizes with the fewest axes that fit. Raises ShapeError if none do."""
        errors = []
        for counts in itertools.product(range(_MOST_AXES + 1), repeat=len(self.input_names)):
            inputs = tuple((None,) * count for count in counts)
            try:
                self.shapes(inputs)
            except ShapeError as error:
                errors.append(error)
            else:
                return inputs
        raise max(errors, key=lambda error: error.node)

    @cached_property
    def squashes(self) -> tuple[str | None, ...]:
        """For each output, the softmax or sigmoid that it ends in, if any."""
        first = len(self.input_names)
        return tuple(
            self.nodes[index - first].layer.squash if index >= first else None
            for index in self.outputs
        )

    def with_logits(self, wanted: Sequence[bool]) -> "Network":
        """The network whose chosen outputs stop short of a last softmax or sigmoid."""
        nodes = list(self.nodes)
        for output, squash, chosen in zip(self.outputs, self.squashes, wanted, strict=True):
            if chosen and squash:
                index = output - len(self.input_names)
                nodes[index] = Node(nodes[index].layer.unsquashed(), nodes[index].sources)
        return dataclasses.replace(self, nodes=tuple(nodes))

    def _giver(self, source: int) -> str:
        if source >= len(self.input_names):
            return f"layer {source - len(self.input_names) + 1} gives"
        name = self.input_names[source]
        return f"each sample of `{name}` has" if name else "each sample has"


def chain(layers: Sequence[Layer]) -> Network:
    nodes = tuple(Node(layer, (index,)) for index, layer in enumerate(layers))
    return Network(nodes, input_names=("",), outputs=(len(nodes),), output_names=("",))
