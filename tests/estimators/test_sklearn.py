import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import check_estimator, estimator_checks_generator

import dalang as da
from dalang.sklearn import (
    SKIPPED_CHECKS,
    NetClassifier,
    NetRegressor,
    TableClassifier,
    TableRegressor,
)

pytestmark = pytest.mark.usefixtures("quick_compilation")

NET = {"hidden": [], "epochs": 20, "lr": 0.1, "random_state": 0}
TABLE = {"hidden": [], "members": 1, "epochs": 60, "random_state": 0}
X = np.random.default_rng(0).normal(size=(30, 3))
Y = X @ [3.0, 0, 0] + 100
HIGH = (Y > 100).astype(int)


@pytest.mark.parametrize(
    "estimator",
    [NetClassifier(**NET), NetRegressor(**NET), TableClassifier(**TABLE), TableRegressor(**TABLE)],
    ids=lambda estimator: type(estimator).__name__,
)
def test_scikit_learns_checks(estimator, all_checks):
    if all_checks:
        check_estimator(type(estimator)(), expected_failed_checks=SKIPPED_CHECKS, on_skip=None)
        return
    # One classifier and one regressor run what all four share. The others check their own part.
    own = "classifier", "regressor", "partial_fit", "param", "attributes", "tags"
    is_shared = isinstance(estimator, TableClassifier | NetRegressor)
    for same, check in estimator_checks_generator(estimator):
        name = getattr(check.func, "func", check.func).__name__
        is_left_out = name in SKIPPED_CHECKS or name == "check_array_api_input"  # it skips itself
        if not is_left_out and (not is_shared or any(word in name for word in own)):
            check(same)


def test_a_regressor_is_the_model_that_dalang_trains_and_a_row_alone_gets_its_answer():
    fitted = NetRegressor(**NET).fit(X, Y)
    net = da.mlp_regressor(3, [], seed=0).fit(X, Y, epochs=20, lr=0.1, seed=0)
    assert fitted.model_ == net
    assert fitted.partial_fit(X, Y).model_ == net.fit(X, Y, epochs=1)
    assert_allclose(fitted.predict(X[:1]), fitted.predict(X)[:1], atol=1e-5)
    table = {"x0": X[:, 0], "x1": X[:, 1], "x2": X[:, 2], "y": Y}
    expected = da.fit_table(table, "y", hidden=[], members=1, epochs=60, seed=0)
    assert TableRegressor(**TABLE).fit(X, Y).model_ == expected


@pytest.mark.parametrize("estimator", [NetRegressor(**NET), TableRegressor(**TABLE)])
def test_rows_count_as_their_weights_say(estimator):
    odd = np.arange(30) % 2
    weights = np.where(odd, 1, 1e-6)
    found = (
        clone(estimator)
        .set_params(epochs=300, lr=0.1, validation=0, patience=None)
        .fit(X, 10.0 * odd, sample_weight=weights)
        .predict(X)
    )
    assert found.min() > 9


@pytest.mark.parametrize("labels", [("a", "A"), (True, False), (7, -2)])
def test_a_table_classifier_keeps_its_labels_and_reads_no_index(labels):
    y = np.array(labels)[HIGH]
    cells = {"y": X[:, 0], "k": ["u", None] * 15}
    frame = pd.DataFrame(cells, index=pd.Index(HIGH, name="leak"))
    fitted = TableClassifier(**TABLE, class_weight={labels[0]: 1.5}).fit(frame, y)
    fitted = pickle.loads(pickle.dumps(fitted)).partial_fit(frame, y)
    found = fitted.predict(frame)
    assert (found.dtype, np.mean(found == y) > 0.8) == (y.dtype, True)
    assert_array_equal(fitted.predict(pl.DataFrame(cells)), found)
    assert_array_equal(fitted.model_.predict_class(cells), found)


@pytest.mark.parametrize(
    ("dtype", "kind"), [("Int64", int), ("boolean", bool), ("category", int), ("float64", float)]
)
def test_a_series_of_labels_keeps_its_type(dtype, kind):
    found = NetClassifier(**NET).fit(X, pd.Series(HIGH).astype(dtype)).predict(X)
    assert (found.dtype, np.mean(found == HIGH) > 0.9) == (kind, True)


def test_what_a_model_cannot_be_trained_on_is_a_value_error():
    with pytest.raises(ValueError, match="is a classifier, so it needs NetClassifier"):
        NetRegressor(da.mlp_classifier(3, [], 2)).fit(X, HIGH)
    with pytest.raises(ValueError, match=r"above 2\^53"):
        TableClassifier(**TABLE).fit(X, HIGH + 2**60)
    with pytest.raises(ValueError, match=r"sparse matrix.* needs 8000 GB"):
        TableRegressor().fit(scipy.sparse.csr_array((10**6, 10**6)), np.zeros(10**6))


@pytest.mark.parametrize("model", [None, lambda n, k: da.mlp_regressor(n, [], k)])
def test_random_state_repeats_a_fit_and_leaves_the_threads_random_numbers_alone(model):
    da.seed(5)
    first, second = (NetRegressor(model, **NET).fit(X, Y).model_ for _ in range(2))
    assert (first, da.rand()) == (second, da.rand(seed=5))


def test_probabilities_follow_classes_whatever_the_models_order():
    y = np.array(["up", "down"])[HIGH]
    given = da.mlp_classifier(3, [], ["up", "sideways", "down"], seed=1)
    fitted = NetClassifier(given, **NET).fit(X, y)
    assert fitted.classes_.tolist() == ["down", "sideways", "up"]
    assert_array_equal(fitted.predict_proba(X), fitted.model_.predict_proba(X)[:, ::-1])
    assert clone(fitted).model is given


def test_partial_fit_takes_a_class_that_comes_late_if_it_was_announced():
    fitted = NetClassifier(lambda n, k: da.sequential(da.dense_layer(n, 1)), **NET)
    fitted.partial_fit(X, ["b"] * 30, classes=["a", "b"])
    assert (fitted.predict_proba(X) == [0, 1]).all()
    for _ in range(20):
        fitted.partial_fit(X, y := np.array(["a", "b"])[HIGH])
    assert_array_equal(fitted.predict_proba(X).argmax(1), fitted.predict(X) == "b")
    assert fitted.score(X, y) > 0.9
    with pytest.raises(ValueError, match=r"\['c'\], which are not in `classes_`"):
        fitted.partial_fit(X, ["c"] * 30)


def test_a_pipeline_of_sparse_columns_is_searched_in_another_process():
    words = np.array(["no", "yes"])[HIGH, None]
    pipeline = make_pipeline(OneHotEncoder(), NetClassifier(da.mlp_classifier(2, [], 2, seed=3)))
    grid = {"netclassifier__lr": [1e-9, 0.1]}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2, error_score="raise").fit(words, HIGH)
    assert (search.best_params_, search.best_score_) == ({"netclassifier__lr": 0.1}, 1)
