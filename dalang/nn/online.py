"""Learning and predicting one sample at a time.

A model's first sample goes through the checks that a batch does. What they find is kept in a
Stepper, which later models inherit, so that a sample like the first takes a much shorter way.
"""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.nn import learning, packing
from dalang.nn.adoption import adopt
from dalang.nn.faults import LARGEST, are_indices
from dalang.nn.model import Model, State
from dalang.nn.prediction import classifying, likeliest, named, probabilities
from dalang.nn.replay import Replay
from dalang.nn.rows import RowMaker
from dalang.nn.runtime import Tensor
from dalang.nn.samples import (
    Data,
    Samples,
    narrow,
    origin_row,
    read,
    read_inputs,
    to_batch,
)
from dalang.nn.step import Forward, Step
from dalang.nn.trees import Layout, join, leaves

_FLOAT32 = np.dtype(np.float32)
_INHERITED = [f.name for f in fields(Model) if f.name not in ("state", "steps", "grads", "replay")]


class Stepper:
    """What a run of models from `learn_one` share. It lasts until a label or a setting is new."""

    def __init__(self, model: Model, layout: Layout) -> None:
        self.layout = layout
        self.soundness = packing.soundness_reader(layout.size)
        self.fields = {name: getattr(model, name) for name in _INHERITED}
        self.fields.update(stepper=self, packed=None, steps=0, grads=None)
        self.learners: dict[Any, Callable[..., Any]] = {}
        self.predictors: dict[Any, Callable[..., Any]] = {}
        self.named_learner: tuple[RowMaker, Callable[..., Any]] | None = None
        self.named_predictor: tuple[RowMaker, Callable[..., Any]] | None = None
        self.index_count = model.network.index_counts[0]
        self.x_shape: tuple[int, ...] | None = None  # until the short way is open

    def unpack(self, packed: Tensor) -> State:
        return packing.unpack(self.layout, np.asarray(packed))

    def model(self, packed: Tensor, steps: int, replay: Replay | None) -> Model:
        held = self.fields.copy()
        held["packed"], held["steps"], held["replay"] = packed, steps, replay
        model = object.__new__(Model)
        object.__setattr__(model, "__dict__", held)
        return model

    def open_short_way(self, model: Model, learn: Callable[..., Any], x: Tensor, y: Tensor) -> None:
        """Let later samples shaped like this batch's skip the checks that it has passed."""
        (port,), (output,) = model.inputs, model.outputs
        self.learn = learn
        self.x_part, self.row_size = slice(x.size), x.size + y.size
        self.x_origin = None if port.origin is None else np.resize(port.origin, x.size)
        self.y_origin: Any = 0.0 if output.origin is None else output.origin
        self.takes_number = output.classes is None and y.size == 1
        if self.takes_number:
            self.y_origin = np.asarray(self.y_origin).item()
        self.y_shape = y.shape[1:] if output.classes is None else None
        labels = output.classes if output.classes and y.size == 1 else ()
        self.indices = {label: index for index, label in enumerate(labels) if label is not None}
        self.x_shape = x.shape[1:]


def learn_one(model: Model, x: Any, y: Any) -> Model:
    """The model after one update on one sample."""
    held = model.__dict__
    stepper: Stepper | None = held.get("stepper")
    if stepper is None or type(x) is not np.ndarray or x.shape != stepper.x_shape:
        return _learn_checked(model, x, y)
    if stepper.index_count and not are_indices(x, stepper.index_count):
        return _learn_checked(model, x, y)
    row = np.empty(stepper.row_size, _FLOAT32)
    if type(y) is float and stepper.takes_number:
        row[-1] = y - stepper.y_origin
    elif isinstance(y, (float, str, int)) and y in stepper.indices:
        row[-1] = stepper.indices[y]
    elif type(y) is np.ndarray and y.shape == stepper.y_shape and y.dtype == float:
        row[x.size :] = (y - stepper.y_origin).ravel()
    elif type(y) is np.ndarray and y.size == 1:
        return learn_one(model, x, y.item())
    else:
        return _learn_checked(model, x, y)
    flat = x if x.ndim == 1 else x.ravel()
    row[stepper.x_part] = flat if stepper.x_origin is None else flat - stepper.x_origin
    replay = held["replay"]
    packed = stepper.learn(held["packed"], row if replay is None else replay.batch(row))
    if not stepper.soundness(packed)[0]:
        return _learn_checked(model, x, y)  # to find out what was not finite
    return stepper.model(packed, held["steps"] + 1, replay and replay.after(row[None]))


def _learn_checked(model: Model, x: Data, y: Data) -> Model:
    known: Stepper | None = model.__dict__.get("stepper")
    if known and known.named_learner:
        maker, learn = known.named_learner
        if (row := maker.row(x, y)) is not None:
            replay = model.replay
            packed = learn(model.__dict__["packed"], replay.batch(row) if replay else row)
            if known.soundness(packed)[0]:
                return known.model(packed, model.steps + 1, replay and replay.after(row[None]))
    model, samples = read(model, x, y, one=True)
    model = ready_for(model, samples)
    batch = to_batch(model, samples)
    stepper, packed = packed_form(model)
    shapes = tuple(leaf.shape for leaf in leaves(batch))
    row, replay = join(np, batch), model.replay
    if shapes not in stepper.learners:
        draws = replay.draws if replay else 0
        stepper.learners[shapes] = packing.learner(
            Step.of(model), stepper.layout, Layout(batch), draws
        )
    if stepper.x_shape is None and len(shapes) == 2:
        stepper.open_short_way(model, stepper.learners[shapes], *leaves(batch))
    if stepper.named_learner is None and dict in (type(x), type(y)):
        maker = RowMaker(model, batch.inputs, batch.targets)
        stepper.named_learner = maker, stepper.learners[shapes]
    packed = stepper.learners[shapes](packed, replay.batch(row) if replay else row)
    if not stepper.soundness(packed)[0]:
        raise divergence(model)
    return stepper.model(packed, model.steps + 1, replay and replay.after(row[None]))


def ready_for(model: Model, sample: Samples) -> Model:
    """The model with its scaling, optimizer and memory started, so that it can learn a sample."""
    model = learning.ready(adopt(model, sample, rows=None))
    if model.replay is None:
        return model
    replay = model.replay.taking(sample.shapes, origin_row(model, sample.shapes))
    return model if replay is model.replay else replace(model, replay=replay)


def divergence(model: Model) -> DalangError:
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
    stepper, packed = packed_form(model)
    row: Tensor
    if (
        type(x) is np.ndarray
        and x.shape in stepper.predictors
        and np.vdot(x, x) < LARGEST
        and (not stepper.index_count or are_indices(x, stepper.index_count))
    ):
        predict, origin = stepper.predictors[x.shape], model.inputs[0].origin
        row = (x if origin is None else x - origin).astype(_FLOAT32).ravel()
    elif (
        stepper.named_predictor
        and (row := stepper.named_predictor[0].row(x)) is not None
        and abs(row).max() < LARGEST
    ):
        predict = stepper.named_predictor[1]
    else:
        checked = read_inputs(model, x, one=True)
        inputs = list(map(narrow, checked, [port.origin for port in model.inputs]))
        shapes = tuple(part.shape for part in inputs) if len(inputs) > 1 else inputs[0].shape[1:]
        if shapes not in stepper.predictors:
            forward = Forward.of(model, logits=True)
            stepper.predictors[shapes] = packing.predictor(forward, stepper.layout, Layout(inputs))
        predict, row = stepper.predictors[shapes], join(np, inputs)
        if stepper.named_predictor is None and type(x) is dict:
            stepper.named_predictor = RowMaker(model, inputs), predict
    outputs = enumerate(map(np.asarray, predict(packed, row)))
    return named(model, [_answer(model, index, out, proba) for index, out in outputs])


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
