"""The layers with which a network works relative to each window's level."""

from dalang.builtins.specs import Layers, chained
from dalang.interp.binding.parameters import Count
from dalang.interp.binding.registry import builtin
from dalang.nn.layers import Absolute, Layer, Relative

CHAPTER = "Layers"


@builtin
def relative_layer(layers: Layers, channels: Count) -> Layer:
    """Describe a layer that shows a window to other layers without its level and its spread.

    Args:
        layers: A layer, or a List of them, that makes a Vector of steps x channels.
        channels: How many channels a step has.

    Returns:
        A Record with its `kind` and these arguments. The layer gives that Vector, then each
        channel's level, and then each channel's spread.

    Examples:
        net = sequential(relative_layer(flatten_layer(), 1))
        print(net.predict_one([100, 102, 104]))

    How it works:
        The level is the window's last step, and the spread is its mean distance from that. The
        layers are given `(x - level) / spread`. It is the first half of a `forecaster`.

    See also:
        absolute_layer, forecaster
    """
    return Relative(chained(layers), channels)


@builtin
def absolute_layer(layers: Layers, channels: Count) -> Layer:
    """Describe a layer that puts back the level and the spread that `relative_layer` took out.

    Args:
        layers: A layer, or a List of them. They read the Vector that comes before the levels and
            spreads. With several channels, their last size must be `channels`.
        channels: As in the `relative_layer`.

    Returns:
        A Record with its `kind` and these arguments. The layer gives `level + spread * layers(x)`.

    Examples:
        # It learns a slope of 1 below 10, and follows a slope of 100 near 1000.
        past = windows(0 to 9, 3)
        halves = (relative_layer(flatten_layer(), 1), absolute_layer(dense_layer(3, 1), 1))
        net = sequential(halves, seed = 1).fit(past.X, past.y, lr = 0.1)
        print(round(net.predict_one([1000, 1100, 1200])))

    How it works:
        A model of just these two layers scales its targets as it does its inputs.

    See also:
        relative_layer, forecaster
    """
    return Absolute(chained(layers), channels)
