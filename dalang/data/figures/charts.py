"""Figures of lines, dots and bars. Each checks its data at once, and draws later."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.wording import counted
from dalang.data.figures.figure import PALETTE, Figure, as_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Floats = NDArray[np.float64]

DASHES, MARKERS = ("-", "--", "-."), "o^s"

_MOST_IN_LEGEND = 20
_MOST_NAMED = 100  # places along an axis
_NAME_INCHES = 0.22
_MOST_BINS = 60
_MOST_BARS = 1000
_LARGEST = 1e307  # so that the width of the bins is finite
_MOST_MARKED = 30  # points of a line that each get a dot
_MOST_VECTOR_POINTS = 10_000  # more would make an SVG or PDF too slow to open


def legend(axes: "Axes", handles: Sequence[Any], labels: Sequence[str]) -> None:
    """Beside the axes, where it hides no data."""
    columns = -(-len(labels) // _MOST_IN_LEGEND)
    names = [*map(as_label, labels)]
    axes.legend(handles, names, loc="upper left", bbox_to_anchor=(1, 1), ncols=columns)
    _make_room(axes, rows=min(len(labels), _MOST_IN_LEGEND))


def _make_room(axes: "Axes", columns: int = 0, rows: int = 0) -> None:
    """Enlarge the figure if so many names would not fit side by side, or one above another."""
    canvas: Any = axes.figure
    needed = _NAME_INCHES * np.array([columns, rows]) + (2, 1)
    canvas.set_size_inches(np.maximum(canvas.get_size_inches(), needed))


def beyond_colours(styles: Sequence[str], index: int) -> Any:
    """The style that tells a line or a class from those that had its colour before."""
    return styles[index // len(PALETTE) % len(styles)]


def _whole_ticks(axis: Any, values: NDArray[Any]) -> None:
    if np.array_equal(values, np.floor(values), equal_nan=True):
        axis.get_major_locator().set_params(integer=True, min_n_ticks=1)


def _same_length(x: Floats, other: Any, name: str) -> None:
    if len(x) != len(other):
        raise DalangError(f"x has {counted(len(x), 'value')}, but {name} has {len(other)}")


def lines(x: Floats, y: Floats, labels: list[str] | None) -> Figure:
    """One line for each column of `y`."""
    _same_length(x, y, "y")
    if labels is not None and len(labels) != y.shape[1]:
        raise DalangError(
            f"`labels` has {counted(len(labels), 'name')} for {counted(y.shape[1], 'line')}",
            "each column of a Matrix is one line: [a', b'] puts two Vectors side by side",
        )

    def paint(axes: "Axes") -> None:
        drawn = axes.plot(x, y, linewidth=1.6 if len(x) < 500 else 0.9)
        for index, line in enumerate(drawn):
            line.set_linestyle(beyond_colours(DASHES, index))
            if len(x) <= _MOST_MARKED:
                line.set(marker="o", markersize=4)
            elif (lone := _lone(x, y[:, index])).any():
                line.set(marker="o", markersize=2, markevery=lone)
        _whole_ticks(axes.xaxis, x)
        if labels:
            legend(axes, drawn, labels)

    return Figure(f"{counted(y.shape[1], 'line')} of {counted(len(x), 'point')}", paint)


def _lone(x: Floats, y: Floats) -> NDArray[np.bool_]:
    """The points between two gaps, which no line reaches."""
    real = np.pad(np.isfinite(x) & np.isfinite(y), 1)
    return real[1:-1] & ~real[:-2] & ~real[2:]


def history(training: Floats, validation: Floats) -> Figure:
    """Losses by epoch. Later epochs may have no validation loss."""
    epochs = np.arange(1.0, len(training) + 1)
    padded = np.concatenate([validation, np.full(len(training) - len(validation), np.nan)])
    validated = np.isfinite(validation).any()
    losses = np.column_stack([training, padded] if validated else [training])
    curves = lines(epochs, losses, ["training", "validation"] if validated else None)

    def paint(axes: "Axes") -> None:
        curves.paint(axes)
        if 0 < 50 * np.nanmin(losses) < np.nanmax(losses):
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_minor_formatter("")

    return Figure(f"loss over {counted(len(training), 'epoch')}", paint)


def rolling_errors(errors: Floats, naive: Floats, drifts: Floats, window: int) -> Figure:
    """Each row's error, as a mean over the last rows that have both, with a mark at each drift."""
    if len(errors) != len(naive):
        raise DalangError(f"there are {len(errors)} errors, but {len(naive)} of the baseline")

    rows = np.flatnonzero(np.isfinite(errors + naive))
    window = max(1, min(window, len(rows)))
    first = window // 4  # fewer rows would give a mean too rough to set the scale by

    def rolling(values: Floats) -> tuple[NDArray[np.intp], Floats]:
        # A window is the start of one block and the end of the one before. Nothing is subtracted,
        # so a huge error leaves no trace once it has passed.
        blocks = np.pad(values[rows], (0, -len(rows) % window)).reshape(-1, window)
        sums = blocks.cumsum(axis=1)
        sums[1:, :-1] += blocks[:-1, :0:-1].cumsum(axis=1)[:, ::-1]
        means = sums.ravel()[: len(rows)] / np.minimum(np.arange(len(rows)) + 1, window)
        return rows[first:], means[first:]

    def paint(axes: "Axes") -> None:
        drawn = axes.plot(*rolling(errors), linewidth=1.4, zorder=3)
        drawn += axes.plot(*rolling(naive), linewidth=1.1)
        marks = [axes.axvline(at, color=PALETTE[6], linestyle="--", linewidth=0.8) for at in drifts]
        axes.set_ylim(bottom=0)
        _whole_ticks(axes.xaxis, np.arange(len(errors)))
        legend(axes, drawn + marks[:1], ["model", "naive baseline", "drift"][: 2 + bool(marks)])

    summary = f"error over {counted(len(errors), 'row')}, with {counted(len(drifts), 'drift')}"
    return Figure(summary, paint)


def points(x: Floats, y: Floats, color: Floats | list[str] | None) -> Figure:
    """Dots, coloured by class or along a scale."""
    _same_length(x, y, "y")
    groups = {}
    if color is not None:
        _same_length(x, color, "color")
        groups = _classes(color)

    def paint(axes: "Axes") -> None:
        style: dict[str, Any] = {
            "s": np.clip(6000 / max(len(x), 1), 5, 30),
            "alpha": 0.85 if len(x) < 3000 else 0.5,
            "linewidths": 0,
            "rasterized": len(x) > _MOST_VECTOR_POINTS,
        }
        if groups:
            drawn = [
                axes.scatter(x[rows], y[rows], marker=beyond_colours(MARKERS, k), **style)
                for k, rows in enumerate(groups.values())
            ]
            legend(axes, drawn, list(groups))
            for handle in axes.get_legend().legend_handles:  # type: ignore[union-attr]
                handle.set(sizes=[36], alpha=1)  # type: ignore[union-attr]
        elif color is None:
            axes.scatter(x, y, **style)
        else:
            colour_scale(axes, axes.scatter(x, y, c=color, plotnonfinite=True, **style))

    return Figure(counted(len(x), "point"), paint)


def _classes(color: Floats | list[str]) -> dict[str, NDArray[np.bool_]]:
    """The rows of each class, by its name. Numbers that need a scale have none."""
    if isinstance(color, list):
        if len(names := set(color)) > _MOST_IN_LEGEND:
            raise DalangError(
                f"`color` has {len(names)} different labels; {_MOST_IN_LEGEND} is the most"
            )
        cells = np.array(color, object)  # NumPy's own text gives each cell the longest one's room
        return {name: cells == np.array(name, object) for name in sorted(names)}
    labels, classes = np.unique(color, return_inverse=True)
    if len(labels) > len(PALETTE) or not np.array_equal(labels, labels.round(), equal_nan=True):
        return {}
    return {f"{label:.15g}": classes == k for k, label in enumerate(labels)}


def colour_scale(axes: "Axes", drawn: Any) -> None:
    """Beside the axes. What is not on the scale is gray."""
    drawn.set_cmap(drawn.get_cmap().with_extremes(bad="#bbbbbb"))
    axes.figure.colorbar(drawn).outline.set_visible(False)


def bin_edges(values: Floats, bins: int | None) -> Floats:
    """Equal bins. Left to itself, it gives whole numbers the same count of them in every bin."""
    low, high = values.min(), values.max()
    if bins is None:
        if high - low < 2**50 and abs(high) < 2**50 and (values == np.floor(values)).all():
            most = (
                _MOST_BINS if high - low < 30 else min(_MOST_BINS, 2 * len(values) ** (1 / 3) + 4)
            )
            width = np.ceil((high - low + 1) / most)
            return np.arange(low - 0.5, high + width, width)
        bins = min(_MOST_BINS, round(2 * len(values) ** (1 / 3)) + 4)
    # An axis cannot show a span that is only rounding.
    margin = 0 if high - low > 1e-13 * abs(low) else max(0.5, abs(low) / 100)
    return np.linspace(low - margin, high + margin, bins + 1)


def histogram(values: Floats, bins: int | None) -> Figure:
    finite = values[np.isfinite(values)]
    if not finite.size:
        raise DalangError("there are no finite numbers to count")
    if np.abs(finite).max() > _LARGEST:
        raise DalangError(f"a histogram cannot count numbers beyond {_LARGEST:g} in size")
    counts, edges = np.histogram(finite, bin_edges(finite, bins))

    def paint(axes: "Axes") -> None:
        if len(counts) > 2 * _MOST_BINS:
            axes.stairs(counts, edges, fill=True)
        else:
            axes.bar(edges[:-1], counts, np.diff(edges), align="edge", edgecolor="white", lw=0.6)
        axes.xaxis.grid(False)
        _whole_ticks(axes.xaxis, finite)
        _whole_ticks(axes.yaxis, counts)

    return Figure(f"{counted(finite.size, 'value')} in {counted(len(counts), 'bin')}", paint)


def label_counts(cells: list[str]) -> Figure:
    """A bar for each different label, the commonest first."""
    if len(counts := Counter(cells)) > _MOST_BINS:
        raise DalangError(f"there are {len(counts)} different labels; {_MOST_BINS} is the most")
    labels = sorted(counts, key=lambda label: (-counts[label], label))
    summary = f"{counted(len(cells), 'value')} of {counted(len(labels), 'label')}"
    return Figure(summary, bars(np.array([counts[x] for x in labels], float), labels).paint)


def bars(heights: Floats, labels: list[str] | None) -> Figure:
    """A bar for each number, over its label or else its index."""
    if labels is not None and len(labels) != len(heights):
        raise DalangError(
            f"`labels` has {counted(len(labels), 'name')} for {counted(len(heights), 'bar')}"
        )
    if len(heights) > _MOST_BARS:
        raise DalangError(
            f"there are {len(heights)} bars; {_MOST_BARS} is the most", "plot draws them as a line"
        )

    def paint(axes: "Axes") -> None:
        places = np.arange(len(heights))
        axes.bar(places, np.where(np.isfinite(heights), heights, np.nan))
        if labels is None:
            _whole_ticks(axes.xaxis, places)
        else:
            name_columns(axes, labels)
        axes.xaxis.grid(False)
        _whole_ticks(axes.yaxis, heights)

    return Figure(counted(len(heights), "bar"), paint)


def name_columns(axes: "Axes", labels: list[str]) -> None:
    places, names = _named_places(labels)
    crowded = max(map(len, names), default=0) * len(names) > 36
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(places, names, **(slant if crowded else {}))
    _make_room(axes, columns=len(names))


def name_rows(axes: "Axes", labels: list[str]) -> None:
    places, names = _named_places(labels)
    axes.set_yticks(places, names)
    _make_room(axes, rows=len(names))


def _named_places(labels: list[str]) -> tuple[range, list[str]]:
    """All of them; or of too many, every second, third and so on."""
    places = range(0, len(labels), -(-len(labels) // _MOST_NAMED) or 1)
    return places, [as_label(labels[place]) for place in places]
