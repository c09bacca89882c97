"""Working with a Table, beside pandas and scikit-learn."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

import dalang
from benchmarks.comparison import Feature

_LARGE, _SMALL = (100_000, 10_000), (1000, 10_000)
_HUGE = (1_000_000, 100_000)  # for work that waits on memory: neither size fits the nearer caches
_KINDS = ["blue", "cyan", "green", "pink", "red"]


def _frame(count: int) -> pd.DataFrame:
    draw = np.random.default_rng(0)
    numbers = {name: draw.normal(size=count) for name in "wxyz"}
    numbers["z"][draw.random(count) < 0.05] = np.nan
    kinds = np.array(_KINDS, object)[draw.integers(len(_KINDS), size=count)]
    return pd.DataFrame(numbers | {"kind": kinds, "name": [f"n{row}" for row in range(count)]})


def _given(count: int) -> dict[str, Any]:
    return {"t": dalang.Table(_frame(count))}


def _operation(
    name: str,
    code: str,
    work: Callable[[pd.DataFrame], Any],
    checked: str = "result.x",
    peer_checked: Callable[[Any], Any] = lambda frame: frame.x,
    library: str = "pandas",
    sizes: tuple[int, int] = _LARGE,
) -> Feature:
    def peers(t: dalang.Table) -> list[tuple[str, Callable[[], Any]]]:
        frame = t.to_pandas()
        return [(library, lambda: work(frame))]

    return Feature(f"{name}, {{}} × 6", sizes, _given, code, peers, None, checked, peer_checked)


def _dates(name: str, pattern: str, sizes: tuple[int, int], days: int) -> Feature:
    def given(count: int) -> dict[str, Any]:
        offsets = np.random.default_rng(0).integers(days, size=count)
        times = pd.to_datetime(offsets, unit="D", origin="1990-01-01")
        return {"t": dalang.Table(pd.DataFrame({"day": times.strftime(pattern)}))}

    def peers(t: dalang.Table) -> list[tuple[str, Callable[[], Any]]]:
        texts = t.to_pandas().day
        return [("pandas", lambda: pd.to_datetime(texts, format=pattern))]

    return Feature(
        f"`parse_dates`, {{}} {name}",
        sizes,
        given,
        "result = parse_dates(t.day)",
        peers,
        peer_checked=lambda times: (times - pd.Timestamp(0)).dt.total_seconds(),
    )


FEATURES = [
    _operation("rows by a number", "result = t[t.x > 0, :]", lambda t: t[t.x > 0]),
    _operation("rows by a text", 'result = t[t.kind == "red", :]', lambda t: t[t.kind == "red"]),
    _operation(
        "sorting by a number",
        "result = t[argsort(t.x), :]",
        lambda t: t.sort_values("x"),
        sizes=_HUGE,
    ),
    _operation("`drop_missing`", "result = t.drop_missing()", lambda t: t.dropna(), sizes=_HUGE),
    _operation(
        "the means of 5 groups",
        "group = index_of(unique(t.kind), t.kind)\n"
        "result = map(0 to max(group), i => mean(t.x[group == i]))",
        lambda t: t.groupby("kind").x.mean(),
        "result",
        lambda means: means,
    ),
    _operation(
        "`filter`, a function of each row",
        'result = t.filter(row => contains(("red", "blue"), row.kind))',
        lambda t: t[[row.kind in ("red", "blue") for row in t.itertuples()]],
    ),
    _operation(
        "rows by either of two texts",
        'result = t[t.kind == "red" or t.kind == "blue", :]',
        lambda t: t[t.kind.isin(["red", "blue"])],
    ),
    _operation(
        "a loop over the rows",
        "result = 0; for row in t; result += row.x; end",
        lambda t: sum(row.x for row in t.itertuples()),
        "result",
        float,
    ),
    _operation(
        "`describe`",
        "result = t.describe()",
        lambda t: t.describe(include="all"),
        "result.median",
        lambda facts: facts.loc["50%"],
    ),
    _operation(
        "`train_test_split`",
        "result = train_test_split(t, t.kind, seed = 1)",
        lambda t: train_test_split(t, t.kind, random_state=1),
        "sort(hstack(result.X_train.x, result.X_test.x))",
        lambda parts: np.sort(pd.concat(parts[:2]).x),
        "scikit-learn",
    ),
    _dates("days of three years, day first", "%d/%m/%Y", _SMALL, 1096),
    _dates("ISO dates and times", "%Y-%m-%dT%H:%M:%S", _LARGE, 10_000),
]
