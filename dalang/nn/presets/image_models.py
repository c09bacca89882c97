"""The layers of ready-made convolutional classifiers, for images and for sequences."""

import math
from collections.abc import Sequence

from dalang.nn.layers import (
    Activate,
    BatchNorm,
    Conv1d,
    Conv2d,
    Dense,
    Dropout,
    Flatten,
    GlobalPool,
    Layer,
    MaxPool,
    Residual,
)
from dalang.nn.layers.spatial.windows import Extent


def cnn_layers(
    input_shape: Sequence[int], channels: Sequence[int], outputs: int, dropout: float
) -> list[Layer]:
    *lengths, width = input_shape
    convolution = Conv1d if len(lengths) == 1 else Conv2d
    layers: list[Layer] = []
    for out in channels:
        layers.append(convolution(width, out, 3, activation="relu"))
        if max(lengths) > 1:
            first, last = min(2, lengths[0]), min(2, lengths[-1])
            size: Extent = first if first == last else (first, last)
            layers.append(MaxPool(size, size))
        lengths, width = [max(1, n // 2) for n in lengths], out
    layers.append(Flatten())
    if dropout:
        layers.append(Dropout(dropout))
    return [*layers, Dense(math.prod(lengths) * width, outputs)]


def resnet_layers(
    input_shape: Sequence[int], channels: Sequence[int], outputs: int, blocks: int
) -> list[Layer]:
    convolution = Conv1d if len(input_shape) == 2 else Conv2d
    relu = Activate("relu")

    def normalised(before: int, after: int, kernel: int, stride: int) -> tuple[Layer, ...]:
        return convolution(before, after, kernel, stride, init="he"), BatchNorm(after)

    def block(before: int, after: int, stride: int) -> tuple[Layer, ...]:
        branch = (*normalised(before, after, 3, stride), relu, *normalised(after, after, 3, 1))
        shortcut = normalised(before, after, 1, stride) if stride > 1 else None
        return Residual(branch, shortcut), relu

    width = channels[0]
    layers = [*normalised(input_shape[-1], width, 3, 1), relu]
    for stage, out in enumerate(channels):
        for index in range(blocks):
            layers += block(width, out, stride=2 if stage and not index else 1)
            width = out
    return [*layers, GlobalPool(), Dense(width, outputs)]
