"""All of a Model but its arrays, as JSON. Specs go by the names that scripts use for them."""

import dataclasses
import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, TypeAlias

from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.base.wording import listing
from dalang.nn.backend.trees import Layout, map_leaves
from dalang.nn.files import checks
from dalang.nn.files.arrays import Stored, arrays_of, with_arrays
from dalang.nn.files.container import Arrays, Description, Malformed, Unknown
from dalang.nn.functions.activations import ACTIVATIONS, UserFunction
from dalang.nn.functions.losses import LOSSES, quantile_level
from dalang.nn.layers import LAYERS, Layer
from dalang.nn.layers.core.wiring import Node
from dalang.nn.layers.custom import FirstValues
from dalang.nn.model.model import Input, Model, Output, Restraints, bare_state
from dalang.nn.model.model_layer import Copy
from dalang.nn.model.network import Network
from dalang.nn.model.replay import Replay
from dalang.nn.optim.optimizers import TRANSFORMATIONS, Optimizer
from dalang.nn.optim.schedules import SCHEDULES, Schedule

IsBuiltin: TypeAlias = Callable[[UserFunction], bool]

_PLAIN_FIELDS = ("kind", "steps", "scaling")
_REPLAY_FIELDS = ("draws", "memory", "seen", "shapes")


def describe(
    model: Model, is_builtin: IsBuiltin, named: dict[str, object]
) -> tuple[Description, Arrays]:
    """The description, and the arrays that it names: what custom and model layers started from."""
    arrays: Arrays = {}

    def set_aside(array: NDArray[Any]) -> str:
        arrays[name := f"first_values.{len(arrays)}"] = array
        return name

    def plain(value: Any) -> Any:
        if isinstance(value, Layer | Schedule):
            arguments = {f.name: plain(getattr(value, f.name)) for f in dataclasses.fields(value)}
            return {"kind": value.kind, **arguments}
        if isinstance(value, tuple):
            return list(map(plain, value))
        if isinstance(value, FirstValues):
            return {"arrays": map_leaves(set_aside, value.tree)}
        if isinstance(value, Copy):
            inner, own = describe(value.model, is_builtin, named)
            prefix = f"copies.{len(arrays)}"
            arrays.update({f"{prefix}.{k}": x for k, x in (own | arrays_of(value.model)).items()})
            return {"copy": inner, "prefix": prefix}
        if not callable(value):
            return value
        function: Any = value
        _check_name(function, named)
        return {"builtin" if is_builtin(function) else "function": function.name}

    network, optimizer = model.network, model.optimizer
    replay = model.replay and {name: getattr(model.replay, name) for name in _REPLAY_FIELDS}
    return {
        **{name: getattr(model, name) for name in _PLAIN_FIELDS},
        **model.restraints._asdict(),
        "encoding": model.encoding,
        "inputs": [
            {"name": name, "shape": port.shape}
            for name, port in zip(network.input_names, model.inputs, strict=True)
        ],
        "nodes": [{"layer": plain(layer), "sources": sources} for layer, sources in network.nodes],
        "outputs": [
            {
                "name": name,
                "source": source,
                "loss": plain(port.loss),
                "classes": port.classes,
                "independent": port.independent,
                **({"leaning": port.leaning} if port.leaning else {}),
                **({"weight": port.weight} if port.weight != 1 else {}),
            }
            for name, source, port in zip(
                network.output_names, network.outputs, model.outputs, strict=True
            )
        ],
        "optimizer": optimizer
        and {"kind": optimizer.kind, "lr": plain(optimizer.schedule), **dict(optimizer.options)},
        **({"fitted_with": model.fitted_with} if model.fitted_with else {}),
        **({"frozen": sorted(model.frozen)} if model.frozen else {}),
        **({"inherited": model.inherited} if model.inherited else {}),
        **({"replay": replay} if replay else {}),
        **({"code": network.code, "rebuilds": network.rebuilds} if network.code else {}),
    }, arrays


def _check_name(function: UserFunction, named: dict[str, object]) -> None:
    if not function.name:
        raise DalangError(
            "this model holds a function with no name, and a function is saved by its name",
            "define it as `name(x) := …` instead of `x => …`, and give the model `name`",
        )
    definition = getattr(function, "definition", function)  # all but what it reads from outside
    if named.setdefault(function.name, definition) != definition:
        raise DalangError(
            f"this model holds two different functions named `{function.name}`, "
            "and a function is saved by its name",
            "give each a name of its own",
        )


class Functions:
    """Finds the functions that a file names. It only looks them up: none is called."""

    def __init__(
        self, given: Mapping[str, UserFunction], find_builtin: Callable[[str], UserFunction | None]
    ) -> None:
        self._given, self._find_builtin = given, find_builtin
        self._missing: dict[str, None] = {}

    def find(self, saved: Mapping[str, str]) -> UserFunction | None:
        name = saved.get("builtin") or saved["function"]
        builtin = self._find_builtin(name) if "builtin" in saved else None
        if (function := builtin or self._given.get(name)) is None:
            self._missing[name] = None
        return function

    def require_all_found(self) -> None:
        if names := self._missing:
            raise DalangError(
                f"this model needs the function{'s' * (len(names) > 1)} "
                f"{listing(f'`{name}`' for name in names)}, since a model file holds no code",
                f"add functions = {{{', '.join(f'{name} = {name}' for name in names)}}}",
            )


def outline(
    description: Description, functions: Functions, remake: checks.Remake, stored: Stored
) -> Model:
    """The model that is described, with no arrays yet but those that the description names."""

    def value(saved: Any) -> Any:
        if isinstance(saved, list):
            return tuple(map(value, saved))
        if not isinstance(saved, dict):
            return saved
        if "arrays" in saved:
            return FirstValues(map_leaves(stored.left.pop, saved["arrays"]))
        if "copy" in saved:
            own = stored.within(saved["prefix"])
            return Copy(with_arrays(outline(saved["copy"], functions, remake, own), own))
        if "kind" not in saved:
            return functions.find(saved)
        layer, arguments = _spec(saved, LAYERS, "layer")
        _require_known(map(arguments.get, ("activation", "f")), ACTIVATIONS, "activation")
        return layer(**{name: value(item) for name, item in arguments.items()})

    _require_known(description, checks.PARTS, "setting")
    for name, test in checks.PARTS.items():
        if not test(description.get(name)):
            raise Malformed(f"its `{name}` cannot be a model's")
    inputs, nodes, outputs = (description[part] for part in ("inputs", "nodes", "outputs"))
    _require_known((x["loss"] for x in outputs if not quantile_level(x["loss"])), LOSSES, "loss")
    model = Model(
        **{name: description[name] for name in _PLAIN_FIELDS},
        restraints=Restraints(description["l1"], description["l2"], description.get("clip_norm")),
        encoding=description.get("encoding"),
        fitted_with=description.get("fitted_with"),
        frozen=frozenset(map(tuple, description.get("frozen") or ())),
        inherited=description.get("inherited") or 0,
        network=Network(
            tuple(Node(value(node["layer"]), value(node["sources"])) for node in nodes),
            input_names=tuple(port["name"] for port in inputs),
            outputs=tuple(port["source"] for port in outputs),
            output_names=tuple(port["name"] for port in outputs),
            code=description.get("code"),
            rebuilds=bool(description.get("rebuilds")),
        ),
        inputs=tuple(Input(value(port["shape"])) for port in inputs),
        outputs=tuple(
            Output(
                value(port["loss"]),
                value(port["classes"]),
                port["independent"],
                leaning=value(port.get("leaning")),
                weight=float(1 if port.get("weight") is None else port["weight"]),
            )
            for port in outputs
        ),
        optimizer=description["optimizer"] and _optimizer(description["optimizer"]),
        replay=_replay(description["replay"]) if "replay" in description else None,
        layout=Layout(()),
        state=bare_state(),
    )
    functions.require_all_found()
    return checks.checked(model, remake)


def _replay(saved: Description) -> Replay:
    _require_known(saved, _REPLAY_FIELDS, "replay setting")
    shapes = tuple(map(tuple, saved["shapes"]))
    return Replay(saved["draws"], saved["memory"], saved["seen"], shapes)


def _optimizer(saved: Description) -> Optimizer:
    options = dict(saved)
    schedule, arguments = _spec(options.pop("lr"), SCHEDULES, "schedule")
    averaging = {name: options.pop(name) for name in options.keys() & {"averaging"}}
    options = _spec(options, TRANSFORMATIONS, "optimizer")[1] | averaging
    return Optimizer(saved["kind"], schedule(**arguments), tuple(options.items()))


def _spec(saved: Description, kinds: Mapping[str, Any], what: str) -> tuple[Any, dict[str, Any]]:
    """What makes a layer, schedule or optimizer of the saved kind, and its arguments."""
    arguments = dict(saved)
    _require_known([kind := arguments.pop("kind")], kinds, what)
    _require_known(arguments, inspect.signature(kinds[kind]).parameters, f"{kind} argument")
    return kinds[kind], arguments


def _require_known(names: Iterable[Any], known: Collection[str], what: str) -> None:
    for name in names:
        if isinstance(name, str) and name not in known:
            raise Unknown(f"the {what} `{name}`")
