"""The Figure: a value that says what to draw, and draws it only when asked."""

import contextlib
import io
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np

from dalang.base import forks
from dalang.base.errors import DalangError
from dalang.base.files import replacing
from dalang.data.table.table_text import escaped, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

# Okabe and Ito's colours, which stay distinct under colour blindness, and three more.
PALETTE = "#0072B2 #E69F00 #009E73 #D55E00 #CC79A7 #56B4E9 #333333 #B5A600 #7A4FB5 #999999".split()  # noqa: SIM905

_LONGEST_LABEL = 60
_AXES_SHARE = 0.85  # of the width and the height, beside short texts

_DRAWING = forks.lock_for("Matplotlib")  # its settings belong to the whole process

_UNDATED: dict[str, dict[str, Any]] = {
    "png": {"Software": None},
    "svg": {"Date": None, "Creator": None},
    "pdf": {"CreationDate": None},
}
"""The formats, each with the metadata to leave out so that one Figure always gives one file."""

_WIDE_FONTS = ["Noto Sans CJK SC", "Noto Sans CJK JP", "Microsoft YaHei", "Arial Unicode MS"]
_STYLE: dict[str, Any] = {
    "figure.figsize": (6.8, 4.2),
    "figure.constrained_layout.use": True,
    "figure.constrained_layout.w_pad": 0.1,
    "figure.constrained_layout.h_pad": 0.1,
    "savefig.dpi": 130,
    "text.parse_math": False,  # a `$` in a title is text
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#888888",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.formatter.limits": (-4, 7),
    "grid.color": "#e8e8e8",
    "xtick.color": "#888888",
    "ytick.color": "#888888",
    "xtick.labelcolor": "#333333",
    "ytick.labelcolor": "#333333",
    "legend.frameon": False,
    "agg.path.chunksize": 10_000,
    "svg.hashsalt": "dalang",
}


@dataclass(frozen=True, eq=False)
class Figure:
    summary: str
    paint: Callable[["Axes"], None]
    title: str | None = None
    xlabel: str | None = None
    ylabel: str | None = None

    def render(self, file_format: str = "png") -> bytes:
        """The bytes of a PNG, SVG or PDF file."""
        file = io.BytesIO()
        with _styled():
            from matplotlib.figure import Figure as Canvas

            canvas = self._draw(Canvas())
            canvas.savefig(file, format=file_format, metadata=_UNDATED[file_format])
        return file.getvalue()

    def save(self, path: str | os.PathLike[str]) -> None:
        path = Path(path)
        file_format = path.suffix[1:].lower()
        if file_format not in _UNDATED:
            raise DalangError(
                f"cannot save a Figure as {path}", "end the name in .png, .svg or .pdf"
            )
        with replacing(path) as scratch:
            scratch.write_bytes(self.render(file_format))

    def open_window(self) -> bool:
        """Show it in a window until that is closed. False if no window can be opened here."""
        if sys.platform == "linux" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
            return False
        from matplotlib import pyplot

        with _styled():
            canvas = pyplot.figure(self.title or "Dalang")
            try:
                if canvas.canvas.required_interactive_framework is None:
                    return False
                self._draw(canvas)
                pyplot.show(block=True)
            finally:
                pyplot.close(canvas)
        return True

    def _repr_png_(self) -> bytes:
        """Lets Jupyter draw a Figure that a Python cell gives."""
        return self.render()

    def _draw(self, canvas: "Canvas") -> "Canvas":
        axes = canvas.add_subplot()
        axes.set_prop_cycle(color=PALETTE)
        self.paint(axes)
        width, height = size = canvas.get_size_inches()
        axes.set_title(_wrapped(self.title, 8 * width))
        axes.set_xlabel(_wrapped(self.xlabel, 11 * width))
        axes.set_ylabel(_wrapped(self.ylabel, 11 * height))
        # Texts that would leave the axes under half of the room enlarge the figure instead.
        if whole := axes.get_tightbbox(for_layout_only=True):
            margins = np.subtract(whole.size, axes.bbox.size) / canvas.dpi
            canvas.set_size_inches(
                *np.where(margins > size / 2, margins + _AXES_SHARE * size, size)
            )
        return canvas


def as_label(text: str) -> str:
    """A user's text as the name of a line, a bar or a row."""
    return "\n".join(map(escaped, shortened(text, _LONGEST_LABEL).split("\n")))


def _wrapped(caption: str | None, room: float) -> str:
    """Matplotlib's own wrapping reads `$` as mathematics, whatever the style says."""
    return "\n".join(fill(escaped(line), int(room)) for line in (caption or "").splitlines())


@contextlib.contextmanager
def _styled() -> Iterator[None]:
    """Our style for one drawing; a host program's own settings come back afterwards."""
    forks.require("Matplotlib")
    with _DRAWING:
        from matplotlib import font_manager, style

        installed = set(font_manager.get_font_names())
        fonts = ["DejaVu Sans", *(name for name in _WIDE_FONTS if name in installed)]
        ours = style.context(["default", {**_STYLE, "font.family": fonts}])
        # A missing glyph shows as a box, which says as much as its warning.
        with ours, warnings.catch_warnings(action="ignore"):
            try:
                yield
            except (ValueError, OverflowError) as error:
                raise DalangError(f"this Figure cannot be drawn: {error}") from error
