"""The Model: a network with all that it needs to predict, and to go on learning exactly."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, cast

import jax
import numpy as np
from numpy.typing import NDArray

from dalang.base.memory import check_fits
from dalang.base.random import Generator
from dalang.nn.backend.arrays import Tensor
from dalang.nn.backend.trees import Layout, join, leaves, map_leaves
from dalang.nn.functions.losses import Loss
from dalang.nn.layers import Layer, Shape, Tree
from dalang.nn.layers.core.base import Place
from dalang.nn.layers.core.composite import Container
from dalang.nn.layers.core.places import placed, replaced
from dalang.nn.model import scaling
from dalang.nn.model.influence import Running
from dalang.nn.model.labels import Classes
from dalang.nn.model.network import Network
from dalang.nn.model.replay import Replay
from dalang.nn.model.scaling import Scale
from dalang.nn.model.unfrozen import Unfrozen
from dalang.nn.optim.optimizers import Optimizer

_MEASURED = ("running", "fixed")


class State(NamedTuple):
    """The 32-bit arrays that an update reads and changes. In a Model they are NumPy's."""

    weights: Tensor
    """Every parameter, in one vector that `Model.layout` splits."""
    stats: tuple[Tree, ...]
    """Each layer's other arrays, such as running statistics."""
    input_scales: tuple[Scale | None, ...]
    target_scales: tuple[Scale | None, ...]
    key: Tensor
    """The two words of a random key. Each update adds one to the second."""
    moments: tuple[Tensor, ...] | None = None
    """The arrays of the optimizer's state; None until it starts."""
    schedule: Tensor | None = None
    """The numbers of the learning rate's schedule."""
    scheduled: Tensor | None = None
    """How many updates the schedule has seen."""
    running: tuple[Running | None, ...] = ()
    """For each input and then each target, if any has statistics."""
    lost: Tensor | None = None
    """It grows while the model does far worse than a constant guess. At 1, the model is lost."""
    tally: Tensor | None = None
    """In a `fit` of several outputs: each one's summed loss in this epoch, and how many terms."""


def bare_state(
    stats: Sequence[Tree] = (),
    input_scales: Sequence[Scale | None] = (),
    weights: Tensor | None = None,
) -> State:
    """A State with no more than a prediction reads. Each array adds to the cost of a call."""
    return State(cast(Tensor, weights), tuple(stats), tuple(input_scales), (), cast(Tensor, None))


@dataclass(frozen=True)
class Input:
    shape: Shape
    """One sample's sizes: those of the first training data, or as far as the layers tell."""
    origin: NDArray[np.float64] | None = None
    """What scaling subtracts before narrowing; None until it has seen data."""


@dataclass(frozen=True)
class Output:
    loss: Loss = "mse"
    classes: Classes | None = None
    """None unless it classifies. A binary classifier has two, for its single logit."""
    independent: bool = False
    """Whether each of several logits answers a yes-or-no question of its own."""
    origin: NDArray[np.float64] | None = None
    leaning: tuple[float, ...] | None = None
    """What is added to the logits when a label is chosen. It changes no probability."""
    weight: float = 1.0
    """How much its loss counts in the model's."""

    @property
    def unlabelled(self) -> bool:
        """Whether it is a classifier's that has not been given any label yet."""
        return self.classes is not None and all(label is None for label in self.classes)


class Restraints(NamedTuple):
    """The penalties on the weights, and the longest gradient."""

    l1: float = 0.0
    l2: float = 0.0
    clip_norm: float | None = None


class History(NamedTuple):
    """An entry for each epoch."""

    loss: NDArray[np.float64] = np.zeros(0)
    val: NDArray[np.float64] = np.zeros(0)
    lr: NDArray[np.float64] = np.zeros(0)


@dataclass(slots=True)
class Cache:
    """All that is kept with one Model to save working it out again. A changed copy starts anew."""

    stepper: Any = None
    """The `online.one_sample.Stepper` that `packed` belongs to."""
    packed: jax.Array | None = None
    """The state as one vector, on the device."""
    placed: dict[object, Any] = field(default_factory=dict)
    """What predicting reads, on each device that has predicted."""
    jobs: dict[object, Any] = field(default_factory=dict)
    """What `predict.repeating` has worked out, for each shape of X."""
    halves: "tuple[Model, Model] | None" = None
    """Its encoder and its decoder."""
    consulted: tuple[bytes, NDArray[np.float32]] | None = None
    """The last row that `online.stream` was asked about, and the notes on it."""


class _StateOnDemand:
    """`learn_one` leaves the state packed in one vector. It is unpacked when someone asks."""

    def __get__(self, model: "Model | None", owner: type) -> State:
        if model is None:
            raise AttributeError("state")  # tells `dataclass` that the field has no default
        state: State = model.cache.stepper.unpack(model.cache.packed)
        object.__setattr__(model, "state", state)
        return state


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model:
    """It never changes: training gives a new one, as does `dataclasses.replace`."""

    kind: str
    network: Network
    layout: Layout
    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]
    state: State = _StateOnDemand()  # type: ignore[assignment]
    scaling: Literal["off", "running", "fixed", "centred"] = "off"
    """A centred model has origins, which its first data sets, but no statistics.

    A fixed one is a running one that an earlier release has fitted.
    """
    optimizer: Optimizer | None = None
    restraints: Restraints = field(default_factory=Restraints)
    frozen: frozenset[Place] = frozenset()
    """The innermost layers whose parameters and statistics training leaves as they are."""
    inherited: int = 0
    """How many of its first layers had learned before `steps` began, in a model of their own."""
    replay: Replay | None = None
    steps: int = 0
    history: History = field(default_factory=History)
    output_history: NDArray[np.float64] | None = None
    """With several outputs: epochs x 2 x outputs, of each one's training and validation loss."""
    grads: NDArray[np.float32] | None = None
    """A gradient that is held for a later update, laid out as the unfrozen weights are."""
    encoding: dict[str, Any] | None = None
    """What turns raw rows into inputs; None if it takes arrays. Only `tasks` looks inside.

    It is plain data, which training and model files carry along.
    """
    fitted_with: dict[str, Any] | None = None
    """The settings of its latest `fit`, as plain data. Only `tasks.settings` looks inside."""
    cache: Cache = field(default_factory=Cache, init=False)

    @property
    def layers(self) -> tuple[Layer, ...]:
        return self.network.layers

    @property
    def params(self) -> list[Tree]:
        """Each layer's parameters, as views of the weights."""
        params: list[Tree] = self.layout.split(self.state.weights)
        return params

    @property
    def unfrozen(self) -> Unfrozen:
        return Unfrozen(self.layers, self.layout, self.frozen)

    @property
    def held(self) -> frozenset[int]:
        """The inputs and targets whose scaling, once it is set, stays for a frozen layer's sake."""
        return self.network.held_by(self.frozen) if self.frozen else frozenset()

    @property
    def origins(self) -> list[Any]:
        """For each input and then each target, as are `scales` and `running`."""
        return [port.origin for port in self.inputs] + [port.origin for port in self.outputs]

    @property
    def scales(self) -> tuple[Scale | None, ...]:
        return self.state.input_scales + self.state.target_scales

    @property
    def classes(self) -> tuple[Classes | None, ...]:
        return tuple(output.classes for output in self.outputs)

    @property
    def loss_weights(self) -> tuple[float, ...]:
        return tuple(output.weight for output in self.outputs)

    def with_classes(self, classes: Sequence[Classes | None]) -> "Model":
        if tuple(classes) == self.classes:
            return self
        pairs = zip(self.outputs, classes, strict=True)
        return replace(self, outputs=tuple(replace(port, classes=own) for port, own in pairs))

    def running(self, index: int) -> Running | None:
        return self.state.running[index] if self.state.running else None

    def with_scaling(
        self, index: int, origin: Tensor | None, scale: Scale | None, running: Running | None
    ) -> "Model":
        ports: list[Any] = [*self.inputs, *self.outputs]
        scales, count = list(self.scales), len(self.inputs)
        every = list(map(self.running, range(len(ports))))
        ports[index] = replace(ports[index], origin=origin)
        scales[index], every[index] = scale, running
        state = self.state._replace(
            input_scales=tuple(scales[:count]),
            target_scales=tuple(scales[count:]),
            running=tuple(every),
            lost=np.zeros((), np.float32) if self.state.lost is None else self.state.lost,
        )
        inputs, outputs = tuple(ports[:count]), tuple(ports[count:])
        return replace(self, state=state, inputs=inputs, outputs=outputs)

    def __repr__(self) -> str:
        return f"<Model: {self.kind} of {self.layout.size} parameters, {self.steps} steps>"

    def with_state(self, **changes: Any) -> "Model":
        return replace(self, state=self.state._replace(**changes))

    def with_shapes(self, shapes: Sequence[Shape]) -> "Model":
        """The model that knows the sizes of its samples."""
        network = self.network.sized(shapes)
        layers = zip(self.layers, network.layers, self.state.stats, strict=True)
        stats = tuple(own if new is old else _narrow(new.init_stats()) for old, new, own in layers)
        inputs = tuple(map(Input, shapes, [port.origin for port in self.inputs]))
        return replace(self.with_state(stats=stats), network=network, inputs=inputs)

    def with_params(self, params: list[Tree]) -> "Model":
        """The model with other parameters of the same shapes, and its optimizer started afresh."""
        changed = self.with_state(weights=join(np, params).astype(np.float32), moments=None)
        return replace(changed, grads=None)


def build(
    kind: str, network: Network, generator: Generator, *, scale: bool = False, first: int = 0
) -> Model:
    """An untrained model, with no weights before its `first` layer. Raises unless all fit."""
    ports = zip(network.simplest_inputs(), network.own_inputs, strict=True)
    inputs = tuple(Input(own.shape, own.origin) if own else Input(shape) for shape, own in ports)
    params, size = [], 0
    for index, layer in enumerate(network.layers):
        params.append(_narrow(layer.init_params(generator)) if index >= first else {})
        size += sum(leaf.size for leaf in leaves(params[-1]))
        check_fits((2, size), f"a model of at least {size} parameters", item_bytes=4)
    state = State(
        weights=join(np, params),
        stats=_narrow(tuple(layer.init_stats() for layer in network.layers)),
        input_scales=tuple(
            scaling.blank(target=False)
            if scale and count is None and not (own and own.scales)
            else None
            for count, own in zip(network.index_counts, network.own_inputs, strict=True)
        ),
        target_scales=tuple(
            scaling.blank(target=True) if scale and not bounded else None
            for bounded in network.bounded
        ),
        key=new_key(generator),
    )
    return Model(
        kind=kind,
        network=network,
        layout=Layout(params),
        inputs=inputs,
        outputs=(Output(),) * len(network.outputs),
        state=state,
        scaling="running" if scale else "off",
        frozen=frozenset(
            (*place, *inner)
            for place, layer, _ in placed(network.layers)
            if isinstance(layer, Container) and place[0] >= first
            for inner in layer.starts_frozen
        ),
    )


def untrained(model: Model, generator: Generator) -> Model:
    """The model with nothing that data has taught it but its labels, and its frozen layers."""
    fresh = build(model.kind, model.network, generator, scale=model.scaling in _MEASURED)
    ports = zip(model.inputs, fresh.inputs, strict=True)
    scales = zip(fresh.state.target_scales, model.state.target_scales, strict=True)
    fresh = replace(
        fresh.with_state(target_scales=tuple(old and new for new, old in scales)),
        inputs=tuple(Input(old.shape, new.origin) for old, new in ports),
        scaling=fresh.scaling if model.scaling in _MEASURED else model.scaling,
        outputs=tuple(replace(output, origin=None) for output in model.outputs),
        restraints=model.restraints,
        replay=model.replay and model.replay.emptied(),
        encoding=model.encoding,
        frozen=model.frozen,
        inherited=model.inherited,
    )
    for index in model.held:
        fresh = fresh.with_scaling(
            index, model.origins[index], model.scales[index], model.running(index)
        )
    stats = replaced(model.layers, fresh.state.stats, model.state.stats, model.frozen)
    params = replaced(model.layers, fresh.params, model.params, model.frozen)
    return fresh.with_params(params).with_state(stats=tuple(stats))


def new_key(generator: Generator) -> NDArray[np.uint32]:
    return np.array(divmod(int(generator.bits(1)[0]), 2**32), np.uint32)


def _narrow(tree: Any) -> Any:
    return map_leaves(lambda leaf: np.asarray(leaf, np.float32), tree)
