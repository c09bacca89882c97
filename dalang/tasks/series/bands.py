"""What errors on unseen steps tell: how far to trust the network, and how wide a band must be."""

from typing import Any

import numpy as np

from dalang.tasks.series.outliers import capped
from dalang.tasks.series.smoothing import Floats, mean_of

_LEVELS = np.append(np.linspace(0, 0.98, 50), [0.99, 0.995, 0.999, 1])
_TRUSTS = np.linspace(0, 1, 11)
_HALF = 20  # horizons of training that earn a trust of a half
_DOUBT = 8  # horizons of testing that count as much as that rule does
_FURTHEST = 1000
_ENOUGH = 100  # horizons


def trust(misses: Floats, corrections: Floats, windows: int, stretch: float) -> float:
    """The share of the corrections to use, after so many windows and a test of so many steps.

    It lies between what so much training usually earns, and what would have done best in the
    test. Series meet the same events, so a test counts by its length and not by their number.
    """
    horizon = misses.shape[1]
    misses = misses.clip(-_FURTHEST, _FURTHEST)  # or a huge one would round the others away
    errors = [np.nansum(abs(misses - share * corrections)) for share in _TRUSTS.tolist()]
    shares = windows / (windows + _HALF * horizon), _TRUSTS[np.argmin(errors)]
    return float(np.average(shares, weights=[_DOUBT, stretch / horizon]))


def measured(errors: Floats, ages: Floats) -> dict[str, Any]:
    """Each step's mean error, and the quantiles of all errors in those units.

    Rows of an age up to 1 are the held-out ones. If they are few, the youngest others join them.
    """
    horizon = errors.shape[1]
    errors = abs(errors[np.argsort(ages)[: max(int((ages <= 1).sum()), _ENOUGH * horizon)]])
    # A later step is never the surer one, though few errors can make it seem so.
    sizes = np.maximum.accumulate(mean_of(capped(errors.T).T, axis=0)[0].astype(float))
    shares = (errors / np.where(sizes > 0, sizes, np.inf))[~np.isnan(errors)]
    if not shares.size:  # no series has changed yet, so one that does is taken for a random walk
        sizes, shares = np.sqrt(np.arange(1, horizon + 1)), -np.log(np.linspace(0.001, 1, 1000))
    widths = np.quantile(shares, _LEVELS)
    widening = 1 + 1 / max(1, len(errors) / horizon)  # few errors are likely to miss the large ones
    return {
        "sizes": sizes.tolist(),
        "levels": _LEVELS.tolist(),
        "widths": (widening * widths).tolist(),
    }


def half_widths(band: dict[str, Any], level: float) -> Floats:
    """For each step, in a window's unit."""
    return np.asarray(np.interp(level, band["levels"], band["widths"]) * np.array(band["sizes"]))
