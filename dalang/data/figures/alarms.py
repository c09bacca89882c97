"""A series and its scores, in panels that share the rows."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from dalang.base.errors import DalangError
from dalang.base.wording import counted
from dalang.data.figures.charts import Floats
from dalang.data.figures.figure import PALETTE, Figure, as_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_CHANNELS = 12
_PANEL_INCHES, _FILLED = 0.9, 0.88


def with_alarms(channels: Mapping[str, Floats], scores: Floats, episodes: Floats) -> Figure:
    """Each episode is a first and a last row."""
    if not 0 < len(channels) <= _MOST_CHANNELS:
        raise DalangError(
            f"a figure takes 1 to {_MOST_CHANNELS} channels, but X has {len(channels)}",
            "select the columns that the alarms name",
        )
    for rows in {len(values) for values in channels.values()} - {len(scores)}:
        raise DalangError(f"X has {counted(rows, 'row')}, but there are {len(scores)} scores")
    count = len(channels) + 1
    spans = [(first, last - first) for first, last in episodes]

    def paint(axes: "Axes") -> None:
        axes.figure.set_figheight(max(4.2, _PANEL_INCHES * count))  # type: ignore[union-attr]
        axes.set(yticks=[], frame_on=False, xlim=(0, max(len(scores) - 1, 1)))
        axes.grid(False)
        for place, (name, values) in enumerate([("score", scores), *reversed([*channels.items()])]):
            panel = axes.inset_axes((0, place / count, 1, _FILLED / count), sharex=axes)
            panel.plot(values, linewidth=0.7, color=PALETTE[0 if place else 6])
            panel.set_ylabel(as_label(name), rotation=0, ha="right")
            panel.tick_params(labelbottom=False, labelsize="small")
            marks = {"transform": panel.get_xaxis_transform(), "color": PALETTE[3], "zorder": 1.6}
            panel.broken_barh(spans, (0, 1), alpha=0.15, linewidth=0, **marks)  # type: ignore[arg-type]
            panel.vlines(episodes[:, 0], 0, 1, linewidth=0.9, **marks)  # type: ignore[arg-type]

    summary = f"{counted(len(channels), 'channel')}, with {counted(len(episodes), 'alarm')}"
    return Figure(summary, paint)
