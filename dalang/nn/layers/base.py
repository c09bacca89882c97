"""What every layer provides."""

import dataclasses
from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

from dalang.base.errors import DalangError
from dalang.base.random import Generator
from dalang.base.wording import counted, sizes
from dalang.nn.activations import ACTIVATIONS, Activation, name_of
from dalang.nn.runtime import Tensor

Shape: TypeAlias = tuple[int | None, ...]
"""The sizes of one sample; None where only the data can tell."""

Tree: TypeAlias = dict[str, Any]
"""Arrays by name. A layer made of layers nests their Trees in dicts and lists."""

LAYERS: dict[str, type["Layer"]] = {}
"""Every layer class by its kind. `LAYERS[kind](**fields)` rebuilds a spec."""


class Misfit(Exception):
    """A layer cannot take a shape. The network words the error: "… takes 16 inputs, but … 8".

    `source` tells which of the layer's inputs has what is `given`. With None, no one input is to
    blame, and `given` is the whole clause after "but". With no `takes`, it is the whole complaint.
    """

    def __init__(
        self, takes: str | None, given: str, hint: str | None = None, *, source: int | None = 0
    ) -> None:
        self.takes = takes
        self.given = given
        self.hint = hint
        self.source = source
        # The executor fills these in on the way out: (2, 1) is the first layer inside the second.
        self.path: tuple[int, ...] = ()
        self.giver: tuple[int, ...] = ()
        self.kinds: tuple[str, ...] = ()


class AxesMisfit(Misfit):
    """A shape has too few or too many axes, which may be the fault of a guess at the input's."""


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
    takes_nodes: ClassVar[tuple[int, int | None]] = (1, 1)
    """The fewest and the most inputs that it takes; None for no limit."""
    keeps_values: ClassVar[bool] = False
    """Whether it only moves its inputs' values about."""

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            LAYERS[cls.kind] = cls

    def walk(self) -> Iterator["Layer"]:
        """This layer, and every layer inside it."""
        yield self

    @property
    def is_random(self) -> bool:
        """Whether it uses the mode's key."""
        return False

    @property
    def mixes_rows(self) -> bool:
        """Whether, in training, a row's result depends on its batch, which forbids padding."""
        return False

    @property
    def last_activation(self) -> object:
        """The name or the function of the activation that it ends in, if any."""
        return getattr(self, "activation", None)

    @property
    def squash(self) -> str | None:
        """The name of its last operation, if that turns logits into probabilities."""
        return str(self.last_activation) if self.last_activation in ("softmax", "sigmoid") else None

    def unsquashed(self) -> Self:
        """The layer that gives this one's logits from the same parameters."""
        changes: dict[str, Any] = {"activation": "none"} if self.squash else {}
        return dataclasses.replace(self, **changes)

    def index_count(self, place: int) -> float | None:
        """If its input at this place holds indices, as tokens and masks do: how many there are.

        Infinity means that indices are worked out from that input, which may hold any numbers.
        """
        return None

    def inner_values(self, *shapes: Shape) -> int:
        """About how many values it holds for one sample while it works, besides its output."""
        return 0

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


def show_shape(shape: Shape) -> str:
    """Write "? x 8", with a question mark for a size that only the data can tell."""
    return " x ".join("?" if size is None else str(size) for size in shape) or "?"


def common_shape(*shapes: Shape) -> Shape | None:
    """The shape that all of these may be, if there is one."""
    if len(set(map(len, shapes))) > 1:
        return None
    known = [set(sizes) - {None} for sizes in zip(*shapes, strict=True)]
    return None if any(len(s) > 1 for s in known) else tuple(s.pop() if s else None for s in known)


def require_width(kind: str, dim: int, shape: Shape) -> Shape:
    """The output shape of a `<kind>_layer(dim)` that keeps its input's. Raises Misfit."""
    if not shape:
        raise Misfit(counted(dim, "input"), "a bare number")
    if shape[-1] not in (None, dim):
        raise Misfit(counted(dim, "input"), str(shape[-1]), f"write {kind}_layer({shape[-1]})")
    return (*shape[:-1], dim)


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
