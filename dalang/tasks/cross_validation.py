"""Scoring a recipe on rows that it did not train on, several times over."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.random import Generator
from dalang.base.splits import Rows, Splitter
from dalang.data.table.table import Table
from dalang.nn.inputs.samples import read
from dalang.nn.model.freezing import freezable, freeze
from dalang.nn.model.model import Model, untrained
from dalang.nn.predict.evaluation import Positive, positive_classes
from dalang.nn.predict.prediction import named
from dalang.nn.train import training
from dalang.nn.train.configuring import configure
from dalang.nn.train.validation import note_untrained, sample_weights, strata
from dalang.tasks import tables
from dalang.tasks.images import fitting as picture_fitting
from dalang.tasks.scoring import Examples, Tested, arrays, take
from dalang.tasks.tables import fitting


class Fold(NamedTuple):
    rows: Rows
    tested: Tested
    """A model that has not seen those rows, on them."""


def retrained(model: Model, data: Examples, plan: training.Plan, generator: Generator) -> Model:
    """A model of the same design, which has learned from these rows alone."""
    if isinstance(data, Table):
        rows = tables.own_rows(model, data, plan.note)
        if model.kind == tables.KIND and not model.frozen:
            return fitting.retrained(model, rows, plan, generator)
        kept = freeze(model, [0])  # that layer knows the columns
        return retrained(kept, tables.pair(model, rows), plan, generator)
    if picture_fitting.is_as_made(model, plan):
        return picture_fitting.retrained(model, *data, generator)
    if model.steps:  # it may have learned the very rows that are to test it
        if any(place[0] < model.inherited for place in freezable(model) - model.frozen):
            raise DalangError(
                "the folds should start from pretrained weights, but this model has been trained "
                "since, and those layers are not frozen",
                "give the model before any training, such as "
                "pretrained(name).cut(-2).add_head(classes = 2)",
            )
        model = configure(untrained(model, generator), optimizer=model.optimizer)
    return training.fit(model, *data, plan)


def folds_of(
    model: Model,
    data: Examples,
    folds: int,
    plan: training.Plan,
    generator: Generator,
    shuffle: bool | None = None,
    positive: Positive = None,
) -> Iterator[Fold]:
    """Each row of `data` must have a target. Models of any design get the same folds."""
    if isinstance(data, Table):
        knowing, whole = read(model, *arrays(model, data), scoring=True)
        own, target = tables.own_rows(model, data, plan.note), str(tables.target_of(model))
        splitter = tables.splitter(own, target, plan.keys, by_class=bool(model.classes[0]))
    else:
        model, whole = knowing, _ = read(model, *data)
        splitter = Splitter(whole.size, *whole, strata(model, whole), plan.keys)
    if plan.sample_weight is not None:
        sample_weights(plan.sample_weight, whole.size)  # it raises unless there is one a row
    positives = positive_classes(knowing, whole, positive)
    splits = replace(splitter, shuffle=shuffle).folds(folds, generator)
    for train, test in splits:
        note_untrained(knowing, (whole, train), (whole, test), plan.note)
    for train, test in splits:
        weights = take(plan.sample_weight, train)
        own_plan = replace(plan, keys=plan.keys.take(train), sample_weight=weights)
        trained = retrained(model, take(data, train), own_plan, generator)
        yield Fold(test, Tested(trained, take(data, test), positives))


def out_of_fold(folds: Sequence[Fold]) -> dict[str, Any]:
    """What was predicted for each row that was tested, in the order of the rows."""
    rows = np.concatenate([fold.rows for fold in folds])
    order, tests = np.argsort(rows), [fold.tested for fold in folds]
    model = tests[0].model

    def joined(parts: Sequence[Any]) -> Any:
        return np.concatenate(parts)[order]

    def by_output(parts: Sequence[Sequence[Any]]) -> Any:
        whole = map(joined, zip(*parts, strict=True))
        return named(model, [x[:, 0] if x.shape[1:] == (1,) else x for x in whole])

    found = {
        "rows": rows[order],
        "fold": joined([np.full(len(fold.rows), at) for at, fold in enumerate(folds)]),
        "y": by_output([test.targets for test in tests]),
        "predicted": by_output([test.predicted for test in tests]),
    }
    if any(model.classes):
        names = tests[0].probabilities
        chances = {name: joined([test.probabilities[name] for test in tests]) for name in names}
        found["probabilities"] = chances.get("", chances)
    return found
