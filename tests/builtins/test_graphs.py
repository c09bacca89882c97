"""Graphs, from scripts."""

import io

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import dalang

pytestmark = pytest.mark.usefixtures("quick_compilation")

TWO_BY_TWO = """
a = input_node("a") |> connect(dense_layer(2, 8, "tanh"))
trunk = (a, input_node("b")) |> connect((concat_layer(), dense_layer(9, 8, "tanh")))
heads = {size = connect(trunk, dense_layer(8, 1)), side = connect(trunk, dense_layer(8, 2))}
net = graph(heads, seed = 1, scale = true)
net = net.compile(loss = {size = "mse", side = "cross_entropy"}, optimizer = adam(0.02))
X = {a = randn(120, 2), b = 1e9 + 100 * randn(120)}
Y = {side = map(X.a[:, 1], v => ("down", "up")[1 * (v > 0)]), size = X.b - 5e8}
x(i) := {b = X.b[i], a = X.a[i]}
y(i) := {size = Y.size[i], side = Y.side[i]}
fitted = net.fit(X, Y, epochs = 60, validation = 0.2)
"""
NODES = 'a = input_node("a"); b = input_node("b"); d = dense_layer\n'
JOINED = NODES + "net = graph((a, b) |> connect((concat_layer(), d(5, 1))))\n"


@pytest.fixture(scope="module")
def run():
    engine = dalang.Engine()
    engine.run(TWO_BY_TWO)
    return engine.run


def test_two_inputs_and_two_outputs_are_learned_and_given_back_by_name(run):
    scores = run("fitted.evaluate(X, Y)")
    assert scores["size"]["r2"] > 0.98
    assert scores["side"]["accuracy"] > 0.95
    assert run("fitted.classes") == {"size": None, "side": ["down", "up"]}
    assert run("fitted.predict(X)")["side"].shape == (120, 2)


def test_a_validation_pair_is_scored_as_evaluate_does(run):
    run("again = net.fit(X, Y, epochs = 2, validation = (X, Y))")
    assert run("again.val_history[end]") == pytest.approx(run("again.evaluate(X, Y).loss"))


def test_predict_class_and_proba_give_the_outputs_that_classify(run):
    labels, chances = run("(fitted.predict_class(X), fitted.predict_proba(X))")
    assert labels.keys() == chances.keys() == {"side"}
    assert labels["side"] == [["down", "up"][i] for i in chances["side"].argmax(axis=1)]
    assert run("fitted.predict_one(x(0), proba = true)")["side"] == pytest.approx(
        chances["side"][0], abs=1e-5
    )


def test_samples_one_at_a_time_equal_batches_of_one(run):
    run("m = fitted; for i = 0 to 119; m = m.learn_one(x(i), y(i)); end")
    assert run("equal(m, fitted.fit(X, Y, epochs = 1, batch_size = 1, shuffle = false), 1e-3)")
    sizes, sides = run("(m.predict(X).size, m.predict_class(X).side)")
    for i in range(3):
        size = pytest.approx(sizes[i, 0], abs=1e-3)
        assert run(f"m.predict_one(x({i}))") == {"size": size, "side": sides[i]}


def test_replay_serves_named_samples_on_the_short_way_as_on_the_checked_one(run):
    run("""short = fitted.compile(replay = 2); checked = short
    for i = 0 to 9
        short = short.learn_one(x(i), y(i))
        checked = checked.learn_one({a = X.a[i:i], b = X.b[i]}, y(i))
    end""")
    assert run("equal(short, checked)")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("m.learn_one({a = [1, nan], b = 1}, y(0))", "x.a has NaN"),
        ("m.predict_one({a = [1, 2], b = inf})", "x.b has Inf"),
        ("m.learn_one({a = [1, 2], c = 1}, y(0))", "it has `c`"),
        ("m.predict_one({a = [1, 2], b = 1, c = 1})", "it has `c`"),
        ("m.learn_one(x(0), {size = 1})", "it has no `side`"),
        ('m.learn_one(x(0), {size = 1, side = "left"})', "room for 2 classes"),
        ("m.predict_one([1, 2, 3])", "must be a Record"),
    ],
)
def test_a_bad_sample_is_caught_after_good_ones(run, call, message):
    with pytest.raises(dalang.DaError, match=message):
        run(f"m = fitted.learn_one(x(0), y(0)); m.predict_one(x(0)); {call}")


def test_cross_validation_scores_each_output(run):
    run("scores = net.cross_validate(X, Y, folds = 2, epochs = 60, seed = 1)")
    assert run("min(scores.size_r2)") > 0.9
    assert run("min(scores.side_accuracy)") > 0.85


def test_a_score_goes_to_the_outputs_that_it_suits(run):
    run('found = net.cross_validate(X, Y, 2, 5, scoring = ("mae", "roc_auc"), predictions = true)')
    assert run("columns(found.scores)") == ["size_mae", "side_roc_auc"]
    assert run("mae(Y.size, found.predicted.size) / mean(found.scores.size_mae)") == pytest.approx(
        1
    )
    assert run('fitted.importance(X, Y, "mae", seed = 1).column') == ["b", "a"]
    assert run('fitted.importance(X, Y, "accuracy", seed = 1).column') == ["a", "b"]


def test_a_saved_graph_goes_on_the_same(run, tmp_path):
    path = (tmp_path / "graph").as_posix()
    run(f'fitted.save_model("{path}"); loaded = load_model("{path}")')
    assert run("equal(loaded.learn_one(x(0), y(0)), fitted.learn_one(x(0), y(0)))")


def test_gradients_by_the_weights_and_by_the_inputs_are_right(run):
    assert run("gradient_check(fitted, X, Y).ok")
    assert run("gradient_check(a => fitted.predict({a = a, b = X.b[0:1]}).side, X.a[0:1]).ok")


def test_a_softmax_output_that_another_head_reads_stays_a_softmax_there(evaluate):
    random = np.random.default_rng(0)
    X, labels, y = random.normal(size=(6, 2)), np.arange(6) % 3, random.normal(size=(6, 1))
    params, grads = evaluate(
        NODES
        + """p = a |> connect((d(2, 3), activation_layer("softmax")))
        net = graph({p = p, q = connect(p, d(3, 1))}, seed = 1)
        net = net.backward(X, {p = labels, q = y}, loss = {p = "cross_entropy", q = "mse"})
        (net.params, net.grads)""",
        X=X,
        labels=labels,
        y=y,
    )
    w = torch.tensor(params[0]["w"], requires_grad=True)
    logits = torch.tensor(X) @ w
    head = logits.softmax(-1) @ torch.tensor(params[2]["w"])
    (F.cross_entropy(logits, torch.tensor(labels)) + F.mse_loss(head, torch.tensor(y))).backward()
    assert grads[0]["w"] == pytest.approx(w.grad.numpy(), abs=1e-5)


def test_a_node_that_is_used_twice_is_computed_once(evaluate):
    layers, slopes = evaluate(
        NODES
        + """kept = a |> connect(dropout_layer(0.5))
        net = graph((kept, kept) |> connect((concat_layer(), d(200, 1, init = "zeros"))), seed = 1)
        (length(net.layers), net.backward(ones(100), 1).grads[2].w)"""
    )
    assert layers == 3
    assert np.array_equal(slopes[:100], slopes[100:])
    assert set(slopes.ravel()) == {0, -4}


def test_a_new_graph_takes_one_image_for_a_flatten_layer(evaluate):
    code = """frame = a |> connect((flatten_layer(), d(12, 2)))
    net = graph((frame, b) |> connect((concat_layer(), d(5, 1))))
    net.learn_one({a = ones(3, 4), b = ones(3)}, 1).predict({a = ones(7, 3, 4), b = ones(7, 3)})"""
    assert evaluate(NODES + code).shape == (7, 1)


def test_many_inputs_and_many_layers_are_built(evaluate):
    code = """node = map(1 to 40, i => input_node("x{i}")) |> connect(concat_layer())
    for i = 1 to 3000; node = node |> connect(activation_layer("relu")); end
    length(graph(node).layers)"""
    assert evaluate(code) == 3001


def test_summary_shows_inputs_sources_and_nested_layers():
    out = io.StringIO()
    dalang.Engine(stdout=out).run(
        NODES
        + """both = (a, b) |> connect((concat_layer(), residual_layer(d(5, 5, "relu"))))
        net = graph({out = both}).backward({a = ones(2, 2), b = ones(2, 3)}, ones(2, 5))
        summary(net)"""
    )
    assert out.getvalue().splitlines() == [
        "graph of 2 layers and 30 parameters, untrained",
        "       layer          output  parameters  from",
        "       a                   2",
        "       b                   3",
        "  1    concat              5           0  a, b",
        "  2    residual            5          30  1",
        "  2.1    dense, relu       5        (30)  1",
        "  2.2    add               5         (0)  2.1, 1",
        "  outputs out = layer 2",
        "  loss mse",
    ]


@pytest.mark.parametrize(
    ("code", "message", "hint"),
    [
        ("connect((a, b), d(2, 2))", "dense_layer takes 1 node, but it is given 2", "concat_layer"),
        ("connect(a, add_layer())", "takes 2 or more nodes, but it is given 1", r"(a, b) |>"),
        ('graph(connect((a, input_node("a")), add_layer()))', "inputs named `a`", "once"),
        ("graph(a)", "has no layers", "connect"),
        ("graph({loss = connect(a, d(1, 1))})", "cannot be named `loss`", ""),
        ("net.predict(ones(2, 5))", "a Record with the fields a and b", "{a = …, b = …}"),
        ("net.predict({a = ones(2, 5)})", "it has no `b`", ""),
        ("net.predict({a = 1, B = 1})", "it has `B`", "did you mean `b`"),
        ("net.predict({a = ones(3, 4), b = ones(2)})", "X.a has 3 rows, but X.b has 2", ""),
        (
            "net.predict({a = ones(2, 5), b = ones(2, 5)})",
            "layer 2 (dense) takes 5 inputs, but layer 1 gives 10",
            "dense_layer(10, 1)",
        ),
        (
            "net.backward({a = ones(4), b = 1}, 1).predict({a = 1, b = ones(4)})",
            "trained on X.a with samples of size 4, but these have 1",
            "",
        ),
        (
            "graph(connect((connect(a, d(2, 3)), connect(b, d(2, 4))), add_layer()))",
            "layer 3 (add) takes nodes of one shape, but they have 3 and 4",
            "dense_layer(4, 3)",
        ),
        (
            "graph({u = connect(a, d(2, 3)), v = connect(a, d(3, 1))})",
            "layer 2 (dense) takes 3 inputs, but each sample of `a` has 2",
            "dense_layer(2, 1)",
        ),
        (
            "graph(connect(b, d(2, 3))).predict(ones(2, 4))",
            "layer 1 (dense) takes 2 inputs, but each sample of `b` has 4",
            "dense_layer(4, 3)",
        ),
    ],
)
def test_a_mistake_is_named(evaluate, code, message, hint):
    with pytest.raises(dalang.DaError) as caught:
        evaluate(JOINED + code)
    assert message in caught.value.message
    assert hint in (caught.value.hint or "")
