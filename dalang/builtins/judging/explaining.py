"""What a model's predictions depend on."""

from dalang.base.errors import DalangError
from dalang.builtins.judging import arguments
from dalang.builtins.judging.arguments import Scoring
from dalang.builtins.models import raw_samples, samples
from dalang.builtins.models.samples import Inputs, Targets
from dalang.builtins.tables.table_type import ColumnValues
from dalang.builtins.training.metric_arguments import Positives
from dalang.builtins.training.progress import share_bar
from dalang.data.table.table import Table
from dalang.interp.binding.context import context
from dalang.interp.binding.parameters import Count, Size
from dalang.interp.binding.registry import builtin
from dalang.nn.model.model import Model
from dalang.nn.online.stream.building import mixture_of
from dalang.tasks import explaining
from dalang.tasks.scoring import Goal, objective

CHAPTER = "Evaluating and tuning"


@builtin(must_use=True)
def importance(
    model: Model,
    X: Inputs,
    Y: Targets = None,
    scoring: Scoring | None = None,
    goal: Goal | None = None,
    repeats: Count = 5,
    positive: Positives | None = None,
    seed: int | None = None,
) -> Table:
    """Measure how much a model relies on each column, by shuffling one at a time.

    Args:
        model: A trained Model.
        X: Rows that it was not trained on: a Table, an array, or a Record of a graph's inputs.
        Y: Their targets or labels. A model from `fit_table` finds them in its Table.
        scoring: One score, as in `cross_validate`. Left out, it is "log_loss" for a classifier,
            "rmse" for a regressor, and "loss" for a graph with several outputs.
        goal: "max" or "min": which way is better, if `scoring` is your own function.
        repeats: How many times each column is shuffled.
        positive: As in `evaluate`.
        seed: Reseeds the random generator before the shuffles.

    Returns:
        A Table with the `column`, its `importance` and that figure's `std` over the repeats, the
        most important first. The importance is how much worse the score gets, in its own units.

    Examples:
        X = randn(400, 3, seed = 1)
        y = 3 * X[:, 2] + X[:, 0]
        net = mlp_regressor(3, [], seed = 1).fit(X[:299], y[:299], lr = 0.05)
        print(net.importance(X[300:], y[300:], seed = 1).column)

        birds = read_csv("penguins.csv").drop_missing()
        parts = train_test_split(birds, birds.sex, seed = 1)
        net = fit_table(parts.X_train, "sex", members = 1)
        show(plot_importance(net.importance(parts.X_test, scoring = "roc_auc")))

    How it works:
        A Table's column is shuffled whole, however many inputs it becomes, and so is each input
        of a graph. An array's columns are the places along its last axis, such as a sequence's
        channels. Columns that say the same thing share their importance, so each may look small.
        On its training rows, a model also relies on the noise that it has learned.

    Keywords:
        feature importance, permutation importance, explain a model, interpretability, shap

    See also:
        plot_importance, partial_dependence, cross_validate
    """
    wanted = objective(model, scoring and arguments.score_of(scoring), goal)
    data, generator = arguments.scored_examples(model, X, Y), context().generator(seed)
    with share_bar("shuffling") as report:
        return explaining.importance(model, data, wanted, repeats, generator, positive, report)


@builtin(must_use=True)
def partial_dependence(
    model: Model, X: Inputs, column: str | Size, values: ColumnValues | None = None
) -> Table:
    """Show how the mean prediction changes with one column, while the others stay as they are.

    Args:
        model: A trained Model.
        X: The rows to average over: a Table, or an array.
        column: The name of a Table's column, or a place along an array's last axis.
        values: What to set the column to. Left out, they are its different values; or beyond 20,
            the 20 most frequent texts, or the median and a spread over the middle 90% of them.

    Returns:
        A Table with a row for each value. After the value comes the mean `prediction`, or each
        class's mean probability in columns such as `p_yes`.

    Examples:
        net = sequential(dense_layer(2, 1))
        net.params[0] = {w = [2; 10], b = [0]}
        print(net.partial_dependence([0, 1; 5, 3], 0, values = [0, 1, 2]))

        birds = read_csv("penguins.csv")
        net = fit_table(birds, "species", members = 1, seed = 1)
        show(plot_dependence(net.partial_dependence(birds, "bill_length_mm")))

    How it works:
        For each value, every row gets that value in the column, and their predictions are
        averaged. Where columns go together, some of those rows could not exist. It describes the
        model, and does not show that changing the column would change the target.

    Keywords:
        pdp, explain a model, feature effect

    See also:
        plot_dependence, importance
    """
    samples.refuse_detector(model)
    if mixture_of(model):
        return explaining.partial_dependence(model, raw_samples.samples(model, X), column, values)
    if model.encoding is None:
        return explaining.partial_dependence(model, samples.inputs(model, X), column, values)
    if not isinstance(X, Table):
        raise DalangError("this model takes a Table, so X must be one")
    return explaining.partial_dependence(model, X, column, values)
