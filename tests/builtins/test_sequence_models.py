"""Models of sequences as scripts use them: tokens, masks, lengths and misfits."""

import re

import numpy as np
import pytest

import dalang

pytestmark = pytest.mark.usefixtures("quick_compilation")

TOKENS = """
layers = (embedding_layer(5, 4), global_pool_layer(), dense_layer(4, 1))
net = sequential(layers, seed = 1, scale = true)
(X, y) = ([0, 1, 2; 4, 3, 3], [1, 2])
"""
MASKED = """
(x, real) = (input_node("x"), input_node("real"))
steps = (x, real) |> connect(transformer_layer(4, 2))
net = graph((steps, real) |> connect((global_pool_layer(), dense_layer(4, 1))), 1, scale = true)
X = randn(6, 5, 4)
"""


def error_of(evaluate, code):
    with pytest.raises(dalang.DaError) as caught:
        evaluate(code)
    return caught.value


@pytest.mark.parametrize("bad", [5, -1, 1.5])
@pytest.mark.parametrize(
    "use",
    [
        "net.fit([X; x], [1, 2, 3])",
        "net.fit(X, y, validation = (x, 1))",
        "net.predict([X; x])",
        # A good sample first, which opens the short way for the next.
        "net.learn_one(X[0], 1).learn_one(x, 1)",
        "net.predict_one(X[0]) + net.predict_one(x)",
    ],
)
def test_a_bad_index_is_an_error(evaluate, use, bad):
    message = error_of(evaluate, f"{TOKENS}x = [0, {bad}, 1]\n{use}").message
    assert re.search(f"has {bad} at .*column 1, .* whole numbers from 0 to 4", message)


def test_indices_are_checked_through_other_layers(evaluate):
    inner = "residual_layer(embedding_layer(9, 2), shortcut = embedding_layer(3, 2))"
    error = error_of(evaluate, f"sequential((flatten_layer(), {inner})).predict([0, 1; 2, 7])")
    assert "0 to 2" in error.message
    assert "embedding_layer(8, …)" in error.hint


@pytest.mark.parametrize(
    "use", ["predict(X)", "predict_class(X)", "evaluate(X, y)", "fit(X, y, epochs = 1)"]
)
def test_a_bad_index_that_a_layer_makes_is_an_error(evaluate, use):
    code = f"""lookup = (custom_layer((x, p) => x - 1), embedding_layer(3, 2), flatten_layer())
    net = sequential(append(lookup, dense_layer(2, 2)))
    (X, y) = ([1; 3; 4], [0, 1, 0])
    net.compile(loss = "cross_entropy").{use}"""
    assert error_of(evaluate, code).message == (
        "an embedding takes whole numbers from 0 to 2, "
        "but the layers before it worked out 3 for row 2"
    )


def test_a_prediction_of_nan_is_an_error_even_after_a_good_row(evaluate):
    code = "net = sequential(activation_layer(x => sqrt(x)))\nnet.predict([4])\nnet.predict([-4])"
    assert error_of(evaluate, code).message == "the model's output is NaN for this sample"


@pytest.mark.parametrize("training", ["fit(X, y, epochs = 2)", "learn_one(X[0], 1)"])
def test_tokens_are_never_scaled(evaluate, training):
    code = f'{TOKENS}net = net.compile(loss = "binary_cross_entropy").{training}\n'
    found, params, X = evaluate(code + "(net.predict(X), net.params, X)")
    expected = params[0]["w"][X.astype(int)].mean(axis=1) @ params[2]["w"] + params[2]["b"]
    assert np.allclose(found, expected, atol=1e-6)


def test_a_model_of_each_token_learns_its_axes_from_the_data(evaluate):
    code = """
    net = sequential((embedding_layer(3, 4), dense_layer(4, 3)), seed = 1)
    net = net.fit([0, 1; 1, 2], [1, 2; 2, 0], loss = "cross_entropy", lr = 0.5)
    net.predict_one([2, 0, 1])
    """
    assert evaluate(code).tolist() == [0, 1, 2]


def test_a_model_of_each_token_may_first_meet_one_sequence(evaluate):
    code = """net = sequential((embedding_layer(5, 4), dense_layer(4, 5)), seed = 1)
    net = net.compile(loss = "cross_entropy", optimizer = adam(0.1))
    for i = 1 to 30; net = net.learn_one([1, 2, 3], [2, 3, 4]); end
    net.predict_one([3, 1, 2])"""
    assert list(evaluate(code)) == [4, 2, 3]


def test_an_absurd_depth_is_refused(evaluate):
    assert "1 to 1000" in error_of(evaluate, "transformer_classifier([8, 2], 8, 3, 4, 1e9)").message


def test_padding_changes_nothing_and_a_mask_is_never_scaled(evaluate):
    code = """
    net = net.fit({x = X, real = ones(6, 5)}, randn(6), epochs = 1)
    padded = net.predict({x = X, real = [ones(6, 2), zeros(6, 3)]})
    (padded, net.predict({x = X[:, 0:1, :], real = ones(6, 2)}))
    """
    padded, cut = evaluate(MASKED + code)
    assert np.allclose(padded, cut, atol=1e-5)
    assert cut.std() > 0.01


@pytest.mark.parametrize(
    "training",
    [
        "net = net.fit({x = X, real = R}, y, epochs = 1)",
        "for i = 0 to 5; net = net.learn_one({x = X[i], real = R[i]}, y[i]); end",
    ],
)
def test_padding_stays_out_of_the_scaling(evaluate, training):
    X, y = 1000 + np.random.default_rng(0).normal(size=(6, 3, 2)), np.arange(6.0)
    real = np.ones((6, 3))
    real[0] = 0
    code = f"""(x, real) = (input_node("x"), input_node("real"))
    steps = x |> connect(dense_layer(2, 3, "tanh"))
    net = graph((steps, real) |> connect((global_pool_layer(), dense_layer(3, 1))), 1, scale = true)
    {training}
    net"""
    padded, R = np.pad(X, [(0, 0), (0, 2), (0, 0)]), np.pad(real, [(0, 0), (0, 2)])
    net = evaluate(code, X=padded, R=R, y=y)
    scale, seen = net.state.input_scales[0], X[1:].reshape(-1, 2)
    bare = evaluate(code, X=X, R=real, y=y)
    own = bare.state.input_scales[0]
    centre = scale.mean + net.inputs[0].origin
    assert centre == pytest.approx(own.mean + bare.inputs[0].origin, abs=1e-3)
    assert scale.std == pytest.approx(own.std, rel=1e-3)
    assert centre == pytest.approx(seen.mean(axis=0), abs=0.1)


def test_the_mask_of_a_decoder_hides_nothing_from_its_encoder(evaluate):
    code = """(x, real) = (input_node("x"), input_node("real"))
    steps = x |> connect((gru_layer(1, 2), repeat_layer(3)))
    net = graph((steps, real) |> connect(global_pool_layer()), seed = 1, scale = true)
    net = net.compile(loss = "cross_entropy")
    map((0, 1), last => net.predict({x = [1; 1; last], real = [1, 1, 0]}))"""
    assert not np.allclose(*evaluate(code))


def test_a_mask_holds_only_0_and_1(evaluate):
    error = error_of(evaluate, MASKED + "net.predict({x = X, real = 0.5 * ones(6, 5)})")
    assert error.message == "X.real has 0.5 at row 0, column 0, but it may hold only 0 and 1"


CROSS = 'graph((input_node("q"), input_node("c")) |> connect(cross_attention_layer(4, 3, 2)))'


@pytest.mark.parametrize(
    ("code", "message", "hint"),
    [
        (
            "sequential(lstm_layer(3, 8)).predict(ones(2, 5, 4))",
            "layer 1 (lstm) takes steps x 3 channels, but each sample has 5 x 4",
            "write lstm_layer(4, 8)",
        ),
        (
            "sequential((gru_layer(3, 8, true, bidirectional = true), rnn_layer(8, 2)))",
            "layer 2 (rnn) takes steps x 8 channels, but layer 1 gives ? x 16",
            "write rnn_layer(16, 2)",
        ),
        (
            "sequential((gru_layer(3, 8), gru_layer(8, 2)))",
            "layer 2 (gru) takes steps x 8 channels, but layer 1 gives a Vector of 8",
            "sequences = true",
        ),
        (
            "sequential((embedding_layer(9, 6), transformer_layer(8, 2)))",
            "layer 2 (transformer) takes steps x 8 channels, but layer 1 gives ? x 6",
            "write transformer_layer(6, 2)",
        ),
        (
            "sequential(positional_layer(4, 2)).predict(ones(1, 5, 2))",
            "layer 1 (positional) takes at most 4 steps x 2 channels, but each sample has 5 x 2",
            "write positional_layer(5, 2)",
        ),
        (
            CROSS + ".predict({q = ones(1, 2, 4), c = ones(1, 6, 5)})",
            "takes steps x 3 channels, but each sample of `c` has 6 x 5",
            "write cross_attention_layer(4, 5, 2)",
        ),
        (
            MASKED + "net.predict({x = X, real = ones(6, 4)})",
            "each of 5 steps, but each sample of `real` has a Vector of 4",
            "samples x 5",
        ),
        ("rnn_regressor(3, 4).fit(ones(6, 3), ones(6))", "X has 1 row", "samples x steps"),
        ("attention_layer(10, 4)", "4 heads cannot share 10 channels evenly", "such as 12"),
        ("transformer_classifier([9, 2], 6, 2)", "4 heads cannot share 6", "such as 8"),
    ],
)
def test_a_misfit_says_what_to_write(evaluate, code, message, hint):
    error = error_of(evaluate, code)
    assert message in error.message
    assert hint in error.hint


@pytest.mark.parametrize(
    "model",
    [
        "rnn_classifier(2, [6, 6], 2, seed = 1)",
        'rnn_classifier(2, 6, 2, cell = "rnn", seed = 1)',
        "transformer_classifier([6, 2], 8, 2, heads = 2, depth = 1, seed = 1)",
    ],
)
def test_a_classifier_takes_other_lengths_than_it_learned(evaluate, model):
    random = np.random.default_rng(0)
    y = np.arange(32) % 2

    def sequences(steps):
        return 500 + 100 * (y[:, None, None] + 0.2 * random.normal(size=(32, steps, 2)))

    code = f"""
    net = {model}.fit(X, y, epochs = 60, lr = 0.01)
    (net.predict_class(shorter), net.predict_class(longer))
    """
    found = evaluate(code, X=sequences(6), y=y, shorter=sequences(4), longer=sequences(11))
    assert np.array_equal(found, [y, y])


def test_a_series_needs_no_axis_for_its_one_channel(evaluate):
    code = """
    w = windows(sin(0 to 40), 6)
    start = rnn_regressor(1, 4, seed = 1)
    (a, b) = (start.fit(w.X, w.y, epochs = 1), start.fit(w.X[:, :, 0], w.y, epochs = 1))
    (a.predict_one([1; 0; -1]), b.predict_one([1, 0, -1]))
    """
    column, vector = evaluate(code)
    assert column == vector != 0


def test_attention_past_the_machines_memory_is_refused(evaluate):
    error = error_of(evaluate, "sequential(attention_layer(2)).predict(ones(1, 1e6, 2))")
    assert "attention over 1000000 steps needs" in error.message
