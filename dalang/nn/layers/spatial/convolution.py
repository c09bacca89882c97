"""Convolutions over steps or over height and width, with channels on the last axis."""

import math
from typing import ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from dalang.base.memory import check_fits
from dalang.base.random import Generator
from dalang.base.wording import counted
from dalang.nn.backend.convolving import Geometry, Padding, convolve
from dalang.nn.backend.grouping import convolve_groups
from dalang.nn.backend.sliding import Sizes, Window
from dalang.nn.functions.activations import Activation
from dalang.nn.functions.initializers import first_weights
from dalang.nn.layers.core.base import Layer, Misfit, Mode, Shape, Tree, activate, shown
from dalang.nn.layers.core.steps import real_steps, require_masked_steps
from dalang.nn.layers.sequence.carrying import NotStepwise
from dalang.nn.layers.spatial.windows import AXES, Extent, margins, padded, per_axis, written


class _Kernel(Layer):
    """A layer whose `w` is kernel sizes x in_channels x out_channels."""

    axes: ClassVar[int]

    in_channels: int
    out_channels: int
    kernel: Extent

    @property
    def size(self) -> Sizes:
        return per_axis(self.kernel, self.axes)

    def gradient_to_check(self, grads: Tree) -> Tree:
        return {"b": grads["b"]}  # that of `w` sums the same terms, times the input

    def _params(
        self, generator: Generator, activation: Activation, init: str | None, groups: int = 1
    ) -> Tree:
        fan_in = math.prod(self.size) * self.in_channels // groups
        w = first_weights(generator, fan_in, self.out_channels, activation, init)
        return {"w": w.reshape(*self.size, -1, w.shape[1]), "b": np.zeros(self.out_channels)}

    def _lengths(self, shape: Shape) -> Shape:
        """A sample's sizes without its channels. Raises Misfit."""
        layout = AXES[self.axes].removesuffix(" x channels")
        takes = f"{layout} x {counted(self.in_channels, 'channel')}"
        shaped = f"{layout.replace(' x', ',')}, {self.in_channels}"
        if len(shape) != self.axes + 1:
            hint = f"put reshape_layer({shaped}) before it"
            if len(shape) - 1 in AXES:
                hint = f"for {AXES[len(shape) - 1]}, use conv{len(shape) - 1}d_layer"
            raise Misfit(takes, shown(shape), hint)
        if shape[-1] not in (None, self.in_channels):
            hint = (
                f"write {self.kind}_layer({shape[-1]}, {self.out_channels}, {written(self.size)})"
            )
            if shape[0] == self.in_channels > 1:
                hint += "; or, if X has its channels first, move them to the last axis"
            elif self.in_channels == 1 and None not in shape:  # it may be a batch without channels
                hint += f"; or, if X has no axis for channels, use reshape(X, rows(X), {shaped})"
            raise Misfit(takes, shown(shape), hint)
        return shape[:-1]

    def _giving(self, lengths: Shape) -> Shape:
        shape = (*lengths, self.out_channels)
        check_fits([size or 1 for size in shape], f"one output of a {self.kind} layer", 4)
        return shape


class _Convolution(_Kernel):
    stride: Extent = 1
    padding: str = "same"
    dilation: Extent = 1
    activation: Activation = "none"
    init: str | None = None
    groups: int = 1
    """Each share of the filters reads its own share of the channels, and `w` has only those."""

    @property
    def window(self) -> Window:
        stride, dilation = per_axis(self.stride, self.axes), per_axis(self.dilation, self.axes)
        return Window(self.size, stride, dilation)

    @property
    def zeros(self) -> Padding:
        return margins(self.window, self.padding)

    def init_params(self, generator: Generator) -> Tree:
        return self._params(generator, self.activation, self.init, self.groups)

    def out_shape(self, *shapes: Shape) -> Shape:
        lengths, window = self._lengths(*shapes), self.window
        check_fits([self.inner_values(*shapes)], f"one padded input of a {self.kind} layer", 4)
        places = window.places(padded(lengths, self.zeros))
        if 0 in places:
            axes = zip(window.size, window.dilation, lengths, strict=True)
            fitting = tuple(min(k, (n - 1) // d + 1) if n else k for k, d, n in axes)
            raise Misfit(
                f"at least {shown((*window.span, self.in_channels))}",
                shown(shapes[0]),
                f'write kernel = {written(fitting)}, or padding = "same"',
            )
        return self._giving(places)

    def inner_values(self, *shapes: Shape) -> int:
        return math.prod(n or 1 for n in padded(shapes[0][:-1], self.zeros)) * self.in_channels

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        (x,) = inputs
        geometry = Geometry(self.window.stride, self.zeros, self.window.dilation, (1,) * self.axes)
        slide = convolve if self.groups == 1 else convolve_groups
        return activate(self.activation, slide(x, params["w"], geometry) + params["b"]), stats


class Conv1d(_Convolution):
    """A second input masks the padding, which then reads as the zeros beyond a sequence's ends."""

    kind = "conv1d"
    axes = 1
    takes_nodes = (1, 2)
    mask_place = 1

    @property
    def keeps_steps(self) -> bool:
        return self.window.stride == (1,) and (self.padding != "valid" or self.size == (1,))

    def out_shape(self, *shapes: Shape) -> Shape:
        shape = super().out_shape(shapes[0])
        require_masked_steps(shapes)
        return shape

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        x, *mask = inputs
        if mask:
            x = jnp.where(real_steps(*mask), x, 0)
        return super().apply(params, stats, mode, x)

    def carried(self, channels: int) -> tuple[int, int]:
        if self.window.stride != (1,):
            raise NotStepwise(self, "has a stride, so it skips steps", "use `dilation` instead")
        if self.padding != "causal" and self.size != (1,):
            raise NotStepwise(self, "is not causal", 'train it with padding = "causal"')
        return self.window.span[0] - 1, channels

    def resume(self, params: Tree, before: Array, x: Array, real: Array) -> tuple[Array, Array]:
        steps = jnp.concatenate([before, jnp.where(real[:, None], x[0], 0)])
        if self.groups > 1:
            geometry = Geometry((1,), ((0, 0),), self.window.dilation, (1,))
            out = convolve_groups(steps[None], params["w"], geometry) + params["b"]
            return activate(self.activation, out), steps[-1]
        starts = range(0, len(before) + 1, self.window.dilation[0])
        taps = jnp.concatenate([steps[start : start + len(real)] for start in starts], axis=-1)
        out = taps @ params["w"].reshape(-1, self.out_channels) + params["b"]
        return activate(self.activation, out[None]), steps[-1]


class Conv2d(_Convolution):
    kind = "conv2d"
    axes = 2


class ConvTranspose2d(_Kernel):
    """Each pixel adds a weighted copy of the kernel to an image `stride` times as large."""

    kind = "conv_transpose2d"
    axes = 2

    stride: Extent = 2
    activation: Activation = "none"
    init: str | None = None

    def init_params(self, generator: Generator) -> Tree:
        params = self._params(generator, self.activation, self.init)
        # Only one weight in every `stride` reaches a given output, so its fan-in is that much less.
        params["w"] *= math.sqrt(math.prod(map(min, self.size, per_axis(self.stride, 2))))
        return params

    def out_shape(self, *shapes: Shape) -> Shape:
        axes = zip(self._lengths(*shapes), per_axis(self.stride, 2), strict=True)
        return self._giving(tuple(n and n * stride for n, stride in axes))

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        (x,) = inputs
        strides, padding = per_axis(self.stride, 2), []
        for size, stride in zip(self.size, strides, strict=True):
            cropped = max(0, size - stride + 1) // 2
            padding.append((size - 1 - cropped, stride - 1 + cropped))
        geometry = Geometry((1, 1), tuple(padding), (1, 1), spread=strides)
        spread = convolve(x, params["w"][::-1, ::-1], geometry)
        return activate(self.activation, spread + params["b"]), stats
