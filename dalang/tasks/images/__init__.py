"""Models that start with a `picture_layer`, and so take files, and pictures of any size."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.data.media import folders
from dalang.nn.inputs.samples import Note
from dalang.nn.layers import Picture
from dalang.nn.layers.core.base import common_shape
from dalang.nn.model.model import Model

_DARKEST, _BRIGHTEST = -1, 2  # room for noise, but not for levels up to 255


def picture_layer_of(model: Model) -> Picture | None:
    """The layer that says how to prepare the model's one input, if that is a picture."""
    if len(model.inputs) == 1 and len(shape := model.inputs[0].shape) == 3:
        for layer in model.network.every_layer:
            if isinstance(layer, Picture) and common_shape(shape, layer.shape):
                return layer
    return None


def prepared(layer: Picture, pictures: Sequence[Path | NDArray[Any]]) -> NDArray[np.float64]:
    """A batch for the layer, from files, or from arrays of height x width x 1 or 3."""
    from dalang.data.media import any_picture, cropping  # they load Pillow

    def one(picture: Path | NDArray[Any]) -> NDArray[np.float64]:
        pixels, white = (
            any_picture.read_levels(picture) if isinstance(picture, Path) else (checked(picture), 1)
        )
        return cropping.cropped(pixels, white, layer.shape, layer.crop, layer.interpolation)

    return folders.stacked(one, pictures, layer.shape)


def checked(pictures: NDArray[Any]) -> NDArray[Any]:
    low, high = float(pictures.min()), float(pictures.max())
    if not _DARKEST <= low <= high <= _BRIGHTEST:
        raise DalangError(
            f"this model takes pictures with values in 0 … 1, but they span {low:g} … {high:g}",
            "divide levels of 0 … 255 by 255; the model subtracts its own mean",
        )
    return pictures


def labelled(folder: Path, note: Note) -> tuple[list[Path], NDArray[np.str_]]:
    """The pictures in a folder's subfolders, and the names of those."""
    paths, labels = folders.find_pictures(folder, note)
    if labels is None:
        raise DalangError(
            f"the pictures in {folder} have no labels",
            f"put them in a subfolder for each label, such as {folder / 'cats'}",
        )
    return paths, np.array(labels)
