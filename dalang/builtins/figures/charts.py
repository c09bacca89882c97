"""Drawing lines, dots and bars."""

from typing import Annotated

import numpy as np

from dalang.base.errors import DalangError
from dalang.builtins.arguments import listed
from dalang.builtins.figures.figure_type import Labels, captioned, texts_of
from dalang.data.figures import charts
from dalang.data.figures.figure import Figure
from dalang.interp.binding.parameters import Check, Floats
from dalang.interp.binding.registry import builtin

CHAPTER = "Figures"

Lines = Annotated[Floats, Check("a Vector or a Matrix", lambda x: x.ndim in (1, 2))]
Series = Annotated[
    Floats, Check("a Vector or one column", lambda x: x.ndim > 0 and x.shape[1:] in ((), (1,)))
]
Bins = Annotated[int, Check("a whole number from 1 to 10000", lambda n: 1 <= n <= 10_000)]


@builtin(must_use=True)
def plot(
    x: Lines,
    y: Lines | None = None,
    *,
    labels: str | Labels | None = None,
    title: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
) -> Figure:
    """Draw lines.

    Args:
        x: The positions along the horizontal axis. Given alone, it is drawn against 0, 1, 2, …
        y: The heights: a Vector, or a Matrix with one line in each column. NaN leaves a gap.
        labels: A name for each line, for the legend.
        title: The text above the figure.
        xlabel: The text along the horizontal axis.
        ylabel: The text along the vertical axis.

    Returns:
        A Figure, for `show` or `save_plot`.

    Examples:
        x = linspace(0, 2 * pi, 100)
        show(plot(x, [sin(x)', cos(x)'], labels = ("sine", "cosine")))

        polls = read_csv("trump_approval.csv").select("gallup", "five_thirty_eight")
        show(plot(polls.to_matrix(), labels = columns(polls), xlabel = "day", ylabel = "percent"))

    Keywords:
        line chart, line plot, graph, visualize, draw a chart

    See also:
        scatter, plot_history, show, save_plot
    """
    if y is None:
        x, y = np.arange(float(len(x))), x
    if x.shape[1:] not in ((), (1,)):
        raise DalangError("with `y` given, `x` of `plot` must be a Vector or one column")
    names = None if labels is None else texts_of(listed(labels))
    figure = charts.lines(x.ravel(), y[:, None] if y.ndim == 1 else y, names)
    return captioned(figure, title, xlabel, ylabel)


@builtin(must_use=True)
def scatter(
    x: Series,
    y: Series,
    color: Series | Labels | None = None,
    *,
    title: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
) -> Figure:
    """Draw a dot for each pair of numbers.

    Args:
        x: The horizontal positions.
        y: The vertical positions.
        color: A label or a number for each dot. Labels, and up to 10 different whole numbers,
            get a colour each and a legend; other numbers get a colour scale, on which NaN is gray.
        title: The text above the figure.
        xlabel: The text along the horizontal axis.
        ylabel: The text along the vertical axis.

    Returns:
        A Figure, for `show` or `save_plot`.

    Examples:
        show(scatter([1, 2, 3, 4], [2, 1, 4, 3]))

        # Two measurements nearly tell three species apart.
        p = read_csv("penguins.csv")
        show(scatter(p.flipper_length_mm, p.bill_length_mm, color = p.species,
            title = "Palmer penguins", xlabel = "flipper, mm", ylabel = "bill, mm"))

    Keywords:
        scatter plot, points

    See also:
        plot, histogram, show
    """
    shades = (
        texts_of(color) if isinstance(color, list) else None if color is None else color.ravel()
    )
    return captioned(charts.points(x.ravel(), y.ravel(), shades), title, xlabel, ylabel)


@builtin(must_use=True)
def histogram(
    x: Floats | Labels,
    bins: Bins | None = None,
    *,
    title: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = "count",
) -> Figure:
    """Draw how often values occur.

    Args:
        x: An array of numbers, of which NaN and Inf are left out; or a List of labels.
        bins: How many equal bins the numbers fall into. By default it grows with their count.
        title: The text above the figure.
        xlabel: The text along the horizontal axis.
        ylabel: The text along the vertical axis.

    Returns:
        A Figure, for `show` or `save_plot`.

    Examples:
        show(histogram(randn(2000, seed = 1)))

        show(histogram(read_csv("penguins.csv").species, title = "Penguins by species"))

    Keywords:
        distribution plot

    See also:
        describe, scatter, show
    """
    figure = charts.label_counts(texts_of(x)) if isinstance(x, list) else charts.histogram(x, bins)
    return captioned(figure, title, xlabel, ylabel)


@builtin(must_use=True)
def bar(
    heights: Series,
    labels: Labels | None = None,
    *,
    title: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
) -> Figure:
    """Draw a bar for each number.

    Args:
        heights: Up to 1000 numbers. One that is not finite leaves a gap.
        labels: A name for each bar. Without them, the bars are numbered from 0. Of over 100,
            only some are named.
        title: The text above the Figure.
        xlabel: The text under the x axis.
        ylabel: The text beside the y axis.

    Returns:
        A Figure.

    Examples:
        show(bar([3, 5, 2], ("red", "green", "blue")))

        # Compare the mean of each group.
        data = read_csv("penguins.csv").drop_missing()
        kinds = unique(data.species)
        mass = map(kinds, kind => mean(data.body_mass_g[data.species == kind]))
        show(bar(mass, kinds, ylabel = "mean mass (g)"))

    Keywords:
        bar chart, bar plot

    See also:
        histogram, plot
    """
    figure = charts.bars(heights.ravel(), None if labels is None else texts_of(labels))
    return captioned(figure, title, xlabel, ylabel)
