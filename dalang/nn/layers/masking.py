"""Which padding mask belongs to which sequence of a graph."""

from collections.abc import Mapping, Sequence

from dalang.nn.layers.base import MASK_VALUES
from dalang.nn.layers.wiring import Node


def shared_masks(
    nodes: Sequence[Node], input_count: int, known: Mapping[int, int] | None = None
) -> list[int | None]:
    """For each input and then each node, the one mask that is given for its steps anywhere."""
    given = [node.sources[-2:] for node in nodes if node.layer.mask_place == len(node.sources) - 1]
    given += (known or {}).items()
    groups = list(range(input_count + len(nodes)))  # values with the same steps share a number
    for index, node in enumerate(nodes if given else (), start=input_count):
        if joined := {groups[source] for source in _step_sources(node)}:
            groups = [index if group in joined else group for group in groups]
    found: dict[int, set[int]] = {}
    for sequence, mask in given:
        found.setdefault(groups[sequence], set()).add(mask)
    return [min(found[group]) if len(found.get(group, ())) == 1 else None for group in groups]


def with_masks(
    nodes: Sequence[Node], input_count: int, known: Mapping[int, int] | None = None
) -> list[Node]:
    """The nodes with a sequence's mask handed to every layer that can take it."""
    masks, wired = shared_masks(nodes, input_count, known), []
    for index, (layer, sources) in enumerate(nodes, start=input_count):
        mask = masks[sources[-1]] if layer.mask_place == len(sources) else None
        wired.append(Node(layer, sources if mask is None or mask >= index else (*sources, mask)))
    return wired


def input_masks(nodes: Sequence[Node], input_count: int) -> tuple[int | None, ...]:
    """For each input, the input that masks what becomes of its steps, if one does."""
    found: dict[int, int] = {}
    for index, node in reversed(list(enumerate(nodes, start=input_count))):
        if index in found:
            found |= dict.fromkeys(_step_sources(node), found[index])
        *others, last = node.sources
        if others and node.layer.index_count(len(others)) == MASK_VALUES and last < input_count:
            found[others[-1]] = last
    return tuple(map(found.get, range(input_count)))


def _step_sources(node: Node) -> tuple[int, ...]:
    """The sources whose steps a layer's output has: its first, or all that it joins."""
    if not node.layer.keeps_steps:
        return ()
    return node.sources if node.layer.takes_nodes[1] is None else node.sources[:1]
