"""Finding the season: of the likely ones, that with which smoothing forecasts best."""

import numpy as np

from dalang.base.random import Generator
from dalang.data.table.keys import Rows
from dalang.tasks.cell_features import PERIODS
from dalang.tasks.series.outliers import FAR, bounded
from dalang.tasks.series.panel import Panel, Values
from dalang.tasks.series.smoothing import carried, mean_of, smoothed
from dalang.tasks.series.windows import Design

_LONGEST = 2016  # a week of five minutes
_MOST_SERIES, _MOST_STEPS, _MOST_ORIGINS, _MOST_VALUES = 200, 20_000, 600, 100_000
_SLIGHT = 0.01  # of a usual change
_PEAKS = 3
_SURE, _LIKELY = 2.5, 1.5  # standard errors


def season_of(panel: Panel, usual: Values) -> int:
    """A season must beat having none, surely unless the calendar has it, and any shorter one."""
    length = int(np.median(panel.lengths[panel.owners]))
    natural = np.rint(PERIODS / panel.clock.seconds).tolist()
    peaks, most = _peaks(panel, usual, min(_LONGEST, length // 3)), min(_LONGEST, length // 2)
    others = [x for x in peaks if 3 * x <= length and not np.isclose(x, natural, rtol=0.03).any()]
    seasons = sorted(int(x) for x in {*others, *natural} if 2 <= x <= most)
    best = 1
    for season in seasons:
        origins = _origins(panel, usual, season)
        errors = {
            each: _errors(panel, usual, origins, each, season // 2) for each in {1, best, season}
        }
        # The stretches of neighbouring origins overlap, and so are fewer trials than they seem.
        trials = np.array([len(origins), len(np.unique(origins // (season // 2)))])
        beats_none = _beats(errors[1] - errors[season], trials, 0 if season in natural else _SURE)
        if beats_none and (best == 1 or _beats(errors[best] - errors[season], trials, _LIKELY)):
            best = season
    return best


def _origins(panel: Panel, usual: Values, season: int) -> Rows:
    """Some readings that have another after them, and enough before them to show this season."""
    ages = np.minimum(2 * season - 1, panel.lengths[panel.owners] * 3 // 4)
    followed = ~np.isnan(panel.values + np.roll(panel.values, -1)) & (panel.remaining > 0)
    origins = np.flatnonzero((panel.ages >= ages) & followed & (usual[panel.owners] > 0))
    most = min(_MOST_ORIGINS, _MOST_VALUES // season)
    return origins[Generator(0).permutation(len(origins))[:most]]


def _errors(panel: Panel, usual: Values, origins: Rows, season: int, horizon: int) -> Values:
    """Of smoothing with this season: for each origin, one step ahead and over the horizon."""
    if not len(origins):
        return np.zeros((0, 2))
    raw = panel.around(origins, np.arange(1 - Design(1, season, []).length, 1))
    windows = bounded(raw, unit := usual[panel.owners[origins], None], season)
    last = windows[:, -1:]
    truth = panel.around(origins, np.arange(1, horizon + 1))
    scaled, zero, coming = (((x - last) / unit).astype(np.float32) for x in (windows, 0, truth))
    errors = abs(coming - smoothed(scaled, zero, season, horizon).forecast).clip(max=FAR**2)
    return np.hstack([errors[:, :1], mean_of(errors)], dtype=float)


def _beats(gains: Values, trials: Rows, margin: float) -> bool:
    if len(gains) < 2:
        return False
    doubt = margin * gains.std(axis=0, ddof=1) / np.sqrt(trials)
    return bool((gains.mean(axis=0) > doubt + _SLIGHT).any())


def _peaks(panel: Panel, usual: Values, most: int) -> list[float]:
    """The lags at which changes repeat most, and the periods of the strongest waves."""
    chosen = np.flatnonzero(panel.lengths > 3)
    longest = min(int(panel.lengths.max()), _MOST_STEPS)
    size = 4 << longest.bit_length()
    of_changes, of_values = np.zeros((2, size // 2 + 1))
    for owner in chosen[:: len(chosen) // _MOST_SERIES + 1]:
        stop = panel.ends[owner] + 1
        latest = panel.values[None, stop - min(panel.lengths[owner], longest) : stop]
        (y,) = bounded(carried(latest), usual[owner], 1)
        steps = np.linspace(-1, 1, len(y))
        y, taper = y - y.mean(), np.sqrt(1 - steps**2)
        y = y - steps * (y @ steps) / (steps @ steps)
        for total, x in (of_changes, np.diff(y) - np.diff(y).mean()), (of_values, y * taper):
            total += abs(np.fft.rfft(x / (x.std() or 1), size)) ** 2
    repeats = np.fft.irfft(of_changes)[: most + 2]
    frequencies = np.arange(len(of_values))
    waves = np.where(frequencies * most >= size, of_values * frequencies, 0)  # a walk's are even
    return [*_highest(repeats).tolist(), *np.rint(size / _highest(waves)).tolist()]


def _highest(curve: Values) -> Values:
    peaks = np.flatnonzero((curve[1:-1] > curve[:-2]) & (curve[1:-1] >= curve[2:])) + 1
    return peaks[np.argsort(-curve[peaks], kind="stable")[:_PEAKS]].astype(float)


def calendar_of(panel: Panel) -> list[int]:
    """The phases of the periods that span several steps, and that the data has seen twice."""
    step = panel.clock.seconds
    felt = np.flatnonzero((3 * step < PERIODS) & (step * panel.lengths.max() >= 2 * PERIODS))
    return [*felt.tolist(), *(felt + len(PERIODS)).tolist()]
