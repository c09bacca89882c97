"""Activations, on plain and traced arrays."""

from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.builtins.arguments import NumericArray, described, reduced_count
from dalang.interp.binding.parameters import Numeric
from dalang.interp.binding.registry import builtin
from dalang.interp.values.arrays import check_broadcast
from dalang.nn.functions import activations

CHAPTER = "Foundations"


@builtin
def relu(x: Numeric) -> Any:
    """Keep the positive elements and turn the others into 0.

    Args:
        x: A Number or an array.

    Returns:
        The same shape.

    Examples:
        print(relu([-2, 0, 3]))
        print("slopes {grad(x => sum(relu(x)), [-2, 0, 3])}")

        # A sum of shifted copies bends where it likes, which is how a network draws a curve.
        x = linspace(-2, 3)
        show(plot(x, relu(x + 1) - 2 * relu(x) + 1.5 * relu(x - 1)))

    How it works:
        The slope at exactly 0 is taken to be 0. A NaN stays NaN, so it cannot hide.

    Keywords:
        activation function, rectified linear unit

    See also:
        leaky_relu, prelu, he_init
    """
    return activations.relu(x)


@builtin
def prelu(x: Numeric, a: Numeric) -> Any:
    """Keep the positive elements and multiply the others by a slope that can be learned.

    Args:
        x: A Number or an array.
        a: The slope: a Number, or a Vector with one for each column. 0 gives `relu`.

    Returns:
        The shape of `x`.

    Examples:
        print(prelu([-2, 3], 0.25))
        print("gradient by the slope: {grad(a => sum(prelu([-2, -1, 3], a)), 0.25)}")

        # Each column may have a slope of its own, as in `prelu_layer`.
        print(prelu([-2, -2; 3, -4], [0.1, 0.5]))

    Reference:
        He, Zhang, Ren and Sun (2015), "Delving deep into rectifiers", arXiv:1502.01852.

    See also:
        relu, leaky_relu, he_init
    """
    check_broadcast(x, a)
    if np.broadcast_shapes(x.shape, np.shape(a)) != x.shape:
        raise DalangError(f"{described(x)} cannot take its slopes from {described(a)}")
    return activations.prelu(x, a)


@builtin
def leaky_relu(x: Numeric, a: Numeric = activations.LEAKY_SLOPE) -> Any:
    """Keep the positive elements and shrink the others, so that no unit stops learning.

    Args:
        x: A Number or an array.
        a: The slope of the negative side.

    Returns:
        The shape of `x`.

    Examples:
        print(leaky_relu([-2, 3]), leaky_relu([-2, 3], a = 0.2))

        # A unit that is always negative still has a gradient, so it can recover.
        print(grad(relu, -3), grad(leaky_relu, -3))

    See also:
        relu, prelu, elu
    """
    return prelu(x, a)


@builtin
def elu(x: Numeric) -> Any:
    """Keep the positive elements and bend the others toward -1, as `exp(x) - 1`.

    Args:
        x: A Number or an array.

    Returns:
        The same shape.

    Examples:
        print(elu([-10, -1, 0, 2]))

        # It levels off at -1, where `relu` stops at 0.
        x = linspace(-4, 4)
        show(plot(x, [elu(x)', relu(x)'], labels = ["elu", "relu"]))

    Reference:
        Clevert, Unterthiner and Hochreiter (2015), "Fast and accurate deep network learning by
        exponential linear units (ELUs)", arXiv:1511.07289.

    See also:
        relu, gelu
    """
    return activations.elu(x)


@builtin
def gelu(x: Numeric) -> Any:
    """Weight each element by the chance that a normal draw lies below it.

    Args:
        x: A Number or an array.

    Returns:
        The same shape.

    Examples:
        print("{gelu([-3, -1, 0, 1, 3]):.3f}")

        # A smooth `relu`, which dips a little below 0.
        x = linspace(-3, 3)
        show(plot(x, [gelu(x)', relu(x)'], labels = ["gelu", "relu"]))

    How it works:
        This is the tanh form, `x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x ^ 3)))`, which
        lies within 0.001 of the exact one.

    Reference:
        Hendrycks and Gimpel (2016), "Gaussian error linear units (GELUs)", arXiv:1606.08415.

    Keywords:
        activation function

    See also:
        silu, relu
    """
    return activations.gelu(x)


@builtin
def silu(x: Numeric) -> Any:
    """Weight each element by its own sigmoid; also known as swish.

    Args:
        x: A Number or an array.

    Returns:
        The same shape.

    Examples:
        print(silu([-3, 0, 3]))

        # It dips further than `gelu`, and for longer.
        x = linspace(-5, 2)
        show(plot(x, [silu(x)', gelu(x)'], labels = ["silu", "gelu"]))

    See also:
        gelu, sigmoid
    """
    return activations.silu(x)


@builtin
def sigmoid(x: Numeric) -> Any:
    """Squash each element into the range from 0 to 1, as `1 / (1 + exp(-x))`.

    Args:
        x: A Number or an array, such as the logits of a yes-or-no question.

    Returns:
        The same shape.

    Examples:
        print(sigmoid([-1000, 0, 2, 1000]))

        # Logistic regression by hand: the chance of passing, by hours of study.
        hours = linspace(0, 10)
        show(plot(hours, sigmoid(1.2 * hours - 5), xlabel = "hours", ylabel = "chance"))

    Keywords:
        activation function, logistic function

    See also:
        softmax, tanh, binary_cross_entropy
    """
    return activations.sigmoid(x)


@builtin
def tanh(x: Numeric) -> Any:
    """Squash each element into the range from -1 to 1 with the hyperbolic tangent.

    Args:
        x: A Number or an array.

    Returns:
        The same shape.

    Examples:
        print(tanh([-100, 0, 0.5]))

        # It has the shape of `sigmoid`, but is centred on 0.
        x = linspace(-4, 4)
        show(plot(x, [tanh(x)', sigmoid(x)'], labels = ["tanh", "sigmoid"]))

    Keywords:
        activation function

    See also:
        sigmoid, xavier_init
    """
    return activations.tanh(x)


@builtin
def softplus(x: Numeric) -> Any:
    """Make each element positive with `log(1 + exp(x))`, a smooth `relu`.

    Args:
        x: A Number or an array.

    Returns:
        The same shape. Large elements do not overflow.

    Examples:
        print(softplus([-5, 0, 1000]))

        # Always above 0, it suits an output such as a standard deviation or a rate.
        x = linspace(-4, 4)
        show(plot(x, [softplus(x)', relu(x)'], labels = ["softplus", "relu"]))

    See also:
        relu, sigmoid
    """
    return activations.softplus(x)


@builtin
def softmax(x: NumericArray) -> Any:
    """Turn logits into probabilities that add up to 1 along the last axis.

    Args:
        x: A Vector of logits, or an array with the classes on its last axis.

    Returns:
        The same shape.

    Examples:
        print(softmax([1, 2, 3]))

        # Each row is a sample. Only the differences within a row matter.
        print(softmax([0, 0; 1000, 1001]))

    Keywords:
        activation function

    See also:
        cross_entropy, sigmoid, choice
    """
    reduced_count("softmax", x, x.ndim - 1, least=1)
    return activations.softmax(x)
