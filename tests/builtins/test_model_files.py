import subprocess
import sys
from dataclasses import replace
from unittest.mock import Mock

import pytest

import dalang
from dalang import DaError
from dalang.base import exits
from dalang.base.errors import DalangError
from dalang.nn.files import container
from dalang.nn.model.replay import Replay

START = """
X = randn(50, 3, seed = 1); y = 100 + X * [1, 2, 3]
snake(x) := x + sin(x) .^ 2
pinball(y, out) := max(0.9 * (y - out), 0.1 * (out - y))
layers = (dense_layer(3, 8, snake), dropout_layer(0.2), dense_layer(8, 1, activation = sin))
net = sequential(layers, scale = true)
net = net.compile(adam(step_decay(0.01, 3, 0.7)), loss = pinball, l2 = 0.01)
"""


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_five_epochs_and_five_more_in_a_new_process_are_ten(evaluate, tmp_path):
    evaluate(START + 'net.fit(X, y, 5).save_model("5"); net.fit(X, y, 10).save_model("10")')
    resume = 'load_model("5", {snake = snake, pinball = pinball}).fit(X, y, 5).save_model("5+5")'
    subprocess.run([sys.executable, "-m", "dalang", "-e", START + resume], check=True)
    assert (tmp_path / "5+5").read_bytes() == (tmp_path / "10").read_bytes()


def test_a_stream_goes_on_as_if_never_stopped(evaluate):
    assert evaluate("""
        X = 1.7e9 + randn(20, 3, seed = 1)
        labels = ("b", "a", "b", "c")
        steady = mlp_classifier(3, [8], 4, dropout = 0.3)
        stopping = steady
        for i = 0 to 19
            steady = steady.learn_one(X[i], labels[i mod 4])
            stopping.learn_one(X[i], labels[i mod 4]).save_model("net")
            stopping = load_model("net")
        end
        equal(steady, stopping) and stopping.steps == 20
    """)


def test_missing_functions_are_all_named(evaluate):
    with pytest.raises(DaError, match="needs the functions `snake` and `pinball`") as raised:
        evaluate(START + 'net.save_model("net"); load_model("net")')
    assert "functions = {snake = snake, pinball = pinball}" in raised.value.hint


def test_a_function_named_as_a_builtin_is_not_taken_for_it(evaluate):
    evaluate('tan(x) := 2 * x; sequential(dense_layer(1, 1, tan)).save_model("net")')
    with pytest.raises(DaError, match="needs the function `tan`"):
        evaluate('load_model("net")')


@pytest.mark.parametrize(
    "use", ['net.save_model("net")', 'print(net.fit([1], [1], checkpoint = "net"))']
)
def test_an_unnamed_function_cannot_be_saved(evaluate, tmp_path, use):
    with pytest.raises(DaError, match="no name") as raised:
        evaluate(f"net = sequential(dense_layer(1, 1, x => 2 * x)); {use}")
    assert "name(x) := …" in raised.value.hint
    assert not list(tmp_path.iterdir())


def test_two_functions_cannot_share_a_name(evaluate):
    with pytest.raises(DaError, match="two different functions named `times`"):
        evaluate("""
            function by(k)
                times(x) := k * x
                return times
            end
            sequential((dense_layer(1, 1, by(2)), dense_layer(1, 1, by(3)))).save_model("net")
        """)


def test_a_checkpoint_holds_the_result_and_survives_a_rerun(evaluate):
    script = """
        net = mlp_regressor(1, [], seed = 1)
        {}
        net = net.fit([1, 2], [3, 4], epochs = 3, checkpoint = "net")
        (net.steps, equal(net, load_model("net")))
    """
    assert evaluate(script.format("")) == [3, True]
    with pytest.raises(DaError, match="trained for 3 steps") as raised:
        evaluate(script.format(""))
    assert evaluate(script.format(raised.value.hint.split("`")[1])) == [6, True]


@pytest.mark.parametrize("code", ['load_model("net")', 'mlp_regressor(1, []).save_model("net")'])
def test_an_engine_without_files_refuses(code):
    with pytest.raises(DaError, match="may not read or write"):
        dalang.Engine(files=False).run(code)


def test_a_file_that_claims_a_huge_replay_is_refused(evaluate, tmp_path):
    path = tmp_path / "net.safetensors"
    model = evaluate("mlp_regressor(2, [2]).compile(replay = 2)")
    evaluate("save_model(net, path)", net=replace(model, replay=Replay(10**9, 1000)), path=path)
    with pytest.raises(dalang.DaError, match="is damaged: its `replay` cannot be"):
        evaluate("load_model(path)", path=path)


@pytest.mark.parametrize(
    "code",
    [
        "cnn_classifier([8, 2], [4], 3)",
        'resnet_classifier([8, 8, 1], [2, 4], ("a", "b"))',
        "rnn_classifier(2, 4, 3)",
        "rnn_regressor(2, 4)",
        "mlp_classifier(2, [], [1e300, 2])",
        "transformer_classifier([6, 2], 4, 3)",
        "autoencoder([7, 9, 3], [2, 2], 3)",
        "forecaster(2, 4, 3)",
        "incremental_pca(2)",
        "sequential(model_layer(sequential(pca_layer(4, 2))))",
    ],
)
def test_what_a_builtin_makes_passes_the_checks_of_loading(evaluate, code):
    assert evaluate(f'net = {code}; net.save_model("net"); equal(load_model("net"), net)')


def test_a_layer_in_a_file_is_checked_as_a_scripts_is(evaluate, tmp_path):
    evaluate('sequential(dropout_layer(0.5)).save_model("net")')
    description, arrays = container.read(tmp_path / "net")
    description["nodes"][0]["layer"]["rate"] = 1
    container.write(tmp_path / "net", description, arrays)
    with pytest.raises(DaError, match="is damaged: `rate` of `dropout_layer` must be"):
        evaluate('load_model("net")')


@pytest.mark.parametrize(
    ("code", "change", "message"),
    [
        ("mlp_regressor(1, [])", lambda d, _: d.update(l1=2**31), "its `l1` cannot be"),
        (
            "mlp_regressor(1, [])",
            lambda d, _: d["outputs"][0].update(loss={"arrays": {}}),
            "its `outputs` cannot be",
        ),
        (
            "sequential(pca_layer(2, 1))",
            lambda _, arrays: arrays["stats.0.axes"].fill(float("nan")),
            "its principal components are not finite",
        ),
        (
            "incremental_pca(1).fit([1, 2; 3, 5])",
            lambda _, arrays: arrays["inputs.0.origin"].fill(float("nan")),
            "the array inputs.0.origin is not finite",
        ),
    ],
)
def test_what_would_fail_in_use_is_refused_on_loading(evaluate, tmp_path, code, change, message):
    evaluate(f'{code}.save_model("net")')
    change(*(parts := container.read(tmp_path / "net")))
    container.write(tmp_path / "net", *parts)
    with pytest.raises(DaError, match=f"is damaged: {message}"):
        evaluate('load_model("net")')


@pytest.fixture
def fit_while_saving_raises(evaluate, monkeypatch):
    def fit(failure):
        with monkeypatch.context() as disk:
            disk.setattr(container, "write", Mock(side_effect=failure))
            return evaluate('mlp_regressor(1, [2]).fit([1, 2], [3, 4], 3, checkpoint = "net")')

    return fit


@pytest.mark.parametrize("failure", [DalangError("no space left on device"), MemoryError])
def test_a_failed_checkpoint_does_not_cost_the_fit(
    evaluate, fit_while_saving_raises, failure, capsys
):
    assert fit_while_saving_raises(failure).steps == 3
    assert "warning: the checkpoint was not written" in capsys.readouterr().err
    assert exits.finish() == []
    assert evaluate('load_model("net").steps') == 3


def test_ctrl_c_in_the_last_checkpoint_does_not_cost_the_fit(evaluate, fit_while_saving_raises):
    with pytest.raises(KeyboardInterrupt):
        fit_while_saving_raises(KeyboardInterrupt)
    assert exits.finish() == []
    assert evaluate('load_model("net").steps') == 3


def test_a_failed_checkpoint_does_not_replace_a_later_save(evaluate, fit_while_saving_raises):
    fit_while_saving_raises(DalangError("no space left on device"))
    evaluate('rnn_regressor(2, 4).save_model("./net")')
    assert exits.finish() == []
    assert evaluate('load_model("net").kind') == "rnn_regressor"
