"""What a few layers tell a network about their inputs. A layer opts in by having the method."""

from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from dalang.nn.layers.core.base import Layer, Shape


class OwnInput(NamedTuple):
    """What a layer knows of an input before any data."""

    shape: Shape
    scales: bool = False
    """Whether it brings its own scaling, and with that any origin."""
    origin: NDArray[np.float64] | None = None


@runtime_checkable
class KnowsInput(Protocol):
    def own_input(self, place: int) -> OwnInput | None:
        """What it knows of its input at this place, if it was made for one shape."""


@runtime_checkable
class SizedByData(Protocol):
    def sized(self, *shapes: Shape) -> Layer:
        """The layer with the sizes of a model's first data."""


@runtime_checkable
class ReadsRaw(Protocol):
    """It needs `Mode.raw`, which also shows the samples that lack an input."""

    def may_lack(self, place: int) -> bool:
        """Whether a sample may have none of its input at this place."""


@runtime_checkable
class WholeModel(Protocol):
    """Its output is in a target's own units, and not in standardised ones."""

    @property
    def output_mask_place(self) -> int | None:
        """Which of its inputs masks the steps of its output."""


def own_input(layer: Layer, place: int) -> OwnInput | None:
    return layer.own_input(place) if isinstance(layer, KnowsInput) else None


def may_lack(layer: Layer, place: int) -> bool:
    return isinstance(layer, ReadsRaw) and layer.may_lack(place)


def sized(layer: Layer, *shapes: Shape) -> Layer:
    return layer.sized(*shapes) if isinstance(layer, SizedByData) else layer
