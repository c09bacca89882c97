"""Drawing data."""

import dataclasses
import os
import tempfile
from pathlib import Path
from typing import Annotated

import numpy as np

from dalang.base.errors import DalangError
from dalang.data import charts, grids
from dalang.data.figure import Figure
from dalang.interp import printing, values
from dalang.interp.context import context
from dalang.interp.parameters import Check, Floats, Matrix
from dalang.interp.registry import builtin
from dalang.nn.model import Model

CHAPTER = "Figures"

values.register_type(Figure, "Figure")

Lines = Annotated[Floats, Check("a Vector or a Matrix", lambda x: x.ndim in (1, 2))]
Series = Annotated[
    Floats, Check("a Vector or one column", lambda x: x.ndim > 0 and x.shape[1:] in ((), (1,)))
]
Bins = Annotated[int, Check("a whole number from 1 to 10000", lambda n: 1 <= n <= 10_000)]
Labels = list[str | float | bool | None]


@printing.show.register(Figure)
def _(figure: Figure) -> str:
    title = f" {printing.show_quoted(figure.title)}" if figure.title else ""
    return f"<Figure{title}: {figure.summary}>"


def _captioned(figure: Figure, title: str | None, xlabel: str | None, ylabel: str | None) -> Figure:
    return dataclasses.replace(figure, title=title, xlabel=xlabel, ylabel=ylabel)


def _texts(labels: Labels) -> list[str]:
    return [printing.show(label) for label in labels]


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

    See also:
        scatter, plot_history, show, save_plot
    """
    if y is None:
        x, y = np.arange(float(len(x))), x
    if x.shape[1:] not in ((), (1,)):
        raise DalangError("with `y` given, `x` of `plot` must be a Vector or one column")
    names = None if labels is None else _texts([labels] if isinstance(labels, str) else labels)
    figure = charts.lines(x.ravel(), y[:, None] if y.ndim == 1 else y, names)
    return _captioned(figure, title, xlabel, ylabel)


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
            get a colour each and a legend; other numbers get a colour scale.
        title: The text above the figure.
        xlabel: The text along the horizontal axis.
        ylabel: The text along the vertical axis.

    Returns:
        A Figure, for `show` or `save_plot`.

    Examples:
        p = read_csv("penguins.csv")
        show(scatter(p.flipper_length_mm, p.bill_length_mm, color = p.species,
            title = "Palmer penguins", xlabel = "flipper, mm", ylabel = "bill, mm"))

    See also:
        plot, histogram, show
    """
    shades = _texts(color) if isinstance(color, list) else None if color is None else color.ravel()
    return _captioned(charts.points(x.ravel(), y.ravel(), shades), title, xlabel, ylabel)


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

    See also:
        describe, scatter, show
    """
    figure = charts.label_counts(_texts(x)) if isinstance(x, list) else charts.histogram(x, bins)
    return _captioned(figure, title, xlabel, ylabel)


@builtin(must_use=True)
def heatmap(
    M: Matrix,
    *,
    labels: Labels | tuple[Labels, Labels] | None = None,
    title: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
) -> Figure:
    """Draw a Matrix as a grid of colours.

    Args:
        M: A Matrix. Up to 12 rows and columns, each cell also shows its number.
        labels: Names for both the rows and the columns, or a pair `(row_names, column_names)`.
        title: The text above the figure.
        xlabel: The text along the horizontal axis.
        ylabel: The text along the vertical axis.

    Returns:
        A Figure, for `show` or `save_plot`.

    Examples:
        counts = [48, 2; 5, 45]
        show(heatmap(counts, labels = ("cat", "dog"), xlabel = "predicted", ylabel = "true"))

        sizes = read_csv("iris.csv").drop("species")
        show(heatmap(corr(sizes.to_matrix()), labels = columns(sizes), title = "Correlation"))

    How it works:
        A Matrix with both signs is drawn from blue through white, at zero, to red. NaN is gray.

    See also:
        image, show
    """
    both = (labels, labels) if isinstance(labels, list) else labels
    figure = grids.heatmap(M, None if both is None else (_texts(both[0]), _texts(both[1])))
    return _captioned(figure, title, xlabel, ylabel)


@builtin(must_use=True)
def image(
    pixels: Floats,
    *,
    title: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
) -> Figure:
    """Draw an array as a picture.

    Args:
        pixels: A Matrix of gray levels, or an Array of height x width x 1, 3 or 4 channels.
        title: The text above the figure.
        xlabel: The text below the picture.
        ylabel: The text beside the picture.

    Returns:
        A Figure, for `show` or `save_plot`.

    Examples:
        digits = read_csv("digits.csv")
        X = digits.drop("digit").to_matrix()
        show(image(reshape(X[3, :], 8, 8), title = "A handwritten {digits.digit[3]}"))

    How it works:
        0 is black and 1 is white, or 255 for a colour picture with larger values. Any other range
        is stretched to fit.

    See also:
        heatmap, show
    """
    return _captioned(grids.image(pixels), title, xlabel, ylabel)


@builtin(must_use=True)
def plot_history(
    model: Model,
    *,
    title: str | None = None,
    xlabel: str | None = "epoch",
    ylabel: str | None = "loss",
) -> Figure:
    """Draw a model's loss over the epochs that it was trained for.

    Args:
        model: A Model that `fit` has trained.
        title: The text above the figure.
        xlabel: The text along the horizontal axis.
        ylabel: The text along the vertical axis.

    Returns:
        A Figure, with a second line for the validation loss if that was measured.

    Examples:
        iris = read_csv("iris.csv")
        net = mlp_classifier(4, [16], 3, seed = 1)
        net = net.fit(iris.drop("species").to_matrix(), iris.species, validation = 0.2)
        show(plot_history(net))

    How it works:
        The scale is logarithmic when the largest loss is over 50 times the smallest.

    See also:
        fit, plot, show
    """
    if not len(model.loss_history):
        raise DalangError("this Model has no history yet", "train it first: net = net.fit(X, y)")
    figure = charts.history(model.loss_history, model.val_history)
    return _captioned(figure, title, xlabel, ylabel)


@builtin
def save_plot(figure: Figure, path: Path) -> None:
    """Write a Figure to a file.

    Args:
        figure: A Figure.
        path: The file to write or replace. Its ending, .png, .svg or .pdf, sets the format.

    Returns:
        Nothing.

    Examples:
        save_plot(plot([1, 4, 9, 16]), "squares.png")
        print(file_exists("squares.png"))

        # One figure for a report: as PDF for print, and as SVG for the web.
        polls = read_csv("trump_approval.csv")
        figure = plot(polls.gallup, title = "Gallup", xlabel = "day", ylabel = "approval (%)")
        for ending in ("pdf", "svg")
            figure.save_plot("approval.{ending}")
        end
        show(figure)

    See also:
        show, plot
    """
    figure.save(path)


@builtin
def show(figure: Figure) -> None:
    """Display a Figure.

    Args:
        figure: A Figure.

    Returns:
        Nothing.

    Examples:
        plot([3, 1, 4, 1, 5]) |> show

        # A script draws nothing until it is told to. Here a loop shows one figure after another.
        birds = read_csv("penguins.csv").drop_missing()
        for species in ("Adelie", "Gentoo")
            mass = birds.body_mass_g[birds.species == species]
            show(histogram(mass, title = species, xlabel = "body mass (g)"))
        end

    How it works:
        In a notebook, the figure is drawn in place. Elsewhere it opens in a window, and the script
        goes on when that is closed. With no display, it is written as a PNG file in the
        temporary folder, and the path is printed.

    See also:
        save_plot, plot
    """
    running = context()
    if running.display is not None:
        running.display(figure)
        return
    running.stdout.flush()
    if not figure.open_window():
        running.require_files()
        picture = figure.render()
        handle, path = tempfile.mkstemp(".png", "dalang-figure-")
        with os.fdopen(handle, "wb") as file:
            file.write(picture)
        running.stdout.write(f"figure written to {path}\n")
