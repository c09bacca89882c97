"""Taking a sequence one step at a time."""

import stat

import numpy as np
import onnxruntime
import pytest
import torch

import dalang
from dalang.base.errors import DalangError

pytestmark = pytest.mark.usefixtures("quick_compilation")

CAUSAL = 'padding = "causal"'
MODELS = {
    "stack": "sequential((gru_layer(3, 4, sequences = true), rnn_layer(4, 4), dense_layer(4, 2)), "
    "scale = true)",
    "pooled": 'rnn_classifier(3, 4, ("a", "b", "c"))',
    "causal": f'sequential((conv1d_layer(3, 4, 3, {CAUSAL}, activation = "relu"), residual_layer(('
    f"conv1d_layer(4, 4, 2, {CAUSAL}, dilation = 3), batch_norm_layer(4), dropout_layer(0.5))), "
    "lstm_layer(4, 2, sequences = true)), scale = true)",
    "tokens": f"sequential((embedding_layer(5, 3), conv1d_layer(3, 4, 2, {CAUSAL}), "
    'global_pool_layer("max"), repeat_layer(2), gru_layer(4, 1, bidirectional = true)))',
}
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(40, 3))
Y = np.roll(X[:, 0], 1)


def made(code, **variables):
    engine = dalang.Engine()
    for name, value in variables.items():
        engine[name] = value
    return engine.run(f"seed(1); {code}")


def through(net, X, Y=None, **options):
    outputs = []
    for t, x in enumerate(X):
        output, net = net.advance(x, None if Y is None else Y[t], **options)
        outputs.append(output)
    return np.array(outputs), net


@pytest.fixture(scope="module")
def lstm():
    return made("rnn_regressor(3, 4).compile(optimizer = adam(0.01)).reset_state(through = 4)")


@pytest.mark.parametrize("name", MODELS)
def test_steps_agree_with_the_whole_sequence_and_with_onnx(name, tmp_path):
    net, steps = made(MODELS[name]), X[:12]
    if name == "tokens":
        steps = RANDOM.integers(5, size=12).astype(float)
    elif name == "stack":  # timestamps must stay distinct
        steps = steps + np.array([1.7e9, 0, 0])
        net = net.fit(np.stack([steps, steps[::-1]]), np.array([[50.0, 1], [70, 2]]), epochs=1)
    found, moved = through(net, steps, proba=name == "pooled")
    whole = moved.predict_proba if name == "pooled" else moved.predict
    for length in (2, 12):
        wanted = whole(steps[None, :length])[0]
        np.testing.assert_allclose(
            found[:length] if name == "causal" else found[length - 1], wanted, 1e-5, 1e-5
        )
    assert np.array_equal(through(moved.reset_state(), steps, proba=name == "pooled")[0], found)

    moved.export_onnx(tmp_path / "step.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "step.onnx")
    state = np.zeros((1, session.get_inputs()[1].shape[1]))
    for x in steps:
        output, state = session.run(["output", "next_state"], {"input": x[None], "state": state})
    wanted = net.predict(steps[None])[0] if name == "pooled" else found[-1]
    np.testing.assert_allclose(output[0], wanted, 1e-4, 1e-4)
    output, kept = session.run(None, {"input": x[None] * np.nan, "state": state})
    assert np.isnan(output).all() and np.array_equal(kept, state)


def test_it_learns_as_truncated_backpropagation_in_pytorch_does():
    net = made(
        f"sequential((conv1d_layer(3, 2, 2, {CAUSAL}, dilation = 2), lstm_layer(2, 4), "
        "dense_layer(4, 1))).compile(optimizer = sgd(0.1)).reset_state(through = 3)"
    )
    conv, own, dense = params = [
        {name: torch.tensor(x, requires_grad=True) for name, x in layer.items()}
        for layer in net.params
    ]
    optimizer = torch.optim.SGD([x for layer in params for x in layer.values()], 0.1)
    padded = torch.tensor(np.vstack([np.zeros((2, 3)), X])).T

    def cell(t, state):
        x = torch.conv1d(padded[:, t : t + 3], conv["w"].permute(2, 1, 0), conv["b"], dilation=2)
        return torch.lstm_cell(x.T, state, own["w"].T, own["u"].T, own["b"], 0 * own["b"].detach())

    states, wanted = [(torch.zeros(1, 4, dtype=torch.float64),) * 2], []
    for t, y in enumerate(Y):
        with torch.no_grad():
            states.append(cell(t, states[-1]))
            wanted.append((states[-1][0] @ dense["w"] + dense["b"]).item())
        state = states[first := max(0, t - 2)]
        for again in range(first, t + 1):
            state = cell(again, state)
        optimizer.zero_grad()
        ((state[0] @ dense["w"] + dense["b"] - y) ** 2).sum().backward()
        optimizer.step()
    found, net = through(net, X, Y)
    np.testing.assert_allclose(found, wanted, atol=1e-4)
    np.testing.assert_allclose(net.params[0]["w"], conv["w"].detach(), atol=1e-4)
    assert net.steps == len(X)


def test_an_output_never_depends_on_its_own_target(lstm):
    net = lstm
    for x, y in zip(X, 100 + Y, strict=True):
        blind = net.advance(x)[0]
        output, net = net.advance(x, y)
        assert output == pytest.approx(blind, abs=1e-4)


def test_a_move_of_the_scaling_takes_the_state_along():
    net = made(
        f'sequential((conv1d_layer(1, 4, 3, {CAUSAL}, activation = "relu"), '
        f"conv1d_layer(4, 1, 3, {CAUSAL})), scale = true).compile(optimizer = sgd(1e-12))"
    )
    x = np.random.default_rng(1).normal(size=(900, 1))
    net = net.fit(x[None], x[None], epochs=1)
    found, moved = through(net, 5 * x, x[:, 0])
    assert moved.core.state.input_scales[0].std > 2 * net.core.state.input_scales[0].std
    np.testing.assert_allclose(found, net.predict(5 * x[None])[0, :, 0], atol=1e-3)


def test_a_saved_model_goes_on_exactly_and_its_steps_stay_private(lstm, tmp_path):
    path, net = tmp_path / "net.safetensors", through(lstm, X[:20], Y)[1]
    net.save_model(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    loaded = made("load_model(path)", path=path)
    assert np.array_equal(through(loaded, X, Y)[0], through(net, X, Y)[0])
    assert net.forget().stats == [{}, {}]
    assert "state" not in str(made("sequential(model_layer(net)).stats", net=net))


def test_the_state_does_not_grow_and_whole_sequences_leave_it_alone(lstm):
    net = through(lstm, X)[1]
    before, after = lstm.stats[0]["state"], net.stats[0]["state"]
    assert {k: np.shape(x) for k, x in after.items()} == {k: np.shape(x) for k, x in before.items()}
    fitted = net.fit(X.reshape(4, 10, 3), Y[:4], epochs=1)
    assert np.array_equal(fitted.stats[0]["state"]["past"], after["past"])


@pytest.mark.parametrize(
    ("layers", "cause"),
    [
        ("lstm_layer(3, 4, bidirectional = true)", "lstm_layer is bidirectional"),
        ("conv1d_layer(3, 4, 3)", "conv1d_layer is not causal"),
        ('residual_layer(conv1d_layer(3, 3, 3, padding = "same"))', "is not causal"),
        (f"conv1d_layer(3, 4, 3, {CAUSAL}, stride = 2)", "has a stride"),
        ("attention_layer(3)", "attention_layer needs the whole sequence"),
        ("transformer_layer(3, 1, causal = true)", "transformer_layer needs the whole sequence"),
        ("(gru_layer(3, 4, sequences = true), maxpool_layer(2))", "maxpool_layer works on several"),
        ("(custom_layer((x, p) => x), gru_layer(3, 4))", "custom_layer works on several"),
        ("dense_layer(3, 4)", "has no state to keep"),
    ],
)
def test_a_model_that_cannot_take_steps_says_why(layers, cause):
    with pytest.raises(DalangError, match=cause):
        made(f"sequential({layers}).advance([1, 2, 3])")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("net.advance([1, 2])", "a Vector of 3 channels, but it has size 2"),
        ("net.advance(ones(5, 3))", "x must be one step"),
        ("net.advance([1, nan, 3])", "NaN"),
        ("net.advance([1, 2, 3], inf)", "Inf"),
        ("net.advance([1, 2, 3], [1, 2])", "gives one value"),
        ("net.predict_one(ones(1, 3))", "only `advance` uses"),
        ("net.learn_one(ones(1, 3), 1)", "only `advance` uses"),
        ("net.compile(replay = 4).advance([1, 2, 3], 1)", "replays samples"),
    ],
)
def test_a_bad_step_is_refused(lstm, call, cause):
    with pytest.raises(DalangError, match=cause):
        made(call, net=through(lstm, X[:2], Y)[1].advance(X[0])[1])


def test_a_learner_makes_the_same_steps_and_rejects_only_what_it_must(lstm):
    learner = lstm.start_learner(missing=-9999)
    learner.pause()  # so predictions come from the first weights, far ahead of the thread
    targets = [None if t % 7 == 3 else y for t, y in enumerate(Y)]
    targets[20] = targets[30] = None
    found = []
    for t, x in enumerate(X):
        found.append(learner.predict_one(x))
        learner.submit(x, {20: np.nan, 30: -9999.0}.get(t, targets[t]))
        if t == 25:
            learner.submit(x * np.nan, 1.0)
            learner.submit(x * 0 - 9999, 1.0)
    np.testing.assert_allclose(found, through(lstm, X)[0], atol=1e-5)
    net, status = learner.stop(), learner.status()
    assert (status["learned"], status["rejected"]) == (38, 4)
    assert net.steps == sum(y is not None for y in targets)
    assert 0 < status["recent_error"] < 3


def test_a_learner_ends_where_a_loop_of_advance_does():
    net = made('rnn_classifier(3, 4, 2, cell = "rnn").reset_state(through = 4)')
    labels = [None if t == 39 else "up" if y > 0 else "down" for t, y in enumerate(Y)]
    learner = net.start_learner(protect=False)
    for x, label in zip(X, labels, strict=True):
        learner.submit(x, label)
    ends = learner.stop(), through(net, X, labels)[1]
    assert np.array_equal(*(each.advance(X[0], proba=True)[0] for each in ends))
    assert ends[0].classes == ends[1].classes

    learner = ends[0].start_learner(protect=False)
    for key in (1, 2):
        learner.predict_one(X[key], id=key)
    learner.submit(id=1, y="up")
    with pytest.raises(DalangError, match="a later step has been submitted"):
        learner.submit(id=2, y="up")
    learner.stop()
