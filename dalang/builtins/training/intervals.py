"""Prediction intervals."""

from typing import Annotated, Any, TypeAlias

import numpy as np

from dalang.base.errors import DalangError
from dalang.builtins.models import raw_samples
from dalang.builtins.models.samples import Inputs, asked
from dalang.interp.binding.parameters import Check
from dalang.interp.binding.registry import builtin
from dalang.interp.values.types import Record
from dalang.nn.layers.stream.intervals import HIGHEST, LOWEST
from dalang.nn.model.model import Model
from dalang.nn.online.background.learner import Learner
from dalang.nn.online.stream.building import mixture_of
from dalang.tasks.streams import learning

CHAPTER = "Training"

Level: TypeAlias = Annotated[
    float, Check(f"a Number from {LOWEST} to {HIGHEST}", lambda x: LOWEST <= x <= HIGHEST)
]


@builtin
def predict_interval(model: Model | Learner, X: Inputs, level: Level = 0.9) -> dict[str, Any]:
    """Give the range in which each sample's target is likely to lie.

    Args:
        model: A Model from `stream_regressor`, or a Learner that has one.
        X: The samples, or a single one, as for `predict`.
        level: The share of the targets that is to fall inside.

    Returns:
        The Record `{low, high}`: two Numbers for a Record or a Vector, and otherwise two Vectors.

    Examples:
        x = rand(2000, 1, seed = 1)
        net = stream_regressor(seed = 1).fit(x, 100 * x + 3 * randn(2000, 1))
        range = net.predict_interval([0.5])
        print(round(range.low / 5) * 5, round(range.high / 5) * 5)

    How it works:
        A stream model widens its intervals at each miss and narrows them at each hit, so that they
        keep their level as the stream drifts. They are infinite until it has learned two rows.

    Reference:
        Gibbs, I. and Candès, E. (2021). Adaptive conformal inference under distribution shift.
        NeurIPS.

    See also:
        predict, stream_regressor
    """
    model, X = asked(model, X)
    if not mixture_of(model) or model.outputs[0].classes:
        raise DalangError(
            f"a model from {model.kind} gives no intervals",
            "use predict_proba" if model.outputs[0].classes else "use stream_regressor",
        )
    given = X if isinstance(X, Record) else raw_samples.samples(model, X)
    if isinstance(given, np.ndarray) and len(given) == 1 and np.ndim(getattr(X, "data", 0)) < 2:
        given = given[0]
    return dict(zip(("low", "high"), learning.interval(model, given, level), strict=True))
