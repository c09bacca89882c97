"""How a script gives the sizes of a window that slides over steps, or over height and width."""

from typing import TypeAlias

from dalang.nn.backend.sliding import Sizes

Extent: TypeAlias = int | tuple[int, int]
"""One size for every axis that the window slides over, or a height and a width."""

AXES = {1: "steps x channels", 2: "height x width x channels"}


def per_axis(extent: Extent, axes: int) -> Sizes:
    return (extent,) * axes if isinstance(extent, int) else extent


def written(sizes: Sizes) -> str:
    """As a script gives an Extent."""
    return str(sizes[0] if len(set(sizes)) == 1 else list(sizes))
