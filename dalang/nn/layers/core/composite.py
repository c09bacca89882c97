"""Layers that are made of layers."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jax import Array

from dalang.base.random import Generator
from dalang.nn.layers.core.base import Layer, Mode, Place, Shape, Tree
from dalang.nn.layers.core.wiring import Node, index_counts, infer_shapes, run, values_held


class Part(NamedTuple):
    """A layer, or a chain of them, whose arrays are kept under `name`."""

    name: str
    layers: Layer | tuple[Layer, ...]
    sources: tuple[int | str, ...]
    """What it reads: the whole layer's inputs by number, and earlier parts by name."""

    @property
    def chain(self) -> tuple[Layer, ...]:
        return self.layers if isinstance(self.layers, tuple) else (self.layers,)


class Container(Layer):
    """A layer with others inside it, whose arrays it holds among its own."""

    trainable = True

    @property
    def inner(self) -> Sequence[Layer]:
        raise NotImplementedError

    @property
    def starts_frozen(self) -> frozenset[Place]:
        """The layers inside it that are frozen in a new model."""
        return frozenset()

    def spread(self, tree: Tree) -> list[Tree]:
        """Its arrays as one Tree for each inner layer."""
        raise NotImplementedError

    def nested(self, trees: Sequence[Tree]) -> Tree:
        """The reverse of `spread`."""
        raise NotImplementedError

    def walk(self) -> Iterator[Layer]:
        yield self
        for layer in self.inner:
            yield from layer.walk()

    @property
    def is_random(self) -> bool:
        return self.trainable and any(layer.is_random for layer in self.inner)

    @property
    def mixes_rows(self) -> bool:
        return self.trainable and any(layer.mixes_rows for layer in self.inner)


class Composite(Container):
    """A subclass lists its parts, and the last of them gives its output.

    Its arrays are nested by the parts' names: a Tree for a layer, a list of Trees for a chain.
    A part that has none is left out.
    """

    def parts(self, input_count: int) -> Sequence[Part]:
        """Only their sources may depend on how many inputs the layer is given."""
        raise NotImplementedError

    def nodes(self, input_count: int) -> list[Node]:
        nodes: list[Node] = []
        ends: dict[str, int] = {}
        for part in self.parts(input_count):
            sources = tuple(ends[s] if isinstance(s, str) else s for s in part.sources)
            for layer in part.chain:
                nodes.append(Node(layer, sources))
                sources = (input_count + len(nodes) - 1,)
            ends[part.name] = sources[0]  # an empty chain hands its source on
        return nodes

    def spread(self, tree: Tree) -> list[Tree]:
        trees: list[Tree] = []
        for part in self._parts:
            if part.name not in tree:
                trees += [{} for _ in part.chain]
            else:
                trees += tree[part.name] if isinstance(part.layers, tuple) else [tree[part.name]]
        return trees

    def nested(self, trees: Sequence[Tree]) -> Tree:
        each, tree = iter(trees), Tree()
        for part in self._parts:
            if any(own := [next(each) for _ in part.chain]):
                tree[part.name] = own if isinstance(part.layers, tuple) else own[0]
        return tree

    @property
    def _parts(self) -> Sequence[Part]:
        return self.parts(self.takes_nodes[0])

    @property
    def inner(self) -> list[Layer]:
        return [layer for part in self._parts for layer in part.chain]

    @property
    def runs_on_own_rows(self) -> bool:
        return all(layer.runs_on_own_rows for layer in self.inner)

    def index_count(self, place: int) -> float | None:
        count = max(place + 1, self.takes_nodes[0])
        return super().index_count(place) or index_counts(self.nodes(count), count)[place]

    def handed_in(self, *shapes: Shape) -> Sequence[Shape]:
        """What its parts are given of inputs of these shapes."""
        return shapes

    def inner_values(self, *shapes: Shape) -> int:
        nodes = self.nodes(len(shapes))
        return values_held(nodes, infer_shapes(nodes, self.handed_in(*shapes)))

    def init_params(self, generator: Generator) -> Tree:
        return self.nested([layer.init_params(generator) for layer in self.inner])

    def init_stats(self) -> Tree:
        return self.nested([layer.init_stats() for layer in self.inner])

    def out_shape(self, *shapes: Shape) -> Shape:
        return infer_shapes(self.nodes(len(shapes)), self.handed_in(*shapes))[-1]

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        nodes = self.nodes(len(inputs))
        values, new_stats = run(nodes, self.spread(params), self.spread(stats), mode, inputs)
        return values[-1], self.nested(new_stats)
