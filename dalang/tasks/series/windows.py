"""What the network is told of a window, in units that make all series and all times alike."""

import math
from typing import NamedTuple

import numpy as np

from dalang.tasks.cell_features import calendar
from dalang.tasks.series.clock import Times
from dalang.tasks.series.outliers import bounded, capped
from dalang.tasks.series.smoothing import Floats, mean_of, smoothed

_MOST_READ = 32  # steps that the network reads singly


class Design(NamedTuple):
    horizon: int
    season: int
    calendar: list[int]
    """Which of `cell_features.calendar` it reads."""

    @property
    def length(self) -> int:
        """A window's steps: some whole seasons."""
        return self.season * max(6, math.ceil(max(48, 4 * self.horizon) / self.season))


class Framed(NamedTuple):
    """A forecast is `base` plus `unit` times what the network gives for `inputs`."""

    inputs: Floats
    base: Floats
    unit: Floats


def framed(design: Design, windows: Floats, usual: Floats, times: Times) -> Framed:
    """`usual` is the size of a change in each window's series, and `times` where each ends."""
    horizon, season = design.horizon, design.season
    changes = capped(abs(windows[:, season:] - windows[:, :-season]))
    count = (~np.isnan(changes)).sum(axis=1, keepdims=True)
    unit = (count * mean_of(changes) + 4 * usual[:, None]) / (count + 4)
    windows = bounded(windows, unit, season)
    last = windows[:, -1:]
    per_unit = 1 / np.where(unit > 0, unit, np.inf)
    scaled, zero = (((x - last) * per_unit).astype(np.float32) for x in (windows, 0))
    fit = smoothed(scaled, zero, season, horizon)
    level, read = fit.trend[:, :1], min(_MOST_READ, max(2 * season, 3 * horizon))
    # What the same steps were a season ago, and what the window was like in each quarter.
    again = scaled[:, np.arange(horizon) % season - season] - fit.forecast
    quarters = [mean_of(part - level) for part in np.array_split(scaled, 4, axis=1)]
    sizes = [
        fit.adjusted[:, -read:] - level,
        fit.forecast - fit.trend,
        np.nan_to_num(again[:, :season]),
        *quarters,
        fit.trend[:, -1:] - level,
        fit.noise,
        mean_of(changes[:, -max(season, 4) :]) * per_unit,
    ]
    shares = [np.tanh(4 / np.where(level == zero, np.inf, level - zero)), count / changes.shape[1]]
    parts = [np.arcsinh(np.hstack(sizes, dtype="f")), *shares, calendar(times)[:, design.calendar]]
    return Framed(np.hstack(parts, dtype="f"), last + unit * fit.forecast, unit)


def misses(frame: Framed, truth: Floats) -> Floats:
    """What the network should give, with NaN at the gaps."""
    return (truth - frame.base) / np.where(frame.unit > 0, frame.unit, np.nan)
