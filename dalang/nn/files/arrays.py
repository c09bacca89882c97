"""A Model's arrays, each under a name that says what it is, whatever its place in memory."""

import functools
import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import jax
import numpy as np
from numpy.typing import DTypeLike, NDArray

from dalang.base.random import Generator
from dalang.nn.backend.trees import Layout, join, map_leaves
from dalang.nn.files.checks import check_components, check_frozen, check_origin, check_outputs
from dalang.nn.files.container import Arrays, Malformed, Unknown
from dalang.nn.layers import Custom, Tree
from dalang.nn.layers.sequence.carrying import STATE
from dalang.nn.model.influence import Running
from dalang.nn.model.model import History, Model, State
from dalang.nn.model.replay import Replay, holding
from dalang.nn.model.scaling import Scale
from dalang.nn.model.stepwise import Stepwise
from dalang.nn.optim.optimizers import Options, rule

_SCHEDULE_NUMBERS = {
    "constant": ("lr",),
    "step_decay": ("lr", "every", "factor", "smooth"),
    "cosine_decay": ("lr", "steps", "warmup", "floor"),
    "one_cycle": ("lr", "steps", "rise"),
    "reduce_on_plateau": ("lr", "best", "waited", "mark"),
}
# A file's name for each field of a transformation's state, so that Optax may rename or reorder.
_MOMENTS = {
    "count": "updates",
    "trace": "velocity",
    "mu": "first_moment",
    "nu": "second_moment",
    "e_g": "second_moment",
    "e_x": "step_second_moment",
    "sum_of_squares": "sum_of_squares",
    "momentum_product": "momentum_product",
    "pull": "pull",
    "averaged": "averaged",
    "lead": "lead",
    "inverse_root": "inverse_root",
}


def arrays_of(model: Model) -> Arrays:
    state, unfrozen = model.state, model.unfrozen.layout
    arrays = {"random_key": np.asarray(state.key), **_named("params", model.params)}
    arrays |= _named("stats", state.stats)
    arrays |= _named("history", model.history)
    arrays |= _named("history.outputs", model.output_history)
    if model.grads is not None:
        arrays |= _named("grads", unfrozen.split(model.grads))
    parts = zip_longest(_port_names(model), model.origins, model.scales, state.running)
    for name, origin, scale, running in parts:
        arrays |= _named(name, {"origin": origin, "scale": scale, "running": running})
    arrays |= _named("lost", state.lost)
    if model.replay and model.replay.shapes:
        arrays |= {"replay.rows": model.replay.rows, "replay.origin": model.replay.origin}
    if model.optimizer and state.schedule is not None:
        names = _SCHEDULE_NUMBERS[model.optimizer.schedule.kind]
        numbers = dict(zip(names, state.schedule, strict=True))
        arrays |= _named("schedule", {**numbers, "updates": state.scheduled})
    if state.moments is not None:
        for name, moment in zip(_blank_moments(model), state.moments, strict=True):
            if moment.ndim == 2:
                moment = moment[np.ix_(*[_order_by_name(unfrozen)] * 2)]
            arrays |= _named(name, unfrozen.split(moment) if moment.ndim == 1 else moment)
    return arrays


def _port_names(model: Model) -> list[str]:
    sides = {"inputs": model.inputs, "outputs": model.outputs}
    return [f"{side}.{index}" for side, ports in sides.items() for index in range(len(ports))]


class Stored:
    """A file's arrays. Each is given out once, if it has the expected type and shape."""

    def __init__(self, arrays: Arrays) -> None:
        self.left = dict(arrays)

    def has(self, prefix: str) -> bool:
        return any(name == prefix or name.startswith(f"{prefix}.") for name in self.left)

    def take(self, name: str, shape: tuple[int, ...] | None, dtype: DTypeLike = "float32") -> Any:
        """With no `shape`, a vector of any length."""
        if name not in self.left:
            raise Malformed(f"the array {name} is missing")
        array = self.left.pop(name)
        if array.dtype != dtype or array.shape != ((array.size,) if shape is None else shape):
            raise Malformed(f"the array {name} does not fit the model that the file describes")
        return array

    def within(self, prefix: str) -> "Stored":
        """Take the arrays whose names start so, and give them by the rest of their names."""
        names = [name for name in self.left if name.startswith(f"{prefix}.")]
        return Stored({name[len(prefix) + 1 :]: self.left.pop(name) for name in names})

    def take_like(self, prefix: str, tree: Any) -> Any:
        names = iter(_names(prefix, tree))
        return map_leaves(lambda leaf: self.take(next(names), leaf.shape), tree)


def with_arrays(model: Model, stored: Stored) -> Model:
    """The model that `description.outline` gave, made whole."""
    # Only its function can tell a custom layer's shape, and loading runs no code.
    shapes = None
    if not any(isinstance(part, Custom) for part in model.network.every_layer):
        shapes = model.network.out_shapes([port.shape for port in model.inputs])
    blank = NoDraws(sum(array.size for array in stored.left.values()))
    params = stored.take_like("params", [layer.init_params(blank) for layer in model.layers])
    inputs, input_scales = _ports("inputs", model.inputs, stored)
    outputs, target_scales = _ports("outputs", model.outputs, stored)
    state = State(
        weights=join(np, params),
        stats=stored.take_like("stats", _blank_stats(model, stored)),
        input_scales=input_scales,
        target_scales=target_scales,
        key=stored.take("random_key", (2,), "uint32"),
    )
    model = replace(
        model,
        layout=Layout(params),
        inputs=inputs,
        outputs=outputs,
        state=state,
        replay=model.replay and _remembering(model.replay, stored),
        history=History(*(stored.take(f"history.{x}", None, "float64") for x in History._fields)),
    )
    if stored.has("history.outputs"):
        shape = (len(model.history.loss), 2, len(outputs))
        model = replace(model, output_history=stored.take("history.outputs", shape, "float64"))
    check_frozen(model)
    if stored.has("grads"):
        grads = stored.take_like("grads", model.unfrozen.params(params))
        model = replace(model, grads=join(np, grads))
    for index, name in enumerate(_port_names(model)):
        if stored.has(f"{name}.running"):
            origin, scale = model.origins[index], model.scales[index]
            centre = stored.left.get(f"{name}.running.centre", ()) if scale is None else scale.mean
            like = Running.of(np.zeros(len(centre)), 0, 0, 0)
            running = stored.take_like(f"{name}.running", like)
            model = model.with_scaling(index, origin, scale, running)
    if stored.has("lost"):
        model = model.with_state(lost=stored.take("lost", ()))
    if model.optimizer:
        names = _SCHEDULE_NUMBERS[model.optimizer.schedule.kind]
        if "mark" in names:  # it is optional
            stored.left.setdefault("schedule.mark", np.zeros((), np.float32))
        model = model.with_state(
            schedule=np.array([stored.take(f"schedule.{name}", ()) for name in names]),
            scheduled=stored.take("schedule.updates", (), "int32"),
            moments=tuple(_moments(model, stored)) if stored.has("optimizer") else None,
        )
    if stored.left:
        raise Unknown(f"the array `{min(stored.left)}`")
    check_outputs(model, shapes)
    check_origin(model)
    check_components(model)
    return model


def _blank_stats(model: Model, stored: Stored) -> tuple[Tree, ...]:
    """With the state of a model that takes one step at a time, if the file has one."""
    stats = tuple(layer.init_stats() for layer in model.layers)
    for name, inputs in stored.left.items():
        if name.startswith("stats.") and name.endswith(f".{STATE}.inputs") and inputs.ndim:
            return Stepwise.of(model, logits=False).blank(stats, max(1, len(inputs)))
    return stats


def _remembering(replay: Replay, stored: Stored) -> Replay:
    if not replay.shapes:
        return replay
    origin = stored.take("replay.origin", (sum(map(math.prod, replay.shapes)),), "float64")
    rows = stored.take("replay.rows", (len(stored.left.get("replay.rows", ())), origin.size))
    return holding(replay.draws, replay.memory, replay.seen, replay.shapes, origin, rows)


def _ports(side: str, ports: tuple[Any, ...], stored: Stored) -> tuple[tuple[Any, ...], ...]:
    """The inputs or outputs with their origins, and the scale of each."""
    results = []
    for index, port in enumerate(ports):
        origin, scale, shape = f"{side}.{index}.origin", f"{side}.{index}.scale", (1,)
        if stored.has(origin):
            port = replace(port, origin=stored.take(origin, None, "float64"))
            shape = port.origin.shape
            if not np.isfinite(port.origin).all():
                raise Malformed(f"the array {origin} is not finite")
        statistics = (
            stored.take(f"{scale}.{name}", () if name == "count" else shape)
            for name in Scale._fields
        )
        results.append((port, Scale(*statistics) if stored.has(scale) else None))
    return tuple(zip(*results, strict=True))


def _moments(model: Model, stored: Stored) -> Iterator[NDArray[Any]]:
    for name, blank in _blank_moments(model).items():
        if blank.ndim == 1:
            yield join(np, stored.take_like(name, model.unfrozen.params(model.params)))
        elif blank.ndim == 2:
            places = np.argsort(_order_by_name(model.unfrozen.layout))
            yield stored.take(name, blank.shape)[np.ix_(places, places)]
        else:
            yield stored.take(name, (), blank.dtype)


def _blank_moments(model: Model) -> dict[str, Any]:
    """By name, the type and shape of each array in `State.moments`.

    Each has no axis, or one or two that run over all the unfrozen weights.
    """
    assert model.optimizer is not None
    size = model.unfrozen.layout.size
    return _traced_moments(model.optimizer.kind, model.optimizer.options, size)


@functools.lru_cache(maxsize=64)
def _traced_moments(kind: str, options: Options, size: int) -> dict[str, Any]:
    start = rule(kind, 1.0, options).init
    state = jax.eval_shape(start, jax.ShapeDtypeStruct((size,), np.float32))
    fields = jax.tree.leaves_with_path(state)
    return {f"optimizer.{_MOMENTS[path[-1].name]}": blank for path, blank in fields}


def _order_by_name(layout: Layout) -> NDArray[np.intp]:
    """Where each weight lies in memory, going through the parameters by name."""
    places: NDArray[np.intp] = join(np, _named("params", layout.split(np.arange(layout.size))))
    return places


class NoDraws(Generator):
    """Lets layers show their shapes without drawing, and never make more than a file holds."""

    def __init__(self, most: int) -> None:
        super().__init__(0)
        self._left = most

    def uniform(self, *shape: int) -> NDArray[np.float64]:
        self._left -= math.prod(shape)
        if self._left < 0:
            raise Malformed("its layers claim more weights than it holds")
        return np.zeros(shape)

    normal = uniform


def _names(prefix: str, tree: Any) -> list[str]:
    """The dotted name of each array in a tree."""
    paths = (path for path, _ in jax.tree.leaves_with_path({prefix: tree}))
    return [jax.tree_util.keystr(path, simple=True, separator=".") for path in paths]


def _named(prefix: str, tree: Any) -> Arrays:
    return dict(zip(_names(prefix, tree), jax.tree.leaves(tree), strict=True))
