"""`fit` for principal components, which are worked out exactly, in one pass and in 64 bits."""

import contextvars
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.nn.backend.trees import map_leaves
from dalang.nn.inputs.checks import LARGEST
from dalang.nn.inputs.samples import Data, read
from dalang.nn.layers import Pca
from dalang.nn.model.model import Model
from dalang.nn.scale.preparing import for_fit

Matrix = NDArray[np.float64]


def solve(model: Model, X: Data, settings: Sequence[str] = ()) -> Model:
    """The model once it has taken in these rows, in their order. Each counts as a step."""
    if settings:
        raise DalangError(
            f"`{settings[0]}` has no effect on an {model.kind}, which is worked out in one pass",
            "reconstruction_error(model, X) scores other rows",
        )
    model, samples = read(model, X, X)
    model = for_fit(model, samples, np.arange(samples.size))[0]
    (layer,), (data,) = model.layers, samples.inputs
    assert isinstance(layer, Pca)
    width = data[0].size
    copies = 6 if len(data) < width else 4  # X itself among them; an SVD takes two more
    check_fits([copies * data.size + 4 * min(len(data), width) ** 2], "the decomposition of X")
    rows = (data - model.origins[0]).reshape(len(data), -1)
    before = map_leaves(lambda x: x.astype(float), model.state.stats[0])
    stats = layer.including(before, rows, _decompose)
    if stats["deviations"][0] > LARGEST:
        raise DalangError("the values of X are too far apart for a 32-bit model")
    rows -= stats["mean"]
    codes = rows @ stats["axes"][: layer.components].T
    loss = max(0, np.vdot(rows, rows) - np.vdot(codes, codes)) / rows.size
    return replace(
        model.with_state(stats=(map_leaves(lambda x: np.asarray(x, np.float32), stats),)),
        steps=model.steps + len(rows),
        history=model.history._replace(loss=np.append(model.history.loss, loss)),
    )


def _decompose(rows: Matrix) -> tuple[Matrix, Matrix]:
    """LAPACK is deaf to Ctrl-C, so it runs on a thread that can be left to finish alone."""
    pool = ThreadPoolExecutor(1)  # not a daemon, since OpenBLAS hangs if Python exits under it
    try:
        return pool.submit(contextvars.copy_context().run, _singular, rows).result()
    finally:
        pool.shutdown(wait=False)


def _singular(rows: Matrix) -> tuple[Matrix, Matrix]:
    if len(rows) < rows.shape[1]:
        return np.linalg.svd(rows, full_matrices=False)[1:]
    variances, axes = np.linalg.eigh(rows.T @ rows)  # many times faster for a tall matrix
    return np.sqrt(np.maximum(variances[::-1], 0)), axes.T[::-1]
