"""Scoring a recipe on rows that it did not train on, several times over."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dalang.base.splits import Rows, Split
from dalang.nn.inputs.samples import Data
from dalang.nn.model.model import Model
from dalang.nn.predict.prediction import evaluate
from dalang.nn.train.training import Plan, fit


def cross_validate(
    model: Model, X: Data, Y: Data, folds: list[Split], plan: Plan, positives: Sequence[Any] = ()
) -> list[dict[str, Any]]:
    """For each fold, train the untrained model on the other rows and evaluate it on its own."""
    scores = []
    for train, test in folds:
        own = replace(plan, keys=plan.keys.take(train))
        trained = fit(model, _take(X, train), _take(Y, train), own)
        scores.append(evaluate(trained, _take(X, test), _take(Y, test), positives=positives))
    return scores


def _take(data: Any, rows: Rows) -> Any:
    if isinstance(data, Mapping):
        return {name: _take(part, rows) for name, part in data.items()}
    if isinstance(data, list):
        return [data[row] for row in rows]
    return None if data is None else np.asarray(data[rows])
