"""A picture from any file: by Pillow where that loses nothing, and otherwise by FFmpeg."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dalang.base.extras import import_extra
from dalang.data.media import stills


def read_image(path: Path, size: tuple[int, int] | None, gray: bool) -> NDArray[np.float64]:
    if (picture := stills.read_still(path, size, gray)) is not None:
        return picture
    return _by_ffmpeg(path, size, gray)


def read_levels(path: Path) -> tuple[NDArray[Any], float]:
    """Its pixels as they are stored, with one channel or three, and the level of white."""
    return stills.read_levels(path) or (_by_ffmpeg(path, None, False), 1)


def _by_ffmpeg(path: Path, size: tuple[int, int] | None, gray: bool) -> NDArray[np.float64]:
    import_extra("av", "media", f"{path} is not a common still picture, so read_image")
    from dalang.data.media import pictures

    return pictures.read_image(path, size, gray)
