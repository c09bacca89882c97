"""What models know of principal components. `train/exact_pca.py` fits them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.nn.layers import Layer, Pca
from dalang.nn.model.model import Model


def refuse_settings(model: Model, **settings: object) -> None:
    """Raise if a model that is `solved` is given a setting of gradient descent."""
    if model.solved and (given := [name for name, x in settings.items() if x is not None]):
        raise DalangError(
            f"`{given[0]}` has no effect on an {model.kind}, which takes no gradient steps"
        )


def one_way(layer: Layer, does: Any) -> Layer | None:
    """The half of a layer of components that encodes or decodes. Both use the same axes."""
    return replace(layer, does=does) if isinstance(layer, Pca) else None


def widest_spread(model: Model) -> float | None:
    """The deviation along the first component, if the model starts with those."""
    is_pca = isinstance(model.layers[0], Pca)
    return float(model.state.stats[0]["deviations"][0]) if is_pca else None


def principal(model: Model) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The components as rows, and the variance along each: over n - 1, unless samples fade."""
    (layer,), (stats,) = model.layers, model.state.stats
    assert isinstance(layer, Pca)
    if not stats:
        return np.zeros((layer.components, 0)), np.zeros(layer.components)
    axes, deviations = (stats[x][: layer.components].astype(float) for x in ("axes", "deviations"))
    count = float(stats["count"])
    return axes, deviations**2 * (count / (count - 1) if count > 1 and not layer.forget else 1)


def remade(spec: Any, remake: Callable[[Any], Any]) -> Any:
    """`remake(spec)`. No builtin makes a layer that waits for its size, so it is lent one."""
    if isinstance(spec, Pca) and spec.input_shape is None:
        return replace(remake(replace(spec, input_shape=(spec.components,))), input_shape=None)
    return remake(spec)


def fault_in(model: Model) -> str | None:
    """What is wrong with the components of a model from a file."""
    for layer, stats in zip(model.layers, model.state.stats, strict=True):
        for name, x in stats.items() if isinstance(layer, Pca) else ():
            if (
                np.isnan(x) if name == "deviations" else ~np.isfinite(x)
            ).any():  # those may overflow
                return "its principal components are not finite"
            if name == "count" and x < 0:
                return "its count of samples is negative"
    return None
