"""Learning and predicting one sample at a time.

A model's first sample goes through the checks that a batch does. What they find is kept in a
Stepper, which later models inherit, so that a sample like the first takes a much shorter way.
"""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any, TypeAlias

import numpy as np
from numpy import ndarray

from dalang.base.errors import DalangError
from dalang.nn.backend import runtime
from dalang.nn.backend.runtime import Tensor
from dalang.nn.backend.trees import Layout, join
from dalang.nn.inputs import padding
from dalang.nn.inputs.batches import Batch
from dalang.nn.inputs.faults import LARGEST
from dalang.nn.inputs.rows import Outputs, Row, row_in
from dalang.nn.inputs.samples import Arrays, Data, Samples, origin_row, read, read_inputs, to_batch
from dalang.nn.model.model import Model, State
from dalang.nn.model.replay import Replay, Shapes
from dalang.nn.online import packing
from dalang.nn.predict.prediction import classifying, likeliest, named, probabilities
from dalang.nn.predict.predictor import Predictor
from dalang.nn.scale import rescaling
from dalang.nn.scale.preparing import for_stream
from dalang.nn.train import learning
from dalang.nn.train.step import Forward, Step

Program: TypeAlias = Callable[[Tensor, Tensor], Any]
"""It takes a packed state and a sample's vector."""
ShortWays: TypeAlias = dict[tuple[int, ...] | None, tuple[Program, Shapes, list[Row]]]
"""By the shape of x, or None if it is no array: a program, its sample's shapes, and idle rows."""

_MOST_SHORT_WAYS = 256  # each holds a sample
_INHERITED = [f.name for f in fields(Model) if f.name not in ("state", "steps", "grads", "replay")]
_new, _set = object.__new__, object.__setattr__


class Stepper:
    """What a run of models from `learn_one` share. It lasts until a setting changes."""

    def __init__(self, model: Model, layout: Layout) -> None:
        self.layout = layout
        self.soundness = packing.soundness_reader(layout.size)
        self.fields = {name: getattr(model, name) for name in _INHERITED}
        self.fields.update(stepper=self, packed=None, steps=0, grads=None, replay=None)
        self.learning: ShortWays = {}
        self.predicting: ShortWays = {}

    def unpack(self, packed: Tensor) -> State:
        return packing.unpack(self.layout, np.asarray(packed))

    def model(self, packed: Tensor, steps: int, replay: Replay | None, outputs: Outputs) -> Model:
        held = self.fields.copy()
        held["packed"], held["steps"] = packed, steps
        held["replay"], held["outputs"] = replay, outputs
        model = _new(Model)
        _set(model, "__dict__", held)
        return model

    def after(
        self, held: dict[str, Any], learn: Program, vector: Tensor, outputs: Outputs
    ) -> Model | None:
        """The model that follows the one with these fields, or None if its step is not finite."""
        runtime.start()
        replay = held["replay"]
        packed = learn(held["packed"], vector if replay is None else replay.batch(vector))
        if not self.soundness(packed)[0]:
            return None
        return self.model(packed, held["steps"] + 1, replay and replay.after(vector[None]), outputs)


def learn_one(model: Model, x: Any, y: Any) -> Model:
    """The model after one update on one sample."""
    return learn_familiar(model, x, y) or _learn_checked(model, x, y)


def learn_familiar(model: Model, x: Any, y: Any) -> Model | None:
    """As `learn_one`, but None unless the sample is like an earlier one and all goes well."""
    held = model.__dict__
    if not held["steps"] & 15 and rescaling.is_due(model):  # it is looked at no more often
        return None
    try:
        stepper: Stepper = held["stepper"]
        learn, _, idle = stepper.learning[x.shape if type(x) is ndarray else None]
        vector, put_x, put_y = row = idle.pop()
    except LookupError:
        return None
    outputs = put_x(x) and put_y(y, held["outputs"])
    learned = stepper.after(held, learn, vector, outputs) if outputs else None
    idle.append(row)
    return learned


def _learn_checked(model: Model, x: Data, y: Data) -> Model:
    model, sample = read(model, x, y, one=True)
    model = ready_for(model, sample)
    stepper, draws = packed_form(model)[0], model.replay.draws if model.replay else 0

    def make(padded: Model, batch: Batch) -> Program:
        return packing.learner(Step.of(padded), stepper.layout, Layout(batch), draws)

    learn, vector = _open(stepper.learning, model, x, sample, make)
    learned = stepper.after(model.__dict__, learn, vector, model.outputs)
    if learned is None:
        raise divergence(model, sample.inputs)
    return learned


def _open(
    ways: ShortWays, model: Model, x: Any, sample: Samples, make: Callable[[Model, Batch], Program]
) -> tuple[Program, Tensor]:
    """A sample's program and vector. Later samples like it may skip the checks."""
    key, shapes = x.shape if type(x) is ndarray else None, sample.shapes
    padded = padding.padded(model, shapes, learning=bool(sample.targets))
    vector = join(np, batch := to_batch(padded, sample))
    if not (way := ways.get(key)) or way[1] != shapes:
        if len(ways) >= _MOST_SHORT_WAYS:
            ways.clear()
        way = ways[key] = make(padded, batch), shapes, []
    program, _, idle = way
    if not idle:  # threads that meet get a row each
        (own := runtime.empty_float32(vector.shape))[:] = vector
        idle.append(row_in(own, padded, shapes))
    return program, vector


def ready_for(model: Model, sample: Samples, *, protected: bool = False) -> Model:
    """The model with its scaling, optimizer and memory started, so that it can learn a sample."""
    model = learning.ready(for_stream(model, sample, protected=protected))
    learning.check_schedule(model)
    if model.replay is None:
        return model
    replay = model.replay.taking(sample.shapes, origin_row(model, sample.shapes))
    return model if replay is model.replay else replace(model, replay=replay)


def divergence(model: Model, inputs: Arrays | None = None) -> DalangError:
    """Why a step was not finite. Given its sample's inputs, it raises if an index is to blame."""
    if inputs and model.network.computes_indices:
        Predictor(model, logits=True).check_indices(model.state, inputs)
    return DalangError(
        f"the loss or its gradient is not finite at step {model.steps + 1}",
        "lower the learning rate, set clip_norm with `compile`, "
        "or build the model with scale = true",
    )


def packed_form(model: Model) -> tuple[Stepper, Tensor]:
    """The model's packed form, which is kept with it."""
    held = model.__dict__
    if "stepper" not in held:
        layout, packed = packing.pack(model.state)
        held.update(packed=packed, stepper=Stepper(model, layout))
    return held["stepper"], held["packed"]


def predict_one(model: Model, x: Any, *, proba: bool = False) -> Any:
    """A label, or None before any is known; else the output, as a number if it is just one."""
    runtime.start()
    stepper, packed = packed_form(model)
    outputs = _predict_familiar(stepper, packed, x) or _predict_checked(model, x)
    if model.network.may_give_nan and any(np.isnan(out).any() for out in outputs):
        Predictor(model, logits=True).sound_outputs(model.state, read_inputs(model, x, one=True))
    return named(model, [_answer(model, index, out, proba) for index, out in enumerate(outputs)])


def _predict_familiar(stepper: Stepper, packed: Tensor, x: Any) -> list[Tensor] | None:
    try:
        predict, _, idle = stepper.predicting[x.shape if type(x) is ndarray else None]
        vector, put_x, _ = row = idle.pop()
    except LookupError:
        return None
    # The first test is the quicker, but an absent input fails it.
    usable = put_x(x) and (np.vdot(vector, vector) < LARGEST or abs(vector).max() < LARGEST)
    outputs = list(map(np.asarray, predict(packed, vector))) if usable else None
    idle.append(row)
    return outputs


def _predict_checked(model: Model, x: Data) -> list[Tensor]:
    stepper, packed = packed_form(model)
    sample = Samples(read_inputs(model, x, one=True))

    def make(padded: Model, batch: Batch) -> Program:
        forward = Forward.of(padded, logits=True)
        program = packing.predictor(forward, stepper.layout, Layout(batch.inputs))
        return padding.trimming(program, padded, sample.shapes)

    predict, vector = _open(stepper.predicting, model, x, sample, make)
    return list(map(np.asarray, predict(packed, vector)))


def _answer(model: Model, index: int, out: Tensor, proba: bool) -> Any:
    """What a caller wants of one output, which has a batch of one."""
    output = model.outputs[index]
    if proba and index in classifying(model):
        out = probabilities(model, index, out.astype(float))
    elif output.classes is None:
        if out.size == 1:
            return out.item() + (0.0 if output.origin is None else output.origin.item())
        out = out.astype(float) if output.origin is None else out + output.origin
    elif out.shape == (1, len(output.classes)) and not output.independent:
        label = output.classes[out.argmax()]
        if label is not None or output.unlabelled:
            return label
        out = likeliest(model, index, out)
    elif output.unlabelled:
        return None
    else:
        out = likeliest(model, index, out)
    return out.item() if out.size == 1 else out[0]
