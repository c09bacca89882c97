"""Cross-validation."""

from dataclasses import replace
from typing import Any

from dalang.base.wording import notes_once
from dalang.builtins.judging import arguments
from dalang.builtins.judging.arguments import Scorings
from dalang.builtins.models.samples import Inputs, Targets
from dalang.builtins.specs import Losses, OptimizerSpec, Rate
from dalang.builtins.tables.row_keys import RowKey
from dalang.builtins.training.fitting import ClassWeights
from dalang.builtins.training.metric_arguments import Positives
from dalang.builtins.training.probabilities import labelled
from dalang.builtins.training.progress import progress_bar
from dalang.data.table.table import Table, from_rows
from dalang.interp.binding.context import context
from dalang.interp.binding.parameters import Count, NonNegative, Share
from dalang.interp.binding.registry import builtin
from dalang.nn.model.model import Model
from dalang.nn.train.configuring import configure
from dalang.tasks import cross_validation
from dalang.tasks.scoring import check_scores

CHAPTER = "Evaluating and tuning"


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
    scoring: Scorings | None = None,
    predictions: bool = False,
    sample_weight: RowKey = None,
) -> Table | dict[str, Any]:
    """Estimate a model's quality on new data, by testing it on each part of the rows in turn.

    Args:
        model: The Model to start each fold from. One that is already trained gets new weights
            first, since it may have seen the rows that are to test it. Each setting of training
            that is left out here is as in its latest `fit` or `fit_table`.
        X: The samples, along the first axis.
        Y: Their targets or labels. A model from `fit_table` finds them in its Table.
        folds: How many parts to divide the rows into.
        epochs: As in `fit`. For a model that was fitted several times, they add up.
        batch_size: As in `fit`.
        optimizer: As in `fit`.
        lr: As in `fit`.
        loss: As in `fit`.
        shuffle: Whether the rows are put into folds at random, and shuffled in training. Left
            out, they are, except that overlapping windows are not split at random.
        validation: A share of each fold's training rows to hold out for `patience`.
        patience: As in `fit`. It never looks at the rows that test the fold.
        l1: As in `fit`.
        l2: As in `fit`.
        clip_norm: As in `fit`.
        class_weight: As in `fit`.
        seed: Reseeds the random generator before the rows are split.
        time: Each row's time, or its column's name. Each fold then trains on the past, and is
            tested on what follows.
        group: Each row's group, or its column's name. Each group is then tested whole, in one
            fold; or with `time`, each group's own past comes before its test.
        positive: As in `evaluate`. Left out, it is the rarer of two classes in all the rows.
        scoring: What to measure in place of `evaluate`'s scores: a metric's name, a function
            `(model, X, y)` of a fold's model and test rows, a List of names, or a Record of both.
        predictions: Whether to give each row's prediction too, by the model that did not see it.
        sample_weight: As in `fit`. It weighs the training rows, and not the scores.

    Returns:
        A Table with a row for each fold, and a column for each score. With `predictions`, a Record
        of that Table as `scores`; the `rows` of X that were tested, in order; and for each of them
        its `fold`, its target `y`, what was `predicted`, and a classifier's `probabilities`.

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

        # Other scores, and the mistakes on rows that each model had not seen.
        iris = read_csv("iris.csv")
        X = iris.drop("species").to_matrix()
        net = mlp_classifier(4, [], 3, seed = 1).fit(X, iris.species, lr = 0.05)
        found = net.cross_validate(X, iris.species, scoring = ("roc_auc", "f1"), predictions = true)
        print(columns(found.scores), confusion_matrix(found.y, found.predicted)[0])

    How it works:
        The folds are stratified by class, and scaling is measured on each fold's own
        training rows. Where the rows are overlapping windows, each fold trains on the past of each
        series and is tested on the rows that follow, and shares no target with them. A note names
        a class that a fold has no training row of. For a model from `fit_table`, each fold also
        learns its own categories and fill values, and stops early as `fit_table` does.

    Keywords:
        k-fold, kfold, cross-validation, cv

    See also:
        evaluate, tune, train_test_split
    """
    model = configure(
        model, optimizer=optimizer, lr=lr, loss=loss, l1=l1, l2=l2, clip_norm=clip_norm
    )
    check_scores(model, wanted := arguments.scores_of(scoring))
    given = {"epochs": epochs, "batch_size": batch_size, "shuffle": shuffle}
    others = {"validation": validation, "patience": patience, "class_weight": class_weight}
    weighed = {"sample_weight": sample_weight}
    plan = arguments.plan_for(model, X, Y, time, group, given | others | weighed)[0]
    generator, scores, kept = context().generator(seed), [], []
    with notes_once(), progress_bar(plan.epochs) as report:
        (data, rows), plan = arguments.examples(model, X, Y), replace(plan, report=report)
        for fold in cross_validation.folds_of(
            model, data, folds, plan, generator, shuffle, positive
        ):
            scores.append(fold.tested.scores(wanted))
            if predictions:
                kept.append(fold if rows is None else fold._replace(rows=rows[fold.rows]))
    if not predictions:
        return from_rows(scores)
    found = cross_validation.out_of_fold(kept)
    if "probabilities" in found:
        found["probabilities"] = labelled(kept[0].tested.model, found["probabilities"])
    return {"scores": from_rows(scores), **found}
