"""Scoring a recipe on rows that it did not train on, several times over."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dalang.base.random import Generator
from dalang.base.splits import Rows
from dalang.nn import validation
from dalang.nn.learning import configure
from dalang.nn.model import Model, untrained
from dalang.nn.prediction import evaluate
from dalang.nn.samples import Data, read
from dalang.nn.training import Plan, fit


def cross_validate(
    model: Model, X: Data, Y: Data, count: int, plan: Plan, generator: Generator
) -> list[dict[str, Any]]:
    """For each of `count` folds, train on the other rows and evaluate on its own."""
    if model.steps:  # it may have learned the very rows that are to test it
        model = configure(untrained(model, generator), optimizer=model.optimizer)
    model, samples = read(model, X, Y)
    strata = validation.strata(model, samples)
    folds = validation.folds(samples.inputs, strata, count, generator if plan.shuffle else None)
    scores = []
    for train, test in folds:
        trained = fit(model, _take(X, train), _take(Y, train), plan)
        scores.append(evaluate(trained, _take(X, test), _take(Y, test)))
    return scores


def _take(data: Any, rows: Rows) -> Any:
    if isinstance(data, Mapping):
        return {name: _take(part, rows) for name, part in data.items()}
    if isinstance(data, list):
        return [data[row] for row in rows]
    return None if data is None else np.asarray(data[rows])
