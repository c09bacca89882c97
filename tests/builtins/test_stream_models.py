"""Stream models as users call them. Most share a size, since each size is compiled."""

import functools
import pickle
import stat
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

import dalang
from dalang.nn.files import container
from dalang.nn.online.stream import building, mixing, running
from dalang.tasks.streams import learning
from dalang.tasks.streams.forms import Form

DATA = Path(__file__).parents[2] / "examples" / "data"


def empty(kind, target=None):
    engine = dalang.Engine()
    engine["target"] = target
    return engine.run(f"stream_{kind}(target, seed = 1)")


regressor, classifier = (functools.partial(empty, kind) for kind in ("regressor", "classifier"))


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def curve(random):
    X = random.normal(size=(4000, 4))
    clean = 2 * X[:, 0] + np.sin(2 * X[:, 1]) + X[:, 2] * X[:, 3] / 2
    return X, clean + 0.1 * random.normal(size=len(X)), clean


def late_error(X, y, clean, rows=slice(None), **options):
    errors = abs(regressor().prequential(X, y, **options)["predictions"] - clean)
    return errors[2000:][rows].mean()


def test_it_beats_a_linear_fit_that_saw_all_the_rows(curve):
    X, y, clean = curve
    assert late_error(*curve) < abs(LinearRegression().fit(X, y).predict(X) - clean).mean() / 5


def test_it_is_as_good_as_the_last_target_on_a_slow_series():
    result = regressor("five_thirty_eight").prequential(pd.read_csv(DATA / "trump_approval.csv"))
    truth = pd.read_csv(DATA / "trump_approval.csv").five_thirty_eight
    assert abs(result["predictions"] - truth)[10:].mean() < 1.03 * truth.diff().abs()[10:].mean()
    assert sum(result["shares"].values()) == pytest.approx(1)
    assert max(result["shares"], key=result["shares"].get) == "last_target"
    faded = truth.diff().abs().ewm(alpha=1 / 200).mean().iloc[-1]
    assert result["naive_error"] == pytest.approx(faded, rel=0.05)


def test_a_classifier_follows_a_drift(random):
    X = random.normal(size=(3000, 3))
    y = np.where((X[:, 0] > X[:, 1]) == (np.arange(3000) < 2000), "up", "down")
    right = np.array(classifier().prequential(X, y)["predictions"]) == y
    batch = LogisticRegression().fit(X[:50], y[:50]).score(X[50:2000], y[50:2000])
    assert right[50:2000].mean() > batch - 0.01
    assert right[2200:].mean() > 0.95


@pytest.mark.parametrize("delay", [0, 3, 300])
def test_no_target_leaks(random, delay):
    X, y = random.normal(size=(3000, 3)), random.integers(2, size=3000)
    right = classifier().prequential(X, y, delay=delay)["predictions"] == y
    assert right[delay + 1 :].mean() == pytest.approx(0.5, abs=0.035)


@pytest.mark.parametrize("delay", [0, 5, 300])
@pytest.mark.parametrize("changed", [0, 4, 256, 400])
def test_a_target_changes_no_prediction_before_it_is_known(curve, delay, changed):
    X, y = curve[0][:800], curve[1][:800]
    other = y + 1e5 * (np.arange(800) == changed)
    one, two = (regressor().prequential(X, z, delay=delay)["predictions"] for z in (y, other))
    assert np.flatnonzero(one != two)[0] == changed + delay + 1


def test_predict_one_never_reads_the_target(curve):
    net = regressor("y").fit(pd.DataFrame({"x": curve[0][:, 0], "y": curve[1]}))
    assert net.predict_one({"x": 1, "y": 1e6}) == net.predict_one({"x": 1})


def test_a_loop_equals_prequential_and_resumes_exactly_from_a_file(curve, tmp_path):
    X, y = curve[0][:600] + 1e9, curve[1][:600].copy()
    X[:70, 2] = X[::7, 1] = y[::11] = np.nan
    result, net, found = regressor().prequential(X, y), regressor(), []
    for index, (x, target) in enumerate(zip(X, y, strict=True)):
        found.append(net.predict_one(x))
        net = net.learn_one(x, target)
        if index % 250 == 0:
            net.save_model(tmp_path / "net")
            net = dalang.load_model(tmp_path / "net")
    np.testing.assert_array_equal(found, result["predictions"])
    assert net == result["model"] == pickle.loads(pickle.dumps(net))
    assert net.steps == np.isfinite(y).sum()
    np.testing.assert_allclose(
        net.predict(X[:9])[:, 0], list(map(net.predict_one, X[:9])), atol=1e-4
    )


def test_an_earlier_model_is_not_changed_by_learning(curve):
    net = regressor().fit(*curve[:2])
    before = net.predict_one(curve[0][0])
    net.learn_one(curve[0][0], 50)
    assert net.predict_one(curve[0][0]) == before


@pytest.mark.parametrize("glitch", [-9999, 1e6, 1e30])
def test_glitches_do_little(curve, random, glitch):
    X, y, clean = curve
    spoiled = (random.random(len(y)) < 0.01) | (np.arange(len(y)) == 0)
    usual, bad_x = late_error(*curve), np.where(spoiled[:, None] & (np.arange(4) == 0), glitch, X)
    assert late_error(bad_x, y, clean, ~spoiled[2000:]) < 1.5 * usual
    assert late_error(X, np.where(spoiled, glitch, y), clean) < 1.5 * usual


@pytest.mark.parametrize(("factor", "offset"), [(1, 1.7e9), (1e-20, 0), (1e25, 0)])
def test_units_do_not_matter(curve, factor, offset):
    error = late_error(*(x * factor + offset for x in curve))
    assert error / factor == pytest.approx(late_error(*curve), rel=0.2)


def test_rows_that_lie_far_out_are_learned_too(random):
    X, far = random.normal(size=(12_000, 2)), random.random(12_000) < 0.06
    X[far, 0] += 3000
    y = np.where(far, 10 - X[:, 1], X[:, 1])
    assert late_error(X, y, y, far[2000:]) < 0.3


@pytest.mark.parametrize("jitter", [0, 0.01, 0.05])
def test_a_gain_does_not_fade_at_a_setpoint(random, jitter):
    u = np.r_[random.uniform(-1, 1, 2000), 0.5 + jitter * random.normal(size=30_000)]
    load = random.normal(size=len(u))
    y = 2 * u + np.sin(load) + 0.05 * random.normal(size=len(u))
    net = regressor().prequential(np.c_[u, load], y)["model"]
    for step in (0.3, -1):
        gain = (net.predict_one([0.5 + step, 0]) - net.predict_one([0.5, 0])) / step
        assert gain == pytest.approx(2, abs=0.2)


def test_intervals_hold_their_level_under_drift(curve, random):
    X, _, clean = curve
    noise = np.repeat([0.1, 2, 0.5, 0.05], 1000) * random.standard_t(4, 4000)
    y = np.r_[clean[:2000], -clean[2000:]] + noise
    net, hits = regressor(), []
    for x, target in zip(X, y, strict=True):
        ends = [net.predict_interval(x, level) for level in (0.6, 0.9)]
        hits.append([each["low"] <= target <= each["high"] for each in ends])
        net = net.learn_one(x, target)
    np.testing.assert_allclose(np.reshape(hits, (4, 1000, 2)).mean(1), [[0.6, 0.9]] * 4, atol=0.03)
    many, one = net.predict_interval(X[:5]), net.predict_interval(X[4])
    assert (many["low"][4], many["high"][4]) == pytest.approx((one["low"], one["high"]))
    assert one["high"] - one["low"] < 1.5


def test_weights_choose_what_is_learned(curve, random):
    X, y, clean = curve
    wrong = random.random(len(y)) < 0.6
    mixed, weights = np.where(wrong, -y, y), np.where(wrong, 0.01, 1)
    assert late_error(X, mixed, clean, weight=weights) < 0.25 < late_error(X, mixed, clean)
    net = regressor().fit(X, y)
    assert net.learn_one(X[0], 5, weight=0) == net


def test_only_the_ratios_of_weights_matter(curve):
    X, y = curve[0][:100], curve[1][:100]
    net = regressor()
    for x, target in zip(X, y, strict=True):
        net = net.learn_one(x, target, weight=1e-50)
    others = [regressor().prequential(X, y, weight=np.full(100, w)) for w in (1e-50, 1, 1e30)]
    for result in others:
        assert result["model"].predict_one(X[0]) == pytest.approx(net.predict_one(X[0]), abs=1e-3)


@pytest.mark.parametrize("delay", [0, 3])
def test_errors_stay_true_when_the_origin_of_the_target_moves(curve, delay):
    X, y = curve[0][:150], np.r_[0, curve[1][1:150] + 1e6]
    result = regressor().prequential(X, y, delay=delay)
    assert result["model"].core.outputs[0].origin > 1e5
    assert result["recent_error"] == pytest.approx(result["mae"], rel=1e-3)
    net = regressor()
    for x, target in zip(X, y, strict=True):
        net = net.learn_one(x, target)
    assert net == regressor().prequential(X, y)["model"]


@pytest.mark.parametrize("delay", [0, 1, 7])
def test_the_baseline_waits_as_long_for_targets_when_some_are_missing(curve, random, delay):
    y = pd.Series(curve[1][:300].cumsum()).mask(random.random(300) < 0.3)
    result = regressor().prequential(curve[0][:300], y, delay=delay)
    expected = abs(y - y.ffill().shift(delay + 1))
    np.testing.assert_allclose(result["baseline_errors"], expected)


def test_a_row_may_lack_its_target_or_every_known_column():
    net = classifier("y").learn_one({"a": 1, "y": "on"})
    for row in ({"a": 2}, {"a": 2, "y": ""}, {"a": 2, "y": " "}):
        assert net.learn_one(row) == net
    assert net.fit(pd.DataFrame({"a": [1, 2], "y": ["", "off"]})).classes == ["on", "off"]
    assert net.predict_one({"new": 1}) == net.predict_one({}) == "on"


def test_a_gap_can_tell_something(curve, random):
    X, gaps = curve[0].copy(), random.random(4000) < 0.1
    X[gaps, 1] = np.nan
    y = np.where(gaps, 5, X[:, 0])
    assert late_error(X, y, y, gaps[2000:]) < 0.3


@pytest.fixture
def shop(random):
    """Rows of every kind of cell. The label is told by a different one in each third."""
    n = 3000
    user, hour = random.zipf(1.5, n) % 500, random.integers(24 * 300, size=n)
    angry, kind = random.random(n) < 0.5, random.integers(3, size=n)
    notes = [f"{'Awful' if x else 'Fine'} order w{random.integers(999)}" for x in angry]
    told = [user % 2 == 0, hour % 24 < 12, angry]
    return pd.DataFrame(
        {
            "user": np.where(kind == 0, [f"u{x}" for x in user], None),
            "time": np.where(kind == 1, (np.datetime64("2024-01-01T00") + hour).astype(str), None),
            "note": np.where(kind == 2, notes, None),
            "y": np.where(np.choose(kind, told), "yes", "no"),
        }
    )


def test_it_learns_from_categories_dates_and_words(shop):
    right = np.array(classifier("y").prequential(shop)["predictions"]) == shop.y
    for name in ("user", "time", "note"):
        assert right[1000:][shop[name].notna()].mean() > 0.88, name


def test_a_table_and_its_records_give_the_same_rows(shop):
    shop["reading"] = ["3.5", "oops", None, " 7 "] * 750
    table = dalang.Table(shop[:200]).core
    whole = Form.of(classifier("y").core).lessons(table, None)[0]
    form = Form.of(classifier("y").core)
    for row in table.rows():
        form = form.lesson(row, None)[0]
    assert form == whole
    expected = form.columns.rows(table, form.layer, 0, 200)
    np.testing.assert_array_equal([form.row(row) for row in table.rows()], expected)


def test_the_model_does_not_grow_with_its_categories(shop, tmp_path):
    net = classifier("y").fit(shop)
    later = net.fit(shop.assign(user=[f"new {n}" for n in range(len(shop))]))
    net.save_model(first := tmp_path / "first")
    later.save_model(second := tmp_path / "second")
    assert first.stat().st_size == second.stat().st_size


def test_columns_and_classes_may_come_late(random):
    X = random.normal(size=(1500, 10))
    rows = pd.DataFrame(X).add_prefix("x").assign(y=np.where(X[:, 0] > 0, "b", "a"))
    net = classifier("y").fit(rows[["x0", "x1", "y"]][:500])
    before = net.predict_one({"x0": 0.1, "x1": 0}, proba=True)
    assert net.predict_one({"x0": 0.1, "x1": 0, "x9": 5}, proba=True) == pytest.approx(before)
    rows["y"] = rows.y.where(X[:, 9] < 0, [f"class {min(int(x * 2), 3)}" for x in X[:, 9]])
    result = net.prequential(rows[500:])
    assert result["model"].classes[:2] == net.classes
    assert len(result["model"].classes) == 6
    assert (np.array(result["predictions"]) == rows.y[500:])[500:].mean() > 0.85


def test_growth_changes_no_prediction(curve):
    net = classifier().fit(curve[0], curve[1] > 0).core
    layer = building.layer_of(net).with_room(10, False, 5)
    roomy = building.grown(net, layer, net.outputs[0].classes)
    for x in curve[0][:5]:
        chances = [learning.predict_one(model, x, proba=True)[0] for model in (net, roomy)]
        np.testing.assert_allclose(*chances, atol=1e-5)


def test_a_new_class_or_origin_needs_no_new_program():
    net, designs = classifier("y").core, set()
    for label in "abc":
        form, row, y = Form.of(net).lesson({"x": 1e9, "y": label}, None)
        net = mixing.recentred(grown := form.given_to(net), row, y)
        designs |= {running._ready(each)[1].design for each in (grown, net)}
    assert designs == {running._ready(classifier("y").core)[1].design}


def test_fit_does_not_take_sorted_rows_for_a_history():
    iris = pd.read_csv(DATA / "iris.csv")
    net = classifier("species").fit(iris[::2])
    assert net.evaluate(iris[1::2])["accuracy"] > 0.9
    np.testing.assert_allclose(net.predict_proba(iris).sum(axis=1), 1, rtol=1e-6)
    assert net.predict_proba(iris).shape == (150, 3)


def held(content, values):
    """How many of these numbers the bytes have, as they are or less the first."""
    each = [*np.float32(values), *np.float32(values - values[0])[1:], *values]
    return sum(x.tobytes() in content for x in each)


def all_but_weights(path):
    """Among so many weights, one may equal a row's value by chance."""
    arrays, weights = container.read(path)[1], ("params", "optimizer", "stats.0.averaged")
    return b"".join(x.tobytes() for name, x in arrays.items() if not name.startswith(weights))


def test_remembered_rows_stay_private(curve, tmp_path):
    X, y = curve[0][:300], curve[1][:300]
    net, path = regressor().prequential(X, y)["model"], tmp_path / "net"
    path.touch(0o644)
    net.save_model(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert all(held(all_but_weights(path), values) >= 300 for values in (*X.T, y))
    net.forget().save_model(path := tmp_path / "shared")
    assert not any(held(all_but_weights(path), values) for values in (*X.T, y))
    (plain := tmp_path / "plain").touch()
    assert path.stat().st_mode == plain.stat().st_mode
    X, y, clean = (each[300:600] for each in curve)
    assert abs(net.forget().prequential(X, y)["predictions"] - clean).mean() < 0.4


def test_a_gap_stays_a_gap_when_huge_values_are_forgotten(curve):
    net = regressor().fit(1e27 + 1e26 * curve[0], curve[1]).forget()
    assert net.predict_one([np.nan, 1e27, 1e27, 1e27]) == pytest.approx(0, abs=1.5)


def set_array(name, value):
    return lambda _, arrays: arrays.update({name: np.full_like(arrays[name], value)})


def set_encoding(**parts):
    return lambda description, _: description["encoding"].update(parts)


@pytest.mark.parametrize(
    "damage",
    [
        set_encoding(features=[{"name": "c0", "kind": "number"}] * 2),
        set_encoding(features=[{"name": name, "kind": "date"} for name in "ab"], size=None),
        set_encoding(features=[{"name": "a", "kind": "words"}], size=None),
        set_encoding(size=1),
        set_encoding(size=10**12),
        set_encoding(target="c0"),
        set_array("stats.0.units.centre", np.nan),
        lambda _, arrays: arrays.pop("inputs.0.origin"),
        lambda _, arrays: arrays.pop("outputs.0.origin"),
        lambda _, arrays: arrays.update({"inputs.0.origin": np.zeros(1)}),
    ],
)
def test_a_file_whose_parts_do_not_fit_is_refused(curve, tmp_path, damage):
    regressor().fit(curve[0][:9], curve[1][:9]).save_model(path := tmp_path / "net")
    damage(*(parts := container.read(path)))
    container.write(path, *parts)
    with pytest.raises(dalang.DaError, match="is damaged"):
        dalang.load_model(path)


@pytest.mark.parametrize("memory", [False, True])
def test_an_export_has_the_rows_only_if_asked(curve, tmp_path, memory):
    X, y = curve[0][:300], curve[1][:300]
    frame = pd.DataFrame(X, columns=list("abcd")).assign(y=y)
    net = (regressor("y").prequential(frame) if memory else regressor().prequential(X, y))["model"]
    net.export_onnx(path := tmp_path / "net.onnx", memory=memory)
    count = held(path.read_bytes(), X[:, 0])  # a weight or two may equal a value by chance
    assert count >= 300 if memory else count < 3
    asked = np.where(np.eye(6, 4), np.nan, curve[0][-6:])
    given = dict(zip("abcd", asked.T.copy(), strict=True)) if memory else {"input": asked}
    (found,) = onnxruntime.InferenceSession(path).run(None, given)
    expected = net.predict(pd.DataFrame(given)) if memory else net.forget().predict(asked)
    np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ('stream_classifier("y").learn_one({x = 1, Y = "a"})', "no `y`"),
        ('stream_classifier("y").learn_one([1, 2], "a")', "takes Records"),
        ('stream_classifier("y").learn_one({x = [1, 2], y = "a"})', "must be a single value"),
        ('stream_classifier("y").learn_one({x = inf, y = "a"})', "`x` has Inf"),
        ("stream_classifier().learn_one([1], 0.5)", "whole numbers or strings"),
        ("stream_classifier().learn_one([1])", "needs targets"),
        ("stream_classifier().prequential(1 to 2000, 1 to 2000)", "at most 1024 classes"),
        ("stream_classifier().predict_interval([1])", "no intervals"),
        ('stream_regressor().learn_one([1], "a")', "must be a Number"),
        ("stream_regressor().learn_one([1], inf)", "too large"),
        ("stream_regressor().learn_one(zeros(5000), 1)", "1 to 4096"),
        ("stream_regressor().learn_one([1], 1, weight = -1)", "from 0"),
        ("stream_regressor().learn_one([1, 2], 1).predict_one([1])", "takes 2 numbers"),
        ('stream_regressor("y").learn_one({x = 1, y = 1}).predict(table({z = [1]}))', "none of"),
        ('stream_classifier("y").learn_one({x = 1, y = [1, 2]})', "must be a single"),
        ("stream_regressor().learn_one([1e31], 1)", "too large"),
        ("stream_regressor().fit([1; 2], [1, 1e31])", "at row 1, which is too large"),
        ("net = stream_regressor(); net.params = net.params", "`params` cannot be set"),
        ("n = stream_regressor(); grad(x => sum(n.predict(x)), ones(8))", "not seen any"),
        ("stream_regressor().gradient_check([1; 2], [1, 2])", "learns only through"),
        ("model_layer(stream_regressor())", "cannot be a layer"),
        ("stream_regressor().prequential([1; 2], [1, 2, 3])", "2 rows, but Y has 3"),
        ("stream_regressor().prequential([1; 2], [nan, nan])", "no row has"),
        ("stream_regressor().fit([1; 2], [1, 2], epochs = 5)", "`epochs` cannot be set"),
        ("stream_regressor().compile(replay = 8)", "`replay` cannot be set"),
        ("stream_regressor().backward([1; 2], [1, 2])", "learns only through"),
        ("mlp_regressor(1, []).learn_one([1], 1, weight = 2)", "only for stream"),
    ],
)
def test_mistakes_are_named(code, message):
    with pytest.raises(dalang.DaError, match=message):
        dalang.Engine().run(code)


def test_an_update_that_is_not_finite_is_an_error(curve):
    net = regressor().core
    broken = dalang.Model(net.with_state(weights=np.full_like(net.state.weights, 1e30)))
    with pytest.raises(dalang.DaError, match="not finite"):
        broken.fit(*curve[:2])
    with pytest.raises(dalang.DaError, match="not finite"):
        broken.learn_one(curve[0][0], 1)


def test_an_empty_model_has_no_answer_yet():
    assert classifier("y").predict_one({"x": 1}) is None
    assert regressor().predict_one([1]) == 0
    assert regressor().predict_interval([1]) == {"low": -np.inf, "high": np.inf}
