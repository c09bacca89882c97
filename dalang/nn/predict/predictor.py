"""A network's outputs for any number of rows, their loss, and the cause of any NaN among them."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.nn.backend import runtime
from dalang.nn.backend.trees import map_leaves
from dalang.nn.inputs.batches import Batch, each_loss
from dalang.nn.inputs.codec import less_origin, to_batch
from dalang.nn.inputs.samples import Arrays, Data, Samples, read_inputs
from dalang.nn.model.advice import on_large_values
from dalang.nn.model.forward import Forward
from dalang.nn.model.model import Model, State
from dalang.nn.predict.jobs import Job


class Predictor:
    """Runs a model's network on any of its states.

    With `logits`, outputs are as a loss takes them, still standardised. Without, they are what the
    last layer gives, in the targets' own units.
    """

    def __init__(self, model: Model, *, logits: bool) -> None:
        runtime.start()  # it raises in a forked child
        self._model, self._logits = model, logits

    def job(self, inputs: Arrays, rows: NDArray[np.intp] | None = None) -> Job:
        shapes, count = Samples(inputs).shapes, len(inputs[0] if rows is None else rows)
        return Job(self._model, shapes, count, logits=self._logits, chosen=rows is not None)

    def outputs(
        self, state: State, inputs: Arrays, rows: NDArray[np.intp] | None = None
    ) -> list[NDArray[np.float64]]:
        """The outputs for all the rows, or for the chosen ones."""
        return self.job(inputs, rows).run(self._model, state, inputs, rows)

    def sound_outputs(
        self, state: State, inputs: Arrays, unscanned: Data | None = None, job: Job | None = None
    ) -> list[NDArray[np.float64]]:
        """As `outputs`, but NaN is an error: it would pass for a number, or for the first label.

        If the inputs were read with no `scan`, `unscanned` is what they were read from.
        """
        scanned: list[bool] = []

        def on_nan() -> None:
            if unscanned is not None and not scanned:
                read_inputs(self._model, unscanned)  # it names the first bad value
            scanned.append(True)

        job = job or self.job(inputs)
        outputs = job.run(self._model, state, inputs, None, on_nan)
        if not scanned or (row := _first_with_nan(outputs)) is None:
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
        losses = [port.loss for port in ports]
        return list(map(float, each_loss(losses, outputs, reals, state.target_scales, batch)))


def _first_with_nan(outputs: Sequence[NDArray[np.float64]]) -> int | None:
    spoiled = [out.reshape(len(out), -1) for out in outputs if np.isnan(out.max())]
    return min((int(np.isnan(out.max(axis=1)).argmax()) for out in spoiled), default=None)
