"""How a script gives the sizes of a window that slides over steps, or over height and width."""

from typing import TypeAlias

from dalang.nn.backend.convolving import Padding
from dalang.nn.backend.sliding import Sizes, Window
from dalang.nn.layers.core.base import Shape

Extent: TypeAlias = int | tuple[int, int]
"""One size for every axis that the window slides over, or a height and a width."""

AXES = {1: "steps x channels", 2: "height x width x channels"}


def per_axis(extent: Extent, axes: int) -> Sizes:
    return (extent,) * axes if isinstance(extent, int) else extent


def margins(window: Window, padding: str) -> Padding:
    """What is added before and after each axis, whatever the input's size and the stride."""
    totals = [0 if padding == "valid" else span - 1 for span in window.span]
    return tuple((n, 0) if padding == "causal" else (n // 2, n - n // 2) for n in totals)


def padded(lengths: Shape, added: Padding) -> Shape:
    return tuple(n and n + sum(ends) for n, ends in zip(lengths, added, strict=True))


def written(sizes: Sizes) -> str:
    """As a script gives an Extent."""
    return str(sizes[0] if len(set(sizes)) == 1 else list(sizes))
