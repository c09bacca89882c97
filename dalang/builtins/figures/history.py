"""Drawing how a model's training went."""

from dalang.base.errors import DalangError
from dalang.builtins.figures.figure_type import captioned
from dalang.data.figures import charts
from dalang.data.figures.figure import Figure
from dalang.interp.binding.registry import builtin
from dalang.nn.model.model import Model

CHAPTER = "Figures"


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
        show(plot_history(mlp_regressor(1, [8], seed = 1).fit([1, 2, 3], [2, 4, 6])))

        # While the validation loss still falls, more epochs will help.
        iris = read_csv("iris.csv")
        net = mlp_classifier(4, [16], 3, seed = 1)
        net = net.fit(iris.drop("species").to_matrix(), iris.species, validation = 0.2)
        show(plot_history(net))

    How it works:
        The scale is logarithmic when the largest loss is over 50 times the smallest.

    Keywords:
        loss curve, learning curve, training curve, plot the loss

    See also:
        fit, plot, show
    """
    if not len(model.history.loss):
        raise DalangError("this Model has no history yet", "train it first: net = net.fit(X, y)")
    figure = charts.history(model.history.loss, model.history.val)
    return captioned(figure, title, xlabel, ylabel)
