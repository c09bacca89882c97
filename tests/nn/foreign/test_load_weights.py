"""`load_weights` beside the PyTorch networks that wrote the files."""

from collections import OrderedDict

import numpy as np
import pytest
import torch
from safetensors.torch import save_file, save_model
from torch import nn

import dalang

pytestmark = pytest.mark.usefixtures("quick_compilation")


class Net(nn.Module):
    def __init__(self, run, **modules):
        super().__init__()
        self.run = run
        for name, module in modules.items():
            setattr(self, name, module)

    def forward(self, x):
        return self.run(self, x)


def named(**modules):
    return nn.Sequential(OrderedDict(modules))


@pytest.fixture
def loading(tmp_path):
    """Gives an engine with `path`, some samples `X`, and PyTorch's output `Y` for them."""

    def prepare(peer, *shape, tokens=None, first=False):
        torch.manual_seed(0)
        for name, x in peer.state_dict().items():  # so that no two arrays are alike
            if x.is_floating_point():
                x.copy_(torch.rand(x.shape) + 0.5 if "var" in name else torch.randn(x.shape) / 2)
        save_model(peer, path := tmp_path / "weights.safetensors")
        X = torch.randint(tokens, (3, *shape)) if tokens else torch.randn(3, *shape)
        Y = peer.eval()(X.movedim(-1, 1) if first else X).detach()
        engine = dalang.Engine()
        engine["path"], engine["X"] = path, X.double().numpy()
        engine["Y"] = (Y.movedim(1, -1) if Y.ndim == 4 else Y).double().numpy()
        return engine

    return prepare


def agrees(engine, model, options=""):
    found = engine.run(f"net = {model}.load_weights(path, X[0]{options}); net.predict(X)")
    np.testing.assert_allclose(found, engine["Y"], rtol=1e-4, atol=1e-4)


def test_a_picture_through_groups_statistics_and_a_flatten(loading):
    peer = nn.Sequential(
        *(nn.Conv2d(2, 4, (3, 2), groups=2, bias=False), nn.BatchNorm2d(4), nn.PReLU()),
        *(nn.MaxPool2d(3, 2, 1), nn.Flatten(), nn.Dropout(), nn.BatchNorm1d(24), nn.Linear(24, 2)),
    )
    model = """sequential((
        conv2d_layer(2, 4, [3, 2], padding = "valid", groups = 2), batch_norm_layer(4),
        prelu_layer(4), maxpool_layer(3, 2, "same"), flatten_layer(), dropout_layer(0.5),
        batch_norm_layer(24), dense_layer(24, 2)))"""
    agrees(engine := loading(peer, 7, 5, 2, first=True), model)
    with pytest.raises(dalang.DaError, match="depends on the size of a sample"):
        engine.run(f"{model}.load_weights(path)")
    # As in PyTorch, a batch of 32 moves the statistics by a tenth.
    assert engine.run("32 / (net.stats[1].count + 32)") == 0.1


def test_a_flattened_sequence_beside_other_features(loading):
    peer = Net(
        lambda m, x: m.out(torch.cat([x.flatten(1), m.conv(x.mT).relu().flatten(1)], 1)),
        conv=nn.Conv1d(2, 3, 3, padding=1),
        out=nn.Linear(20, 2),
    )
    engine = loading(peer, 4, 2)
    engine.run("""x = input_node("x")
        found = x |> connect((conv1d_layer(2, 3, 3, activation = "relu"), flatten_layer()))
        both = (x |> connect(flatten_layer()), found) |> connect(concat_layer())""")
    agrees(engine, "graph(both |> connect(dense_layer(20, 2)))")


@pytest.mark.parametrize(
    ("layers", "run"),
    [
        ("conv, noise_layer(0.1)", lambda m, x: m.conv(x.mT)),
        ("residual_layer(conv)", lambda m, x: x.mT + m.conv(x.mT)),
        ("conv, dense_layer(3, 3), prelu_layer(3)", lambda m, x: m.slope(m.each(m.conv(x.mT).mT))),
    ],
)
def test_a_sequences_order_is_that_of_the_last_layer_that_has_one(loading, layers, run):
    modules = {"conv": nn.Conv1d(3, 3, 1), "out": nn.Linear(6, 2)}
    modules |= {"each": nn.Linear(3, 3), "slope": nn.PReLU()} if "prelu" in layers else {}
    engine = loading(Net(lambda m, x: m.out(run(m, x).flatten(1)), **modules), 2, 3)
    engine.run("conv = conv1d_layer(3, 3, 1)")
    agrees(engine, f"sequential(({layers}, flatten_layer(), dense_layer(6, 2)))")


@pytest.mark.parametrize(
    ("layers", "options", "fault"),
    [
        ("conv, flatten_layer()", "ones(2, 3)", "undone at the model's output"),
        ("reshape_layer(2, 3), conv", "ones(6)", "undone at the model's input"),
        ("conv,", "zeros(2, 3), zeros(2, 3)", "one value throughout"),
    ],
)
def test_what_could_not_be_undone_or_checked_is_refused(loading, layers, options, fault):
    engine = loading(nn.Conv1d(3, 3, 1, bias=False), 2, 3, first=True)
    engine.run("conv = conv1d_layer(3, 3, 1)")
    with pytest.raises(dalang.DaError, match=fault):
        engine.run(f"sequential(({layers})).load_weights(path, {options})")


def test_a_model_that_was_trained_forgets_it(loading, tmp_path):
    engine = loading(nn.Sequential(nn.Linear(2, 3), nn.Linear(3, 1)), 2)
    engine["file"] = tmp_path / "net"
    engine.run("""a = input_node("x") |> connect(dense_layer(2, 3))
        net = graph({a = a, b = connect(a, dense_layer(3, 1))})
        net.fit(X, {a = ones(3, 3), b = Y}, epochs = 1).load_weights(path).save_model(file)""")
    assert "already trained" in repr(engine.run("load_model(file)"))


def test_a_decoder_that_reshapes_a_vector(loading):
    peer = nn.Sequential(
        *(nn.Linear(2, 18), nn.BatchNorm1d(18), nn.ReLU()),
        *(nn.Unflatten(1, (3, 2, 3)), nn.ConvTranspose2d(3, 2, 4, 2, 1)),
    )
    model = """sequential((dense_layer(2, 18), batch_norm_layer(18), activation_layer("relu"),
        reshape_layer(2, 3, 3), conv_transpose2d_layer(3, 2, 4)))"""
    agrees(loading(peer, 2), model)


def test_tokens_through_recurrent_levels_and_attention(loading):
    def run(m, x):
        x = m.rnn(m.lstm(m.gru(m.words(x))[0])[0])[0]
        return m.head(m.look(x, x, x)[0])

    peer = Net(
        run,
        words=nn.Embedding(5, 4),
        gru=nn.GRU(4, 2, batch_first=True, bidirectional=True),
        lstm=nn.LSTM(4, 4, 2, batch_first=True),
        rnn=nn.RNN(4, 4, batch_first=True, bias=False),
        look=nn.MultiheadAttention(4, 2, batch_first=True),
        head=nn.Linear(4, 5),  # its weight has the embedding's shape
    )
    model = """sequential((embedding_layer(5, 4), gru_layer(4, 2, true, true),
        lstm_layer(4, 4, true), lstm_layer(4, 4, true), rnn_layer(4, 4, true),
        attention_layer(4, 2), dense_layer(4, 5)))"""
    agrees(loading(peer, 3, tokens=5), model)


def test_a_transformer_is_loaded_only_if_it_is_seen_to_agree(loading):
    def block(norm_first):
        peer = nn.TransformerEncoderLayer(4, 2, 8, batch_first=True, norm_first=norm_first)
        return loading(peer, 3, 4)

    model = "sequential(transformer_layer(4, 2, 8))"
    agrees(block(True), model, ", expected = Y[0]")
    with pytest.raises(dalang.DaError, match="differs from `expected`"):
        agrees(block(False), model, ", expected = Y[0]")
    with pytest.raises(dalang.DaError, match="norm_first"):
        agrees(
            block(False), model, ', names = ("norm1", "self_attn", "norm2", "linear1", "linear2")'
        )


def test_indices_are_in_the_order_of_numbers_and_scaling_goes(loading):
    peer = nn.Sequential(*(x for _ in range(6) for x in (nn.Linear(2, 2), nn.ReLU())))[:-1]
    engine = loading(peer, 2)
    agrees(engine, "mlp_regressor(2, [2, 2, 2, 2, 2], 2)")
    assert engine.run("equal(net.fit(X, Y, 1, optimizer = sgd(1e-9)).predict(X), Y, 1e-4)")
    engine.run("net = mlp_classifier(2, [2, 2, 2, 2, 2], 2).load_weights(path)")
    assert list(engine.run("net.predict_class(X)")) == list(engine["Y"].argmax(1))


@pytest.mark.parametrize(("first", "second"), [("inner", "head"), ("fc2", "fc1"), ("l2", "l1")])
def test_modules_of_one_shape_are_never_guessed(loading, first, second):
    engine = loading(named(**{first: nn.Linear(2, 2), second: nn.Linear(2, 2)}), 2)
    model = "sequential((dense_layer(2, 2), dense_layer(2, 2)))"
    with pytest.raises(dalang.DaError, match=f"`{second}` and `{first}` have the same shape"):
        agrees(engine, model)
    with pytest.raises(dalang.DaError, match="differs from `expected`"):
        agrees(engine, model, ", Y[0]")
    agrees(engine, model, f', names = ("{first}", "{second}")')


def test_branches_have_no_order(loading):
    engine = loading(nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2)), 2)
    with pytest.raises(dalang.DaError, match=r"which is layer 1\.1 \(dense\) and which layer 1\.2"):
        agrees(engine, "sequential(residual_layer(dense_layer(2, 2), dense_layer(2, 2)))")


def test_a_mismatch_names_both_sides_and_names_can_leave_modules_out(loading):
    engine = loading(named(body=nn.Sequential(nn.Linear(2, 3)), fc=nn.Linear(3, 4)), 2)
    engine.run("net = sequential((dense_layer(2, 3), dense_layer(3, 5))); before = net.params")
    both = r"layer 2 \(dense\) with \(weight 5 x 3\).*`fc` with \(.*weight 4 x 3"
    with pytest.raises(dalang.DaError, match=both):
        engine.run("net.load_weights(path)")
    assert engine.run("equal(net.params, before)")
    with pytest.raises(dalang.DaError, match="1 module left: `fc`"):
        engine.run("net.cut(0).load_weights(path)")
    engine.run('net.cut(0).load_weights(path, names = ("body",))')


def test_types_of_numbers_and_of_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    engine, weight = dalang.Engine(), torch.tensor([[0.5, -2.0]])
    engine.run('net = sequential(dense_layer(2, 1)); net.save_model("own")')
    for dtype in (torch.bfloat16, torch.float16, torch.float64):
        save_file({"weight": weight.to(dtype)}, "sound")
        assert engine.run('net.load_weights("sound").predict_one([2, 1])') == -1
    save_file({"weight": weight * torch.nan}, "nan")
    save_file({"weight": weight.to(torch.int8)}, "int")
    torch.save({"weight": weight}, "pickled")
    (tmp_path / "short").write_bytes((tmp_path / "sound").read_bytes()[:-1])
    faults = {"nan": "NaN", "int": "quantised", "pickled": "a pickle", "short": "cut short"}
    for name, fault in (faults | {"own": "whole Dalang model"}).items():
        with pytest.raises(dalang.DaError, match=fault):
            engine.run(f'net.load_weights("{name}")')
