"""Exported files, run in ONNX Runtime beside `predict`."""

import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import dalang
from dalang.nn import export
from dalang.nn.backend import converter, runtime

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnx
import onnxruntime

pytestmark = pytest.mark.usefixtures("quick_compilation")

PENGUINS = (Path(__file__).parents[2] / "examples" / "data" / "penguins.csv").as_posix()
RANDOM = np.random.default_rng(0)
ROWS = 33


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def exported(code, **variables):
    """The model that the code gives, and a session of its file."""
    engine = dalang.Engine()
    for name, value in variables.items():
        engine[name] = value
    net = engine.run(code)
    net.export_onnx("net.onnx")
    onnx.checker.check_model("net.onnx", full_check=True)
    return net, onnxruntime.InferenceSession("net.onnx")


def assert_agree(net, session, X):
    feed = X if isinstance(X, dict) else {"input": X}
    wanted = net.predict(X)
    wanted = list(wanted.values()) if isinstance(wanted, dict) else [wanted]
    for rows in (1, 2, ROWS):
        found = session.run(None, {name: x[:rows] for name, x in feed.items()})
        for out, whole in zip(found, wanted, strict=True):
            np.testing.assert_allclose(out, whole[:rows], rtol=0, atol=1e-4, strict=True)


def samples(*shape):
    return 40 + 9 * RANDOM.normal(size=(ROWS, *shape))


def shapes(ports):
    return {port.name: port.shape for port in ports}


READY_MADE = {
    "mlp_classifier(4, [8], 3, dropout = 0.2)": (4,),
    "mlp_regressor(4, [8])": (4,),
    "cnn_classifier([6, 6, 1], [4], 3)": (6, 6, 1),
    "resnet_classifier([8, 2], [4], 3)": (8, 2),
    "transformer_classifier([5, 2], 8, 3, heads = 2, depth = 1)": (5, 2),
    'rnn_classifier(2, 4, 3, cell = "lstm")': (5, 2),
    'rnn_regressor(2, 4, cell = "rnn")': (5, 2),
    "autoencoder(4, [8], 2)": (4,),
    'forecaster(2, 4, 3, cell = "gru")': (5, 2),
}


@pytest.mark.parametrize("call", READY_MADE)
def test_a_trained_architecture_agrees(call, capfd):
    X = samples(*READY_MADE[call])
    targets = {
        "classifier": np.arange(ROWS) % 3,
        "regressor": samples(),
        "autoencoder": None,
        "forecaster": samples(3, 2),
    }
    (y,) = (y for kind, y in targets.items() if kind in call)
    net, session = exported(f"seed(1); {call}.fit(X, y, epochs = 2, lr = 0.02)", X=X, y=y)
    assert_agree(net, session, samples(*READY_MADE[call]))
    assert capfd.readouterr() == ("", "")  # nor does the file make ONNX Runtime warn
    assert [path.name for path in Path().iterdir()] == ["net.onnx"]


def test_timestamps_stay_distinct_going_in_and_coming_out():
    X = 1.7e9 + np.arange(ROWS, dtype=float)[:, None]
    net, session = exported("mlp_regressor(1, [], seed = 1).fit(X, X, epochs = 1)", X=X)
    assert_agree(net, session, X)
    assert len(np.unique(session.run(None, {"input": X})[0])) == ROWS


def test_a_graph_keeps_its_names_and_labels_and_takes_any_length():
    def data(steps):
        return {
            "words": RANDOM.integers(9, size=(ROWS, steps)) * 1.0,
            "real": (np.arange(steps) < np.arange(ROWS)[:, None] % steps) * 1.0,
            "level": samples(steps + 1, 2),
        }

    code = """
        words = input_node("words") |> connect(embedding_layer(9, 4))
        text = (words, input_node("real")) |> connect(global_pool_layer())
        sound = input_node("level") |> connect(gru_layer(2, 2, bidirectional = true))
        both = (text, sound) |> connect(concat_layer())
        mood = both |> connect(dense_layer(8, 2, activation = "softmax"))
        net = graph({mood = mood, level = both |> connect(dense_layer(8, 1))}, scale = true)
        net.fit(X, Y, epochs = 1, seed = 1, loss = {mood = "cross_entropy", level = "mse"})
    """
    Y = {"mood": ["sad", "glad", "sad"] * (ROWS // 3), "level": samples()}
    net, session = exported(f"seed(1)\n{code}", X=data(4), Y=Y)
    assert list(shapes(session.get_outputs())) == ["mood", "level_"]
    assert session.get_modelmeta().custom_metadata_map == {"classes.mood": '["glad", "sad"]'}
    assert_agree(net, session, data(4))
    assert_agree(net, session, data(11))


def test_a_length_that_the_layers_depend_on_is_fixed():
    code = "sequential((flatten_layer(), dense_layer(6, 1))).learn_one(ones(3, 2), 1)"
    assert shapes(exported(code)[1].get_inputs()) == {"input": ["batch", 3, 2]}


def test_a_class_that_is_yet_to_be_seen_has_no_label():
    net, session = exported("mlp_classifier(2, [], 3, seed = 1).learn_one([1, 2], 7)")
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == [7, None, None]
    assert_agree(net, session, samples(2))


def test_a_scripts_own_functions_go_along():
    code = """
        bend(x) := where(x > 0, sqrt(abs(x[:, [2, 0, 1]])) + max(x), x / 10)
        mix(x, p) := [x * p.w, x[:, 0:1] - mean(x, axis = 1)']
        own = custom_layer(mix, {w = randn(3, 2, seed = 1)})
        sequential((dense_layer(2, 3, activation = bend), own), seed = 1)
    """
    assert_agree(*exported(code), samples(2))


@pytest.mark.parametrize("whole", ["pca", "sequential(model_layer(pca))"])
def test_an_encoder_exports_its_reconstruction_and_as_a_layer_its_code(whole):
    X = samples(2, 3)
    assert_agree(*exported(f"pca = incremental_pca(2).fit(X); {whole}", X=X), X)


def test_a_payload_of_nan_closes_its_gate():
    code = """
        gate = gate_layer((reshape_layer(2, 1), conv1d_layer(1, 1, 2), global_pool_layer()), 1)
        net = graph((input_node("level"), input_node("frame")) |> connect(gate), seed = 1)
        net.learn_one({level = [2], frame = [1, 2]}, 1)
    """
    net, session = exported(code)
    level, frame = np.array([[2.0], [0.5], [2.0]]), np.array([[1, 2], [1, 2], [np.nan] * 2])
    (found,) = session.run(None, {"level": level, "frame": frame})
    np.testing.assert_allclose(
        found, net.predict({"level": level, "frame": [*frame[:2], None]}), atol=1e-4
    )
    assert (found[:, 0] != 0).tolist() == [True, False, False]


def test_a_table_model_takes_columns():
    engine = dalang.Engine()
    engine.run(f't = read_csv("{PENGUINS}")')
    net = engine.run('fit_table(t, "species", epochs = 2, seed = 1)')
    net.export_onnx("net.onnx")
    onnx.checker.check_model("net.onnx", full_check=True)
    session = onnxruntime.InferenceSession("net.onnx")
    engine.run('t = t[0:32, :].drop("species"); t.island[1] = "Atlantis"')
    columns = {name: np.array(engine.run(f't["{name}"]')) for name in engine.run("columns(t)")}
    assert None in columns["sex"] and np.isnan(columns["body_mass_g"]).any()
    columns["sex"] = np.array([cell or "" for cell in columns["sex"]])
    (found,) = session.run(None, columns)
    np.testing.assert_allclose(found, net.predict(engine["t"]), rtol=0, atol=1e-4)


def test_a_table_models_categories_are_matched_as_predict_matches_them():
    trained = ["Red", "a.b", "Émile", "Straße", "x", "X", " ", "(\\E", None]
    net, session = exported(
        'fit_table(table({c = c, y = 1 to length(c)}), "y", task = "regress", validation = 0, '
        "epochs = 1, seed = 1)",
        c=trained * 3,
    )
    spaces = "".join(filter(str.isspace, map(chr, range(sys.maxunicode))))
    cells = [*trained, "red", f"{spaces}RED ", "R ed", "aXb", "A.B", "éMILE", "STRASSE", "x ", "?"]
    (found,) = session.run(None, {"c": np.array([cell or "" for cell in cells], object)})
    wanted = [net.predict({"c": cell})[0] for cell in cells]
    np.testing.assert_allclose(found, wanted, rtol=0, atol=1e-4)


@pytest.mark.parametrize("library", ["jax2onnx", "onnxruntime"])
def test_a_missing_library_gives_the_command_that_installs_it(library, monkeypatch):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(dalang.DaError, match=rf"(?s)`onnx` extra.*pip install.*{library}"):
        exported("mlp_regressor(2, [])")


def test_another_release_of_the_converter_is_refused(monkeypatch):
    monkeypatch.setattr(converter, "RELEASE", "0.1")
    with pytest.raises(dalang.DaError, match=r"(?s)needs jax2onnx 0.1, but.*jax2onnx==0.1"):
        exported("mlp_regressor(2, [])")


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("rnn_classifier(2, 3, 2)", "knows only . x 2"),
        (
            'fit_table(table({c = ("", "", none), y = [0, 1, 1]}), "y", validation = 0)',
            "both missing values and empty text",
        ),
        ("incremental_pca(2)", "needs the size of a sample"),
        ("sequential(dense_layer(2, 2, activation = x => x mod 2))", "no working form in ONNX"),
    ],
)
def test_a_refusal_keeps_the_file_that_was_there(model, words):
    Path("net.onnx").write_text("earlier")
    with pytest.raises(dalang.DaError, match=words):
        exported(model)
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"net.onnx": "earlier"}


def test_a_stored_table_model_still_knows_its_letters():
    path = Path(__file__).parents[1] / "nn" / "version_2_written" / "written.safetensors"
    net, session = exported("load_model(path)", path=path)
    remarks = ["MAÑANA", "LLEGÓ bien"]
    feed = {"day": np.full(2, 1711929600.0), "remark": np.array(remarks, object)}
    wanted = [[net.predict_one({"day": "01/04/24", "remark": x})] for x in remarks]
    np.testing.assert_allclose(session.run(None, feed)[0], wanted, atol=1e-4)


def test_a_wrong_conversion_is_not_written(monkeypatch):
    import jax2onnx

    def faulty(*arguments, to_onnx=jax2onnx.to_onnx, **options):
        graph = to_onnx(*arguments, **options)
        next(node for node in graph.graph.node if node.op_type == "Tanh").op_type = "Erf"
        return graph

    monkeypatch.setattr(jax2onnx, "to_onnx", faulty)
    with pytest.raises(dalang.DaError, match="does not give what `predict` gives"):
        exported('sequential(dense_layer(2, 2, activation = "tanh"), seed = 1)')
    assert not Path("net.onnx").exists()


def test_an_engine_without_files_cannot_export():
    with pytest.raises(dalang.DaError, match="may not read or write files"):
        dalang.Engine(files=False).run('mlp_regressor(2, []).export_onnx("net.onnx")')


def test_another_thread_can_train_in_the_middle_of_an_export(evaluate, monkeypatch):
    runtime.start()
    import jax

    code = "rnn_regressor(1, 7, seed = 1).fit(reshape(1 to 6, 2, 3, 1), [1, 2], epochs = 2)"
    trained, predict = [], export._predict

    def meanwhile(*arguments):
        """Train on another thread, while the export traces."""
        if not trained:
            thread = threading.Thread(target=lambda: trained.append(evaluate(code)))
            thread.start()
            thread.join()
        return predict(*arguments)

    monkeypatch.setattr(export, "_predict", meanwhile)
    net = dalang.Engine().run("sequential(dense_layer(2, 2))")
    net.export_onnx("net.onnx")
    assert trained[0].state.weights.dtype == jax.numpy.ones(1).dtype == np.float32
    np.testing.assert_array_equal(trained[0].state.weights, evaluate(code).state.weights)


def test_an_export_prints_nothing_and_leaves_jax_alone():
    program = """
import dalang, jax, jax.numpy as jnp
def functions():
    return [dict(vars(module)) for module in (jnp, jax.lax, jax.nn)], dict(jax.config.values)
modules, options = functions()
dalang.Engine().run('''
    mlp_classifier(2, [3], 2).export_onnx("net.onnx")
    odd = sequential(dense_layer(2, 2, activation = x => x mod 2))
    try; odd.export_onnx("no.onnx"); catch e; end
''')
for before, after in zip(modules, functions()[0]):
    assert all(after[name] is value for name, value in before.items())
assert options.items() <= functions()[1].items()
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert [path.name for path in Path().iterdir()] == ["net.onnx"]


@pytest.mark.parametrize(
    ("first_layer", "faults"),
    [
        ('dense_layer(3, 3, activation = "tanh")', [np.nan, np.inf, -1e39]),
        ("embedding_layer(5, 3), maxpool_layer(3), flatten_layer()", [5, -1, 0.5, np.nan]),
    ],
)
def test_a_sample_that_predict_refuses_gives_nan_and_spoils_no_other(first_layer, faults):
    X = np.random.default_rng(0).integers(5, size=(8, 3)).astype(float)
    code = f"sequential(({first_layer}, dense_layer(3, 2))).fit(X, X[:, 0:1], epochs = 1)"
    net, session = exported(code, X=X)
    X[: len(faults), 1] = faults
    (found,) = session.run(None, {"input": X})
    assert np.isnan(found[: len(faults)]).all()
    np.testing.assert_allclose(found[len(faults) :], net.predict(X[len(faults) :]), atol=1e-4)
