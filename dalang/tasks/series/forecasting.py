"""Using a model of series: forecasting from the readings that it holds, and taking new ones."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.data.table.table import Cell, Table, as_column, missing
from dalang.nn.model.model import Model
from dalang.nn.online import one_sample
from dalang.nn.predict.prediction import predict
from dalang.tasks.series import bands, effects, panel
from dalang.tasks.series.clock import Clock, Times, times_in
from dalang.tasks.series.outliers import FAR
from dalang.tasks.series.panel import RESULTS, STEP, Columns, Values
from dalang.tasks.series.smoothing import carried
from dalang.tasks.series.windows import Design, Framed, framed, misses

Series: TypeAlias = dict[str, Any]
"""One series' key, its latest readings and their last time, and what `fitting` found of it."""


def is_series_model(model: Model) -> bool:
    return model.encoding is not None and "series" in model.encoding


def parts_of(model: Model) -> tuple[dict[str, Any], Columns, Design, Clock]:
    if model.encoding is None or not is_series_model(model):
        raise DalangError(
            f"this needs a model from fit_series, not from {model.kind}",
            "other models use predict and cross_validate",
        )
    held = model.encoding
    columns, design = ([held[name] for name in kind._fields] for kind in (Columns, Design))
    return held, Columns(*columns), Design(*design), Clock(**held["clock"])


def refuse(model: Model) -> None:
    """For the builtins that take samples."""
    if is_series_model(model):
        raise DalangError(
            "a model from fit_series forecasts from its own readings, and takes no samples",
            "use forecast, plot_forecast, backtest or learn_one",
        )


def forgotten(model: Model) -> Model:
    return replace(model, encoding=parts_of(model)[0] | {"series": []})


def forecast(
    model: Model, future: Table | None, level: float, series: Sequence[Series] | None = None
) -> Table:
    """A row for each step after the last reading of each series, or of just these."""
    if not (series := parts_of(model)[0]["series"] if series is None else series):
        raise DalangError(
            "this model holds no readings to forecast from", "learn_one gives it some"
        )
    return forecast_from(model, series, _in_order(model, series, future), level)


def forecast_from(model: Model, series: Sequence[Series], future: Table, level: float) -> Table:
    """If there are known columns, `future` has just the rows that the result is to have."""
    held, columns, design, clock = parts_of(model)
    check_fits((len(series), design.length), "the windows to forecast from", item_bytes=80)
    last = np.array([each["time"] for each in series], float)
    frame = _frame(design, series, _latest(series, design.length), last)
    middle = frame.base + frame.unit * held["trust"] * predict(model, frame.inputs)
    if columns.known:
        terms = effects.terms(held["terms"], future).reshape(*middle.shape, -1)
        middle += np.vecdot(terms, np.array([[each["weights"]] for each in series]))
    reach = frame.unit * bands.half_widths(held["band"], level)
    floor = np.array([[-np.inf if each["negative"] else 0] for each in series])
    results = (np.maximum(x, floor).ravel() for x in (middle, middle - reach, middle + reach))
    keys = {
        name: as_column(name, [each["key"][place] for each in series]).repeat(design.horizon)
        for place, name in enumerate(columns.group)
    }
    times = clock.column(clock.after(last[:, None], np.arange(1, design.horizon + 1)).ravel())
    return Table({**keys, columns.time or STEP: times, **dict(zip(RESULTS, results, strict=True))})


def _latest(series: Sequence[Series], length: int) -> Values:
    """For each series a row of so many steps, less the known columns' effects."""
    rows = np.full((len(series), length), np.nan)
    for row, each in zip(rows, series, strict=True):
        values = np.array(each["readings"][-length:], float) - (each["effects"][-length:] or 0)
        row[-len(values) :] = values
    return rows


def _frame(design: Design, series: Sequence[Series], windows: Values, times: Times) -> Framed:
    return framed(design, windows, np.array([each["usual"] for each in series], float), times)


def _in_order(model: Model, series: Sequence[Series], future: Table | None) -> Table:
    """The row of `future` for each series and step, found by its group and its time."""
    _, columns, design, clock = parts_of(model)
    if not columns.known:
        if future is not None:
            raise DalangError("this model has no known columns, so it has no use for `future`")
        return Table({})
    needed = [*columns.group, *filter(None, [columns.time]), *columns.known]
    for name in (name for name in needed if future is None or name not in future.columns):
        lacking = "`future` is not given" if future is None else f"`future` has no column `{name}`"
        raise DalangError(
            f"this model needs the future of its known columns, but {lacking}",
            f"give future = a Table of the next {design.horizon} steps, with {', '.join(needed)}",
        )
    assert future is not None
    last = np.array([each["time"] for each in series], float)
    keys, owners = panel.groups(future, columns.group)
    places = {tuple(each["key"]): place for place, each in enumerate(series)}
    times = panel.row_times(future, columns, owners)
    owners = np.array([places.get(tuple(key), -1) for key in keys], np.intp)[owners]
    steps = times if columns.time is None else clock.steps(last[owners], times) - 1
    rows = np.flatnonzero((owners >= 0) & (steps >= 0) & (steps < design.horizon))
    cells = owners[rows] * design.horizon + steps[rows].astype(np.intp)

    def fault(cell: Any, what: str) -> DalangError:
        owner, step = divmod(int(cell), design.horizon)
        when = clock.show(clock.after(last[owner], np.array(step + 1)).item())
        which = f" in {columns.series(series[owner]['key'])}" * bool(columns.group)
        return DalangError(f"`future` has {what} for {columns.time or STEP} {when}{which}")

    counts = np.bincount(cells, minlength=len(series) * design.horizon)
    for cell in np.flatnonzero(counts != 1):
        raise fault(cell, "several rows" if counts[cell] else "no row")
    ordered = future.take(rows[np.argsort(cells)])
    for name in columns.known:
        if (gaps := missing(ordered.column(name))).any():
            raise fault(gaps.argmax(), f"no value of `{name}`")
    return ordered


def learn_one(model: Model, row: Mapping[str, Cell]) -> Model:
    """The model with this reading, after an update on the window whose horizon it completes."""
    held, columns, design, clock = parts_of(model)
    for name in (columns.target, *filter(None, [columns.time]), *columns.group, *columns.known):
        if name not in row:
            raise DalangError(f"this reading has no `{name}`, which the model needs")
    table = Table({name: as_column(name, [row[name]]) for name in (columns.target, *columns.known)})
    value, key = panel.readings(table, columns.target).item(), [row[name] for name in columns.group]
    (terms,) = effects.terms(held["terms"], table)
    every = list(held["series"])
    place = next((at for at, each in enumerate(every) if each["key"] == key), len(every))
    old = every[place] if place < len(every) else _begun(held, columns, key, value, len(terms))
    time, steps = _arrival(columns, clock, old, row)
    if np.isnan(value):
        if columns.time is None and old["readings"]:
            every[place] = old | {"skipped": steps}
        return replace(model, encoding=held | {"series": every})
    effect = float(terms @ old["weights"])
    new = _extended(old, design, steps, value, effect) | {"time": time}
    every[place : place + 1] = [new]
    windows, truth = np.hsplit(_latest([new], design.length + design.horizon), [design.length])
    if not np.isnan(windows[0, -1]):
        origin = clock.after(np.array([time]), np.array(-design.horizon))
        frame = _frame(design, [new], windows, origin)
        if frame.unit.item():
            model = one_sample.learn_one(model, frame.inputs[0], carried(misses(frame, truth))[0])
    return replace(model, encoding=held | {"series": every})


def _begun(
    held: dict[str, Any], columns: Columns, key: panel.Key, value: float, width: int
) -> Series:
    """A series that is new to the model. Its known columns have no effect until the next fit."""
    for place, (name, cell) in enumerate(zip(columns.group, key, strict=True)):
        column = as_column(name, [*(each["key"][place] for each in held["series"][:1]), cell])
        if missing(column)[-1]:
            raise DalangError(f"this reading has no value for `{name}`, so it is in no series")
    blank = {"readings": [], "effects": [], "weights": [0.0] * width, "negative": False}
    return blank | {"key": key, "time": -1.0, "skipped": 0, "usual": abs(value), "count": 0}


def _arrival(
    columns: Columns, clock: Clock, series: Series, row: Mapping[str, Cell]
) -> tuple[float, int]:
    """A row's time, and how many steps that is after its series' last reading."""
    if (name := columns.time) is None:
        return series["time"] + series["skipped"] + 1, series["skipped"] + 1
    time = times_in(name, as_column(name, [row[name]]))
    steps = clock.steps(np.array([series["time"]], float), time).item() if series["readings"] else 1
    if not steps > 0:
        what = (
            "is not after" if time <= series["time"] or steps == 0 else "is between the steps after"
        )
        raise DalangError(
            f"this reading's `{name}`, {clock.show(time.item())}, {what} the last one of "
            f"{columns.series(series['key'])}, {clock.show(series['time'])}"
        )
    return time.item(), int(min(steps, 2**31 - 1))


def _extended(old: Series, design: Design, steps: int, value: float, effect: float) -> Series:
    kept = design.length + design.horizon
    gaps = min(steps - 1, kept)
    new: Series = old | {
        "readings": [*old["readings"], *[None] * gaps, value][-kept:],
        "effects": [*old["effects"], *[0.0] * gaps, effect][-kept:] if old["weights"] else [],
        "skipped": 0,
        "negative": old["negative"] or value < 0,
    }
    (latest,) = _latest([new], design.season + 1)
    if not np.isnan(change := abs(latest[-1] - latest[0])):
        new["count"] = min(old["count"] + 1, 10 * kept)
        change = min(change, FAR**2 * old["usual"] or change)
        new["usual"] += float(change - old["usual"]) / new["count"]
    return new
