"""Layers by their place, however deeply they are nested."""

from collections.abc import Collection, Iterator, Sequence

from dalang.nn.layers.core.base import Layer, Place, Tree
from dalang.nn.layers.core.composite import Container


def placed(
    layers: Sequence[Layer], *trees: Sequence[Tree], at: Place = ()
) -> Iterator[tuple[Place, Layer, list[Tree]]]:
    """Each layer with its place and its own of these arrays, and then those that learn in it."""
    for index, (layer, *own) in enumerate(zip(layers, *trees, strict=True)):
        yield (*at, index), layer, own
        if isinstance(layer, Container) and layer.trainable:
            yield from placed(layer.inner, *map(layer.spread, own), at=(*at, index))


def replaced(
    layers: Sequence[Layer],
    trees: Sequence[Tree],
    others: Sequence[Tree],
    places: Collection[Place],
    at: Place = (),
) -> list[Tree]:
    """The layers' arrays, with the `others` for those that lie at these places."""
    result = []
    for index, (layer, own, other) in enumerate(zip(layers, trees, others, strict=True)):
        if (place := (*at, index)) in places:
            own = other
        elif isinstance(layer, Container) and layer.trainable:
            inner = replaced(layer.inner, layer.spread(own), layer.spread(other), places, place)
            own = own | layer.nested(inner)
        result.append(own)
    return result


def is_within(place: Place, outer: Place) -> bool:
    return place[: len(outer)] == outer


def numbered(place: Place) -> str:
    """As summaries and errors show it: "2.1" is the first layer inside the second."""
    return ".".join(str(index + 1) for index in place)
