"""Resizing a picture as timm and torchvision do for a trained network."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from dalang.data.media.stills import BRIGHTNESS

_SPARE = 16  # times the length that is kept


def cropped(
    pixels: NDArray[Any], white: float, shape: tuple[int, int, int], crop: float, interpolation: str
) -> NDArray[np.float64]:
    """The middle of the picture, once it is scaled to cover `shape` with a margin; in 0 … 1.

    One that has that height and width already is left as it is.
    """
    if pixels.shape[:2] != shape[:2]:
        if pixels.dtype != np.uint8:  # they resize 8-bit pictures
            pixels = np.rint(pixels * (255 / white)).clip(0, 255).astype(np.uint8)
        pixels, white = _middle(pixels, shape[:2], crop, interpolation), 255
    if pixels.shape[2] > shape[2]:
        pixels = pixels @ BRIGHTNESS
    return np.broadcast_to(pixels / white, shape)


def _middle(pixels: NDArray[Any], size: tuple[int, int], crop: float, interpolation: str) -> Any:
    tight, needed = min(zip(pixels.shape, size, strict=False), key=lambda x: x[0] / x[1])
    # The far ends of a thin strip would be enlarged for nothing, and might fill the memory.
    top, left = (
        max(0, n - math.ceil(_SPARE * tight * new / needed)) // 2
        for n, new in zip(pixels.shape, size, strict=False)
    )
    pixels = pixels[top : len(pixels) - top, left : pixels.shape[1] - left]
    height, width = (
        max(new, math.floor(needed / crop) * n // tight)
        for n, new in zip(pixels.shape, size, strict=False)
    )
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    image = image.resize((width, height), Image.Resampling[interpolation.upper()])
    top, left = round((height - size[0]) / 2), round((width - size[1]) / 2)
    return np.atleast_3d(np.asarray(image))[top : top + size[0], left : left + size[1]]
