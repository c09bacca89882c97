"""What a stream model can tell of itself."""

from typing import Any

import numpy as np

from dalang.nn.layers.stream import intervals
from dalang.nn.layers.stream.notes import PARTS
from dalang.nn.layers.stream.quantity import Quantity
from dalang.nn.model.model import Model
from dalang.nn.online.stream.building import knowledge


def recent(model: Model) -> dict[str, Any]:
    """Its recent error, that of the better naive guess, and each part's share in the mix."""
    known = knowledge(model)
    error, *naive = np.where(model.steps, known.errors, np.nan).tolist()
    weights = abs(np.asarray(known.target.weights, float))
    shares = dict(zip(PARTS, (weights / weights.sum()).tolist(), strict=True))
    return {"recent_error": error, "naive_error": min(naive), "shares": shares}


def interval_factor(model: Model, level: float) -> float:
    """How many times a row's likely error an interval reaches to each side."""
    target = knowledge(model).target
    assert isinstance(target, Quantity)
    return intervals.factor_at(np.asarray(target.factors), level)
