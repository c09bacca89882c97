"""A script's paths and pictures as the batch that a model with a `picture_layer` takes."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.wording import note
from dalang.interp.binding.parameters import Mismatch, accepts
from dalang.interp.values.arrays import Array
from dalang.interp.values.printing import describe
from dalang.interp.values.types import List, Value
from dalang.nn.layers import Picture
from dalang.tasks import images


def batch(layer: Picture, X: Value) -> NDArray[Any]:
    """X is a path, a picture, a List of either, or a batch."""
    if isinstance(X, Array) and X.data.size and X.data.shape[-3:] == layer.shape:
        return images.checked(np.asarray(X.data))
    if isinstance(X, Array) and X.data.ndim == 4 and len(X.data):
        return images.prepared(layer, [_picture(Array(x)) for x in X.data])
    return images.prepared(layer, list(map(_picture, X if isinstance(X, List) else [X])))


def labelled(layer: Picture, folder: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """The pictures in a folder's subfolders, and their labels."""
    if (path := _path(folder)).is_file():
        raise DalangError(f"{path} needs its label after it", "only a folder brings its own labels")
    paths, labels = images.labelled(path, note)
    return images.prepared(layer, paths), labels


def _picture(x: Value) -> Path | NDArray[Any]:
    if isinstance(x, str):
        if os.path.isdir(path := _path(x)):  # noqa: PTH112 (`Path.is_dir` raises for a long name)
            raise DalangError(f"{path} is a folder", "give its files, as `list_files` finds them")
        return path
    if isinstance(x, Array) and x.data.size and x.data.shape[2:] in ((1,), (3,)):
        return np.asarray(x.data)
    raise DalangError(
        f"this model takes paths, or pictures of height x width x 3 or 1, not {describe(x)}"
    )


def _path(text: str) -> Path:
    """As any builtin's, it is refused in an engine without files."""
    try:
        path: Path = accepts(Path).convert(text)
    except Mismatch:
        raise DalangError(f"{describe(text)} is not a path") from None
    return path
