"""The network that a table gets: one member of its ensemble."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from dalang.base.splits import Rows
from dalang.nn.functions.losses import Loss
from dalang.nn.layers import Bags, Bins, Dense, Dropout, Layer, Residual, Select
from dalang.nn.model.model import Input, Model
from dalang.tasks.encoding import Feature, kind_of, sources, width_of

_SPARSITY = 0.45
_FLAG_SIZE = 2.5  # a category moves one input, where a number moves many bins
_TOKEN_DIM, _TOKEN_NOISE, _TOKEN_SPARSITY = 8, 0.3, 0.1
_MOST_MEASURED = 20_000  # rows, for the edges of bins


def in_order(features: Sequence[Feature]) -> list[Feature]:
    """As the layers take them: what has bins is first, and tokens are last and share no code."""
    ordered = sorted(features, key=lambda x: (not _has_bins(x), kind_of(x) == "tokens"))
    used = 0
    for index, feature in enumerate(ordered):
        if codes := feature.get("codes"):
            ordered[index] = feature | {"codes": {x: code + used for x, code in codes.items()}}
            used += len(codes)
    return ordered


def _has_bins(feature: Feature) -> bool:
    """Two values need none. A trend has none, so that it goes on beyond the last date."""
    if kind_of(feature) == "date":
        return bool(feature["date_parts"] != [0])
    return kind_of(feature) == "number" and not feature["two_values"]


def member_layers(
    features: Sequence[Feature],
    hidden: Sequence[int],
    outputs: int,
    loss: Loss | None,
    dropout: float,
    rows: int,
) -> list[Layer]:
    """For so many training rows. With no `hidden` width, they make a linear model."""
    # The penalties suit a loss of about 1, but these two are in the target's own units.
    penalty = 0 if callable(loss) or loss == "poisson" else 1
    ending = "exp" if loss == "poisson" else "none"
    names = sources(features)
    bins = Bins(len(names), sum(map(width_of, filter(_has_bins, features))) if hidden else 0)
    layers: list[Layer] = [bins]
    names = [names[index] for index in bins.sources]
    if bagged := [feature for feature in features if kind_of(feature) == "tokens"]:
        vocabulary = 1 + sum(len(feature["codes"]) for feature in bagged)
        sizes, l1 = tuple(map(width_of, bagged)), penalty * _rough(_TOKEN_SPARSITY / rows)
        layers.append(bags := Bags(len(names), sizes, vocabulary, _TOKEN_DIM, _TOKEN_NOISE, l1))
        names[bags.passed :] = [feature["name"] for feature in bagged for _ in range(bags.dim)]
    width = len(names)
    for index, own in enumerate(hidden):
        if not index:
            groups: dict[str, int] = {}
            numbers = tuple(groups.setdefault(name, len(groups)) for name in names)
            layers.append(Select(numbers, own, penalty * _rough(_SPARSITY / math.sqrt(rows))))
        elif own != width:
            layers.append(Dense(width, own))
        block = Dense(own, own, "relu"), *[Dropout(dropout)] * bool(dropout), Dense(own, own)
        layers.append(Residual(block))
        width = own
    # Zeros would hide a linear model's tokens from their first gradients.
    return [*layers, Dense(width, outputs, ending, "zeros" if hidden or not bagged else None)]


def _rough(strength: float) -> float:
    """To one digit, so that nearby numbers of rows share a program."""
    return float(f"{strength:.1g}")


def measured(
    model: Model, features: Sequence[Feature], X: NDArray[np.float64], rows: Rows
) -> Model:
    """The model whose first layer has been set for these rows. It scales its inputs itself."""
    bins = model.layers[0]
    assert isinstance(bins, Bins)
    origin, units = np.zeros(bins.in_dim), np.ones(bins.in_dim)
    for index, feature in enumerate(x for x in features for _ in range(width_of(x))):
        if kind_of(feature) == "tokens":
            break
        values = X[rows, index]
        if index < bins.count:
            least, low, origin[index], high, most = np.quantile(
                values, [0.05, 0.25, 0.5, 0.75, 0.95]
            )
            units[index] = max(high - low, (most - least) / 5) or (values - origin[index]).std()
        else:
            origin[index], span = values.mean(), np.ptp(values)
            two_values = feature.get("two_values", kind_of(feature) != "date")
            units[index] = span / _FLAG_SIZE if two_values or not span else values.std()
    some = X[rows[:: math.ceil(len(rows) / _MOST_MEASURED)], : bins.count] - origin[: bins.count]
    own = {name: x.astype(np.float32) for name, x in bins.measured(some, units).items()}
    model = model.with_state(stats=(own, *model.state.stats[1:]), input_scales=(None,))
    return replace(model, inputs=(Input((bins.in_dim,), origin),))
