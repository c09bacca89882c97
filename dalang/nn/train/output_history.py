"""Each output's own loss, epoch by epoch, for a model that has several."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from dalang.nn.model.model import Model, State


class OutputHistory:
    """The Step adds each batch to `State.tally`, which is read and emptied when an epoch ends."""

    def __init__(self, model: Model) -> None:
        count = len(model.outputs)
        self.blank = np.zeros((2, count), np.float32) if count > 1 else None
        self._epochs = list(history_of(model)) if count > 1 else []
        self._earlier = len(self._epochs)

    def after_epoch(self, state: State) -> State:
        if state.tally is None:
            return state
        sums, counts = np.asarray(state.tally, float)
        self._epochs.append(epoch := np.full((2, len(sums)), np.nan))
        np.divide(sums, counts, out=epoch[0], where=counts > 0)
        return state._replace(tally=self.blank)

    def validated(self, each: Sequence[float], counts: NDArray[np.intp]) -> None:
        """Note the latest epoch's validation losses, each of so many rows or steps."""
        if len(self._epochs) > self._earlier:
            self._epochs[-1][1] = np.where(counts, each, np.nan)

    def added(self, model: Model) -> Model:
        if self.blank is None:
            return model
        whole = np.reshape(self._epochs, (-1, *self.blank.shape))
        model = replace(model.with_state(tally=None), output_history=whole)
        return replace(model, output_history=history_of(model))


def history_of(model: Model) -> NDArray[np.float64]:
    """`Model.output_history`, with a row for each epoch. What was never measured is NaN."""
    loss, val = model.history.loss, model.history.val
    whole = np.full((len(loss), 2, len(model.outputs)), np.nan)
    if len(model.outputs) == 1:
        whole[:, 0, 0], whole[: len(val), 1, 0] = loss, val
    elif model.output_history is not None:
        whole[: len(model.output_history)] = model.output_history[: len(loss)]
    return whole
