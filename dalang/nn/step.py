"""The one update step. `fit` loops it over batches; `packing` runs its parts on one sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from dalang.base.errors import DalangError
from dalang.nn import optimizers
from dalang.nn.batches import Batch, total_loss
from dalang.nn.kernels import apart
from dalang.nn.layers import Mode, Tree
from dalang.nn.layers.base import Raw
from dalang.nn.losses import Loss
from dalang.nn.model import Model, State
from dalang.nn.network import Network
from dalang.nn.runtime import Tensor
from dalang.nn.scaling import Scale
from dalang.nn.schedules import Schedule
from dalang.nn.trees import Layout, Slot, leaves


@dataclass(frozen=True)
class Forward:
    """All that is compiled into a prediction."""

    network: Network
    layout: Layout

    @staticmethod
    def of(model: Model, *, logits: bool) -> "Forward":
        """With `logits`, classifiers stop short of a last softmax or sigmoid."""
        wanted = [logits and output.classes is not None for output in model.outputs]
        return Forward(model.network.with_logits(wanted), model.layout)

    def run(
        self, params: Sequence[Tree], state: State, mode: Mode, inputs: Sequence[Tensor]
    ) -> tuple[tuple[Tensor, ...], tuple[Tree, ...]]:
        """The outputs, still standardised, and the layers' statistics afterwards."""
        reals = self.network.real_steps(inputs)
        parts = zip(inputs, reals, state.input_scales, strict=True)
        scaled = [
            x if scale is None else scale.standardise_input(x, real) for x, real, scale in parts
        ]
        if self.network.reads_raw:
            ports = zip(inputs, state.input_scales, self.network.own_inputs, strict=True)
            raw = (Raw(x + scale.origin if scale else x, bool(own)) for x, scale, own in ports)
            mode = mode._replace(raw=tuple(raw))
        return self.network.apply(params, state.stats, mode, scaled, reals)

    def predict(self, state: State, inputs: Sequence[Tensor]) -> tuple[Tensor, ...]:
        return self.run(self.layout.split(state.weights), state, Mode(), inputs)[0]


@dataclass(frozen=True)
class Step:
    """All that is compiled into an update. Everything else is in the State."""

    forward: Forward
    losses: tuple[Loss, ...]
    optimizer_kind: str
    optimizer_options: optimizers.Options
    schedule: type[Schedule]
    l1: float
    l2: float
    clip_norm: float | None
    running_scales: bool

    @staticmethod
    def of(model: Model) -> "Step":
        optimizer = model.optimizer or optimizers.DEFAULT
        return Step(
            Forward.of(model, logits=True),
            tuple(output.loss for output in model.outputs),
            optimizer.kind,
            optimizer.options,
            type(optimizer.schedule),
            model.l1,
            model.l2,
            model.clip_norm,
            model.scaling == "running",
        )

    @property
    def takes_padding(self) -> bool:
        """Whether rows with a share of 0 leave the update as it would be without them."""
        return all(isinstance(loss, str) for loss in self.losses)

    def __call__(self, state: State, batch: Batch) -> tuple[State, Tensor]:
        """The state after one update, with the loss from before it."""
        state = self.observing(state, batch)
        loss, gradient, stats = self.gradient(state, batch)
        return self.update(state._replace(stats=stats), gradient), loss

    def observing(self, state: State, batch: Batch) -> State:
        """The state whose running scaling, if it has any, includes the batch."""
        if not self.running_scales:
            return state
        network = self.forward.network
        return state._replace(
            input_scales=_including(
                state.input_scales, batch.inputs, network.real_steps(batch.inputs)
            ),
            target_scales=_including(
                state.target_scales, batch.targets, network.real_outputs(batch.inputs)
            ),
        )

    def loss(
        self, params: Sequence[Tree], state: State, mode: Mode, batch: Batch
    ) -> tuple[Tensor, tuple[Tree, ...]]:
        """The batch's loss, without penalties, and the layers' statistics afterwards."""
        outputs, stats = self.forward.run(params, state, mode, batch.inputs)
        reals = self.forward.network.real_outputs(batch.inputs)
        return total_loss(self.losses, outputs, reals, state.target_scales, batch), stats

    def gradient(self, state: State, batch: Batch) -> tuple[Tensor, Tensor, tuple[Tree, ...]]:
        """The loss in training, its gradient as one vector, and the layers' new statistics."""
        import jax.numpy as jnp

        if not self.forward.layout.size:
            raise DalangError("this model has no parameters, so it has no gradient")
        params = self.forward.layout.split(state.weights)
        loss, grads, stats = self.layer_gradients(params, state, batch)
        # Merged with its neighbours, the join can take twenty times as long as the whole step.
        return loss, apart(jnp.concatenate, [part.ravel() for part in leaves(grads)]), stats

    def layer_gradients(
        self, params: list[Tree], state: State, batch: Batch
    ) -> tuple[Tensor, list[Tree], tuple[Tree, ...]]:
        """As `gradient`, with the gradient shaped like the parameters."""
        import jax

        counted = None if batch.shares is None else batch.shares > 0
        (loss, stats), grads = jax.value_and_grad(self.loss, has_aux=True)(
            params, state, training_mode(state)._replace(counted=counted), batch
        )
        parts = zip(self.forward.network.layers, stats, grads, strict=True)
        return loss, grads, tuple(layer.noting(*trees) for layer, *trees in parts)

    def update(self, state: State, gradient: Tensor) -> State:
        """Add the penalties to a gradient, clip it, and let the optimizer take its step."""
        import jax.numpy as jnp

        layout = self.forward.layout
        if not layout.size:
            return state
        slots, flags = list(layout.slots()), self.resting(layout.split(state.weights), state.stats)
        if all(flag is False for flag in flags):
            return self.move(state, gradient, slots)
        resting = _by_weight(slots, flags)
        moved = self.move(state, gradient, slots, resting)

        def held(old: Tensor, new: Tensor) -> Tensor:
            return jnp.where(resting, old, new) if new.ndim == 1 else new

        # Neither momentum nor decay may move what was not used.
        moments = tuple(map(held, state.moments or (), moved.moments or ()))
        return moved._replace(weights=held(state.weights, moved.weights), moments=moments)

    def move(
        self, state: State, gradient: Tensor, slots: Sequence[Slot], resting: Tensor | None = None
    ) -> State:
        """The optimizer's step, for a state whose vectors hold just these parameters."""
        import jax
        import jax.numpy as jnp
        import optax

        assert state.moments is not None and state.scheduled is not None, "call `ready` first"
        weights = state.weights
        if self.l1 or self.l2:  # on matrices and kernels, but not on biases and gains
            penalised = _by_weight(slots, [len(slot.shape) > 1 for slot in slots])
            penalised = penalised if resting is None else penalised & ~resting
            gradient += penalised * (self.l1 * jnp.sign(weights) + 2 * self.l2 * weights)
        if self.clip_norm:
            gradient, _ = optax.clip_by_global_norm(self.clip_norm).update(gradient, ())
        rate = self.schedule.rate(state.schedule, state.scheduled.astype("float32"))
        make = optimizers.TRANSFORMATIONS[self.optimizer_kind]
        transformation = make(rate, **dict(self.optimizer_options))
        structure = jax.tree.structure(jax.eval_shape(transformation.init, weights))
        changes, moments = transformation.update(
            gradient, jax.tree.unflatten(structure, state.moments), weights
        )
        return state._replace(
            weights=optax.apply_updates(weights, changes),
            moments=tuple(jax.tree.leaves(moments)),
            scheduled=optax.safe_increment(state.scheduled),
            key=state.key + np.array([0, 1], np.uint32),
        )

    def resting(self, params: Sequence[Tree], stats: Sequence[Tree]) -> list[Tensor]:
        """For each parameter, whether the latest batch left it unused; False if none ever does."""
        parts = zip(self.forward.network.layers, params, stats, strict=True)
        return list(leaves([layer.resting(*trees) for layer, *trees in parts]))


def training_mode(state: State) -> Mode:
    import jax

    return Mode(jax.random.wrap_key_data(state.key, impl="threefry2x32"))


def _by_weight(slots: Sequence[Slot], flags: Sequence[Tensor]) -> Tensor:
    """One flag for each of these parameters, spread over its weights."""
    import jax.numpy as jnp

    ends = np.cumsum([0, *(slot.stop - slot.start for slot in slots)]).tolist()
    place = jnp.arange(ends[-1], dtype="int32")
    mask = place < 0
    for (start, stop), flag in zip(pairwise(ends), flags, strict=True):
        if flag is not False:
            mask |= flag & (start <= place) & (place < stop)
    return mask


def _including(scales: Sequence[Scale | None], *data: Sequence[Tensor]) -> tuple[Scale | None, ...]:
    return tuple(scale and scale.including(*x) for scale, *x in zip(scales, *data, strict=True))
