"""What the known columns add to a series: a linear fit for each, drawn towards that of all."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.memory import check_fits
from dalang.data.table.table import Table, is_text, missing
from dalang.tasks.series.outliers import FAR, capped
from dalang.tasks.series.panel import Panel, Values, readings

Known: TypeAlias = dict[str, Any]
"""A column's name, with its `categories`, or else its `mean`, its `spread` and its `knots`."""

_MOST_CATEGORIES = 100
_FIRMNESS = 10.0  # the pull of the shared fit on a series' own, in changes of a column
_STIFFNESS = 2.0  # and that of 0 on the shared one
_ROUNDS = 6


def learn(table: Table, names: Sequence[str]) -> list[Known]:
    known: list[Known] = []
    for name in names:
        column = table.column(name)
        if (gaps := missing(column)).all():
            raise DalangError(f"the known column `{name}` has no values")
        if is_text(column):
            if len(categories := sorted(set(column[~gaps]))) > _MOST_CATEGORIES:
                raise DalangError(
                    f"the known column `{name}` has {len(categories)} different texts; "
                    f"{_MOST_CATEGORIES} is the most"
                )
            known.append({"name": name, "categories": categories})
            continue
        x = readings(table, name)[~gaps]
        knots = np.unique(np.quantile(x, [0.25, 0.5, 0.75], method="nearest"))
        knots = knots[(x.min() < knots) & (knots < x.max())].tolist()
        spread = float(np.ptp(x) if len(np.unique(x)) == 2 else x.std())
        known.append({"name": name, "mean": float(x.mean()), "spread": spread, "knots": knots})
    return known


def terms(known: Sequence[Known], table: Table) -> Values:
    """A row of numbers for each row. A number's effect may bend at its quartiles.

    A missing number counts as its column's mean, and missing or new text as no category.
    """
    parts = [np.empty((table.height, 0))]
    for each in known:
        column = table.column(name := each["name"])
        if "categories" in each:
            if not is_text(column) and not missing(column).all():
                raise DalangError(f"the known column `{name}` held text, but now holds numbers")
            check_fits((table.height, len(each["categories"])), f"the known column `{name}`")
            parts.append(column.astype(object)[:, None] == np.array(each["categories"], object))
        else:
            x = np.nan_to_num(readings(table, name), nan=each["mean"])[:, None]
            bends = np.maximum(x, each["knots"]) - np.maximum(each["mean"], each["knots"])
            parts.append(np.hstack([x - each["mean"], bends]) / (each["spread"] or np.inf))
    return np.hstack(parts)


def fitted(panel: Panel, terms: Values, sizes: Values, season: int) -> Values:
    """Each series' weights. The shared ones are in units of these `sizes`.

    They are fitted to changes, over a step or over a season, so that a trend explains nothing.
    """
    units = np.where(sizes > 0, sizes, np.inf)[panel.owners]
    fits = [
        _regression(panel, panel.changes(terms, lag), panel.changes(panel.values / units, lag))
        for lag in sorted({1, season})
    ]
    return min(fits, key=lambda fit: fit[0])[1] * sizes[:, None]


def _regression(panel: Panel, x: Values, y: Values) -> tuple[float, Values]:
    """The usual error, and each series' weights. No error pulls harder than `FAR` usual ones."""
    gaps, ridge = np.isnan(y), np.eye(x.shape[1])
    y[gaps], x[gaps] = 0, 0
    if gaps.all():
        return np.inf, np.zeros((len(panel.keys), x.shape[1]))

    def usual(errors: Values) -> float:
        return float(capped(abs(errors[None, ~gaps])).mean())

    left = y
    for _ in range(_ROUNDS):
        reach = FAR * usual(left) or 1
        pulls = x * (reach / abs(left).clip(reach))[:, None]
        shared = np.linalg.solve(pulls.T @ x + _STIFFNESS * ridge, pulls.T @ y)
        parts = (np.split(each, panel.ends[:-1] + 1) for each in (pulls, x, y - x @ shared))
        sums = [(pull.T @ own, pull.T @ rest) for pull, own, rest in zip(*parts, strict=True)]
        squares, products = map(np.array, zip(*sums, strict=True))
        weights = shared + np.linalg.solve(squares + _FIRMNESS * ridge, products[..., None])[..., 0]
        left = y - np.vecdot(x, weights[panel.owners])
    return usual(left), weights
