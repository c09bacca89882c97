"""A model's whole state as one vector, and the one-sample programs that work on it.

Every array that crosses into a compiled call costs about as much as a small step's arithmetic. So
the state goes in as one vector and the sample as another, and it stays packed between calls.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from dalang.nn import runtime
from dalang.nn.kernels import Kernel, small_program
from dalang.nn.layers import Tree
from dalang.nn.model import State
from dalang.nn.prediction import in_own_units
from dalang.nn.runtime import Tensor
from dalang.nn.samples import LARGEST
from dalang.nn.step import Forward, Step
from dalang.nn.trees import Layout, join_bits, leaves


def pack(state: State) -> tuple[Layout, Tensor]:
    """The vector, on the device. Its first word tells whether the step that made it was finite."""
    runtime.start()
    import jax

    contents = (np.array(1, np.int32), state)
    return Layout(contents), jax.device_put(join_bits(contents))


def unpack(layout: Layout, packed: Tensor) -> State:
    state: State = layout.split_bits(packed)[1]
    return state


@functools.lru_cache(maxsize=64)
def learner(step: Step, state_layout: Layout, batch_layout: Layout) -> Callable[..., Any]:
    """A Step on packed vectors. Its stages are kept apart: XLA merges them into slower loops."""
    import jax
    import jax.numpy as jnp

    def measure(packed: Tensor, row: Tensor) -> tuple[Tensor, list[Tree], dict[str, Any]]:
        batch = batch_layout.split(row)
        state = step.observing(unpack(state_layout, packed), batch)
        loss, grads, stats = step.layer_gradients(state, batch)
        layers = step.forward.network.layers
        telltales = [layer.telltales(part) for layer, part in zip(layers, grads, strict=True)]
        sound = jnp.isfinite(loss + sum((x * x).sum() for x in leaves(telltales)))
        sound &= (abs(row) < LARGEST).all()
        scales = {"input_scales": state.input_scales, "target_scales": state.target_scales}
        return sound.astype("int32"), grads, {"stats": stats, **scales}

    def update(packed: Tensor, sound: Tensor, gradient: Tensor, changes: dict[str, Any]) -> Tensor:
        state = unpack(state_layout, packed)._replace(**changes)
        # Each part is written straight into its place, which saves the copy that joining makes.
        result, start = jnp.zeros_like(packed), 0
        for part in leaves((sound, step.update(state, gradient))):
            result = jax.lax.dynamic_update_slice(result, part.ravel().view("int32"), (start,))
            start += part.size
        return result

    def learn(kernel: Kernel, packed: Tensor, row: Tensor) -> Tensor:
        sound, grads, changes = kernel(measure, packed, row)
        gradient = kernel(jnp.concatenate, [part.ravel() for part in leaves(grads)])
        return kernel(update, packed, sound, gradient, changes)

    return small_program(
        learn, np.empty(state_layout.size, np.int32), np.empty(batch_layout.size, np.float32)
    )


@functools.lru_cache(maxsize=64)
def predictor(forward: Forward, state_layout: Layout, input_layout: Layout) -> Callable[..., Any]:
    def predict(packed: Tensor, row: Tensor) -> list[Tensor]:
        state = unpack(state_layout, packed)
        outputs = forward.predict(state, input_layout.split(row))
        return list(map(in_own_units, outputs, state.target_scales, [None] * len(outputs)))

    return small_program(
        lambda kernel, *vectors: kernel(predict, *vectors),
        np.empty(state_layout.size, np.int32),
        np.empty(input_layout.size, np.float32),
    )
