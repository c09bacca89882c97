"""Cross-validation."""

import functools
from dataclasses import replace
from typing import Any

from dalang.base.random import Generator
from dalang.base.splits import Splitter
from dalang.builtins.models import samples
from dalang.builtins.models.samples import Inputs, Targets
from dalang.builtins.specs import OptimizerSpec, Rate
from dalang.builtins.tables.row_keys import RowKey
from dalang.builtins.training import table_training
from dalang.builtins.training.fitting import ClassWeights, Losses, keys_of_used_rows
from dalang.builtins.training.metric_arguments import Positives, positive_classes
from dalang.builtins.training.progress import progress_bar
from dalang.data.table.table import Table, as_column
from dalang.interp.binding.context import context
from dalang.interp.binding.parameters import Count, NonNegative, Share
from dalang.interp.binding.registry import builtin
from dalang.nn.inputs.samples import read
from dalang.nn.model.model import Model, untrained
from dalang.nn.train.learning import configure
from dalang.nn.train.training import Plan
from dalang.nn.train.validation import note_untrained, strata
from dalang.tasks import cross_validation

CHAPTER = "Training"


@builtin
def cross_validate(
    model: Model,
    X: Inputs,
    Y: Targets = None,
    folds: Count = 5,
    epochs: Count | None = None,
    batch_size: Count = 32,
    optimizer: OptimizerSpec | None = None,
    lr: Rate | None = None,
    loss: Losses | None = None,
    shuffle: bool | None = None,
    validation: Share | None = None,
    patience: Count | None = None,
    l1: NonNegative | None = None,
    l2: NonNegative | None = None,
    clip_norm: NonNegative | None = None,
    class_weight: ClassWeights | None = None,
    seed: int | None = None,
    time: RowKey = None,
    group: RowKey = None,
    positive: Positives | None = None,
) -> Table:
    """Estimate a model's quality on new data, by testing it on each part of the rows in turn.

    Args:
        model: The Model to start each fold from. One that is already trained gets new weights
            first, since it may have seen the rows that are to test it.
        X: The samples, along the first axis.
        Y: Their targets or labels. A model from `fit_table` finds them in its Table.
        folds: How many parts to divide the rows into.
        epochs: Left out, it is as in `fit`; or as in `fit_table`, for a model from there.
        batch_size: As in `fit`.
        optimizer: As in `fit`.
        lr: As in `fit`.
        loss: As in `fit`.
        shuffle: Whether the rows are dealt into folds at random, and shuffled in training. Left
            out, they are, except that overlapping windows are not dealt at random.
        validation: A share of each fold's training rows to hold out for `patience`.
        patience: As in `fit`. It never looks at the rows that test the fold.
        l1: As in `fit`.
        l2: As in `fit`.
        clip_norm: As in `fit`.
        class_weight: As in `fit`.
        seed: Reseeds the random generator before the rows are dealt.
        time: Each row's time, or its column's name. Each fold then trains on the past, and is
            tested on what follows.
        group: Each row's group, or its column's name. Each group is then tested whole, in one
            fold; or with `time`, each group's own past comes before its test.
        positive: As in `evaluate`. Left out, it is the rarer of two classes in all the rows.

    Returns:
        A Table with a row for each fold, and a column for each score of `evaluate`.

    Examples:
        iris = read_csv("iris.csv")
        X = iris.drop("species").to_matrix()
        net = mlp_classifier(4, [16], 3, seed = 1)
        scores = net.cross_validate(X, iris.species, lr = 0.01, seed = 1)
        print(columns(scores), rows(scores))
        print("mean accuracy {mean(scores.accuracy):.2f}")

        # Is a hidden layer worth having? The same seed deals the same folds.
        x = 4 * rand(300, 1, seed = 1) - 2
        for hidden in ([], [16])
            scores = mlp_regressor(1, hidden).cross_validate(x, x .^ 2, lr = 0.01, seed = 1)
            print("hidden {hidden} explains the curve: {mean(scores.r2) > 0.9}")
        end

    How it works:
        Each class is dealt evenly among the folds, and scaling is measured on each fold's own
        training rows. Where the rows are overlapping windows, each fold trains on the past of each
        series and is tested on the rows that follow, and shares no target with them. A note names
        a class that a fold has no training row of. For a model from `fit_table`, each fold also
        learns its own categories and fill values, and stops early as `fit_table` does.

    See also:
        fit, evaluate, train_test_split
    """
    model = configure(
        model, optimizer=optimizer, lr=lr, loss=loss, l1=l1, l2=l2, clip_norm=clip_norm
    )
    epochs = epochs or (Plan.epochs if model.encoding is None else table_training.EPOCHS)
    generator = context().generator(seed)
    with progress_bar(epochs) as report:
        plan = Plan(
            epochs,
            batch_size,
            shuffle is not False,
            validation,
            patience,
            class_weight,
            report=report,
            note=functools.cache(samples.note),  # the folds say each thing once
            keys=keys_of_used_rows(model, X, Y, time, group),
        )
        scores = _scores(model, X, Y, folds, plan, generator, shuffle, positive)
    rows = list(map(_flattened, scores))
    return Table({name: as_column(name, [row[name] for row in rows]) for name in rows[0]})


def _scores(
    model: Model,
    X: Any,
    Y: Any,
    count: int,
    plan: Plan,
    generator: Generator,
    shuffle: bool | None,
    positive: Positives | None,
) -> list[dict[str, Any]]:
    if model.encoding is None:
        X, Y = samples.pair(model, X, Y)
        if model.steps:  # it may have learned the very rows that are to test it
            model = configure(untrained(model, generator), optimizer=model.optimizer)
        knowing, whole = read(model, X, Y)
        splitter = Splitter(whole.size, *whole, strata(knowing, whole), plan.keys)
    else:
        X = table_training.own_rows(model, X, Y)
        knowing, whole = read(model, *samples.pair(model, X, None, scoring=True), scoring=True)
        by_class = model.outputs[0].classes is not None
        splitter = table_training.splitter(X, model.encoding["target"], plan.keys, by_class)
    positives = positive_classes(knowing, whole, positive)
    folds = replace(splitter, shuffle=shuffle).folds(count, generator)
    for train, test in folds:
        note_untrained(knowing, (whole, train), (whole, test), plan.note)
    if model.encoding is None:
        return cross_validation.cross_validate(knowing, X, Y, folds, plan, positives)
    return table_training.cross_validate(model, X, folds, plan, generator, positives)


def _flattened(scores: dict[str, Any]) -> dict[str, Any]:
    """A named output's scores become columns such as `price_mae`."""
    flat: dict[str, Any] = {}
    for name, score in scores.items():
        nested = isinstance(score, dict)
        flat |= {f"{name}_{key}": x for key, x in score.items()} if nested else {name: score}
    return flat
