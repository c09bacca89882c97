"""Many one-sample updates in one compiled call. Each is the update that `learn_one` makes."""

import functools
import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from dalang.nn.backend import programs, runtime
from dalang.nn.backend.arrays import Tensor
from dalang.nn.backend.kernels import apart, sum_of_squares
from dalang.nn.backend.trees import Layout
from dalang.nn.inputs import padding
from dalang.nn.inputs.codec import Codec, Flat
from dalang.nn.inputs.samples import Samples, awaits
from dalang.nn.layers.core import marker
from dalang.nn.model.model import Model
from dalang.nn.online import one_sample, packing
from dalang.nn.scale import rescaling
from dalang.nn.train.step import Step

_SECONDS_A_CALL = 0.1  # then Python has its turn, for fresh weights and Ctrl-C
_MOST_ROWS_A_CALL, _MOST_VALUES_A_CALL = 512, 1 << 19


class Run(NamedTuple):
    losses: NDArray[np.float32]
    """Before each update that was made. A run stops short of an update that is unsound."""
    outputs: list[NDArray[np.float32]]
    """After each update, what the model gave for the row ahead, less the origins."""
    unusual: int
    """How many of the samples lay far from the usual, if it is protected."""


class Runner:
    """Takes a model through samples that are shaped like its `first`."""

    def __init__(
        self, model: Model, first: Samples, *, predicts: bool = False, protected: bool = False
    ) -> None:
        self.model = model = one_sample.ready_for(model, first, protected=protected)
        self._due = False
        self._stepper = one_sample.stepper_of(model)
        padded = padding.padded(model, first.shapes, learning=True)
        inputs = first.shapes[: len(first.inputs)]
        self._codec, self._input_codec = Codec(padded, first.shapes), Codec(padded, inputs)
        self._trimmed = padding.trimming(lambda outputs: outputs, padded, inputs)
        shape = (*([1 + model.replay.draws] if model.replay else []), self._codec.layout.size)
        outputs = model.network.out_shapes(padded.network.lengthened(inputs))
        values = math.prod(shape) + sum(math.prod(n or 1 for n in out) for out in outputs)
        # Calls are padded to one length, so that there is one program to compile.
        shape = (min(_MOST_ROWS_A_CALL, max(1, _MOST_VALUES_A_CALL // values)), *shape)
        layouts = (self._stepper.layout, self._codec.layout, self._input_codec.layout)
        self._program = _program(Step.of(padded, protected=protected), layouts, shape, predicts)
        self._batches = runtime.empty_float32(shape)
        self._ahead = runtime.empty_float32((shape[0], layouts[2].size * predicts))
        starts = np.cumsum([0, *map(math.prod, first.shapes)])
        self._awaited = [
            starts[i] for i, x in enumerate(first.inputs) if x.size and awaits(model, i)
        ]
        self.room = 1
        """The most rows that the next call may be given."""

    def takes(self, rows: Flat) -> int:
        """How many of these rows come before the scaling may start or move, in a new Runner."""
        if self._due:
            return 0
        if self.model.scaling != "off":
            rows = rows[: 1 + rescaling.updates_to_look(self.model.steps + 1)]
        if not self._awaited:
            return len(rows)
        starting = marker.is_real(rows[:, self._awaited]).any(axis=1)
        return int(starting.argmax()) if starting.any() else len(rows)

    def learn(self, rows: Flat, *, ahead: Flat | None = None) -> Run:
        """Learn each row in turn. If it `predicts`, each update is followed by a row of `ahead`."""
        narrowed, replay = self._codec.encode(rows), self.model.replay
        if replay:
            replay.batches(narrowed, out=self._batches[: len(rows)])
        else:
            self._batches[: len(rows)] = narrowed
        if ahead is not None:
            self._ahead[: len(ahead)] = self._input_codec.encode(ahead)
            self._ahead[len(ahead) : len(rows)] = 0
        call = functools.partial(self._program, self.model.cache.packed, self._batches, self._ahead)
        started = time.perf_counter()
        packed, counts, losses, outputs = call(np.int32(len(rows)))
        made, unusual, unsettled = np.asarray(counts).tolist()
        pace = min(made + 1, len(rows)) * _SECONDS_A_CALL / (time.perf_counter() - started)
        self.room = min(len(self._batches), math.ceil(pace))
        if made:
            if made < len(rows):  # cheaper than keeping the earlier state at every step
                packed = call(np.int32(made))[0]
            packed.block_until_ready()  # or a prediction would wait for it
            replay = replay and replay.after(narrowed[:made])
            steps = self.model.steps + made
            self.model = self._stepper.model(packed, steps, replay)
            self._due = unsettled and not rescaling.updates_to_look(steps)
        outputs = outputs and self._trimmed(outputs)
        losses, *outputs = (np.asarray(each)[:made] for each in (losses, *outputs))
        return Run(losses, outputs, unusual)


@programs.shared
def _program(
    step: Step,
    layouts: tuple[packing.Packing, Layout, Layout],
    shape: tuple[int, ...],
    predicts: bool,
) -> Callable[..., Any]:
    """`layouts` are those of the state, a sample and its inputs; `shape` is that of the batches."""
    state_layout, batch_layout, input_layout = layouts
    learn = packing.staged(step, state_layout, batch_layout)
    predict = packing.predicting(step.forward, state_layout, input_layout)

    def at(every: jax.Array, index: jax.Array) -> Any:
        return jax.lax.dynamic_index_in_dim(every, index, 0, False, allow_negative_indices=False)

    def put(every: jax.Array, part: jax.Array, index: jax.Array) -> jax.Array:
        return jax.lax.dynamic_update_slice_in_dim(
            every, part, index, 0, allow_negative_indices=False
        )

    def inspect(before: jax.Array, after: jax.Array, row: jax.Array) -> tuple[Tensor, Tensor]:
        """Whether the new weights are finite, and whether the sample was unusual."""
        state, new = (packing.unpack(state_layout, x) for x in (before, after))
        sample = batch_layout.split(row if row.ndim == 1 else row[0])
        return jnp.isfinite(sum_of_squares([new.weights])), step.bounds.is_unusual(state, sample)

    def run(packed: jax.Array, rows: jax.Array, ahead: jax.Array, count: jax.Array) -> Any:
        def advance(carried: Any) -> Any:
            before, index, _, unusual, losses, outputs = carried
            row = at(rows, index)
            after, loss = learn(before, row)
            sound = after[0] > 0
            if step.protected:
                finite, far = apart(inspect, before, after, row)
                sound, unusual = sound & finite, unusual + (sound & finite & far)
                loss = jnp.where(far, jnp.inf, loss)  # its step was short, but it tells of drift
            if predicts:
                pairs = zip(outputs, apart(predict, after, at(ahead, index)), strict=True)
                outputs = [put(every, out, index) for every, out in pairs]
            return after, index + sound, sound, unusual, put(losses, loss[None], index), outputs

        blanks = jax.eval_shape(predict, packed, ahead[0]) if predicts else []
        outputs = [jnp.zeros((len(rows), *out.shape[1:]), out.dtype) for out in blanks]
        packed, made, _, unusual, losses, outputs = jax.lax.while_loop(
            lambda carried: (carried[1] < count) & carried[2],
            advance,
            (packed, np.int32(0), np.True_, np.int32(0), jnp.zeros(len(rows), "float32"), outputs),
        )
        unsettled = rescaling.is_unsettled(packing.unpack(state_layout, packed))
        return packed, jnp.array([made, unusual, unsettled], "int32"), losses, outputs

    return state_layout.program(
        run,
        np.empty(shape, np.float32),
        np.empty((shape[0], input_layout.size * predicts), np.float32),
        np.int32(0),
    )
