"""What models know of principal components. `train/exact_pca.py` fits them."""

import numpy as np
from numpy.typing import NDArray

from dalang.base.errors import DalangError
from dalang.nn.layers import Pca
from dalang.nn.model.model import Model


def refuse_settings(model: Model, **settings: object) -> None:
    """Raise if a model that is `solved` is given a setting of gradient descent."""
    if model.solved and (given := [name for name, x in settings.items() if x is not None]):
        raise DalangError(
            f"`{given[0]}` has no effect on an {model.kind}, which takes no gradient steps"
        )


def principal(model: Model) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The components as rows, and the variance along each: over n - 1, unless samples fade."""
    (layer,), (stats,) = model.layers, model.state.stats
    assert isinstance(layer, Pca)
    if not stats:
        return np.zeros((layer.components, 0)), np.zeros(layer.components)
    axes, deviations = (stats[x][: layer.components].astype(float) for x in ("axes", "deviations"))
    count = float(stats["count"])
    return axes, deviations**2 * (count / (count - 1) if count > 1 and not layer.forget else 1)
