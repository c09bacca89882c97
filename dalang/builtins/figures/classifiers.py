"""Drawing how good a classifier's probabilities are."""

from collections.abc import Iterator
from typing import Annotated

from dalang.base.errors import DalangError
from dalang.builtins.figures.figure_type import captioned
from dalang.builtins.training.metric_arguments import Scored, scored_classes
from dalang.data.figures.figure import Figure
from dalang.data.figures.scores import Curve, shares
from dalang.interp.binding.parameters import Check
from dalang.interp.binding.registry import builtin
from dalang.interp.values.printing import show
from dalang.interp.values.types import Record, Value
from dalang.nn.functions import metrics
from dalang.nn.model.labels import Label

CHAPTER = "Figures"

Bins = Annotated[int, Check("a whole number from 1 to 1000", lambda n: 1 <= n <= 1000)]


def _each(
    y: Value,
    scores: Value,
    classes: list[Label | None] | None,
    positive: Label | None,
    *,
    chances: bool = False,
) -> Iterator[tuple[str, Scored]]:
    """What each curve is called, and what it is drawn from."""
    if isinstance(scores, Record) and not scores:
        raise DalangError("this Record of scores is empty")
    for name, own in scores.items() if isinstance(scores, Record) else [("", scores)]:
        for scored in scored_classes(y, own, classes, positive, chances=chances):
            label = scored.label if isinstance(scored.label, str) else f"class {show(scored.label)}"
            yield f"{name}: {label}" if name else label, scored


@builtin(must_use=True)
def plot_roc(
    y: Value,
    scores: Value,
    classes: list[Label | None] | None = None,
    positive: Label | None = None,
    *,
    title: str | None = None,
    xlabel: str | None = "false positive rate",
    ylabel: str | None = "true positive rate",
) -> Figure:
    """Draw the ROC curve: the share of a class that is found, against the share of false alarms.

    Args:
        y: The true labels, of at least two classes.
        scores: What `predict_proba` gives, as in `roc_auc`; or a Record of such, to compare models.
        classes: As in `roc_auc`.
        positive: The class to draw, as in `precision`. Beyond two classes, each gets a curve.
        title: The text above the figure.
        xlabel: The text along the horizontal axis.
        ylabel: The text along the vertical axis.

    Returns:
        A Figure, with each curve's area in the legend. Guessing gives the dotted diagonal.

    Examples:
        show(plot_roc([0, 0, 1, 0, 1, 1], [0.1, 0.3, 0.4, 0.45, 0.7, 0.9]))

        # Which measurement tells the sexes apart better?
        p = read_csv("penguins.csv").drop_missing()
        show(plot_roc(p.sex == "male", {mass = p.body_mass_g, bill = p.bill_length_mm}))

    See also:
        roc_auc, plot_precision_recall, plot_calibration
    """
    curves = [
        Curve(f"{name}, AUC {metrics.roc_auc(*x[1:]):.3f}", *metrics.roc_curve(*x[1:]))
        for name, x in _each(y, scores, classes, positive)
    ]
    return captioned(shares(curves), title, xlabel, ylabel)


@builtin(must_use=True)
def plot_precision_recall(
    y: Value,
    scores: Value,
    classes: list[Label | None] | None = None,
    positive: Label | None = None,
    *,
    title: str | None = None,
    xlabel: str | None = "recall",
    ylabel: str | None = "precision",
) -> Figure:
    """Draw the precision that each recall costs. For a rare class, it says more than the ROC curve.

    Args:
        y: The true labels, of at least two classes.
        scores: What `predict_proba` gives, as in `roc_auc`; or a Record of such, to compare models.
        classes: As in `roc_auc`.
        positive: The class to draw, as in `precision`. Beyond two classes, each gets a curve.
        title: The text above the figure.
        xlabel: The text along the horizontal axis.
        ylabel: The text along the vertical axis.

    Returns:
        A Figure, with each curve's average precision in the legend. Guessing gives the dotted
        line, at the class's share of the samples.

    Examples:
        show(plot_precision_recall([0, 0, 1, 0, 1, 1], [0.1, 0.3, 0.4, 0.45, 0.7, 0.9]))

        # Two measurements find one species well, and confuse the others.
        iris = read_csv("iris.csv")
        X = iris.select("sepal_length", "sepal_width").to_matrix()
        net = mlp_classifier(2, [], 3, seed = 1)
        found = net.cross_validate(X, iris.species, lr = 0.05, predictions = true, seed = 1)
        show(plot_precision_recall(found.y, found.probabilities))

    See also:
        average_precision, plot_roc, precision, recall
    """
    curves = [
        Curve(
            f"{name}, AP {metrics.average_precision(*x[1:]):.3f}",
            *metrics.precision_recall_curve(*x[1:]),
            level=float(x.belongs.mean()),
        )
        for name, x in _each(y, scores, classes, positive)
    ]
    return captioned(shares(curves, steps=True), title, xlabel, ylabel)


@builtin(must_use=True)
def plot_calibration(
    y: Value,
    scores: Value,
    classes: list[Label | None] | None = None,
    positive: Label | None = None,
    bins: Bins = 10,
    *,
    title: str | None = None,
    xlabel: str | None = "predicted probability",
    ylabel: str | None = "observed share",
) -> Figure:
    """Draw how often a class occurs against the probability that it was given.

    Args:
        y: The true labels, of at least two classes.
        scores: What `predict_proba` gives, as in `log_loss`; or a Record of such, by model.
        classes: As in `roc_auc`.
        positive: The class to draw, as in `precision`. Beyond two classes, each gets a curve.
        bins: How many groups of about equal size the samples form, from the lowest probability up.
        title: The text above the figure.
        xlabel: The text along the horizontal axis.
        ylabel: The text along the vertical axis.

    Returns:
        A Figure with a dot for each group. Probabilities that can be believed lie on the diagonal.

    Examples:
        p = rand(2000, seed = 1)
        show(plot_calibration(rand(2000) < p, {right = p, too_low = p .^ 3}))

        sites = read_csv("phishing.csv")
        parts = train_test_split(sites, sites.is_phishing, seed = 1)
        net = fit_table(parts.X_train, "is_phishing", members = 2, epochs = 20)
        show(plot_calibration(parts.y_test, net.predict_proba(parts.X_test), bins = 6))

    Keywords:
        reliability diagram, calibration curve

    See also:
        log_loss, plot_roc, predict_proba
    """
    curves = [
        Curve(name, *metrics.calibration_curve(*x[1:], bins))
        for name, x in _each(y, scores, classes, positive, chances=True)
    ]
    return captioned(shares(curves, dots=True), title, xlabel, ylabel)
