"""Each kind of model, against what the builtins give for the same rows."""

import json
import shutil

import numpy as np
import pytest

import dalang
from dalang.base import exits
from dalang.base.errors import DalangError
from dalang.frontends.serving import service as services
from dalang.frontends.serving.service import BadRows, Learning, opened
from dalang.nn.files import save_model
from dalang.nn.online.background.learner import QueueFull
from dalang.nn.predict.prediction import with_threshold

pytestmark = pytest.mark.usefixtures("quick_compilation")

ROW = {"x": [1, 2], "y": 3}


def refusal(call, rows):
    with pytest.raises(BadRows) as caught:
        call(rows)
    return caught.value


def settled(service):
    service.learner.catch_up()
    return service.status()


def test_rows_are_learned_as_by_a_learner_and_saved(saved):
    path, X = saved(), np.random.default_rng(0).normal(size=(40, 2))
    with dalang.load_model(path).start_learner() as learner:
        for x in X:
            learner.submit(x, x.sum())
    with opened(path, Learning()) as service:
        service.learn([{"x": x.tolist(), "y": x.sum().item()} for x in X])
    with opened(path, None) as service:
        (answer,) = service.predict([{"x": [1, 2], "id": 10**20}])
    assert answer == {"id": 10**20, "prediction": pytest.approx(learner.predict_one([1, 2]))}


def test_a_graph_takes_and_gives_by_name(saved, open_service):
    path = saved("version_1/graph")  # it has a mask, which a blank sample must not have all false
    row = {"words": [1, 2, 0], "real": [1, 1, 0], "series": [[1, 2], [3, 4], [0, 0]]}
    model, service = dalang.load_model(path), open_service(path, learn=True)
    (answer,), expected = service.predict([row]), model.predict_one(row)
    assert answer["prediction"]["size"] == pytest.approx(expected["size"])
    assert answer["prediction"]["tags"] == expected["tags"].tolist()
    chances = model.predict_one(row, proba=True)["tags"]
    np.testing.assert_allclose(answer["probabilities"]["tags"]["1"], chances[:, -1])
    assert "no `tags`" in refusal(service.learn, [row | {"size": 1}]).message
    assert "no `real`" in refusal(service.predict, [{"words": [1]}]).message
    service.learn([row | answer["prediction"]])
    assert settled(service)["steps"] == model.steps + 1


def test_a_table_model_takes_its_columns(saved, open_service):
    path, row = saved("version_1/table"), {"u": 1, "v": None, "c": "new", "other": [1, {}]}
    model, service = dalang.load_model(path), open_service(path, learn=True)
    (answer,), own = service.predict([row]), {"u": 1, "v": None, "c": "new"}
    assert answer["prediction"] == model.predict_one(own)
    chances = dict(zip(model.classes, model.predict_one(own, proba=True), strict=True))
    assert answer["probabilities"] == pytest.approx(chances)
    assert "`u`" in refusal(service.predict, [row | {"u": "warm"}]).message
    assert refusal(service.learn, [row | {"y": "middling"}]).reason == "label"
    assert refusal(service.learn, [row]).message == "it has no `y`"
    service.learn([row | {"y": answer["prediction"]}] * 3)
    assert settled(service)["recent_error"] == 0


def test_a_detector_that_does_not_learn_still_follows_the_series(saved, open_service):
    path, readings = saved("version_2_anomalies/detector"), [0.1, 0.2, 500, 500, 0.1]
    expected, service = dalang.load_model(path).detect(readings, learn=False), open_service(path)
    rows = [{"x": [x]} for x in readings]
    refusal(service.predict, [rows[2], {"x": [1, 2]}])  # which must move nothing
    answers = service.predict(rows[:2]) + service.predict(rows[2:])
    np.testing.assert_allclose([x["score"] for x in answers], expected["scores"], rtol=1e-3)
    first = dalang.load_model(path).steps
    alarms = [alarm["row"] - first for alarm in service.status()["alarms"]]
    assert alarms == expected["alarms"]["row"].tolist() != []


def test_a_state_moves_with_each_step(saved, open_service):
    path, steps = saved("version_2_state/steps"), [[1, 2], [0, 1], [2, 2]]
    model, expected, rows = dalang.load_model(path), [], [{"x": x} for x in steps]
    for x in steps:
        output, model = model.advance(x)
        expected.append({"prediction": pytest.approx(output, rel=1e-5)})
    assert open_service(path).predict(rows) == expected
    service = open_service(path, learn=True)
    assert "learn each step" in refusal(service.predict, rows).message
    refusal(service.learn, [rows[0], rows[1] | {"y": 1e300}])  # which must move nothing
    service.learn(rows[:2])
    assert service.predict(rows[2:]) == expected[2:]


def test_a_series_model_takes_readings_and_gives_forecasts(saved, open_service):
    path = saved("version_2_series/series")
    model, service = dalang.load_model(path), open_service(path, learn=True)
    shop, days = 999, [str(day) for day in np.datetime64("2030-01-01") + np.arange(40)]
    readings = [{"shop": shop, "day": day, "offer": 0, "y": 5 + n} for n, day in enumerate(days)]
    assert "no readings" in refusal(service.predict, [{"shop": shop}]).message
    assert refusal(service.learn, [*readings[:2], readings[0]]).rows == [2]
    service.learn(readings[:2])
    future = [{"day": day, "offer": 0} for day in days]
    (answer,) = service.predict([{"shop": shop, "future": future}])
    after = model.forget().learn_one(readings[0]).learn_one(readings[1])
    table = dalang.Engine().run("table")({"shop": [shop] * 40, "day": days, "offer": [0] * 40})
    expected = after.forecast(table)
    assert answer["day"] == list(expected["day"])
    np.testing.assert_allclose(answer["high"], expected["high"], rtol=1e-5)
    assert "reading of `y`" in refusal(service.predict, [readings[2]]).message


@pytest.mark.parametrize(
    ("what", "cause"),
    [
        ("stream_regressor()", "learned nothing"),
        ("mlp_classifier(2, [4], 2)", "learned nothing"),
        ("anomaly_detector()", "too few rows"),
        ("version_1/functions", "holds no code"),
    ],
)
def test_a_model_that_cannot_answer_says_so_at_the_start(saved, open_service, what, cause):
    with pytest.raises(DalangError, match=cause):
        open_service(saved(what))


def test_a_refused_list_leaves_no_trace(saved, open_service):
    service = open_service(saved("mlp_classifier(2, [4], 2, seed = 1)"), learn=True)
    rows = [ROW | {"y": "a"}, {"x": [1, None], "y": "b"}, ROW | {"y": "c"}, {"x": [1], "y": "a"}]
    refused = refusal(service.learn, rows)
    assert (refused.rows, refused.reason) == ([1, 3], "not_finite")
    service.learn([ROW | {"y": "d"}, ROW | {"y": "e"}])
    status = settled(service)
    assert service.model.outputs[0].classes == ("d", "e")
    assert [status[name] for name in ("submitted", "learned", "rejected")] == [4, 2, 2]
    assert status["rejections"]["malformed"] == status["rejections"]["not_finite"] == 1


def test_no_row_stops_the_learning(saved, open_service):
    odd = [None, True, "a", np.inf, np.nan, 10**30, [], [[]], {}, [None], [1, "a"], [[1], [1, 2]]]
    service = open_service(saved(), learn=True)
    for row in odd + [ROW | {name: x} for name in ("x", "y", "id") for x in odd]:
        for call in (service.predict, service.learn):
            try:
                json.dumps(call([row]), allow_nan=False)
            except BadRows as refused:
                assert refused.message
    status = settled(service)
    assert status["learned"] + status["rejected"] == 4 * len(odd)
    assert 0 < status["learned"] < len(odd)


def test_a_size_that_replay_cannot_take_is_refused_at_the_door():
    from dalang.nn.online.background.intake import Intake

    model = dalang.Engine().run("rnn_regressor(1, 2).compile(replay = 2)")
    intake = Intake(model.core, protect=True)
    intake.read(np.ones((3, 1)), 1.0)
    with pytest.raises(DalangError, match="replay needs samples of one size"):
        intake.read(np.ones((4, 1)), 1.0)


def test_a_late_label_serves_once(saved, open_service):
    service = open_service(saved(), learn=True, pending=2)
    service.predict([{"x": [1, 2], "id": key} for key in (1, 2, "2")])
    assert refusal(service.learn, [{"id": 1, "y": 3}]).reason == "unknown_id"
    assert refusal(service.learn, [{"id": 2, "y": 3}] * 2).rows == [1]
    assert refusal(service.learn, [{"id": 2, "y": np.inf}]).reason == "not_finite"
    service.learn([{"id": 2.0, "y": 3}, {"id": "2", **ROW}])
    status = settled(service)
    assert [status[name] for name in ("learned", "pending", "forgotten")] == [2, 0, 1]


def test_a_late_label_with_a_remark_is_not_taken_for_a_row(saved, open_service):
    service = open_service(saved("stream_regressor(seed = 1)"), learn=True)
    service.predict([{"id": 1, "load": 2, "time": 5}])
    assert "`load`" in refusal(service.learn, [{"id": 1, "time": 6, "y": 3}]).message
    assert (service.status()["pending"], service.status()["queued"]) == (1, 0)


def test_a_long_whole_number_is_a_number_where_the_model_takes_one(saved, open_service):
    for what, row in [
        ("mlp_regressor(2, [4], seed = 1)", '{"x": [%s, 1]}'),
        ("version_1/table", '{"u": %s, "v": 1, "c": "red"}'),
    ]:
        rows = [json.loads(row % number) for number in (10**17, 1e17)]
        whole, fractional = open_service(saved(what)).predict(rows)
        assert whole == fractional


def test_a_classifier_keeps_its_threshold(saved, open_service):
    path = saved(
        'mlp_classifier(2, [4], 2, seed = 1).learn_one([0, 1], "a").learn_one([1, 0], "b")'
    )
    for threshold, label in [(1e-6, "b"), (1 - 1e-6, "a")]:
        save_model(with_threshold(dalang.load_model(path).core, threshold), path)
        assert open_service(path).predict([{"x": [0.5, 0.5]}])[0]["prediction"] == label


def test_what_waits_is_bounded_in_bytes_too(saved, open_service, monkeypatch):
    monkeypatch.setattr(services, "MOST_BYTES", 100_000)
    service = open_service(saved(), learn=True)
    service.predict([{"x": [1, 2], "id": f"{number:10000}"} for number in range(50)])
    assert service.status()["pending"] == 9
    service.learner.pause()
    service.learn([ROW] * 1000)
    with pytest.raises(QueueFull):
        service.learn([ROW])
    service.learner.resume()
    assert settled(service)["learned"] == 1000
    service.learn([ROW])


def test_one_command_at_a_time_learns_into_a_file(saved, open_service, tmp_path):
    (link := tmp_path / "link").symlink_to(path := saved())
    with opened(path, Learning()):
        with pytest.raises(DalangError, match="another `da serve`"):
            open_service(link, learn=True)
        open_service(path)
    open_service(link, learn=True)


def test_a_model_that_is_put_in_place_meanwhile_stays(saved, capsys):
    path, other = saved(), saved("mlp_regressor(3, [2])", "other")
    with opened(path, Learning()) as service:
        service.learn([ROW])
        shutil.copy(other, path)
    (failure,) = exits.finish()
    assert "has been replaced" in failure.message and "warning" in capsys.readouterr().err
    assert path.read_bytes() == other.read_bytes()
    assert dalang.load_model(path.with_name("model.learned.safetensors")).steps == 1
