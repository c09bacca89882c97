"""What `fit_table` must get right with no tuning, on made-up tables whose truth is known."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import mean_pinball_loss, mean_poisson_deviance

import dalang
from dalang.nn.functions.losses import named_loss
from dalang.nn.train import bagging
from dalang.tasks import tables
from dalang.tasks.tables import calibration, features

pytestmark = pytest.mark.usefixtures("quick_compilation")

SMALL = {"hidden": 16, "members": 2, "epochs": 30}


@pytest.fixture
def random():
    return np.random.default_rng(0)


def fit(frame, **options):
    return dalang.Table(frame).fit_table("y", **{"seed": 1} | options)


def error(net, frame, truth):
    return np.sqrt(np.mean((net.predict(frame).ravel() - truth) ** 2))


def kinds(frame):
    found = features.learn(dalang.Table(frame).core, lambda text: None)
    return [tables.encoding.kind_of(feature) for feature in found]


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_small_table_does_not_stop_early_by_bad_luck(random, seed):
    frame = pd.DataFrame(random.uniform(0, 100, (250, 3)), columns=list("abc"))
    frame["y"] = frame.a / 0.9
    assert fit(frame[:50], seed=seed).evaluate(frame[50:])["r2"] > 0.98


def test_each_row_trains_all_members_but_one(random, monkeypatch):
    seen = []
    monkeypatch.setattr(bagging, "fit", lambda start, members, *_: seen.extend(members))
    fit(pd.DataFrame({"x": random.random(83), "y": random.random(83)}))
    assert np.bincount(np.concatenate([x.rows for x in seen])).tolist() == [7] * 83
    assert sorted(np.concatenate([x.held_out[1] for x in seen])) == list(range(83))
    assert not any(np.intersect1d(x.rows, x.held_out[1]).size for x in seen)


def test_shuffled_targets_score_chance_out_of_fold_too(random, monkeypatch):
    """Neither a category with many values nor a text lets the target in."""
    held_out, calibrated = [], tables.fitting.calibrated
    monkeypatch.setattr(
        tables.fitting, "calibrated", lambda *all: held_out.append(all[1]) or calibrated(*all)
    )
    codes, words = random.integers(150, size=2000), random.integers(300, size=(2000, 3))
    frame = pd.DataFrame({"x": random.random(2000), "y": random.random(2000) > 0.5})
    frame = frame.assign(c=[f"c{n}" for n in codes], t=["w{} w{} w{}".format(*x) for x in words])
    assert kinds(frame[:1000].drop(columns="y")) == ["number", "tokens", "tokens"]
    scores = fit(frame[:1000], hidden=16, epochs=15).evaluate(frame[1000:])
    assert scores["accuracy"] < 0.55 and scores["loss"] == pytest.approx(np.log(2), abs=0.02)
    ((outputs, targets, _),) = held_out
    assert len(targets) == 1000 and np.mean(outputs.argmax(axis=1) == targets) < 0.57


def test_a_date_gives_a_trend_that_goes_on_and_a_calendar(random, tmp_path):
    days = pd.date_range("2024-01-01", periods=80).repeat(4)
    truth = np.arange(320) / 4 + 20 * (days.day_of_week >= 5)
    frame = pd.DataFrame({"day": days.strftime("%Y-%m-%d"), "y": truth + random.normal(size=320)})
    frame.loc[3, "day"] = None
    net = fit(frame[:260], members=2)
    assert error(net, frame[260:], truth[260:]) < 5  # the last level, held, would miss by 9
    assert net.predict_one(frame.iloc[300]) == pytest.approx(net.predict(frame)[300, 0], abs=1e-3)
    with pytest.raises(dalang.DaError, match=r"dates such as 2024-12-31 .* \"soon\""):
        net.predict_one({"day": "soon"})
    net.export_onnx(tmp_path / "net.onnx")
    seconds = (pd.to_datetime(frame.day) - pd.Timestamp(0)).dt.total_seconds().to_numpy()
    (found,) = onnxruntime.InferenceSession(tmp_path / "net.onnx").run(None, {"day": seconds})
    np.testing.assert_allclose(found, net.predict(frame), atol=1e-2)


def test_words_and_their_pieces_are_learned(random, tmp_path):
    moods = random.choice(["wonderful", "terrible"], 600)
    texts = [f"order {n} was {mood}" for n, mood in enumerate(moods)]
    net = fit(pd.DataFrame({"review": texts, "y": moods == "wonderful"}), **SMALL)
    new = pd.DataFrame({"review": ["Wonderful!", "so terrible", "wonderfully", "terribly"]})
    assert net.predict_class(new).tolist() == [True, False, True, False]
    net.save_model(tmp_path / "net")
    dalang.Engine().run(f'load_model(r"{tmp_path / "net"}")').export_onnx(tmp_path / "net.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "net.onnx")
    (found,) = session.run(None, {"review": new.review.to_numpy(object)})
    np.testing.assert_allclose(found, net.predict(new), atol=1e-4)


def test_a_category_with_a_thousand_values_is_used(random, capsys, tmp_path):
    codes, effects = random.integers(1000, size=7000), random.normal(size=1000)
    frame = pd.DataFrame({"shop": [f"s{n}" for n in codes], "y": effects[codes]})
    net = fit(frame[:6000], **SMALL)
    assert net.evaluate(frame[6000:])["r2"] > 0.8 and not capsys.readouterr().err
    new = pd.DataFrame({"shop": ["s1", "t1", "t2", "t3", "t4"]})
    wanted = net.predict(new)
    assert "80% of the values in the column `shop` are new" in capsys.readouterr().err
    net.export_onnx(tmp_path / "net.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "net.onnx")
    (found,) = session.run(None, {"shop": new.shop.to_numpy(object)})
    np.testing.assert_allclose(found, wanted, atol=1e-4)


def test_numbers_can_be_categories(random):
    codes = random.integers(5, size=60)
    frame = pd.DataFrame({"zip": codes, "y": codes % 2 + random.random(60) / 9})
    named = fit(frame.assign(blank=np.nan), hidden=[], categorical=["zip", "blank"], members=1)
    assert tables.own_rows(named.core, dalang.Table(frame).core, print).height == 60
    typed = dalang.Table(frame.astype({"zip": "category"})).drop([]).fit_table
    typed = typed("y", hidden=[], members=1, seed=1)
    assert named.evaluate(frame)["r2"] > 0.95  # no line through the numbers could
    np.testing.assert_array_equal(typed.predict(frame), named.predict(frame))
    assert named.predict_one({"zip": 3}) == named.predict_one({"zip": "3"})


def test_labels_that_differ_in_case_or_spaces_are_one_class(capsys):
    labels = ["no"] * 30 + ["very good"] * 27 + ["Very Good", " very  good", "NO"]
    frame = pd.DataFrame({"x": np.arange(60), "y": labels})
    net = fit(frame, hidden=[], members=1)
    assert net.classes == ["no", "very good"] and '"NO" as "no"' in capsys.readouterr().err
    assert net.evaluate(frame)["accuracy"] > 0.9
    assert net.learn_one({"x": 1, "y": "No "}).classes == net.classes


@pytest.mark.parametrize("loss", [None, "binary_cross_entropy"])
def test_class_weights_sway_the_choice_and_not_the_probabilities(random, loss, tmp_path):
    x = random.normal(size=8000)
    truth = 1 / (1 + np.exp(4 - 1.5 * x))
    frame = pd.DataFrame({"x": x, "y": random.random(8000) < truth})
    net = fit(frame[:4000], class_weight="balanced", loss=loss, hidden=16, epochs=8)
    net.save_model(tmp_path / "net")
    net, test = dalang.Engine().run(f'load_model(r"{tmp_path / "net"}")'), frame[4000:]
    chances, rate = net.predict_proba(test)[:, -1], frame.y[:4000].mean()
    assert chances.mean() == pytest.approx(truth.mean(), abs=0.008)
    assert np.abs(chances - truth[4000:]).mean() < 0.015
    chosen = net.predict_class(test)
    np.testing.assert_array_equal(chosen, chances > rate)
    assert [net.predict_one(test.iloc[row]) for row in range(20)] == chosen[:20].tolist()
    assert net.evaluate(test)["accuracy"] == np.mean(chosen == test.y)
    np.testing.assert_array_equal(net.predict_class(test, threshold=0.2), chances > 0.2)


def test_a_later_fit_with_class_weights_keeps_the_probabilities(random, tmp_path):
    truth = 1 / (1 + np.exp(4 - 1.5 * (x := random.normal(size=4000))))
    frame = pd.DataFrame({"x": x, "y": random.random(4000) < truth})
    net = fit(frame, threshold=0.9, hidden=16, epochs=8, members=1)
    net = net.fit(frame, epochs=3, class_weight="balanced", checkpoint=tmp_path / "net")
    chances = net.predict_proba(frame)[:, -1]
    assert chances.mean() == pytest.approx(truth.mean(), abs=0.015)
    np.testing.assert_array_equal(net.predict_class(frame), chances > frame.y.mean())
    saved = dalang.Engine().run(f'load_model(r"{tmp_path / "net"}")')
    np.testing.assert_array_equal(saved.predict(frame), net.predict(frame))
    later = net.fit(frame, epochs=1).core
    assert later.fitted_with["class_weight"] == "balanced"
    assert later.encoding["recipe"]["threshold"] is None


def test_a_threshold_stays_with_the_model(random):
    frame = pd.DataFrame({"x": (x := random.random(200)), "y": random.random(200) < x})
    net = fit(frame, hidden=[], members=1, threshold=0.8)
    np.testing.assert_array_equal(net.predict_class(frame), net.predict_proba(frame)[:, 1] > 0.8)


def test_calibration_is_logistic_regression_on_the_logits(random):
    logits, weights = random.normal(size=(20_000, 2)), random.random(20_000) * 2
    gap = np.diff(logits)
    labels = (random.random(20_000) < 1 / (1 + np.exp(1 - 2 * gap[:, 0]))).astype(int)
    oracle = LogisticRegression(C=1e9).fit(gap, labels, weights)
    slope, offsets = calibration._platt(logits, labels, weights)
    wanted = oracle.coef_.item(), oracle.intercept_.item()
    assert (slope, np.diff(offsets).item()) == pytest.approx(wanted, abs=0.01)


def test_intervals_hold_their_share_and_follow_the_noise(random):
    x = random.uniform(1, 10, 8000)
    frame = pd.DataFrame({"x": x, "y": 10 * x + x * random.exponential(size=8000)})
    net, test = fit(frame[:3000], hidden=16, epochs=15), frame[3000:]
    for level in (0.5, 0.8, 0.95):
        low, high = net.predict_interval(test, level).values()
        assert np.mean((low <= test.y) & (test.y <= high)) == pytest.approx(level, abs=0.03)
    assert np.mean((high - low)[test.x > 8]) > 2.5 * np.mean((high - low)[test.x < 3])
    assert net.predict_interval(test.iloc[0], 0.95) == pytest.approx(
        {"low": low[0], "high": high[0]}
    )
    with pytest.raises(dalang.DaError, match="no errors on held-out rows"):
        fit(frame[:9], hidden=[], members=1, validation=0).predict_interval(test)


def test_the_named_losses_are_scikit_learns(random):
    y, out = random.poisson(1.0, 50).astype(float), random.random(50) + 0.1
    assert named_loss("poisson")(y, out).mean() == pytest.approx(mean_poisson_deviance(y, out))
    wanted = mean_pinball_loss(y, out, alpha=0.85)
    assert named_loss("quantile(0.85)")(y, out).mean() == pytest.approx(wanted)


def test_a_quantile_and_a_rate_are_learned(random, tmp_path):
    rate = 3 * np.exp(2 * (x := random.random(3000)))
    frame = pd.DataFrame({"x": x, "y": random.poisson(rate)})
    assert error(net := fit(frame, loss="poisson", **SMALL), frame, rate) < 0.5
    assert net.predict_interval(frame, 0.999)["low"].min() == 0
    frame["y"] = 5 * x + random.normal(size=3000)
    fit(frame, loss="quantile(0.9)", **SMALL).save_model(tmp_path / "net")
    net = dalang.Engine().run(f'load_model(r"{tmp_path / "net"}")')
    assert error(net, frame, 5 * x + 1.2816) < 0.2


def test_a_row_counts_as_its_weight_says(random):
    """Half of the rows say 0 and half say 1, so the best guess is the weighted share."""
    frame = pd.DataFrame({"x": random.random(401), "y": np.append(np.arange(400) % 2, 1e9)})
    weights = np.append(1 + 2 * frame.y[:400], 0)
    net = fit(frame.assign(w=1000 * weights), sample_weight="w", task="regress", **SMALL)
    assert net.predict(frame).mean() == pytest.approx(0.75, abs=0.05)
    X, line = frame[["x"]].to_numpy(), dalang.Engine().run("mlp_regressor(1, [], seed = 1)")
    line = line.fit(X, frame.y, lr=0.003, validation=0.2, sample_weight=weights)
    assert line.predict(X).mean() == pytest.approx(0.75, abs=0.05)


def test_one_wild_input_spoils_nothing_and_timestamps_stay_apart(random):
    frame = pd.DataFrame({"a": random.normal(size=600), "t": 1.7e9 + random.permutation(600)})
    frame["y"] = truth = frame.a + (frame.t - 1.7e9) / 200
    frame.loc[5, "a"] = 1e30
    assert error(fit(frame[:400], **SMALL), frame[400:], truth[400:]) < 0.15


def test_the_cores_change_nothing_and_a_checkpoint_goes_on(random, monkeypatch, tmp_path):
    frame = pd.DataFrame({"x": (x := random.random(300)), "y": x**2})
    monkeypatch.setattr(bagging, "usable_cores", lambda: 3)
    net = fit(frame, checkpoint=tmp_path / "net", **SMALL)
    monkeypatch.setattr(bagging, "usable_cores", lambda: 1)
    np.testing.assert_array_equal(net.predict(frame), fit(frame, **SMALL).predict(frame))
    loaded = dalang.Engine().run(f'load_model(r"{tmp_path / "net"}")')
    shifted = frame.assign(y=frame.y + 0.2)
    later = [each.fit(shifted, epochs=60) for each in (net, loaded)]
    np.testing.assert_array_equal(*(each.predict(frame) for each in later))
    assert error(later[1], frame, shifted.y) < 0.03
