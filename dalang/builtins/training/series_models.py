"""Forecasting series straight from a Table."""

from typing import Annotated, Any, TypeAlias

from dalang.base.wording import note
from dalang.builtins.arguments import listed
from dalang.data.table.table import Table
from dalang.interp.binding.context import context
from dalang.interp.binding.parameters import Check, Count
from dalang.interp.binding.registry import builtin
from dalang.nn.model.model import Model
from dalang.tasks.series import backtesting, fitting, forecasting
from dalang.tasks.series.panel import Columns

CHAPTER = "Forecasts"

Names: TypeAlias = str | list[str] | None
Level: TypeAlias = Annotated[float, Check("a Number between 0 and 1", lambda x: 0 < x < 1)]


@builtin(must_use=True)
def fit_series(
    table: Table,
    target: str,
    horizon: Count,
    time: str | None = None,
    group: Names = None,
    known: Names = None,
    season: Count | None = None,
    seed: int | None = None,
) -> Model:
    """Train one model to forecast a series, or thousands.

    Args:
        table: A row for each reading. Each series' rows are in the order of time.
        target: The column to forecast. Values, and whole rows, may be missing.
        horizon: How many steps ahead to forecast. The longest series needs twice as many readings,
            and at least 8.
        time: The column of dates, seconds or step numbers. Left out, each row is a step.
        group: The column, or a List of those, that tells the series apart.
        known: The column, or a List of those, whose future is known, such as a promotion.
        season: How many steps a season has; 1 for none. Left out, it is found from the data.
        seed: Reseeds the random generator first, so that the model is the same every time.

    Returns:
        A Model for `forecast`, `plot_forecast`, `backtest` and `learn_one`. It holds each series'
        latest readings, and has the fields `horizon` and `season`.

    Examples:
        day = 0 to 139
        shop = table({sales = 50 + day / 2 + 20 * (day mod 7 == 5) + randn(140, seed = 1)})
        model = fit_series(shop, "sales", 7, seed = 1)
        print(model.season, round(model.forecast().forecast / 10) * 10)

    How it works:
        Each window of a series is forecast by exponential smoothing, with a season and a drift.
        One network, shared by all series, learns to correct that, in units of the window's own
        changes. It is first tested on each series' latest stretch, which sets the interval's width,
        and then learns that too. It aims at the least absolute error, so it forecasts a median.

    Keywords:
        time series, time series forecasting, forecasting, seasonality, arima, prophet

    See also:
        forecast, backtest, plot_forecast, learn_one, resample
    """
    columns = Columns(target, time, *([] if x is None else listed(x) for x in (group, known)))
    return fitting.fit(table, columns, horizon, season, context().generator(seed))


@builtin
def forecast(model: Model, future: Table | None = None, level: Level = 0.9) -> Table:
    """Forecast the steps after each series' last reading, with a prediction interval.

    Args:
        model: A Model from `fit_series`.
        future: If it has `known` columns: those, and its group and time columns, for each coming
            step. Rows of other steps are ignored.
        level: The share of the readings that the prediction interval is to hold.

    Returns:
        A Table with a row for each series and step: the group and time columns, `forecast`, `low`
        and `high`. Without a time column, `step` counts a series' rows from 0. Dates that came as
        text are given as ISO text.

    Examples:
        day = 0 to 139
        shop = table({sales = 50 + day / 2 + 20 * (day mod 7 == 5) + randn(140, seed = 1)})
        model = fit_series(shop, "sales", 7, seed = 1)
        ahead = model.learn_one({sales = 121}).forecast(level = 0.8)
        print(ahead.step, all(ahead.low < ahead.high))

    How it works:
        The interval follows a series' recent changes. Nothing is below zero for a series that has
        never been.

    Keywords:
        time series, predict the future, horizon

    See also:
        fit_series, plot_forecast, backtest, learn_one
    """
    return forecasting.forecast(model, future, level)


@builtin
def backtest(
    model: Model, table: Table, origins: Count = 3, level: Level = 0.9, seed: int | None = None
) -> dict[str, Any]:
    """Score forecasts from earlier moments, beside the naive and the seasonal naive ones.

    Args:
        model: A Model from `fit_series`. Only the arguments that it was made with are used.
        table: The rows, as for `fit_series`.
        origins: From how many moments to forecast. They lie a horizon apart, at the Table's end.
        level: As in `forecast`.
        seed: Reseeds the random generator first.

    Returns:
        A Record of two Tables. `scores` has each method's `mae`, `rmse` and `mase`, and the share
        of readings that the interval held, as `coverage`. `forecasts` has each forecast that
        was scored, with its `origin`, counted from 0, and the `actual` reading.

    Examples:
        day = 0 to 139
        shop = table({sales = 50 + day / 2 + 20 * (day mod 7 == 5) + randn(140, seed = 1)})
        scores = fit_series(shop, "sales", 7, seed = 1).backtest(shop, origins = 2).scores
        print(scores.method, round(scores.mae))

    How it works:
        At each origin, a new model is trained on the rows up to it, and finds its own season. All
        series are cut at the same time, so that none can tell of another's future. MASE is a
        series' mean absolute error over its mean change from one season to the next before the
        origin, averaged over the series that changed.

    Reference:
        Hyndman and Koehler (2006), Another look at measures of forecast accuracy, International
        Journal of Forecasting 22.

    Keywords:
        walk-forward validation, rolling origin, forecast accuracy

    See also:
        fit_series, forecast, cross_validate
    """
    return backtesting.backtest(model, table, origins, level, context().generator(seed), note)
