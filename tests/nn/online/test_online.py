"""One sample at a time, against the batch path and NumPy."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import dalang
from dalang.base.errors import DalangError
from dalang.base.random import Generator
from dalang.nn.layers import Dense, Dropout
from dalang.nn.model.model import build
from dalang.nn.model.network import chain
from dalang.nn.online import one_sample
from dalang.nn.predict import prediction
from dalang.nn.presets.architectures import classifier, mlp_layers, regressor
from dalang.nn.train.configuring import configure
from dalang.nn.train.training import Plan, fit

RANDOM = np.random.default_rng(0)


def learn_each(model, X, Y):
    for x, y in zip(X, Y.tolist() if Y.ndim == 1 else Y, strict=True):
        model = one_sample.learn_one(model, x, y)
    return model


class Sorted:
    """An activation that XLA cannot compile in one piece."""

    name = "sorted"

    def __call__(self, x):
        return x.sort(axis=-1)


@pytest.mark.parametrize(
    ("layers", "x_shape", "y_shape"),
    [
        ([Dense(3, 8, "gelu"), Dropout(0.3), Dense(8, 1)], (3,), ()),
        ([Dense(1, 1)], (1,), ()),
        ([Dense(3, 8, Sorted()), Dense(8, 2, "softplus")], (3,), (2,)),
        ([Dense(3, 1)], (5, 3), (5, 1)),
        ([Dense(3, 4, "elu"), Dense(4, 2)], (5, 3), (5, 2)),
        ([Dense(400, 400, "relu"), Dense(400, 2)], (400,), (2,)),
    ],
    ids=["dropout", "tiny", "sorting", "one output a step", "sequence", "wide"],
)
def test_one_sample_calls_equal_the_batch_path(layers, x_shape, y_shape):
    X, Y = RANDOM.normal(size=(12, *x_shape)), RANDOM.normal(size=(12, *y_shape))
    start = configure(build("net", chain(layers), Generator(1)), lr=0.001, l2=0.01, clip_norm=5.0)
    fitted = fit(start, X, Y, Plan(1, 1, shuffle=False))
    stepped = learn_each(one_sample.learn_one(start, X[:1], Y[:1]), X[1:], Y[1:])
    assert not np.allclose(fitted.state.weights, start.state.weights, atol=1e-5)
    np.testing.assert_allclose(stepped.state.weights, fitted.state.weights, atol=1e-6)
    for x, expected in zip(X[:2], prediction.predict(fitted, X), strict=False):
        np.testing.assert_allclose(one_sample.predict_one(stepped, x), expected, atol=1e-4)


def test_a_plain_network_is_compiled_in_one_piece():
    x = np.ones(3)
    model = one_sample.learn_one(
        classifier("mlp", mlp_layers(3, [4], 2, 0.1), 2, Generator(1)), x, "a"
    )
    [(_, learn)] = model.cache.stepper.learning.values()
    program = learn.lower(model.cache.packed, np.zeros(4, np.float32)).compile().as_text()
    entry = [line for line in program.partition("ENTRY")[2].splitlines() if " = " in line]
    [work] = [line for line in entry if "parameter(" not in line]
    assert 'xla_cpu_small_call="true"' in work


def test_running_statistics_are_those_of_the_samples_so_far():
    X = RANDOM.normal(size=(250, 3)) * [1e-12, 1, 1e25] + [0, 1.7e9, 0]
    y = 5e8 + RANDOM.normal(size=250)
    model = learn_each(regressor("mlp", mlp_layers(3, [4], 1), Generator(1)), X, y)
    for scale, port, data in (
        (model.state.input_scales[0], model.inputs[0], X),
        (model.state.target_scales[0], model.outputs[0], y),
    ):
        # The first few samples bound one another, so they count a little differently.
        np.testing.assert_allclose(scale.std, data.std(axis=0), rtol=0.03)
        assert (abs(scale.mean + port.origin - data.mean(axis=0)) < 0.03 * scale.std).all()


def test_an_earlier_model_is_unchanged_and_can_branch():
    X, y = RANDOM.normal(size=(9, 3)), RANDOM.normal(size=9)
    early = learn_each(regressor("mlp", mlp_layers(3, [4], 1), Generator(1)), X[:3], y[:3])
    before = one_sample.predict_one(early, X[0])
    one, other = (learn_each(early, X[3:], y[3:]) for _ in range(2))
    assert one_sample.predict_one(early, X[0]) == before != one_sample.predict_one(one, X[0])
    np.testing.assert_array_equal(one.state.weights, other.state.weights)
    assert (early.steps, one.steps) == (3, 9)


def test_a_new_setting_reaches_a_model_in_the_middle_of_a_stream():
    model = configure(build("net", chain([Dense(1, 1, init="zeros")]), Generator(1)), lr=0.25)
    model = learn_each(model, np.zeros((2, 1)), np.zeros(2))
    slower = one_sample.learn_one(configure(model, lr=0.05), np.ones(1), 1.0)
    assert slower.params[0]["w"] == pytest.approx(0.1)


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_sample_that_is_not_finite_is_refused_on_the_short_way_too(scale, bad):
    X, y = RANDOM.normal(size=(9, 3)), RANDOM.normal(size=9)
    model = learn_each(
        fit(regressor("mlp", mlp_layers(3, [4], 1), Generator(1), scale=scale), X, y, Plan(1)), X, y
    )
    one_sample.predict_one(model, X[0])
    with pytest.raises(DalangError, match=r"x has -?(NaN|Inf) at column 1"):
        one_sample.learn_one(model, np.array([0, bad, 0]), 1.0)
    with pytest.raises(DalangError, match=r"y has -?(NaN|Inf)"):
        one_sample.learn_one(model, X[0], bad)
    with pytest.raises(DalangError, match="at column 2"):
        one_sample.predict_one(model, np.array([0, 0, bad]))


def outcome(call, *arguments):
    try:
        result = call(*arguments)
    except DalangError as error:
        return error.message
    if isinstance(result, dalang.Model):
        return result.classes, result.core.state.weights.tolist()
    return np.asarray(result).tolist()


@pytest.mark.parametrize("code", ["mlp_classifier(2, [2], 3)", "mlp_regressor(2, [2])"])
def test_the_short_way_does_what_the_checks_do(code):
    x = np.array([1.0, 2.0])
    warm = dalang.Engine().run(code).learn_one(x, 2.0).learn_one(-x, 2.0)
    warm.predict_one(x)
    inputs = [x, x > 1, x.astype(int), x[::-1], x[None], x[:1], np.array(["a", "b"]), {"": x}, 1.0]
    targets = [2.0, 0.0, 7, True, 0.5, "a", np.nan, 1e300, 10**400, np.float64(1), x[:1], x, None]
    targets.append(1.75e38)  # finite in 32 bits, but beyond what the checks allow
    for given, y in [*((each, 2.0) for each in inputs), *((x, each) for each in targets)]:
        for name, arguments in (("learn_one", (given, y)), ("predict_one", (given,))):
            cold = dalang.Model(replace(warm.core))
            found, expected = (outcome(getattr(net, name), *arguments) for net in (warm, cold))
            assert found == expected, (name, arguments)


def test_a_new_label_does_not_reach_another_branch():
    x = np.ones(2)
    start = one_sample.learn_one(classifier("mlp", mlp_layers(2, [2], 3), 3, Generator(1)), x, "a")
    branches = [one_sample.learn_one(start, x, label) for label in "bca"]
    found = [model.outputs[0].classes for model in branches]
    assert found == [("a", "b", None), ("a", "c", None), ("a", None, None)]


def test_threads_that_share_a_model_do_not_share_their_samples():
    X, y = RANDOM.normal(size=(4, 200, 3)), RANDOM.normal(size=200)
    start = learn_each(regressor("mlp", mlp_layers(3, [4], 1), Generator(1)), X[0], y)

    def work(rows):
        answers = [one_sample.predict_one(start, x) for x in rows]
        return answers, learn_each(start, rows, y).state.weights.tolist()

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(work, X)) == list(map(work, X))


@pytest.mark.parametrize("call", ["predict_one([-1])", "prequential([1, 1, -1], [0, 1, 0])"])
def test_nan_does_not_pass_for_the_first_label(call):
    code = """net = sequential((activation_layer(x => sqrt(x)), dense_layer(1, 2)))
    net = net.compile(loss = "cross_entropy").learn_one([1], 0)
    net.predict_one([1])
    net."""
    with pytest.raises(dalang.DaError, match="output is NaN"):
        dalang.Engine().run(code + call)
