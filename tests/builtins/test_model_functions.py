"""A model runs the functions that it was given, and a model file takes back no others."""

import threading

import numpy as np
import pytest

import dalang
from dalang import DaError
from dalang.nn.files import container

pytestmark = pytest.mark.usefixtures("quick_compilation")


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("read", ["sensor()", '"k".read_text().number()', "map((0,), meter)[0]"])
def test_each_model_keeps_what_its_function_first_read(read):
    engine, level = dalang.Engine(), [0.0]

    @engine.builtin
    def sensor() -> float:
        return level[0]

    engine["meter"] = lambda _: level[0]
    engine.run(f"f(x) := x * {read}; g(x, p) := f(x); nets = ()")
    for level[0] in (2.0, 3.0):
        engine.run(f'write_text("{level[0]}", "k")')
        build = "nets = append(nets, sequential((activation_layer(f), custom_layer(g))))"
        assert engine.run(f"{build}; sum(nets[end].predict([1; 0]))") == level[0] ** 2
    assert engine.run("sum(nets[0].predict(ones(50, 2)))") == 400  # in a program of another shape


def test_one_function_that_reads_a_file_can_be_saved_in_two_layers(evaluate):
    script = """
        write_text("2", "k")
        f(x) := x * number(read_text("k"))
        sequential((activation_layer(f), activation_layer(f))).save_model("net")
        sum(load_model("net", functions = {f = f}).predict([1; 0]))
    """
    assert evaluate(script) == 4
    with pytest.raises(DaError, match="other results"):
        evaluate(
            'write_text("3", "k"); f(x) := x * number(read_text("k")); load_model("net", {f = f})'
        )


def test_a_bad_index_in_a_layer_is_not_passed_over(evaluate):
    with pytest.raises(DaError, match=r"NaN|not finite"):
        evaluate("""
            function f(x, p)
                v = zeros(1, 2)
                v[0, x[0, 0]] = 1
                return v
            end
            sequential(custom_layer(f)).predict([0; 2])
        """)


@pytest.mark.parametrize(
    ("function", "model"),
    [
        ("f(x) := k * x", "sequential(activation_layer(f))"),
        ("f(x) := min(x, 3 * k)", "sequential(residual_layer(dense_layer(1, 1, f)))"),
        ("f(x) := x .* [1, k]", "sequential(model_layer(sequential(dense_layer(3, 2, f))))"),
        ("f(x) := log(x) + k", "sequential((conv1d_layer(1, 2, 3), flatten_layer(), TAIL))"),
        ("f(x, p) := x * p.w + k * p.b", "sequential(custom_layer(f, {w = eye(5), b = 0}))"),
        ("f(x, p) := p.t[x[:, 0], :] * k", "sequential(custom_layer(f, {t = eye(3)}))"),
        ("f(x, p) := x[0] + k * x[1]", "graph(connect(TWO, custom_layer(f)))"),
        ("f(y, out) := abs(y - out) .^ k", "mlp_regressor(2, []).compile(loss = f)"),
        ("f(y, out) := k * cross_entropy(y, out)", "mlp_classifier(2, [], 3).compile(loss = f)"),
    ],
)
def test_a_function_with_other_results_is_refused(evaluate, function, model):
    model = model.replace("TAIL", "dense_layer(14, 2, f)")
    model = model.replace("TWO", '(input_node("a"), input_node("b"))')
    evaluate(f'k = 2; {function}; {model}.save_model("net")')
    load = f'{function}; load_model("net", functions = {{f = f}})'
    evaluate(f"k = 2; {load}")
    with pytest.raises(DaError, match="this `f` gives other results"):
        evaluate(f"k = 2.001; {load}")


@pytest.mark.parametrize(
    ("saved", "given"),
    [
        ("x .* sigmoid(x)", "x / (1 + exp(-x))"),
        ("sin(exp(x))", "sin(exp(x) * (1 + 1e-15))"),
        ("sin(30 * x)", "sin(30.000001 * x)"),
        ("(x + 0.1) - x - 0.1", "0 * x"),
    ],
)
def test_other_rounding_is_the_same_function(evaluate, saved, given):
    evaluate(f'f(x) := {saved}; sequential(dense_layer(1, 3, f)).save_model("net")')
    evaluate(f'f(x) := {given}; load_model("net", functions = {{f = f}})')


def test_the_record_keeps_its_meaning_and_is_optional(evaluate, tmp_path, capsys):
    script = "function f(x); print(1); return 2 * x; end"
    evaluate(f'{script}; sequential(dense_layer(1, 1, f)).save_model("net")')
    assert not capsys.readouterr().out
    description, arrays = container.read(tmp_path / "net")
    (probe,) = description.pop("probes")
    u = evaluate("rand(16, seed = 0)")
    assert probe["arguments"] == ["1x1"]
    weighted = 2 * (2 * u - 1) * (1 + u) / 16
    np.testing.assert_allclose(probe["results"][0], weighted.reshape(4, 4).sum(axis=0))
    container.write(tmp_path / "net", description, arrays)
    evaluate('f(x) := x; load_model("net", functions = {f = f})')
    container.write(tmp_path / "net", {**description, "probes": [{"function": "f"}]}, arrays)
    with pytest.raises(DaError, match="is damaged"):
        evaluate('f(x) := x; load_model("net", functions = {f = f})')


def test_a_fit_records_a_function_that_only_its_data_suits(evaluate):
    function = "f(x, p) := p.w * reshape(x, 1, 7)[:, 0:0] * k"
    fit = 'sequential(custom_layer(f, {w = 1})).fit(ones(2, 7), [1, 1], 1, checkpoint = "net")'
    evaluate(f"k = 1; {function}; net = {fit}")
    with pytest.raises(DaError, match="other results"):
        evaluate(f'k = 2; {function}; load_model("net", functions = {{f = f}})')


def test_the_thread_that_writes_checkpoints_runs_no_function():
    engine, threads = dalang.Engine(), set()
    engine["note"] = lambda x: threads.add(threading.current_thread().name)
    engine.run("""
        function f(x); note(x); return 2 * x; end
        learner = start_learner(sequential(dense_layer(1, 1, f)), checkpoint = "net")
        submit(learner, [1], 1)
        net = stop(learner)
    """)
    assert "checkpoints" not in threads
    with pytest.raises(DaError, match="other results"):
        engine.run('f(x) := 3 * x; load_model("net", functions = {f = f})')
