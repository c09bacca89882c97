"""A Model's pure function, and the gradient of its output by its input."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dalang as da

pytestmark = pytest.mark.usefixtures("quick_compilation")

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(50, 3, size=(32, 2))
Y = X @ [1.0, -2.0]
ROWS = {"a": X[:, 0], "kind": ["u", "v"] * 16, "b": X[:, 1], "y": Y}


@pytest.fixture
def jax():
    return pytest.importorskip("jax")  # only once Dalang has tuned it


def slope(predict, x, step=0.02):
    return (predict(x + step) - predict(x - step)).item() / (2 * step)


def scaled():
    layers = [da.dense_layer(2, 4, "tanh"), da.batch_norm_layer(4), da.dense_layer(4, 1)]
    return da.sequential(layers, seed=1, scale=True).fit(X, Y, epochs=2)


def test_forward_is_predict_under_jit_vmap_and_grad(jax):
    forward, params = (net := scaled()).to_jax()
    assert_allclose(jax.jit(forward)(params, X), net.predict(X), atol=1e-3)
    assert_allclose(jax.vmap(forward, (None, 0))(params, X)[:, 0], net.predict(X), atol=1e-3)
    by_params, by_x = jax.grad(lambda *both: forward(*both).sum(), (0, 1))(params, X[0])
    assert by_x[0] == pytest.approx(slope(lambda a: net.predict([a, X[0, 1]]), X[0, 0]), abs=1e-2)
    assert not any(np.any(leaf) for leaf in jax.tree.leaves(by_params["fixed"]))

    def with_bias(bias):
        first, *others = params["layers"]
        return net.with_params([first | {"b": first["b"] + bias}, *others]).predict(X[0])

    assert by_params["layers"][0]["b"].sum() == pytest.approx(slope(with_bias, 0), rel=1e-2)


def test_one_trace_serves_every_snapshot_and_its_params_are_copies(jax):
    forward, _ = (net := scaled()).to_jax()
    traces = []
    compiled = jax.jit(lambda params: traces.append(0) or forward(params, X))
    for shift in (0, 30, -70):  # which moves the scaling too
        again, params = (net := net.fit(X + shift, Y + shift, epochs=2)).to_jax()
        assert_allclose(compiled(params), expected := net.predict(X), atol=1e-3)
        for leaf in jax.tree.leaves(params):
            leaf[...] = 0
        assert (again is forward, (net.predict(X[:5]) - expected[:5]).max() < 1e-3) == (True, True)
    assert len(traces) == 1


def test_probabilities_and_named_inputs():
    ids, size = da.input_node("ids"), da.input_node("size")
    words = da.connect(ids, [da.embedding_layer(5, 2), da.flatten_layer()])
    out = da.connect([words, size], [da.concat_layer(), da.dense_layer(8, 3, "softmax")])
    net = da.graph(out, seed=1).compile(loss="cross_entropy")
    given = {"ids": [[0, 4, 2]], "size": [[0.5, -1]]}
    forward, params = net.to_jax(proba=True)
    assert_allclose(forward(params, given), net.predict_proba(given), atol=1e-6)
    with pytest.raises(da.DaError, match="has no `size`"):
        forward(params, {"ids": given["ids"]})


def test_a_script_has_the_gradient_of_a_stream_model_by_a_column():
    engine, net = da.Engine(), da.stream_regressor("y", seed=1, memory=32, size="small")
    for row in da.Table(ROWS):
        engine["net"] = net = net.learn_one(row)
    expected = slope(lambda a: np.array(net.predict_one({"a": a, "kind": "v"})), 50.3, 0.005)
    found = engine.run('grad(a => sum(net.predict({a = a, kind = "v", b = none})), 50.3)')
    assert (found, abs(expected) > 0.1) == (pytest.approx(expected, abs=5e-3), True)


def test_a_table_model_has_a_gradient_by_each_column_of_numbers(jax):
    net = da.fit_table(ROWS, "y", hidden=[], members=1, epochs=100, seed=1)
    row = {"a": 50.3, "kind": "v", "b": None, "unread": np.ones(5)}
    forward, params = net.to_jax()
    expected = slope(lambda a: net.predict({"a": a, "kind": "v", "b": None}), 50.3, 0.005)
    found = jax.jit(jax.grad(lambda a: forward(params, row | {"a": a}).sum()))(50.3)
    assert (found, abs(expected) > 0.1) == (pytest.approx(expected, abs=5e-3), True)
    with pytest.raises(da.DaError, match="`kind` cannot be traced"):
        forward(params, row | {"kind": np.ones(2)})
    with pytest.raises(da.DaError, match="differ in length"):
        forward(params, row | {"a": np.ones(2), "b": np.ones(3)})
    with pytest.raises(da.DaError, match="by name"):
        forward(params, X)


def test_a_detector_has_no_pure_function():
    with pytest.raises(da.DaError, match="detector"):
        da.anomaly_detector().to_jax()
