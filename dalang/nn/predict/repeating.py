"""The short way for an X that is shaped like an earlier one. It skips working the job out again."""

import numpy as np
from numpy.typing import NDArray

from dalang.nn.inputs.samples import Data, read_inputs
from dalang.nn.model.model import Model
from dalang.nn.predict.predictor import Predictor

_MOST_JOBS = 256


def outputs(model: Model, X: Data, *, logits: bool) -> list[NDArray[np.float64]]:
    """A Predictor's sound outputs, for any X."""
    predictor, jobs, key = Predictor(model, logits=logits), model.cache.jobs, None
    if type(X) is np.ndarray and X.dtype == float and (key := (logits, X.shape)) in jobs:
        job, shape = jobs[key]
        return predictor.sound_outputs(model.state, (X.reshape(shape),), X, job)
    inputs = read_inputs(model, X, scan=False)
    job = predictor.job(inputs)
    if key and len(jobs) < _MOST_JOBS and model.network.index_counts[0] is None:
        jobs[key] = job, inputs[0].shape
    return predictor.sound_outputs(model.state, inputs, X, job)
