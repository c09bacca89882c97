"""A batch that is split over devices trains the model as it would on one."""

import re
import runpy
import threading
from pathlib import Path

import numpy as np
import pytest

import dalang
from dalang.nn.backend import runtime
from dalang.nn.backend.trees import join
from dalang.nn.distributed import devices
from dalang.nn.layers import Mode
from dalang.nn.train import epochs

EVERY_LAYER = runpy.run_path(str(Path(__file__).parents[1] / "layers" / "test_every_layer.py"))

# Plain SGD, since Adam would hide a gradient that is doubled. Each last batch is a short one.
FITS = {
    "dropout and batch normalisation": """
        X = randn(23, 5, seed = 1)
        layers = (dense_layer(5, 8), batch_norm_layer(8), dropout_layer(0.4), dense_layer(8, 3))
        sequential(layers).fit(X, randn(23, 3), epochs = 1, batch_size = 8, optimizer = sgd(0.1))
    """,
    "padding and class weights": """
        X = randn(17, 4, 3, seed = 2)
        net = sequential((gru_layer(3, 4), dropout_layer(0.2), dense_layer(4, 2)))
        net.fit(X, X[:, 0, 0] > 0.5, epochs = 1, batch_size = 8, optimizer = sgd(0.1),
            loss = "cross_entropy", class_weight = "balanced")
    """,
    "a loss of the whole batch": """
        spread(y, out) := (max(out) - max(y)) ^ 2 + (mean(out) - mean(y)) ^ 2
        X = randn(13, 6, 6, 1, seed = 3)
        layers = (conv2d_layer(1, 2, 3), maxpool_layer(2), flatten_layer(), dense_layer(18, 1))
        sequential(layers).fit(X, randn(13), epochs = 1, batch_size = 8, optimizer = sgd(0.01),
            loss = spread)
    """,
    "a network that runs wholly on each device's rows": """
        block = residual_layer((conv2d_layer(2, 2, 3), batch_norm_layer(2)))
        layers = (block, activation_layer("relu"), global_pool_layer(), dense_layer(2, 1))
        X = randn(7, 4, 4, 2, seed = 4)
        sequential(layers).fit(X, randn(7), epochs = 2, batch_size = 4, optimizer = sgd(0.1))
    """,
    "frozen layers": """
        X = randn(8, 3, seed = 5)
        block = residual_layer((dense_layer(3, 3), batch_norm_layer(3)))
        net = sequential((block, dense_layer(3, 3), dense_layer(3, 1))).freeze(0)
        net.fit(X, randn(8), epochs = 1, batch_size = 4, optimizer = sgd(0.1))
    """,
}


def first_devices(count):
    runtime.start()
    import jax

    return devices.Team(tuple(jax.devices("cpu")[:count]) if count > 1 else ())


def fitted(code):
    model = dalang.Engine().run(code).core
    return join(np, (model.state.weights, model.state.stats, model.history.loss))


@pytest.mark.parametrize(("name", "count"), list(zip(FITS, (2, 4, 3, 4, 2), strict=True)))
def test_several_devices_train_as_one_does(name, count, monkeypatch):
    monkeypatch.setattr(epochs, "team_for", lambda *_: first_devices(1))
    alone = fitted(FITS[name])
    monkeypatch.setattr(epochs, "team_for", lambda *_: first_devices(count))
    assert np.allclose(fitted(FITS[name]), alone, rtol=1e-5, atol=1e-6)


def test_devices_meet_twice_for_a_normalisation_and_once_for_all_gradients():
    team, model = first_devices(2), dalang.Engine().run("resnet_classifier([4, 4, 1], [2], 3)").core
    import jax

    def loss(params, x):
        mode = Mode(jax.random.key(0))
        return model.network.apply(params, model.state.stats, mode, [team.split(x)])[0][0].sum()

    program = team.compiled(jax.grad(loss), {})
    text = program.lower(model.params, np.ones((4, 4, 4, 1), "float32")).compile().as_text()
    sent = re.findall(r"= (.*) all-(?:reduce|gather)\(", text)
    assert "".join(sent).count("f32") == 2 * 3 + 1


def test_two_threads_can_use_the_same_devices(monkeypatch):
    monkeypatch.setattr(epochs, "team_for", lambda *_: first_devices(2))
    code, results = FITS["dropout and batch normalisation"], []
    threads = [
        threading.Thread(target=lambda: results.extend(fitted(code) for _ in range(10)))
        for _ in range(2)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert np.array_equal(results, [fitted(code)] * 20)


@pytest.mark.parametrize(
    ("code", "batch_size", "count"),
    [
        ("mlp_classifier(64, [64], 10)", 32, 0),
        ("resnet_classifier([8, 8, 1], [8, 16], 10)", 64, 0),
        ("cnn_classifier([28, 28, 1], [16, 32], 10)", 64, 4),
        ("cnn_classifier([28, 28, 1], [16, 32], 10)", 63, 3),
        ("cnn_classifier([28, 28, 1], [16, 32], 10)", 1, 0),
        ("sequential((embedding_layer(50000, 64), global_pool_layer()))", 1024, 0),
    ],
)
def test_devices_are_used_where_the_work_repays_them(code, batch_size, count):
    model = dalang.Engine().run(code)
    assert len(devices.team_for(model.core, batch_size).devices) == count


def test_cores_share_one_copy_of_the_data_and_of_an_earlier_result():
    data, team = runtime.empty_float32((1000, 10)), first_devices(4)
    for given in (data, team.shared(data).addressable_data(0)):
        shards = team.shared(given).addressable_shards
        assert {shard.data.unsafe_buffer_pointer() for shard in shards} == {data.ctypes.data}


NATIVE = ("conv2d", "conv_transpose2d", "maxpool", "avgpool", "attention", "cross_attention")


@pytest.mark.parametrize(
    "case", [case for case in EVERY_LAYER["CASES"].values() if case["layer"].kind in NATIVE]
)
def test_the_forms_for_a_gpu_give_pytorchs_results(case, monkeypatch):
    runtime.start()
    import jax

    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    trial = EVERY_LAYER["Trial"](**case)
    model, X = trial.model, [x.astype("float32") for x in trial.X.values()]

    def loss(params):
        (out,), _ = model.network.apply(params, model.state.stats, Mode(), X)
        return ((out - trial.Y) ** 2)[trial.counted].mean(), out

    program = jax.jit(jax.grad(loss, has_aux=True))
    grads, out = program(model.params)
    for found, expected in zip(
        (out, join(np, grads)), trial.in_torch(trial.reference), strict=True
    ):
        EVERY_LAYER["assert_close"](found, expected)
    assert (
        "inlineable"
        not in jax.export.export(program, platforms=["cuda"])(model.params).mlir_module()
    )
