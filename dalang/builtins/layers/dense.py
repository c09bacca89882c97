"""The plainest layers."""

from dalang.builtins.specs import ActivationSpec, InitName
from dalang.interp.binding.parameters import Count, Share
from dalang.interp.binding.registry import builtin
from dalang.nn.layers import Activate, Dense, Dropout, Layer, PReLU

CHAPTER = "Layers"


@builtin
def dense_layer(
    in_dim: Count, out_dim: Count, activation: ActivationSpec = "none", init: InitName | None = None
) -> Layer:
    """Describe a fully connected layer, which computes `activation(x * w + b)`.

    Args:
        in_dim: How many values it takes, along the last axis.
        out_dim: How many values it gives.
        activation: "relu", "leaky_relu", "elu", "gelu", "silu", "sigmoid", "tanh", "softplus",
            "softmax", "exp", "none", or a function that keeps the shape of its argument.
        init: How the weights start: "he", "xavier", "glorot_uniform", "orthogonal" or "zeros".
            Left out, it suits the activation.

    Returns:
        A Record with its `kind` and these arguments. In a model, its `params` are `{w, b}`.

    Examples:
        print(dense_layer(4, 8, activation = "relu"))

        # Weights are drawn when a model is built, and can be read and set.
        net = sequential(dense_layer(2, 1))
        net.params[0].w = [2; -1]
        print(net.predict([3, 1; 1, 1]))

        # A function of your own is compiled into the network.
        snake(x) := x + sin(x) .^ 2
        x = linspace(-3, 3, 100)
        net = sequential((dense_layer(1, 32, activation = snake), dense_layer(32, 1)), seed = 1)
        net = net.fit(x, sin(2 * x), epochs = 300, optimizer = adam(lr = 0.02))
        print("fits a wave: {net.evaluate(x, sin(2 * x)).r2 > 0.9}")

    How it works:
        `w` has `in_dim` rows and `out_dim` columns. It starts normal, with standard deviation
        `sqrt(2 / in_dim)` before a ReLU or its like (relu, leaky_relu, elu, gelu, silu) and
        `sqrt(1 / in_dim)` otherwise, so that signals keep their size from layer to layer.
        `b` starts at zero. Given sequences, the layer treats each step alike.

    Reference:
        He, Zhang, Ren and Sun (2015), Delving Deep into Rectifiers, arXiv:1502.01852.

    Keywords:
        linear layer, fully connected, hidden layer

    See also:
        sequential, dropout_layer
    """
    return Dense(in_dim, out_dim, activation, init)


@builtin
def dropout_layer(rate: Share) -> Layer:
    """Describe a layer that zeroes random inputs while training, against overfitting.

    Args:
        rate: The chance that each input is set to zero, from 0 to below 1.

    Returns:
        A Record with its `kind` and `rate`. It has no parameters.

    Examples:
        print(dropout_layer(0.2))

        # Only training drops anything: a prediction passes straight through.
        print(sequential(dropout_layer(0.5)).predict([1, 2; 3, 4]))

        # Noise is easy to learn by heart, and dropout makes that harder.
        X = randn(64, 10, seed = 1)
        noise = randn(64)
        for rate in [0, 0.8]
            layers = (dense_layer(10, 32, "relu"), dropout_layer(rate), dense_layer(32, 1))
            net = sequential(layers, seed = 1).fit(X, noise, optimizer = adam(0.01))
            print("rate {rate} learns it by heart: {net.evaluate(X, noise).r2 > 0.95}")
        end

    How it works:
        Each update draws a new mask from the model's own random key. The inputs that stay are
        multiplied by `1 / (1 - rate)`, which keeps their expected sum as it is in prediction.

    Reference:
        Srivastava, Hinton, Krizhevsky, Sutskever and Salakhutdinov (2014), Dropout: A Simple Way
        to Prevent Neural Networks from Overfitting, JMLR 15.

    Keywords:
        dropout, regularization, overfitting

    See also:
        dense_layer, mlp_classifier
    """
    return Dropout(rate)


@builtin
def activation_layer(f: ActivationSpec) -> Layer:
    """Describe a layer that only applies an activation, as after a normalisation or a sum.

    Args:
        f: The name of an activation, as in `dense_layer`, or a function that keeps the shape of
            its argument.

    Returns:
        A Record with its `kind` and `f`. It has no parameters.

    Examples:
        print(sequential(activation_layer("relu")).predict([-1, 2; 3, -4]))

        # After a last softmax, `predict` gives probabilities.
        net = sequential((dense_layer(1, 2), activation_layer("softmax")), seed = 1)
        net = net.fit([-2; -1; 1; 2], [0, 0, 1, 1], loss = "cross_entropy", lr = 0.5)
        print(round(net.predict([-3; 3]), 2))

    How it works:
        When a model ends in "softmax" or "sigmoid", a cross-entropy loss is taken from the logits
        before it, so nothing is squashed twice.

    Keywords:
        activation function, nonlinearity

    See also:
        dense_layer, prelu_layer, batch_norm_layer
    """
    return Activate(f)


@builtin
def prelu_layer(dim: Count) -> Layer:
    """Describe a ReLU that learns the slope of its negative side.

    Args:
        dim: How many features or channels it takes, along the last axis. Each has its own slope.

    Returns:
        A Record with its `kind` and `dim`. In a model, its `params` are `{a}`, at first 0.25.

    Examples:
        net = sequential(prelu_layer(1))
        print(net.predict([-4; 4]))

        # A slope of -1 makes it the absolute value.
        x = linspace(-2, 2, 20)
        print(round(net.fit(x, abs(x), lr = 0.1).params[0].a, 2))

    Reference:
        He, Zhang, Ren and Sun (2015), Delving Deep into Rectifiers, arXiv:1502.01852.

    See also:
        prelu, activation_layer
    """
    return PReLU(dim)
