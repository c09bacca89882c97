"""The figure of a forecast."""

from typing import TYPE_CHECKING, Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.wording import counted
from dalang.data.figures.charts import legend
from dalang.data.figures.figure import PALETTE, Figure
from dalang.data.table.table import Table
from dalang.data.table.times import microseconds
from dalang.nn.model.model import Model
from dalang.tasks.series.forecasting import forecast, parts_of
from dalang.tasks.series.panel import RESULTS, STEP, Key

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def figure(model: Model, future: Table | None, level: float, key: Key | None) -> Figure:
    held, columns, design, clock = parts_of(model)
    if key is not None and len(key) != len(columns.group):
        raise DalangError(
            f"`series` has {counted(len(key), 'value')}, "
            f"but this model has {counted(len(columns.group), 'group column')}"
        )
    chosen = [each for each in held["series"] if key in (None, each["key"])][:1]
    if key is not None and not chosen:
        raise DalangError(f"this model does not hold {columns.series(key)}")
    middle, low, high = map(forecast(model, future, level, chosen).column, RESULTS)
    (series,) = chosen
    readings = np.array(series["readings"], float)
    steps = np.arange(1 - len(readings), design.horizon + 1)
    times: Any = clock.after(np.array(series["time"], float), steps)
    are_dates = clock.written or clock.unit != "number"
    past, coming = np.split(
        microseconds(times).view("M8[us]") if are_dates else times, [len(readings)]
    )

    def paint(axes: "Axes") -> None:
        from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

        style: dict[str, Any] = {"marker": ".", "markersize": 3, "linewidth": 1.2}
        drawn = [
            *axes.plot(past, readings, color=PALETTE[0], **style),
            *axes.plot(coming, middle, color=PALETTE[3], **style),
            axes.fill_between(coming, low, high, color=PALETTE[3], alpha=0.2),
        ]
        legend(axes, drawn, ["readings", "forecast", f"{100 * level:g}% interval"])
        if are_dates:
            axes.xaxis.set_major_formatter(ConciseDateFormatter(AutoDateLocator()))  # type: ignore[no-untyped-call]

    title = (
        columns.series(series["key"]).removeprefix("the series with ") if columns.group else None
    )
    summary = f"{counted(len(readings), 'step')} and a forecast of {design.horizon}"
    return Figure(summary, paint, title=title, xlabel=columns.time or STEP, ylabel=columns.target)
