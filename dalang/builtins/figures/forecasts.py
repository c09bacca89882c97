"""Drawing a forecast."""

from dalang.builtins.figures.figure_type import captioned
from dalang.builtins.training.series_models import Level
from dalang.data.figures.figure import Figure
from dalang.data.table.table import Table
from dalang.interp.binding.registry import builtin
from dalang.nn.model.model import Model
from dalang.tasks.series import drawing
from dalang.tasks.series.panel import Key

CHAPTER = "Forecasts"


@builtin(must_use=True)
def plot_forecast(
    model: Model,
    future: Table | None = None,
    level: Level = 0.9,
    series: str | float | bool | list[str | float | bool] | None = None,
    *,
    title: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
) -> Figure:
    """Draw a series' latest readings, and its forecast with the prediction interval.

    Args:
        model: A Model from `fit_series`.
        future: As in `forecast`.
        level: As in `forecast`.
        series: Which one to draw: its value in the group column, or a List for several columns.
            Left out, it is the first.
        title: The text above the figure. Left out, it names the series.
        xlabel: The text along the horizontal axis. Left out, it is the time column's name.
        ylabel: The text along the vertical axis. Left out, it is the target's name.

    Returns:
        A Figure.

    Examples:
        day = 0 to 139
        shop = table({sales = 50 + day / 2 + 20 * (day mod 7 == 5) + 3 * randn(140, seed = 1)})
        show(plot_forecast(fit_series(shop, "sales", 7, seed = 1)))

    See also:
        forecast, fit_series, show
    """
    key: Key = [*series] if isinstance(series, list) else [series]
    figure = drawing.figure(model, future, level, None if series is None else key)
    given = zip((title, xlabel, ylabel), (figure.title, figure.xlabel, figure.ylabel), strict=True)
    return captioned(figure, *(own if text is None else text for text, own in given))
