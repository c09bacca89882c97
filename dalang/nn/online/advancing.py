"""Taking one time step: predict from the state, move the state on, and learn if there is a target.

Learning is truncated backpropagation through time (Williams and Peng 1990): the one Step, on the
latest steps, from the state that came before them. It changes the weights and never the state.
"""

import math
import weakref
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.wording import counted, sizes
from dalang.nn.backend import programs, runtime
from dalang.nn.backend.kernels import apart
from dalang.nn.backend.trees import Layout, join
from dalang.nn.inputs.checks import as_numbers, is_in_range
from dalang.nn.inputs.codec import Codec, Flat, flat, in_own_units
from dalang.nn.inputs.samples import Samples, by_name, read, read_inputs
from dalang.nn.layers import Mode
from dalang.nn.model import advice
from dalang.nn.model.model import Model, State
from dalang.nn.model.stepwise import Stepwise, restarted, state_of
from dalang.nn.online import one_sample, packing
from dalang.nn.predict.prediction import named
from dalang.nn.scale import rescaling
from dalang.nn.train.step import Step

LOSS, UNUSUAL, SOUND, _OUTPUTS = range(4)
"""The places in a step's report. It is one vector, since each array adds to the cost of a call."""


class Route(NamedTuple):
    """For steps with a target, or for those without."""

    codec: Codec
    program: Callable[..., Any]
    outputs: list[tuple[slice, tuple[int, ...]]]
    """Where each lies in a report, and its shape."""

    def answer(self, model: Model, report: NDArray[np.float32], proba: bool) -> Any:
        parts = enumerate(report[place].reshape(shape) for place, shape in self.outputs)
        return named(model, [one_sample.answer(model, i, out, proba) for i, out in parts])


_ROUTES: weakref.WeakKeyDictionary[one_sample.Stepper, dict[tuple[bool, bool], Route]]
_ROUTES = weakref.WeakKeyDictionary()


def advance(model: Model, x: Any, y: Any = None, *, proba: bool = False) -> tuple[Any, Model]:
    """What `predict_one` gives for the sequence up to `x`, and the model after that step."""
    ready, route, row = prepared(model, x, y)
    after, report = take(ready, route, row, learns=y is not None)
    if after is None:
        raise not_finite(ready) if y is None else one_sample.divergence(ready)
    if ready is not model and y is not None:  # the target may have brought its label or its scale
        return advance(model, x, proba=proba)[0], after
    return route.answer(ready, report, proba), after


def not_finite(model: Model) -> DalangError:
    return DalangError(
        "this step makes the model's output or state NaN or Inf",
        f"the model that you had is as it was; {advice.on_large_values(model)}",
    )


def take(
    model: Model, route: Route, row: Flat, *, learns: bool
) -> tuple[Model | None, NDArray[np.float32]]:
    """The next model, or None if the step is not finite; and the report."""
    runtime.start()  # it raises in a forked child
    packed, report = route.program(model.cache.packed, route.codec.encode(row))
    if not (report := np.asarray(report))[SOUND]:
        return None, report
    after = model.cache.stepper.model(packed, model.steps + learns, model.replay)
    return after if learns or model.grads is None else replace(after, grads=model.grads), report


def prepared(model: Model, x: Any, y: Any, *, protected: bool = False) -> tuple[Model, Route, Flat]:
    """The model that is ready for this step, its route, and the step as a row."""
    key, stepper = (learns := y is not None, protected), model.cache.stepper
    route = stepper and _ROUTES.get(stepper, {}).get(key)
    # The scaling is never looked at between multiples of 16.
    if route and (not learns or model.steps & 15 or not rescaling.is_due(model)):
        row = route.codec.familiar(x, y)
        if row is not None and is_in_range(row):
            return model, route, row
    model, sample = _checked(model if state_of(model) else restarted(model), x, y)
    through = len((state_of(model) or {})["inputs"])
    stretch = sample._replace(inputs=(sample.inputs[0].repeat(through, axis=1),))
    if learns:
        model = one_sample.ready_for(model, stretch, protected=protected)
    forward = Stepwise.of(model, logits=True)
    stepper = one_sample.stepper_of(model := _at_its_origin(model, forward))
    step = replace(Step.of(model, protected=protected), forward=forward) if learns else None
    program = _program(forward, step, stepper.layout, Codec(model, stretch.shapes).layout)
    route = _ROUTES.setdefault(stepper, {})[key] = route_of(model, forward, sample, program)
    return model, route, flat(sample.inputs + sample.targets)[0]


def one_step(model: Model, forward: Stepwise, x: Any) -> NDArray[np.float64]:
    """`x` in the shape of a step. Its values are not checked."""
    step = forward.step
    if type(x) is not np.ndarray or x.dtype != float:
        x = as_numbers(by_name(model.network.input_names, x, "x")[0], "x")
    if x.shape != step and not x.size == math.prod(step) == 1:
        wanted = f"a Vector of {counted(step[0], 'channel')}" if step else "one token"
        raise DalangError(
            f"x must be one step, which is {wanted}, but it has size {sizes(x.shape) or 1}",
            "give the steps one by one, as in X[t, :]; `predict` takes whole sequences",
        )
    return np.reshape(x, step)


def _checked(model: Model, x: Any, y: Any) -> tuple[Model, Samples]:
    """The step as a sequence of one. The model that comes back has an output for a new label."""
    x = one_step(model, Stepwise.of(model, logits=True), x)[None, None]
    if y is None:
        return model, Samples(read_inputs(model, x, one=True))
    if model.replay:
        raise DalangError(
            "a model that replays samples cannot learn a step at a time, since steps have an order",
            "compile it with replay = 0",
        )
    return read(model, x, y, one=True)


def route_of(model: Model, forward: Stepwise, sample: Samples, program: Any) -> Route:
    pairs = zip(sample.shapes[1:], forward.has_steps, strict=False)
    codec = Codec(model, (forward.step, *(shape[steps:] for shape, steps in pairs)))
    outputs, stop = [], _OUTPUTS
    shapes: Any = model.network.out_shapes(sample.shapes[:1])
    for shape, steps in zip(shapes, forward.has_steps, strict=True):
        outputs.append((slice(stop, stop := stop + math.prod(shape)), (1, *shape[steps:])))
    return Route(codec, program, outputs)


def _at_its_origin(model: Model, forward: Stepwise) -> Model:
    """The model whose latest inputs have followed any move of its origin."""
    (first, *others), origin = forward.states(model.state.stats), model.origins[0]
    origin = np.resize(0.0 if origin is None else origin, forward.step)
    halves = np.array([high := origin.astype(np.float32), origin - high], np.float32)
    if np.array_equal(halves, first["origin"]):
        return model
    inputs = first["inputs"] + (first["origin"].sum(axis=0, dtype=float) - origin)
    first = {**first, "inputs": inputs.astype(np.float32), "origin": halves}
    return model.with_state(stats=forward.with_states(model.state.stats, [first, *others]))


def _report(state: State, outputs: list[jax.Array], rows: jax.Array) -> jax.Array:
    """For a step that learns nothing. `rows` are what it leaves for the next."""
    found = join(jnp, list(map(in_own_units, outputs, state.target_scales, [None] * len(outputs))))
    sound = jnp.isfinite(found).all() & jnp.isfinite(rows).all()
    return jnp.concatenate([jnp.array([np.nan, 0, sound], "float32"), found])


@programs.shared
def _program(
    forward: Stepwise, step: Step | None, state_layout: packing.Packing, batch_layout: Layout
) -> Callable[..., Any]:
    """A row holds one step and its targets; a batch the latest steps, and those targets."""
    size, stretch = math.prod(forward.step), batch_layout.slots()[0].stop

    def move(packed: jax.Array, row: jax.Array) -> tuple[jax.Array, ...]:
        state, x = packing.unpack(state_layout, packed), row[:size].reshape(1, *forward.step)
        outputs, stats = forward.run(forward.layout.split(state.weights), state, Mode(), [x[None]])
        first, *others = forward.states(stats)
        # The first step stands in for those before it, so that statistics see no made-up values.
        inputs = jnp.where(first["seen"] > 1, jnp.concatenate([first["inputs"], x])[1:], x)
        stats = forward.with_states(stats, [{**first, "inputs": inputs}, *others])
        report = _report(state, list(outputs), forward.needed_of(jnp, stats))
        packed = packing.repacked(state_layout, jnp.ones(1, "int32"), state._replace(stats=stats))
        return packed, report, jnp.concatenate([inputs.ravel(), row[size:]])

    def run(packed: jax.Array, row: jax.Array) -> tuple[jax.Array, jax.Array]:
        moved, report, batch = apart(move, packed, row)
        if step is None:
            return moved, report
        packed, loss = packing.staged(step, state_layout, batch_layout)(moved, batch)
        sound, unusual = (packed[0] > 0) & (report[SOUND] > 0), False
        if step.protected:
            before, after = (packing.unpack(state_layout, x) for x in (moved, packed))
            sound &= jnp.isfinite(after.weights).all()
            sample = batch_layout.split(batch)
            sample = sample._replace(inputs=(sample.inputs[0][:, -1:],))
            unusual = step.bounds.is_unusual(before, sample)
        notes = jnp.array([loss, unusual, sound], "float32")
        return packed, jnp.concatenate([notes, report[_OUTPUTS:]])

    row = np.empty(size + batch_layout.size - stretch, np.float32)
    return state_layout.program(run, row)


@programs.shared
def from_outside(forward: Stepwise, state_layout: packing.Packing) -> Callable[..., Any]:
    """For a caller with a state of its own, which follows the step in a row, and the report too."""
    size = math.prod(forward.step)

    def run(packed: jax.Array, row: jax.Array) -> jax.Array:
        state, x = packing.unpack(state_layout, packed), row[:size].reshape(forward.step)
        outputs, needed = forward.after(forward.layout.split(state.weights), state, row[size:], x)
        return jnp.concatenate([_report(state, outputs, needed), needed])

    row = np.empty(size + forward.needed.size, np.float32)
    return state_layout.program(run, row)
