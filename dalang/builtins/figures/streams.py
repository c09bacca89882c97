"""Drawing how a model did along a stream."""

from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.builtins.figures.figure_type import captioned
from dalang.data.figures import charts
from dalang.data.figures.figure import Figure
from dalang.interp.binding.parameters import Count
from dalang.interp.binding.registry import builtin
from dalang.interp.values.arrays import Array
from dalang.interp.values.types import Record, Value

CHAPTER = "Figures"


@builtin(must_use=True)
def plot_stream(
    result: dict[str, Value],
    window: Count | None = None,
    *,
    title: str | None = None,
    xlabel: str | None = "row",
    ylabel: str | None = None,
) -> Figure:
    """Draw a model's rolling error along a stream, beside that of the best naive baseline.

    Args:
        result: What `prequential` gave, for a model with one output.
        window: How many rows each point is the mean of. Left out, it is a twentieth of the stream.
        title: The text above the figure.
        xlabel: The text along the horizontal axis.
        ylabel: The text along the vertical axis. Left out, it names the error and the window.

    Returns:
        A Figure, with a dashed line at each drift.

    Examples:
        # The relation turns around halfway, and the model finds it again.
        x = rand(3000, seed = 1)
        y = where((0 to 2999) < 1500, x, 1 - x) + 0.02 * randn(3000)
        net = mlp_regressor(1, [16], seed = 1).compile(optimizer = adam(0.01))
        show(plot_stream(net.prequential(x, y)))

        # A classifier's error is the share of wrong labels.
        result = stream_classifier("sex", seed = 1).prequential(read_csv("penguins.csv"))
        show(plot_stream(result, window = 100, title = "The sex of penguins"))

    How it works:
        Each point looks back over the rows that have a target and a baseline. A drift is marked
        at the row where the rule behind a Learner's "drifting" starts to hold for the errors.

    See also:
        prequential, status, plot_history, show
    """
    errors, naive, drifts = (_row(result, x) for x in ("errors", "baseline_errors", "drifts"))
    window = window or max(1, len(errors) // 20)
    figure = charts.rolling_errors(errors, naive, drifts, window)
    error = "share of wrong labels" if "accuracy" in result else "mean absolute error"
    return captioned(
        figure, title, xlabel, f"{error}, over {window} rows" if ylabel is None else ylabel
    )


def _row(result: dict[str, Value], name: str) -> Any:
    field = result.get(name)
    if isinstance(field, Record):
        if len(field) > 1:
            raise DalangError(
                "this result is of a model with several outputs",
                f"draw one of them, as in plot(result.errors.{next(iter(field))})",
            )
        field = next(iter(field.values()), None)
    if not isinstance(field, Array) or field.data.ndim != 1:
        raise DalangError(f"`result` has no Vector `{name}`", "give it what `prequential` gave")
    return np.asarray(field.data, float)
