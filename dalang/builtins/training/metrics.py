"""Scoring predictions."""

from typing import Any

import numpy as np

from dalang.builtins.training import metric_arguments as arguments
from dalang.interp.binding.registry import builtin
from dalang.interp.values.types import Value
from dalang.nn.functions import metrics
from dalang.nn.model.labels import Label

CHAPTER = "Metrics"


@builtin
def accuracy(y: Value, predicted: Value) -> float:
    """Give the share of labels that were predicted rightly.

    Args:
        y: The true labels: Numbers, Bools or Strings.
        predicted: The predicted labels, as `predict_class` gives them.

    Returns:
        A Number from 0 to 1.

    Examples:
        print(accuracy(["cat", "dog", "dog", "eel"], ["cat", "dog", "cat", "eel"]))

        # Where one class is rare, a useless guess scores well. Recall shows it up.
        faulty = (1 to 100) > 97
        never = zeros(100) > 0
        print(accuracy(faulty, never), recall(faulty, never))

    See also:
        f1, confusion_matrix, evaluate, predict_class
    """
    return metrics.accuracy(*arguments.label_pair(y, predicted))


@builtin
def precision(y: Value, predicted: Value, positive: Label | None = None) -> float:
    """Give the share of the samples put in a class that truly belong to it.

    Args:
        y: The true labels: Numbers, Bools or Strings.
        predicted: The predicted labels, as `predict_class` gives them.
        positive: The class to score. Left out, it is 1 beside 0 or -1, `true` beside `false`, and
            else the rarer of two in `y`; beyond two, the result is the mean of each class's score.

    Returns:
        A Number from 0 to 1. A class that is never predicted scores 0.

    Examples:
        print(precision([1, 1, 0, 0, 0], [1, 1, 1, 1, 0]))

        y = ["fraud", "fraud", "ok", "ok", "ok"]
        flagged = ["fraud", "ok", "ok", "ok", "ok"]
        print(precision(y, flagged, positive = "fraud"))

    Keywords:
        precision and recall, positive predictive value

    See also:
        recall, f1, confusion_matrix
    """
    return metrics.class_scores(*arguments.labels_and_positive(y, predicted, positive)).precision


@builtin
def recall(y: Value, predicted: Value, positive: Label | None = None) -> float:
    """Give the share of a class's samples that were found.

    Args:
        y: The true labels: Numbers, Bools or Strings.
        predicted: The predicted labels, as `predict_class` gives them.
        positive: The class to score. Left out, it is 1 beside 0 or -1, `true` beside `false`, and
            else the rarer of two in `y`; beyond two, the result is the mean of each class's score.

    Returns:
        A Number from 0 to 1. A class that has no true sample scores 0.

    Examples:
        print(recall([1, 1, 1, 1, 0], [1, 1, 1, 0, 0], positive = 1))

        # A lower threshold finds more, at a cost in precision.
        y = [0, 0, 1, 0, 1, 1]
        chance = [0.1, 0.3, 0.4, 0.45, 0.7, 0.9]
        for threshold in [0.5, 0.2]
            found = chance > threshold
            print("recall {recall(y, found):.2f}, precision {precision(y, found):.2f}")
        end

    Keywords:
        precision and recall, sensitivity, true positive rate

    See also:
        precision, f1, roc_auc
    """
    return metrics.class_scores(*arguments.labels_and_positive(y, predicted, positive)).recall


@builtin
def f1(y: Value, predicted: Value, positive: Label | None = None) -> float:
    """Give the harmonic mean of precision and recall, which is high only if both are.

    Args:
        y: The true labels: Numbers, Bools or Strings.
        predicted: The predicted labels, as `predict_class` gives them.
        positive: The class to score. Left out, it is 1 beside 0 or -1, `true` beside `false`, and
            else the rarer of two in `y`; beyond two, the result is the mean of each class's score.

    Returns:
        A Number from 0 to 1.

    Examples:
        print(f1([1, 1, 1, 0, 0, 0, 0], [1, 1, 0, 0, 0, 0, 0]))

        y = ["walk", "walk", "walk", "run", "run", "fall"]
        guess = ["walk", "walk", "walk", "run", "run", "run"]
        print("all: {f1(y, guess):.2f}, falls: {f1(y, guess, positive = "fall"):.2f}")

    Keywords:
        f1 score, f-measure

    See also:
        precision, recall, evaluate
    """
    return metrics.class_scores(*arguments.labels_and_positive(y, predicted, positive)).f1


@builtin
def roc_auc(y: Value, scores: Value, classes: list[Label | None] | None = None) -> float:
    """Give the area under the ROC curve: how well scores rank a class above the rest.

    Args:
        y: The true labels, of at least two classes.
        scores: What `predict_proba` gives: a column for each class. For two classes it may be one
            score a sample, of any range, that is higher for the later class.
        classes: The label of each column, as `model.classes` lists them. Left out, a model's
            probabilities bring their own, and other columns are the sorted labels.

    Returns:
        1 for a perfect ranking and 0.5 for one by chance. Beyond two classes, the mean over each
        class against the rest.

    Examples:
        print(roc_auc([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9]))

        data = read_csv("penguins.csv").drop_missing()
        parts = train_test_split(data, data.sex, seed = 1)
        net = fit_table(parts.X_train, "sex", members = 1)
        print("above 0.9: {roc_auc(parts.y_test, net.predict_proba(parts.X_test)) > 0.9}")

    How it works:
        It is the share of all pairs of a positive and a negative sample in which the positive one
        scores higher, with a tie counting half. No threshold is involved.

        A model that learned from a stream has its classes in the order in which they came. Its
        probabilities keep their labels through indexing, `stack` and `vstack`. After anything
        else their order cannot be told, and it is an error to leave out `classes`.

    Reference:
        Hanley and McNeil (1982), The Meaning and Use of the Area under a Receiver Operating
        Characteristic (ROC) Curve, Radiology 143.

    Keywords:
        auc, auroc

    See also:
        plot_roc, average_precision, predict_proba
    """
    columns = arguments.score_columns(y, scores, classes, chances=False, ranked=True)
    return float(np.mean([metrics.roc_auc(*x[1:]) for x in arguments.one_against_rest(columns)]))


@builtin
def average_precision(
    y: Value,
    scores: Value,
    classes: list[Label | None] | None = None,
    positive: Label | None = None,
) -> float:
    """Give the area under the precision-recall curve: how well scores pick out a rare class.

    Args:
        y: The true labels, of at least two classes.
        scores: What `predict_proba` gives, or one score a sample, as in `roc_auc`.
        classes: As in `roc_auc`.
        positive: The class to score, as in `precision`. Beyond two classes, the result is the mean
            of each class's score.

    Returns:
        1 for a perfect ranking, and about the class's share of the samples for one by chance.

    Examples:
        print(average_precision([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9]))

        # With 1 fault in 100, a high ROC area can still mean that most alarms are false.
        faulty = (1 to 5000) > 4950
        alarm = randn(5000, seed = 1) + 2 * faulty
        print("{roc_auc(faulty, alarm):.2f}, {average_precision(faulty, alarm):.2f}")

    How it works:
        Each sample of the class sets a threshold at its own score. The result is the mean of the
        precisions at those thresholds, with no interpolation.

    Keywords:
        pr auc

    See also:
        plot_precision_recall, roc_auc, precision
    """
    each = arguments.scored_classes(y, scores, classes, positive)
    return float(np.mean([metrics.average_precision(*x[1:]) for x in each]))


@builtin
def log_loss(y: Value, scores: Value, classes: list[Label | None] | None = None) -> float:
    """Give the mean of minus the logarithm of the probability that each true label was given.

    Args:
        y: The true labels.
        scores: What `predict_proba` gives: a column for each class. For two classes it may be one
            probability a sample, that of the later class.
        classes: As in `roc_auc`.

    Returns:
        A Number, 0 or more. Lower is better, and even odds on two classes give 0.69.

    Examples:
        print(log_loss(["cat", "dog"], [0.9, 0.1; 0.2, 0.8]))

        # Both are right three times in four. Being sure and wrong costs the most.
        y = [1, 1, 1, 0]
        print("{log_loss(y, 0.75 * ones(4)):.2f}, {log_loss(y, 0.99 * ones(4)):.2f}")

    How it works:
        It is the cross-entropy, taken from probabilities and labels of any kind. A probability of
        0 counts as 2.2e-16, so that the result is finite.

    See also:
        plot_calibration, cross_entropy, predict_proba
    """
    columns = arguments.score_columns(y, scores, classes, chances=True, ranked=False)
    return metrics.log_loss(columns.true, columns.scores, columns.classes)


@builtin
def confusion_matrix(y: Value, predicted: Value) -> Any:
    """Count how often each true label was predicted as each label.

    Args:
        y: The true labels: Numbers, Bools or Strings.
        predicted: The predicted labels, as `predict_class` gives them.

    Returns:
        A square Matrix, with true labels as rows and predicted ones as columns. Both run over
        the sorted labels that occur in either argument.

    Examples:
        print(confusion_matrix(["cat", "cat", "dog"], ["cat", "dog", "dog"]))

        iris = read_csv("iris.csv")
        sepals = iris.select("species", "sepal_length", "sepal_width")
        net = fit_table(sepals, "species", members = 1, seed = 1)
        counts = confusion_matrix(iris.species, net.predict_class(iris))
        species = sort(unique(iris.species))
        show(heatmap(counts, labels = species, xlabel = "predicted", ylabel = "true"))

    See also:
        accuracy, precision, recall, heatmap
    """
    return metrics.confusion_matrix(*arguments.label_pair(y, predicted))


@builtin
def rmse(y: Value, predicted: Value) -> float:
    """Give the root of the mean squared error, in the target's own units.

    Args:
        y: The true values.
        predicted: As many predictions. A one-column Matrix counts as a Vector.

    Returns:
        A Number, 0 or more. With several targets, all their errors are pooled.

    Examples:
        print(rmse([10, 20], [13, 17]))

        # One large miss weighs more here than in the mean absolute error.
        print(rmse([0, 0, 0, 0], [0, 0, 0, 8]), mae([0, 0, 0, 0], [0, 0, 0, 8]))

    Keywords:
        root mean squared error

    See also:
        r2, mae, mse, evaluate
    """
    return metrics.rmse(*arguments.quantity_pair(y, predicted))


@builtin
def r2(y: Value, predicted: Value) -> float:
    """Give R², the share of the target's variance that the predictions explain.

    Args:
        y: The true values.
        predicted: As many predictions. A one-column Matrix counts as a Vector.

    Returns:
        1 for exact predictions, 0 for always giving the mean, and less for worse. With several
        targets, the mean over the columns.

    Examples:
        y = [1, 2, 3, 4]
        print("close:", r2(y, [1, 2, 3, 5]))
        print("always the mean:", r2(y, [2.5, 2.5, 2.5, 2.5]))
        print("worse than that:", r2(y, reverse(y)))

        # How much of a penguin's mass does its flipper explain? Fit a line, and score other birds.
        birds = read_csv("penguins.csv").drop_missing()
        X = [birds.flipper_length_mm', ones(rows(birds), 1)]
        parts = train_test_split(X, birds.body_mass_g, seed = 1)
        line = parts.X_train \\ parts.y_train
        print("{r2(parts.y_test, parts.X_test * line):.2f}")

    How it works:
        It is `1 - sum((y - predicted) .^ 2) / sum((y - mean(y)) .^ 2)`. A target that never
        varies scores 1 if it is met exactly, and else 0.

    Keywords:
        r squared, coefficient of determination

    See also:
        rmse, evaluate
    """
    return metrics.r2(*arguments.quantity_pair(y, predicted))
