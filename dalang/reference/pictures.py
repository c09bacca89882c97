"""Figures as small PNG files, and whether two of them show the same."""

import io
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from dalang.data.figures.figure import Figure

_COLOURS = 256
# Pictures are compared in cells of 8 x 8 pixels. Other smoothing, or a shift by one pixel, changes
# a cell by at most 255 / 8; a line that moves elsewhere changes a hundred cells by more.
_CELL = 8
_VISIBLE_CHANGE = 36
_CELLS_THAT_MAY_CHANGE = 12


@dataclass(frozen=True)
class Picture:
    description: str
    """Its title, kind and axes. The page holds these, so they are compared as words."""
    png: bytes

    @classmethod
    def of(cls, figure: Figure) -> "Picture":
        drawn = Image.open(io.BytesIO(figure.render())).convert("RGB")
        file = io.BytesIO()
        drawn.quantize(_COLOURS, Image.Quantize.MAXCOVERAGE).save(file, "PNG", optimize=True)
        axes = {"x": figure.xlabel, "y": figure.ylabel}
        labels = [f"{axis}: {label}" for axis, label in axes.items() if label]
        return cls(
            "; ".join(filter(None, [figure.title, figure.summary, *labels])), file.getvalue()
        )


def looks_the_same(old: bytes, new: bytes) -> bool:
    try:
        a, b = _cells(old), _cells(new)
    except OSError:  # not a picture, or cut short
        return False
    if np.abs(np.subtract(a.shape, b.shape)).max() > 1:  # margins follow the width of the text
        return False
    shared = tuple(map(slice, np.minimum(a.shape, b.shape)))
    changed = np.abs(a[shared] - b[shared]).max(axis=-1) > _VISIBLE_CHANGE
    return bool(changed.sum() <= _CELLS_THAT_MAY_CHANGE)


def _cells(png: bytes) -> NDArray[np.int16]:
    return np.asarray(Image.open(io.BytesIO(png)).convert("RGB").reduce(_CELL), dtype=np.int16)
