"""Prediction intervals, from the errors on rows that members held out."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.nn.inputs.samples import Data
from dalang.nn.model.model import Model
from dalang.nn.predict.prediction import predict
from dalang.nn.train.bagging import OutOfFold

_ROWS_A_GROUP = 100
_MOST_GROUPS = 8
_LEVELS = 1001


def errors_of(held_out: OutOfFold) -> dict[str, list[float]]:
    """The usual size of an error `at` some predictions, and errors' quantiles in those units."""
    predicted, weights = held_out.outputs[:, 0], held_out.weights
    errors = held_out.targets - predicted
    count = min(_MOST_GROUPS, max(1, len(errors) // _ROWS_A_GROUP))
    groups = np.array_split(np.argsort(predicted), count)
    at = [float(np.median(predicted[rows])) for rows in groups]
    least = abs(errors).mean() / 100 or 1.0
    sizes = [float(max(least, np.average(abs(errors[x]), weights=weights[x]))) for x in groups]
    relative = errors / np.interp(predicted, at, sizes)
    order = np.argsort(relative)
    # A new error is as likely to fall in any of the n + 1 stretches that n errors mark off.
    reached = weights[order].cumsum() / (weights.sum() + weights.mean())
    quantiles = np.interp(np.linspace(0, 1, _LEVELS), reached, relative[order])
    return {"at": at, "sizes": sizes, "quantiles": [float(f"{x:.5g}") for x in quantiles]}


def predict_interval(
    model: Model, X: Data, level: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """For encoded rows, the low and high ends between which this share of the targets lie."""
    known: dict[str, Any] | None = (model.encoding or {}).get("errors")
    if known is None:
        raise DalangError(
            "this model has no errors on held-out rows, so it gives no intervals",
            "train it again with fit_table, without validation = 0",
        )
    predicted = predict(model, X)[:, 0]
    shares = np.linspace(0, 1, len(known["quantiles"]))
    low, high = np.interp([(1 - level) / 2, (1 + level) / 2], shares, known["quantiles"])
    sizes = np.interp(predicted, known["at"], known["sizes"])
    least = 0 if model.outputs[0].loss == "poisson" else -np.inf
    return np.maximum(predicted + low * sizes, least), np.maximum(predicted + high * sizes, least)
