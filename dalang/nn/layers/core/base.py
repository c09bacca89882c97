"""What every layer provides."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias, dataclass_transform

import jax
from jax import Array

from dalang.base.errors import DalangError
from dalang.base.random import Generator
from dalang.base.wording import counted, sizes
from dalang.nn.functions.activations import ACTIVATIONS, Activation, name_of

Shape: TypeAlias = tuple[int | None, ...]
"""The sizes of one sample; None where only the data can tell."""

Tree: TypeAlias = dict[str, Any]
"""Arrays by name. A layer made of layers nests their Trees in dicts and lists."""

Place: TypeAlias = tuple[int, ...]
"""A layer's index among a model's layers, and then its index inside each that holds it."""

LAYERS: dict[str, type["Layer"]] = {}
"""Every layer class by its kind. `LAYERS[kind](**fields)` rebuilds a spec."""

MOST_AXES = 3  # that a layer may require of a sample: height, width and channels
MASK_VALUES = 2  # a mask holds 0 or 1, and is checked as indices are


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


class WidthMisfit(Misfit):
    """The last size is not the one that a layer was made for."""

    def __init__(self, wanted: int, found: int, hint: str) -> None:
        super().__init__(counted(wanted, "input"), str(found), hint)
        self.wanted, self.found = wanted, found


class Raw(NamedTuple):
    """A value as it would be if the model did not scale its inputs."""

    values: Array
    centred: bool = False
    """Whether the origin of its reader's OwnInput has been subtracted already, in 64 bits."""


class Mode(NamedTuple):
    """How a batch is being run. Only training has a random key."""

    key: Array | None = None
    exact: bool = False
    """Whether gradients must be this batch's alone, as finite differences would find them."""
    raw: tuple[Raw, ...] = ()
    """The inputs of the layer that is being run, if any layer of its model is a `ReadsRaw`."""
    counted: Array | None = None
    """For each row, whether statistics are to include it; None if all count."""
    frozen: frozenset[Place] = frozenset()
    """The frozen layers inside the one that is being run."""

    @property
    def training(self) -> bool:
        return self.key is not None

    def for_part(self, index: int) -> "Mode":
        """The mode for one of several layers, each of which must draw its own numbers."""
        return self if self.key is None else self._replace(key=jax.random.fold_in(self.key, index))

    def for_layer(self, index: int, layer: "Layer") -> "Mode":
        """A frozen layer that would learn from its batch runs as in prediction."""
        if (index,) in self.frozen and layer.mixes_rows:
            return self._replace(key=None, frozen=frozenset())
        mode = self.for_part(index) if layer.is_random else self
        return mode._replace(frozen=inside(self.frozen, index))


def inside(places: frozenset[Place], index: int) -> frozenset[Place]:
    """Those that lie inside one layer, as it numbers them."""
    return frozenset(place[1:] for place in places if place[0] == index and place[1:])


@dataclass_transform(frozen_default=True)
@dataclasses.dataclass(frozen=True)
class Layer:
    """A subclass becomes a frozen dataclass, whose fields are the arguments of `<kind>_layer`.

    What only a few layers need is in the optional protocols of `inputs.py` and `updates.py`.
    """

    kind: ClassVar[str]
    takes_nodes: ClassVar[tuple[int, int | None]] = (1, 1)
    """The fewest and the most inputs that it takes; None for no limit."""
    keeps_values: ClassVar[bool] = False
    """Whether it only moves its inputs' values about."""
    augments: ClassVar[bool] = False
    """Whether it only varies its input in training, in whatever units that has."""
    mask_place: ClassVar[int | None] = None
    """Where it may take a padding mask, as its last input, for the sequence just before."""

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(frozen=True)(cls)
        if "kind" in vars(cls):
            LAYERS[cls.kind] = cls

    def walk(self) -> Iterator["Layer"]:
        """This layer, and every layer inside it."""
        yield self

    @property
    def keeps_steps(self) -> bool:
        """Whether it gives a step for each step of a sequence, so that one mask fits both."""
        return False

    @property
    def is_random(self) -> bool:
        """Whether it uses the mode's key."""
        return False

    @property
    def mixes_rows(self) -> bool:
        """Whether, in training, a row's result depends on its batch, so padding needs `counted`."""
        return False

    @property
    def runs_on_own_rows(self) -> bool:
        """Whether each device that shares a batch may apply it to its own rows."""
        return not (self.is_random or self.mixes_rows or self.init_stats())

    @property
    def in_width(self) -> int | None:
        """The last size of its input, if an argument gives that apart from the output's."""
        return getattr(self, "in_dim", getattr(self, "in_channels", None))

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
        return MASK_VALUES if place == self.mask_place else None

    def inner_values(self, *shapes: Shape) -> int:
        """About how many values it holds for one sample while it works, besides its output."""
        return 0

    def init_params(self, generator: Generator) -> Tree:
        """The first values of the parameters that training changes by their gradient."""
        return {}

    def init_stats(self) -> Tree:
        """The first values of any other arrays, such as running statistics."""
        return {}

    def out_shape(self, *shapes: Shape) -> Shape:
        """The shape that it gives for samples of these shapes. Raises Misfit."""
        return shapes[0]

    def apply(self, params: Tree, stats: Tree, mode: Mode, *inputs: Array) -> tuple[Array, Tree]:
        """Its output for a batch, and its statistics afterwards."""
        raise NotImplementedError


def show_shape(shape: Shape) -> str:
    """Write "? x 8", with a question mark for a size that only the data can tell."""
    return " x ".join("?" if size is None else str(size) for size in shape) or "?"


def shown(shape: Shape) -> str:
    """A shape for a message about its axes, where a lone size would read as a count."""
    if len(shape) == 1:
        return f"a Vector of {shape[0]}" if shape[0] else "a Vector"
    return show_shape(shape) if shape else "a bare number"


def common_shape(*shapes: Shape) -> Shape | None:
    """The shape that all of these may be, if there is one."""
    if len(set(map(len, shapes))) > 1:
        return None
    known = [set(sizes) - {None} for sizes in zip(*shapes, strict=True)]
    return None if any(len(s) > 1 for s in known) else tuple(s.pop() if s else None for s in known)


def require_width(call: str, dim: int, shape: Shape) -> Shape:
    """The shape with its last size known to be `dim`. `call` makes the layer, with {} for that."""
    if not shape:
        raise Misfit(counted(dim, "input"), "a bare number")
    if (found := shape[-1]) and found != dim:
        raise WidthMisfit(dim, found, f"write {call.format(found)}")
    return (*shape[:-1], dim)


def row_by_row(function: Callable[..., Array], *batches: Array) -> Array:
    """Give a user's function each row as a batch of one, so that no other row can sway it."""
    return jax.vmap(lambda *rows: function(*(row[None] for row in rows)))(*batches)


def activate(activation: Activation, x: Array) -> Array:
    if isinstance(activation, str):
        return ACTIVATIONS[activation](x)

    def checked(row: Array) -> Array:
        result: Array = activation(row)
        if getattr(result, "shape", None) != row.shape:
            found = sizes(getattr(result, "shape", ())) or "no array"
            raise DalangError(
                f"an activation must keep the shape of its input, "
                f"but {name_of(activation)} gave {found} for {sizes(row.shape)}"
            )
        return result[0]

    return row_by_row(checked, x).astype(x.dtype)
