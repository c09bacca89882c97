"""A window that slides over steps, or over height and width: its sizes and what it covers."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from dalang.nn.backend.runtime import Tensor
from dalang.nn.layers.core.base import Shape

Extent: TypeAlias = int | tuple[int, int]
"""One size for every axis that the window slides over, or a height and a width."""
Sizes: TypeAlias = tuple[int, ...]

AXES = {1: "steps x channels", 2: "height x width x channels"}


def per_axis(extent: Extent, axes: int) -> Sizes:
    return (extent,) * axes if isinstance(extent, int) else extent


def written(sizes: Sizes) -> str:
    """As a script gives an Extent."""
    return str(sizes[0] if len(set(sizes)) == 1 else list(sizes))


class Window(NamedTuple):
    """Each field has an entry for each axis between a batch's first and last."""

    size: Sizes
    stride: Sizes
    dilation: Sizes

    @property
    def span(self) -> Sizes:
        """How many positions lie between its first and last tap, both included."""
        return tuple((k - 1) * d + 1 for k, d in zip(self.size, self.dilation, strict=True))

    def places(self, lengths: Shape) -> Shape:
        """How many times it fits along each axis."""
        axes = zip(lengths, self.span, self.stride, strict=True)
        return tuple(n and max(0, (n - span) // stride + 1) for n, span, stride in axes)

    def taps(self, x: Tensor) -> Iterator[Tensor]:
        """For each position in the window, row by row, what it meets at every place."""
        import jax

        lengths = [n - span + 1 for n, span in zip(x.shape[1:-1], self.span, strict=True)]
        for start in itertools.product(*map(range, [0] * len(lengths), self.span, self.dilation)):
            stop = [first + length for first, length in zip(start, lengths, strict=True)]
            yield jax.lax.slice(
                x, (0, *start, 0), (len(x), *stop, x.shape[-1]), (1, *self.stride, 1)
            )
