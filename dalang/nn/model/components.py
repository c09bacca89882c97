"""All that sets an `incremental_pca` apart from other models. `train/exact_pca.py` fits one."""

from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.nn.layers import Layer, Pca
from dalang.nn.model.model import Model


def is_pca(model: Model) -> bool:
    """Whether it works its statistics out from the samples, with no gradient or optimizer."""
    return model.network.rebuilds and not model.layout.size


def refuse_targets(model: Model) -> None:
    if is_pca(model):
        raise DalangError(f"an {model.kind} takes no targets", "leave them out")


def require_seen(model: Model) -> None:
    if is_pca(model) and not model.steps:
        raise DalangError(
            f"this {model.kind} has seen no sample, so it does not know their size",
            "call `fit` or `learn_one` first",
        )


def half(model: Model, does: Literal["encode", "decode"]) -> Layer | None:
    """The model's one layer as its encoder or its decoder, which use the same axes."""
    return replace(layer, does=does) if isinstance(layer := model.layers[0], Pca) else None


def largest_deviation(model: Model) -> float | None:
    """Of its input, if that goes straight to principal components."""
    if not isinstance(model.layers[0], Pca):
        return None
    return float(model.state.stats[0]["deviations"][0])


def principal(model: Model) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The components as rows, and the variance along each: over n - 1, unless samples fade."""
    (layer,), (stats,) = model.layers, model.state.stats
    assert isinstance(layer, Pca)
    if not stats:
        return np.zeros((layer.components, 0)), np.zeros(layer.components)
    axes, deviations = (stats[x][: layer.components].astype(float) for x in ("axes", "deviations"))
    count = float(stats["count"])
    return axes, deviations**2 * (count / (count - 1) if count > 1 and not layer.forget else 1)
