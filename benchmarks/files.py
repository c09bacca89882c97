"""Reading CSV files, against pandas."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.harness import Result, script, side_by_side


def results() -> Iterator[Result]:
    random = np.random.default_rng(0)
    numbers = pl.DataFrame(random.normal(size=(500_000, 20)).round(6))
    labels = pl.Series("label", random.choice(["red", "green", "blue", "NA"], len(numbers)))
    pixels = pl.DataFrame(random.integers(0, 256, (5000, 785)))
    workloads = [
        ("500,000 x 20", numbers, 1 / 1.3, 2.0),
        ("500,000 x 20, one text column with gaps", numbers[:, :19].hstack([labels]), None, None),
        ("5,000 x 785", pixels, None, None),
        ("150 x 5", numbers[:150, :5], None, None),
    ]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, frame, must_reach, aim in workloads:
            frame.write_csv(path)
            ours, peer = script("read_csv.da", path=path), partial(pd.read_csv, path)
            assert ours().shape == peer().shape == frame.shape
            yield Result(f"read_csv, {name}", "pandas", *side_by_side(ours, peer), must_reach, aim)
