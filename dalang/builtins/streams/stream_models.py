"""Models that start empty and learn from raw rows."""

from dataclasses import replace
from typing import Annotated, Literal, TypeAlias

from dalang.interp.binding.context import context
from dalang.interp.binding.parameters import Check
from dalang.interp.binding.registry import builtin
from dalang.nn.layers.stream.mixture import LIMITS
from dalang.nn.model.model import Model
from dalang.nn.model.stepwise import without_state
from dalang.nn.online.stream import building, detecting, mixing
from dalang.tasks.series import forecasting
from dalang.tasks.streams import learning

CHAPTER = "Continuous training"

Size: TypeAlias = Literal["small", "medium", "large"]
Length: TypeAlias = Annotated[
    int,
    Check(f"a whole number from 32 to {LIMITS['memory']}", lambda n: 32 <= n <= LIMITS["memory"]),
]


@builtin
def stream_classifier(
    target: str | None = None, seed: int | None = None, memory: Length = 1024, size: Size = "medium"
) -> Model:
    """Make a classifier that starts empty, and learns from raw rows as they come.

    Args:
        target: The column that holds the label, in Records and Tables. Left out, each sample is a
            Vector or a Record, and its label is given after it.
        seed: Reseeds the random generator first, so that the model is the same every time.
        memory: How many of the latest rows it remembers.
        size: How large its networks are. "small" is quicker, and "large" learns more from a long,
            steady stream.

    Returns:
        A Model that has learned nothing yet.

    Examples:
        net = stream_classifier("state", seed = 1)
        net = net.learn_one({heat = 20, state = "idle"}).learn_one({heat = 80, state = "busy"})
        print(net.predict_one({heat = 75}))

        # Each row is predicted before it is learned.
        result = stream_classifier("is_phishing", seed = 1).prequential(read_csv("phishing.csv"))
        print("accuracy {result.accuracy:.1f}, naive {result.baseline:.2f}")

    How it works:
        It mixes eleven predictors by how well each has done lately: small networks that replay
        remembered rows, attention over those rows, and the latest labels. A cell may be a number,
        a Bool, text, an ISO date or missing, and new columns, categories and classes may come at
        any time. `classes` lists the labels in the order in which they came.

    Reference:
        Cesa-Bianchi, N. and Lugosi, G. (2006). Prediction, Learning, and Games. Cambridge
        University Press.

    Keywords:
        online learning, incremental learning, streaming data, concept drift, online classification

    See also:
        stream_regressor, learn_one, predict_one, prequential, start_learner, forget
    """
    return learning.empty(True, target, size, memory, context().generator(seed))


@builtin
def stream_regressor(
    target: str | None = None, seed: int | None = None, memory: Length = 1024, size: Size = "medium"
) -> Model:
    """Make a model that starts empty, and learns to predict a number from raw rows as they come.

    Args:
        target: The column that holds the number, in Records and Tables. Left out, each sample is a
            Vector or a Record, and its number is given after it.
        seed: Reseeds the random generator first, so that the model is the same every time.
        memory: How many of the latest rows it remembers.
        size: How large its networks are. "small" is quicker, and "large" learns more from a long,
            steady stream.

    Returns:
        A Model that has learned nothing yet.

    Examples:
        net = stream_regressor(seed = 1)
        for load in rand(300, seed = 1)
            net = net.learn_one([load], 20 + 50 * load)
        end
        print(round(net.predict_one([0.6])))

        # A slow series, where the last value is hard to beat.
        polls = read_csv("trump_approval.csv")
        result = stream_regressor("five_thirty_eight", seed = 1).prequential(polls)
        print("recent error {result.recent_error:.1f}, naive {result.naive_error:.1f}")

    How it works:
        It is built as `stream_classifier` is, and also holds linear fits of the change from the
        last target. It aims at the least absolute error, so it predicts a median, and an outlier
        does little. What it learned at one setpoint stays while it runs at another.

    Keywords:
        online learning, incremental learning, streaming data, concept drift, online regression

    See also:
        stream_classifier, predict_interval, learn_one, prequential, start_learner
    """
    return learning.empty(False, target, size, memory, context().generator(seed))


@builtin(must_use=True)
def forget(model: Model) -> Model:
    """Give a model without the rows that it remembers, so that it can be handed on.

    Args:
        model: Any Model. It is not changed.

    Returns:
        A Model with the same weights. A stream model has lost its remembered rows and its last
        targets, a detector its readings and stretches, one from `fit_series` its series, and any
        other its replay memory and any state from `advance`. They fill again.

    Examples:
        sites = read_csv("phishing.csv")
        net = stream_classifier("is_phishing", seed = 1).fit(sites).forget()
        print(net.evaluate(sites).accuracy > 0.85)

    How it works:
        Weights, column names, labels and each column's usual level and spread stay. Like any
        trained model's, they say something of the data, and most of a model that has seen little.

    Keywords:
        privacy, delete stored rows

    See also:
        save_model, stream_classifier, export_onnx
    """
    if building.mixture_of(model):
        return mixing.forgotten(model)
    if detecting.is_detector(model):
        return detecting.forgotten(model)
    if forecasting.is_series_model(model):
        model = forecasting.forgotten(model)
    return replace(without_state(model), replay=model.replay and model.replay.emptied())
