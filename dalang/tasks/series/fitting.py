"""Training one network on every series, to correct what smoothing forecasts for each.

It first learns without each series' latest stretch. Its errors there decide how much of its
correction is used, and how wide the band is. Then it goes on with everything.
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.base.random import Generator
from dalang.base.wording import counted
from dalang.data.table.keys import Rows
from dalang.data.table.table import Table
from dalang.nn.layers import Dense, Dropout, Layer
from dalang.nn.model.model import Model
from dalang.nn.optim.optimizers import optimizer
from dalang.nn.optim.schedules import CosineDecay
from dalang.nn.predict.prediction import predict
from dalang.nn.presets.architectures import regressor
from dalang.nn.train import training
from dalang.nn.train.configuring import configure, restart_schedule
from dalang.tasks.series import bands, effects, seasons
from dalang.tasks.series.outliers import capped
from dalang.tasks.series.panel import Columns, Panel, Values, read
from dalang.tasks.series.smoothing import Floats, carried
from dalang.tasks.series.windows import Design, framed, misses

KIND = "fit_series"
SHORTEST = 8

_HIDDEN, _DROPOUT = 96, 0.25
_BATCH = 128
_RATE, _LATER_RATE = 0.005, 3e-5
_DECAY = 0.3
_FEWEST_UPDATES, _MOST_UPDATES = 400, 4000
_EPOCHS = 7
_MOST_WINDOWS, _MOST_VALUES, _VALUES_AT_ONCE = 1 << 16, 1 << 24, 1 << 16
_HELD_OUT = 0.15
_FIRST = 0.5


class _Lessons(NamedTuple):
    """For some origins, the network's inputs, and what it should give."""

    origins: Rows
    inputs: Floats
    targets: Floats


def fit(
    table: Table, columns: Columns, horizon: int, season: int | None, generator: Generator
) -> Model:
    raw = read(table, columns)
    require_history(raw.owners[raw.rows >= 0], horizon, season)
    known = effects.learn(table, columns.known)
    terms = effects.terms(known, table)[raw.rows]
    sizes = _usual_changes(raw, 1)

    def without_effects(season: int) -> tuple[Values, Panel]:
        if not known:
            return np.zeros((len(sizes), 0)), raw
        own = effects.fitted(raw, terms, sizes, season)
        return own, replace(raw, values=raw.values - np.vecdot(terms, own[raw.owners]))

    if (found := season) is None:
        panel = without_effects(1)[1]
        found = seasons.season_of(panel, _usual_changes(panel, 1))
    own, panel = without_effects(found)
    design, usual = Design(horizon, found, seasons.calendar_of(raw)), _usual_changes(panel, found)
    check_fits((len(sizes), design.length + horizon), "the series' latest readings", item_bytes=80)
    model, trust, band = _trained(panel, design, usual, generator)
    lowest = np.fmin.reduceat(raw.values, raw.ends - raw.lengths + 1)
    series = []
    for owner, end in enumerate(raw.ends.tolist()):
        kept = slice(end + 1 - min(raw.lengths[owner], design.length + horizon), end + 1)
        series.append(
            {
                "key": raw.keys[owner],
                "time": float(raw.last_times[owner]),
                "skipped": 0,
                "readings": [None if x != x else x for x in raw.values[kept].tolist()],
                "effects": (terms[kept] @ own[owner]).tolist() if known else [],
                "weights": own[owner].tolist(),
                "usual": float(usual[owner]),
                "count": int(raw.lengths[owner]),
                "negative": bool(lowest[owner] < 0),
            }
        )
    encoding = {
        **columns._asdict(),
        **design._asdict(),
        "given_season": season is not None,
        "clock": raw.clock._asdict(),
        "terms": known,
        "trust": trust,
        "band": band,
        "series": series,
    }
    return replace(model, encoding=encoding)


def require_history(owners: Rows, horizon: int, season: int | None) -> None:
    """`owners` tells the series of each reading."""
    counts = np.bincount(owners, minlength=1)
    for least, reason in [
        (max(SHORTEST, 2 * horizon), f"a horizon of {horizon}"),
        (2 * (season or 1), f"a season of {season}"),
    ]:
        if (longest := int(counts.max())) < least:
            raise DalangError(
                f"the history is too short: {reason} needs {least} readings, but the "
                f"{'longest ' * (len(counts) > 1)}series has {counted(longest, 'reading')}"
            )


def _usual_changes(panel: Panel, lag: int) -> Values:
    """Each series' mean change over so many steps; or over one; or else its own size."""
    sizes = panel.means(abs(panel.values))
    for steps in 1, lag:
        each = abs(panel.changes(panel.values, steps))
        changes = panel.means(capped(each, lambda logs: panel.means(logs)[panel.owners]))
        sizes = np.where(np.isnan(changes), sizes, changes)
    return sizes


def _trained(
    panel: Panel, design: Design, usual: Values, generator: Generator
) -> tuple[Model, float, dict[str, Any]]:
    """The network, the share of its correction to use, and the band."""
    horizon = design.horizon
    lessons = _lessons(panel, design, usual, generator)
    remaining, lengths = (
        panel.remaining[lessons.origins],
        panel.lengths[panel.owners[lessons.origins]],
    )
    held = np.maximum(horizon, _HELD_OUT * lengths)
    # A gap takes the miss before it, since the loss cannot leave it out.
    targets = np.nan_to_num(carried(lessons.targets))
    whole, early = (np.flatnonzero(remaining >= horizon + cut) for cut in (0, held))
    updates = int(np.clip(_EPOCHS * len(whole) / _BATCH, _FEWEST_UPDATES, _MOST_UPDATES))
    # One size for both stages, and for most short series, so that they share a program.
    size = max(1 << 12, 1 << (len(whole) // 2).bit_length())
    model = _untrained(lessons.inputs.shape[1], horizon, generator)

    def taught(model: Model, rows: Rows, share: float) -> Model:
        rounds = math.ceil(share * updates * _BATCH / size)
        model = configure(model, lr=CosineDecay(_RATE, rounds * size // _BATCH))
        model = restart_schedule(model)
        for _ in range(rounds if len(rows) else 0):
            drawn = np.resize(rows[generator.permutation(len(rows))], size)
            plan = training.Plan(epochs=1, batch_size=_BATCH)
            model = training.fit(model, lessons.inputs[drawn], targets[drawn], plan)
        return model

    model = taught(model, early, _FIRST)
    late = np.flatnonzero(remaining <= held)
    corrections = np.zeros_like(lessons.targets)
    if len(late):
        corrections[late] = predict(model, lessons.inputs[late])
    stretch = _HELD_OUT * panel.lengths.max()
    trust = bands.trust(lessons.targets[late], corrections[late], len(whole), stretch)
    band = bands.measured(lessons.targets - trust * corrections, remaining / held)
    return configure(taught(model, whole, 1 - _FIRST), lr=_LATER_RATE), trust, band


def _lessons(panel: Panel, design: Design, usual: Values, generator: Generator) -> _Lessons:
    """Where there are too many origins, the later ones of each series are the likelier."""
    lengths = panel.lengths[panel.owners]
    begun = panel.ages >= np.minimum(max(2 * design.season, SHORTEST), lengths // 2) - 1
    origins = np.flatnonzero(begun & (panel.remaining > 0) & ~np.isnan(panel.values))
    width = design.length + design.horizon
    chances = (panel.ages[origins] + 1) / lengths[origins] ** 1.5
    most = min(_MOST_WINDOWS, max(_BATCH, _MOST_VALUES // width))
    origins = np.sort(origins[np.argsort(generator.uniform(len(origins)) / chances)[:most]])
    inputs, targets = [], []
    for part in np.array_split(origins, math.ceil(len(origins) * width / _VALUES_AT_ONCE)):
        values = panel.around(part, np.arange(width) + 1 - design.length)
        windows, truth = np.hsplit(values, [design.length])
        frame = framed(design, windows, usual[panel.owners[part]], panel.times(part))
        inputs.append(frame.inputs)
        targets.append(misses(frame, truth).astype(np.float32))
    usable = ~np.isnan(np.vstack(targets)).all(axis=1)
    return _Lessons(origins[usable], np.vstack(inputs)[usable], np.vstack(targets)[usable])


def _untrained(width: int, horizon: int, generator: Generator) -> Model:
    layers: list[Layer] = [
        Dropout(_DROPOUT),
        Dense(width, _HIDDEN, "relu"),
        Dense(_HIDDEN, _HIDDEN, "relu"),
        Dense(_HIDDEN, horizon, init="zeros"),  # so that it starts by correcting nothing
    ]
    model = regressor(KIND, layers, generator, scale=False)
    rule = optimizer("adamw", _RATE, beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=_DECAY)
    return configure(model, optimizer=rule, loss="mae")
