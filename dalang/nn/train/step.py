"""The one update step. `fit` loops it over batches; `packing` runs its parts on one sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from dalang.base.errors import DalangError
from dalang.nn.backend.arrays import Tensor, library
from dalang.nn.backend.kernels import apart
from dalang.nn.backend.trees import Slot, leaves
from dalang.nn.functions.losses import Loss
from dalang.nn.inputs.batches import Batch, counted_in, each_loss, total_loss
from dalang.nn.layers import Mode, Tree
from dalang.nn.layers.core.base import Place
from dalang.nn.layers.core.composite import Container
from dalang.nn.layers.core.places import placed
from dalang.nn.layers.core.updates import (
    SelfTaught,
    l1_strengths,
    skipped_params,
    stats_after_gradient,
)
from dalang.nn.model.forward import Forward
from dalang.nn.model.model import Model, Restraints, State
from dalang.nn.model.unfrozen import Unfrozen
from dalang.nn.optim import averaging, optimizers
from dalang.nn.optim.schedules import Schedule
from dalang.nn.train.bounds import Bounds

Changes = dict[str, Any]
"""New values for some fields of a State."""


@dataclass(frozen=True)
class Step:
    """All that is compiled into an update. Everything else is in the State."""

    forward: Forward
    losses: tuple[Loss, ...]
    optimizer_kind: str
    optimizer_options: optimizers.Options
    schedule: type[Schedule]
    restraints: Restraints
    protected: bool = False
    frozen: frozenset[Place] = frozenset()
    loss_weights: tuple[float, ...] = (1.0,)

    @staticmethod
    def of(model: Model, *, protected: bool = False) -> "Step":
        optimizer = model.optimizer or optimizers.DEFAULT
        return Step(
            Forward.of(model, logits=True),
            tuple(output.loss for output in model.outputs),
            optimizer.kind,
            optimizer.options,
            type(optimizer.schedule),
            model.restraints,
            protected,
            model.frozen,
            model.loss_weights,
        )

    @property
    def bounds(self) -> Bounds:
        network = self.forward.network
        return Bounds(network, self.losses, self.protected, network.held_by(self.frozen))

    @cached_property
    def unfrozen(self) -> Unfrozen:
        return Unfrozen(self.forward.network.layers, self.forward.layout, self.frozen)

    @property
    def takes_padding(self) -> bool:
        """Whether rows with a share of 0 leave the update as it would be without them."""
        return all(isinstance(loss, str) for loss in self.losses)

    @property
    def mixes_rows(self) -> bool:
        """Whether any layer that learns looks at the batch as a whole."""
        return any(
            layer.mixes_rows and place not in self.frozen and not isinstance(layer, Container)
            for place, layer, _ in placed(self.forward.network.layers)
        )

    def __call__(self, state: State, batch: Batch) -> tuple[State, jax.Array]:
        """The state after one update, with the loss from before it."""
        if not self.forward.layout.size and isinstance(self.forward.network.layers[0], SelfTaught):
            loss, changes = self.loss([{}], state, Mode(), batch)
            return state._replace(**changes), jnp.asarray(loss)
        loss, gradient, changes = self.gradient(state, batch)
        return self.update(state._replace(**changes), gradient), loss

    def loss(
        self, params: Sequence[Tree], state: State, mode: Mode, batch: Batch
    ) -> tuple[Tensor, Changes]:
        """The batch's loss, without penalties, and what it changes besides the weights."""
        if isinstance(layer := self.forward.network.layers[0], SelfTaught):
            loss, own = layer.study(params[0], state.stats[0], mode, batch.lesson)
            return loss, {"stats": (own,)}
        outputs, stats = self.forward.run(
            params, state, mode._replace(frozen=self.frozen), batch.inputs
        )
        reals = self.forward.network.real_outputs(batch.inputs, batch.targets)
        changes: Changes = {"stats": stats}
        if state.lost is not None:  # only a stream keeps these
            further = (state.lost + self.bounds.losing(state, batch, outputs)).clip(0)
            changes["lost"] = library(further).where(state.lost < 1, further, 1)
            batch, changes["running"] = self.bounds.bounded(state, batch, outputs)
        each = each_loss(self.losses, outputs, reals, state.target_scales, batch)
        if state.tally is not None:
            counts = jnp.array(
                [counted_in(x, batch).sum() for x in reals if x is not None], "float32"
            )
            changes["tally"] = state.tally + jnp.stack([jnp.stack(each) * counts, counts])
        return total_loss(each, self.loss_weights), changes

    def gradient(self, state: State, batch: Batch) -> tuple[jax.Array, jax.Array, Changes]:
        """The loss in training, its gradient as one vector, and what else changes."""
        if not self.unfrozen.layout.size:
            lacking = "only frozen parameters" if self.forward.layout.size else "no parameters"
            raise DalangError(f"this model has {lacking}, so it has no gradient")
        params = self.forward.layout.split(state.weights)
        loss, grads, changes = self.layer_gradients(params, state, batch)
        # Merged with its neighbours, the join can take twenty times as long as the whole step.
        return loss, apart(jnp.concatenate, [part.ravel() for part in leaves(grads)]), changes

    def layer_gradients(
        self, params: list[Tree], state: State, batch: Batch
    ) -> tuple[jax.Array, list[Tree], Changes]:
        """As `gradient`, with the gradient shaped like the parameters. Frozen ones have None."""
        counted = None if batch.shares is None else jnp.greater(batch.shares, 0)
        near = self.bounds.nearness(state, batch.inputs)
        if near is not None:  # spare the layers' statistics
            counted = jnp.equal(near, 1) if counted is None else counted & (near == 1)
        mode, batch = training_mode(state)._replace(counted=counted), batch._replace(nearness=near)
        moved = self.unfrozen.params(params)
        if optimizers.averages(self.optimizer_options) and state.moments:
            lead = self.unfrozen.layout.split(averaging.lead_of(state.moments))
            moved = jax.tree.map(jnp.add, moved, lead)
        (loss, changes), grads = jax.value_and_grad(
            lambda own: self.loss(self.unfrozen.among(params, own), state, mode, batch),
            has_aux=True,
        )(moved)
        parts = zip(self.forward.network.layers, changes["stats"], grads, strict=True)
        return loss, grads, changes | {"stats": tuple(stats_after_gradient(*x) for x in parts)}

    def update(self, state: State, gradient: jax.Array) -> State:
        """Add the penalties to a gradient, clip it, and let the optimizer take its step."""
        if not self.unfrozen.layout.size:
            return state
        layers, params = self.forward.network.layers, self.forward.layout.split(state.weights)
        flags, strengths = (
            self.unfrozen.chosen(leaves(list(each)))
            for each in (
                map(skipped_params, layers, params, state.stats),
                map(l1_strengths, layers, params),
            )
        )
        own = state._replace(weights=self.unfrozen.taken(state.weights))
        moved = self._move_used(own, gradient, flags, strengths)
        return moved._replace(weights=self.unfrozen.put(state.weights, moved.weights))

    def _move_used(
        self, state: State, gradient: jax.Array, flags: list[Any], strengths: list[float]
    ) -> State:
        """From here on, the state's weights are only the unfrozen ones."""
        if all(flag is False for flag in flags):
            return self._move(state, gradient, strengths)
        resting = _by_weight(self.unfrozen.layout.slots(), flags)
        moved = self._move(state, gradient, strengths, resting)

        def held(old: Tensor, new: Tensor) -> Tensor:
            return jnp.where(resting, old, new) if new.ndim == 1 else new

        # Neither momentum nor decay may move what was not used.
        moments = tuple(map(held, state.moments or (), moved.moments or ()))
        return moved._replace(weights=held(state.weights, moved.weights), moments=moments)

    def _move(
        self,
        state: State,
        gradient: jax.Array,
        strengths: list[float],
        resting: jax.Array | None = None,
    ) -> State:
        assert state.moments is not None and state.scheduled is not None, "call `ready` first"
        weights, (l1, l2, clip_norm) = state.weights, self.restraints
        slots = self.unfrozen.layout.slots()
        if l1 or l2:  # on matrices and kernels, but not on biases and gains
            penalised = _by_weight(slots, [len(slot.shape) > 1 for slot in slots])
            penalised = penalised if resting is None else penalised & ~resting
            gradient += penalised * (l1 * jnp.sign(weights) + 2 * l2 * weights)
        for strength in sorted(set(strengths) - {0}):
            pulled = _by_weight(slots, [own == strength for own in strengths])
            gradient += pulled * (strength * jnp.sign(weights))
        if clip_norm:
            gradient, _ = optax.clip_by_global_norm(clip_norm).update(gradient, ())
        rate = self.schedule.rate(state.schedule, state.scheduled.astype("float32"))
        transformation = optimizers.rule(self.optimizer_kind, rate, self.optimizer_options)
        structure = jax.tree.structure(jax.eval_shape(transformation.init, weights))
        changes, moments = transformation.update(
            gradient, jax.tree.unflatten(structure, state.moments), weights, slots=slots
        )
        return state._replace(
            weights=optax.apply_updates(weights, changes),
            moments=tuple(jax.tree.leaves(moments)),
            scheduled=optax.safe_increment(state.scheduled),
            key=state.key + np.array([0, 1], np.uint32),
        )


def training_mode(state: State) -> Mode:
    return Mode(jax.random.wrap_key_data(jnp.asarray(state.key), impl="threefry2x32"))


def _by_weight(slots: Sequence[Slot], flags: Sequence[jax.Array | bool]) -> jax.Array:
    """One flag for each of these parameters, spread over its weights."""
    place = jnp.arange(slots[-1].stop, dtype="int32")
    mask = place < 0
    for slot, flag in zip(slots, flags, strict=True):
        if flag is not False:
            mask |= flag & (slot.start <= place) & (place < slot.stop)
    return mask
