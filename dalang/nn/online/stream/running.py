"""Taking a stream model through encoded rows: one at a time, or hundreds in a call."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dalang.base.memory import check_fits
from dalang.nn.backend import runtime
from dalang.nn.inputs.codec import Flat
from dalang.nn.model.model import Model
from dalang.nn.online import one_sample
from dalang.nn.online.stream import compiled, detecting, mixing
from dalang.nn.online.stream.compiled import TURNS_A_CALL
from dalang.nn.train import configuring

FlatNotes: TypeAlias = NDArray[np.float32]
NO_LABEL = -1
_FIRST_LOOKS = (4, 16, 64)
_LIGHTEST = 1e-30  # in 32 bits, a much smaller weight would be 0


class _Engine:
    """The programs of the models that share a Stepper, each compiled when it is first needed."""

    def __init__(self, model: Model, stepper: one_sample.Stepper) -> None:
        self.design = compiled.Design.of(model, stepper.layout)
        self.origin, target_origin = model.origins
        self.target_origin = 0.0 if target_origin is None else target_origin.item()
        self.is_ready = model.state.moments is not None

    @cached_property
    def consult(self) -> Callable[..., Any]:
        return compiled.consulting(self.design)

    @cached_property
    def learn(self) -> Callable[..., Any]:
        return compiled.learning(self.design)

    @cached_property
    def take_turns(self) -> Callable[..., Any]:
        return compiled.taking_turns(self.design)


def _engine(model: Model) -> _Engine:
    runtime.start()  # it raises in a forked child
    stepper = model.cache.stepper or one_sample.stepper_of(model)
    engine: _Engine = stepper.stream or _Engine(model, stepper)
    stepper.stream = engine
    return engine


def _ready(model: Model) -> tuple[Model, _Engine]:
    if not (model.cache.stepper and (engine := _engine(model)).is_ready):
        configuring.check_schedule(model := configuring.ready(model))
        engine = _engine(model)
    return model, engine


def _recentred(model: Model, row: Flat, y: float) -> tuple[Model, _Engine, FlatNotes]:
    """With what to take off the notes that were made before."""
    kind = detecting if detecting.is_detector(model) else mixing
    before, engine = _engine(model), _engine(model := kind.recentred(model, row, y))
    # An empty model's notes are all 0, and so come to stand for the first target.
    moved = engine.target_origin - before.target_origin if model.steps else 0
    return model, engine, moved * engine.design.in_target_units


def _looks_at(steps: Any) -> Any:
    """Whether the origins are looked at before this update."""
    early, middle, late = _FIRST_LOOKS
    return (steps % TURNS_A_CALL == 0) | (steps == early) | (steps == middle) | (steps == late)


def consult(model: Model, row: Flat) -> FlatNotes:
    """The model's notes on a row, which begin with its answer."""
    key, last = row.tobytes(), model.cache.consulted
    if last is None or last[0] != key:  # most rows are predicted and then learned
        engine = _engine(model)
        narrowed = (row - engine.origin).astype(np.float32)
        last = model.cache.consulted = key, np.asarray(engine.consult(model.cache.packed, narrowed))
    return last[1]


def answer(model: Model, notes: FlatNotes) -> Any:
    """The number, or the logits."""
    if (classes := model.outputs[0].classes) is None:
        return notes.item(0) + _engine(model).target_origin
    return notes[: len(classes)]


def learn_one(model: Model, row: Flat, y: float, weight: float) -> Model:
    model, engine = _ready(model)
    notes = consult(model, row)
    if _looks_at(model.steps):
        model, engine, moved = _recentred(model, row, y)
        notes = notes - moved
    width = len(row)
    lesson = np.empty(width + 2 + len(notes), np.float32)
    lesson[:width], lesson[width + 2 :] = row - engine.origin, notes
    lesson[width], lesson[width + 1] = y - engine.target_origin, max(weight, _LIGHTEST)
    learned: Model | None = model.cache.stepper.after(model, engine.learn, lesson)
    if learned is None:
        raise one_sample.divergence(model)
    return learned


class Lessons(NamedTuple):
    rows: Callable[[int, int], Flat]
    """Gives those from a start to a stop. Each is asked for once, in order."""
    targets: NDArray[np.float64]
    weights: NDArray[np.float64]
    """0 for a row that is only predicted."""
    notes: Mapping[int, FlatNotes] = {}
    """For the rows that were predicted some time ago."""


class Run(NamedTuple):
    model: Model
    answers: NDArray[np.float64]
    """For each row, from before it was learned: the number, or the index of the class."""
    likely_errors: NDArray[np.float64]
    made: int
    """How many rows it got through. It stops short of an update that is not finite."""
    reports: FlatNotes
    """For each row, as much of its notes as the layer has `reported`."""


def run(model: Model, lessons: Lessons, delay: int = 0) -> Run:
    """Predict each row, and learn it once `delay` more have been predicted."""
    count, lead = len(lessons.targets), delay + 1
    # In turn t it learns row t - lead, and predicts row t.
    y, weights = (np.concatenate([np.zeros(lead), x]) for x in (lessons.targets, lessons.weights))
    weights[weights > 0] = np.maximum(weights[weights > 0], _LIGHTEST)
    steps = model.steps + np.concatenate([[0], np.cumsum(weights > 0)])
    looks = (weights > 0) & _looks_at(steps[:-1])
    model, engine = _ready(model)
    design, late = engine.design, lessons.notes
    width, room, size = design.layer.width, design.layer.room, lead + TURNS_A_CALL
    check_fits((size, width + design.notes.size), "the rows that wait for their targets")
    rows, notes = np.zeros((size, width)), np.zeros((size, design.notes.size), np.float32)
    given = runtime.empty_float32((TURNS_A_CALL, design.lesson_size))
    ahead = runtime.empty_float32((TURNS_A_CALL, width))
    answers, likely_errors, start = np.zeros(len(y)), np.zeros(len(y)), 0
    reports = np.zeros((len(y), design.layer.reported), np.float32)
    while start < len(y):
        later = looks[start + 1 : start + TURNS_A_CALL]
        stop = start + 1 + (int(later.argmax()) if later.any() else len(later))
        turns, turn, n = np.arange(start, stop), slice(start, stop), stop - start
        if start < count:
            rows[turns[: count - start] % size] = lessons.rows(start, min(stop, count))
        learned = (turns - lead) % size
        if looks[start]:
            model, engine, moved = _recentred(model, rows[learned[0]], y[start])
            if moved.any():
                notes, late = notes - moved, {at: own - moved for at, own in late.items()}
        sources = np.arange(TURNS_A_CALL, dtype=np.int32) - np.int32(lead)
        ahead[:n], given[:n, :width] = (rows[at] - engine.origin for at in (turns % size, learned))
        given[:n, width], given[:n, width + 1] = y[turn] - engine.target_origin, weights[turn]
        given[:n, width + 2 :] = notes[learned]
        for index in range(n) if late else ():
            if (own := late.get(start + index - lead)) is not None:
                given[index, width + 2 :], sources[index] = own, -1
        arguments = model.cache.packed, given, ahead, sources
        packed, found, made = engine.take_turns(*arguments, np.int32(n))
        if (made := int(made)) < n:  # cheaper than keeping the earlier state at every turn
            packed = engine.take_turns(*arguments, np.int32(made))[0]
        notes[turns % size] = found = np.asarray(found)[:n]
        likely_errors[turn], answers[turn] = found[:, room], found[:, 0]
        reports[turn] = found[:, : design.layer.reported]
        answers[turn] += engine.target_origin
        if design.layer.classes:
            knows_any = steps[start + 1 : stop + 1] > 0
            answers[turn] = np.where(knows_any, found[:, :room].argmax(axis=1), NO_LABEL)
        model = model.cache.stepper.model(packed, int(steps[start := start + made]), None)
        if made < n:
            break
    return Run(model, answers[:count], likely_errors[:count], start - lead, reports[:count])
