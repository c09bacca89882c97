"""Layers that slide a kernel over sequences and images."""

import math
from typing import Literal

from dalang.base.errors import DalangError
from dalang.builtins.layers.pooling import Extent, Length
from dalang.builtins.specs import ActivationSpec, InitName
from dalang.interp.binding.parameters import Count
from dalang.interp.binding.registry import builtin
from dalang.nn.layers import Conv1d, Conv2d, ConvTranspose2d, Layer

CHAPTER = "Layers"


def _check_groups(in_channels: int, out_channels: int, groups: int) -> None:
    if in_channels % groups or out_channels % groups:
        raise DalangError(
            f"{groups} groups do not divide {in_channels} channels and {out_channels} filters",
            f"make `groups` divide both, as {math.gcd(in_channels, out_channels)} does",
        )


@builtin
def conv1d_layer(
    in_channels: Count,
    out_channels: Count,
    kernel: Length,
    stride: Length = 1,
    padding: Literal["same", "valid", "causal"] = "same",
    dilation: Length = 1,
    activation: ActivationSpec = "none",
    init: InitName | None = None,
    groups: Count = 1,
) -> Layer:
    """Describe a layer that slides learned filters along a sequence of steps x channels.

    Args:
        in_channels: How many values each step has.
        out_channels: How many filters there are, each giving one value a step.
        kernel: How many steps a filter reads.
        stride: How many steps it moves at a time.
        padding: "same" adds zeros at both ends, so that `n` steps give `ceil(n / stride)`.
            "causal" adds them all at the start, so that no output reads a later step.
            "valid" adds none.
        dilation: How far apart the steps are that a filter reads.
        activation: A name or a function, as for `dense_layer`.
        init: How the weights start, as for `dense_layer`.
        groups: How many groups the channels are split into, as for `conv2d_layer`.

    Returns:
        A Record with its `kind` and these arguments. In a model, its `params` are `{w, b}`, where
        `w` is kernel x (in_channels / groups) x out_channels. In a graph it also takes the nodes
        `(sequence, mask)`, and reads the padding as zeros.

    Examples:
        # Each step less the one before it.
        net = sequential(conv1d_layer(1, 1, 2, padding = "causal"))
        net.params[0].w = reshape([-1, 1], 2, 1, 1)
        print(flatten(net.predict([1; 4; 9; 16])))

        # Doubling the dilation lets three layers see eight steps.
        layers = map([1, 2, 4], d => conv1d_layer(1, 1, 2, padding = "causal", dilation = d))
        pulse = zeros(20, 1)
        pulse[5, 0] = 1
        print(find(flatten(sequential(layers, seed = 1).predict(pulse)) != 0))

    How it works:
        With `p` zeros before the input, output step `t` is `b` plus the sum over `k` of
        `x[t * stride + k * dilation - p] * w[k]`. The weights start as those of a dense layer with
        `kernel * in_channels` inputs.

    Reference:
        van den Oord et al. (2016), WaveNet: A Generative Model for Raw Audio, arXiv:1609.03499.

    Keywords:
        conv, convolution, 1d convolution, temporal convolution, tcn

    See also:
        conv2d_layer, maxpool_layer, global_pool_layer, cnn_classifier
    """
    _check_groups(in_channels, out_channels, groups)
    return Conv1d(
        in_channels, out_channels, kernel, stride, padding, dilation, activation, init, groups
    )


@builtin
def conv2d_layer(
    in_channels: Count,
    out_channels: Count,
    kernel: Extent,
    stride: Extent = 1,
    padding: Literal["same", "valid"] = "same",
    dilation: Extent = 1,
    activation: ActivationSpec = "none",
    init: InitName | None = None,
    groups: Count = 1,
) -> Layer:
    """Describe a layer that slides learned filters over an image of height x width x channels.

    Args:
        in_channels: How many values each pixel has: 1 for grey, 3 for colour.
        out_channels: How many filters there are, each giving one value a pixel.
        kernel: How many pixels a filter reads each way.
        stride: How many pixels it moves at a time.
        padding: "same" adds zeros all round, so that a side of `n` gives `ceil(n / stride)`.
            "valid" adds none.
        dilation: How far apart the pixels are that a filter reads.
        activation: A name or a function, as for `dense_layer`.
        init: How the weights start, as for `dense_layer`.
        groups: Splits the channels and the filters into so many groups, and each filter reads
            only its own. `groups = in_channels` makes a depthwise convolution.

    Returns:
        A Record with its `kind` and these arguments. In a model, its `params` are `{w, b}`, where
        `w` is kernel height x kernel width x (in_channels / groups) x out_channels.

    Examples:
        # A filter that finds an upright edge.
        net = sequential(conv2d_layer(1, 1, [1, 2], padding = "valid"))
        net.params[0].w = reshape([-1, 1], 1, 2, 1, 1)
        picture = [0, 0, 1, 1; 0, 0, 1, 1]
        print(reshape(net.predict(reshape(picture, 2, 4, 1)), 2, 3))

        # Handwritten digits of 8 x 8 pixels.
        data = read_csv("digits.csv")
        X = reshape(data.drop("digit").to_matrix() / 16, rows(data), 8, 8, 1)
        net = sequential((
            conv2d_layer(1, 16, 3, stride = 2, activation = "relu"),
            flatten_layer(),
            dense_layer(4 * 4 * 16, 10)), seed = 1)
        net = net.fit(X[:1499], data.digit[:1499], loss = "cross_entropy", epochs = 30)
        scores = net.evaluate(X[1500:], data.digit[1500:])
        print("reads over 85% of new digits: {scores.accuracy > 0.85}")

    How it works:
        Each output is `b` plus the sum of the filter's weights times the pixels under them; the
        filter is not flipped. "same" adds `dilation * (kernel - 1)` zeros along each axis, half at
        each end, with an odd one at the far end. The weights start as those of a dense layer with
        as many inputs as a filter has.

    Reference:
        LeCun, Bottou, Bengio and Haffner (1998), Gradient-Based Learning Applied to Document
        Recognition, Proceedings of the IEEE 86(11).

    Keywords:
        conv, convolution, 2d convolution, convolutional layer, cnn

    See also:
        cnn_classifier, maxpool_layer, conv_transpose2d_layer, conv1d_layer
    """
    _check_groups(in_channels, out_channels, groups)
    return Conv2d(
        in_channels, out_channels, kernel, stride, padding, dilation, activation, init, groups
    )


@builtin
def conv_transpose2d_layer(
    in_channels: Count,
    out_channels: Count,
    kernel: Extent,
    stride: Extent = 2,
    activation: ActivationSpec = "none",
    init: InitName | None = None,
) -> Layer:
    """Describe a layer that enlarges an image with learned filters, as a decoder does.

    Args:
        in_channels: How many values each pixel has.
        out_channels: How many values each pixel of the larger image has.
        kernel: How many pixels each way an input pixel paints. A multiple of `stride` covers
            the result evenly.
        stride: How many times larger the height and width become.
        activation: A name or a function, as for `dense_layer`.
        init: How the weights start, as for `dense_layer`.

    Returns:
        A Record with its `kind` and these arguments. In a model, its `params` are `{w, b}`, where
        `w` is kernel height x kernel width x in_channels x out_channels.

    Examples:
        # Each pixel becomes a block of 2 x 2.
        net = sequential(conv_transpose2d_layer(1, 1, 2))
        net.params[0].w = ones(2, 2, 1, 1)
        print(reshape(net.predict(reshape([1, 2, 3, 4], 2, 2, 1)), 4, 4))

        # It gives back the size that a strided convolution took away.
        net = sequential((conv2d_layer(3, 8, 3, stride = 2), conv_transpose2d_layer(8, 3, 4)))
        print(shape(net.predict(ones(5, 28, 28, 3))))

    How it works:
        Each input pixel adds the kernel, times its own value, to the result; neighbours do so
        `stride` pixels apart. The overhang of `kernel - stride` pixels is cut off, half at each
        end, with an odd one at the near end.

    Reference:
        Dumoulin and Visin (2016), A Guide to Convolution Arithmetic for Deep Learning,
        arXiv:1603.07285.

    Keywords:
        deconvolution, upsampling, transposed convolution

    See also:
        conv2d_layer
    """
    return ConvTranspose2d(in_channels, out_channels, kernel, stride, activation, init)
