"""Pooling: the largest or the mean value of each channel, in a window or in a whole sample."""

import functools
import math
import operator
from dataclasses import dataclass

from dalang.nn.layers.base import Layer, Misfit, Mode, Shape, Tree
from dalang.nn.layers.windows import AXES, Extent, Window, per_axis, shown, written
from dalang.nn.runtime import Tensor


@dataclass(frozen=True)
class _Pool(Layer):
    size: Extent
    stride: Extent

    def window(self, axes: int) -> Window:
        return Window(per_axis(self.size, axes), per_axis(self.stride, axes), (1,) * axes)

    def out_shape(self, *shapes: Shape) -> Shape:
        (shape,) = shapes
        if isinstance(self.size, int) and isinstance(self.stride, int):
            _require_sequence_or_image(shape)
        elif len(shape) != 3:
            raise Misfit(AXES[2], shown(shape), "for sequences, give one size and one stride")
        window = self.window(len(shape) - 1)
        places = window.places(shape[:-1])
        if 0 in places:
            fitting = tuple(min(k, n or k) for k, n in zip(window.size, shape, strict=False))
            raise Misfit(
                f"at least {shown((*window.size, shape[-1]))}",
                shown(shape),
                f"write {self.kind}_layer({written(fitting)}), or leave the layer out",
            )
        return (*places, shape[-1])


@dataclass(frozen=True)
class MaxPool(_Pool):
    """The largest value in each window. Of equal ones, the first gets the gradient."""

    kind = "maxpool"

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Tensor) -> tuple[Tensor, Tree]:
        (x,) = inputs
        return functools.reduce(_larger, self.window(x.ndim - 2).taps(x)), stats


@dataclass(frozen=True)
class AvgPool(_Pool):
    """The mean of each window."""

    kind = "avgpool"

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Tensor) -> tuple[Tensor, Tree]:
        (x,) = inputs
        window = self.window(x.ndim - 2)
        return functools.reduce(operator.add, window.taps(x)) / math.prod(window.size), stats


@dataclass(frozen=True)
class GlobalPool(Layer):
    """One value a channel: its "mean" or "max" over all steps, or over height and width."""

    kind = "global_pool"

    reduce: str = "mean"

    def out_shape(self, *shapes: Shape) -> Shape:
        (shape,) = shapes
        _require_sequence_or_image(shape)
        return shape[-1:]

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Tensor) -> tuple[Tensor, Tree]:
        (x,) = inputs
        places = x.reshape(len(x), -1, x.shape[-1])
        return places.max(axis=1) if self.reduce == "max" else places.mean(axis=1), stats


def _require_sequence_or_image(shape: Shape) -> None:
    if len(shape) - 1 not in AXES:
        raise Misfit(" or ".join(AXES.values()), shown(shape))


def _larger(a: Tensor, b: Tensor) -> Tensor:
    xp = a.__array_namespace__()
    return xp.where((b > a) | xp.isnan(b), b, a)
