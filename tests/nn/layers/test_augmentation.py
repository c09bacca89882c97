"""What augmentation layers, and custom layers that draw, do in training."""

import itertools

import numpy as np
import pytest

import dalang
from dalang.nn.backend import runtime
from dalang.nn.layers import Brightness, Flip, Mode, Noise, Shift

pytestmark = pytest.mark.usefixtures("quick_compilation")

IMAGE = np.arange(24, dtype=np.float32).reshape(3, 4, 2)
ROWS = 2000
DRAWING = """
function draws(x, p, training)
    if training
        return [rand(1, 1), rand(1, 1), p.size * randn(1, 1), randi(1, 3, 1, 1)] + 0 * x
    end
    return x
end
net = sequential(custom_layer(draws, {size = 2}), seed = 1)
X = zeros(8, 4)
"""


def in_training(layer, sample, params=None):
    runtime.start()
    import jax

    apply = jax.jit(lambda key, x: layer.apply(params, {}, Mode(key), x)[0])
    return np.asarray(apply(jax.random.key(1), np.stack([sample] * ROWS)))


def assert_evenly_among(found, options):
    counts = np.array([(found == option).reshape(ROWS, -1).all(axis=1).sum() for option in options])
    assert counts.sum() == ROWS
    assert abs(counts - counts.mean()).max() < 4 * counts.mean() ** 0.5


@pytest.mark.parametrize(
    ("direction", "axes"),
    [("horizontal", [(), 1]), ("vertical", [(), 0]), ("both", [(), 0, 1, (0, 1)])],
)
def test_a_flip_mirrors_each_image_or_leaves_it(direction, axes):
    assert_evenly_among(in_training(Flip(direction), IMAGE), [np.flip(IMAGE, x) for x in axes])


@pytest.mark.parametrize("sample", [IMAGE, IMAGE[0]])
def test_a_shift_is_a_crop_of_the_padded_sample(sample):
    sizes = sample.shape[:-1]
    padded = np.pad(sample, [*[(2, 2)] * len(sizes), (0, 0)], "edge")
    windows = itertools.product(*([slice(at, at + size) for at in range(5)] for size in sizes))
    assert_evenly_among(in_training(Shift(2), sample), [padded[window] for window in windows])


def test_brightness_and_contrast_are_even_and_unrelated():
    found = in_training(Brightness(3, 0.5), IMAGE).reshape(ROWS, -1)
    (factors, means), misfit, *_ = np.polyfit(IMAGE.ravel() - IMAGE.mean(), found.T, 1, full=True)
    assert misfit.max() < 1e-6
    for draws in (factors - 1) / 0.5, (means - IMAGE.mean()) / 3:
        np.testing.assert_allclose(np.sort(draws), np.linspace(-1, 1, ROWS), atol=0.07)
    assert abs(np.corrcoef(factors, means)[0, 1]) < 0.1


def test_noise_is_drawn_for_each_value():
    noise = (in_training(Noise(2), IMAGE) - IMAGE).reshape(ROWS, -1) / 2
    np.testing.assert_allclose(noise.T @ noise / ROWS, np.eye(24), atol=0.12)


def test_a_custom_layer_draws_anew_for_each_call_and_row():
    model = dalang.Engine().run(DRAWING + "net").core
    found = in_training(model.layers[0], np.zeros(4, np.float32), model.params[0])
    np.testing.assert_allclose(found.mean(axis=0), [0.5, 0.5, 0, 2], atol=0.12)
    np.testing.assert_allclose(found.var(axis=0), [1 / 12, 1 / 12, 4, 2 / 3], rtol=0.1)
    np.testing.assert_allclose(np.corrcoef(found.T), np.eye(4), atol=0.1)


def test_a_custom_layers_draws_follow_the_models_key(tmp_path):
    engine = dalang.Engine()
    engine["path"] = tmp_path / "net"
    engine.run(DRAWING + "net = net.fit(X, X, 1, lr = 1e-9); net.save_model(path)")
    losses = engine.run("net.fit(X, X, 3).loss_history")
    assert len(set(losses.round(4))) == 4
    resumed = engine.run("load_model(path, {draws = draws}).fit(X, X, 3).loss_history")
    np.testing.assert_array_equal(resumed, losses)
    assert not engine.run("net.predict(X)").any()
    with pytest.raises(dalang.DaError, match="other results"):
        engine.run("other(x, p, training) := 2 * x; load_model(path, {draws = other})")


@pytest.mark.parametrize("f", ["(x, p) => x + rand()", "(x, p, training) => x + rand()"])
def test_nothing_is_drawn_in_a_prediction(f):
    with pytest.raises(dalang.DaError, match="cannot draw random numbers"):
        dalang.Engine().run(f"sequential(custom_layer({f})).predict([1, 2])")


def test_a_model_layer_after_one_is_still_given_unscaled_inputs():
    assert dalang.Engine().run("""
        x = [100, 200, 300]
        line = mlp_regressor(1, []).fit(x, x, 1)
        net = sequential((noise_layer(1), model_layer(line)), scale = true)
        equal(net.add_head().fit(x, x, 1).cut(1).predict(x), line.predict(x), 1e-3)
    """)


def test_augmentation_goes_on_among_frozen_layers():
    losses = dalang.Engine().run("""
        net = sequential((noise_layer(1), dense_layer(1, 1))).freeze().add_head(seed = 1)
        net.fit(ones(8), ones(8), 2, lr = 1e-9).loss_history
    """)
    assert abs(losses[0] - losses[1]) > 1e-4 * losses[0]
