"""Getting the mean prediction right when a few huge targets make up much of the total.

Each such row jolts the weights, so where training happens to stop may be well off the mean. The
least-squares intercept mends that. The next `fit` takes it off, to go on where this one stopped.
"""

import numpy as np
from numpy.typing import NDArray

from dalang.base.splits import Rows
from dalang.nn.backend.arrays import Tensor
from dalang.nn.inputs.batches import row_weights
from dalang.nn.inputs.samples import Samples
from dalang.nn.model.model import Model
from dalang.nn.predict.predictor import Predictor
from dalang.nn.train import validation


class Intercepts:
    """For the targets among `far` whose loss is the squared error."""

    def __init__(
        self,
        model: Model,
        samples: Samples,
        rows: Rows,
        far: list[int],
        weights: NDArray[np.float32] | None,
    ) -> None:
        ports = enumerate(model.outputs, len(model.inputs))
        chosen = [index for index, port in ports if index in far and port.loss == "mse"]
        chosen *= not model.network.keeps_units  # its target has no scale of its own to shift
        self._earlier = {index: now.offset for index in chosen if (now := model.running(index))}
        self._rows = validation.prepared(model, samples, rows, weights) if chosen else None

    def removed(self, model: Model) -> Model:
        for index, offset in self._earlier.items():
            model = _shifted(model, index, -offset)
        return model

    def added(self, model: Model, updates: int) -> Model:
        """An intercept moves no further than a weight could in so many updates."""
        if self._rows is None:
            return model
        inputs, rows, targets, reals, near, given = self._rows
        outputs = Predictor(model, logits=True).outputs(model.state, inputs, rows)
        for index, earlier in self._earlier.items():
            place, scale = index - len(inputs), model.scales[index]
            assert scale and model.optimizer
            errors = targets[place] - model.origins[index] - scale.restore(outputs[place])
            weights = np.ones(errors.shape).T * (1 if near is None else row_weights("mse", near))
            weights = weights if given is None else weights * given
            weights = (weights if (real := reals[place]) is None else weights * real.T).T
            mean = np.average(
                errors.reshape(-1, earlier.size), 0, weights.reshape(-1, earlier.size)
            )
            reach = model.optimizer.schedule.lr * updates * scale.std
            model = _shifted(model, index, np.clip(mean, earlier - reach, earlier + reach))
        return model


def _shifted(model: Model, index: int, by: Tensor) -> Model:
    scale, running, by = model.scales[index], model.running(index), by.astype(np.float32)
    assert scale and running
    scale = scale._replace(mean=scale.mean + by)
    running = running._replace(offset=running.offset + by)
    return model.with_scaling(index, model.origins[index], scale, running)
