"""Cross-validation."""

import functools
from dataclasses import replace

from dalang.base.wording import note
from dalang.builtins.models import samples
from dalang.builtins.models.samples import Inputs, Targets
from dalang.builtins.specs import Losses, OptimizerSpec, Rate
from dalang.builtins.tables.row_keys import RowKey
from dalang.builtins.training.fitting import ClassWeights, keys_of_used_rows
from dalang.builtins.training.metric_arguments import Positives
from dalang.builtins.training.progress import progress_bar
from dalang.data.table.table import Table
from dalang.interp.binding.context import context
from dalang.interp.binding.parameters import Count, NonNegative, Share
from dalang.interp.binding.registry import builtin
from dalang.nn.model.model import Model
from dalang.nn.train.configuring import configure
from dalang.nn.train.training import Plan
from dalang.tasks import cross_validation, settings, tables

CHAPTER = "Training"


@builtin
def cross_validate(
    model: Model,
    X: Inputs,
    Y: Targets = None,
    folds: Count = 5,
    epochs: Count | None = None,
    batch_size: Count | None = None,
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
    target = tables.target_of(model)
    given = {"epochs": epochs, "batch_size": batch_size, "shuffle": shuffle}
    stopping = {"validation": validation, "patience": patience, "class_weight": class_weight}
    plan = settings.plan_of(model, tables.USUAL_PLAN if target else Plan(), given | stopping)
    time, group = settings.per_row(model, "time", time), settings.per_row(model, "group", group)
    generator = context().generator(seed)
    with progress_bar(plan.epochs) as report:
        keys = keys_of_used_rows(model, X, Y, time, group)
        plan = replace(plan, report=report, note=functools.cache(note), keys=keys)
        data = samples.pair(model, X, Y) if target is None else samples.with_target(X, target, Y)
        return cross_validation.cross_validate(
            model, data, folds, plan, generator, shuffle, positive
        )
