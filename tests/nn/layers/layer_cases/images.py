"""Convolution and pooling. PyTorch has channels first, so each reference moves them."""

import torch
import torch.nn.functional as F

from dalang.nn.layers import AvgPool, Conv1d, Conv2d, ConvTranspose2d, GlobalPool, MaxPool, Picture


def case(layer, shape, reference):
    return {
        "layer": layer,
        "inputs": [shape],
        "reference": lambda p, x: reference(p, x.movedim(-1, 1)).movedim(1, -1),
    }


CASES = {
    "conv1d": case(
        Conv1d(2, 3, 3, padding="causal", dilation=2, activation="tanh"),
        (6, 2),
        lambda p, x: F.conv1d(F.pad(x, (4, 0)), p["w"].permute(2, 1, 0), p["b"], dilation=2).tanh(),
    ),
    "conv2d": case(
        Conv2d(4, 2, (3, 1), stride=2),
        (5, 4, 4),
        lambda p, x: F.conv2d(x, p["w"].permute(3, 2, 0, 1), p["b"], stride=2, padding=(1, 0)),
    ),
    "conv_transpose2d": case(
        ConvTranspose2d(2, 1, 3),
        (2, 3, 2),
        lambda p, x: F.conv_transpose2d(
            x, p["w"].permute(2, 3, 0, 1), p["b"], stride=2, padding=1, output_padding=1
        ),
    ),
    "maxpool": case(MaxPool(2, 2), (5, 4, 2), lambda p, x: F.max_pool2d(x, 2)),
    "avgpool": case(AvgPool(3, 2), (8, 2), lambda p, x: F.avg_pool1d(x, 3, 2)),
    "picture": {
        "layer": Picture((2, 2), (0.5, 0.25, 0.0), (1.0, 0.5, 0.25)),
        "inputs": [(2, 2, 3)],
        "reference": lambda p, x: (x - torch.tensor([0.5, 0.25, 0])) * torch.tensor([1, 2, 4]),
    },
    "global_mean": case(GlobalPool(), (2, 3, 2), lambda p, x: x.mean((2, 3))),
    "global_max": case(GlobalPool("max"), (4, 2), lambda p, x: x.amax(2)),
}
