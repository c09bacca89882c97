"""Layers that vary the training samples."""

from typing import Literal

from dalang.builtins.layers.pooling import Length
from dalang.builtins.models.raw_samples import Weight as Amount
from dalang.interp.binding.parameters import Share
from dalang.interp.binding.registry import builtin
from dalang.nn.layers import Brightness, Flip, Layer, Noise, Shift

CHAPTER = "Layers"


@builtin
def flip_layer(direction: Literal["horizontal", "vertical", "both"] = "horizontal") -> Layer:
    """Describe a layer that mirrors half of the images in training, for augmentation.

    Args:
        direction: "horizontal" swaps left and right, "vertical" top and bottom, and "both" draws
            each apart.

    Returns:
        A Record with its `kind` and `direction`. In prediction it changes nothing.

    Examples:
        # It is shown only an image that is bright on the left, and learns its mirror image too.
        layers = (flip_layer(), flatten_layer(), dense_layer(2, 1, init = "zeros"))
        net = sequential(layers, seed = 1).fit(reshape([1, 0], 1, 1, 2, 1), [5], lr = 0.2)
        print(round(net.predict_one(reshape([0, 1], 1, 2, 1)), 1))

    Keywords:
        data augmentation, image augmentation, mirror

    See also:
        shift_layer, brightness_layer, noise_layer
    """
    return Flip(direction)


@builtin
def shift_layer(most: Length) -> Layer:
    """Describe a layer that moves each image or sequence a little in training, for augmentation.

    Args:
        most: The farthest move along each axis, in pixels or steps.

    Returns:
        A Record with its `kind` and `most`. In prediction it changes nothing.

    Examples:
        summary(sequential((shift_layer(4), flip_layer(), conv2d_layer(3, 16, 3))))

    How it works:
        It is a random crop to the same size, after padding by `most` with copies of the edges.

    Keywords:
        data augmentation, image augmentation, random crop, translation

    See also:
        flip_layer, brightness_layer, noise_layer
    """
    return Shift(most)


@builtin
def brightness_layer(most: Amount, contrast: Share = 0) -> Layer:
    """Describe a layer that makes each sample lighter or darker in training, for augmentation.

    Args:
        most: It adds one number from `-most` to `most` to all of a sample. In a model that scales,
            the unit is a standard deviation.
        contrast: It also stretches the sample about its mean, by a factor from `1 - contrast` to
            `1 + contrast`.

    Returns:
        A Record with its `kind` and these arguments. In prediction it changes nothing.

    Examples:
        print(brightness_layer(0.2, contrast = 0.1))

    Keywords:
        data augmentation, image augmentation, colour jitter

    See also:
        flip_layer, shift_layer, noise_layer
    """
    return Brightness(most, contrast)


@builtin
def noise_layer(std: Amount) -> Layer:
    """Describe a layer that adds normal noise to each value in training, for augmentation.

    Args:
        std: The noise's standard deviation. In a model that scales, the unit is the feature's own.

    Returns:
        A Record with its `kind` and `std`. In prediction it changes nothing.

    Examples:
        # Noise as large as the signal halves the best slope.
        x = randn(2000, seed = 1)
        net = sequential((noise_layer(1), dense_layer(1, 1))).fit(x, x, epochs = 10, lr = 0.005)
        print(round(net.params[1].w, 1))

    Keywords:
        data augmentation, gaussian noise

    See also:
        dropout_layer, brightness_layer
    """
    return Noise(std)
