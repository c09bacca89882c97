"""Scoring a recipe on rows that it did not train on, several times over."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from dalang.base.random import Generator
from dalang.base.splits import Rows, Splitter
from dalang.data.table.table import Table, as_column
from dalang.nn.inputs.samples import Data, read
from dalang.nn.model.model import Model, untrained
from dalang.nn.predict.evaluation import Positive, evaluate, positive_classes
from dalang.nn.train import training
from dalang.nn.train.configuring import configure
from dalang.nn.train.validation import note_untrained, strata
from dalang.tasks import tables


def cross_validate(
    model: Model,
    data: Table | tuple[Data, Data],
    folds: int,
    plan: training.Plan,
    generator: Generator,
    shuffle: bool | None = None,
    positive: Positive = None,
) -> Table:
    """For each fold, the scores of a model that starts afresh and trains on the other rows."""
    if isinstance(data, Table):
        data = tables.own_rows(model, data, plan.note)
        knowing, whole = read(model, *tables.pair(model, data, scoring=True), scoring=True)
        target, by_class = str(tables.target_of(model)), bool(model.classes[0])
        splitter = tables.splitter(data, target, plan.keys, by_class)
    else:
        if model.steps:  # it may have learned the very rows that are to test it
            model = configure(untrained(model, generator), optimizer=model.optimizer)
        model, whole = knowing, _ = read(model, *data)
        splitter = Splitter(whole.size, *whole, strata(model, whole), plan.keys)
    positives = positive_classes(knowing, whole, positive)
    splits, scores = replace(splitter, shuffle=shuffle).folds(folds, generator), []
    for train, test in splits:
        note_untrained(knowing, (whole, train), (whole, test), plan.note)
    for train, test in splits:
        rows, own = _take(data, train), replace(plan, keys=plan.keys.take(train))
        if isinstance(rows, Table):
            trained = tables.retrained(model, rows, own, generator)
        else:
            trained = training.fit(model, *rows, own)
        tested = _pair(trained, _take(data, test))
        scores.append(_flattened(evaluate(trained, *tested, positives=positives)))
    return Table({name: as_column(name, [row[name] for row in scores]) for name in scores[0]})


def _pair(model: Model, rows: Table | tuple[Data, Data]) -> tuple[Data, Data]:
    return tables.pair(model, rows) if isinstance(rows, Table) else rows


def _take(data: Any, rows: Rows) -> Any:
    if isinstance(data, Table):
        return data.take(rows)
    if isinstance(data, tuple):
        return tuple(_take(part, rows) for part in data)
    if isinstance(data, Mapping):
        return {name: _take(part, rows) for name, part in data.items()}
    if isinstance(data, list):
        return [data[row] for row in rows]
    return None if data is None else np.asarray(data[rows])


def _flattened(scores: dict[str, Any]) -> dict[str, Any]:
    """A named output's scores become columns such as `price_mae`."""
    flat: dict[str, Any] = {}
    for name, score in scores.items():
        nested = isinstance(score, dict)
        flat |= {f"{name}_{key}": x for key, x in score.items()} if nested else {name: score}
    return flat
