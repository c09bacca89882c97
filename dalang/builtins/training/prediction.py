"""Using a trained model on many rows."""

import functools
import math
from typing import Annotated, Any, TypeAlias

from dalang.base.errors import DalangError
from dalang.base.wording import note
from dalang.builtins.models import samples
from dalang.builtins.models.samples import Inputs, Targets, asked
from dalang.builtins.training.metric_arguments import Positives
from dalang.builtins.training.probabilities import labelled
from dalang.interp.binding.context import context
from dalang.interp.binding.parameters import Check
from dalang.interp.binding.registry import builtin
from dalang.interp.tracing.checks import require
from dalang.interp.values.arrays import Array
from dalang.interp.values.types import Record, Value, to_python
from dalang.nn.inputs.samples import by_name, read
from dalang.nn.layers.sequence.embedding import is_index
from dalang.nn.model.model import Model
from dalang.nn.online.background.learner import Learner
from dalang.nn.predict import evaluation, prediction, pure
from dalang.tasks.traced_rows import Reader

CHAPTER = "Training"

Threshold: TypeAlias = Annotated[float, Check("a Number between 0 and 1", lambda x: 0 < x < 1)]


def _traceable(model: Model, X: Value) -> Any:
    """Inside a traced function, X as the model's arrays; otherwise None."""
    if not context().tracing:
        return None
    if isinstance(X, Record | Array) and (reader := Reader.of(model)):
        return reader(to_python(X))
    parts = X.values() if isinstance(X, Record) else [X]
    return _with_checked_tokens(model, X) if all(isinstance(x, Array) for x in parts) else None


def _with_checked_tokens(model: Model, X: Value) -> Any:
    network, given = model.network, to_python(X)
    parts = by_name(network.input_names, given, "X")
    for x, count, optional in zip(parts, network.index_counts, network.optional, strict=True):
        if count is not None and count < math.inf and not optional:
            require(is_index(x, count), x, functools.partial(_bad_token, int(count)))
    return given


def _bad_token(count: int, value: float) -> DalangError:
    return DalangError(f"X has {value:.15g}, but it must hold whole numbers from 0 to {count - 1}")


@builtin
def predict(model: Model | Learner, X: Inputs) -> Any:
    """Give a model's outputs for some samples.

    Args:
        model: Any Model; or a Learner, whose newest model is used.
        X: The samples, along the first axis; or a single sample. A model from `fit_table` takes
            a Table, or a Record.

    Returns:
        A row for each sample: quantities in the target's own units, or a classifier's logits.

    Examples:
        net = sequential(dense_layer(2, 1))
        net.params[0] = {w = [1; 10], b = [0.5]}
        print(net.predict([1, 2; 3, 4]))
        print(net.predict([1, 2]))

        X = rand(400, 2, seed = 1)
        net = mlp_regressor(2, [32], 2, seed = 1).fit(X, 100 * X + 1000)
        print(round(net.predict([0.2, 0.7]), -1))

    How it works:
        Nothing is random and nothing is learned, so a row's result is the same in any batch. Rows
        are worked through in chunks, and millions need little more memory than their result.
        Inside a function given to `grad`, it can be differentiated with respect to `X`.

    Keywords:
        inference, forward pass

    See also:
        predict_class, predict_proba, predict_one, evaluate
    """
    model, X = asked(model, X)
    if (traced := _traceable(model, X)) is not None:
        return pure.predict_traced(model, traced, proba=False)
    return prediction.predict(model, samples.inputs(model, X))


@builtin
def predict_proba(model: Model | Learner, X: Inputs) -> Any:
    """Give a classifier's probability for each class.

    Args:
        model: A classifier; or a Learner, whose newest model is used.
        X: The samples, along the first axis; or a single sample. A model from `fit_table` takes
            a Table, or a Record.

    Returns:
        A row for each sample, with columns in the order of `model.classes`. A model with a single
        output gives one column: the probability of the second of its two classes.

    Examples:
        iris = read_csv("iris.csv")
        X = iris.drop("species").to_matrix()
        net = mlp_classifier(4, [16], 3, seed = 1).fit(X, iris.species, lr = 0.01)
        print(net.classes)
        print(round(net.predict_proba(X[[0, 100], :]), 1))

        # Act only where the model is sure, and pass the rest to a person.
        sites = read_csv("phishing.csv")
        parts = train_test_split(sites.drop("is_phishing").to_matrix(), sites.is_phishing, seed = 1)
        net = mlp_classifier(9, [16], 2, seed = 1).fit(parts.X_train, parts.y_train, epochs = 30)
        sure = max(net.predict_proba(parts.X_test), axis = 1) > 0.9
        right = net.predict_class(parts.X_test) == parts.y_test
        print("sure of {mean(sure):.1f} of the sites")
        print("accuracy {mean(right[sure]):.2f} on those, {mean(right[not sure]):.1f} on the rest")

    How it works:
        It is the softmax of the logits, or their sigmoid under "binary_cross_entropy", applied
        once even if the last layer has one too. An output that has no label yet gets 0.

    Keywords:
        class probabilities, confidence

    See also:
        predict_class, predict, predict_one
    """
    model, X = asked(model, X)
    if (traced := _traceable(model, X)) is not None:
        return pure.predict_traced(model, traced, proba=True)
    return labelled(model, prediction.predict_proba(model, samples.inputs(model, X)))


@builtin
def predict_class(model: Model | Learner, X: Inputs, threshold: Threshold | None = None) -> Any:
    """Give the most likely label for each sample.

    Args:
        model: A classifier; or a Learner, whose newest model is used.
        X: The samples, along the first axis; or a single sample. A model from `fit_table` takes
            a Table, or a Record.
        threshold: For two classes, the probability of the second above which it is chosen.

    Returns:
        The labels as training gave them: a Vector of Numbers or Bools, or a List of Strings.
        A graph with named outputs gives a Record, with a field for each one that classifies.

    Examples:
        X = [-2; -1; 1; 2]
        net = mlp_classifier(1, [], 2, seed = 1).fit(X, [-1, -1, 1, 1], lr = 0.1)
        print(net.predict_class([-5; 0.5]))

        iris = read_csv("iris.csv")
        net = mlp_classifier(4, [16], 3, seed = 1)
        net = net.fit(iris.drop("species").to_matrix(), iris.species, lr = 0.01)
        print(net.predict_class([5.0, 3.4, 1.5, 0.2; 6.9, 3.1, 5.9, 2.3]))

    Keywords:
        predict labels, classify

    See also:
        predict_proba, predict_one, evaluate
    """
    model, X = asked(model, X)
    if threshold is not None:
        model = prediction.with_threshold(model, threshold)
    return prediction.predict_class(model, samples.inputs(model, X))


@builtin
def evaluate(
    model: Model, X: Inputs, Y: Targets = None, positive: Positives | None = None
) -> dict[str, Any]:
    """Score a model on samples whose targets are known.

    Args:
        model: Any Model.
        X: The samples, along the first axis.
        Y: Their targets or labels. A model from `fit_table` finds them in the Table.
        positive: The class that `f1` scores, or a Record of these by output. Left out, it is the
            rarer of two classes in Y, or the later in a tie.

    Returns:
        The Record `{loss, accuracy, f1}` for a classifier, or `{loss, mae, rmse, r2}`. Where `f1`
        is that of one class, a further field `positive` says which. Named outputs each have such a
        Record, beside the model's whole `loss`.

    Examples:
        net = sequential(dense_layer(1, 1))
        net.params[0].w = [2] as matrix(1, 1)
        print(net.evaluate([1, 2, 3, 4], [2, 4, 6, 10]))

        data = read_csv("digits.csv")
        parts = train_test_split(data.drop("digit").to_matrix(), data.digit, seed = 1)
        net = mlp_classifier(64, [64], 10, seed = 1).fit(parts.X_train, parts.y_train, epochs = 30)
        scores = net.evaluate(parts.X_test, parts.y_test)
        print("accuracy {scores.accuracy:.2f}, F1 {scores.f1:.2f}")

    How it works:
        `loss` is the model's own, as in `loss_history`, so it is in standardised units if the
        model scales its targets. `mae` and `rmse` are always in the target's units. Beyond two
        classes, `f1` is the mean of each class's, unless `positive` is given. A label that the
        model was not trained on counts as a miss, with a note, and its rows are left out of `loss`.

    Keywords:
        test a model, metrics, model performance, test accuracy

    See also:
        fit, cross_validate, predict
    """
    X, Y = samples.pair(model, X, Y, scoring=True)
    if positive is None:
        return evaluation.evaluate(model, X, Y, note)
    positives = evaluation.positive_classes(*read(model, X, Y, scoring=True), positive)
    return evaluation.evaluate(model, X, Y, note, positives)
