"""The ready-made convolutional models."""

from typing import Annotated, TypeAlias

from dalang.builtins.models.chains import Blocks, Classes
from dalang.interp.binding.context import context
from dalang.interp.binding.parameters import Check, Count, Share
from dalang.interp.binding.registry import builtin
from dalang.nn.model.model import Model
from dalang.nn.optim.optimizers import FOR_REUSED_WEIGHTS
from dalang.nn.presets import image_models
from dalang.nn.presets.architectures import class_count, classifier

CHAPTER = "Models"

SampleShape: TypeAlias = Annotated[
    list[Count],
    Check("[height, width, channels] or [steps, channels]", lambda sizes: len(sizes) in (2, 3)),
]
Channels: TypeAlias = Annotated[
    list[Count], Check("a Vector of counts above 0, such as [16, 32]", bool)
]


@builtin
def cnn_classifier(
    input_shape: SampleShape,
    channels: Channels,
    classes: Classes,
    dropout: Share = 0,
    seed: int | None = None,
    scale: bool = True,
) -> Model:
    """Build a convolutional network that sorts images, or sequences, into classes.

    Args:
        input_shape: The sizes of one sample. A grey image of 28 x 28 pixels is `[28, 28, 1]`.
        channels: How many filters each stage has.
        classes: How many classes there are, or their labels in the order of the outputs.
        dropout: The rate of a dropout layer before the last layer.
        seed: Reseeds the random generator before the weights are drawn.
        scale: Whether the model standardises each channel of its inputs itself.

    Returns:
        An untrained Model with the loss "cross_entropy" and the optimizer
        `muon(0.002, weight_decay = 0.5, averaging = 100, rms = 1)`, which takes Adam's rates.

    Examples:
        summary(cnn_classifier([28, 28, 1], [16, 32], 10))

        # With one channel, each image may also come as a plain row of its pixels.
        data = read_csv("digits.csv")
        parts = train_test_split(data.drop("digit").to_matrix(), data.digit, seed = 1)
        net = cnn_classifier([8, 8, 1], [16], 10, seed = 1)
        net = net.fit(parts.X_train, parts.y_train, epochs = 10, lr = 0.01)
        print("over 95% right: {net.evaluate(parts.X_test, parts.y_test).accuracy > 0.95}")

    How it works:
        Each stage is a convolution with a kernel of 3 and "relu", and then a max pooling that
        halves every side longer than 1, rounding down. A dense layer turns all that is left into
        a logit for each class.

    Reference:
        LeCun, Bottou, Bengio and Haffner (1998), Gradient-Based Learning Applied to Document
        Recognition, Proceedings of the IEEE 86(11).

    Keywords:
        cnn, image classification, convolutional neural network, convnet, computer vision

    See also:
        resnet_classifier, conv2d_layer, conv1d_layer, fit
    """
    generator = context().generator(seed)
    layers = image_models.cnn_layers(input_shape, channels, class_count(classes), dropout)
    return classifier(
        "cnn_classifier",
        layers,
        classes,
        generator,
        scale=scale,
        shape=input_shape,
        optimizer=FOR_REUSED_WEIGHTS,
    )


@builtin
def resnet_classifier(
    input_shape: SampleShape,
    channels: Channels,
    classes: Classes,
    blocks: Blocks = 1,
    seed: int | None = None,
    scale: bool = True,
) -> Model:
    """Build a residual network that sorts images, or sequences, into classes.

    Args:
        input_shape: The sizes of one sample. A colour image of 32 x 32 pixels is `[32, 32, 3]`.
        channels: How many filters each stage has.
        classes: How many classes there are, or their labels in the order of the outputs.
        blocks: How many residual blocks each stage has.
        seed: Reseeds the random generator before the weights are drawn.
        scale: Whether the model standardises each channel of its inputs itself.

    Returns:
        An untrained Model with the loss "cross_entropy" and the optimizer
        `muon(0.002, weight_decay = 0.5, averaging = 100, rms = 1)`, which takes Adam's rates.

    Examples:
        summary(resnet_classifier([32, 32, 3], [16, 32], 10))

        # Slow and fast waves, each a sequence of 32 steps.
        fast = rand(200, seed = 1) > 0.5
        X = sin((0.4 + 0.4 * fast)' * reshape(0 to 31, 1, 32) + 6 * rand(200, 1))
        net = resnet_classifier([32, 1], [8], 2, seed = 1).fit(X[:149], fast[:149], epochs = 30)
        print("over 95% right: {net.evaluate(X[150:], fast[150:]).accuracy > 0.95}")

    How it works:
        A first convolution leads into the stages. A block adds its input to the result of two
        convolutions with a kernel of 3, each followed by batch normalisation; "relu" comes
        between them and after the sum. Every stage but the first starts by halving each side,
        rounding up, with a convolution of kernel 1 on its shortcut. The mean of each channel goes
        to a dense layer, so the model takes samples of any height and width.

    Reference:
        He, Zhang, Ren and Sun (2015), Deep Residual Learning for Image Recognition,
        arXiv:1512.03385.

    Keywords:
        resnet, image classification, computer vision

    See also:
        cnn_classifier, residual_layer, batch_norm_layer, cosine_decay
    """
    generator = context().generator(seed)
    layers = image_models.resnet_layers(input_shape, channels, class_count(classes), blocks)
    return classifier(
        "resnet_classifier",
        layers,
        classes,
        generator,
        scale=scale,
        shape=input_shape,
        optimizer=FOR_REUSED_WEIGHTS,
    )
