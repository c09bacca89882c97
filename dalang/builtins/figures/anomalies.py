"""Drawing a series with its alarms."""

import numpy as np

from dalang.base.errors import DalangError
from dalang.builtins.figures.figure_type import captioned
from dalang.builtins.models import raw_samples
from dalang.data.figures.alarms import with_alarms
from dalang.data.figures.figure import Figure
from dalang.data.table.table import Table, is_text
from dalang.interp.binding.registry import builtin
from dalang.interp.values.arrays import Array
from dalang.interp.values.types import Value
from dalang.tasks.anomalies.channels import readings_of

CHAPTER = "Figures"


@builtin(must_use=True)
def plot_anomalies(
    X: Value, result: dict[str, Value], *, title: str | None = None, xlabel: str | None = "row"
) -> Figure:
    """Draw each channel of a series above its scores, with the episodes shaded.

    Args:
        X: The rows that were given to `detect`, or some of their columns. It draws up to 12.
        result: What `detect` gave.
        title: The text above the figure.
        xlabel: The text along the horizontal axis.

    Returns:
        A Figure, with a line at each alarm.

    Examples:
        flow = 30 + 5 * sin((0 to 1999) / 20) + randn(2000, seed = 1) / 2
        flow[1400:1499] = flow[1400:1499] - 12
        show(plot_anomalies(flow, anomaly_detector().detect(flow), title = "A blocked pipe"))

    See also:
        detect, anomaly_detector, show
    """
    scores, alarms = result.get("scores"), result.get("alarms")
    ends = [alarms.columns.get(x) for x in ("row", "last")] if isinstance(alarms, Table) else [None]
    if not isinstance(scores, Array) or any(end is None or is_text(end) for end in ends):
        raise DalangError("`result` lacks its scores or alarms", "give it what `detect` gave")
    channels = readings_of(raw_samples.series(X))
    figure = with_alarms(channels, np.ravel(scores.data), np.array(ends).T)
    return captioned(figure, title, xlabel, None)
