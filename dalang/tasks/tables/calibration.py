"""Making probabilities match how often things happen, by the rows that members held out."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dalang.nn.backend.trees import join, map_leaves
from dalang.nn.functions.activations import softmax
from dalang.nn.functions.losses import cross_entropies
from dalang.nn.layers import Ensemble
from dalang.nn.model.model import Model
from dalang.nn.train.bagging import OutOfFold

_LEAST_WEIGHT = 1e-6
_DOUBT = 4.0  # how hard the fit is pulled to no change, in rows' worth
_LEAST_SLOPE = 0.05
_NEWTON_STEPS = 25


def calibrated(
    model: Model, held_out: OutOfFold | None, class_weights: NDArray[np.float32] | None
) -> Model:
    """The classifier whose last layer gives calibrated logits. Its choices keep the weights."""
    (output,) = model.outputs
    assert output.classes
    leaning = np.zeros(len(output.classes)) if class_weights is None else _leaning(class_weights)
    slope, offsets = 1.0, np.zeros_like(leaning)
    if held_out is not None:
        logits = np.pad(held_out.outputs, [(0, 0), (len(leaning) - held_out.outputs.shape[1], 0)])
        slope, offsets = _platt(
            logits - leaning, held_out.targets.astype(np.intp), held_out.weights
        )
    model = _rescaled(model, slope, offsets - slope * leaning)
    if _last(model, model.params)["b"].shape[-1] == 1:
        leaning = np.diff(leaning)
    output = replace(output, leaning=tuple(leaning.tolist()) if leaning.any() else None)
    return replace(model, outputs=(output,))


def leaned(model: Model, class_weights: NDArray[np.float32]) -> Model:
    """Where training under these weights starts. `calibrated` undoes it."""
    return _rescaled(model, 1.0, _leaning(class_weights))


def _leaning(class_weights: NDArray[np.float32]) -> NDArray[np.float64]:
    """What training under these weights adds to the logits."""
    relative = np.maximum(class_weights / class_weights.max(), _LEAST_WEIGHT)
    return np.asarray(np.log(relative, dtype=float))


def _last(model: Model, params: Any) -> Any:
    return params[-1]["layers"][-1] if isinstance(model.layers[-1], Ensemble) else params[-1]


def _rescaled(model: Model, slope: float, offsets: NDArray[np.float64]) -> Model:
    """The model whose logits are times the slope, plus each class's offset."""
    last = _last(model, params := map_leaves(np.array, model.params))
    if last["b"].shape[-1] == 1:  # one logit stands for the difference of two
        offsets = np.diff(offsets)
    last["w"] *= slope
    last["b"] = slope * last["b"] + offsets
    return model.with_state(weights=join(np, params).astype(np.float32))


def _platt(
    logits: NDArray[np.float64], labels: NDArray[Any], weights: NDArray[np.float64]
) -> tuple[float, NDArray[np.float64]]:
    """The slope, and the offset of each class, that give the least cross-entropy (Platt 1999)."""
    count = logits.shape[1]
    found = unchanged = np.eye(1 + count)[0]

    def objective(at: NDArray[np.float64]) -> float:
        misses = cross_entropies(labels, at[0] * logits + at[1:]) @ weights
        return float(misses + _DOUBT / 2 * np.sum((at - unchanged) ** 2))

    for _ in range(_NEWTON_STEPS):
        chances = softmax(found[0] * logits + found[1:])
        weighed = chances * weights[:, None]
        centred = logits - (chances * logits).sum(axis=1, keepdims=True)
        by_class = weighed.sum(axis=0) - np.bincount(labels, weights, count)
        slopes = np.r_[-weights @ centred[np.arange(len(labels)), labels], by_class]
        curvature = np.zeros((1 + count, 1 + count))
        curvature[1:, 1:] = np.diag(weighed.sum(axis=0)) - weighed.T @ chances
        curvature[0] = np.r_[np.sum(weighed * centred**2), (weighed * centred).sum(axis=0)]
        curvature[:, 0] = curvature[0]
        curvature += _DOUBT * np.eye(1 + count)
        step = np.linalg.solve(curvature, slopes + _DOUBT * (found - unchanged))
        before = objective(found)
        while abs(step).max() > 1e-4 and not (
            found[0] - step[0] >= _LEAST_SLOPE and objective(found - step) < before
        ):
            step /= 2
        if abs(step).max() <= 1e-4:
            break
        found = found - step
    return float(found[0]), found[1:].copy()
