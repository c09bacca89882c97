"""Running a network on any number of rows, in chunks."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dalang.base.cores import on_all_cores
from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.nn.backend import programs, runtime
from dalang.nn.backend.kernels import UNSPLIT_LOOPS, compiler_options
from dalang.nn.backend.runtime import Tensor
from dalang.nn.backend.trees import map_leaves
from dalang.nn.inputs import padding
from dalang.nn.inputs.batches import Batch, total_loss
from dalang.nn.inputs.faults import LARGEST
from dalang.nn.inputs.samples import Arrays, Samples, narrow
from dalang.nn.layers import Shape
from dalang.nn.layers.core.marker import ABSENT
from dalang.nn.layers.core.wiring import values_held
from dalang.nn.model.model import Model, State
from dalang.nn.model.replay import Shapes
from dalang.nn.train.step import Forward

_CHUNK_VALUES = 1 << 20  # in all the layers together, for one compiled call
_LOSS_VALUES = 1 << 15  # outputs whose loss is worked out at once, inside the processor's cache
_WORTH_PLACING = 1 << 19  # weights that the calls would otherwise each copy to the device
_CALL_VALUES = 1 << 17  # that take as long to work out as a call takes to make
_MOST_ROWS = 1 << 14
_FEWEST_ROWS = 64  # but for a single row; each size is one more program to compile


class Predictor:
    """Runs a model's network on any of its states, a chunk of rows at a time."""

    def __init__(self, model: Model, *, logits: bool) -> None:
        runtime.start()
        self._model, self._logits = model, logits

    def sound_outputs(self, state: State, inputs: Arrays) -> list[NDArray[np.float64]]:
        """As `outputs`, but NaN is an error: it would pass for a number, or for the first label."""
        outputs = self.outputs(state, inputs)
        if (row := _first_with_nan(outputs)) is None:
            return outputs
        where = f"row {row} of X" if len(inputs[0]) > 1 else "this sample"
        if self._model.network.computes_indices:
            self._run_uncompiled(state, inputs, row)
        raise DalangError(
            f"the model's output is NaN for {where}",
            "look in its own functions for a log, sqrt or division that has no value there"
            if self._model.network.may_give_nan
            else "its values overflow 32 bits inside the layers; build the model with scale = true",
        )

    def check_indices(self, state: State, inputs: Arrays) -> None:
        """Raise if a layer works out an index that is out of range, for any of these rows."""
        if (row := _first_with_nan(self.outputs(state, inputs))) is not None:
            self._run_uncompiled(state, inputs, row)

    def _run_uncompiled(self, state: State, inputs: Arrays, row: int) -> None:
        """Let the layers see one row's values, so that they can object to them."""
        import jax

        parts = zip(inputs, self._model.inputs, strict=True)
        given = [narrow(x[row : row + 1], port.origin) for x, port in parts]
        try:
            with jax.disable_jit():
                forward = Forward.of(self._model, logits=self._logits)
                forward.predict(*map_leaves(jax.numpy.asarray, (state, given)))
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
        size = self._chunk_size(count, shapes)
        program, steps = self._program(Samples(inputs).shapes, count)
        starts = range(0, count, size)
        worth_placing = (len(starts) - 1) * state.weights.size > _WORTH_PLACING
        state = placed(state) if worth_placing else _for_predicting(state)

        def run(start: int) -> None:
            stop = min(start + size, count)
            part, chosen = (slice(start, stop), None) if rows is None else (..., rows[start:stop])
            parts = zip(inputs, self._model.inputs, steps, strict=False)
            chunk = [narrow(x[part], port.origin, size, chosen, n) for x, port, n in parts]
            for result, out in zip(results, program(state, chunk), strict=True):
                result[start:stop] = np.asarray(out)[: stop - start]

        on_all_cores(run, starts)  # the first traces a script's own functions, on its own thread
        return results

    def _program(self, shapes: Shapes, count: int) -> tuple[Callable[..., Any], Sequence[int]]:
        """The program for so many samples, and to how many steps each input must be padded."""
        model = padding.padded(self._model, shapes, count)
        program = _program(Forward.of(model, logits=self._logits))
        return padding.trimming(program, model, shapes), model.network.padded_steps

    def _chunk_size(self, count: int, shapes: Sequence[Shape]) -> int:
        model = self._model
        narrowed = sum(math.prod(n or 1 for n in shape) for shape in shapes[: len(model.inputs)])
        held = narrowed + values_held(model.network.nodes, shapes)
        return _cheapest_size(count, held, model.layout.size)

    def for_few_rows(
        self, shape: tuple[int, ...], state: Callable[[], State]
    ) -> Callable[[Tensor], Any] | None:
        """`outputs` for a model of one input, and data that has this shape as a batch.

        It gives no outputs at all if a value needs the full checks. `state` gives it `placed`.
        """
        network, count = self._model.network, shape[0]
        size = self._chunk_size(count, network.shapes([shape[1:]]))
        program, (steps, *_) = self._program((shape[1:],), count)
        origin, filler = self._model.inputs[0].origin, None
        if steps:
            filler = np.full((size, steps - shape[1], *shape[2:]), ABSENT, np.float32)
        doubtful = network.may_give_nan or count > 1  # a lone row has no time for it

        def outputs(rows: Tensor) -> list[NDArray[np.float64]]:
            x = np.zeros((size, *shape[1:]), np.float32)
            x[:count] = rows.reshape(shape) if origin is None else rows.reshape(shape) - origin
            if not np.vdot(x, x) < LARGEST:
                return []
            x = x if filler is None else np.concatenate([x, filler], axis=1)
            found = [np.asarray(out)[:count].astype(float) for out in program(state(), [x])]
            return [] if doubtful and any(math.isnan(y.max()) for y in found) else found

        # A large model's copy is kept only for lone rows, which it makes many times faster.
        small = count <= size and self._model.layout.size <= _WORTH_PLACING
        return outputs if small or count == 1 else None

    def loss(
        self,
        state: State,
        targets: Arrays,
        outputs: Sequence[Tensor],
        reals: Sequence[Tensor | None],
        class_weights: Tensor | None = None,
        nearness: Tensor | None = None,
    ) -> float:
        """The loss of outputs for these targets, in 64 bits."""
        ports = self._model.outputs
        targets = tuple(
            y if port.origin is None else y - port.origin
            for y, port in zip(targets, ports, strict=True)
        )
        losses, count = [port.loss for port in ports], len(outputs[0])

        def weighted(rows: slice) -> float:
            own, near = map_leaves(lambda x: x[rows], (targets, nearness))
            batch = Batch((), own, class_weights=class_weights, nearness=near)
            # NumPy is slow along a short row.
            part = [np.asfortranarray(out[rows]) for out in outputs]
            mean = total_loss(losses, part, reals, state.target_scales, batch)
            return float(mean) * (len(part[0]) / count)

        if any(map(callable, losses)) or any(real is not None for real in reals):
            return weighted(slice(None))  # it is no plain mean over the rows
        size = max(1, _LOSS_VALUES // sum(out[0].size for out in outputs))
        return sum(on_all_cores(weighted, [slice(at, at + size) for at in range(0, count, size)]))


def placed(state: State) -> State:
    """What predicting reads, copied to the device."""
    import jax

    on_device: State = jax.device_put(_for_predicting(state))
    return on_device


def _for_predicting(state: State) -> State:
    """Without the parts that only training reads, since each array adds to the cost of a call."""
    return State(state.weights, state.stats, state.input_scales, (), None)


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
