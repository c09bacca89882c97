import copy
import gc
import inspect
import io
import pickle
import subprocess
import sys
import warnings
import weakref
from pathlib import Path

import jedi
import numpy as np
import pandas as pd
import polars as pl
import pytest

import dalang
from dalang.host import stub
from dalang.interp.binding.registry import REGISTRY

pytestmark = pytest.mark.usefixtures("quick_compilation")

X = np.random.default_rng(0).normal(size=(32, 2))
Y = X @ [1.0, 2.0]
NET = "mlp_regressor(2, [4], seed = 1)"


@pytest.fixture
def engine():
    engine = dalang.Engine(stdout=io.StringIO())
    engine["X"], engine["y"] = X, Y
    engine.run(f"net = {NET}")
    return engine


def test_methods_give_what_the_script_gets(engine):
    net = engine["net"].fit(X, Y, epochs=2, optimizer={"kind": "adam", "lr": 0.01})
    net = net.learn_one(X[0], Y[0]).learn_one([1, 2], y=5)
    engine.run("net = net.fit(X, y, epochs = 2, optimizer = adam(lr = 0.01))")
    engine.run("net = net.learn_one(X[0], y[0]).learn_one([1, 2], 5)")
    assert net == engine["net"] != engine.run(NET)
    np.testing.assert_array_equal(net.predict(X), engine.run("net.predict(X)"))
    assert net.predict_one(X[1].astype(np.float32)) == pytest.approx(net.predict(X)[1, 0], abs=1e-5)
    assert net.evaluate(X, Y) == engine.run("net.evaluate(X, y)")
    assert (net.kind, net.steps, len(net.loss_history)) == ("mlp_regressor", 4, 2)


@pytest.mark.parametrize(
    "call",
    [
        "fit(X, y, epoch = 1)",
        "fit(X, y, epochs = 0.5)",
        "predict()",
        "predict([1e300, 2])",
        "predict_class(X)",
        "learn_one([1, 2, 3], 1)",
        "learn_one([1, 2], 1e300)",
        "predict_one([1, 2], proba = 3)",
    ],
)
def test_a_method_makes_the_scripts_error_and_no_warning(engine, call):
    with pytest.raises(dalang.DaError) as in_script:
        engine.run(f"net.{call}")
    with warnings.catch_warnings(action="error"), pytest.raises(dalang.DaError) as in_python:
        eval(f"net.{call}", {"net": engine["net"], "X": X, "y": Y})
    said = [(error.value.message, error.value.hint) for error in (in_script, in_python)]
    assert said[0] == said[1]


@pytest.mark.parametrize("handle", [dalang.Model, dalang.Learner, dalang.Table])
def test_every_builtin_that_takes_one_first_is_a_method(handle):
    names = [
        builtin.name
        for builtin in REGISTRY.values()
        for first in list(builtin.accepts.values())[:1]
        if f"a {handle.__name__}" in first.description
    ]
    assert len(names) > 4
    for name in names + ["backward", "optimizer_step"] * (handle is dalang.Model):
        _, *parameters = inspect.signature(getattr(handle, name)).parameters
        assert parameters == [p.name for p in REGISTRY[name].signature.parameters[1:]]


def test_a_model_keeps_nothing_that_the_host_can_change(engine):
    data, targets = X.copy(), Y.copy()
    fresh = engine["net"].compile(replay=2)
    models = [fresh.learn_one(data[0], targets[:1]), engine["net"].fit(data, targets, epochs=2)]
    before = list(map(pickle.dumps, models))
    assert (data == X).all()
    data[:] = targets[:] = 0
    for model in models:
        model.params[0]["w"][:] = model.loss_history[:] = 0
        with pytest.raises(AttributeError):
            model.steps = 0
    assert list(map(pickle.dumps, models)) == before


def test_a_method_leaves_its_engines_random_numbers_alone(engine):
    expected = engine.run("seed(3); rand()")
    engine.run("seed(3)")
    engine["net"].fit(X, Y, epochs=2, seed=5)
    assert engine.run("rand()") == expected


def test_a_prediction_is_the_hosts_own(engine):
    net = engine["net"]
    expected = net.predict(X).copy()
    net.predict(X)[:] = 0
    np.testing.assert_array_equal(net.predict(X), expected)


@pytest.mark.parametrize("frame", [pd.DataFrame(X), pl.DataFrame(X)])
def test_a_model_that_knows_no_columns_says_how_to_use_a_frame(engine, frame):
    net = engine["net"]
    for attempt in (lambda: net.fit(frame, Y), lambda: net.predict(X=frame)):
        with pytest.raises(dalang.DaError, match=r"frame.to_numpy\(\)"):
            attempt()


def test_a_table_model_takes_a_frames_row_by_name():
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": Y})
    net = dalang.Table(frame).fit_table("y", hidden=4, epochs=2, validation=0, patience=None)
    row = frame.iloc[3]
    assert net.predict_one(row[::-1]) == net.predict_one(x=row) == net.predict_one(row.to_dict())
    assert net.evaluate(frame[["b", "a"]], frame["y"]) == net.evaluate(frame)


def test_a_field_of_one_kind_of_model_is_there_for_that_kind_alone(engine):
    pca = engine.run("pca = incremental_pca(1).fit(X); pca")
    np.testing.assert_array_equal(pca.components, engine.run("pca.components"))
    assert ("components" in dir(pca), hasattr(engine["net"], "components")) == (True, False)


def test_weights_can_be_replaced():
    net = dalang.Engine().run("sequential(dense_layer(2, 1))")
    assert net.with_params([{"w": [[2], [3]], "b": [1]}]).predict_one([1, 10]) == 33
    with pytest.raises(dalang.DaError, match=r"params\[0\].w has size 2 x 1"):
        net.with_params([{"w": [2], "b": [1]}])


def test_a_model_prints_where_its_engine_does_but_keeps_no_variable_alive():
    output = io.StringIO()
    engine = dalang.Engine(stdout=output)
    net = engine.run(f"big = ones(9); {NET}")
    big = weakref.ref(engine.interpreter.variables["big"].data)
    del engine
    gc.collect()
    net.summary()
    assert ("dense" in output.getvalue(), big()) == (True, None)


def test_a_saved_pickled_or_copied_model_goes_on_exactly(engine, tmp_path):
    net = engine["net"].learn_one(X[0], Y[0])
    net.save_model(tmp_path / "net")
    for twin in (
        dalang.load_model(tmp_path / "net"),
        pickle.loads(pickle.dumps(net)),
        copy.deepcopy(net),
    ):
        assert twin.learn_one(X[1], Y[1]) == net.learn_one(X[1], Y[1])
    with pytest.raises(dalang.DaError, match="absent"):
        dalang.load_model(tmp_path / "absent")


def test_a_model_with_a_scripts_function_loads_with_it_and_is_not_pickled(engine, tmp_path):
    net = engine.run("cube(x) := x .^ 3; sequential(dense_layer(2, 1, activation = cube))")
    net.save_model(tmp_path / "net")
    assert dalang.load_model(tmp_path / "net", {"cube": engine["cube"]}) == net
    with pytest.raises(pickle.PicklingError, match="`cube`"):
        pickle.dumps(net)
    standard = engine.run("sequential(dense_layer(2, 1, activation = sin))")
    assert pickle.loads(pickle.dumps(standard)) == standard


def test_an_error_survives_pickling_with_its_place(engine):
    with pytest.raises(dalang.DaError) as caught:
        engine.run("\nX[99]")
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_a_learner_learns_what_was_submitted_and_stops_with_its_block(engine):
    expected, row = engine["net"], np.empty(2)
    with expected.start_learner(protect=False) as learner:
        for row[:], y in zip(X, Y, strict=True):
            learner.submit(row, y)
            expected = expected.learn_one(row, y)
    assert learner.status()["learned"] == learner.snapshot().steps == len(X)
    assert learner.predict_one(X[0]) == pytest.approx(expected.predict_one(X[0]), abs=1e-4)
    engine["learner"] = copy.copy(learner)
    assert {engine["learner"]} == {learner}
    with pytest.raises(dalang.DaError, match="has been stopped"):
        learner.submit(X[0], Y[0])
    with pytest.raises(pickle.PicklingError, match="snapshot"):
        pickle.dumps(learner)


def test_a_learner_is_stopped_when_python_exits(tmp_path):
    code = f"""
import dalang
learner = dalang.Engine().run("{NET}").start_learner(checkpoint="c", protect=False)
for n in range(50):
    learner.submit([n, 1], n)
"""
    subprocess.run([sys.executable, "-c", code], check=True, cwd=tmp_path)
    assert dalang.load_model(tmp_path / "c").steps == 50


def test_a_table_reads_as_python_data():
    table = dalang.Table(pd.DataFrame({"n": [1, 2], "s": ["a", None], "z": [0, 0]})).drop("z")
    assert (table.shape, len(table), table.columns(), "s" in table) == ((2, 2), 2, ["n", "s"], True)
    assert (table["s"], list(table)[1]) == (["a", None], {"n": 2, "s": None})
    assert pickle.loads(pickle.dumps(table)) == table != table.head(1)
    with pytest.raises(dalang.DaError, match="`m`"):
        table["m"]
    with pytest.raises(TypeError, match="a column's name"):
        table[0]
    with pytest.raises(TypeError, match="cannot make a Table of a Vector"):
        dalang.Table([1, 2])


def test_a_large_tables_html_is_abridged_and_its_text_stays_text():
    frame = pd.DataFrame({f"<b>{n}": ["<script>$x$&"] * 1000 for n in range(100)})
    page = dalang.Table(frame)._repr_html_()
    assert (page.count("<tr>"), page.count("&lt;script&gt;$x$&amp;")) == (12, 200)
    assert "<b>" not in page
    assert "1000 rows and 100 columns" in page


def test_the_stub_is_current():
    for path, text in stub.stubs().items():
        assert path.read_text(encoding="utf-8") == text, "python -m dalang.host.stub"


def test_an_editor_sees_signatures_and_documentation():
    project = jedi.Project(Path(dalang.__file__).parents[1])
    code = "import dalang\ndalang.load_model('net').compile().start_learner("
    (call,) = jedi.Script(code, project=project).get_signatures()
    assert "budget_ms: float | None=None" in call.to_string()
    assert call.to_string().endswith("-> Learner")


def test_a_method_can_be_handed_to_a_script_and_a_python_function_to_a_method(engine):
    net = engine["net"].fit(X, Y, epochs=1, loss=lambda y, out: (y - out) ** 2)
    same = engine.run("net.fit(X, y, epochs = 1, loss = (y, out) => (y - out) .^ 2)")
    engine["guess"] = net.predict_one
    assert engine.run("guess(X[0])") == pytest.approx(same.predict_one(X[0]), abs=1e-6)


@pytest.mark.parametrize("part", [np.s_[:], np.s_[:, 1], np.s_[:9]])
@pytest.mark.parametrize("own_engine", [True, False])
@pytest.mark.parametrize("copy", [np.asarray, np.array, np.ndarray.tolist])
def test_probabilities_in_an_unsorted_order_are_never_read_as_sorted(part, own_engine, copy):
    maker = dalang.Engine()
    net = maker.run('mlp_classifier(1, [4], ("up", "down"), seed = 1)')
    inputs = np.linspace(-1, 1, 12)[:, None]
    chances = net.predict_proba(inputs)[part]
    engine = maker if own_engine else dalang.Engine()
    engine["p"] = copy(chances)
    engine["y"] = (["down"] * 6 + ["up"] * 6)[: len(chances)]
    with pytest.raises(dalang.DaError, match='order "up" and "down"'):
        engine.run("roc_auc(y, p)")
    engine["net"], engine["X"] = net, inputs[: len(chances)]
    told = engine.run("roc_auc(y, p, classes = net.classes)")
    assert told == pytest.approx(engine.run("roc_auc(y, net.predict_proba(X))"))
