"""Learning and predicting one sample at a time.

A call's cost is that of crossing into the compiled program, array by array. So the whole state
goes in as one vector and the sample as another, and a model that `learn_one` returns stays packed.
"""

import functools
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.nn import learning, runtime
from dalang.nn.model import Model, State
from dalang.nn.prediction import in_own_units, likeliest, named, probabilities
from dalang.nn.runtime import Tensor
from dalang.nn.samples import Data, adopt, narrow, read, read_inputs, to_batch
from dalang.nn.step import Forward, Step
from dalang.nn.trees import Layout, join, join_bits, leaves

_FLOAT32 = np.dtype(np.float32)
_SOUND = np.array(1, np.int32)  # the packed vector's first word: whether its last step was finite
_SHARED_FIELDS = [f.name for f in fields(Model) if f.name not in ("state", "steps", "grads")]


class Stepper:
    """What a run of models from `learn_one` share. It lasts until a shape or a label is new."""

    def __init__(self, model: Model) -> None:
        self.layout = Layout((_SOUND, model.state))
        self.fields = {name: getattr(model, name) for name in _SHARED_FIELDS}
        self.fields.update(stepper=self, grads=None)
        self.predict = _predictor(Forward.of(model, logits=True), self.layout)
        self.learners: dict[Any, Callable[..., Any]] = {}
        # The rest serves the short way through `learn_one`, which `open_short_way` opens.
        self.x_shape: tuple[int, ...] | None = None

    def unpack(self, packed: Tensor) -> State:
        state: State = self.layout.split_bits(np.asarray(packed))[1]
        return state

    def open_short_way(self, model: Model, learn: Callable[..., Any], x: Tensor, y: Tensor) -> None:
        """Let later samples shaped like this batch's skip the checks that it has passed."""
        (port,), (output,) = model.inputs, model.outputs
        self.learn = learn
        self.x_size, self.row_size = x.size, x.size + y.size
        self.x_origin = None if port.origin is None else np.resize(port.origin, x.size)
        self.y_origin: Any = 0.0 if output.origin is None else output.origin
        self.indices: dict[Any, int] | None = None
        self.y_shape = None
        if output.classes is not None:
            self.indices = {
                label: index
                for index, label in enumerate(output.classes if y.size == 1 else ())
                if label is not None
            }
        elif y.size == 1:
            self.y_origin = np.asarray(self.y_origin).item()
        else:
            self.y_shape = y.shape[1:]
        self.x_shape = x.shape[1:]


def learn_one(model: Model, x: Any, y: Any) -> Model:
    """The model after one update on one sample."""
    held = model.__dict__
    stepper = held.get("stepper")
    if stepper is None or type(x) is not np.ndarray or x.shape != stepper.x_shape:
        return _learn_checked(model, x, y)
    row = np.empty(stepper.row_size, _FLOAT32)
    if stepper.y_shape is not None:
        if type(y) is not np.ndarray or y.shape != stepper.y_shape or y.dtype != float:
            return _learn_checked(model, x, y)
        row[stepper.x_size :] = (y - stepper.y_origin).ravel()
    elif stepper.indices is None and type(y) is float:
        row[-1] = y - stepper.y_origin
    elif stepper.indices and type(y) in (float, str, bool) and y in stepper.indices:
        row[-1] = stepper.indices[y]
    elif type(y) is np.ndarray and y.size == 1:
        return learn_one(model, x, y.item())
    else:
        return _learn_checked(model, x, y)
    flat = x if x.ndim == 1 else x.ravel()
    row[: stepper.x_size] = flat if stepper.x_origin is None else flat - stepper.x_origin
    packed = stepper.learn(held["packed"], row)
    if not np.asarray(packed)[0]:
        return _learn_checked(model, x, y)  # to find out what was not finite
    return _packed_model(stepper, packed, model.steps + 1)


def _packed_model(stepper: Stepper, packed: Tensor, steps: int) -> Model:
    model = object.__new__(Model)
    held = model.__dict__
    held.update(stepper.fields)
    held["packed"], held["steps"] = packed, steps
    return model


def _learn_checked(model: Model, x: Data, y: Data) -> Model:
    model, samples = read(model, x, y, one=True)
    model = learning.ready(adopt(model, samples, rows=None))
    batch = to_batch(model, samples)
    stepper, packed = _packed(model)
    shapes = tuple(leaf.shape for leaf in leaves(batch))
    if (learn := stepper.learners.get(shapes)) is None:
        learn = stepper.learners[shapes] = _learner(Step.of(model), stepper.layout, Layout(batch))
    if stepper.x_shape is None and len(shapes) == 2:
        stepper.open_short_way(model, learn, *leaves(batch))
    packed = learn(packed, join(np, batch))
    if not np.asarray(packed)[0]:
        raise DalangError(
            f"the loss or its gradient is not finite at step {model.steps + 1}",
            "lower the learning rate, set clip_norm with `compile`, "
            "or build the model with scale = true",
        )
    return _packed_model(stepper, packed, model.steps + 1)


def _packed(model: Model) -> tuple[Stepper, Tensor]:
    """The model's packed form, which is kept with it."""
    held = model.__dict__
    if "stepper" not in held:
        stepper = Stepper(model)
        import jax

        held.update(packed=jax.device_put(join_bits(np, (_SOUND, model.state))), stepper=stepper)
    return held["stepper"], held["packed"]


def predict_one(model: Model, x: Any, *, proba: bool = False) -> Any:
    """A label, or None before any is known; else the output, as a number if it is just one."""
    stepper, packed = _packed(model)
    port = model.inputs[0]
    if (
        len(model.inputs) == 1
        and type(x) is np.ndarray
        and x.shape == port.shape
        and np.vdot(x, x) < 1e60
    ):
        inputs = [(x if port.origin is None else x - port.origin).astype(_FLOAT32)[None]]
    else:
        checked = read_inputs(model, x, one=True)
        inputs = list(map(narrow, checked, [port.origin for port in model.inputs]))
    results: list[Any] = []
    for index, raw in enumerate(stepper.predict(packed, *inputs)):
        output, out = model.outputs[index], np.asarray(raw).astype(float)
        if proba:
            out = probabilities(model, index, out)
        elif output.classes is None:
            out = in_own_units(out, None, output.origin)
        elif (
            out.ndim == 2
            and out.size > 1
            and not output.independent
            and ((label := output.classes[out.argmax()]) is not None)
        ):
            results.append(label)
            continue
        elif any(label is not None for label in output.classes):
            out = likeliest(model, index, out)
        else:
            results.append(None)
            continue
        results.append(out.item() if out.size == 1 else out[0])
    return named(model, results)


@functools.lru_cache(maxsize=64)
def _learner(step: Step, state_layout: Layout, batch_layout: Layout) -> Callable[..., Any]:
    def learn(packed: Tensor, row: Tensor) -> Tensor:
        import jax.numpy as jnp

        state, loss, gradient = step(state_layout.split_bits(packed)[1], batch_layout.split(row))
        sound = jnp.isfinite(loss + gradient @ gradient) & (abs(row) < 1e38).all()
        return join_bits(jnp, (sound.astype("int32"), state))

    return runtime.jit(learn)


@functools.lru_cache(maxsize=64)
def _predictor(forward: Forward, state_layout: Layout) -> Callable[..., Any]:
    def predict(packed: Tensor, *inputs: Tensor) -> list[Tensor]:
        state = state_layout.split_bits(packed)[1]
        outputs = zip(forward.predict(state, inputs), state.target_scales, strict=True)
        return [in_own_units(out, scale, None) for out, scale in outputs]

    return runtime.jit(predict)
