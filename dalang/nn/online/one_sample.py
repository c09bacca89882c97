"""Learning and predicting one sample at a time.

A model's first sample goes through the checks that a batch does. What they find is kept in a
Stepper, which later models inherit, so that a sample like the first takes a much shorter way.
"""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any, TypeAlias

import jax
import numpy as np
from numpy import ndarray
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.nn.backend import runtime
from dalang.nn.inputs import padding
from dalang.nn.inputs.checks import is_in_range
from dalang.nn.inputs.codec import Codec, flat
from dalang.nn.inputs.samples import Arrays, Data, Samples, read, read_inputs
from dalang.nn.model import advice
from dalang.nn.model.forward import Forward
from dalang.nn.model.model import Cache, Model, State
from dalang.nn.model.replay import Replay
from dalang.nn.model.stepwise import refuse_lone_step
from dalang.nn.online import packing
from dalang.nn.predict.prediction import classifying, likeliest, named, probabilities
from dalang.nn.predict.predictor import Predictor
from dalang.nn.scale import rescaling
from dalang.nn.scale.preparing import for_stream
from dalang.nn.train import configuring
from dalang.nn.train.step import Step

Routes: TypeAlias = dict[tuple[int, ...] | None, tuple[Codec, Callable[..., Any]]]
"""By the shape of x, or None if it is no array: a codec, and the program that takes its rows."""

_MOST_ROUTES = 256
_INHERITED = [field.name for field in fields(Model) if field.name != "state"]
_new, _set = object.__new__, object.__setattr__


class Stepper:
    """What a run of models from `learn_one` share. It lasts until a setting or a label changes."""

    def __init__(self, model: Model, layout: packing.Packing) -> None:
        self.layout = layout
        self.learning: Routes = {}
        self.predicting: Routes = {}
        self.stream: Any = None
        """A stream model's programs, which take the place of routes."""
        self._soundness = packing.soundness_reader(layout)
        self._fields = {name: getattr(model, name) for name in _INHERITED}
        self._fields.update(grads=None, replay=None, cache=None)

    def unpack(self, packed: jax.Array) -> State:
        return packing.unpack(self.layout, np.asarray(packed))

    def model(self, packed: jax.Array, steps: int, replay: Replay | None) -> Model:
        """`dataclasses.replace` would take as long as the step, and need the state unpacked."""
        held = self._fields.copy()
        held["steps"], held["replay"], held["cache"] = steps, replay, Cache(self, packed)
        model = _new(Model)
        _set(model, "__dict__", held)
        return model

    def after(
        self, model: Model, learn: Callable[..., Any], row: NDArray[np.float32]
    ) -> Model | None:
        """The model that follows this one, or None if its step is not finite."""
        runtime.start()  # it raises in a forked child
        replay = model.replay
        packed = learn(model.cache.packed, row if replay is None else replay.batch(row))
        if not self._soundness(packed)[0]:
            return None
        return self.model(packed, model.steps + 1, replay and replay.after(row[None]))


def stepper_of(model: Model) -> Stepper:
    """It leaves the model's packed state in its cache."""
    if model.cache.stepper is None:
        layout, model.cache.packed = packing.pack(model)
        model.cache.stepper = Stepper(model, layout)
    stepper: Stepper = model.cache.stepper
    return stepper


def learn_one(model: Model, x: Any, y: Any) -> Model:
    """The model after one update on one sample."""
    stepper: Stepper | None = model.cache.stepper
    route = stepper and stepper.learning.get(x.shape if type(x) is ndarray else None)
    # The scaling is never looked at between multiples of 16.
    if stepper and route and (model.steps & 15 or not rescaling.is_due(model)):
        codec, learn = route
        row = codec.familiar(x, y)
        if row is not None and (learned := stepper.after(model, learn, codec.encode(row))):
            return learned
    return _learn_checked(model, x, y)


def _learn_checked(model: Model, x: Data, y: Data) -> Model:
    model, sample = read(model, x, y, one=True)
    refuse_lone_step(model, sample.shapes[0])
    stepper = stepper_of(model := ready_for(model, sample))
    padded = padding.padded(model, sample.shapes, learning=True)
    codec, draws = Codec(padded, sample.shapes), model.replay.draws if model.replay else 0
    learn = packing.learner(Step.of(padded), stepper.layout, codec.layout, draws)
    _remember(stepper.learning, x, codec, learn)
    learned = stepper.after(model, learn, codec.encode(flat(sample.inputs + sample.targets)[0]))
    if learned is None:
        raise divergence(model, sample.inputs)
    return learned


def _remember(routes: Routes, x: Any, codec: Codec, program: Callable[..., Any]) -> None:
    if len(routes) >= _MOST_ROUTES:
        routes.clear()
    routes[x.shape if type(x) is ndarray else None] = codec, program


def ready_for(model: Model, sample: Samples, *, protected: bool = False) -> Model:
    """The model with its scaling, optimizer and memory started, so that it can learn a sample."""
    model = configuring.ready(for_stream(model, sample, protected=protected))
    configuring.check_schedule(model)
    if model.replay is None:
        return model
    replay = model.replay.taking(sample.shapes, Codec(model, sample.shapes).origin)
    return model if replay is model.replay else replace(model, replay=replay)


def divergence(model: Model, inputs: Arrays | None = None) -> DalangError:
    """Why a step was not finite. Given its sample's inputs, it raises if an index is to blame."""
    if inputs:
        Predictor(model, logits=True).check_indices(model.state, inputs)
    return DalangError(
        f"the loss or its gradient is not finite at step {model.steps + 1}",
        "lower the learning rate, set clip_norm with `compile`, "
        f"or {advice.on_large_values(model)}",
    )


def predict_one(model: Model, x: Any, *, proba: bool = False) -> Any:
    """A label, or None before any is known; else the output, as a number if it is just one."""
    runtime.start()  # it raises in a forked child
    stepper = model.cache.stepper or stepper_of(model)
    route = stepper.predicting.get(x.shape if type(x) is ndarray else None)
    if route is None or (row := route[0].familiar(x)) is None or not is_in_range(row):
        sample = Samples(read_inputs(model, x, one=True))
        refuse_lone_step(model, sample.shapes[0])
        padded = padding.padded(model, shapes := sample.shapes)
        codec, row = Codec(padded, shapes), flat(sample.inputs)[0]
        program = packing.predictor(Forward.of(padded, logits=True), stepper.layout, codec.layout)
        route = codec, padding.trimming(program, padded, shapes)
        _remember(stepper.predicting, x, *route)
    outputs = list(map(np.asarray, route[1](model.cache.packed, route[0].encode(row))))
    if model.network.may_give_nan and any(np.isnan(out).any() for out in outputs):
        Predictor(model, logits=True).sound_outputs(model.state, read_inputs(model, x, one=True))
    return named(model, [answer(model, index, out, proba) for index, out in enumerate(outputs)])


def answer(model: Model, index: int, out: NDArray[Any], proba: bool) -> Any:
    """What a caller wants of one output, which has a batch of one."""
    output = model.outputs[index]
    if proba and index in classifying(model):
        out = probabilities(model, index, out.astype(float))
    elif output.classes is None:
        if out.size == 1:
            return out.item() + (0.0 if output.origin is None else output.origin.item())
        out = out.astype(float) if output.origin is None else out + output.origin
    elif out.shape == (1, len(output.classes)) and not (output.independent or output.leaning):
        label = output.classes[out.argmax()]
        if label is not None or output.unlabelled:
            return label
        out = likeliest(model, index, out)
    elif output.unlabelled:
        return None
    else:
        out = likeliest(model, index, out)
    return out.item() if out.size == 1 else out[0]
