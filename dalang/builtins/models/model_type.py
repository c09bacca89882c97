"""The Model as a script's value: its fields, printing and equality."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.wording import counted, listing, sizes
from dalang.interp.values import generic
from dalang.interp.values.arrays import unwrap
from dalang.interp.values.printing import describe, show
from dalang.interp.values.types import (
    List,
    Record,
    Value,
    equal,
    register_equality,
    register_type,
    to_value,
)
from dalang.nn.layers.core.places import numbered
from dalang.nn.model.components import is_pca, principal
from dalang.nn.model.model import Model, Output
from dalang.nn.model.summary import headline
from dalang.nn.predict.prediction import named
from dalang.nn.train.configuring import refuse_settings
from dalang.nn.train.output_history import history_of
from dalang.tasks.series.forecasting import is_series_model, parts_of


def _classes(output: Output) -> Any:
    """A Vector if every output has a Number for its label, else a List."""
    if output.classes and all(type(label) is float for label in output.classes):
        return np.array(output.classes)
    return output.classes


FIELDS: dict[str, Callable[[Model], Any]] = {
    "kind": lambda model: model.kind,
    "layers": lambda model: model.layers,
    "params": lambda model: model.params,
    "stats": lambda model: model.state.stats,
    "grads": lambda model: (
        None if model.grads is None else model.unfrozen.layout.split(model.grads)
    ),
    "frozen": lambda model: List(map(numbered, sorted(model.frozen))),
    "loss_history": lambda model: model.history.loss,
    "val_history": lambda model: model.history.val,
    "output_loss_history": lambda model: named(model, list(history_of(model)[:, 0].T)),
    "output_val_history": lambda model: named(
        model, list(history_of(model)[: len(model.history.val), 1].T)
    ),
    "lr_history": lambda model: model.history.lr,
    "classes": lambda model: named(model, list(map(_classes, model.outputs))),
    "steps": lambda model: model.steps,
    "optimizer": lambda model: model.optimizer,
}
_PCA_FIELDS = FIELDS | {
    "components": lambda model: principal(model)[0],
    "explained_variance": lambda model: principal(model)[1],
}
_SERIES_FIELDS = FIELDS | {
    "horizon": lambda model: parts_of(model)[2].horizon,
    "season": lambda model: parts_of(model)[2].season,
}


def _fields(model: Model) -> dict[str, Callable[[Model], Any]]:
    if is_series_model(model):
        return _SERIES_FIELDS
    return _PCA_FIELDS if is_pca(model) else FIELDS


register_type(Model, "Model")
generic.field_names.register(Model, lambda model: _fields(model).keys())
generic.field.register(Model, lambda model, name: _fields(model)[name](model))
show.register(Model, lambda model: f"<Model: {headline(model)}>")


def _predict_alike(a: Model, b: Model, tolerance: float) -> bool:
    """Whether all that a prediction reads is the same. How they would go on learning may differ."""

    def content(model: Model) -> Value:
        state = model.state
        scaling = (state.input_scales, state.target_scales, model.origins)
        choices = [(port.classes, port.independent, port.leaning) for port in model.outputs]
        return to_value([model.params, state.stats, scaling, choices, model.encoding])

    return a.network == b.network and equal(content(a), content(b), tolerance)


register_equality(Model, _predict_alike)


@generic.with_field.register(Model)
def _(model: Model, name: str, item: Value) -> Model:
    if name not in _fields(model):
        raise generic.no_such_field(model, name)
    if name != "params":
        hint = "use net = net.compile(optimizer = …)" if name == "optimizer" else None
        raise DalangError(f"a Model's `{name}` cannot be set; only its `params` can", hint)
    refuse_settings(model, params=item)
    return model.with_params(_shaped_like(model.params, item, "params"))


def _shaped_like(old: Any, new: Value, path: str) -> Any:
    """The script's new parameters as arrays, if they match the old ones in every part."""
    if isinstance(old, dict):
        if not isinstance(new, Record) or new.keys() != old.keys():
            fields = f"just the fields {listing(old)}" if old else "no fields"
            raise DalangError(f"{path} must stay a Record with {fields}")
        return {name: _shaped_like(old[name], new[name], f"{path}.{name}") for name in old}
    if isinstance(old, list | tuple):
        if not isinstance(new, List) or len(new) != len(old):
            raise DalangError(f"{path} must stay a List of {counted(len(old), 'item')}")
        return [_shaped_like(part, new[i], f"{path}[{i}]") for i, part in enumerate(old)]
    data = unwrap(new)
    if not isinstance(data, np.ndarray | float) or np.shape(data) != old.shape:
        raise DalangError(f"{path} has size {sizes(old.shape)}, so it cannot be {describe(new)}")
    if not (np.abs(data) <= np.finfo(np.float32).max).all():
        raise DalangError(f"{path} must hold finite numbers that fit in 32 bits")
    return np.asarray(data)
