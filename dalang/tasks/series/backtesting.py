"""Scoring forecasts from rolling origins, each by a model that has seen nothing after it."""

from typing import NamedTuple

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.random import Generator
from dalang.base.wording import counted
from dalang.data.table.keys import Rows
from dalang.data.table.table import Table
from dalang.nn.inputs.samples import Note
from dalang.nn.model.model import Model
from dalang.tasks.series import fitting, forecasting
from dalang.tasks.series.panel import Panel, Values, groups, read
from dalang.tasks.series.smoothing import carried, mean_of

_METHODS = ("model", "naive", "seasonal naive")


class _Test(NamedTuple):
    """Of one origin, for the series that have readings on both sides of it."""

    owners: Rows
    errors: Values
    """Methods x series x steps, with NaN at the gaps."""
    changes: Values
    """Each series' mean change over a season, before the origin."""
    forecasts: Table


def backtest(
    model: Model, table: Table, origins: int, level: float, generator: Generator, note: Note
) -> dict[str, Table]:
    held, columns, design, _ = forecasting.parts_of(model)
    for name in {"origin", "actual"}.intersection([*columns.group, columns.time]):
        raise DalangError(f"a backtest has a column `{name}` of its own", "rename this one")
    whole, owners = read(table, columns), groups(table, columns.group)[1]
    season, tests = design.season if held["given_season"] else None, []
    # Only a time column tells which readings of different series came together.
    ended = 0 if columns.time is None else whole.steps_to(whole.last_times.max())[whole.owners]
    for back in range(origins * design.horizon, 0, -design.horizon):
        before = np.flatnonzero((whole.remaining + ended >= back) & (whole.rows >= 0))
        last, last_rows = np.full(len(whole.keys), -1), np.full(owners.max() + 1, -1)
        last[whole.owners[before]] = before
        last_rows[owners[whole.rows[before]]] = whole.rows[before]
        past = table.take(np.arange(table.height) <= last_rows[owners])
        try:
            fitting.require_history(whole.owners[before], design.horizon, season)
            fresh = fitting.fit(past, columns, design.horizon, season, generator)
        except DalangError as error:
            message = f"{counted(back, 'step')} before the end, {error.message}"
            raise DalangError(message, "give fewer `origins`" if origins > 1 else None) from None
        tests.append(_tested(fresh, table, whole, last, level))
    scored = len({owner for test in tests if test for owner in test.owners.tolist()})
    if not scored:
        raise DalangError("no series has readings both before and just after an origin")
    if scored < len(whole.keys):
        note(
            f"scored {scored} of the {len(whole.keys)} series, since the others have no readings "
            "around the origins; a model with no `time` cuts each series at its own end"
        )
    return _report({origin: test for origin, test in enumerate(tests) if test})


def _tested(fresh: Model, table: Table, whole: Panel, last: Rows, level: float) -> _Test | None:
    """`last` is the place of each series' last reading that the model has seen, or -1."""
    held, _, design, _ = forecasting.parts_of(fresh)
    ahead, season, places = np.arange(1, design.horizon + 1), design.season, last[last >= 0]
    truth = whole.around(places, ahead)
    if not (tested := ~np.isnan(truth).all(axis=1)).any():
        return None
    series = [held["series"][place] for place in np.flatnonzero(tested)]
    truth, places = truth[tested], places[tested]
    future = table.take(whole.rows.take(places[:, None] + ahead, mode="clip").ravel())
    forecasts = forecasting.forecast_from(fresh, series, future, level)
    recent = whole.around(places, np.arange(1 - design.length, 1))
    naive = recent[:, -1:]
    # A gap in the last season takes the same step of an earlier one, or else the last reading.
    phases = recent.reshape(len(places), -1, season).swapaxes(1, 2)
    seasonal = carried(phases.reshape(len(places) * season, -1))[:, -1].reshape(-1, season)
    seasonal = np.where(np.isnan(seasonal), naive, seasonal)[:, (ahead - 1) % season]
    guesses = forecasts.column("forecast").reshape(truth.shape), naive, seasonal
    seen = np.where(np.arange(len(whole.values)) <= last[whole.owners], whole.values, np.nan)
    return _Test(
        whole.owners[places],
        np.stack([abs(truth - guess) for guess in guesses]),
        whole.means(abs(whole.changes(seen, season)))[whole.owners[places]],
        forecasts.with_column("actual", truth.ravel()).take(~np.isnan(truth.ravel())),
    )


def _report(tests: dict[int, _Test]) -> dict[str, Table]:
    errors = np.concatenate([test.errors for test in tests.values()], axis=1)
    changes = np.concatenate([test.changes for test in tests.values()])
    tables = [
        {"origin": np.full(test.forecasts.height, float(origin)), **test.forecasts.columns}
        for origin, test in tests.items()
    ]
    rows = {name: np.concatenate([each[name] for each in tables]) for name in tables[0]}
    scaled = mean_of(errors, axis=2)[:, changes > 0, 0] / changes[changes > 0]
    within = (rows["low"] <= rows["actual"]) & (rows["actual"] <= rows["high"])
    scores = {
        "method": np.array(_METHODS, object),
        "mae": np.nanmean(errors, axis=(1, 2)),
        "rmse": np.sqrt(np.nanmean(errors**2, axis=(1, 2))),
        "mase": scaled.mean(axis=1) if scaled.size else np.full(len(_METHODS), np.nan),
        "coverage": np.array([within.mean(), np.nan, np.nan]),
    }
    return {"scores": Table(scores), "forecasts": Table(rows)}
