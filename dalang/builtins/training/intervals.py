"""Prediction intervals."""

from typing import Annotated, Any, TypeAlias

import numpy as np

from dalang.base.errors import DalangError
from dalang.builtins.models import raw_samples, samples
from dalang.builtins.models.samples import Inputs, asked
from dalang.interp.binding.parameters import Check
from dalang.interp.binding.registry import builtin
from dalang.interp.values.types import Record
from dalang.nn.layers.stream.intervals import HIGHEST, LOWEST
from dalang.nn.model.model import Model
from dalang.nn.online.background.learner import Learner
from dalang.nn.online.stream.building import mixture_of
from dalang.tasks import tables
from dalang.tasks.streams import learning
from dalang.tasks.tables import intervals

CHAPTER = "Training"

Level: TypeAlias = Annotated[
    float, Check(f"a Number from {LOWEST} to {HIGHEST}", lambda x: LOWEST <= x <= HIGHEST)
]


@builtin
def predict_interval(model: Model | Learner, X: Inputs, level: Level = 0.9) -> dict[str, Any]:
    """Give the range in which each sample's target is likely to lie.

    Args:
        model: A Model from `stream_regressor`, or one from `fit_table` that predicts a quantity;
            or a Learner that has either.
        X: The samples, or a single one, as for `predict`.
        level: The share of the targets that is to fall inside.

    Returns:
        The Record `{low, high}`: two Numbers for a Record or a Vector, and otherwise two Vectors.

    Examples:
        x = rand(2000, 1, seed = 1)
        net = stream_regressor(seed = 1).fit(x, 100 * x + 3 * randn(2000, 1))
        range = net.predict_interval([0.5])
        print(round(range.low / 5) * 5, round(range.high / 5) * 5)

        penguins = read_csv("penguins.csv")
        net = fit_table(penguins, "body_mass_g", members = 2, seed = 1)
        range = net.predict_interval(penguins[0])
        print(range.low < penguins.body_mass_g[0] and penguins.body_mass_g[0] < range.high)

    How it works:
        A stream model widens its intervals at each miss and narrows them at each hit, so that they
        keep their level as the stream drifts. They are infinite until it has learned two rows.

        A model from `fit_table` goes by its members' errors on the rows that they held out, which
        it scales to the size of the prediction. Later learning does not change them.

    Reference:
        Gibbs, I. and Candès, E. (2021). Adaptive conformal inference under distribution shift.
        NeurIPS.

    Keywords:
        prediction interval, confidence interval, uncertainty, conformal prediction

    See also:
        predict, stream_regressor, fit_table
    """
    model, X = asked(model, X)
    if model.kind == tables.KIND and not model.outputs[0].classes:
        ends = intervals.predict_interval(model, samples.inputs(model, X), level)
        low, high = (end.item() if isinstance(X, Record) else end for end in ends)
        return {"low": low, "high": high}
    if not mixture_of(model) or model.outputs[0].classes:
        raise DalangError(
            f"a model from {model.kind} gives no intervals",
            "use predict_proba"
            if model.outputs[0].classes
            else "use stream_regressor or fit_table",
        )
    given = X if isinstance(X, Record) else raw_samples.samples(model, X)
    if isinstance(given, np.ndarray) and len(given) == 1 and np.ndim(getattr(X, "data", 0)) < 2:
        given = given[0]
    return dict(zip(("low", "high"), learning.interval(model, given, level), strict=True))
