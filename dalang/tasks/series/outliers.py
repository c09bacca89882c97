"""Bounding what one reading can do. None is dropped, and a level that stays is believed."""

from collections.abc import Callable

import numpy as np

from dalang.tasks.series.smoothing import Floats, mean_of

FAR = 6.0  # usual changes
_LARGEST = 12.0  # times the geometric mean


def capped(sizes: Floats, mean: Callable[[Floats], Floats] = mean_of) -> Floats:
    """Sizes of which no one can sway the mean much. `mean` must leave out what is missing."""
    caps = _LARGEST * np.exp(mean(np.log(np.where(sizes > 0, sizes, np.nan))))
    return np.where(sizes > caps, caps, sizes)


def bounded(windows: Floats, unit: Floats, season: int) -> Floats:
    """Each reading within `FAR` units of those next to it, or a season away, if it has any."""
    low, high = np.full((2, *windows.shape), np.nan)
    for lag in {1, season}:
        earlier, later = np.s_[:, :-lag], np.s_[:, lag:]
        for here, there in (earlier, later), (later, earlier):
            np.fmin(low[here], windows[there], out=low[here])
            np.fmax(high[here], windows[there], out=high[here])
    within = np.fmin(np.fmax(windows, low - FAR * unit), high + FAR * unit)
    return np.where(np.isnan(windows), np.nan, within)
