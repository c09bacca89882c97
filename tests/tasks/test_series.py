"""`fit_series` and its builtins. The models have one horizon and season, to share programs."""

import io
import re
import stat

import numpy as np
import pandas as pd
import pytest

import dalang
from dalang.data.table.table import Table
from dalang.nn.files import container
from dalang.tasks.series import panel, seasons
from dalang.tasks.series.smoothing import smoothed

pytestmark = pytest.mark.usefixtures("quick_compilation")

HORIZON = 4
FIT = f'fit_series(t, "y", {HORIZON}, season = 4, seed = 1'


def engine_with(**variables):
    engine = dalang.Engine(stdout=io.StringIO())
    for name, value in variables.items():
        engine[name] = value
    return engine


def frame(table):
    return pd.DataFrame(dict(table.core.columns))


def shops():
    """Twenty shops of unlike sizes and ages, with a season, a trend, promotions and gaps."""
    random, parts = np.random.default_rng(0), []
    for shop in range(20):
        step, size = np.arange(shop, 100), 10.0 ** (shop % 5 - 1)
        offer = random.random(len(step)) < 0.2
        mean = size * (20 + step / 10 + np.array([3, -1, 0, -2])[step % 4] + 6 * offer)
        y = mean + size * random.normal(0, 0.5, len(step))
        rows = {"shop": f"s{shop:02}", "step": step, "offer": offer, "y": y}
        part = pd.DataFrame(rows).assign(mean=mean, size=size)
        parts.append(part[(random.random(len(step)) > 0.05) | (step > 80)])
    return pd.concat(parts).sort_values("step", kind="stable", ignore_index=True)


SHOPS = shops()


@pytest.fixture(scope="module")
def shop():
    engine = engine_with(t=SHOPS[SHOPS.step < 88], later=SHOPS[SHOPS.step >= 88], whole=SHOPS)
    engine.run(f'm = {FIT}, time = "step", group = "shop", known = "offer")')
    return engine


def test_it_comes_close_to_the_true_mean_and_its_band_holds_its_share(shop):
    found = shop.run("""now = m; parts = []
        for row in later
            if row.shop == "s00" and row.step mod 4 == 0
                parts = append(parts, now.forecast(later))
            end
            now = now.learn_one(row)
        end
        parts""")
    found = pd.concat(map(frame, found)).merge(SHOPS, on=["shop", "step"], validate="1:1")
    assert len(found) == 20 * 12
    assert (abs(found.forecast - found["mean"]) / found["size"]).mean() < 0.35
    assert 0.85 <= found.y.between(found.low, found.high).mean() <= 0.96


def test_the_band_widens_with_its_level_and_the_future_may_come_in_any_order(shop):
    narrow = frame(shop.run("m.forecast(later, 0.5)"))
    wide = frame(shop.run('m.forecast(later.sort_by("y"), 0.99)'))
    assert list(wide) == ["shop", "step", "forecast", "low", "high"]
    assert wide.forecast.equals(narrow.forecast)
    assert (wide.low < narrow.low).all() and (narrow.high < wide.high).all()


def test_a_saved_model_is_private_and_goes_on_as_if_never_stopped(shop, tmp_path):
    shop["path"] = path = tmp_path / "m"
    shop.run("a = m.learn_one(later[0]); a.save_model(path); b = load_model(path)")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    shop.run("for row in later[1:30]; a = a.learn_one(row); b = b.learn_one(row); end")
    assert shop.run("equal(a, b)") and shop.run("a.steps - m.steps") == 31
    assert frame(shop.run("a.forecast(later)")).equals(frame(shop.run("b.forecast(later)")))
    shop.run("m.forget().save_model(path)")
    assert container.read(path)[0]["encoding"]["series"] == []


@pytest.mark.parametrize("damage", [{"readings": [1.0, None]}, {"weights": []}, {"usual": -1}])
def test_a_file_with_unsound_series_is_refused(shop, tmp_path, damage):
    shop["path"] = path = tmp_path / "m"
    shop.run("m.save_model(path)")
    description, arrays = container.read(path)
    description["encoding"]["series"][3] |= damage
    container.write(path, description, arrays)
    with pytest.raises(dalang.DaError, match="is damaged"):
        shop.run("load_model(path)")


def test_a_backtest_scores_as_the_formulas_do_and_sees_no_future(shop):
    # One shop's rows end early, and what the others do after the origin is changed.
    rows = SHOPS[(SHOPS.shop != "s03") | (SHOPS.step < 98)]
    shop["a"], shop["b"] = rows, rows.assign(y=rows.y.where(rows.step < 96, -rows.y))
    first, second = (shop.run(f"m.backtest({name}, 1, seed = 2)") for name in "ab")
    found, scores = frame(first["forecasts"]), frame(first["scores"]).set_index("method")
    assert found.forecast.equals(frame(second["forecasts"]).forecast)
    assert sorted(set(found.step)) == [96, 97, 98, 99]
    wide = rows.pivot(index="step", columns="shop", values="y")
    past, truth = wide.loc[:95], wide.loc[96:]
    guesses = {
        "model": found.pivot(index="step", columns="shop", values="forecast").to_numpy(),
        "naive": past.to_numpy()[-1],
        "seasonal naive": past.to_numpy()[-4:],
    }
    for method, guess in guesses.items():
        errors = abs(truth - guess)
        mase = (errors.mean() / past.diff(4).abs().mean()).mean()
        expected = [np.nanmean(errors), np.nanmean(errors**2) ** 0.5, mase]
        assert scores.loc[method, ["mae", "rmse", "mase"]].tolist() == pytest.approx(expected)
    assert scores.coverage["model"] == found.actual.between(found.low, found.high).mean()


def test_a_new_series_begins_with_its_first_reading(shop):
    shop.run('n = m.forget().learn_one({shop = "new", step = 7, offer = false, y = 5})')
    coming = 'table({shop = ("new", "new", "new", "new"), step = 8 to 11, offer = zeros(4)})'
    found = frame(shop.run(f"n.forecast({coming})"))
    assert found.step.tolist() == [8, 9, 10, 11]
    assert (found.low < 5).all() and (found.high > 5).all()


@pytest.mark.parametrize(("gain", "shift"), [(1e-9, 0), (-1e9, 0), (1, 1e12), (0, 3)])
def test_a_line_with_a_season_goes_on_in_any_units(gain, shift):
    y = shift + gain * (np.arange(44.0) + np.resize([4, 1, 2, 0], 44))
    engine = engine_with(t=pd.DataFrame({"y": y[:38]}), y=y[39])
    found = frame(engine.run(f"{FIT}).learn_one(none).learn_one(y).forecast()"))
    assert found.step.tolist() == [40, 41, 42, 43]
    np.testing.assert_allclose(found.forecast - shift, y[40:] - shift, atol=0.3 * abs(gain))


@pytest.mark.parametrize("place", [100, 190, 199])
def test_a_glitch_moves_neither_the_forecast_nor_the_band_far(place):
    random = np.random.default_rng(1)
    offer = random.random(204) < 0.2
    mean = 20 + np.resize([3, -1, 0, -2], 204) + 30 * offer
    y = np.where(np.arange(204) == place, 1e9, mean + random.normal(0, 0.3, 204))
    rows = pd.DataFrame({"y": y, "offer": offer})
    engine = engine_with(t=rows[:200], later=rows[200:])
    code = f'fit_series(t, "y", {HORIZON}, known = "offer", seed = 1).forecast(later)'
    found = frame(engine.run(code))
    assert abs(found.forecast - mean[200:]).max() < 2 and (found.high - found.low).max() < 8


def test_counts_are_never_forecast_below_zero():
    counts = np.random.default_rng(0).poisson(0.4, 200).astype(float)
    engine = engine_with(t=pd.DataFrame({"y": counts}))
    found = frame(engine.run(f"m = {FIT}); m.forecast()"))
    assert (found.low == 0).all() and (found.high >= 1).all()
    assert engine.run("all(m.learn_one(-1).forecast().low < 0)")


def read(**columns):
    table = Table({name: np.asarray(cells) for name, cells in columns.items()})
    return panel.read(table, panel.Columns("y", "t" if "t" in columns else None, [], []))


@pytest.mark.parametrize(
    "every", ["MS", "ME", "QS", "QE", "YS", "YE", "W", "4W", "D", "B", "15min"]
)
def test_dates_go_on_as_in_pandas(every):
    dates = pd.date_range("2019-12-30", periods=44, freq=every)
    texts = dates.strftime("%Y-%m-%d %H:%M:%S" if "min" in every else "%Y-%m-%d").to_numpy(object)
    kept = np.delete(np.arange(40), [3, 17, 18])
    found = read(t=texts[kept], y=kept.astype(float))
    np.testing.assert_array_equal(np.flatnonzero(found.rows >= 0), kept)
    coming = found.clock.after(found.last_times, np.arange(-39, 5))
    assert found.clock.column(coming).tolist() == texts.tolist()


@pytest.mark.parametrize("season", [1, 4, 7, 24, 50])
def test_the_season_is_found(season):
    random, steps = np.random.default_rng(season), np.arange(600)
    y = 0.1 * random.normal(size=600).cumsum() + np.sin(2 * np.pi * steps / season)
    assert seasons.season_of(read(y=y + random.normal(0, 0.3, 600)), np.ones(1)) == season


def test_smoothing_continues_a_season_that_grows_with_its_level():
    y = (50 + 2 * np.arange(60.0)) * np.resize([1.3, 0.9, 1, 0.8], 60)
    window = np.where(np.arange(56) < 9, np.nan, y[:56])[None].astype(np.float32)
    found = smoothed(window, np.zeros((1, 1), np.float32), 4, 4).forecast
    np.testing.assert_allclose(found[0], y[56:], rtol=0.02)


def test_the_figure_shows_the_chosen_series(shop):
    figure = shop.run('m.plot_forecast(later, 0.8, series = "s07")')
    assert (figure.title, figure.xlabel, figure.ylabel) == ('shop = "s07"', "step", "y")
    assert figure.render().startswith(b"\x89PNG")


ONE = 'fit_series(table({{t = {}, y = 1 to 9}}), "y", 2, time = "t")'.format
READING = 'm.learn_one({{shop = "s00", offer = 0, y = 1, step = {}}})'.format


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (f'{FIT}, time = "step")', "`step` repeats a time in the series: row 1 has 1, and row 2"),
        (ONE("[1, 2, 3, 5, 4, 6, 7, 8, 9]"), "out of order in the series: row 3 has 5, and row 4"),
        (ONE("[1, 2, 3, 4, 5.5, 7, 8, 9, 10]"), "not a whole number of its shortest steps"),
        (ONE("[1, 2, 3, 4, nan, 6, 7, 8, 9]"), "`t` has no time at row 4"),
        (ONE("[1, 2, 3, 4, 5, 6, 7, 8, 1e12]"), "only 9 of the 1000000000000 steps"),
        (ONE("append(202405 to 202412, 202501)"), "dates written as numbers"),
        ('fit_series(t, "y", 60, group = "shop")', "too short: a horizon of 60 needs 120 readings"),
        ('fit_series(t, "y", 1, group = "shop", season = 52)', "a season of 52 needs 104"),
        ('fit_series(t, "shop", 2)', "`shop` holds text"),
        ('fit_series(t, "y", 2, known = "y")', "`y` is named twice"),
        ('fit_series(t, "y", 2, known = "ofer")', "no column `ofer`"),
        ('fit_series(table({y = [1, inf]}), "y", 2)', "infinite, or too large, at row 1"),
        ("m.forecast()", "`future` is not given"),
        ('m.forecast(later.drop("offer"))', "`future` has no column `offer`"),
        ("m.forecast(later[1:])", 'no row for step 88 in the series with shop = "s00"'),
        ("m.forecast([later; later])", "several rows for step 88"),
        ("f = later; f.offer = f.y * nan; m.forecast(f)", "no value of `offer` for step 88"),
        ("m.forget().forecast(later)", "holds no readings"),
        ("m.backtest(t, 30)", "120 steps before the end, the history is too short"),
        ('m.plot_forecast(later, series = "x")', 'does not hold the series with shop = "x"'),
        ("m.learn_one(3)", "this reading has no `step`"),
        (READING(87), "87, is not after the last one"),
        (READING(88.5), "is between the steps"),
        ("forecast(mlp_regressor(1, []))", "needs a model from fit_series"),
        *[
            (f"m.{call}", "takes no samples")
            for call in (
                *(f"{name}(t)" for name in ("fit", "predict", "evaluate", "prequential")),
                *("cross_validate(t)", "importance(t)", 'partial_dependence(t, "offer")'),
                *("predict_one([1])", "start_learner()", 'export_onnx("m.onnx")'),
            )
        ],
    ],
)
def test_mistakes_are_named(shop, code, message):
    with pytest.raises(dalang.DaError, match=re.escape(message)):
        shop.run(code)
