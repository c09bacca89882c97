import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from river import checks, datasets, evaluate, metrics, preprocessing

import dalang as da
from dalang.river import AnomalyDetector, StreamClassifier, StreamRegressor

pytestmark = pytest.mark.usefixtures("quick_compilation")

SMALL = {"memory": 32, "size": "small", "seed": 1}
SITES = [(dict(sorted(x.items())), y) for x, y in datasets.Phishing().take(40)]


@pytest.mark.parametrize(
    "model", [StreamClassifier(**SMALL), StreamRegressor(**SMALL), AnomalyDetector()], ids=str
)
def test_rivers_checks(model, all_checks, monkeypatch):
    monkeypatch.setattr(datasets, "CreditCard", datasets.Shuttle)  # which needs no download
    if all_checks:
        checks.check_estimator(type(model)())
        return
    # Each new number of columns is compiled, so all three get the same few rows.
    rows = SITES if isinstance(model, StreamClassifier) else [(x, float(y)) for x, y in SITES]
    for name, check in {check.__name__: check for check in checks.yield_checks(model)}.items():
        if name not in ("check_roc_auc", "check_learn_one_constant", "check_emerging_features"):
            check(model.clone(), **({"dataset": iter(rows)} if hasattr(check, "keywords") else {}))


def test_progressive_validation_scores_what_the_model_itself_predicts():
    net, right = da.stream_classifier(**SMALL), []
    for x, y in SITES:
        right.append(net.predict_one(x) == y)
        net = net.learn_one(x, y)
    model = StreamClassifier(**SMALL)
    score = evaluate.progressive_val_score(SITES, model, metrics.Accuracy())
    assert score.get() == pytest.approx(np.mean(right[1:]))
    assert model.model == net
    assert model.predict_proba_one(x) == dict(
        zip(net.classes, net.predict_one(x, True), strict=True)
    )


def test_a_pipeline_goes_on_from_its_pickle():
    pipeline = preprocessing.StandardScaler() | StreamRegressor(**SMALL)
    rows = [(x, 5 * x["https"]) for x, _ in SITES]
    evaluate.progressive_val_score(rows, pipeline, metrics.MAE())
    twin = pickle.loads(pickle.dumps(pipeline))
    scores = [
        evaluate.progressive_val_score(rows, x, metrics.MAE()).get() for x in (pipeline, twin)
    ]
    assert scores[0] == scores[1] < 1


def test_a_label_is_any_hashable_value_and_a_row_that_is_not_learned_adds_none():
    model, (x, _) = StreamClassifier(**SMALL), SITES[0]
    assert (model.predict_one(x), model.predict_proba_one(x)) == (None, {})
    for y, weight in [(None, 1), (np.nan, 1), (pd.NA, 1), ("unweighted", 0), ((1, 2), 1)]:
        model.learn_one(x, y, weight)
    with pytest.raises(da.DaError, match="too large"):
        model.learn_one(x | {"https": np.inf}, "refused")
    assert (model.predict_one(x), model.predict_proba_one(x)) == ((1, 2), {(1, 2): 1})
    with pytest.raises(da.DaError, match="all strings or all numbers"):
        _ = model.model


def test_a_detector_gives_the_scores_of_dalangs_own():
    model, own = AnomalyDetector(), da.anomaly_detector()
    for x, _ in itertools.islice(itertools.cycle(SITES), 170):
        model.learn_one(x)
        own = own.learn_one(x)
    odd = x | {"https": 50}
    assert model.score_one(odd) == own.score_one(odd) > model.score_one(x)
