"""A classical forecast from each window alone: its season, its smoothed level and its drift.

Windows are rows, with NaN at gaps and before a series began. Each ends in a reading.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]

_RATES = np.array([0.03, 0.1, 0.2, 0.35, 0.55, 0.8, 1], np.float32)[:, None]
_MOST_SMOOTHED = 128  # steps
_FADING = 0.8  # a season's weight, beside that of the one after it
_DOUBT = 3.0  # the square of the standard errors at which half of a drift is believed
_TEMPER = 4  # the rates are weighted by the root of their likelihood
_TINY = 1e-12


class Smoothed(NamedTuple):
    adjusted: Floats
    """The latest steps without their season, and with each gap holding the reading before it."""
    trend: Floats
    """Their continuation."""
    forecast: Floats
    """The same, with the season."""
    noise: Floats
    """The usual error one step ahead, as a column."""


def smoothed(windows: Floats, zero: Floats, season: int, horizon: int) -> Smoothed:
    """The windows may be shifted and scaled. `zero` is a column of where that has put 0."""
    past, coming, height = _season(windows, zero, season)
    recent = (windows - past)[:, -_MOST_SMOOTHED:]
    adjusted = carried(recent)
    level, drift, noise = _level_and_drift(adjusted, ~np.isnan(recent))
    trend = level + drift * np.arange(1, horizon + 1, dtype=windows.dtype)
    sizes = np.where(height > 0, (trend - zero).clip(0) / height.clip(_TINY), 1)
    return Smoothed(adjusted, trend, trend + sizes * coming[:, np.arange(horizon) % season], noise)


def carried(rows: Floats) -> Floats:
    """Each gap filled with the value before it, or else with the first."""
    seen = ~np.isnan(rows)
    places = np.where(seen, np.arange(rows.shape[1]), seen.argmax(axis=1)[:, None])
    return np.take_along_axis(rows, np.maximum.accumulate(places, axis=1), axis=1)


def mean_of(values: Floats, axis: int = 1) -> Floats:
    """Of those that are not missing; 0 if all are."""
    seen = ~np.isnan(values)
    total = np.where(seen, values, 0).sum(axis, keepdims=True)
    mean: Floats = total / seen.sum(axis, keepdims=True, dtype=values.dtype).clip(1)
    return mean


def _season(windows: Floats, zero: Floats, season: int) -> tuple[Floats, Floats, Floats]:
    """Its part of each step, its next cycle, and the height above zero at which that holds.

    It grows with the height if that fits better and every reading is above zero. Else that is 0.
    """
    count, length = windows.shape
    if season == 1:
        nothing = np.zeros((count, 1), windows.dtype)
        return nothing, nothing, nothing
    level, seen = _moving_mean(windows, season), ~np.isnan(windows)
    shape = count, length // season, season
    fading = _FADING ** np.arange(length // season, dtype=windows.dtype)[::-1, None]
    weights, swings = (
        seen.reshape(shape) * fading,
        np.where(seen, windows - level, 0).reshape(shape),
    )
    positive = ~(windows <= zero).any(axis=1, keepdims=True)
    size = np.where(positive & (level > zero), level - zero, 1).reshape(shape)

    def explained(size: Floats) -> Floats:
        fit = (weights * size * swings).sum(axis=1) ** 2 / (weights * size**2).sum(axis=1).clip(
            _TINY
        )
        return np.asarray(fit.sum(axis=1, keepdims=True))

    size /= size[:, -1:, -1:]
    grows = positive & (explained(size) > explained(np.ones_like(size)))
    size = np.where(grows[..., None], size, 1)
    cycles, totals = swings / size, weights.sum(axis=1).clip(_TINY)
    profile = (weights * cycles).sum(axis=1) / totals
    # What the cycles disagree on is noise, and each harmonic is shrunk by its share of that.
    squares = (weights**2).sum(axis=1) / totals
    freedom = (totals - squares).sum(axis=1, keepdims=True)
    scatter = (weights * (cycles - profile[:, None]) ** 2).sum(axis=(1, 2))[:, None]
    noise = scatter / freedom.clip(_TINY) * (squares / totals).sum(axis=1, keepdims=True)
    waves = np.fft.rfft(profile)
    power = (waves.real**2 + waves.imag**2).clip(_TINY)
    typical = np.median(power[:, 1:], axis=1, keepdims=True)
    trust = (1 - 2 * noise / (power + typical)).clip(0) * (freedom > 0.1 * season)
    trust[:, 0] = 0
    profile = np.fft.irfft(waves * trust, season).astype(windows.dtype)
    return (size * profile[:, None]).reshape(count, -1), profile, grows * (level[:, -1:] - zero)


def _moving_mean(windows: Floats, season: int) -> Floats:
    """Over the season around each step. Near either end, it goes on in a straight line."""
    seen, length = ~np.isnan(windows), windows.shape[1]

    def sums(values: NDArray[Any]) -> NDArray[Any]:
        running = np.pad(values.cumsum(axis=1, dtype=float), ((0, 0), (1, 0)))
        return np.asarray(running[:, season:] - running[:, :-season])

    counts = sums(seen)
    means = carried(sums(np.where(seen, windows, 0)) / np.where(counts, counts, np.nan))
    last = length - season
    first = np.minimum(seen.argmax(axis=1), last)[:, None]
    wanted = np.arange(length) - (season - 1) / 2
    inside = wanted.clip(first, last)

    def at(places: NDArray[Any]) -> Floats:
        return np.take_along_axis(means, places.astype(np.intp), axis=1)

    span = np.minimum(last - first, season)
    early, late = at(first + span) - at(first), means[:, -1:] - at(last - span)
    middle = (at(inside) + at(inside + 0.5)) / 2
    beyond = (wanted - inside) * np.where(wanted < inside, early, late) / span.clip(1)
    lowest = np.fmin.reduce(windows, axis=1, keepdims=True)
    return np.asarray(np.maximum(middle + beyond, lowest), windows.dtype)


def _level_and_drift(rows: Floats, seen: NDArray[np.bool_]) -> tuple[Floats, Floats, Floats]:
    """Exponential smoothing with a drift, averaged over its rates by how well each fits.

    Its errors are those of the readings, less multiples of those of a ramp and of a wrong start.
    So least squares gives the drift and the start. Arrays are steps x rates x windows.
    """
    begun = np.logical_or.accumulate(seen, axis=1)[:, :-1].astype(rows.dtype)
    counted = np.ascontiguousarray((seen[:, 1:] * begun).T)
    changes = np.stack([np.diff(rows).T, begun.T, np.diff(begun, prepend=np.float32(0)).T], axis=1)
    every = np.empty((len(changes), 3, len(_RATES), len(rows)), rows.dtype)
    kept, latest = 1 - _RATES, np.zeros_like(every[0])
    for change, out in zip(changes[:, :, None], every, strict=True):
        latest = np.add(kept * latest, change + _TINY, out=out)  # subnormal numbers are slow
    every *= counted[:, None, None]
    errors, ramp, start = every.swapaxes(0, 1)
    start *= kept

    def dot(a: Floats, b: Floats) -> Floats:
        return np.asarray(np.einsum("trw,trw->rw", a, b))

    count, size = counted.sum(axis=0).clip(1), dot(start, start) + 1
    by_errors, by_ramp = dot(start, errors) / size, dot(start, ramp) / size
    reach = (dot(ramp, ramp) - size * by_ramp**2).clip(_TINY)
    slope = (dot(ramp, errors) - size * by_ramp * by_errors) / reach
    explained = slope**2 * reach
    left = (dot(errors, errors) - size * by_errors**2 - explained).clip(_TINY)
    drift = slope * explained / (explained + _DOUBT * left / (count - 1).clip(_TINY))
    last = errors[-1] - drift * ramp[-1] - (by_errors - drift * by_ramp) * start[-1]
    misfits = count * np.log(left) + np.log(size) + np.log(reach)
    weights = np.exp(((misfits.min(axis=0) - misfits) / _TEMPER).clip(-30))
    parts = rows[:, -1] - kept * last, drift, np.sqrt(left / count)
    level, drift, noise = (np.average(part, 0, weights)[:, None] for part in parts)
    return level, drift, noise
