"""Which padding mask belongs to which sequence of a graph."""

from collections.abc import Iterator, Mapping, Sequence

from dalang.base.errors import DalangError
from dalang.nn.layers.core.base import MASK_VALUES, Shape
from dalang.nn.layers.core.composite import Composite
from dalang.nn.layers.core.inputs import WholeModel
from dalang.nn.layers.core.wiring import Node, infer_shapes


def given_masks(nodes: Sequence[Node], input_count: int) -> Iterator[tuple[int, ...]]:
    """Each sequence that a layer is given a mask for, and that mask."""
    for index, (layer, sources) in enumerate(nodes, start=input_count):
        if layer.mask_place == len(sources) - 1:
            yield sources[-2:]
        if isinstance(layer, WholeModel) and layer.output_mask_place is not None:
            yield index, sources[layer.output_mask_place]


def shared_masks(
    nodes: Sequence[Node], input_count: int, known: Mapping[int, int] | None = None
) -> list[int | None]:
    """For each input and then each node, the one mask that is given for its steps anywhere."""
    given = [*given_masks(nodes, input_count), *(known or {}).items()]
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


def require_carried(
    nodes: Sequence[Node], inputs: Sequence[Shape], outputs: Sequence[int], known: Mapping[int, int]
) -> None:
    """Raise if a layer or a loss would take padding for data."""
    count, shapes = len(inputs), infer_shapes(nodes, inputs)
    masks, given = shared_masks(nodes, count, known), [*given_masks(nodes, count), *known.items()]
    padded = {x for x, _ in given} | {i for i, mask in enumerate(masks) if mask is not None}
    making = {mask for _, mask in given}  # the masks, and what they are worked out from
    for index, node in reversed(list(enumerate(nodes, start=count))):
        making.update(node.sources if index in making else ())
    for index, (layer, sources) in enumerate(nodes, start=count):
        if padded.intersection(_step_sources(Node(layer, sources))):
            padded.add(index)
        inner, told = list(layer.walk())[1:], any(mask in sources for _, mask in given)
        keeps_padding = index in padded and all(x.keeps_steps for x in inner)
        if index in making or not (keeps_padding or padded.intersection(sources)):
            continue
        if layer.mask_place:
            blind = layer.mask_place == len(sources) and sources[-1] in padded
        else:
            blind = not told and any(x.mask_place for x in inner)
        if blind:
            raise DalangError(
                f"{layer.kind}_layer works on padded steps, but is not given their mask",
                "connect it to (sequence, mask); a model_layer needs a graph that takes the mask",
            )
        if index not in padded and not layer.keeps_steps and not (told and len(shapes[index]) < 2):
            raise DalangError(
                f"{layer.kind}_layer cannot carry the mask on, so the padding would count as data",
                "end the steps with global_pool_layer() first, or give the next layer a new mask",
            )
        if isinstance(layer, Composite) and layer.mask_place and len(sources) == 2:
            parts = with_masks(layer.nodes(2), 2, {0: 1})
            require_carried(parts, [shapes[source] for source in sources], (), {0: 1})
    if any(index in padded and masks[index] not in range(count) for index in outputs):
        raise DalangError(
            "an output has a value for each step, but the loss cannot tell which steps are padding",
            "give its sequence just one mask, and let that be an input_node",
        )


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
