"""Running a network on any number of rows, in chunks."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from dalang.base.cores import on_all_cores
from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.nn.backend import programs, runtime
from dalang.nn.backend.kernels import UNSPLIT_LOOPS, compiler_options
from dalang.nn.backend.trees import map_leaves
from dalang.nn.inputs import padding
from dalang.nn.inputs.batches import Batch, each_loss
from dalang.nn.inputs.codec import less_origin, to_batch
from dalang.nn.inputs.samples import Arrays, Samples
from dalang.nn.model.advice import on_large_values
from dalang.nn.model.forward import Forward
from dalang.nn.model.model import Model, State, bare_state

_CHUNK_VALUES = 1 << 20  # in all the layers together, for one compiled call
WORTH_PLACING = 1 << 19  # weights that the calls would otherwise each copy to the device
_CALL_VALUES = 1 << 17  # that take as long to work out as a call takes to make
_MOST_ROWS = 1 << 14
_FEWEST_ROWS = 64  # but for a single row; each size is one more program to compile


class Predictor:
    """Runs a model's network on any of its states, a chunk of rows at a time."""

    def __init__(self, model: Model, *, logits: bool) -> None:
        runtime.start()  # it raises in a forked child
        self._model, self._logits = model, logits

    def sound_outputs(self, state: State, inputs: Arrays) -> list[NDArray[np.float64]]:
        """As `outputs`, but NaN is an error: it would pass for a number, or for the first label."""
        outputs = self.outputs(state, inputs)
        if (row := _first_with_nan(outputs)) is None:
            return outputs
        where = f"row {row} of X" if len(inputs[0]) > 1 else "this sample"
        self.check_indices(state, inputs)
        raise DalangError(
            f"the model's output is NaN for {where}",
            "look in its own functions for a log, sqrt or division that has no value there"
            if self._model.network.may_give_nan
            else f"its values overflow 32 bits inside the layers; {on_large_values(self._model)}",
        )

    def check_indices(self, state: State, inputs: Arrays) -> None:
        """Raise if a layer works out an index that is out of range, for any of these rows."""
        computes = self._model.network.computes_indices
        if not computes or (row := _first_with_nan(self.outputs(state, inputs))) is None:
            return
        # Uncompiled, the layers see that row's values, so that they can object to them.
        given = to_batch(self._model, Samples(inputs), rows=slice(row, row + 1)).inputs
        try:
            with jax.disable_jit():
                forward = Forward.of(self._model, logits=self._logits)
                forward.predict(*map_leaves(jnp.asarray, (state, given)))
        except DalangError as error:
            where = f" for row {row}" if len(inputs[0]) > 1 else ""
            raise DalangError(error.message + where, error.hint) from None

    def outputs(
        self, state: State, inputs: Arrays, rows: NDArray[np.intp] | None = None
    ) -> list[NDArray[np.float64]]:
        """The outputs for all the rows, or for the chosen ones, still standardised."""
        network, count = self._model.network, len(inputs[0] if rows is None else rows)
        shapes, results = network.shapes([x.shape[1:] for x in inputs]), []
        for index in network.outputs:
            check_fits(shape := (count, *(size or 1 for size in shapes[index])), "the prediction")
            results.append(np.empty(shape))
        model, program, size = self.chunking(samples := Samples(inputs), count)
        state, starts = for_predicting(state), range(0, count, size)
        if (len(starts) - 1) * state.weights.size > WORTH_PLACING:
            state = jax.device_put(state)

        def run(start: int) -> None:
            part = slice(start, min(start + size, count))
            chunk = to_batch(model, samples, size, part if rows is None else rows[part])
            for result, out in zip(results, program(state, chunk.inputs), strict=True):
                result[part] = np.asarray(out)[: part.stop - start]

        on_all_cores(run, starts)  # the first traces a script's own functions, on its own thread
        return results

    def chunking(self, samples: Samples, count: int) -> tuple[Model, Callable[..., Any], int]:
        """For so many such samples: the model as it is padded, its program, and a chunk's rows."""
        network, shapes = self._model.network, samples.shapes
        held = sum(map(math.prod, shapes)) + network.values_held(shapes)
        model = padding.padded(self._model, shapes, count)
        program = padding.trimming(_program(Forward.of(model, logits=self._logits)), model, shapes)
        return model, program, _cheapest_size(count, held, model.layout.size)

    def losses(
        self,
        state: State,
        targets: Arrays,
        outputs: Sequence[NDArray[np.float64]],
        reals: Sequence[NDArray[np.bool_] | None],
        class_weights: NDArray[np.float32] | None = None,
        nearness: NDArray[np.float32] | None = None,
        weights: NDArray[np.float32] | None = None,
    ) -> list[float]:
        """Each output's loss for these targets, in 64 bits."""
        ports = self._model.outputs
        targets = tuple(map(less_origin, targets, [port.origin for port in ports]))
        batch = Batch((), targets, None, class_weights, nearness, weights=weights)
        outputs = list(map(np.asfortranarray, outputs))  # NumPy is slow along a short row
        losses = [port.loss for port in ports]
        return list(map(float, each_loss(losses, outputs, reals, state.target_scales, batch)))


def for_predicting(state: State) -> State:
    return bare_state(state.stats, state.input_scales, state.weights)


def _first_with_nan(outputs: Sequence[NDArray[np.float64]]) -> int | None:
    spoiled = [out.reshape(len(out), -1) for out in outputs if np.isnan(out.max())]
    return min((int(np.isnan(out.max(axis=1)).argmax()) for out in spoiled), default=None)


@functools.lru_cache(maxsize=64)
def _cheapest_size(count: int, values_per_row: int, weights: int) -> int:
    """The power of two that wastes least on padding, and on calls that each read the weights."""
    most = min(_MOST_ROWS, 1 << max(0, (_CHUNK_VALUES // values_per_row).bit_length() - 1))
    sizes = [most >> halvings for halvings in range(max(1, (most // _FEWEST_ROWS).bit_length()))]

    def cost(size: int) -> int:
        return math.ceil(count / size) * (size * values_per_row + weights + _CALL_VALUES)

    return 1 if count == 1 else min(sizes, key=cost)


@programs.shared
def _program(forward: Forward) -> Callable[..., Any]:
    options = compiler_options(UNSPLIT_LOOPS)  # each core has a chunk
    return runtime.jit(forward.predict, compiler_options=options)
