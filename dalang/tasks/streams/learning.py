"""What can be done with a stream model and raw rows."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.random import Generator
from dalang.base.wording import counted
from dalang.data.table.table import Column, Table
from dalang.nn.inputs.codec import Flat
from dalang.nn.inputs.samples import Note
from dalang.nn.model import labels
from dalang.nn.model.model import Model
from dalang.nn.online import one_sample, scoring
from dalang.nn.online.prequential import labels_at
from dalang.nn.online.stream import building, running, watching
from dalang.nn.predict.prediction import probabilities
from dalang.tasks.streams.columns import Columns
from dalang.tasks.streams.forms import Form, Sample, Samples

Weights = NDArray[np.float64] | None


def empty(
    classifies: bool, target: str | None, size: str, memory: int, generator: Generator
) -> Model:
    kind = "stream_classifier" if classifies else "stream_regressor"
    model = building.empty(kind, classifies, size, memory, generator)
    return replace(model, encoding=Columns.blank(target))


def described(model: Model) -> list[str]:
    """The lines that `summary` adds."""
    columns, memory = Form.of(model).columns.names, building.knowledge(model).memory
    sizes = f"{counted(len(columns), 'column')}, {memory.held:.0f} of {memory.size} rows remembered"
    shares = sorted(watching.recent(model)["shares"].items(), key=lambda part: -part[1])
    return [f"  {sizes}", *(f"  {share:4.0%} {name}" for name, share in shares)]


def encoded(model: Model, X: Samples) -> Flat:
    form = Form.of(model)
    table = form.table(X)
    return form.columns.rows(table, form.layer, 0, table.height)


def scored(model: Model, X: Samples, Y: Column | None, note: Note) -> tuple[Flat, NDArray[Any]]:
    """The inputs and the targets of the rows that have one."""
    form, _, y = Form.of(model).lessons(X, Y)
    known = _with_target(y)
    if not known.all():
        note(f"left out {counted(int((~known).sum()), 'row')} with no target")
    targets = labels.decode(form.classes, y[known].astype(np.intp)) if form.classes else y[known]
    return encoded(model, X)[known], targets


def _with_target(y: NDArray[np.float64]) -> NDArray[np.bool_]:
    if (unknown := np.isnan(y)).all():
        raise DalangError("no row has a value for the target")
    return ~unknown


def learn_one(model: Model, x: Sample, y: Any, weight: float) -> Model:
    """A sample with no target, or no weight, leaves the model as it is."""
    if (lesson := Form.of(model).lesson(x, y)) is None or not weight:
        return model
    form, row, target = lesson
    return running.learn_one(form.given_to(model), row, target, weight)


def predict_one(
    model: Model, x: Sample, *, proba: bool = False
) -> tuple[Any, running.FlatNotes | None]:
    """The label, the probabilities or the number; and the notes for learning it later."""
    form = Form.of(model)
    row = form.row(x)
    # With nothing learned there is nothing to ask, and the program for this size may never be used.
    notes = running.consult(model, row) if model.steps else None
    answer = running.answer(model, np.zeros(2, np.float32) if notes is None else notes)
    if proba:
        return probabilities(model, 0, np.array(answer, float)), notes
    return answer if form.classes is None else form.classes[answer.argmax()], notes


def prequential(
    model: Model, X: Samples, Y: Column | None, weights: Weights, delay: int
) -> dict[str, Any]:
    """A row's target is learned once `delay` more rows have been predicted."""
    form, table, y = Form.of(model).lessons(X, Y)
    if weights is not None and len(weights) != len(y):
        raise DalangError(f"X has {len(y)} rows, but there are {len(weights)} weights")
    known, classes = _with_target(y), form.classes
    weights = np.where(known, 1.0 if weights is None else weights, 0)
    run = run_through(form.given_to(model), table, y, weights, min(delay, len(y) - 1))
    truth, places = y[known, None].astype(np.intp if classes else float), np.flatnonzero(known)
    scores = scoring.scores(
        run.answers[known, None], truth, bool(classes), min(delay, len(y)), places=places
    )
    for name in ("errors", "baseline_errors"):
        scores[name], found = np.full(len(y), np.nan), scores[name]
        scores[name][known] = found
    scores["drifts"] = places[scores["drifts"].astype(np.intp)].astype(float)
    predictions = labels_at(classes, run.answers.astype(np.intp)) if classes else run.answers
    return {"model": run.model, "predictions": predictions} | scores | watching.recent(run.model)


def fit(model: Model, X: Samples, Y: Column | None, shuffler: Generator | None) -> Model:
    """One pass through the rows, in their order unless there is a `shuffler`."""
    form, table, y = Form.of(model).lessons(X, Y)
    if shuffler:
        order = shuffler.permutation(len(y))
        table, y = table.take(order), y[order]
    return run_through(form.given_to(model), table, y, _with_target(y)).model


def run_through(
    model: Model, table: Table, y: NDArray[np.float64], weights: NDArray[Any], delay: int = 0
) -> running.Run:
    """For rows that its Form has checked. Those with no weight are only predicted."""
    form = Form.of(model)
    rows = functools.partial(form.columns.rows, table, form.layer)
    run = running.run(model, running.Lessons(rows, np.nan_to_num(y), weights), delay)
    if run.made < len(y):
        raise one_sample.divergence(run.model)
    return run


def interval(model: Model, X: Sample | Samples, level: float) -> tuple[Any, Any]:
    """The low and the high ends. They are infinite until it has made an error to go by."""
    form = Form.of(model)
    likely_error: Any
    if isinstance(X, Table) or (isinstance(X, np.ndarray) and X.ndim == 2):
        nothing = np.zeros((table := form.table(X)).height)
        run = run_through(model, table, nothing, nothing)
        answer, likely_error = run.answers, run.likely_errors
    else:
        notes = running.consult(model, form.row(X))
        answer, likely_error = running.answer(model, notes), notes.item(1)
    reach = watching.interval_factor(model, level) * likely_error if model.steps > 1 else np.inf
    return answer - reach, answer + reach
