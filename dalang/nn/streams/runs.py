"""Many one-sample updates in one compiled call. Each is the update that `learn_one` makes."""

import functools
import math
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dalang.nn import online, packing, runtime
from dalang.nn.kernels import WIDE_VECTORS
from dalang.nn.model import Model, State
from dalang.nn.prediction import in_own_units
from dalang.nn.runtime import Tensor
from dalang.nn.samples import Samples, origin_row, to_batch
from dalang.nn.step import Step
from dalang.nn.trees import Layout, join, map_leaves

Flat = NDArray[np.float64]
"""A sample a row: its inputs and then its targets, end to end, with labels as output indices."""

GROWTH = 2.0
"""An update is to blame for a loss above the ceiling only if it multiplied the loss by this."""
_SECONDS_A_CALL = 0.1  # then Python has its turn, for fresh weights and Ctrl-C
_MOST_VALUES_A_CALL = 1 << 20


def flat(parts: Sequence[NDArray[np.float64]], rows: slice = slice(None)) -> Flat:
    return np.concatenate([x[rows].reshape(-1, math.prod(x.shape[1:])) for x in parts], axis=1)


class Run(NamedTuple):
    losses: NDArray[np.float32]
    """Before each update that was made. A run stops short of an update that is unsound."""
    outputs: list[NDArray[np.float32]]
    """After each update, what the model gave for the row ahead, less the origins."""


class Runner:
    """Takes a model through samples that are shaped like its `first`."""

    def __init__(self, model: Model, first: Samples, most: int) -> None:
        self.model = model = online.ready_for(model, first)
        self._stepper, self._packed = online.packed_form(model)
        self._origin = origin_row(model, first.shapes)
        batch = to_batch(model, first)
        inputs = Layout(batch.inputs)
        self._program = _program(Step.of(model), self._stepper.layout, Layout(batch), inputs)
        self._input_size = inputs.size
        shape = (*([1 + model.replay.draws] if model.replay else []), self._origin.size)
        outputs = model.network.out_shapes([x.shape[1:] for x in first.inputs])
        values = math.prod(shape) + sum(math.prod(n or 1 for n in out) for out in outputs)
        # Calls are padded to one length, so that there is one program to compile.
        self._batches = runtime.empty_float32(
            (min(most, max(1, _MOST_VALUES_A_CALL // values)), *shape)
        )
        self.room = 1
        """The most rows that the next call may be given."""

    def learn(self, rows: Flat, *, ahead: Flat | None = None, ceiling: float | None = None) -> Run:
        """Learn each row in turn, and after each predict the inputs in that row of `ahead`.

        With a `ceiling`, an update that drives its own samples' loss above it is unsound too.
        """
        narrowed, replay = (rows - self._origin).astype(np.float32), self.model.replay
        if replay:
            replay.batches(narrowed, out=self._batches[: len(rows)])
        else:
            self._batches[: len(rows)] = narrowed
        inputs = None
        if ahead is not None:
            inputs = runtime.empty_float32((len(self._batches), self._input_size))
            inputs[: len(ahead)] = ahead - self._origin[: self._input_size]
            inputs[len(ahead) :] = 0
        limit = None if ceiling is None else np.float32(min(ceiling, 1e30))
        call = functools.partial(self._program, self._packed, self._batches, inputs, limit)
        started = time.perf_counter()
        packed, made, losses, outputs = call(np.int32(len(rows)))
        made = int(np.asarray(made))
        pace = min(made + 1, len(rows)) * _SECONDS_A_CALL / (time.perf_counter() - started)
        self.room = min(len(self._batches), math.ceil(pace))
        if made:
            if made < len(rows):  # cheaper than keeping the earlier state at every step
                packed = call(np.int32(made))[0]
            self._packed = packed.block_until_ready()  # or a prediction would wait for it
            replay = replay and replay.after(narrowed[:made])
            self.model = self._stepper.model(packed, self.model.steps + made, replay)
        return Run(np.asarray(losses)[:made], [np.asarray(out)[:made] for out in outputs])


@functools.lru_cache(maxsize=64)
def _program(
    step: Step, state_layout: Layout, batch_layout: Layout, input_layout: Layout
) -> Callable[..., Any]:
    runtime.start()
    import jax
    import jax.numpy as jnp

    def learn(state: State, row: Tensor, ceiling: Tensor | None) -> tuple[State, Tensor, Tensor]:
        state, batch = packing.with_sample(step, state, batch_layout, row)
        loss, gradient, stats = step.gradient(state, batch)
        new = step.update(state._replace(stats=stats), gradient)
        sound = jnp.isfinite(loss + (gradient[None] @ gradient)[0])
        if ceiling is not None:
            # With the same key, so that dropout drops the same units.
            after = step.gradient(state._replace(weights=new.weights), batch)[0]
            sound &= after <= jnp.maximum(GROWTH * abs(loss), ceiling)
            sound &= jnp.isfinite(new.weights).all()
        return new, loss.astype("float32"), sound

    def predict(state: State, row: Tensor) -> list[Tensor]:
        inputs = input_layout.split(row)
        outputs = zip(step.forward.predict(state, inputs), state.target_scales, strict=True)
        return [in_own_units(out, scale, None)[0] for out, scale in outputs]

    def run(
        packed: Tensor, rows: Tensor, ahead: Tensor | None, ceiling: Tensor | None, count: Tensor
    ) -> Any:
        def advance(carried: Any) -> Any:
            state, index, _, losses, outputs = carried
            state, loss, sound = learn(state, rows[index], ceiling)
            if ahead is not None:
                pairs = zip(outputs, predict(state, ahead[index]), strict=True)
                outputs = [every.at[index].set(out) for every, out in pairs]
            return state, index + sound, sound, losses.at[index].set(loss), outputs

        header, state = state_layout.split_bits(packed)
        blanks = [] if ahead is None else jax.eval_shape(predict, state, ahead[0])  # type: ignore[no-untyped-call]
        outputs = [jnp.zeros((len(rows), *out.shape), out.dtype) for out in blanks]
        state, made, _, losses, outputs = jax.lax.while_loop(
            lambda carried: (carried[1] < count) & carried[2],
            advance,
            (state, np.int32(0), np.True_, jnp.zeros(len(rows), "float32"), outputs),
        )
        bits = map_leaves(lambda part: part.ravel().view("int32"), (header, state))
        return join(jnp, bits), made, losses, outputs

    return jax.jit(run, compiler_options=WIDE_VECTORS)
