"""The short way for rows shaped like earlier ones. It halves the time of a thousand narrow rows."""

import math
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from dalang.nn.backend import runtime
from dalang.nn.inputs.checks import LARGEST
from dalang.nn.inputs.codec import less_origin
from dalang.nn.inputs.samples import Data, Samples, read_inputs
from dalang.nn.model.model import Model
from dalang.nn.predict.predictor import WORTH_PLACING, Predictor, for_predicting

_FEW_VALUES = 1 << 17  # beyond which the checks cost little beside the work
_MOST_ROUTES = 256


def outputs(model: Model, X: Data, *, logits: bool) -> list[NDArray[np.float64]]:
    """The standardised outputs for any X."""
    runtime.start()  # it raises in a forked child
    routes, key = model.cache.few_rows, None
    if type(X) is np.ndarray and X.dtype == float and X.size <= _FEW_VALUES:
        key = logits, X.shape
        if key in routes and (found := _unchecked(model, X, *routes[key])):
            return found
    inputs, predictor = read_inputs(model, X), Predictor(model, logits=logits)
    if key and len(routes) < _MOST_ROUTES and model.network.index_counts[0] is None:
        padded, program, size = predictor.chunking(Samples(inputs), count := len(inputs[0]))
        # A large model's copy is kept only for lone rows, which it makes many times faster.
        small = count <= size and model.layout.size <= WORTH_PLACING
        if padded is model and (small or count == 1):
            routes[key] = program, inputs[0].shape, size
    return predictor.sound_outputs(model.state, inputs)


def _unchecked(
    model: Model,
    X: NDArray[np.float64],
    program: Callable[..., Any],
    shape: tuple[int, ...],
    size: int,
) -> list[NDArray[np.float64]] | None:
    """None if a value needs the full checks. X has this `shape` as a batch."""
    x, count = np.zeros((size, *shape[1:]), np.float32), shape[0]
    x[:count] = less_origin(X.reshape(shape), model.inputs[0].origin)
    if not np.vdot(x, x) < LARGEST:
        return None
    state = model.cache.placed = model.cache.placed or jax.device_put(for_predicting(model.state))
    found = [np.asarray(out)[:count].astype(float) for out in program(state, [x])]
    return None if any(math.isnan(out.max()) for out in found) else found
