"""Losses, on plain and traced arrays. Each takes the true value first."""

from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.builtins.arguments import NumericArray, described, reduced_count
from dalang.interp.binding.parameters import Numeric, Positive
from dalang.interp.binding.registry import builtin
from dalang.interp.tracing.checks import require
from dalang.interp.values.arrays import is_traced, namespace
from dalang.interp.values.printing import show
from dalang.nn.functions import losses
from dalang.nn.inputs.targets import without_ones
from dalang.nn.layers.sequence.embedding import is_index

CHAPTER = "Foundations"


def _paired(name: str, y: Any, out: Any) -> tuple[Any, Any]:
    """Both in one shape and one namespace. A Vector matches a column; nothing broadcasts."""
    if without_ones(y.shape) != without_ones(out.shape):
        labels = without_ones(y.shape) == without_ones(out.shape[:-1])
        raise DalangError(
            f"`{name}` needs one target for each output, "
            f"but was given {described(y)} and {described(out)}",
            "for class labels, use cross_entropy" if labels and out.ndim > 1 else None,
        )
    reduced_count(name, out, None, least=1)
    xp = namespace(y, out)
    return xp.asarray(y).reshape(out.shape), xp.asarray(out)


def _mean_if_valid(errors: Any, targets: Any, valid: Any, needs: str, hint: str) -> Any:
    """The mean loss. A model's program cannot raise, so there a bad target makes it NaN."""
    require(valid, targets, lambda bad: DalangError(f"{needs}, but one is {show(bad)}", hint))
    if is_traced(targets):
        return (errors * namespace(targets).where(valid.all(), 1, np.nan)).mean()
    return errors.mean()


@builtin
def mse(y: Numeric, out: Numeric) -> Any:
    """Give the mean squared error.

    Args:
        y: The true values.
        out: The predictions, one for each. A Vector matches a one-column Matrix.

    Returns:
        A Number.

    Examples:
        print(mse([1, 2, 3], [1, 2, 5]))
        print("gradient {grad(out => mse([1, 2], out), [0, 0])}")

        # The score to beat: always guessing the mean.
        polls = read_csv("trump_approval.csv")
        y = polls.five_thirty_eight
        print("mean {mse(y, mean(y) * ones(rows(y))):.2f}, yesterday {mse(y[1:], y[:end - 1]):.2f}")

    Keywords:
        mean squared error, l2 loss, loss function

    See also:
        mae, huber
    """
    return losses.squared_errors(*_paired("mse", y, out)).mean()


@builtin
def mae(y: Numeric, out: Numeric) -> Any:
    """Give the mean absolute error, which outliers sway less than the squared one.

    Args:
        y: The true values.
        out: The predictions, one for each. A Vector matches a one-column Matrix.

    Returns:
        A Number, in the units of `y`.

    Examples:
        print(mae([1, 2, 3], [1, 2, 6]))

        # Which pollster lies closest to the estimate, in points?
        polls = read_csv("trump_approval.csv")
        for name in ["gallup", "ipsos", "rasmussen"]
            print("{name} {mae(polls.five_thirty_eight, polls[name]):.2f}")
        end

    Keywords:
        mean absolute error, l1 loss

    See also:
        mse, huber
    """
    return losses.absolute_errors(*_paired("mae", y, out)).mean()


@builtin
def huber(y: Numeric, out: Numeric, delta: Positive = 1) -> Any:
    """Give a mean loss that is squared for small errors and grows steadily for large ones.

    Args:
        y: The true values.
        out: The predictions, one for each. A Vector matches a one-column Matrix.
        delta: The size of error at which it changes over.

    Returns:
        A Number.

    Examples:
        print(huber(0, 0.5), huber(0, 10), huber(0, 10, delta = 2))

        # One outlier drags a line under "mse", and hardly under "huber". The true slope is 2.
        x = linspace(-1, 1, 21)
        y = 2 * x
        y[end] = 50
        line = sequential(dense_layer(1, 1, init = "zeros"))
        for loss in ["mse", "huber"]
            print("{loss} {line.fit(x, y, loss = loss, lr = 0.3).params[0].w[0, 0]:.1f}")
        end

    How it works:
        An error e costs `e ^ 2 / 2` up to `delta`, and `delta * (abs(e) - delta / 2)` beyond.

    Reference:
        Huber (1964), "Robust estimation of a location parameter".

    Keywords:
        robust loss, smooth l1

    See also:
        mse, mae
    """
    return losses.huber_errors(*_paired("huber", y, out), delta).mean()


@builtin
def cross_entropy(labels: Numeric, logits: NumericArray) -> Any:
    """Give the mean of minus the log of the probability that each true class was given.

    Args:
        labels: Each sample's class, as an index from 0.
        logits: The scores before any softmax, with the classes on the last axis.

    Returns:
        A Number. Guessing evenly among K classes gives `log(K)`.

    Examples:
        print(cross_entropy([0, 2], [0, 0, 0; 0, 0, 0]), log(3))

        # Sure and right costs nothing; sure and wrong costs much, but stays finite.
        print(cross_entropy(0, [1000, -1000]), cross_entropy(1, [1000, -1000]))

    How it works:
        It is `log(sum(exp(z))) - z[label]`, with the largest logit subtracted first so that
        nothing overflows.

    Keywords:
        categorical cross-entropy, negative log likelihood, loss function

    See also:
        binary_cross_entropy, softmax, one_hot
    """
    *samples, classes = logits.shape
    if classes == 1:
        raise DalangError(
            "`cross_entropy` needs a logit for each class, but each sample has only one",
            "for a single logit, use binary_cross_entropy",
        )
    if without_ones(labels.shape) != without_ones(tuple(samples)):
        hint = "for one logit a sample, use binary_cross_entropy" if not samples else None
        if samples and labels.shape == logits.shape:
            hint = "turn one-hot rows into labels with argmax(Y, axis = -1)"
        raise DalangError(
            "`cross_entropy` needs one label for each row of logits, "
            f"but was given {described(labels)} and {described(logits)}",
            hint,
        )
    reduced_count("cross_entropy", logits, None, least=1)
    labels = labels.reshape(samples)
    return _mean_if_valid(
        losses.cross_entropies(labels, namespace(labels, logits).asarray(logits)),
        labels,
        is_index(labels, classes),
        f"the labels of `cross_entropy` must be whole numbers from 0 to {classes - 1}",
        "index_of(unique(labels), labels) turns any labels into indices",
    )


@builtin
def binary_cross_entropy(y: Numeric, logits: Numeric) -> Any:
    """Give the mean cross-entropy of yes-or-no answers.

    Args:
        y: The true answers: 0 and 1, Bools, or probabilities in between.
        logits: The scores before any sigmoid, one for each.

    Returns:
        A Number. Logits of 0 give `log(2)`.

    Examples:
        print(binary_cross_entropy([0, 1], [-2, 3]))
        print(binary_cross_entropy(1, 1000), binary_cross_entropy(0, 1000))

        # Several yes-or-no questions about each sample: is it outdoors, is it night?
        tags = [1, 0; 1, 1]
        print("{binary_cross_entropy(tags, [3, -3; 3, 3]):.2f} when right")
        print("{binary_cross_entropy(tags, [3, -3; 3, -3]):.2f} with one miss")

    How it works:
        It is `max(z, 0) - z * y + log(1 + exp(-abs(z)))`, in which nothing overflows.

    Keywords:
        bce, logistic loss

    See also:
        cross_entropy, sigmoid
    """
    return _mean_if_valid(
        losses.binary_cross_entropies(*_paired("binary_cross_entropy", y, logits)),
        y,
        (y >= 0) & (y <= 1),
        "the targets of `binary_cross_entropy` must lie from 0 to 1",
        "the true values come first and the logits second; for labels -1 and 1, pass y > 0",
    )
