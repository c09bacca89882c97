"""The anomaly detector at its defaults: `python -m benchmarks.anomalies FOLDER`.

The folder holds nab.csv.gz, with the columns `series`, `value` and `window` (a labelled window's
number, or 0), and skab.csv.gz, with the sensors, `datetime`, `anomaly` and `run`. It prints the
table of docs/anomalies.md, and exits with status 1 if a figure is short of its target.
"""

import argparse
import functools
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from sklearn.metrics import roc_auc_score

from benchmarks.harness import value_of

_FALSE_ALARM_COST = 0.11
_HEALTHY_ROWS = 400
_NOISE_ROWS = {0.01: 30_000, 0.001: 60_000, 0.0001: 300_000}

Row = tuple[str, str, str, bool]
"""What was measured, the figure, its target, and whether that is met."""


def _worth(place: Any) -> Any:
    """NAB's scaled sigmoid, of a place in window widths after a window's end."""
    return -np.tanh(2.5 * place)


def _nab_points(alarms: Any, window: Any) -> float:
    """A window's first alarm earns up to 1, a miss costs 1, and any alarm outside a little."""
    alarms = alarms[alarms >= min(int(0.15 * len(window)), 750)]
    costs, points = np.full(len(window), -1.0), 0.0
    for number in range(1, window.max() + 1):
        first, last = np.flatnonzero(window == number)[[0, -1]]
        costs[last:] = _worth(np.arange(len(window) - last) / (last - first))
        hits = alarms[window[alarms] == number]
        points += (
            _worth((hits[0] - last - 1) / (last + 1 - first)) / _worth(-1) if len(hits) else -1
        )
    return points + _FALSE_ALARM_COST * float(costs[alarms[window[alarms] == 0]].sum())


def _alarms(X: Any, rate: float = 0.001) -> Any:
    return np.array(value_of("anomaly_detector(rate).detect(X).alarms.row", X=X, rate=rate), int)


def _nab(frame: pd.DataFrame) -> Row:
    series = [(x.value.to_numpy(), x.window.to_numpy()) for _, x in frame.groupby("series")]
    points = sum(_nab_points(_alarms(values), window) for values, window in series)
    score = 50 + 50 * points / sum(window.max() for _, window in series)
    return (
        f"NAB's standard score, from the alarms on {len(series)} series",
        f"{score:.1f}",
        "60",
        score >= 60,
    )


def _skab(frame: pd.DataFrame) -> Row:
    code, areas = "anomaly_detector().fit(healthy).detect(rest, learn = false).scores", []
    for _, run in frame.groupby("run"):
        X = run.drop(columns=["datetime", "anomaly", "run"]).to_numpy()
        scores = value_of(code, healthy=X[:_HEALTHY_ROWS], rest=X[_HEALTHY_ROWS:])
        areas.append(roc_auc_score(run.anomaly[_HEALTHY_ROWS:], scores))
    area = float(np.mean(areas))
    return (
        f"SKAB's mean AUC on {len(areas)} runs, after {_HEALTHY_ROWS} healthy rows",
        f"{area:.3f}",
        "0.90",
        area >= 0.9,
    )


def _false_alarms() -> Iterator[Row]:
    random = np.random.default_rng(0)
    noises: dict[str, Callable[[int], Any]] = {
        "normal": random.standard_normal,
        "Student's t": functools.partial(random.standard_t, 3),
        "autoregressive": lambda rows: lfilter([1], [1, -0.95], random.standard_normal(rows)),
        "Poisson": functools.partial(random.poisson, 2),
        "4 normal": lambda rows: random.standard_normal((rows, 4)),
    }
    for rate, rows in _NOISE_ROWS.items():
        ratios = [len(_alarms(1.0 * draw(rows), rate)) / (rate * rows) for draw in noises.values()]
        what = f"false alarms over the {rate:g} asked: {', '.join(noises)} noise"
        yield (
            what,
            ", ".join(f"{x:.2f}" for x in ratios),
            "0.5 to 2",
            0.5 <= min(ratios) <= max(ratios) <= 2,
        )


def _time(channels: int) -> Row:
    X = np.random.default_rng(0).standard_normal((50_000, channels))
    _alarms(X[:10])
    start = time.process_time()
    _alarms(X)
    each = 1e6 * (time.process_time() - start) / len(X)
    return (
        f"CPU µs a row in `detect`, with {channels} channel{'s' * (channels > 1)}",
        f"{each:.0f}",
        "50",
        each <= 50,
    )


def _rows(folder: Path) -> Iterator[Row]:
    yield _nab(pd.read_csv(folder / "nab.csv.gz"))
    yield _skab(pd.read_csv(folder / "skab.csv.gz"))
    yield from map(_time, (1, 8))
    yield from _false_alarms()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder, short = parser.parse_args().folder, False
    print("| | Dalang | target |\n| --- | --- | --- |")
    for what, figure, target, is_met in _rows(folder):
        print(f"| {what} | {figure}{'' if is_met else ' **short**'} | {target} |", flush=True)
        short |= not is_met
    return int(short)


if __name__ == "__main__":
    sys.exit(main())
