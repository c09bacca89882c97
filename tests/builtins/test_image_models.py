"""Convolutional layers and models, as scripts use them."""

import numpy as np
import pytest

from dalang import DaError, Engine

pytestmark = pytest.mark.usefixtures("quick_compilation")

MAKERS = ["cnn_classifier", "resnet_classifier"]


@pytest.mark.parametrize("maker", MAKERS)
def test_it_tells_upright_bars_from_level_ones(evaluate, maker):
    random = np.random.default_rng(0)
    X, upright = random.normal(100, 10, size=(240, 7, 5, 2)), random.random(240) < 0.5
    for picture, up, place in zip(X, upright, random.integers(5, size=240), strict=True):
        picture[np.s_[:, place] if up else place] += 60
    code = f"""net = {maker}([7, 5, 2], [6, 8], ["level", "upright"], seed = 1)
        net.fit(X[:191], y[:191], epochs = 25, lr = 0.01).evaluate(X[192:], y[192:]).accuracy"""
    assert evaluate(code, X=X, y=np.where(upright, "upright", "level").tolist()) > 0.95


@pytest.mark.parametrize("maker", MAKERS)
@pytest.mark.parametrize("shape", [[1, 1, 1], [1, 9, 2], [5, 3]])
def test_small_and_odd_sizes_work(evaluate, maker, shape):
    code = f"{maker}({shape}, [2, 2, 3], 4).predict_proba(X)"
    found = evaluate(code, X=np.ones((3, *shape)))
    assert found.shape == (3, 4)
    np.testing.assert_allclose(found.sum(axis=1), 1)


def test_a_resnet_has_the_parameters_of_resnet_20(evaluate):
    net = evaluate("resnet_classifier([32, 32, 3], [16, 32, 64], 10, blocks = 3)")
    biases = 16 * 7 + 32 * 7 + 64 * 7  # which the usual count leaves out of the convolutions
    assert net.layout.size == 272_474 + biases


def test_one_channel_may_be_left_out_or_come_as_rows(evaluate):
    whole, bare, rows, one, learned = evaluate("""
        X = rand(6, 6, 4, 1, seed = 1)
        net = cnn_classifier([6, 4, 1], [2], 2, seed = 1)
        net = net.fit(reshape(X, 6, 24), [0, 1, 0, 1, 0, 1], epochs = 1)
        x = reshape(X[2], 6, 4)
        (net.predict(X), net.predict(reshape(X, 6, 6, 4)), net.predict(reshape(X, 6, 24)),
         net.predict(x), equal(net.learn_one(flatten(x), 1), net.learn_one(X[2], 1)))""")
    assert np.array_equal(whole, bare) and np.array_equal(whole, rows) and learned
    np.testing.assert_allclose(one, whole[2:3], atol=1e-6)


def test_a_prediction_can_be_differentiated_by_the_image(evaluate):
    assert evaluate("""
        net = cnn_classifier([5, 4, 1], [3], 2, seed = 1)
        score(x) := net.predict(x)[0, 1]
        x = rand(5, 4, 1)
        nudge = 0.001 * randn(5, 4, 1)
        2 * sum(grad(score, x) .* nudge) / (score(x + nudge) - score(x - nudge))
    """) == pytest.approx(1, rel=0.02)


@pytest.mark.parametrize(
    ("code", "message", "hint"),
    [
        (
            "sequential((conv2d_layer(1, 8, 3), conv2d_layer(16, 4, 3)))",
            "layer 2 (conv2d) takes height x width x 16 channels, but layer 1 gives ? x ? x 8",
            "write conv2d_layer(8, 4, 3)",
        ),
        (
            "sequential((conv2d_layer(1, 8, 3), conv1d_layer(8, 4, 3)))",
            "layer 2 (conv1d) takes steps x 8 channels, but layer 1 gives ? x ? x 8",
            "use conv2d_layer",
        ),
        (
            "sequential((flatten_layer(), conv_transpose2d_layer(8, 4, 3)))",
            "layer 2 (conv_transpose2d) takes height x width x 8 channels",
            "put reshape_layer(height, width, 8) before it",
        ),
        (
            "sequential(conv2d_layer(1, 8, 3)).predict(ones(10, 28, 28))",
            "takes height x width x 1 channel, but each sample has 10 x 28 x 28",
            "reshape(X, rows(X), height, width, 1)",
        ),
        (
            "sequential(conv2d_layer(3, 8, 3)).predict(ones(10, 3, 32, 32))",
            "takes height x width x 3 channels, but each sample has 3 x 32 x 32",
            "move them to the last axis",
        ),
        (
            'sequential(conv2d_layer(1, 8, 5, padding = "valid")).predict(ones(2, 3, 8, 1))',
            "layer 1 (conv2d) takes at least 5 x 5 x 1, but each sample has 3 x 8 x 1",
            "write kernel = [3, 5]",
        ),
        (
            "sequential(maxpool_layer(4)).predict(ones(2, 3, 8, 1))",
            "layer 1 (maxpool) takes at least 4 x 4 x 1, but each sample has 3 x 8 x 1",
            "write maxpool_layer([3, 4])",
        ),
        (
            "cnn_classifier([28, 28, 1], [4], 10).predict(ones(5, 32, 32, 1))",
            "takes 784 inputs, but layer 3 gives 1024",
            "the model is for samples of 28 x 28 x 1, and X has size 5 x 32 x 32 x 1",
        ),
        (
            "cnn_classifier([8, 4, 1], [4], 10).predict(ones(5, 4, 8, 1))",
            "the model is for samples of 8 x 4 x 1, but those of X are 4 x 8 x 1",
            "",
        ),
        ("cnn_classifier(784, [4], 10)", "must be [height, width, channels] or [steps,", ""),
        ("resnet_classifier([8, 8, 1], [4], 2, blocks = 1e9)", "from 1 to 1000", ""),
        ("maxpool_layer(2, stride = 1e30)", "from 1 to a million", ""),
        (
            "sequential(conv2d_layer(1, 1, 3, dilation = 1e6)).predict(ones(4, 4, 1))",
            "GB of memory",
            "",
        ),
    ],
)
def test_a_misfit_says_what_to_write(evaluate, code, message, hint):
    with pytest.raises(DaError) as caught:
        evaluate(code)
    assert message in caught.value.message
    assert hint in (caught.value.hint or "")


def test_a_grouped_convolution_takes_one_step_at_a_time():
    engine = Engine()
    engine["X"] = np.random.default_rng(0).normal(size=(4, 4))
    whole, steps = engine.run("""
        net = sequential(conv1d_layer(4, 2, 2, padding = "causal", dilation = 2, groups = 2))
        (whole, steps) = (net.predict(X)[0], ())
        for t = 0 to 3
            (out, net) = net.advance(X[t])
            steps = append(steps, out)
        end
        (whole, stack(steps))""")
    np.testing.assert_allclose(steps, whole, atol=1e-5)
    with pytest.raises(DaError, match="3 groups do not divide 4 channels and 6 filters"):
        engine.run("conv2d_layer(4, 6, 3, groups = 3)")
