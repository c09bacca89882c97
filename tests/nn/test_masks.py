"""A padding mask that is given to one layer holds for every layer, loss and score of its steps."""

import numpy as np
import pytest
import torch

import dalang

pytestmark = pytest.mark.usefixtures("quick_compilation")

LENGTHS = [5, 2, 3, 1, 4]
REAL = np.arange(5) < np.array(LENGTHS)[:, None]
X = np.random.default_rng(0).normal(size=(5, 5, 2))
Y = np.random.default_rng(1).integers(0, 3, size=(5, 5)).astype(float)
NODES = '(x, real) = (input_node("x"), input_node("real"))\n'


def run(code, **variables):
    engine = dalang.Engine()
    for name, value in variables.items():
        engine[name] = value
    return engine.run(NODES + code)


def padded(values, filler):
    values = values.copy()
    values[~REAL] = filler
    return values


def test_a_masked_lstm_and_its_gradient_are_those_of_pytorchs_packed_sequences():
    code = """net = graph((x, real) |> connect(lstm_layer(2, 3, bidirectional = true)), seed = 1)
    given = {x = X, real = R}
    (net.params[0], net.predict(given), net.backward(given, zeros(5, 6)).grads[0])"""
    params, found, grads = run(code, X=padded(X, 50), R=REAL)
    lstm = torch.nn.LSTM(2, 3, batch_first=True, bidirectional=True).double()
    sides = {"forward": "l0", "backward": "l0_reverse"}
    for side, suffix in sides.items():
        w, u, b = (torch.tensor(np.array(params[side][name])) for name in "wub")
        values = {"weight_ih": w.T, "weight_hh": u.T, "bias_ih": b, "bias_hh": 0 * b}
        for name, value in values.items():
            getattr(lstm, f"{name}_{suffix}").data = value
    packed = torch.nn.utils.rnn.pack_padded_sequence(torch.tensor(X), LENGTHS, True, False)
    expected = torch.cat(list(lstm(packed)[1][0]), dim=1)
    (expected**2).mean().backward()
    np.testing.assert_allclose(found, expected.detach(), atol=1e-5)
    for side, suffix in sides.items():
        slopes = getattr(lstm, f"weight_hh_{suffix}").grad.T
        np.testing.assert_allclose(grads[side]["u"], slopes, atol=1e-5)


def test_a_mask_reaches_the_layers_before_and_after_the_one_that_is_given_it():
    code = """block = residual_layer((dense_layer(4, 4), conv1d_layer(4, 4, 3)))
    steps = x |> connect((gru_layer(2, 2, sequences = true, bidirectional = true), block))
    net = graph((steps, real) |> connect((attention_layer(4), rnn_layer(4, 2))), seed = 1)
    (net.predict({x = X, real = R})[2, :], net.predict({x = bare, real = ones(3)})[0, :])"""
    found, expected = run(code, X=padded(X, 50), R=REAL, bare=X[2, :3])
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_two_masks_of_one_sequence_stay_with_their_own_layers():
    code = """steps = x |> connect(rnn_layer(2, 2, sequences = true))
    pools = map((real, input_node("other")), mask => (steps, mask) |> connect(global_pool_layer()))
    graph(pools |> connect(add_layer()))"""
    assert run(code).core.network.nodes[0].sources == (0,)


def test_statistics_loss_and_scores_count_only_real_steps():
    code = """net = graph((x, real) |> connect((batch_norm_layer(2), dense_layer(2, 3))), seed = 1)
    given = {x = X, real = R}
    net = net.fit(given, Y, 1, loss = "cross_entropy", lr = 1e-9, validation = (given, Y))
    (net, net.predict(given), net.evaluate(given, Y))"""
    net, logits, scores = run(code, X=padded(X, 50), Y=padded(Y, -100), R=REAL)
    np.testing.assert_allclose(net.stats[0]["mean"], X[REAL].mean(axis=0), atol=1e-5)
    np.testing.assert_allclose(net.stats[0]["var"], X[REAL].var(axis=0), atol=1e-5)
    loss = torch.nn.functional.cross_entropy(
        torch.tensor(logits[REAL]), torch.tensor(Y[REAL]).long()
    ).item()
    assert list(net.classes) == [0, 1, 2]
    assert [scores["loss"], *net.loss_history, *net.val_history] == pytest.approx([loss] * 3, 1e-4)
    assert scores["accuracy"] == pytest.approx(np.mean(logits.argmax(-1)[REAL] == Y[REAL]))


@pytest.mark.parametrize(
    "training",
    [
        "fit({x = X, real = R}, Y, 2, batch_size = 3)",
        "compile(loss = (y, out) => mean(y - out)).learn_one({x = one, real = R[2, :]}, Y[2, :])",
    ],
)
def test_what_the_padding_holds_changes_nothing_in_a_regressor_of_each_step(training):
    code = f"""net = graph((x, real) |> connect(rnn_layer(2, 1, sequences = true)), 1, scale = true)
    net.{training}.predict({{x = X, real = R}})"""
    first, second = (
        run(code, X=padded(X, x), one=padded(X, x)[2], Y=padded(Y, y), R=REAL)
        for x, y in ((0, 0), (-9999, np.nan))
    )
    np.testing.assert_allclose(first, second, atol=1e-6)
