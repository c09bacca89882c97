import dataclasses
import json
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st

import dalang
from dalang.base.errors import DalangError
from dalang.base.random import Generator
from dalang.nn.files import container, load_model, save_model
from dalang.nn.files.checkpoint import Checkpoint
from dalang.nn.layers import LAYERS, Dense, Layer
from dalang.nn.layers.core.wiring import Node
from dalang.nn.model.model import History, Input, Model, Output, Restraints, State, build
from dalang.nn.model.network import Network
from dalang.nn.model.replay import Replay
from dalang.nn.optim.optimizers import TRANSFORMATIONS
from dalang.nn.optim.schedules import SCHEDULES

pytestmark = pytest.mark.usefixtures("quick_compilation")

DATA = "X = randn(24, 3, seed = 1); y = X * [1, 2, 3]\n"
RATES = {
    "constant": "0.01",
    "step_decay": "step_decay(0.01, 2, 0.5)",
    "cosine_decay": "cosine_decay(0.01, warmup = 1)",
    "one_cycle": "one_cycle(0.01)",
    "reduce_on_plateau": "reduce_on_plateau(0.01, patience = 1)",
}
MODELS = [
    "sequential(dropout_layer(0.5))",
    'mlp_classifier(3, [2], 3).learn_one(X[0], "é")',
    'sequential(dense_layer(3, 3)).compile(loss = "binary_cross_entropy").backward(X, X > 0)',
    "mlp_classifier(3, [], 2).fit(X, y > 0, 2, validation = 0.2, l1 = 0.1, l2 = 1, clip_norm = 2)",
    "mlp_regressor(3, [4]).compile(replay = 2).learn_one(X[0], 1.7e9).learn_one(X[1], 1.7e9 + 1)",
    'fit_table(table({a = [1, nan], b = ("x", none), c = [1, 2]}), "c", validation = 0)',
    'fit_table(table({a = X[:, 0], c = y > 0}), "c", 2, epochs = 1, members = 2, threshold = 0.3)',
    'h = input_node("x") |> connect(dense_layer(3, 1))\n'
    "net = graph({a = h, b = connect(h, dense_layer(1, 1))}).freeze(1)\n"
    "net.fit(X, {a = y, b = -y}, 1, loss_weights = {a = 2})",
    "mlp_regressor(3, [4]).learn_one(X[0], 1).cut(1).add_head(classes = 2)",
]


def run(code):
    return dalang.Engine().run(DATA + code).core


def fields_of(kind):
    """All but a model's cache."""
    if dataclasses.is_dataclass(kind):
        return [field.name for field in dataclasses.fields(kind) if field.name != "cache"]
    return kind._fields


def plain(value):
    """All that a value holds, in a form that compares exactly."""
    if isinstance(value, Replay):  # its rows lie in a log with room to spare
        public = [field.name for field in dataclasses.fields(value) if field.name[0] != "_"]
        return plain({name: getattr(value, name) for name in [*public, "rows"]})
    if dataclasses.is_dataclass(value):
        return type(value), {name: plain(getattr(value, name)) for name in fields_of(type(value))}
    if isinstance(value, dict):
        return {name: plain(part) for name, part in value.items()}
    if isinstance(value, tuple | list):
        return type(value), [*map(plain, value)]
    if hasattr(value, "dtype"):
        return value.dtype, value.shape, np.asarray(value).tobytes()
    return type(value), value


@pytest.fixture
def path(tmp_path):
    return tmp_path / "net.safetensors"


@pytest.fixture(scope="module")
def trained():
    return run("mlp_regressor(3, [4], seed = 1).fit(X, y, epochs = 2)")


@pytest.fixture
def saved(trained, path):
    save_model(trained, path)
    return path


def round_trip(model, path):
    save_model(model, path)
    return load_model(path)


def test_every_field_of_a_model_is_saved(path):
    """A new field fails this until some model above sets it, and then until it is saved."""
    models = [*map(run, MODELS)]
    for model in models:
        assert plain(round_trip(model, path)) == plain(model)
    parts = {
        Model: models,
        State: [model.state for model in models],
        Restraints: [model.restraints for model in models],
        History: [model.history for model in models],
        Input: [model.inputs[0] for model in models],
        Output: [model.outputs[0] for model in models],
    }
    assert all(state.tally is None for state in parts[State])  # it lasts only while a fit does
    for kind, samples in parts.items():
        names = [name for name in fields_of(kind) if name != "tally"]
        same = [n for n in names if len({repr(plain(getattr(x, n))) for x in samples}) == 1]
        assert set(same) <= {"stats"}, kind  # the next test has a layer with statistics


class Nest(Layer):
    """Has what the built-in layers may: layers as arguments, nested arrays and statistics."""

    takes_nodes = (1, 2)

    layers: tuple

    def init_params(self, generator):
        return {"z": np.ones(()), "parts": [x.init_params(generator) for x in self.layers]}

    def init_stats(self):
        return {"mean": np.zeros(2)}


def test_graphs_nested_layers_and_statistics_are_saved(path, monkeypatch):
    monkeypatch.setattr(Nest, "kind", "nest", raising=False)
    monkeypatch.setitem(LAYERS, "nest", Nest)
    nest = Nest((Dense(2, 3, init="orthogonal"), Nest(()), Dense(3, 2)))
    nodes = Node(Dense(4, 2), (1,)), Node(nest, (2, 0))
    model = build("graph", Network(nodes, ("b", "a"), (3, 2), ("p", "q")), Generator(1), scale=True)
    model = model.with_state(stats=({}, {"mean": np.float32([1, 2])}))
    assert plain(round_trip(model, path)) == plain(model)


@pytest.mark.parametrize(("index", "kind"), list(enumerate(TRANSFORMATIONS)))
def test_every_optimizer_and_schedule_is_saved(index, kind, path):
    assert RATES.keys() == SCHEDULES.keys()
    rate = [*RATES.values()][index % len(RATES)]
    momentum = ", momentum = 0.9" * (kind in ("sgd", "rmsprop"))
    layers = ", ".join(["dense_layer(3, 3)"] * (11 if kind == "online_newton" else 1))
    model = run(f"sequential(({layers},)).fit(X, X, 3, optimizer = {kind}({rate}{momentum}))")
    assert plain(round_trip(model, path)) == plain(model)


def test_a_transposed_array_is_not_scrambled(path):
    matrix = np.arange(6.0).reshape(2, 3).T
    container.write(path, {}, {"matrix": matrix})
    np.testing.assert_array_equal(container.read(path)[1]["matrix"], matrix)


def test_other_programs_can_read_the_weights(trained, saved):
    arrays = safetensors.numpy.load_file(saved)
    np.testing.assert_array_equal(arrays["params.1.w"], trained.params[1]["w"])
    assert arrays["optimizer.first_moment.0.w"].shape == (3, 4)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.data())
def test_no_cut_or_changed_byte_loads_as_another_model(trained, tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "changed.safetensors"
    if not (whole := path.with_stem("whole")).exists():
        save_model(trained, whole)
    content = bytearray(whole.read_bytes())
    place = data.draw(st.integers(0, len(content) - 1))
    if cut := data.draw(st.booleans()):
        del content[place:]
    else:
        content[place] ^= data.draw(st.integers(1, 255))
    path.write_bytes(content)
    try:
        loaded = load_model(path)
    except DalangError as error:
        assert path.name in error.message
        assert not cut or place < 10 or "cut short" in error.message
    else:  # the header's padding may become other white space
        assert plain(loaded) == plain(trained)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_foreign_files_are_named_as_such_and_nothing_runs(path):
    sprung = path.with_name("sprung")
    header = json.dumps({"w": {"dtype": "F32", "shape": [10**12], "data_offsets": [0, 4 * 10**12]}})
    for content, message in [
        (b"", "is empty"),
        (b"a,b\n1,2\n3,4\n", "is not a Dalang model file"),
        (pickle.dumps(Trap(sprung)), "is not a Dalang model file"),
        (safetensors.numpy.save({"w": np.ones(3)}), "safetensors file, but not a Dalang model"),
        ((2**62).to_bytes(8, "little") + b'{"w": 1}', "cut short or damaged"),
        (len(header).to_bytes(8, "little") + header.encode(), "cut short or damaged"),
        (safetensors.numpy.save({}, {"dalang_model": "[" * 100_000}), "is damaged"),
        (safetensors.numpy.save({}, {"dalang_model": '{"version": 3}'}), "format version 3"),
    ]:
        path.write_bytes(content)
        with pytest.raises(DalangError, match=message):
            load_model(path)
    assert not sprung.exists()
    with pytest.raises(DalangError, match="is a folder"):
        load_model(path.parent)
    with pytest.raises(DalangError, match="there is no file"):
        load_model(sprung)


def layer(description):
    return description["nodes"][1]["layer"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d, a: layer(d).update(out_dim=10**7), "claim more weights"),
        (lambda d, a: layer(d).update(out_dim=10**15), "is damaged.*GB of memory"),
        (lambda d, a: layer(d).update(out_dim=10**7, init="zeros"), "params.1.b does not fit"),
        (lambda d, a: layer(d).update(in_dim=5), "is damaged.*takes 5 inputs"),
        (lambda d, a: layer(d).update(kind="capsule"), "newer Dalang.*layer `capsule`"),
        (lambda d, a: layer(d).update(bias=False), "newer Dalang.*argument `bias`"),
        (lambda d, a: layer(d).update(activation="mish"), "newer Dalang.*`mish`"),
        (lambda d, a: d["optimizer"].update(kind="lion"), "newer Dalang.*`lion`"),
        (lambda d, a: d["outputs"][0].update(loss="focal"), "newer Dalang.*`focal`"),
        (lambda d, a: d.update(averaging=0.9), "newer Dalang.*`averaging`"),
        (lambda d, a: a.update(extra=np.ones(2)), "newer Dalang.*array `extra`"),
        (lambda d, a: a.pop("optimizer.second_moment.0.b"), "0.b is missing"),
        (lambda d, a: a.update(random_key=np.ones(2)), "random_key does not fit"),
        (lambda d, a: d.update(nodes=3), "its `nodes` cannot be"),
    ],
)
def test_a_sound_checksum_does_not_excuse_the_content(saved, change, message):
    description, arrays = container.read(saved)
    change(description, arrays)
    container.write(saved, description, arrays)
    with pytest.raises(DalangError, match=message):
        load_model(saved)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file sizes")
@pytest.mark.parametrize("killed", [False, True])
def test_a_full_disk_or_a_kill_in_mid_save_leaves_the_earlier_file(saved, killed):
    """At the size limit the system kills the writer, or else fails its write."""
    before = saved.read_bytes()
    program = f"""
import resource, signal, sys, dalang
engine = dalang.Engine()
engine["path"] = sys.argv[1]
engine.run("net = mlp_regressor(100, [100])")
signal.signal(signal.SIGXFSZ, signal.{"SIG_DFL" if killed else "SIG_IGN"})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
try:
    engine.run("net.save_model(path)")
except dalang.DaError as error:
    print(error.message)
"""
    done = subprocess.run(
        [sys.executable, "-B", "-c", program, saved], capture_output=True, text=True
    )
    assert saved.read_bytes() == before
    others = [file.stat().st_size for file in saved.parent.iterdir() if file != saved]
    if killed:
        assert (done.returncode, others) == (-signal.SIGXFSZ, [20_000])
    else:
        assert (done.stdout, others) == (f"cannot write {saved}: file too large\n", [])


def test_a_checkpoint_is_replaced_only_by_as_much_training(trained, saved):
    Checkpoint(trained, saved)
    with pytest.raises(DalangError, match=r"trained for 2 steps.*trained for 1") as raised:
        Checkpoint(dataclasses.replace(trained, steps=1), saved)
    assert f'load_model("{saved.as_posix()}")' in raised.value.hint


def test_a_checkpoint_path_is_checked_and_left_as_it_was(trained, path):
    Checkpoint(trained, path)
    assert not list(path.parent.iterdir())
    path.touch()
    Checkpoint(trained, path)
    path.write_text("a year of measurements")
    for wrong, message in [
        (path, "not a Dalang model file, so a checkpoint will not replace it"),
        (path.parent, "is a folder"),
        (path.parent / "absent" / "net", "there is no folder"),
    ]:
        with pytest.raises(DalangError, match=message):
            Checkpoint(trained, wrong)
    assert path.read_text() == "a year of measurements"


def test_a_description_beyond_the_formats_limit_is_refused(path):
    with pytest.raises(DalangError, match="take over 100 MB"):
        container.write(path, {"kind": "a" * 100_000_000}, {})
    assert not path.exists()


def test_a_checkpoint_stays_where_it_was_when_the_working_folder_changes(
    trained, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    checkpoint = Checkpoint(trained, Path("net"))
    (tmp_path / "other").mkdir()
    monkeypatch.chdir("other")
    checkpoint.save(trained)
    assert load_model(tmp_path / "net").steps == trained.steps


def test_a_checkpoint_yields_to_more_training_but_not_to_its_own(trained, path):
    slow, quick = Checkpoint(trained, path), Checkpoint(trained, path)
    after = {steps: dataclasses.replace(trained, steps=steps) for steps in (3, 5, 8, 9)}
    slow.save(after[3])
    quick.save(after[8])
    with pytest.raises(DalangError, match="trained for 8 steps"):
        slow.save(after[5])
    slow.save(after[9])
    slow.save(after[5])  # early stopping goes back to its best epoch
    assert load_model(path).steps == 5


def test_the_library_reads_a_file_whose_arrays_lie_as_in_its_own(path):
    arrays = {"é": np.arange(6.0).reshape(2, 3).T, "n": np.int32(7), "none": np.ones((0, 2), "f4")}
    container.write(path, {"kind": "a"}, arrays)
    with safetensors.safe_open(path, "numpy") as file:
        stored, metadata = file.get_tensors(), file.metadata()
    for name, array in arrays.items():
        np.testing.assert_array_equal(stored[name], array, strict=True)
    assert path.read_bytes().endswith(safetensors.numpy.save(stored, metadata)[-(48 + 4 + 16) :])
    assert int.from_bytes(path.read_bytes()[:8], "little") % 8 == 0
