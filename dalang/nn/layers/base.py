"""What every layer provides."""

import dataclasses
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

from dalang.base.errors import DalangError
from dalang.base.random import Generator
from dalang.base.wording import sizes
from dalang.nn.activations import ACTIVATIONS, Activation, name_of
from dalang.nn.runtime import Tensor

Shape: TypeAlias = tuple[int | None, ...]
"""The sizes of one sample; None where only the data can tell."""

Tree: TypeAlias = dict[str, Any]
"""Arrays by name. A layer made of layers nests their Trees in dicts and lists."""

LAYERS: dict[str, type["Layer"]] = {}
"""Every layer class by its kind. `LAYERS[kind](**fields)` rebuilds a spec."""


class Misfit(Exception):
    """A layer cannot take a shape. The network words the error: "… takes 16 inputs, but … 8"."""

    def __init__(self, takes: str, given: str, hint: str | None = None) -> None:
        self.takes = takes
        self.given = given
        self.hint = hint


class Mode(NamedTuple):
    """How a batch is being run. Only training has a random key."""

    key: Tensor | None = None

    @property
    def training(self) -> bool:
        return self.key is not None

    def for_part(self, index: int) -> "Mode":
        """The mode for one of several layers, each of which must draw its own numbers."""
        if self.key is None:
            return self
        import jax

        return Mode(jax.random.fold_in(self.key, index))


@dataclasses.dataclass(frozen=True)
class Layer:
    """A subclass is a frozen dataclass whose fields are the arguments of `<kind>_layer`."""

    kind: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            LAYERS[cls.kind] = cls

    @property
    def is_random(self) -> bool:
        """Whether it uses the mode's key."""
        return False

    @property
    def mixes_rows(self) -> bool:
        """Whether, in training, a row's result depends on its batch, which forbids padding."""
        return False

    @property
    def squash(self) -> str | None:
        """The name of its last operation, if that turns logits into probabilities."""
        activation = getattr(self, "activation", None)
        return activation if activation in ("softmax", "sigmoid") else None

    def unsquashed(self) -> Self:
        """The layer that gives this one's logits from the same parameters."""
        changes: dict[str, Any] = {"activation": "none"} if self.squash else {}
        return dataclasses.replace(self, **changes)

    def init_params(self, generator: Generator) -> Tree:
        """The first values of the parameters that training changes by their gradient."""
        return {}

    def init_stats(self) -> Tree:
        """The first values of any other arrays, such as running statistics."""
        return {}

    def telltales(self, grads: Tree) -> Tree:
        """The part of a gradient that is enough to tell whether all of it is finite."""
        return grads

    def out_shape(self, *shapes: Shape) -> Shape:
        """The shape that it gives for samples of these shapes. Raises Misfit."""
        return shapes[0]

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Tensor) -> tuple[Tensor, Tree]:
        """Its output for a batch, and its statistics afterwards."""
        raise NotImplementedError


def activate(activation: Activation, x: Tensor) -> Tensor:
    if isinstance(activation, str):
        return ACTIVATIONS[activation](x)
    result = activation(x)
    if getattr(result, "shape", None) != x.shape:
        found = sizes(getattr(result, "shape", ())) or "no array"
        raise DalangError(
            f"an activation must keep the shape of its input, "
            f"but {name_of(activation)} gave {found} for {sizes(x.shape)}"
        )
    return result.astype(x.dtype)
