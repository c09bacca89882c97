"""Layers, optimizers and schedules: frozen specs to the network library, Records to scripts."""

import dataclasses
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias

from dalang.base.errors import DalangError
from dalang.base.wording import did_you_mean
from dalang.builtins.arguments import listed
from dalang.interp.binding.parameters import Accepts, Check, Mismatch, Positive
from dalang.interp.binding.registry import REGISTRY
from dalang.interp.tracing.traced import Traced
from dalang.interp.values.types import List, Record, Value, convert, to_value
from dalang.nn.functions.activations import ACTIVATIONS
from dalang.nn.functions.initializers import INITIALIZERS
from dalang.nn.functions.losses import LOSSES, quantile_level
from dalang.nn.layers import LAYERS, Layer
from dalang.nn.model.model_layer import Copy
from dalang.nn.optim.optimizers import TRANSFORMATIONS, Optimizer
from dalang.nn.optim.schedules import SCHEDULES, Schedule


def _spec_record(spec: Layer | Schedule) -> Value:
    arguments = {field.name: getattr(spec, field.name) for field in dataclasses.fields(spec)}
    return to_value({"kind": spec.kind, **arguments})


convert.register(Traced, lambda traced: traced.function)
convert.register(Layer, _spec_record)
convert.register(Copy, lambda copy: copy.model)
convert.register(Schedule, lambda s: s.lr if type(s) is Schedule else _spec_record(s))
convert.register(
    Optimizer, lambda o: to_value({"kind": o.kind, "lr": o.schedule, **dict(o.options)})
)


def _from_record(kinds: Collection[str], suffix: str = "") -> Callable[[Value], Any]:
    """A script may have edited the Record, so it goes through its builtin's checks again."""

    def rebuild(value: Any) -> Any:
        kind = value.get("kind") if isinstance(value, Record) else getattr(value, "builtin", None)
        if (name := getattr(kind, "name", "")).removesuffix(suffix) in kinds:
            raise Mismatch(hint=f"call it, as in {name}(…)")
        if not isinstance(kind, str) or kind not in kinds or kind + suffix not in REGISTRY:
            if isinstance(kind, str):
                raise Mismatch(hint=did_you_mean(kind, kinds))
            called = isinstance(value, str) and value in kinds
            raise Mismatch(hint=f"write {value}{suffix}(…)" if called else None)
        maker = REGISTRY[kind + suffix]
        arguments = {name: item for name, item in value.items() if name != "kind"}
        if kind == "global_pool" and "reduce" in arguments:  # its argument's name was taken
            arguments["kind"] = arguments.pop("reduce")
        spread = []
        for parameter in maker.signature.parameters:
            if parameter.repeated and parameter.name in arguments:
                given = arguments.pop(parameter.name)
                items = given if isinstance(given, List) else [given]
                spread = [maker.convert(parameter.name, item) for item in items]
        maker.signature.check_call(len(spread), arguments)
        named = {name: maker.convert(name, item) for name, item in arguments.items()}
        return maker.body(*spread, **named)

    return rebuild


LayerSpec: TypeAlias = Annotated[Layer, Accepts("a layer", _from_record(LAYERS, "_layer"))]
Layers: TypeAlias = LayerSpec | Annotated[list[LayerSpec], Check("a List of layers", bool)]
"""One layer or several; `chained` makes a tuple of either."""
OptimizerSpec: TypeAlias = Annotated[
    Optimizer, Accepts("an optimizer such as adam()", _from_record(TRANSFORMATIONS))
]
Rate: TypeAlias = Positive | Annotated[Schedule, Accepts("a schedule", _from_record(SCHEDULES))]
"""An optimizer's `lr`."""
Epsilon: TypeAlias = Annotated[
    float, Check("a Number from 1e-37 to 1e37", lambda x: 1e-37 <= x <= 1e37)
]
"""An optimizer's `eps`, which must not vanish or overflow in 32 bits."""

if TYPE_CHECKING:
    ActivationName = str
    InitName = str
    LossName = str
else:
    ActivationName, InitName, LossName = (
        Literal[*names] for names in (ACTIVATIONS, INITIALIZERS, LOSSES)
    )


def chained(layers: Layer | list[Layer]) -> tuple[Layer, ...]:
    return tuple(listed(layers))


def check_heads(dim: int, heads: int) -> None:
    if dim % heads:
        raise DalangError(
            f"{heads} heads cannot share {dim} channels evenly",
            f"make `dim` a multiple of `heads`, such as {dim + -dim % heads}",
        )


def builtin_among(names: Collection[str]) -> Accepts:
    """`activation = relu` means "relu", with its initialisation and its fused loss."""

    def name_of(value: Value) -> str:
        name: str = getattr(getattr(value, "builtin", None), "name", "")
        if name not in names:
            raise Mismatch
        return name

    return Accepts("a Function", name_of)


ActivationSpec: TypeAlias = ActivationName | Annotated[str, builtin_among(ACTIVATIONS)] | Traced
_Quantile: TypeAlias = Annotated[
    str, Check('such as "quantile(0.9)"', lambda name: bool(quantile_level(name)))
]
LossSpec: TypeAlias = LossName | _Quantile | Annotated[str, builtin_among(LOSSES)] | Traced
Losses: TypeAlias = (
    LossSpec | Annotated[dict[str, LossSpec], Check("a Record of such, by output", bool)]
)
