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


def test_masked_batch_norm_trains_as_pytorchs_does_on_the_real_steps():
    code = """layers = (batch_norm_layer(2), dense_layer(2, 1))
    net = graph((x |> connect(dense_layer(2, 2)), real) |> connect(layers), seed = 1)
    (net.params, net.fit({x = X, real = R}, Y, 3, optimizer = sgd(0.1)).params)"""
    first, found = run(code, X=padded(X, 50), Y=Y, R=REAL)
    peer = torch.nn.Sequential(
        torch.nn.Linear(2, 2), torch.nn.BatchNorm1d(2), torch.nn.Linear(2, 1)
    ).double()
    for place in (0, 2):
        peer[place].weight.data = torch.tensor(np.array(first[place]["w"]).T)
        peer[place].bias.data.zero_()
    optimizer = torch.optim.SGD(peer.parameters(), 0.1)
    for _ in range(3):
        optimizer.zero_grad()
        ((peer(torch.tensor(X[REAL]))[:, 0] - torch.tensor(Y[REAL])) ** 2).mean().backward()
        optimizer.step()
    np.testing.assert_allclose(found[0]["w"], peer[0].weight.data.T, atol=1e-5)


MASKED = """h = (x, real) |> connect(attention_layer(2))
twice = custom_layer((v, p) => 2 * v, {})
total = custom_layer((v, p) => sum(v[0] * reshape(v[1], 1, -1, 1), axis = 1), {})
small = custom_layer((v, p) => where(v[:, :, 0] < 40, 1, 0), {})
reader = model_layer(sequential(gru_layer(2, 2, sequences = true, bidirectional = true)))
"""


@pytest.mark.parametrize(
    ("node", "blamed"),
    [
        ("h |> connect((maxpool_layer(2), global_pool_layer()))", "maxpool_layer cannot"),
        ("h |> connect((conv1d_layer(2, 2, 3, stride = 2), lstm_layer(2, 1)))", "conv1d_layer"),
        ('h |> connect(conv1d_layer(2, 2, 3, padding = "valid"))', "conv1d_layer"),
        ("h |> connect((flatten_layer(), dense_layer(10, 1)))", "flatten_layer"),
        ("h |> connect((twice, global_pool_layer()))", "custom_layer"),
        ("h |> connect(residual_layer((reshape_layer(-1), reshape_layer(5, 2))))", "reshape_layer"),
        ("(h |> connect(reader), real) |> connect(global_pool_layer())", "model_layer works"),
        ("(x |> connect(reader), real) |> connect(global_pool_layer())", "model_layer works"),
        ('(h, input_node("b")) |> connect((attention_layer(2), rnn_layer(2, 1)))', "rnn_layer"),
        ("(x, real |> connect(twice)) |> connect(attention_layer(2))", "the loss cannot tell"),
    ],
)
def test_losing_a_mask_is_an_error(node, blamed):
    with pytest.raises(dalang.DaError, match=blamed):
        run(f"{MASKED}graph({node})")


@pytest.mark.parametrize(
    "node",
    [
        "(h |> connect(twice), real) |> connect(global_pool_layer())",
        "(h, real) |> connect(total)",
        "(x, x |> connect(small)) |> connect(rnn_layer(2, 1))",
        "(x, real) |> connect((model_layer(graph(h)), global_pool_layer()))",
    ],
)
def test_a_mask_that_is_given_again_worked_out_or_used_inside_still_hides_the_padding(node):
    code = f"""{MASKED}net = graph({node}, seed = 1)
    map((A, B), X => net.predict({"X" if "real" not in node else "{x = X, real = R}"}))"""
    np.testing.assert_allclose(*run(code, A=padded(X, 50), B=padded(X, 70), R=REAL), atol=1e-5)
