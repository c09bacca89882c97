"""Layers that shrink sequences and images."""

from typing import Annotated, Literal, TypeAlias

from dalang.interp.binding.parameters import Accepts, Check, accepts
from dalang.interp.binding.registry import builtin
from dalang.nn.layers import Layer
from dalang.nn.layers.spatial.pooling import AvgPool, GlobalPool, MaxPool

CHAPTER = "Layers"

Length: TypeAlias = Annotated[
    int, Check("a whole number from 1 to a million", lambda n: 1 <= n <= 1_000_000)
]
Extent: TypeAlias = Annotated[
    int | tuple[int, int],
    Accepts(
        "a whole number from 1 to a million, or [height, width]",
        accepts(Length | tuple[Length, Length]).convert,
    ),
]


@builtin
def maxpool_layer(
    size: Extent, stride: Extent | None = None, padding: Literal["valid", "same"] = "valid"
) -> Layer:
    """Describe a layer that keeps the largest value in each window of a sequence or image.

    Args:
        size: How many steps, or pixels each way, a window covers.
        stride: How far apart the windows start. Left out, it is `size`, so that they just touch.
        padding: "same" lets windows overhang the edges, so that `n` gives `ceil(n / stride)`.

    Returns:
        A Record with its `kind` and these arguments. It has no parameters.

    Examples:
        # One sequence of six steps and one channel.
        print(flatten(sequential(maxpool_layer(2)).predict([1; 5; 2; 0; 3; 4])))

        # One image of 4 x 4 pixels.
        picture = reshape(1 to 16, 1, 4, 4, 1)
        print(reshape(sequential(maxpool_layer(2)).predict(picture), 2, 2))

    How it works:
        Each channel is pooled by itself. A length of `n` becomes `floor((n - size) / stride) + 1`,
        so an edge that does not fill a window is left out. The gradient goes to the largest
        value, and to the first one where several are equal. With "same", the overhang of
        `size - 1` is shared between the ends as in `conv2d_layer`, and is never the largest.

    Keywords:
        max pooling, downsampling

    See also:
        avgpool_layer, global_pool_layer, conv2d_layer
    """
    return MaxPool(size, stride or size, padding)


@builtin
def avgpool_layer(
    size: Extent, stride: Extent | None = None, padding: Literal["valid", "same"] = "valid"
) -> Layer:
    """Describe a layer that averages each window of a sequence or image.

    Args:
        size: How many steps, or pixels each way, a window covers.
        stride: How far apart the windows start. Left out, it is `size`, so that they just touch.
        padding: "same" lets windows overhang the edges, so that `n` gives `ceil(n / stride)`.

    Returns:
        A Record with its `kind` and these arguments. It has no parameters.

    Examples:
        # With a stride of 1 it is a moving average.
        print(flatten(sequential(avgpool_layer(3, stride = 1)).predict([3; 6; 0; 9; 12])))

        # Colour images at a quarter of their height and half of their width.
        print(shape(sequential(avgpool_layer([4, 2])).predict(ones(5, 32, 32, 3))))

    How it works:
        Each channel is pooled by itself. A length of `n` becomes `floor((n - size) / stride) + 1`,
        so an edge that does not fill a window is left out. With "same", `size - 1` zeros are added
        as in `conv2d_layer`, and count in the mean, as they do in PyTorch.

    Keywords:
        average pooling

    See also:
        maxpool_layer, global_pool_layer
    """
    return AvgPool(size, stride or size, padding)


@builtin
def global_pool_layer(kind: Literal["mean", "max"] = "mean") -> Layer:
    """Describe a layer that sums up a whole sequence or image in one value for each channel.

    Args:
        kind: Which value: "mean" or "max".

    Returns:
        A Record whose `kind` is "global_pool", and whose `reduce` is "mean" or "max". It has no
        parameters. In a graph it also takes the nodes `(sequence, mask)`, and leaves out the steps
        where the mask is false.

    Examples:
        steps = [1, 10; 2, 30; 6, 20]
        print(sequential(global_pool_layer()).predict(steps))
        print(sequential(global_pool_layer(kind = "max")).predict(steps))

        # The layers after it no longer depend on the size of the input.
        net = sequential((conv2d_layer(3, 8, 3), global_pool_layer(), dense_layer(8, 2)))
        print(shape(net.predict(ones(4, 10, 10, 3))), shape(net.predict(ones(4, 15, 20, 3))))

    How it works:
        It reduces over the steps, or over height and width. With "max", equal largest values
        share the gradient.

    Reference:
        Lin, Chen and Yan (2013), Network In Network, arXiv:1312.4400.

    Keywords:
        global average pooling

    See also:
        maxpool_layer, avgpool_layer
    """
    return GlobalPool(kind)
