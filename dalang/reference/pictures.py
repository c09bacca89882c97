"""Figures as small PNG files, and whether two of them show the same."""

import io
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from dalang.data.figure import Figure

_COLOURS = 128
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
        axes = {"across": figure.xlabel, "up": figure.ylabel}
        parts = [figure.summary, *(f"{label} {way}" for way, label in axes.items() if label)]
        return cls(
            (f"{figure.title}: " if figure.title else "") + ", ".join(parts), file.getvalue()
        )


def looks_the_same(old: bytes, new: bytes) -> bool:
    try:
        a, b = _cells(old), _cells(new)
    except OSError:  # not a picture, or cut short
        return False
    if a.shape != b.shape:
        return False
    changed = np.abs(a - b).max(axis=-1) > _VISIBLE_CHANGE
    return bool(changed.sum() <= _CELLS_THAT_MAY_CHANGE)


def _cells(png: bytes) -> NDArray[np.int16]:
    return np.asarray(Image.open(io.BytesIO(png)).convert("RGB").reduce(_CELL), dtype=np.int16)
