"""Drawing an array cell by cell."""

from dalang.builtins.figures.figure_type import Labels, captioned, texts_of
from dalang.data.figures import grids
from dalang.data.figures.figure import Figure
from dalang.interp.binding.parameters import Floats, Matrix
from dalang.interp.binding.registry import builtin

CHAPTER = "Figures"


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
            Of over 100, only some are named.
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

    Keywords:
        heat map, plot a matrix

    See also:
        image, show
    """
    both = (labels, labels) if isinstance(labels, list) else labels
    figure = grids.heatmap(M, None if both is None else (texts_of(both[0]), texts_of(both[1])))
    return captioned(figure, title, xlabel, ylabel)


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
        show(image([0, 0.5; 0.5, 1]))

        # A row of a data set, put back into its shape.
        digits = read_csv("digits.csv")
        X = digits.drop("digit").to_matrix()
        show(image(reshape(X[3, :], 8, 8), title = "A handwritten {digits.digit[3]}"))

    How it works:
        0 is black and 1 is white, or 255 for a colour picture with larger values. Any other range
        is stretched to fit.

    Keywords:
        imshow, show an image, display a picture

    See also:
        heatmap, show
    """
    return captioned(grids.image(pixels), title, xlabel, ylabel)
