"""Figures that draw an array cell by cell."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.wording import sizes
from dalang.data.figures.charts import Floats, colour_scale, name_columns, name_rows
from dalang.data.figures.figure import Figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes


_MOST_NUMBERED = 12  # rows and columns of a heatmap that shows its numbers


def heatmap(matrix: Floats, labels: tuple[list[str], list[str]] | None) -> Figure:
    """Cells coloured by value, with `labels` for the rows and for the columns."""
    finite = matrix[np.isfinite(matrix)]
    if not finite.size:
        raise DalangError("there are no finite numbers to draw")
    if labels is not None and tuple(map(len, labels)) != matrix.shape:
        raise DalangError(
            f"`labels` fits {sizes(map(len, labels))}, but the Matrix is {sizes(matrix.shape)}",
            "for different names along the two axes, write labels = (row_names, column_names)",
        )
    low, high = finite.min(), finite.max()
    reach = max(-low, high)
    colours: dict[str, Any] = {"cmap": "Blues"}
    if low < 0 < high:  # zero is white, and equal sizes of either sign are equally dark
        colours = {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach}

    def paint(axes: "Axes") -> None:
        square = matrix.shape[0] == matrix.shape[1]
        if square:
            axes.figure.set_size_inches(5.8, 4.8)  # type: ignore[union-attr]
        drawn = axes.imshow(matrix, aspect="equal" if square else "auto", **colours)
        colour_scale(axes, drawn)
        axes.grid(False)
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0)
        axes.locator_params(integer=True, min_n_ticks=1, nbins=12)
        if labels is not None:
            name_rows(axes, labels[0])
            name_columns(axes, labels[1])
        if max(matrix.shape) <= _MOST_NUMBERED:
            _write_numbers(axes, matrix, drawn.to_rgba(matrix)[..., :3].mean(axis=2) < 0.55)

    return Figure(f"{sizes(matrix.shape)} heatmap", paint)


def _write_numbers(axes: "Axes", matrix: Floats, dark: NDArray[np.bool_]) -> None:
    size = 11 if max(matrix.shape) <= 6 else 8
    for (row, column), value in np.ndenumerate(matrix):
        text = f"{value:.0f}" if 10 <= abs(value) < 1e6 else f"{value:.2g}"
        colour = "white" if dark[row, column] else "black"
        if np.isfinite(value):
            axes.text(column, row, text, ha="center", va="center", size=size, color=colour)


def image(pixels: Floats) -> Figure:
    """A gray picture, or one with 3 or 4 channels."""
    if pixels.shape[2:] == (1,):
        pixels = pixels[:, :, 0]
    if pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,), (4,)) or not pixels.size:
        raise DalangError(
            "an image is height x width, with 1, 3 or 4 channels if any, "
            f"but this has size {sizes(pixels.shape) or 1}",
            "give one row of pixels its shape, as in reshape(x, 28, 28)",
        )
    finite = pixels[np.isfinite(pixels)]
    low, high = finite.min(initial=0), finite.max(initial=1)
    if pixels.ndim == 3 and low == 0 and 2 < high <= 255:
        high = 255

    def paint(axes: "Axes") -> None:
        height, width = pixels.shape[:2]
        inches = np.clip(3.6 * width / height, 3.6, 6.8)
        axes.figure.set_size_inches(inches, np.clip(inches * height / width, 1.5, 3.6) + 0.3)  # type: ignore[union-attr]
        axes.imshow((pixels - low) / (high - low), cmap="gray", vmin=0, vmax=1)
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set_visible(False)

    return Figure(f"{sizes(pixels.shape[:2])} image", paint)
