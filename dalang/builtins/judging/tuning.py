"""Searching for a model's best settings."""

import math
from dataclasses import replace
from typing import Annotated, Any, TypeAlias

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.random import Generator
from dalang.base.wording import note, notes_once, suggest
from dalang.builtins.judging import arguments
from dalang.builtins.judging.arguments import Scoring
from dalang.builtins.models.samples import Inputs, Targets
from dalang.builtins.tables.row_keys import RowKey
from dalang.builtins.training.metric_arguments import Positives
from dalang.builtins.training.progress import progress_bar, share_bar
from dalang.data.table.table import Table, check_names, from_rows
from dalang.interp.binding.context import context
from dalang.interp.binding.parameters import Check, Count, Positive
from dalang.interp.binding.registry import builtin
from dalang.interp.values import generic
from dalang.interp.values.arrays import Array
from dalang.interp.values.printing import describe, show
from dalang.interp.values.types import Function, List, Record, Value, to_value
from dalang.nn.model.model import Model
from dalang.nn.train.training import Diverged
from dalang.tasks import cross_validation, tuning
from dalang.tasks.scoring import Goal, Objective, objective
from dalang.tasks.settings import settings_of

CHAPTER = "Evaluating and tuning"

Space: TypeAlias = Annotated[dict[str, Value], Check("a Record with a field or more", bool)]

_TRIALS = 20
_RANGE_FIELDS = {"low": float, "high": float, "log": bool, "whole": bool}
_RANGE = "a range is such as {low = 0.0001, high = 0.1, log = true}, and choices such as (16, 64)"


@builtin(must_use=True)
def tune(
    build: Function,
    settings: Space,
    X: Inputs,
    Y: Targets = None,
    trials: Count | None = None,
    seconds: Positive | None = None,
    scoring: Scoring | None = None,
    goal: Goal | None = None,
    folds: Count = 3,
    time: RowKey = None,
    group: RowKey = None,
    positive: Positives | None = None,
    seed: int | None = None,
    sample_weight: RowKey = None,
) -> dict[str, Any]:
    """Search for the settings that give the best model, by cross-validation.

    Args:
        build: A function that takes a Record with one value for each setting, and gives a Model.
            It may train that with `fit` or `fit_table`, whose arguments can then be tuned too.
        settings: For each setting, a List or Vector of choices, or a range `{low, high}`. A range
            may add `log = true` to try each order of magnitude alike, and `whole = true`.
        X: The samples, as the model takes them.
        Y: Their targets or labels. A model from `fit_table` finds them in its Table.
        trials: The most combinations to try. Without this or `seconds`, it is 20.
        seconds: No trial starts after this long.
        scoring: One score, as in `cross_validate`. Left out, it is "log_loss" for a classifier,
            "rmse" for a regressor, and "loss" for a graph with several outputs.
        goal: "max" or "min": which way is better, if `scoring` is your own function.
        folds: How many folds score each trial.
        time: As in `cross_validate`.
        group: As in `cross_validate`.
        positive: As in `evaluate`.
        seed: Reseeds the random generator. The same seed gives the same trials.
        sample_weight: As in `fit`. It weighs the training rows, and not the scores.

    Returns:
        A Record with the best `settings`, their mean `score`, a `model` with them that is trained
        on all of X, and `trials`: a Table of each trial's settings, score and `std`, best first.

    Examples:
        x = 4 * rand(200, 1, seed = 1) - 2
        build(s) := mlp_regressor(1, s.hidden).compile(lr = 0.01)
        best = tune(build, {hidden = ([], [16])}, x, x .^ 2, seed = 1)
        print(best.settings, columns(best.trials))

        # The arguments of `fit` are tuned by calling it.
        iris = read_csv("iris.csv")
        X = iris.drop("species").to_matrix()
        build(s) := mlp_classifier(4, [16], 3).fit(X, iris.species, epochs = s.epochs, lr = s.lr)
        space = {epochs = [3, 10, 30], lr = {low = 0.0001, high = 0.1, log = true}}
        best = tune(build, space, X, iris.species, trials = 12, scoring = "accuracy", seed = 1)
        print(rows(best.trials), best.score > 0.9)

    How it works:
        Each model is scored by `cross_validate`, on the same folds. That keeps the model's design
        and settings but not its weights, so no score comes from rows that were trained on,
        whichever rows `build` used. The first 10 trials are random, and Optuna's TPE chooses the
        later ones from the scores so far. No combination is tried twice. A trial whose loss stops
        being finite has no score, and the search goes on.

        The best of many scores is partly luck. For a figure to report, evaluate `model` on rows
        that `tune` never saw.

    Reference:
        Akiba, Sano, Yanase, Ohta and Koyama (2019), Optuna: A Next-generation Hyperparameter
        Optimization Framework, KDD.

    Keywords:
        hyperparameter tuning, hyperparameter search, grid search, random search, bayesian
        optimization, optuna

    See also:
        cross_validate, fit, fit_table
    """
    weighed = {"sample_weight": sample_weight}
    space = {name: _domain(name, given) for name, given in settings.items()}
    search_seed, build_seed, fold_seed = map(int, context().generator(seed).bits(3) >> 33)
    score = scoring and arguments.score_of(scoring)
    tried: list[tuple[Record, list[float]]] = []
    failures: list[Diverged] = []
    wanted: Objective | None = None
    best: tuple[float, Record, Model] | None = None

    def cost(chosen: dict[str, Value]) -> float:
        nonlocal wanted, best
        tried.append((own := Record(chosen), scores := []))
        context().generator(build_seed)  # so that trials differ in their settings, not in luck
        try:
            if not isinstance(model := build(Record(own)), Model):
                raise DalangError(f"`build` must give a Model, but it gave {describe(model)}")
            wanted = wanted or objective(model, score, goal)
            check_names(["trial", *space, wanted.title, "std"], "give that setting another name")
            plan = arguments.plan_for(model, X, Y, time, group, weighed)[0]
            data = arguments.examples(model, X, Y)[0]
            each = cross_validation.folds_of(
                model, data, folds, plan, Generator(fold_seed), positive=positive
            )
            scores += [wanted.of(fold.tested) for fold in each]
        except Diverged as failure:
            failures.append(failure)
            note(f"trial {len(tried) - 1} has no score, since {failure.message}")
            return math.inf
        found = wanted.sign * float(np.mean(scores))
        if best is None or found < best[0]:
            best = found, own, model
        return found

    budget = trials or (None if seconds else _TRIALS)
    with notes_once():
        with share_bar("tuning") as report:
            for spent in tuning.search(space, cost, budget, seconds, search_seed):
                so_far = f", best {wanted.sign * best[0]:.4g}" if best and wanted else ""
                report(spent, f"trial {len(tried)}{so_far}")
        if best is None or wanted is None:
            raise DalangError(f"in every trial, {failures[0].message}", failures[0].hint)
        lowest, chosen, design = best
        plan, keys = arguments.plan_for(design, X, Y, time, group, weighed)
        with progress_bar(plan.epochs) as epochs_done:
            plan, data = replace(plan, report=epochs_done), arguments.examples(design, X, Y)[0]
            model = cross_validation.retrained(design, data, plan, Generator(fold_seed))
    return {
        "settings": chosen,
        "score": wanted.sign * lowest,
        "model": replace(model, fitted_with=settings_of(plan, 0, **keys)),
        "trials": _table_of(tried, wanted),
    }


def _domain(name: str, given: Value) -> tuning.Domain:
    if isinstance(given, Record):
        return _range(name, given)
    if isinstance(given, Array) and given.data.ndim > 1:
        raise DalangError(
            f"the choices for `{name}` must be a List or a Vector, but they are {describe(given)}",
            "a List of Vectors is written ([16], [32, 32])",
        )
    if not isinstance(given, List | Array):
        return [given]
    if not (choices := [*map(to_value, generic.iterate(given))]):
        raise DalangError(f"there is no choice for `{name}`", _RANGE)
    return choices


def _range(name: str, given: Record) -> tuning.Range:
    for field, value in given.items():
        if field not in _RANGE_FIELDS:
            hint = suggest(field, _RANGE_FIELDS, "fields of a range")
            raise DalangError(f"the range of `{name}` cannot have a field `{field}`", hint)
        if type(value) is not _RANGE_FIELDS[field]:
            raise DalangError(f"`{field}` in the range of `{name}` is {describe(value)}", _RANGE)
    fields: dict[str, Any] = {"low": math.nan, "high": math.nan, **given}
    found = tuning.Range(**fields)
    if not 0 < found.high - found.low < math.inf:
        raise DalangError(f"the range of `{name}` needs a finite `low` below its `high`", _RANGE)
    if found.log and found.low <= 0:
        raise DalangError(f"the range of `{name}` has log = true, so `low` must be above 0")
    if found.whole and (found.low % 1 or found.high % 1):
        raise DalangError(f"the range of `{name}` has whole = true, so its ends must be whole")
    return found


def _table_of(tried: list[tuple[Record, list[float]]], wanted: Objective) -> Table:
    """A setting that is not always a Number, or always a Bool, is shown as text."""
    kinds = {name: {type(chosen[name]) for chosen, _ in tried} for name in tried[0][0]}
    table = from_rows(
        [
            {
                "trial": float(index),
                **{k: x if kinds[k] in ({float}, {bool}) else show(x) for k, x in chosen.items()},
                wanted.title: float(np.mean(scores or math.nan)),
                "std": float(np.std(scores or math.nan)),
            }
            for index, (chosen, scores) in enumerate(tried)
        ]
    )
    return table.take(np.argsort(wanted.sign * table.columns[wanted.title], kind="stable"))
