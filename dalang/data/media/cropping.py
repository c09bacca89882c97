"""Resizing a picture as timm and torchvision do for a trained network."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from dalang.data.media.stills import BRIGHTNESS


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
    sides = list(zip(pixels.shape, size, strict=False))
    tight, needed = min(sides, key=lambda side: side[0] / side[1])
    starts, stops = [], []
    for old, new in sides:
        scaled = max(new, math.floor(needed / crop) * old // tight)
        first = round((scaled - new) / 2)
        starts.append(first * old / scaled)
        stops.append((first + new) * old / scaled)
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    box = starts[1], starts[0], stops[1], stops[0]
    return np.atleast_3d(image.resize(size[::-1], Image.Resampling[interpolation.upper()], box))
