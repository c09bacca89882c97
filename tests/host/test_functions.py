"""The builtins as functions of the package."""

import inspect
import pickle
import pkgutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jedi
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

import dalang as da
from dalang.interp.binding.registry import REGISTRY

pytestmark = pytest.mark.usefixtures("quick_compilation")

X = np.random.default_rng(0).normal(size=(32, 2))
HIGH = X[:, 0] > 0
COLUMNS = {"a": X[:, 0], "b": ["u", "v"] * 16, "y": 7 * HIGH - 3}


def test_every_builtin_is_a_function_with_its_parameters_and_hides_no_module():
    modules = {module.name for module in pkgutil.iter_modules(da.__path__)}
    for name, builtin in REGISTRY.items():
        function = getattr(da, "assert_" if name == "assert" else name)
        assert function.__name__ in set(dir(da)) - modules
        assert [*inspect.signature(function).parameters] == [*builtin.accepts]
        assert function.__doc__.split()[:3] == builtin.entry.docstring.split()[:3]
    assert pickle.loads(pickle.dumps(da.fit_table)) is da.fit_table
    assert not hasattr(da, "fit_tabel")


def test_an_editor_sees_a_functions_types():
    project = jedi.Project(Path(da.__file__).parents[1])
    (call,) = jedi.Script("import dalang\ndalang.fit_table(", project=project).get_signatures()
    assert "target: str" in call.to_string()
    assert "class_weight: Literal['balanced'] | Mapping[Any, float]" in call.to_string()
    assert call.to_string().endswith("-> Model")


def test_functions_give_what_the_same_script_gives():
    da.seed(4)
    left, right = da.input_node("a"), da.input_node("b")
    joined = da.connect([left, right], [da.concat_layer(), da.dense_layer(4, 1, da.sin)])
    net = da.compile(da.graph(joined), da.adam(da.step_decay(0.1, 5, 0.5)))
    expected = da.Engine().run("""
        seed(4)
        (left, right) = (input_node("a"), input_node("b"))
        joined = connect((left, right), (concat_layer(), dense_layer(4, 1, sin)))
        (graph(joined).compile(adam(step_decay(0.1, 5, 0.5))), rand())
    """)
    assert [net, da.rand()] == expected
    assert pickle.loads(pickle.dumps(net)).optimizer == expected[0].optimizer
    assert da.grad(lambda x: da.sum(da.tanh(x)), [0, 1]) == pytest.approx(1 - np.tanh([0, 1]) ** 2)
    with pytest.raises(da.DaError, match="`in_dim` of `mlp_regressor` must be a whole number"):
        da.mlp_regressor(0.5, [])
    with pytest.raises(da.DaError, match="epoch"):
        da.fit(net, X, X, epoch=1)


def test_a_threads_random_numbers_are_its_own():
    expected = da.rand(2, seed=1)
    da.seed(1)
    first = da.rand()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(da.seed, 2).result()
    assert [first, da.rand()] == expected.tolist()


def test_a_seed_repeats_methods_too_and_a_calls_own_seed_reaches_no_other_call():
    rows = da.Table({"a": range(40)})
    da.seed(1)
    expected = da.train_test_split(rows, range(40))["X_test"], da.rand()
    da.seed(1)
    da.rand(seed=2), da.mlp_regressor(2, [], 1, 0, 2), rows.train_test_split(range(40), seed=2)
    assert (rows.train_test_split(range(40))["X_test"], da.rand()) == expected


def test_a_calls_seed_holds_for_the_functions_that_it_calls():
    built = []

    def build(_):
        built.append(da.rand())
        raise ValueError

    for _ in range(2):
        with pytest.raises(da.DaError, match="ValueError"):
            da.tune(build, {"lr": [0.1, 1]}, X, X, seed=1)
    assert built[0] == built[1]


def test_a_function_keeps_no_array_that_the_caller_can_change():
    given = np.zeros(2)
    made = da.table({"a": given}), da.head({"a": given}), da.Table({"a": given})
    same = da.reshape(given, 2)
    given[:] = 1
    assert not np.any([same, *(table["a"] for table in made)])


def test_a_function_is_no_way_out_of_an_engine_without_files(tmp_path):
    engine = da.Engine(files=False)
    engine["write"], engine["path"] = da.write_text, tmp_path / "x"
    with pytest.raises(da.DaError, match="may not read or write"):
        engine.run('write("a", path)')


@pytest.mark.parametrize("labels", [(-3, 4), (False, True), ("a", "b")])
def test_labels_come_back_in_their_own_type(labels):
    y, kind = np.array(labels)[HIGH.astype(int)], type(labels[0])
    net = da.fit(da.mlp_classifier(2, [], 2, seed=1), X, y, epochs=30, lr=0.3)
    net = pickle.loads(pickle.dumps(net))
    with net.start_learner() as learner:
        one = [da.predict_one(net, X[0]), net.predict_one(x=X[0]), learner.predict_one(X[0])]
    many = [da.predict_class(model=net, X=X), net.classes, net.prequential(X, y)["predictions"]]
    found = [*one, net.evaluate(X, y)["positive"], *(np.asarray(x).tolist()[0] for x in many)]
    assert {*map(type, found)} == {kind}
    assert (one, np.mean(many[0] == y) > 0.9) == ([y[0]] * 3, True)
    by_name = da.predict_one(model=net, x=X[0], proba=True)
    for chances in (net.predict_one(X[0], True), net.predict_one(X[0], proba=True), by_name):
        assert chances == pytest.approx(net.predict_proba(X)[0], abs=1e-5)


def test_only_the_outputs_that_classify_give_ints():
    x = da.input_node("x")
    ends = {"model": da.dense_layer(2, 1), "positive": da.dense_layer(2, 2)}
    net = da.graph({name: da.connect(x, layer) for name, layer in ends.items()}, seed=1)
    net = net.compile(loss={"model": "mse", "positive": "cross_entropy"})
    net = net.learn_one(X[0], {"model": 1, "positive": 3})
    assert [*map(type, net.predict_one(X[0]).values())] == [float, int]
    scores = net.evaluate(X, {"model": X[:, 0], "positive": 3 + HIGH})
    assert type(scores["positive"]["positive"]) is int


def test_a_label_that_no_int_holds_stays_a_float():
    net = da.mlp_classifier(2, [], [0, 1e30], seed=1)
    assert (net.classes.tolist(), net.predict_class(X).dtype) == ([0, 1e30], float)


def test_a_table_may_be_a_frame_a_dict_of_columns_or_a_list_of_rows():
    frame = pd.DataFrame(COLUMNS)
    forms = [frame, pl.DataFrame(COLUMNS), COLUMNS, frame.to_dict("records")]
    nets = [da.fit_table(form, "y", hidden=[], members=1, epochs=2, seed=1) for form in forms]
    assert all(net == nets[0] for net in nets)
    expected = nets[0].predict_class(da.Table(frame))
    assert expected.dtype == np.int64
    for form in forms:
        assert_array_equal(da.predict_class(nets[0], form), expected)
        assert da.merge(form, {"b": ["u"], "c": [1]}, "b").shape[1] == 4
        assert da.counts(form, "b")["count"].tolist() == [16, 16]
    assert nets[0].predict_class({"a": X[0, 0], "b": "u"}) == expected[0]


def test_a_bin_or_a_period_is_the_same_text_in_a_row_as_in_its_frame():
    frame = pd.DataFrame({"bin": pd.cut([1], [0, 2]), "month": [pd.Period("2024-03")]})
    expected = [{"bin": "(0, 2]", "month": "2024-03"}]
    assert [*da.head(frame)] == [*da.head(frame.to_dict("records"))] == expected


@pytest.mark.parametrize("kind", ["csr_matrix", "csc_array", "coo_array", "dok_matrix"])
def test_a_sparse_matrix_is_the_array_that_it_stands_for(kind):
    dense = np.where(X > 0, X, 0)
    sparse, net = getattr(scipy.sparse, kind)(dense), da.mlp_regressor(2, [], seed=1)
    assert net.fit(sparse, X[:, 0], epochs=1) == net.fit(dense, X[:, 0], epochs=1)
    assert net.learn_one(sparse.tocsr()[[0]], 1) == net.learn_one(dense[0], 1)


def test_a_sparse_matrix_that_is_too_large_to_write_out_is_refused():
    with pytest.raises(da.DaError, match=r"sparse matrix.* needs 8000 GB"):
        da.sum(scipy.sparse.coo_array((10**6, 10**6)))
