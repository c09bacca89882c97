"""The names and shapes of an exported model's inputs and outputs."""

from collections.abc import Collection, Sequence
from typing import TypeAlias

from dalang.base.errors import DalangError
from dalang.nn.layers.core.base import show_shape
from dalang.nn.layers.core.masking import input_masks
from dalang.nn.model.model import Model
from dalang.nn.model.network import ShapeError

Sizes: TypeAlias = tuple[int | str, ...]
"""One sample's sizes. One that may vary is a name."""


def names(model: Model, taken: Collection[str]) -> tuple[list[str], list[str]]:
    """The model's own, or "input" and "output". ONNX wants them all distinct."""
    network, chosen = model.network, list[str]()
    inputs = [name or "input" for name in network.input_names]
    for name in (*inputs, *(name or "output" for name in network.output_names)):
        while name in taken or name in chosen:
            name += "_"
        chosen.append(name)
    return chosen[: len(inputs)], chosen[len(inputs) :]


def sample_shapes(model: Model) -> list[Sizes]:
    """Those of the training data, or else as the first layers tell."""
    widths = {
        sources[0]: layer.in_width for layer, sources in model.network.nodes if layer.in_width
    }
    shapes: list[Sizes] = []
    for index, port in enumerate(model.inputs):
        shape = port.shape and (*port.shape[:-1], port.shape[-1] or widths.get(index))
        if None in shape or not (shape or model.steps):
            raise DalangError(
                "an ONNX file needs the size of a sample, "
                f"but this model knows only {show_shape(shape)}",
                "train it first; one sample through `learn_one` is enough",
            )
        shapes.append(tuple(filter(None, shape)))
    return shapes


def with_any_length(model: Model, shapes: Sequence[Sizes]) -> list[Sizes]:
    """The shapes with a name for each sequence's length, if the layers take other lengths."""
    network = model.network
    masked_by = input_masks(network.nodes, len(shapes))
    varying: list[Sizes] = []
    for index, (shape, count) in enumerate(zip(shapes, network.index_counts, strict=True)):
        if len(shape) == 2 or (len(shape) == 1 and count is not None):
            owner = index if masked_by[index] is None else masked_by[index]  # they are as long
            shape = (f"steps_{owner}" if len(shapes) > 1 else "steps", *shape[1:])
        varying.append(shape)
    try:
        network.shapes(lengthened(model, varying, 1))
    except ShapeError:
        return list(shapes)
    return varying


def lengthened(model: Model, shapes: Sequence[Sizes], by: int) -> list[tuple[int, ...]]:
    """The shapes of training, with each length that may vary grown by its own multiple of `by`."""
    lengths = sorted({size for shape in shapes for size in shape if isinstance(size, str)})
    growth: dict[int | str, int] = {name: by * n for n, name in enumerate(lengths, start=1)}
    return [
        tuple(int(own) + growth.get(size, 0) for size, own in zip(*pair, strict=True))
        for pair in zip(shapes, sample_shapes(model), strict=True)
    ]
