"""Models with several outputs: weighted losses, each one's own loss, and missing targets."""

import io

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import dalang
from dalang.base.errors import DalangError
from dalang.frontends.serving.rows import layout_of

pytestmark = pytest.mark.usefixtures("quick_compilation")

SETUP = """
trunk = input_node("x") |> connect(dense_layer(2, 4, "tanh"))
heads = {size = connect(trunk, dense_layer(4, 2)), side = connect(trunk, dense_layer(4, 3))}
halved(y, out) := cross_entropy(y, out) / 2
named = {size = "mse", side = "cross_entropy"}
net = graph(heads, seed = 1).compile(loss = named, lr = 0.1, loss_weights = {size = 0.25})
X = randn(12, 2)
Y = {size = 3 * X + 1, side = map(0 to 11, i => ("a", "b", "c")[i mod 3])}
for i in [1, 4, 5, 6, 7]
    Y.size[i, :] = nan
end
Y.side[0] = none
Y.side[10] = none
y(i) := {size = Y.size[i], side = Y.side[i]}
"""
SIZED = np.isin(np.arange(12), [1, 4, 5, 6, 7], invert=True)
LABELS = torch.tensor(np.where(np.isin(np.arange(12), [0, 10]), -100, np.arange(12) % 3))


@pytest.fixture
def engine():
    engine = dalang.Engine(stdout=io.StringIO())
    engine.run(SETUP)
    return engine


class InTorch:
    def __init__(self, engine):
        params = engine.run("net.params")
        self.params = [torch.tensor(p[name], requires_grad=True) for p in params for name in "wb"]
        self.X = torch.tensor(engine["X"])

    def losses(self, rows=slice(None)):
        """Each is summed over the rows that have its target, and comes with their number."""
        w, b, w_size, b_size, w_side, b_side = self.params
        X, sized, labels = self.X[rows], SIZED[rows], LABELS[rows]
        hidden = (X @ w + b).tanh()
        size = F.mse_loss((hidden @ w_size + b_size)[sized], 3 * X[sized] + 1, reduction="sum") / 2
        side = F.cross_entropy(hidden @ w_side + b_side, labels, reduction="sum")
        return torch.stack([size, side]), torch.tensor([sized.sum(), (labels >= 0).sum()])

    def epoch(self, batch_size, weights):
        optimizer, seen = torch.optim.SGD(self.params, 0.1), []
        for start in range(0, 12, batch_size):
            optimizer.zero_grad()
            sums, counts = self.losses(slice(start, start + batch_size))
            (sums / counts.clamp(min=1) @ torch.tensor(weights).double()).backward()
            optimizer.step()
            seen.append(sums.detach().numpy())
        return np.sum(seen, axis=0) / [7, 10]

    def assert_same(self, params):
        for found, own in zip((p[name] for p in params for name in "wb"), self.params, strict=True):
            np.testing.assert_allclose(found, own.detach(), atol=2e-5)


@pytest.mark.parametrize(("loss", "share"), [('"cross_entropy"', 1.0), ("halved", 0.5)])
def test_fit_and_its_history_are_pytorchs(engine, loss, share):
    engine.run(f'net = graph(heads).compile(loss = {{size = "mse", side = {loss}}}, lr = 0.1)')
    peer, history, held_out = InTorch(engine), [], []
    for _ in range(2):
        history.append(peer.epoch(5, [0.25, share]) * [1, share])
        held_out.append(torch.div(*peer.losses()).detach().numpy() * [1, share])
    engine.run("""
        for turn = 1 to 2
            net = net.fit(X, Y, 1, 5, shuffle = false, validation = (X, Y),
                loss_weights = {size = 0.25})
        end
    """)
    peer.assert_same(engine.run("net.params"))
    for field, expected in {"output_loss_history": history, "output_val_history": held_out}.items():
        found = engine.run(f"net.{field}")
        np.testing.assert_allclose(np.c_[found["size"], found["side"]], expected, rtol=1e-4)
    np.testing.assert_allclose(engine.run("net.val_history"), np.dot(held_out, [0.25, 1]), 1e-4)
    scores = engine.run("net.evaluate(X, Y)")
    found = [scores["size"]["loss"], scores["side"]["loss"], scores["loss"]]
    np.testing.assert_allclose(found, [*held_out[1], held_out[1] @ [0.25, 1]], rtol=1e-4)
    assert scores["size"]["rmse"] == pytest.approx(held_out[1][0] ** 0.5, rel=1e-4)
    assert engine.run("net.classes.side") == ["a", "b", "c"]


@pytest.mark.parametrize(
    "code",
    [
        "for i = 0 to 11\n net = net.learn_one(X[i], y(i))\nend",
        "net = net.prequential(X, Y).model",
        "l = start_learner(net, protect = false)\nfor i = 0 to 11\n l.submit(X[i], y(i))\nend\n"
        "net = l.stop()",
    ],
)
def test_one_sample_at_a_time_is_pytorchs(engine, code):
    engine.run("net = net.fit(X, Y, epochs = 1, lr = 1e-30).compile(lr = 0.1)")  # for the labels
    (peer := InTorch(engine)).epoch(1, [0.25, 1])
    engine.run(code)
    peer.assert_same(engine.run("net.params"))


def test_a_target_is_scaled_by_the_rows_that_have_it(engine):
    engine.run("net = graph(heads, scale = true).compile(loss = named); Y.size += 1e6")
    known = engine["Y"]["size"][SIZED]
    model = engine.run("net.fit(X, Y, epochs = 1)").core
    np.testing.assert_allclose(model.outputs[0].origin, known.mean(axis=0), rtol=1e-12)
    np.testing.assert_allclose(model.state.target_scales[0].std, known.std(axis=0), rtol=1e-5)
    engine.run("l = start_learner(net)\nfor i = 1 to 40\n l.submit(X[i mod 12], y(i mod 12))\nend")
    assert engine.run("l.stop().steps") == 40  # the first of these lacks it
    assert abs(engine.run("l.predict(X).size") - 1e6).max() < 20


def test_scores_count_only_the_rows_that_have_the_target(engine):
    result = engine.run("net.prequential(X, Y)")
    errors = abs(result["predictions"]["size"] - engine["Y"]["size"])
    assert result["mae"]["size"] == pytest.approx(np.nanmean(errors))
    assert result["baseline"]["size"] < 10
    folds = engine.run('cross_validate(net, X, Y, 2, epochs = 1, scoring = ("mae", "log_loss"))')
    assert max(*folds["size_mae"], *folds["side_log_loss"]) < 10
    assert np.isnan(engine.run("net.evaluate(X[1:3], {size = none, side = Y.side[1:3]}).size.loss"))


def test_a_file_keeps_the_weights_and_the_history(engine, tmp_path):
    engine["path"] = tmp_path / "net"
    engine.run("net = net.fit(X, Y, 2, 5); net.save_model(path); back = load_model(path)")
    assert engine.run("equal(back.output_loss_history, net.output_loss_history)")
    assert engine.run("back.evaluate(X, Y).loss == net.evaluate(X, Y).loss")


@pytest.mark.parametrize(
    ("width", "loss", "classifies"),
    [
        (3, "2 * cross_entropy(y, out / 3)", True),
        (3, "binary_cross_entropy(y, out)", False),
        (3, "cross_entropy(argmax(y, axis = 1), out)", False),
        (1, "binary_cross_entropy(y > 0, out)", False),
        (3, "mse(y, out)", False),
    ],
)
def test_a_function_classifies_if_it_hands_on_its_targets(evaluate, width, loss, classifies):
    code = f"sequential(dense_layer(2, {width})).compile(loss = (y, out) => {loss})"
    assert (evaluate(code).outputs[0].classes is not None) == classifies


def test_a_served_row_may_have_null_for_a_target(engine):
    layout = layout_of(engine["net"].core, learns=True)
    row = dict.fromkeys(layout.inputs, 0) | {"side": True}
    assert {**layout.row(row | {"size": None}).y} == {"size": None, "side": True}
    with pytest.raises(DalangError, match="no `size`"):
        layout.row(row)


def test_a_binary_function_takes_probabilities_unless_the_output_classifies(engine):
    engine.run("""
        own(y, out) := binary_cross_entropy(y, out)
        plain = sequential(dense_layer(1, 1, init = "zeros")).compile(sgd(1))
        named = plain.compile(loss = "binary_cross_entropy")
    """)
    found = engine.run("plain.compile(loss = own).learn_one([0], 0.3).predict_one([0])")
    assert found == pytest.approx(0.3 - 0.5)
    assert engine.run('named.compile(loss = own).learn_one([0], "a").predict_one([0])') == "a"


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("net.compile(loss_weights = {sise = 2})", "it has `sise`"),
        ("net.compile(loss_weights = {size = 0, side = 0})", "every output 0"),
        ("mlp_regressor(1, []).compile(loss_weights = {a = 1})", "this model has one"),
        ("Y.side[4] = none; net.fit(X, Y)", "row 4 of Y has no target for any output"),
        ("Y.size[2, 1] = nan; net.fit(X, Y)", "Y.size has NaN at row 2, column 1"),
        ("net.learn_one(X[2], y(2)).learn_one(X[0], {size = none, side = none})", "no target"),
        ("mlp_regressor(2, [], 2).fit(X, Y.size)", "Y has NaN at row 1"),
    ],
)
def test_mistakes(engine, code, message):
    with pytest.raises(dalang.DaError, match=message):
        engine.run(code)
