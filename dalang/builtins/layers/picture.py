"""The layer that says how a network's pictures are prepared."""

from typing import Annotated, Literal, TypeAlias

from dalang.base.errors import DalangError
from dalang.builtins.media import PictureSize
from dalang.interp.binding.parameters import Check
from dalang.interp.binding.registry import builtin
from dalang.nn.layers import Layer, Picture

CHAPTER = "Layers"

_IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

Means: TypeAlias = Annotated[
    list[float],
    Check("1 or 3 Numbers from 0 to 1", lambda x: len(x) in (1, 3) and all(0 <= v <= 1 for v in x)),
]
Deviations: TypeAlias = Annotated[
    list[float],
    Check(
        "1 or 3 Numbers from 0.001 to 1",
        lambda x: len(x) in (1, 3) and all(0.001 <= v <= 1 for v in x),
    ),
]
Crop: TypeAlias = Annotated[float, Check("a Number from 0.1 to 1", lambda x: 0.1 <= x <= 1)]


@builtin
def picture_layer(
    size: PictureSize,
    mean: Means | None = None,
    std: Deviations | None = None,
    crop: Crop = 1,
    interpolation: Literal["bicubic", "bilinear"] = "bicubic",
) -> Layer:
    """Describe a first layer that normalises pictures, and lets its model take paths and any size.

    Args:
        size: The `[height, width]` that the network works at.
        mean: What is subtracted from each channel: one for grey, three for colour. Left out, it is
            ImageNet's.
        std: What each channel is then divided by; likewise.
        crop: How much of a picture's shorter side is kept when it is resized.
        interpolation: How it is resized.

    Returns:
        A Record with its `kind` and these arguments. It has no parameters.

    Examples:
        net = sequential((picture_layer([4, 4], [0.5], [0.25]), global_pool_layer()))
        print(net.predict(ones(30, 40, 3)))
        print(shape(net.predict(list_files("handwriting/test/nine"))))

    How it works:
        The layer gives `(x - mean) / std`, for pictures with values in 0 … 1. Before the model
        runs, a picture of another size is scaled with 8 bits a channel until it covers
        `size / crop`, and its middle is cut out, as torchvision's Resize and CenterCrop do.

    See also:
        pretrained, load_weights, read_image
    """
    means, deviations = tuple(mean or _IMAGENET[0]), tuple(std or _IMAGENET[1])
    if len(means) != len(deviations):
        raise DalangError("`mean` and `std` need a Number for each channel: both 1, or both 3")
    return Picture(size, means, deviations, crop, interpolation)
