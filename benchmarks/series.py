"""`fit_series` beside statsforecast's AutoETS, on the M3 and tourism competitions.

Their data may not be shipped. Name a folder that holds each as NAME.csv.gz in the variable
DALANG_SERIES; docs/performance.md says where they come from. statsforecast needs an older pandas,
so it runs in the Python that DALANG_STATSFORECAST names, or else in this one.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import SCRIPTS, Result, engine_with, seconds

# The horizon, the season, and the MASE that must be reached and that is aimed at.
_SETS = {"tourism_quarterly": (8, 4, 1.52, 1.45), "m3_monthly": (18, 12, 0.85, 0.82)}
_LEVEL, _LEEWAY = 0.9, 0.05


def _compared(path: Path, name: str) -> Iterator[Result]:
    horizon, season, must_reach, aim = _SETS[name]
    data = pd.read_csv(path).sort_values(["series", "step"])
    past, truth = data[data.test == 0], data.value[data.test == 1].to_numpy().reshape(-1, horizon)
    changes = past.groupby("series").value.diff(season).abs().groupby(past.series).mean()

    def mase(forecasts: object) -> float:
        errors = abs(truth - np.reshape(np.asarray(forecasts), truth.shape))
        return float((errors.mean(axis=1) / changes).mean())

    engine = engine_with(past=past, horizon=horizon, level=_LEVEL)
    engine.run("adam()")  # neither side's imports are timed
    fitted = 'fit_series(past, "value", horizon, time = "step", group = "series", seed = 1)'
    elapsed = seconds(lambda: engine.run(f"ahead = {fitted}.forecast(level = level)"))
    python = os.environ.get("DALANG_STATSFORECAST", sys.executable)
    command = [python, str(SCRIPTS / "auto_ets.py"), str(path), str(horizon), str(season)]
    theirs = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    workload = f"`fit_series` and `forecast`, {name}, compiling included"
    yield Result(workload, "AutoETS", elapsed, theirs["seconds"], 5, 10)
    ours, bar = mase(engine.run("ahead.forecast")), mase(theirs["forecasts"])
    yield Result("its MASE", "AutoETS", ours, bar, bar / must_reach, bar / aim, timed=False)
    low, high = engine.run("(ahead.low, ahead.high)")
    held = float(((low <= truth.ravel()) & (truth.ravel() <= high)).mean())
    workload, off = "how far its 90% band is from holding that", abs(held - _LEVEL)
    yield Result(workload, "a leeway of", off, _LEEWAY, 1, note=f"holds {held:.1%}", timed=False)


def results() -> Iterator[Result]:
    if not (folder := os.environ.get("DALANG_SERIES")):
        print("the forecasts are left out, since DALANG_SERIES is not set", file=sys.stderr)
        return
    for name in _SETS:
        yield from _compared(Path(folder) / f"{name}.csv.gz", name)
