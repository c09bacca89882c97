"""Using a model that has a code: encoding, decoding, and measuring what is lost on the way."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.wording import counted, sizes
from dalang.nn.inputs.samples import Data, read_inputs
from dalang.nn.model.halves import halves, require_code
from dalang.nn.model.model import Model
from dalang.nn.predict.prediction import predict

Values = NDArray[np.float64]

_UNSEEN_DEVIATIONS = 1000.0  # what it counts as when a channel that never varied does


def encode(model: Model, X: Data) -> Values:
    (batch,) = read_inputs(require_code(model), X)
    return _as_given(predict(halves(model)[0], batch), X, batch)


def decode(model: Model, Z: Values) -> Values:
    half = halves(model)[1]
    (width,) = half.inputs[0].shape
    if Z.ndim > 2 or (Z.shape[-1:] != (width,) and (width != 1 or Z.ndim == 2)):
        raise DalangError(
            f"this model's code has {counted(width or 0, 'value')}, "
            f"but Z has size {sizes(Z.shape) or 1}",
            "give one code as a Vector, or many as the rows of a Matrix",
        )
    if not np.isfinite(Z).all():
        raise DalangError("Z has NaN or Inf in it")
    (batch,) = read_inputs(half, Z.reshape(-1, width or 1))
    return _as_given(predict(half, batch), Z, batch)


def reconstruction_error(model: Model, X: Data) -> Values:
    """Each sample's mean squared error, in each channel's deviations if the model scales."""
    if not require_code(model).network.rebuilds:
        raise DalangError(
            f"a {model.kind} does not rebuild its input, so it has no reconstruction error",
            "evaluate(model, X, Y) scores it",
        )
    (batch,) = read_inputs(model, X)
    errors = predict(model, batch).reshape(batch.shape) - batch
    scale, origin = model.state.target_scales[0], model.outputs[0].origin
    if scale is not None and origin is not None:
        departs = ~np.isclose(batch, origin + scale.mean, rtol=1e-12, atol=0)
        errors = np.divide(errors, scale.std, out=_UNSEEN_DEVIATIONS * departs, where=scale.std > 0)
    errors = errors.reshape(len(batch), -1)
    return _as_given(np.einsum("ij,ij->i", errors, errors) / errors.shape[1], X, batch)


def _as_given(result: Values, given: Any, batch: Values) -> Values:
    """The result without its sample axis, if what was given had none."""
    shape = np.shape(given)
    lone = len(batch) == 1 and (shape[:1] != (1,) or shape == batch.shape[1:])
    return result[0] if lone else result
