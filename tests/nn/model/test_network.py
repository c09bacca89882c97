"""The executor on graphs, and on layers that keep statistics."""

import numpy as np
import pytest

from dalang.base.errors import DalangError
from dalang.base.random import Generator
from dalang.nn.layers import Add, Dense, Dropout, Layer
from dalang.nn.model.model import build
from dalang.nn.model.network import Network, Node, chain
from dalang.nn.online import one_sample
from dalang.nn.optim.optimizers import optimizer
from dalang.nn.predict import evaluation, prediction
from dalang.nn.train.configuring import configure
from dalang.nn.train.training import Plan, fit

pytestmark = pytest.mark.usefixtures("quick_compilation")

RANDOM = np.random.default_rng(0)


class RowCounter(Layer):
    mixes_rows = True

    def init_stats(self):
        return {"rows": np.zeros(())}

    def apply(self, params, stats, mode, *inputs):
        rows = len(inputs[0]) if mode.counted is None else mode.counted.sum()
        return inputs[0], {"rows": stats["rows"] + mode.training * rows}


def test_a_graph_learns_two_outputs_from_two_inputs():
    nodes = (
        Node(Dense(2, 16, "tanh"), (0,)),
        Node(Dense(3, 16, "tanh"), (1,)),
        Node(Add(), (2, 3)),
        Node(Dense(16, 1), (4,)),
        Node(Dense(16, 2), (4,)),
    )
    model = build(
        "graph", Network(nodes, ("a", "b"), (5, 6), ("size", "side")), Generator(1), scale=True
    )
    losses = {"size": "mse", "side": "cross_entropy"}
    model = configure(model, optimizer=optimizer("adam", 0.01), loss=losses)
    X = {"a": RANDOM.normal(size=(200, 2)), "b": 100 * RANDOM.normal(size=(200, 3))}
    Y = {"size": X["b"][:, 0] + 500, "side": np.where(X["a"][:, 1] > 0, "up", "down")}
    model = fit(model, X, Y, Plan(60))
    scores = evaluation.evaluate(model, X, Y)
    assert scores["size"]["r2"] > 0.98
    assert scores["side"]["accuracy"] > 0.97

    x, y = ({name: part[0] for name, part in data.items()} for data in (X, Y))
    model = one_sample.learn_one(model, x, y)
    size = prediction.predict(model, X)["size"][0, 0]
    assert one_sample.predict_one(model, x) == {"size": pytest.approx(size), "side": y["side"]}
    with pytest.raises(DalangError, match="a Record with the fields a and b"):
        prediction.predict(model, X["a"])


def test_statistics_see_each_real_row_once_and_only_in_training():
    X = RANDOM.normal(size=(10, 2))
    model = fit(
        build("net", chain([Dense(2, 1), RowCounter()]), Generator(1)), X, X[:, 0], Plan(3, 4)
    )
    model = one_sample.learn_one(model, X[0], 1.0)
    one_sample.predict_one(model, X[0])
    assert model.state.stats[1]["rows"] == 31


def test_dropout_keeps_the_mean_and_draws_anew_for_each_layer_and_update():
    layers = [Dropout(0.5), Dropout(0.2), Dense(4000, 1, init="zeros")]
    first = configure(build("net", chain(layers), Generator(1)), lr=0.5)
    # From zero weights, one step toward a target of 1 copies the layer's input into its weights.
    second = one_sample.learn_one(first, np.ones(4000), 1.0)
    seen = second.params[2]["w"]
    assert set(np.unique(seen)) == {0, 2.5}
    assert np.mean(seen > 0) == pytest.approx(0.4, abs=0.03)
    again = one_sample.learn_one(second.with_params(first.params), np.ones(4000), 1.0).params[2][
        "w"
    ]
    assert np.mean((seen > 0) & (again > 0)) == pytest.approx(0.16, abs=0.03)
