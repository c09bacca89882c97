"""Detectors as users call them. All have 1 or up to 4 channels, since each size is compiled."""

import stat
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dalang

RARE = "anomaly_detector(false_alarms = 0.0001)"


def run(code, **variables):
    engine = dalang.Engine()
    for name, value in variables.items():
        engine[name] = value
    return engine.run(code)


def watched(X, detector=RARE):
    """The scores, and the alarms' rows and channels."""
    code = f"r = {detector}.detect(X); (r.scores, r.alarms.row, r.alarms.channels)"
    scores, rows, channels = run(code, X=X)
    return scores, list(rows), list(channels)


def noise(*shape):
    return np.random.default_rng(3).normal(size=shape)


@pytest.fixture
def plant():
    """`a` and `b` go together, until `b` slips by a fifth of its spread."""
    z = noise(2600, 3)
    frame = pd.DataFrame({"a": z[:, 0], "b": 230 + 1000 * z[:, 0] + 20 * z[:, 1], "c": z[:, 2]})
    frame.loc[2000:2099, "b"] += 200
    frame.loc[2400, "c"] = 12
    return frame


@pytest.mark.parametrize("rate", [0.01, 0.001])
@pytest.mark.parametrize("shape", [lambda z: z, lambda z: np.exp(z), lambda z: np.round(z)])
def test_false_alarms_come_at_the_rate_asked(rate, shape):
    rows = watched(shape(noise(20_000)), f"anomaly_detector({rate})")[1]
    assert 0.5 < len(rows) / (20_000 * rate) < 2


def test_each_fault_has_one_alarm_that_names_its_channels(plant):
    _, rows, channels = watched(plant.assign(time="2026-01-01 10:00"))
    assert rows == pytest.approx([2000, 2400], abs=5)
    assert [set(each.split(", ")) for each in channels] == [{"a", "b"}, {"c"}]


@pytest.mark.parametrize(
    "fault", [lambda x: x + 4, lambda x: x + 1e6, lambda x: 4 * x, lambda x: 0 * x]
)
def test_a_fault_does_not_become_normal_or_linger_or_hide_the_next(fault):
    x = noise(4500)
    for start in (2000, 3500):
        x[start : start + 500] = fault(x[start : start + 500])
    scores, rows, _ = watched(x)
    assert rows == pytest.approx([2015, 3515], abs=20)
    assert np.median(scores[2400:2500]) > 4 and scores[2540:2700].max() < 3


def test_a_lasting_change_is_the_new_normal():
    x = noise(4000) + 1e6 * (np.arange(4000) >= 1500)
    x[3500] += 10
    scores, rows, _ = watched(x, "anomaly_detector(0.0001, patience = 200)")
    assert rows == [1500, 3500] and scores[1500:1700].min() > 4 > scores[1750:3400].max()


@pytest.mark.parametrize("shift", [5, 30, 1e6])
def test_healthy_rows_are_soon_normal_after_a_fault_that_outlasted_the_patience(shift):
    x = noise(5000)
    x[1500:3000] += shift
    x[4500:] -= 10
    scores = watched(x)[0]
    assert np.median(scores[3130:3400]) < 2 and scores[4550:].min() > 4


def test_scores_depend_on_neither_units_nor_later_rows_nor_the_rate():
    scores = watched(x := noise(1500))[0]
    for same in (x + 1e9, x * 1e-15, x * -1e20):
        assert np.median(abs(watched(same)[0] - scores)) < 0.02
    np.testing.assert_array_equal(watched(x[:700], "anomaly_detector(0.01)")[0], scores[:700])


def test_a_first_glitch_and_gaps_neither_alarm_nor_blind():
    x = np.sin(np.arange(4000) / 8) + 0.01 * noise(4000)
    x[0], x[2000:2100], x[2500], x[3000] = 1e9, np.nan, np.nan, x[3000] + 0.3
    assert [row for row in watched(x)[1] if row >= 2000] == [3000]


def test_a_constant_channel_alarms_only_when_it_moves():
    assert watched(np.where(np.arange(1000) == 800, 5.1, 5), "anomaly_detector(0.01)")[1] == [800]


def test_without_learning_a_fault_stays_one_for_ever():
    code = "anomaly_detector(patience = 64).fit(x[0:999]).detect(x + 5, learn = false).scores"
    assert run(code, x=noise(3000))[50:].min() > 4


def test_a_loop_pieces_a_file_and_a_learner_all_agree_with_detect(plant, tmp_path):
    plant.loc[::7, "c"], plant.loc[:99, "a"] = np.nan, np.nan
    scores, rows, channels = watched(plant)
    looped, served, told, alarms = run(
        f"""
        save_model({RARE}.detect(X[0:1989]).model, path)
        detector = load_model(path); learner = start_learner(detector)
        looped = []; served = []; told = []
        for t = 1990 to 2409
            verdict = detector.score_one(X[t], details = true)
            looped = append(looped, verdict.score); served = append(served, learner.score_one(X[t]))
            if verdict.alarm; told = append(told, t); end
            detector = detector.learn_one(X[t]); learner.submit(X[t])
        end
        learner.stop()
        (looped, served, told, learner.status().alarms)
        """,
        X=plant,
        path=tmp_path / "detector.safetensors",
    )
    np.testing.assert_allclose([looped, served], [scores[1990:2410]] * 2, atol=0.01)
    assert list(told) == [alarm["row"] for alarm in alarms] == rows[-2:]
    assert list(alarms[-1]["channels"]) == channels[-1:] == ["c"]


def test_a_file_is_private_until_the_readings_are_forgotten(plant, tmp_path):
    paths = {name: tmp_path / f"{name}.safetensors" for name in ("own", "shared")}
    rows = run(
        f"""
        detector = {RARE}.fit(X[0:1799])
        save_model(detector, own); save_model(forget(detector), shared)
        load_model(shared).detect(X[1800:]).alarms.row
        """,
        X=plant,
        **paths,
    )
    assert rows == pytest.approx([200, 600], abs=5)
    (tmp_path / "plain").touch()
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (*paths.values(), tmp_path / "plain")]
    assert modes[0] == 0o600 and modes[1] == modes[2]
    first = plant.b[0].tobytes()
    assert first in paths["own"].read_bytes() and first not in paths["shared"].read_bytes()


def test_the_example_finds_its_three_faults(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    engine = dalang.Engine()
    engine.run_file(Path(__file__).parents[2] / "examples" / "watch_pump.da")
    assert engine.run("found.alarms.row") == pytest.approx([1515, 2215, 3215], abs=17)
    assert (tmp_path / "pump.png").exists()


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("d.detect([1, inf])", "Inf at row 1"),
        ('d.detect(table({a = ("x", "y")}))', "no number to watch"),
        ("d.detect(zeros(2, 300))", "at most 256 channels"),
        ("d.fit([1, 2]).detect([1, 2; 3, 4])", "takes 1 number a sample"),
        ("d.fit(table({a = [1, 2]})).score_one({b = 1})", "none of the model's columns"),
        ("d.fit(randn(159)).detect([1, 99], learn = false)", "too few rows to score"),
        ("d.learn_one(1, true)", "no labels"),
        ("d.fit([1, 2], lr = 0.1)", "`lr` cannot be set"),
        ("d.predict([1, 2])", "with a detector"),
        ("d.prequential([1, 2], [1, 2])", "with a detector"),
        ('d.export_onnx("never.onnx")', "with a detector"),
        ("stream_regressor().detect([1, 2])", "not a detector"),
        ("anomaly_detector(0.5)", "from 1e-9 to 0.01"),
        ("plot_anomalies([1, 2, 3], d.detect([1, 2]))", "3 rows, but there are 2 scores"),
    ],
)
def test_bad_input_is_refused(code, message):
    with pytest.raises(dalang.DaError, match=message):
        run(f"d = anomaly_detector(); {code}")
