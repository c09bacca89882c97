"""What can be done with a detector and raw rows."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.random import Generator
from dalang.data.table.table import Table
from dalang.nn.layers.anomaly.detector import LEARN, TRUST, WATCH
from dalang.nn.model.model import Model
from dalang.nn.online.stream import detecting, running
from dalang.tasks.anomalies import channels
from dalang.tasks.streams.columns import Columns
from dalang.tasks.streams.forms import Form, Sample, Samples
from dalang.tasks.streams.learning import run_through

SCORE, ALARM, IS_HIGH, BLAME = 0, 1, 2, slice(3, None)
"""The places of a Verdict's first parts in its notes."""


def empty(false_alarms: float, patience: int, generator: Generator) -> Model:
    model = detecting.empty(false_alarms, patience, generator)
    return replace(model, encoding=Columns.blank())


def learn_one(model: Model, x: Sample) -> Model:
    form, row = channels.one_row(Form.of(model), x)
    return running.learn_one(form.given_to(model), row, LEARN, 1.0)


def score_one(model: Model, x: Sample, *, details: bool) -> Any:
    form = Form.of(model)
    row = form.row(channels.numbers_of(x))
    # With nothing learned there is nothing to ask, and the program for this size may never be used.
    notes = running.consult(model, row) if model.steps else np.zeros(BLAME.start)
    return described(form, notes) if details else notes.item(SCORE)


def described(form: Form, notes: NDArray[Any]) -> dict[str, Any]:
    return {
        "score": notes.item(SCORE),
        "alarm": bool(notes[ALARM]),
        "channels": channels.blamed(form, notes[BLAME]) if notes[IS_HIGH] else [],
    }


def run(model: Model, X: Samples, way: float) -> running.Run:
    """Score each row, and then take it in this `way`."""
    if way == WATCH and not detecting.watch_of(model).can_score:
        raise DalangError(
            "this detector has learned too few rows to score any, and `learn` is false",
            "first fit it to at least 160 healthy rows, or leave out `learn`",
        )
    form, table = channels.many_rows(Form.of(model), X)
    ones = np.ones(table.height)
    return run_through(form.given_to(model), table, way * ones, ones)


def fit(model: Model, X: Samples) -> Model:
    """Learn these rows as healthy ones, whatever they score."""
    return detecting.calmed(run(model, X, TRUST).model)


def alarms_of(done: running.Run) -> Table:
    """A row for each episode. One that was under way before the first row has had its alarm."""
    form, notes = Form.of(done.model), done.reports
    starts = np.flatnonzero(notes[:, ALARM])
    high = np.flatnonzero(notes[:, IS_HIGH])
    episodes = np.split(high, np.searchsorted(high, starts))[1:]
    blamed = (channels.blamed(form, notes[at, BLAME].mean(axis=0)) for at in episodes)
    return Table(
        {
            "row": starts.astype(float),
            "last": np.array([rows[-1] for rows in episodes], float),
            "score": np.array([notes[rows, SCORE].max() for rows in episodes], float),
            "channels": np.array(list(map(", ".join, blamed)), object),
        }
    )
