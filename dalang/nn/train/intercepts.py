"""Getting the mean prediction right when a few huge targets make up much of the total.

Each such row jolts the weights, so where training happens to stop may be well off the mean. The
least-squares intercept mends that. The next `fit` takes it off, to go on where this one stopped.
"""

import numpy as np
from numpy.typing import NDArray

from dalang.nn.backend.arrays import Tensor
from dalang.nn.inputs.batches import row_weights
from dalang.nn.inputs.samples import Parts
from dalang.nn.model.model import Model
from dalang.nn.predict.predictor import Predictor
from dalang.nn.train import validation


class Intercepts:
    """For the targets among `far` whose loss is the squared error."""

    def __init__(
        self,
        model: Model,
        parts: Parts,
        far: list[int],
        weights: NDArray[np.float32] | None,
    ) -> None:
        ports = enumerate(model.outputs, len(model.inputs))
        chosen = [index for index, port in ports if index in far and port.loss == "mse"]
        chosen *= not model.network.keeps_units  # its target has no scale of its own to shift
        self._earlier = {index: now.offset for index in chosen if (now := model.running(index))}
        self._parts, self._weights = parts if chosen else None, weights

    def removed(self, model: Model) -> Model:
        for index, offset in self._earlier.items():
            model = _shifted(model, index, -offset)
        return model

    def added(self, model: Model, updates: int) -> Model:
        """An intercept moves no further than a weight could in so many updates."""
        if self._parts is None:
            return model
        each = [self._errors(model, part) for part in self._parts]
        for index, earlier in self._earlier.items():
            errors, weights = np.sum([sums[index] for sums in each], axis=0)
            scale = model.scales[index]
            assert scale and model.optimizer
            reach = model.optimizer.schedule.lr * updates * scale.std
            mean = np.clip(errors / weights, earlier - reach, earlier + reach)
            model = _shifted(model, index, mean)
        return model

    def _errors(self, model: Model, part: validation.Part) -> dict[int, list[NDArray[np.float64]]]:
        """For each target, the weighted sum of its errors, and the sum of those weights."""
        inputs, rows, targets, reals, near, given = validation.prepared(model, *part, self._weights)
        outputs, sums = Predictor(model, logits=True).outputs(model.state, inputs, rows), {}
        for index, earlier in self._earlier.items():
            place, scale = index - len(inputs), model.scales[index]
            assert scale
            errors = targets[place] - model.origins[index] - scale.restore(outputs[place])
            weights = np.ones(errors.shape).T * (1 if near is None else row_weights("mse", near))
            weights = weights if given is None else weights * given
            weights = (weights if (real := reals[place]) is None else weights * real.T).T
            sums[index] = [x.reshape(-1, earlier.size).sum(0) for x in (errors * weights, weights)]
        return sums


def _shifted(model: Model, index: int, by: Tensor) -> Model:
    scale, running, by = model.scales[index], model.running(index), by.astype(np.float32)
    assert scale and running
    scale = scale._replace(mean=scale.mean + by)
    running = running._replace(offset=running.offset + by)
    return model.with_scaling(index, model.origins[index], scale, running)
