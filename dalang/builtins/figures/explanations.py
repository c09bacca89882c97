"""Drawing what a model's predictions depend on."""

from typing import Annotated

from dalang.base.errors import DalangError
from dalang.builtins.figures.figure_type import captioned, texts_of
from dalang.data.figures import charts, scores
from dalang.data.figures.figure import Figure
from dalang.data.table.table import Table
from dalang.interp.binding.parameters import Check
from dalang.interp.binding.registry import builtin

CHAPTER = "Figures"

Bars = Annotated[int, Check("a whole number from 1 to 200", lambda n: 1 <= n <= 200)]


@builtin(must_use=True)
def plot_importance(
    importances: Table,
    top: Bars = 20,
    *,
    title: str | None = None,
    xlabel: str | None = "how much worse the score gets when the column is shuffled",
    ylabel: str | None = None,
) -> Figure:
    """Draw a bar for each column's importance.

    Args:
        importances: What `importance` gives.
        top: How many of its first rows to draw.
        title: The text above the figure.
        xlabel: The text along the horizontal axis.
        ylabel: The text along the vertical axis.

    Returns:
        A Figure. The line on each bar reaches one standard deviation to either side.

    Examples:
        found = table({column = ["age", "town"], importance = [0.3, 0.1], std = [0.02, 0.03]})
        show(plot_importance(found))

        birds = read_csv("penguins.csv").drop_missing()
        parts = train_test_split(birds, birds.body_mass_g, seed = 1)
        net = fit_table(parts.X_train, "body_mass_g", members = 1)
        show(plot_importance(net.importance(parts.X_test), xlabel = "added error, g"))

    Keywords:
        feature importance

    See also:
        importance, plot_dependence, bar
    """
    shown = importances.take(slice(top))
    sizes, errors = shown.select(["importance", "std"]).to_matrix().T
    figure = scores.ranking(texts_of(shown.column("column").tolist()), sizes, errors)
    return captioned(figure, title, xlabel, ylabel)


@builtin(must_use=True)
def plot_dependence(
    dependence: Table,
    *,
    title: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = "mean prediction",
) -> Figure:
    """Draw how the mean prediction changes with one column.

    Args:
        dependence: What `partial_dependence` gives.
        title: The text above the figure.
        xlabel: The text along the horizontal axis. Left out, it is the column's name.
        ylabel: The text along the vertical axis.

    Returns:
        A Figure: lines over numbers, or dots over categories.

    Examples:
        show(plot_dependence(table({dose = [0, 1, 2, 4], prediction = [5, 7, 8, 8.2]})))

        birds = read_csv("penguins.csv")
        net = fit_table(birds, "body_mass_g", members = 1, seed = 1)
        show(plot_dependence(net.partial_dependence(birds, "species")))

    Keywords:
        partial dependence plot

    See also:
        partial_dependence, plot_importance, plot
    """
    if len(dependence.columns) < 2 or not dependence.height:
        raise DalangError("this Table needs a column of values, and one of predictions beside it")
    name, *curves = dependence.columns
    values, heights = dependence.columns[name], dependence.select(curves).to_matrix()
    labels = None if curves == ["prediction"] else curves
    if values.dtype == float:
        order = values.argsort()
        figure = charts.lines(values[order], heights[order], labels)
    else:
        figure = scores.by_category(texts_of(values.tolist()), heights, labels)
    return captioned(figure, title, name if xlabel is None else xlabel, ylabel)
