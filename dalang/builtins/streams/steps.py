"""Running a recurrent or causal model one time step at a time."""

from typing import Any

from dalang.builtins.models import samples
from dalang.builtins.training.probabilities import labelled
from dalang.interp.binding.parameters import Count
from dalang.interp.binding.registry import builtin
from dalang.interp.values.types import Value
from dalang.nn.model import stepwise
from dalang.nn.model.model import Model
from dalang.nn.online import advancing

CHAPTER = "Continuous training"


@builtin(must_use=True)
def advance(model: Model, x: Value, y: Value = None, proba: bool = False) -> tuple[Any, Model]:
    """Take one time step with a recurrent or causal convolutional model, which keeps its state.

    Args:
        model: A Model of sequences that looks only backwards, new or already fitted. It is not
            changed. One that has no state yet starts a sequence.
        x: One step: a Vector of its channels, a Number if there is just one, or a token.
        y: The target or label for this step. If it is given, the model also learns.
        proba: Whether a classifier gives its probabilities instead of a label.

    Returns:
        The pair `(output, model)`. The output is what `predict_one` gives for the whole sequence so
        far, or its last step, from before `y` was learned. The Model is ready for the next step.

    Examples:
        net = rnn_regressor(1, 8, seed = 1, scale = false)
        for x in [3, 1, 4]
            (output, net) = net.advance(x)
        end
        print(equal(output, net.predict_one([3, 1, 4]), tolerance = 1e-5))

        # Learn an echo as it goes: each target is the input from two steps before.
        x = randn(1200, seed = 1)
        net = rnn_regressor(1, 8, seed = 1).compile(optimizer = adam(0.01))
        errors = zeros(1200)
        for t = 2 to 1199
            (guess, net) = net.advance(x[t], x[t - 2])
            errors[t] = abs(guess - x[t - 2])
        end
        print("learned: {mean(errors[1000:]) < 0.3}")

    How it works:
        A recurrent layer keeps its memory, a causal convolution its latest inputs, and a global
        pool its mean or maximum so far. So every step costs the same. Learning is truncated
        backpropagation through time: the update of `learn_one`, through the latest 16 steps, from
        the state before them. A layer that looks ahead or attends is an error.

    Reference:
        Williams and Peng (1990), An Efficient Gradient-Based Algorithm for On-Line Training of
        Recurrent Network Trajectories, Neural Computation 2(4).

    Keywords:
        stateful rnn, hidden state, streaming inference

    See also:
        reset_state, predict_one, learn_one, start_learner, export_onnx
    """
    if model.encoding is not None:
        stepwise.restarted(model)  # it raises
    target = None if y is None else samples.targets(model, y)
    output, after = advancing.advance(model, samples.inputs(model, x), target, proba=proba)
    return labelled(after, output) if proba else output, after


@builtin(must_use=True)
def reset_state(model: Model, through: Count | None = None) -> Model:
    """Give a model that is about to take the first step of a new sequence.

    Args:
        model: A Model that `advance` takes. It is not changed.
        through: Through how many of the latest steps it is to learn. More steps find longer
            effects, and take longer. By default it stays as it was, which is 16 at first.

    Returns:
        A Model with the same weights and a state of zeros. As it has a state, a Learner gives it
        one step at a time, and `export_onnx` writes one step. `forget` takes the state away.

    Examples:
        net = rnn_regressor(1, 8, seed = 1, scale = false)
        (first, net) = net.advance(5)
        print(net.advance(5)[0] == first, net.reset_state().advance(5)[0] == first)

        # Each recording starts afresh. Here the label depends on its first step alone.
        net = sequential((gru_layer(1, 8), dense_layer(8, 2)), seed = 1)
        net = net.compile(loss = "cross_entropy", optimizer = adam(0.02))
        for recording = 1 to 150
            start = where(recording mod 2 == 0, 1, -1)
            net = net.reset_state(through = 4)
            for x in [start, 0, 0]
                (label, net) = net.advance(x, start)
            end
        end
        print(net.predict_one([1, 0, 0]), net.predict_one([-1, 0, 0]))

    See also:
        advance, forget, start_learner, export_onnx
    """
    return stepwise.restarted(model, through)
