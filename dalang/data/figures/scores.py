"""Figures that judge a model: curves of one share against another, and ranked bars."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from dalang.base.wording import counted
from dalang.data.figures.charts import DASHES, MARKERS, Floats, beyond_colours, legend, name_columns
from dalang.data.figures.figure import Figure, as_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_GUIDE: dict[str, Any] = {"linestyle": ":", "linewidth": 1.2, "zorder": 1}


class Curve(NamedTuple):
    label: str
    x: Floats
    y: Floats
    level: float | None = None
    """The height that guessing reaches. None stands for the diagonal."""


def shares(curves: Sequence[Curve], *, steps: bool = False, dots: bool = False) -> Figure:
    """Curves in the unit square. With `dots`, the axes end just beyond the last one."""

    def paint(axes: "Axes") -> None:
        top = max(max(*curve.x, *curve.y, 1e-9) for curve in curves) if dots else 1
        drawn = []
        for index, curve in enumerate(curves):
            drawn += axes.plot(
                curve.x,
                curve.y,
                drawstyle="steps-pre" if steps else "default",
                linestyle=beyond_colours(DASHES, index),
                marker="o" if dots else "",
                markersize=4,
            )
            if curve.level is not None:
                axes.axhline(curve.level, color=drawn[-1].get_color(), **_GUIDE)
        if curves[0].level is None:
            axes.plot([0, top], [0, top], color="#888888", **_GUIDE)
        limits = (-0.02 * top, 1.02 * top)
        axes.set(xlim=limits, ylim=limits, box_aspect=1, anchor="W")
        legend(axes, drawn, [curve.label for curve in curves])

    return Figure(counted(len(curves), "curve"), paint)


def ranking(names: Sequence[str], sizes: Floats, errors: Floats) -> Figure:
    """Bars that lie on their side, the first at the top."""

    def paint(axes: "Axes") -> None:
        places = np.arange(len(names))
        axes.barh(places, sizes, xerr=errors, error_kw={"ecolor": "#333333", "elinewidth": 1})
        axes.set_yticks(places, [*map(as_label, names)])
        axes.set_ylim(len(names) - 0.4, -0.6)
        axes.yaxis.grid(False)
        if len(names) > 16:
            axes.figure.set_figheight(1 + 0.2 * len(names))  # type: ignore[union-attr]

    return Figure(counted(len(names), "bar"), paint)


def by_category(categories: list[str], heights: Floats, labels: list[str] | None) -> Figure:
    """A dot for each category and each column of `heights`, since no line joins categories."""

    def paint(axes: "Axes") -> None:
        drawn = axes.plot(heights, linestyle="", markersize=8)
        for index, dots in enumerate(drawn):
            dots.set_marker(beyond_colours(MARKERS, index))
        name_columns(axes, categories)
        axes.set_xlim(-0.5, len(categories) - 0.5)
        if labels:
            legend(axes, drawn, labels)

    return Figure(counted(len(categories), "category", "categories"), paint)
