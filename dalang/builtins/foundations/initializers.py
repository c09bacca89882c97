"""First weights for a layer that is written by hand."""

from typing import Any

from dalang.builtins.arguments import new_shape
from dalang.interp.binding.context import context
from dalang.interp.binding.parameters import Count, Finite
from dalang.interp.binding.registry import builtin
from dalang.nn.functions import initializers

CHAPTER = "Foundations"


@builtin
def he_init(fan_in: Count, fan_out: Count, a: Finite = 0, seed: int | None = None) -> Any:
    """Draw weights that keep a signal's size through a ReLU.

    Args:
        fan_in: The layer's number of inputs.
        fan_out: Its number of outputs.
        a: The slope of the ReLU's negative side; 0 for `relu`.
        seed: Reseeds the generator first.

    Returns:
        A fan_in x fan_out Matrix, to be used as `X * W`.

    Examples:
        print("deviation {std(he_init(200, 300, seed = 1)):.2f}")

        # The signal neither dies nor explodes through 10 layers.
        X = randn(100, 256)
        for depth = 1 to 10
            X = relu(X * he_init(256, 256))
        end
        print("root mean square {sqrt(mean(X .^ 2)):.0f}")

    How it works:
        Weights are normal, with mean 0 and standard deviation `sqrt(2 / ((1 + a ^ 2) * fan_in))`.

    Reference:
        He, Zhang, Ren and Sun (2015), "Delving deep into rectifiers", arXiv:1502.01852.

    Keywords:
        weight initialization, kaiming

    See also:
        xavier_init, relu, prelu
    """
    new_shape((fan_in, fan_out))
    return initializers.he(context().generator(seed), fan_in, fan_out, a)


@builtin
def xavier_init(fan_in: Count, fan_out: Count, seed: int | None = None) -> Any:
    """Draw weights that keep a signal's size through a linear or `tanh` layer.

    Args:
        fan_in: The layer's number of inputs.
        fan_out: Its number of outputs.
        seed: Reseeds the generator first.

    Returns:
        A fan_in x fan_out Matrix, to be used as `X * W`.

    Examples:
        print("deviation {std(xavier_init(100, 300, seed = 1)):.2f}")

        # It keeps the size of a signal that passes through a layer with no activation.
        X = randn(200, 100)
        print("{std(X):.1f} becomes {std(X * xavier_init(100, 300)):.1f}")

    How it works:
        This is `he_init` with a = 1: normal, with mean 0 and standard deviation `sqrt(1 / fan_in)`.

    Reference:
        He, Zhang, Ren and Sun (2015), "Delving deep into rectifiers", arXiv:1502.01852.

    Keywords:
        weight initialization

    See also:
        he_init, glorot_uniform_init
    """
    new_shape((fan_in, fan_out))
    return initializers.xavier(context().generator(seed), fan_in, fan_out)


@builtin
def glorot_uniform_init(fan_in: Count, fan_out: Count, seed: int | None = None) -> Any:
    """Draw weights that balance the size of the signal against that of its gradient.

    Args:
        fan_in: The layer's number of inputs.
        fan_out: Its number of outputs.
        seed: Reseeds the generator first.

    Returns:
        A fan_in x fan_out Matrix, to be used as `X * W`.

    Examples:
        W = glorot_uniform_init(200, 400, seed = 1)
        print("from {min(W):.3f} to {max(W):.3f}")

        # A layer draws its weights this way when asked by name.
        net = sequential(dense_layer(200, 400, init = "glorot_uniform"), seed = 1)
        print(equal(net.params[0].w, W, tolerance = 1e-6))

    How it works:
        The weights are uniform within `±sqrt(6 / (fan_in + fan_out))`.

    Reference:
        Glorot and Bengio (2010), "Understanding the difficulty of training deep feedforward
        neural networks".

    Keywords:
        weight initialization

    See also:
        xavier_init, he_init
    """
    new_shape((fan_in, fan_out))
    return initializers.glorot_uniform(context().generator(seed), fan_in, fan_out)
