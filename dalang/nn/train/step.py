"""The one update step. `fit` loops it over batches; `packing` runs its parts on one sample."""

import functools
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.nn.backend.kernels import apart
from dalang.nn.backend.runtime import Tensor
from dalang.nn.backend.trees import Layout, Slot, leaves
from dalang.nn.functions.losses import CLASSIFYING, Loss
from dalang.nn.inputs.batches import Batch, total_loss
from dalang.nn.layers import Mode, Tree
from dalang.nn.layers.core.base import Raw
from dalang.nn.layers.core.updates import skipped_params, stats_after_gradient
from dalang.nn.model import influence
from dalang.nn.model.influence import FAR, FAR_TARGET, PULL, YOUNG, Running
from dalang.nn.model.model import Model, State
from dalang.nn.model.network import Network
from dalang.nn.optim import optimizers
from dalang.nn.optim.schedules import Schedule

Changes = dict[str, Any]
"""New values for some fields of a State."""

# Times the loss of a constant guess. Only a clearly better reach to far inputs is worth keeping.
_WORSE, _FAR_WORSE = 1.25, 0.25
_FULL_RATE, _MOST_EXCESS = 0.001, 30.0
_LOSING = 0.002  # so a model is lost after 17 of the worst samples, unless it learns more slowly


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
    protected: bool = False
    """Whether errors are bounded by the usual one, and what is not scaled is watched too."""

    @staticmethod
    def of(model: Model, *, protected: bool = False) -> "Step":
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
            protected,
        )

    @property
    def takes_padding(self) -> bool:
        """Whether rows with a share of 0 leave the update as it would be without them."""
        return all(isinstance(loss, str) for loss in self.losses)

    def __call__(self, state: State, batch: Batch) -> tuple[State, Tensor]:
        """The state after one update, with the loss from before it."""
        loss, gradient, changes = self.gradient(state, batch)
        return self.update(state._replace(**changes), gradient), loss

    def observing(self, state: State, batch: Batch) -> State:
        """The state whose running statistics include the batch, as one sample."""
        scales, every = [*state.input_scales, *state.target_scales], list(state.running)
        count = len(batch.inputs)
        for index, x, real, before in self._watched(state, batch):
            far = FAR if index < count or self.protected else FAR_TARGET
            every[index] = running = before.including(x, real, far)
            scales[index] = (scale := scales[index]) and running.warming(scale)
        inputs, targets = tuple(scales[:count]), tuple(scales[count:])
        return state._replace(input_scales=inputs, target_scales=targets, running=tuple(every))

    def _watched(self, state: State, batch: Batch) -> Iterator[tuple[int, Tensor, Tensor, Running]]:
        """Each input and target that has statistics: its place, values, real steps and those."""
        network, scales = self.forward.network, state.input_scales + state.target_scales
        reals = network.real_steps(batch.inputs) + network.real_outputs(batch.inputs)
        parts = zip(batch.inputs + batch.targets, reals, state.running, strict=False)
        for index, (x, real, running) in enumerate(parts):
            if x.size and running and (scales[index] or self.protected):
                yield index, x, real, running

    def nearness(self, state: State, inputs: tuple[Tensor, ...]) -> Tensor | None:
        """For each row, how near its inputs are in the units that the layers see them in."""
        each = [
            influence.nearness(x, real, *(state.input_scales[index] or running)[:2])
            for index, x, real, running in self._watched(state, Batch(inputs, ()))
        ]
        return functools.reduce(each[0].__array_namespace__().minimum, each) if each else None

    def is_unusual(self, state: State, sample: Batch) -> Tensor:
        """Whether a value is far out, by statistics that have warmed up."""
        return functools.reduce(
            operator.or_,
            (
                (influence.nearness(x, real, now.centre, now.spread)[0] < 1) & (now.count > YOUNG)
                for _, x, real, now in self._watched(state, sample)
            ),
            np.False_,
        )

    def loss(
        self, params: Sequence[Tree], state: State, mode: Mode, batch: Batch
    ) -> tuple[Tensor, Changes]:
        """The batch's loss, without penalties, and what it changes besides the weights."""
        outputs, stats = self.forward.run(params, state, mode, batch.inputs)
        reals = self.forward.network.real_outputs(batch.inputs)
        changes: Changes = {"stats": stats}
        if state.lost is not None:  # only a stream keeps these
            further = (state.lost + self.losing(state, batch, outputs)).clip(0)
            changes["lost"] = further.__array_namespace__().where(state.lost < 1, further, 1)
            batch, changes["running"] = self._bounded(state, batch, outputs)
        return total_loss(self.losses, outputs, reals, state.target_scales, batch), changes

    def _bounded(
        self, state: State, batch: Batch, outputs: Sequence[Tensor]
    ) -> tuple[Batch, tuple[Running | None, ...]]:
        """The batch with each quantity brought within reach of its prediction."""
        import jax

        targets, every = list(batch.targets), list(state.running)
        for index, y, real, running in self._watched(state, batch):
            if (place := index - len(batch.inputs)) >= 0:
                out, scale = jax.lax.stop_gradient(outputs[place]), state.target_scales[place]
                out, unit = (scale.restore(out), scale.std) if scale else (out, 1)
                reach = FAR_TARGET
                if self.protected:
                    # Larger errors than the scale allows wait for it to follow.
                    reach = PULL * running.error.clip(max=FAR_TARGET / PULL if scale else None)
                    every[index] = running.erring((y - out) / (unit + (unit == 0)), real)
                targets[place] = y.clip(out - reach * unit, out + reach * unit)
        return batch._replace(targets=tuple(targets)), tuple(every)

    def losing(self, state: State, batch: Batch, outputs: Sequence[Tensor]) -> Tensor:
        """What a sample adds to `State.lost`: how much worse it fares than a constant guess."""
        xp, reals = (
            outputs[0].__array_namespace__(),
            self.forward.network.real_outputs(batch.inputs),
        )
        excess: Tensor = 0.0
        bar = (
            _WORSE
            if batch.nearness is None
            else xp.where(batch.nearness[0] < 1, _FAR_WORSE, _WORSE)
        )
        parts = zip(self.losses, outputs, batch.targets, state.target_scales, reals, strict=True)
        for index, (loss, out, y, scale, real) in enumerate(parts, len(batch.inputs)):
            constant, unit = xp.zeros_like(out), None
            if scale and (running := state.running[index]):
                loss, unit = "mse", scale._replace(mean=running.centre, std=running.spread)
                out = unit.standardise(scale.restore(out))
            elif loss not in CLASSIFYING:
                continue
            own, naive = (
                total_loss([loss], [x], [real], [unit], Batch((), (y,))) for x in (out, constant)
            )
            excess += own - bar * naive
        rate = _FULL_RATE if state.schedule is None else state.schedule[0]
        pace = _LOSING * xp.minimum(rate / _FULL_RATE, 1)
        return pace * xp.where(excess < _MOST_EXCESS, excess, _MOST_EXCESS)

    def gradient(self, state: State, batch: Batch) -> tuple[Tensor, Tensor, Changes]:
        """The loss in training, its gradient as one vector, and what else changes."""
        import jax.numpy as jnp

        if not self.forward.layout.size:
            raise DalangError("this model has no parameters, so it has no gradient")
        params = self.forward.layout.split(state.weights)
        loss, grads, changes = self.layer_gradients(params, state, batch)
        # Merged with its neighbours, the join can take twenty times as long as the whole step.
        return loss, apart(jnp.concatenate, [part.ravel() for part in leaves(grads)]), changes

    def layer_gradients(
        self, params: list[Tree], state: State, batch: Batch
    ) -> tuple[Tensor, list[Tree], Changes]:
        """As `gradient`, with the gradient shaped like the parameters."""
        import jax

        counted = None if batch.shares is None else batch.shares > 0
        if (near := self.nearness(state, batch.inputs)) is not None:  # spare the layers' statistics
            counted = (near == 1) if counted is None else counted & (near == 1)
        mode, batch = training_mode(state)._replace(counted=counted), batch._replace(nearness=near)
        (loss, changes), grads = jax.value_and_grad(self.loss, has_aux=True)(
            params, state, mode, batch
        )
        parts = zip(self.forward.network.layers, changes["stats"], grads, strict=True)
        return loss, grads, changes | {"stats": tuple(stats_after_gradient(*x) for x in parts)}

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
        return list(leaves([skipped_params(*part) for part in parts]))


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
