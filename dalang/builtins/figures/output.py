"""Saving and showing Figures."""

import os
import tempfile
from pathlib import Path

from dalang.builtins.figures import figure_type  # noqa: F401 (registers Figure)
from dalang.data.figures.figure import Figure
from dalang.interp.binding.context import context
from dalang.interp.binding.registry import builtin

CHAPTER = "Figures"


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

    Keywords:
        savefig, save a figure, export a chart, png, svg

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
        handle, path = tempfile.mkstemp(".png", "dalang-figure-")
        os.close(handle)
        try:
            figure.save(Path(path))
        except BaseException:
            Path(path).unlink()
            raise
        running.stdout.write(f"figure written to {path}\n")
