"""A gate: what it skips, what it leaves alone, and samples that lack a payload."""

import numpy as np
import pytest

from dalang.base.errors import DalangError
from dalang.base.random import Generator
from dalang.nn import files
from dalang.nn.backend import runtime
from dalang.nn.backend.trees import join
from dalang.nn.distributed.devices import Team
from dalang.nn.layers import Activate, BatchNorm, Concat, Dense, Embedding, Flatten, Gate
from dalang.nn.model.graphs import GraphNode, connect, network_of
from dalang.nn.model.model import build
from dalang.nn.online import one_sample
from dalang.nn.online.background.learner import Learner, Settings
from dalang.nn.online.background.networks import Networks
from dalang.nn.online.background.strategy import Sample
from dalang.nn.online.prequential import prequential
from dalang.nn.optim import optimizers
from dalang.nn.predict.prediction import predict
from dalang.nn.train import custom_loops
from dalang.nn.train.configuring import configure, with_replay
from dalang.nn.train.training import Plan, fit
from dalang.tasks.cross_validation import folds_of

pytestmark = pytest.mark.usefixtures("quick_compilation")

RANDOM = np.random.default_rng(0)
COUNT = 80
LOUD = (np.arange(COUNT) >= 3) & (RANDOM.random(COUNT) < 0.6)
SOUND = np.where(LOUD, 30, 10)[:, None] + RANDOM.normal(size=(COUNT, 2))
PICTURES = RANDOM.normal(size=(COUNT, 2, 3)) + 500
Y = np.where(LOUD, PICTURES[:, 0, 0] - 500, 1)
X = {
    "sound": SOUND,
    "picture": [x if loud else None for x, loud in zip(PICTURES, LOUD, strict=True)],
}
RUNS = []


class Spy(Dense):
    """Notes each time that the compiled program runs it."""

    def apply(self, params, stats, mode, x):
        import jax

        jax.debug.callback(lambda: RUNS.append(1))
        return super().apply(params, stats, mode, x)


def gated(*layers, scale=True):
    """The sound is read both by the gate, in its own units, and by the last layer."""
    sound, picture = GraphNode("sound"), GraphNode("picture")
    gate = Gate((Flatten(), *(layers or [Dense(6, 2)])), 20.0)
    out = connect([connect([sound, picture], [gate]), sound], [Concat(), Dense(4, 1)])
    return build("graph", network_of({"": out}), Generator(1), scale=scale)


def row(index):
    return {name: part[index] for name, part in X.items()}


def one_by_one(model, rows):
    for index in rows:
        model = one_sample.learn_one(model, row(index), Y[index])
    return model


def by_learner(model, samples, protect):
    learner = Learner(Networks(model, protect), Settings(), print)
    for sample in samples:
        learner.submit(Sample(*sample))
    return learner.stop(), learner.status()


def arrays(model):
    return join(np, (model.state.weights, model.state.input_scales))


@pytest.fixture(scope="module")
def fitted():
    return fit(gated(), X, Y, Plan(epochs=2))


@pytest.mark.parametrize("way", ["predict_one", "learn_one", "learner"])
def test_closed_layers_do_not_run(way):
    import jax

    model = gated(Spy(6, 2))
    if way == "learner":
        learner = Learner(Networks(model, False), Settings(), print)
    for index in (LOUD.argmax(), 0, 1):
        x = {"sound": SOUND[index], "picture": PICTURES[index]}
        if way == "learner":
            learner.submit(Sample(x, 1.0))
        elif way == "learn_one":
            model = one_sample.learn_one(model, x, 1.0)
        else:
            one_sample.predict_one(model, x)
    if way == "learner":
        assert learner.stop().steps == 3
    jax.effects_barrier()
    runs, RUNS[:] = len(RUNS), []
    assert runs == 1


def test_the_signal_is_judged_unscaled_and_none_equals_quiet(fitted):
    ((gate,), _, last) = fitted.params[0]["layers"][1:], *fitted.params[1:]
    real = PICTURES[LOUD].reshape(-1, 3)
    seen = ((PICTURES - real.mean(0)) / real.std(0)).reshape(COUNT, 6) @ gate["w"] + gate["b"]
    heard = (SOUND - SOUND.mean(0)) / SOUND.std(0)
    expected = (
        np.hstack([seen * LOUD[:, None], heard]) @ last["w"] + last["b"]
    ) * Y.std() + Y.mean()
    for given in (X, {"sound": SOUND, "picture": PICTURES}):
        np.testing.assert_allclose(predict(fitted, given), expected, atol=1e-4)
    singles = [one_sample.predict_one(fitted, row(index)) for index in range(COUNT)]
    np.testing.assert_allclose(singles, expected[:, 0], atol=1e-4)


def test_none_closes_a_gate_whose_signal_is_loud(fitted):
    last = fitted.params[-1]
    heard = (SOUND - SOUND.mean(0)) / SOUND.std(0)
    expected = (heard @ last["w"][2:] + last["b"]) * Y.std() + Y.mean()
    np.testing.assert_allclose(predict(fitted, {**X, "picture": None}), expected, atol=1e-4)


def test_every_way_to_stream_agrees_though_the_first_payloads_are_none(tmp_path):
    start = with_replay(gated(), 3, None)
    files.save_model(one_by_one(start, range(2)), tmp_path / "early")
    model = one_by_one(files.load_model(tmp_path / "early"), range(2, COUNT))
    real, scale = PICTURES[LOUD].reshape(-1, 3), model.state.input_scales[1]
    np.testing.assert_allclose(scale.mean + model.inputs[1].origin, real.mean(0), atol=0.01)
    np.testing.assert_allclose(scale.std, real.std(0), rtol=0.05)  # the first steps are bounded
    learned, status = by_learner(start, [(row(i), Y[i]) for i in range(COUNT)], protect=False)
    assert status["learned"] == COUNT
    for other in (learned, prequential(start, X, Y, None)["model"]):
        np.testing.assert_allclose(arrays(other), arrays(model), rtol=1e-3, atol=1e-4)


def test_a_far_payload_is_unusual_and_one_with_nan_is_rejected():
    samples = [(row(index), Y[index]) for index in range(COUNT)]
    for factor in (1e4, np.nan):
        samples.append(({"sound": SOUND[LOUD][0], "picture": factor * PICTURES[0]}, 1.0))
    status = by_learner(with_replay(gated(), 3, None), samples, protect=True)[1]
    assert (status["learned"], status["unusual"], status["rejected"]) == (COUNT + 1, 1, 1)


def test_nan_is_not_taken_for_none(fitted):
    x = {"sound": SOUND[0], "picture": np.full((2, 3), np.nan)}
    with pytest.raises(DalangError, match=r"x\.picture has NaN"):
        one_sample.learn_one(one_by_one(fitted, range(2)), x, 1.0)


@pytest.mark.parametrize("width", [2, 2000], ids=["masked", "skipped"])
def test_closed_weights_rest_under_momentum_and_decay(width):
    model = gated(Dense(6, width), Dense(width, 2))
    model = configure(model, optimizer=optimizers.optimizer("adamw", 0.01), l2=0.1, clip_norm=1)
    opened = one_by_one(model, np.flatnonzero(LOUD)[:3])
    rested = one_by_one(opened, [0])
    by_steps = custom_loops.apply_gradient(custom_loops.backward(opened, row(0), Y[0]))
    np.testing.assert_allclose(arrays(rested), arrays(by_steps), rtol=1e-5, atol=1e-6)
    for before, after in [
        (opened.state.weights, rested.state.weights),
        *zip(opened.state.moments[1:], rested.state.moments[1:], strict=True),
    ]:
        assert np.array_equal(before[:-5], after[:-5])
        assert (before[-5:] != after[-5:]).all()


@pytest.mark.parametrize("rows", [slice(None), slice(LOUD.argmax() + 1)], ids=["many", "one"])
def test_batch_statistics_see_only_open_rows(rows):
    gate = Gate((Dense(3, 2), BatchNorm(2)), 20.0)
    network = network_of({"": connect([GraphNode("sound"), GraphNode("picture")], [gate])})
    model = build("graph", network, Generator(1))
    sound, pictures, loud = SOUND[rows], PICTURES[rows] - 500, LOUD[rows]
    mixed, only_open = (
        custom_loops.backward(
            model, {"sound": sound[k], "picture": pictures[k]}, pictures[k, :, :2]
        )
        for k in (slice(None), loud)
    )
    for name in ("mean", "var", "count"):
        found, expected = (m.state.stats[0]["layers"][1][name] for m in (mixed, only_open))
        np.testing.assert_allclose(found, expected, rtol=1e-5)
    np.testing.assert_allclose(mixed.grads, only_open.grads * loud.mean(), atol=1e-5)


def test_a_vector_of_levels_is_many_samples_even_if_all_lack_the_payload():
    node = connect([GraphNode("level"), GraphNode("picture")], [Gate((Dense(3, 1),), 0.5)])
    model = build("graph", network_of({"": node}), Generator(1)).with_shapes([(1,), (3,)])
    assert predict(model, {"level": np.ones(4), "picture": None}).tolist() == [[0]] * 4


@pytest.mark.parametrize("threshold", [0.0, 0.1, 2.0])
def test_a_signal_at_the_threshold_is_not_above_it(threshold):
    node = connect([GraphNode("level"), GraphNode("x")], [Gate((Activate("relu"),), threshold)])
    model = build("graph", network_of({"": node}), Generator(1))
    levels = np.outer([threshold, 1.0001 * threshold + 1e-9], np.ones(7))
    assert predict(model, {"level": levels, "x": np.ones((2, 1))}).tolist() == [[0], [1]]


def test_a_fit_over_two_devices_is_the_fit_on_one(monkeypatch):
    runtime.start()
    import jax

    model = configure(gated(Dense(6, 2), BatchNorm(2)), optimizer=optimizers.optimizer("sgd", 0.1))
    results = []
    for team in (Team(), Team(tuple(jax.devices("cpu")[:2]))):
        monkeypatch.setattr("dalang.nn.train.epochs.team_for", lambda *_, team=team: team)
        state = fit(model, X, Y, Plan(epochs=1, batch_size=4, shuffle=False)).state
        results.append(join(np, (state.weights, state.stats)))
    np.testing.assert_allclose(*results, rtol=1e-3, atol=1e-4)


def test_tokens_may_be_lacking():
    node = connect([GraphNode("level"), GraphNode("words")], [Gate((Embedding(3, 2),), 0.5)])
    model = build("graph", network_of({"": node}), Generator(1))
    found = predict(model, {"level": np.ones((2, 1)), "words": [None, np.array([2.0, 0.0])]})
    table = model.params[0]["layers"][0]["w"]
    np.testing.assert_array_equal(found, [np.zeros((2, 2)), table[[2, 0]]])


def test_folds_take_payloads_that_are_none():
    folds = folds_of(gated(), (X, Y), 2, Plan(epochs=1), Generator(1))
    assert [np.isfinite(fold.tested.scores(None)["mae"]) for fold in folds] == [True, True]


def test_what_none_cannot_stand_for(fitted):
    with pytest.raises(DalangError, match=r"X\.sound has none, which only the payload"):
        predict(fitted, {**X, "sound": None})
    with pytest.raises(DalangError, match=r"X\.picture differ in size: 2 x 3 and 3"):
        predict(fitted, {"sound": SOUND[:3], "picture": [PICTURES[0], None, PICTURES[0, 0]]})
    node = connect([GraphNode("sound"), GraphNode("picture")], [Gate((Activate("relu"),), 1.0)])
    open_ended = build("graph", network_of({"": node}), Generator(1))
    with pytest.raises(DalangError, match="cannot tell how many zeros"):
        one_sample.predict_one(open_ended, row(0))
