"""Windows, delays, periods and dates, beside pandas."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dalang

STATISTICS = ["mean", "sum", "median", "std", "var", "min", "max", "count"]


def readings(rows=200, spacing=1):
    """Three series, in no order of time, from before 1970 to after it."""
    random = np.random.default_rng(0)
    x = np.where(random.random(rows) < 0.2, np.nan, random.normal(size=rows))
    t = (random.permutation(3 * rows)[:rows] - rows) * float(spacing)
    return pd.DataFrame(
        {"g": pd.array(random.choice(["a", "b", None], rows), "str"), "t": t, "x": x}
    )


def groups_of(t, grouped):
    return t.groupby(t.g if grouped else np.zeros(len(t)), dropna=False)


@pytest.mark.parametrize("statistic", STATISTICS)
@pytest.mark.parametrize("grouped", [False, True])
def test_rolling(evaluate, statistic, grouped):
    t, group = readings(), "group = t.g" if grouped else "group = none"
    for window, least in ((4, None), (4, 1), (1, None), (500, 2), (500, None)):
        theirs = 0 if statistic == "count" else least
        expected = groups_of(t, grouped).x.transform(
            lambda x, window=window, theirs=theirs: x.rolling(window, theirs).agg(statistic)
        )
        code = f'rolling(t.x, {window}, "{statistic}", min_count = least, {group})'
        assert_allclose(evaluate(code, t=t, least=least), expected, atol=1e-12)
    timed = t.sort_values("t").set_index(pd.to_datetime(t.t.sort_values(), unit="s"))
    theirs = 0 if statistic == "count" else 1
    expected = groups_of(timed, grouped).x.transform(
        lambda x: x.rolling("20s", theirs).agg(statistic)
    )
    found = evaluate(f'rolling(t.x, 20, "{statistic}", time = t.t, {group})', t=t)
    assert_allclose(found[t.t.argsort()], expected, atol=1e-12)
    for options in ("", ", time = []", ", group = []"):
        assert evaluate(f'rolling([], 2, "{statistic}"{options})').shape == (0,)


@pytest.mark.parametrize("spike", [1e17, np.inf])
def test_a_window_forgets_a_spike_that_has_left_it(evaluate, spike):
    v = np.array([0.7, spike, 0.1, 0.2, 0.4, 0.8])
    windows = np.lib.stride_tricks.sliding_window_view(v, 3)[2:]
    assert_allclose(evaluate("rolling(v, 3)", v=v)[4:], windows.mean(axis=1))
    assert_allclose(evaluate('rolling(v, 3, "std")', v=v)[4:], windows.std(axis=1, ddof=1))


def test_rows_of_one_time_share_a_window(evaluate):
    found = evaluate('rolling([1, 2, 4, 8], 0.2, "sum", time = [0.1, 0.2, 0.2, 0.3])')
    assert found.tolist() == [1, 7, 7, 14]


@pytest.mark.parametrize("steps", [0, 2, 1000])
def test_lag_stays_within_a_group(evaluate, steps):
    t = readings().assign(side=lambda t: t.t > 0)
    code = f'lag(t.x, {steps}, nan, group = t.select("g", "side"))'
    assert_array_equal(evaluate(code, t=t), t.groupby(["g", "side"], dropna=False).x.shift(steps))
    texts = t.groupby("side").g.shift(steps)
    expected = [None if pd.isna(text) else text for text in texts]
    assert evaluate(f"lag(t.g, {steps}, group = t.side)", t=t) == expected


def test_a_gradient_passes_through_a_lag_in_groups(evaluate):
    found = evaluate("grad(v => sum(lag(v, group = [1, 2, 1, 2]) .* [1, 2, 3, 4]), ones(4))")
    assert found.tolist() == [3, 4, 0, 0]


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize(
    ("every", "rule", "spacing"),
    [
        (0.1, "100ms", 0.1),
        (7, "7s", 1),
        ("hour", "h", 900),
        ("day", "D", 21_600),
        ("week", "W-MON", 43_200),
        ("month", "MS", 172_800),
        ("quarter", "QS", 864_000),
        ("year", "YS", 864_000),
    ],
)
def test_resample(evaluate, grouped, every, rule, spacing):
    t = readings(60, spacing).sort_values("t")
    wanted = {"mean": ("x", "mean"), "sum": ("x", "sum"), "last": ("x", "last")}
    found = evaluate(
        't.resample("t", every, wanted, group = group)',
        t=t,
        every=every,
        wanted=wanted | {"n": "count"},
        group="g" if grouped else None,
    )
    origin = {"origin": "epoch"} if rule.endswith("s") else {}
    parts = [
        part.set_index(pd.to_datetime((part.t * 1e6).round(), unit="us"))
        .resample(rule, closed="left", label="left", **origin)
        .agg(**wanted, n=("t", "count"))
        .assign(g=name)
        for name, part in groups_of(t, grouped)
    ]
    expected = pd.concat(parts)
    assert_allclose(found.columns["t"], (expected.index - pd.Timestamp(0)).total_seconds())
    for name in [*wanted, "n"]:
        assert_allclose(found.columns[name], expected[name], atol=1e-12)
    if grouped:
        assert found.columns["g"].tolist() == [None if pd.isna(g) else g for g in expected.g]


def test_a_periods_rows_are_in_order_of_time(evaluate):
    found = evaluate("""
        t = table({t = [5, 12, 1, 0, 3, 11, 5], x = [1, 2, 3, nan, 5, 6, 7]})
        t.resample("t", 10, {a = ("x", "first"), z = ("x", "last"), f = rows => rows.x[1]})""")
    assert found.to_matrix().tolist() == [[0, 3, 7, 3], [10, 6, 2, 2]]


def test_no_rows_give_no_periods(evaluate):
    found = evaluate('t.resample("t", "day", {n = "count"}, group = "g")', t=readings(0))
    assert (found.height, [*found.columns]) == (0, ["g", "t", "n"])


@pytest.mark.parametrize("zone", ["UTC", "America/New_York", "Asia/Kolkata"])
def test_date_parts_and_text(evaluate, zone):
    seconds = np.append(np.random.default_rng(0).integers(-(10**9), 2 * 10**9, 300) + 0.25, np.nan)
    clock = pd.Series(pd.to_datetime(seconds * 1000, unit="ms", utc=True)).dt.tz_convert(zone).dt
    parts = evaluate("date_parts(s, zone)", s=seconds, zone=zone).columns
    for name in ("year", "month", "day", "hour", "minute", "day_of_year", "quarter"):
        assert_array_equal(parts[name], getattr(clock, name))
    assert_array_equal(parts["second"], clock.second + 0.25)
    assert_array_equal(parts["weekday"], clock.day_of_week + 1)
    assert_array_equal(parts["week"], clock.isocalendar().week.astype(float))
    pattern = "%a %d %B %Y %H:%M:%S.%f %z %%f"
    texts = evaluate("format_dates(s, pattern, zone)", s=seconds, pattern=pattern, zone=zone)
    assert texts == [*clock.strftime(pattern)[:-1], None]
    assert_array_equal(evaluate("parse_dates(format_dates(s))", s=seconds), seconds)


def test_one_time_gives_one_result(evaluate):
    assert evaluate("(format_dates(86399), date_parts(0).weekday)") == ["1970-01-01 23:59:59", 4]


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("date_parts(1.7e12)", "divide milliseconds by 1000"),
        ('date_parts(("2024-01-01",))', "parse_dates"),
        ('date_parts(0, "Europe/Olso")', "did you mean `Europe/Oslo`"),
        ('format_dates(0, "%Q")', "not a usable date format"),
        ('rolling([1, 2], "day")', "without `time`"),
        ("rolling([1, 2], 2, min_count = 3)", "cannot hold 3 values"),
        ("rolling([1, 2], 2, time = [1, nan])", "`time` is missing at row 1"),
        ('lag([1, 2], group = "shop")', 'group = table["shop"]'),
        ('lag(("a", "b"), fill = 0)', "holds text"),
        ('table({t = [0, 2e9]}).resample("t", 1e-5, {})', "periods needs"),
        ('table({t = [0]}).resample("t", 1, {t = "count"})', "two columns named `t`"),
    ],
)
def test_errors_name_the_cause(evaluate, code, words):
    with pytest.raises(dalang.DaError) as caught:
        evaluate(code)
    assert words in f"{caught.value.message}; {caught.value.hint}"
