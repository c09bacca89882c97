"""The rows, the scores and the plan that a model is judged by."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, TypeAlias, get_args

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.splits import Rows
from dalang.base.wording import note
from dalang.builtins.models import raw_samples, samples
from dalang.builtins.specs import builtin_among
from dalang.builtins.tables.row_keys import weights_of_rows
from dalang.builtins.training.fitting import keys_of_used_rows, used_rows
from dalang.data.table.table import Table, missing
from dalang.interp.binding.parameters import Check
from dalang.interp.values.printing import describe
from dalang.interp.values.types import Function, Value, to_value
from dalang.nn.model.model import Model
from dalang.nn.online.stream.building import mixture_of
from dalang.nn.train.training import Plan
from dalang.tasks import settings, tables
from dalang.tasks.scoring import Examples, Score, ScoreName, Scorer, take
from dalang.tasks.streams import learning
from dalang.tasks.tables.fitting import USUAL_PLAN

_Named: TypeAlias = ScoreName | Annotated[str, builtin_among(get_args(ScoreName))]
Scoring: TypeAlias = _Named | Function
Scorings: TypeAlias = (
    Scoring
    | Annotated[list[_Named], Check("a List of such names", bool)]
    | Annotated[dict[str, Scoring], Check("a Record of names or Functions", bool)]
)


def score_of(given: str | Function) -> Score:
    return given if isinstance(given, str) else _calling(given)


def scores_of(given: Scorings | None) -> dict[str, Score] | None:
    """Each by the name of its column."""
    if given is None:
        return None
    if isinstance(given, dict):
        return {title: score_of(score) for title, score in given.items()}
    each = given if isinstance(given, list) else [given]
    return {score if isinstance(score, str) else "score": score_of(score) for score in each}


def _calling(f: Function) -> Scorer:
    def score(model: Model, X: object, y: object) -> float:
        result = f(model, to_value(X), to_value(y))
        if type(result) is not float or not np.isfinite(result):
            raise DalangError(
                f"the function of `scoring` must give a finite Number, not {describe(result)}"
            )
        return result

    return score


def examples(model: Model, X: Value, Y: Value) -> tuple[Examples, Rows | None]:
    """The rows that have a target and, for a Table, their places in X."""
    if (target := tables.target_of(model)) is None:
        return samples.pair(model, X, Y), None
    table = samples.with_target(X, target, Y)
    tables.own_rows(model, table, note)  # it raises at a bad cell, and counts the rows left out
    rows = np.flatnonzero(~missing(table.column(target)))
    return table.take(rows), rows


def scored_examples(model: Model, X: Value, Y: Value) -> Examples:
    """The same for a model that is only to predict, which may be a stream's."""
    if model.encoding is None:
        return samples.pair(model, X, Y, scoring=True)
    samples.refuse_detector(model)
    if not mixture_of(model):
        return examples(model, X, Y)[0]
    raw, column = raw_samples.lessons(model, X, Y)
    labels = learning.scored(model, raw, column, note)[1]
    if column is None and isinstance(raw, Table):
        column = raw.column(str(tables.target_of(model)))
    assert column is not None
    return take(raw, np.flatnonzero(~missing(column))), labels


def plan_for(
    model: Model, X: Value, Y: Value, time: Value, group: Value, given: Mapping[str, Any]
) -> tuple[Plan, dict[str, Value]]:
    """How to train the model again, and the arguments with a value for each row that say so."""
    samples.refuse_detector(model)
    if mixture_of(model):
        raise DalangError(
            f"a {model.kind} learns a row at a time, so it is not scored in folds",
            "prequential scores it on rows that it has not learned yet",
        )
    plan = settings.plan_of(model, USUAL_PLAN if model.encoding else Plan(), given)
    keys = {"time": time, "group": group}
    keys = {name: settings.per_row(model, name, key) for name, key in keys.items()}
    weighed = settings.per_row(model, "sample_weight", given.get("sample_weight"))
    weights = weights_of_rows(X, weighed, used_rows(model, X, Y))
    plan = replace(plan, keys=keys_of_used_rows(model, X, Y, **keys), sample_weight=weights)
    return replace(plan, note=note), keys | {"sample_weight": weighed}
