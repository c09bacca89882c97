"""A model's whole state as one vector, and the one-sample programs that work on it.

Every array that crosses into a compiled call costs about as much as a small step's arithmetic. So
the state goes in as one vector and the sample as another, and it stays packed between calls.
"""

import functools
import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from dalang.nn.backend import programs
from dalang.nn.backend.arrays import Tensor
from dalang.nn.backend.kernels import apart, platform, small_program, sum_of_squares
from dalang.nn.backend.trees import Layout, join, leaves, map_leaves
from dalang.nn.inputs.batches import Batch
from dalang.nn.inputs.codec import in_own_units
from dalang.nn.layers import Tree
from dalang.nn.layers.core.updates import gradient_to_check
from dalang.nn.model.forward import Forward
from dalang.nn.model.model import Model, State
from dalang.nn.model.work import device_for
from dalang.nn.train.step import Step

_CACHE_LINE = 16  # words; a vector that starts on one is quicker to read and write
_ROW_WEIGHT = 2.0**-63  # so weighted, only a value that the checks refuse has an infinite square


@dataclass(init=False, repr=False, unsafe_hash=True)
class Packing(Layout):
    """The layout of a packed state, and the device on which it lies."""

    home: Any

    def __init__(self, contents: Any, home: Any) -> None:
        super().__init__(contents, _CACHE_LINE)
        self.home = home

    def program(self, function: Callable[..., Any], *examples: Any) -> Callable[..., Any]:
        """Compile `function(packed, *others)`, for others like these examples."""
        return small_program(function, np.empty(self.size, np.int32), *examples, home=self.home)


def pack(model: Model) -> tuple[Packing, jax.Array]:
    """The vector, on the device. Its first word tells whether the step that made it was finite."""
    contents = (np.ones(1, np.int32), model.state)
    layout = Packing(contents, device_for(model, 1))
    packed = np.zeros(layout.size, np.int32)
    for slot, part in zip(layout.slots(), leaves(contents), strict=True):
        packed[slot.start : slot.stop] = part.ravel().view(np.int32)
    return layout, jax.device_put(packed, layout.home)


def sorted_layout(layout: Packing) -> Packing:
    """The same places, as a key that does not depend on the order of the state's dicts."""
    contents = layout.split_bits(np.empty(layout.size, np.int32))
    return Packing(jax.tree.map(np.asarray, contents), layout.home)


def soundness_reader(layout: Packing) -> Callable[[jax.Array], Any]:
    """A function that gives a packed vector's first word, in a sequence."""
    # On the CPU it is read where it lies; wrapping it for NumPy takes a microsecond longer.
    if layout.home or platform() == "cpu":
        return struct.Struct("i").unpack_from
    return lambda packed: np.asarray(packed[:1])


def unpack(layout: Layout, packed: Tensor) -> State:
    state: State = layout.split_bits(packed)[1]
    return state


def repacked(layout: Layout, sound: jax.Array, state: State) -> jax.Array:
    """`pack`, inside a program."""
    # Each part is written straight into its place, which saves the copy that joining makes.
    # Unless the zeros are kept apart, XLA turns the first write into a slower padding.
    result: jax.Array = apart(lambda: jnp.zeros(layout.size, "int32"))
    for slot, part in zip(layout.slots(), leaves((sound, state)), strict=True):
        result = jax.lax.dynamic_update_slice(result, part.ravel().view("int32"), (slot.start,))
    return result


def with_sample(step: Step, state: State, layout: Layout, row: jax.Array) -> tuple[State, Batch]:
    """The state once it has seen a sample, and the batch: that row, and any replayed below it."""
    if row.ndim == 1:
        batch = sample = layout.split(row)
    else:
        batch = map_leaves(lambda part: part[:, 0], jax.vmap(layout.split)(row))
        sample = layout.split(row[0])
    batch = batch._replace(was_near=step.bounds.was_near(state))
    return step.bounds.observing(state, sample), batch


@programs.shared
def learner(
    step: Step, state_layout: Packing, batch_layout: Layout, draws: int
) -> Callable[..., Any]:
    learn = staged(step, state_layout, batch_layout)
    row_shape = (1 + draws, batch_layout.size) if draws else (batch_layout.size,)
    return state_layout.program(
        lambda *vectors: learn(*vectors)[0],
        np.empty(row_shape, np.float32),
    )


def staged(step: Step, state_layout: Layout, batch_layout: Layout) -> Callable[..., Any]:
    """A Step on packed vectors. Its stages are kept apart: XLA merges them into slower loops."""
    layout, layers = step.forward.layout, step.forward.network.layers

    def slice_weights(packed: jax.Array) -> list[Tensor]:
        weights = unpack(state_layout, packed).weights
        return [weights[slot.start : slot.stop] for slot in layout.slots()]

    def measure(params: list[Tree], packed: jax.Array, row: jax.Array) -> tuple[Any, ...]:
        state, batch = with_sample(step, unpack(state_layout, packed), batch_layout, row)
        loss, grads, changes = step.layer_gradients(params, state, batch)
        scales = {"input_scales": state.input_scales, "target_scales": state.target_scales}
        return loss, grads, changes | scales

    def is_sound(loss: jax.Array, grads: list[Tree], row: jax.Array) -> jax.Array:
        # A sum of squares is finite only if every term is, and it is the quickest such test.
        terms = [part.ravel() for part in leaves((grads, row * _ROW_WEIGHT))]
        return jnp.isfinite(loss + sum_of_squares(terms)).astype("int32")

    def update(
        packed: jax.Array, checked: Any, gradient: jax.Array, changes: dict[str, Any]
    ) -> jax.Array:
        state = unpack(state_layout, packed)._replace(**changes)
        return repacked(state_layout, is_sound(*checked), step.update(state, gradient))

    def learn(packed: jax.Array, row: jax.Array) -> tuple[jax.Array, jax.Array]:
        params = layout.arrange(apart(slice_weights, packed))
        loss, grads, changes = apart(measure, params, packed, row)
        checked = (loss, list(map(gradient_to_check, layers, grads)), row)
        gradient = apart(functools.partial(join, jnp), [part.ravel() for part in leaves(grads)])
        return apart(update, packed, checked, gradient, changes), loss

    return learn


def predicting(forward: Forward, state_layout: Layout, input_layout: Layout) -> Callable[..., Any]:
    def predict(packed: jax.Array, row: jax.Array) -> list[jax.Array]:
        state = unpack(state_layout, packed)
        outputs = forward.predict(state, input_layout.split(row).inputs)
        return list(map(in_own_units, outputs, state.target_scales, [None] * len(outputs)))

    return predict


@programs.shared
def predictor(forward: Forward, state_layout: Packing, input_layout: Layout) -> Callable[..., Any]:
    return state_layout.program(
        predicting(forward, state_layout, input_layout),
        np.empty(input_layout.size, np.float32),
    )
