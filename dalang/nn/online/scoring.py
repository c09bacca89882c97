"""Scoring the answers that a model gave along a stream, beside the best naive guess."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dalang.nn.inputs.codec import in_own_units
from dalang.nn.model.model import Model
from dalang.nn.online import baselines
from dalang.nn.online.baselines import Guesses, Real
from dalang.nn.online.drift import Losses
from dalang.nn.predict.prediction import likeliest_outputs

_NO_LABEL = -1


def answers(model: Model, outputs: list[NDArray[Any]]) -> list[NDArray[Any]]:
    """Each output's quantities, or the indices of its likeliest classes."""
    found = []
    for index, (port, out) in enumerate(zip(model.outputs, outputs, strict=True)):
        if port.classes is None:
            found.append(in_own_units(out.astype(float), None, port.origin))
        else:
            chosen = likeliest_outputs(model, index, out.astype(float))
            found.append(np.full_like(chosen, _NO_LABEL) if port.unlabelled else chosen)
    return found


def errors(answers: NDArray[Any], y: NDArray[Any], classifies: bool) -> NDArray[np.float64]:
    """The absolute errors; or 1 for each wrong label, and 0 for each right one."""
    return np.asarray(answers != y if classifies else abs(answers - y), float)


def scores(
    answers: NDArray[Any],
    y: NDArray[Any],
    classifies: bool,
    delay: int,
    real: Real = None,
    more: Guesses = (),
    places: NDArray[np.intp] | None = None,
) -> dict[str, Any]:
    """Answers and targets have a row for each sample, and a label is its class's index.

    `places` tells where each lay in its stream, if rows with no target have been left out.
    """

    def score(each: NDArray[np.float64]) -> float:
        return baselines.mean(1 - each if classifies else each, real)

    def by_row(each: NDArray[np.float64]) -> NDArray[np.float64]:
        start, rows = len(y) - len(each), np.full(len(y), np.nan)
        counted = np.ones(each.shape, bool) if real is None else real[start:]
        with np.errstate(invalid="ignore"):
            rows[start:] = each.sum(axis=1, where=counted) / counted.sum(axis=1)
        return rows

    last = baselines.last_known(np.arange(len(y)) if places is None else places, delay)
    own, later = errors(answers, y, classifies), y[len(y) - len(last) :]
    guesses = baselines.guesses(y, classifies, last, real, more)
    naive = min(
        (errors(guess, later, classifies) for guess in guesses),
        key=lambda each: baselines.mean(each, real),
    )
    scored = np.flatnonzero(~np.isnan(rows := by_row(own)))
    return {
        "accuracy" if classifies else "mae": score(own),
        "baseline": score(naive),
        "errors": rows,
        "baseline_errors": by_row(naive),
        "drifts": scored[Losses(classifies).add(rows[scored] ** 2)].astype(float),
    }
