"""The ResNet family as timm and torchvision save it. A file's shapes tell which member it is."""

import itertools
import sys
from collections.abc import Mapping, Sequence

from dalang.base.errors import DalangError
from dalang.nn.files.arrays import NoDraws
from dalang.nn.foreign.loading import with_weights
from dalang.nn.foreign.state_dicts import Module
from dalang.nn.layers import (
    Activate,
    BatchNorm,
    Conv2d,
    Dense,
    GlobalPool,
    Layer,
    MaxPool,
    Picture,
    Residual,
)
from dalang.nn.model.model import Model
from dalang.nn.presets.architectures import classifier

FAMILY = r"(wide_)?resnet\d+(_2)?|resnext\d+_\d+x\d+d"
"""timm's names for them. Other variants may have the same arrays, and still work otherwise."""


def resnet(modules: Mapping[str, Module], first: Picture, labels: Sequence[str] | None) -> Model:
    """`first` prepares its pictures."""
    names: list[str] = []
    relu = Activate("relu")

    def shape_of(name: str, axes: int) -> tuple[int, ...]:
        names.append(name)
        weight = modules.get(name, {}).get("weight")
        if weight is None or weight.ndim != axes or not weight.size:
            raise DalangError(
                f"these are not the weights of a ResNet: they have no `{name}.weight` like one's",
                "build the network from layers, and fill it with load_weights",
            )
        return weight.shape

    def normalised(convolution: str, norm: str, width: int, stride: int) -> list[Layer]:
        out, each, kernel, _ = shape_of(convolution, 4)
        shape_of(norm, 1)
        groups = max(1, width // each)
        return [Conv2d(width, out, kernel, stride, init="he", groups=groups), BatchNorm(out)]

    def width_after(layers: Sequence[Layer]) -> int:
        return next(x.dim for x in reversed(layers) if isinstance(x, BatchNorm))

    def block(name: str, width: int, stride: int) -> Residual:
        strides = (1, stride, 1) if f"{name}.conv3" in modules else (stride, 1)
        branch: list[Layer] = []
        for n, own in enumerate(strides, start=1):
            before = width_after(branch) if branch else width
            branch += [*normalised(f"{name}.conv{n}", f"{name}.bn{n}", before, own), relu]
        shortcut = None
        if stride > 1 or width_after(branch) != width:
            shortcut = normalised(f"{name}.downsample.0", f"{name}.downsample.1", width, stride)
        return Residual(tuple(branch[:-1]), tuple(shortcut) if shortcut else None)

    layers = [first, *normalised("conv1", "bn1", len(first.mean), 2), relu, MaxPool(3, 2, "same")]
    width = width_after(layers)
    for stage in itertools.takewhile(lambda n: f"layer{n}.0.conv1" in modules, itertools.count(1)):
        for index in itertools.count():
            if f"{(name := f'layer{stage}.{index}')}.conv1" not in modules:
                break
            layers += [residual := block(name, width, 2 if stage > 1 and not index else 1), relu]
            width = width_after(residual.layers)
    classes, _ = shape_of("fc", 2)
    if others := sorted(modules.keys() - names):
        raise DalangError(f"these are not the weights of a plain ResNet: they have `{others[0]}`")
    layers += [GlobalPool(), Dense(width, classes)]
    named = labels if labels and len(set(labels)) == len(labels) == classes else classes
    return with_weights(
        classifier("pretrained", layers, named, NoDraws(sys.maxsize), scale=False), modules, names
    )
