"""Scoring a model on a stream as it learns."""

from typing import Any

from dalang.builtins.models import raw_samples, samples
from dalang.builtins.models.raw_samples import Weights
from dalang.interp.binding.parameters import Size
from dalang.interp.binding.registry import builtin
from dalang.interp.values.types import Value
from dalang.nn.model.model import Model
from dalang.nn.online import prequential as streams
from dalang.nn.online.stream.building import mixture_of
from dalang.tasks.streams import learning

CHAPTER = "Continuous training"


@builtin(must_use=True)
def prequential(
    model: Model,
    X: Value,
    Y: Value = None,
    delay: Size | None = None,
    weight: Weights | None = None,
) -> dict[str, Any]:
    """Go through a stream's rows in order, predicting each before learning it.

    Args:
        model: A Model, new or already trained, but not a detector or one from `fit_series`. It is
            not changed.
        X: The samples, along the first axis, in the order in which they came.
        Y: Each sample's target or label. A model that knows its target's name takes a Table as X,
            and finds the targets there.
        delay: How many more rows are predicted before a row's target is known. If left out it is
            0; or if the targets overlap, as those from `windows` do, their horizon less 1.
        weight: For a stream model, how much each row counts in learning, though not in the scores.

    Returns:
        A Record. `model` has learned every row. `predictions` holds what `predict_one` gave for
        each, with NaN or `none` before a classifier's first label. `accuracy` or `mae` scores
        them all, and `baseline` is the same score for the best naive baseline: the last known
        target, or the majority label or the mean so far. For windows of a series, repeating the
        last known value over the whole horizon is a guess too. `errors` and `baseline_errors` have
        each row's absolute error, or 1 for a wrong label, and `drifts` the rows at which the errors
        leapt; `plot_stream` draws them. A stream model adds `recent_error`, `naive_error` and
        `shares`, as `status` does.

    Examples:
        x = 0 to 999
        result = mlp_regressor(1, [8], seed = 1).prequential(x mod 2, 10 * (x mod 2))
        print(round(result.predictions[996:], 1), round(result.baseline, 1))

        # Raw columns, no epochs and no test set: every prediction is of a row not yet seen.
        data = read_csv("phishing.csv")
        X = data.drop("is_phishing").to_matrix()
        net = mlp_classifier(9, [64], 2, seed = 1).compile(optimizer = adam(0.003), replay = 8)
        result = net.prequential(X, data.is_phishing)
        print("accuracy {result.accuracy:.1f}, naive {result.baseline:.2f}")

        # What if each label came 300 rows late?
        print(net.prequential(X, data.is_phishing, delay = 300).accuracy < result.accuracy - 0.05)

    How it works:
        It equals a loop of `predict_one` and `learn_one`, but hundreds of rows run in one
        compiled call. The baseline uses only a row's own window and the targets that `delay` has
        released, and leaves out the first rows, which have none.

    Reference:
        Dawid, A. P. (1984). Statistical theory: the prequential approach. Journal of the Royal
        Statistical Society, Series A, 147(2).

    Keywords:
        progressive validation, test then train, online evaluation

    See also:
        plot_stream, learn_one, predict_one, compile, start_learner
    """
    if mixture_of(model):
        return learning.prequential(model, *raw_samples.lessons(model, X, Y), weight, delay or 0)
    raw_samples.refuse_for_others(model, weight=weight)
    return streams.prequential(model, *samples.pair(model, X, Y), delay)
