"""Building models, and Models as a script's values."""

import numpy as np
import pytest

from dalang import DaError

pytestmark = pytest.mark.usefixtures("quick_compilation")

XOR = "X = [0, 0; 0, 1; 1, 0; 1, 1]; y = [0, 1, 1, 0]\n"


def test_a_seed_gives_the_known_losses(evaluate):
    first, last, predicted = evaluate(f"""{XOR}
        net = sequential((dense_layer(2, 8, activation = "relu"), dense_layer(8, 1)), seed = 42)
        net = net.fit(X, y, epochs = 2000, lr = 0.5)
        (net.loss_history[0], net.loss_history[end], net.predict(X))""")
    assert (round(first, 4), round(last, 6)) == (0.9916, 0)
    np.testing.assert_allclose(predicted, [[0], [1], [1], [0]], atol=1e-5)
    history = evaluate(f"""{XOR}
        net = mlp_classifier(2, [8], 2, seed = 3, scale = false)
        net.fit(X, y, epochs = 60, optimizer = sgd(0.1)).loss_history""")
    assert history[[0, -1]].round(4).tolist() == [0.7699, 0.6288]


def test_setting_weights_changes_only_that_variable_and_biases_go_by_column(evaluate):
    changed, original = evaluate("""
        a = sequential(dense_layer(2, 2, init = "zeros"))
        b = a
        b.params[0].w = [1, 2; 3, 4]
        b.params[0].b[1] = 100
        (b.predict(eye(2)), a.predict(eye(2)))""")
    assert changed.tolist() == [[1, 102], [3, 104]]
    assert not original.any()


def test_layers_and_optimizers_are_records_that_can_be_edited_and_reused(evaluate):
    assert evaluate("""
        layer = dense_layer(2, 3, activation = relu)
        layer.out_dim = 5
        net = sequential([layer, dropout_layer(0.5)], seed = 1)
        rule = adam(step_decay(0.1, 2, 0.5))
        rule.lr.every = 7
        (net.kind, shape(net.params[0].w)[1], net.layers[0].activation, length(net.params[1]),
         equal(net, sequential(net.layers, seed = 1)), equal(net, sequential(net.layers, seed = 2)),
         net.compile(optimizer = rule).optimizer.lr.every)
    """) == ["sequential", 5, "relu", 0, True, False, 7]


def test_an_activation_keeps_the_values_that_it_was_built_with(evaluate):
    assert evaluate("""
        gain = 2
        f(x) := gain * x
        build() := sequential(dense_layer(1, 1, activation = f), seed = 1)
        a = build()
        before = a.predict_one([1])
        gain = 6
        (build().predict_one([1]) / before, a.predict([1])[0, 0] / before)
    """) == pytest.approx([3, 1])


def test_a_prediction_can_be_differentiated(evaluate):
    slope, rise = evaluate("""
        X = 50 * randn(40, 2, seed = 1) + 7
        net = mlp_regressor(2, [], seed = 1).fit(X, 9 * X[:, 0], epochs = 3)
        out = net.predict([0, 0; 1, 0; 0, 1])
        (grad(x => net.predict(x)[0, 0], [3, 4]), out[1:, 0] - out[0, 0])""")
    np.testing.assert_allclose(slope, rise, rtol=1e-3)


@pytest.mark.parametrize(
    ("code", "message", "hint"),
    [
        (
            "sequential((dense_layer(2, 8), dense_layer(16, 1)))",
            "layer 2 (dense) takes 16 inputs, but layer 1 gives 8",
            "write dense_layer(8, 1)",
        ),
        ("sequential(())", "must be a layer or a List of layers", None),
        ("sequential(dense_layer)", "must be a layer", "call it"),
        ("l = dense_layer(1, 1); l.in_dim = -1; sequential(l)", "`in_dim` of `dense_layer`", None),
        ('dense_layer(1, 1, activation = "rellu")', "`activation`", "`relu`"),
        ("sequential(dense_layer(1e6, 1e6))", "GB of memory", None),
        ("mlp_classifier(2, [3], 1)", "at least 2 classes", None),
        ('mlp_classifier(2, [3], ["a", "a"])', "twice", "unique"),
        ("n = mlp_regressor(2, []); n.params[0].w = [1, 2]", "params[0].w has size 2 x 1", None),
        ("n = mlp_regressor(2, []); n.params[0].b = [nan]", "finite", None),
        ("n = mlp_regressor(1, []); grad(x => n.predict_one(x), [1])", "traced function", None),
        ("n = mlp_regressor(1, []); grad(x => n.learn_one([1], x).steps, 1)", "traced fun", None),
        ("n = mlp_regressor(2, []); n.steps = 1", "only its `params`", None),
        ('mlp_regressor(2, []).compile(optimizer = "adam")', "an optimizer", "write adam("),
        (
            "sequential(dense_layer(1, 2, activation = x => sum(x))).predict([1])",
            "must keep the shape",
            None,
        ),
    ],
)
def test_errors(evaluate, code, message, hint):
    with pytest.raises(DaError) as caught:
        evaluate(code)
    assert message in caught.value.message
    assert hint is None or hint in caught.value.hint


def test_rows_shaped_like_earlier_ones_are_predicted_and_checked_as_those_were(evaluate):
    start = """X = 1e9 + randn(9, 3, seed = 1)
        net = mlp_regressor(3, [4], seed = 1).fit(X, X[:, 0], 2)\n"""
    first, again, other, together = evaluate(
        start + "(net.predict(X[0]), net.predict(X[0]), net.predict(X[1]), net.predict(X))"
    )
    np.testing.assert_array_equal(again, first, strict=True)
    np.testing.assert_allclose(other - 1e9, together[1:2] - 1e9, atol=1e-5)
    with pytest.raises(DaError, match="X has NaN"):
        evaluate(start + "first = net.predict(X[0]); net.predict([1, nan, 2])")
    again = evaluate(start + "first = net.predict(X); net.predict(X)")
    np.testing.assert_array_equal(again, evaluate(start + "net.predict(X)"), strict=True)
    with pytest.raises(DaError, match="X has Inf at row 4, column 1"):
        evaluate(start + "first = net.predict(X); X[4, 1] = inf; net.predict(X)")
