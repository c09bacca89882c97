"""Learning and predicting one sample at a time."""

from typing import Any

from dalang.base.errors import DalangError
from dalang.builtins.models import raw_samples, samples
from dalang.builtins.models.raw_samples import Weight
from dalang.builtins.streams.strategies import Id, copied
from dalang.builtins.training.probabilities import labelled
from dalang.interp.binding.registry import builtin
from dalang.interp.values.types import Value
from dalang.nn.model.model import Model
from dalang.nn.online import one_sample
from dalang.nn.online.background.learner import Learner
from dalang.nn.online.stream.building import mixture_of
from dalang.nn.online.stream.detecting import is_detector
from dalang.tasks.anomalies import detection
from dalang.tasks.series import forecasting
from dalang.tasks.streams import learning

CHAPTER = "Continuous training"


@builtin(must_use=True)
def learn_one(model: Model, x: Value, y: Value = None, weight: Weight | None = None) -> Model:
    """Update a model with a single sample.

    Args:
        model: Any Model, new or already fitted. It is not changed.
        x: One sample, such as a row `X[i, :]`. A stream or table model takes a Record, and one
            from `fit_series` its next reading, as a Record or a bare Number.
        y: Its target or label. A model that knows its target's name finds it in `x`, and an
            encoder or a detector needs none. If it is missing, a stream model stays as it is.
        weight: For a stream model, how much the sample counts beside the others; at first 1.

    Returns:
        The Model after one step of its optimizer.

    Examples:
        net = mlp_classifier(2, [8], 3, seed = 1)
        net = net.learn_one([0.5, 1], "walk").learn_one([3, 9], "run")
        print(net.steps, net.classes)

        # Follow a relation that turns around halfway. Each sample is predicted, then learned.
        net = mlp_regressor(1, [16], seed = 1).compile(optimizer = adam(lr = 0.01))
        errors = []
        for t = 0 to 3999
            x = rand(1)
            y = where(t < 2000, 50, -50) * x[0]
            errors = append(errors, abs(net.predict_one(x) - y))
            net = net.learn_one(x, y)
        end
        print("lost at the turn: {mean(errors[2000:2009]) > 10}")
        print("found again: {mean(errors[3500:]) < 3}")

    How it works:
        It is the update of `fit` with a batch of one, with the model's own loss and optimizer.
        A model that scales keeps a running mean and deviation of its inputs and targets, and takes
        a shorter step on a sample that lies far out. A new label takes a free output. A sample with
        NaN or Inf in it is an error, and the model you had stays as it was.

    Keywords:
        online learning, incremental learning, partial fit, continual learning

    See also:
        predict_one, compile, prequential, start_learner, fit
    """
    if model.encoding is not None and mixture_of(model):
        sample, target = raw_samples.sample(x), raw_samples.target(y)
        return learning.learn_one(model, sample, target, 1.0 if weight is None else weight)
    if weight is not None:
        raw_samples.refuse_for_others(model, weight=weight)
    if model.encoding is not None and is_detector(model):
        raw_samples.refuse_labels(y)
        return detection.learn_one(model, raw_samples.sample(x))
    if model.encoding is not None and forecasting.is_series_model(model):
        return forecasting.learn_one(model, raw_samples.reading(model, x, y))
    x, y = samples.pair(model, x, y)
    return one_sample.learn_one(model, x, y)


@builtin
def predict_one(model: Model | Learner, x: Value, proba: bool = False, id: Id | None = None) -> Any:
    """Predict a single sample, with the least delay.

    Args:
        model: Any Model; or a Learner, whose newest model is used.
        x: One sample, such as a row `X[i, :]`. A stream or table model takes a Record, and never
            reads the target in it.
        proba: Whether a classifier gives its probabilities instead of a label.
        id: For a Learner, a Number or String under which it keeps the sample, until
            `submit(learner, id = …, y = …)` brings the target.

    Returns:
        A classifier's label, which is `none` until it has seen one. Otherwise the model's output
        for this sample: a Number if there is just one.

    Examples:
        net = mlp_regressor(2, [8], seed = 1)
        print(net.predict_one([1, 2]), net.learn_one([1, 2], 70).predict_one([1, 2]))

        iris = read_csv("iris.csv")
        net = mlp_classifier(4, [16], 3, seed = 1)
        net = net.fit(iris.drop("species").to_matrix(), iris.species, lr = 0.01)
        flower = [5.0, 3.4, 1.5, 0.2]
        print(net.predict_one(flower), round(net.predict_one(flower, proba = true), 1))

    Keywords:
        real-time inference, low latency

    See also:
        learn_one, predict, predict_class, start_learner, submit
    """
    if isinstance(model, Learner):
        samples.refuse_detector(model.model)
        newest, answer = model.predict_one(x if id is None else copied(x), proba, id)
    elif id is not None:
        raise DalangError(
            "only a Learner keeps samples under an `id`", "start one: start_learner(model)"
        )
    elif model.encoding is not None and mixture_of(model):
        newest, answer = model, learning.predict_one(model, raw_samples.sample(x), proba=proba)[0]
    else:
        newest, answer = model, one_sample.predict_one(model, samples.inputs(model, x), proba=proba)
    return labelled(newest, answer) if proba else answer
