"""Folders of pictures, and `fit_images` on the small backbone among the examples' data."""

import io
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.linear_model import LogisticRegression

import dalang
from dalang.base.errors import DalangError
from dalang.frontends.serving.rows import layout_of

pytestmark = pytest.mark.usefixtures("quick_compilation")

EXAMPLES = Path(__file__).parents[2] / "examples"
TRAIN, TEST = EXAMPLES / "data/handwriting/train", EXAMPLES / "data/handwriting/test"


@pytest.fixture(scope="module")
def engine():
    """After the example, whose model is `net`."""
    engine = dalang.Engine(stdout=(output := io.StringIO()))
    engine.run_file(EXAMPLES / "pictures.da")
    assert float(re.search(r"([\d.]+)%", output.getvalue())[1]) >= 80
    engine["train"], engine["test"] = TRAIN, TEST
    engine.run("old = read_images(train, [8, 8]); new = read_images(test, [8, 8])")
    return engine


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(TEST, tmp_path / "pictures")


def read(folder):
    return dalang.Engine().run("read_images")(folder, [8, 8], True)


def test_pictures_labels_and_paths_belong_together(folder, capsys):
    (folder / "nine/notes.txt").write_text("no picture")
    (folder / "nine/._hidden.png").write_text("no picture")
    (folder / "linked").symlink_to(TRAIN / "seven")
    (folder / "empty").mkdir()
    data = read(folder)
    assert len(data["paths"]) == 25
    for picture, label, path in zip(*data.values(), strict=True):
        assert Path(path).parent.name == label
        np.testing.assert_allclose(picture[..., 0], np.asarray(Image.open(path)) / 255)
    assert re.search(
        "left out 1 file.*notes.txt\n.*no pictures in .*empty", capsys.readouterr().err
    )
    assert read(folder / "eight")["labels"] is None


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("seven/x.jpg", "x.jpg is damaged or cut off"),
        ("x.png", "x.png lies in no subfolder"),
        ("seven/more/x.png", "x.png lies in a folder within a folder"),
    ],
)
def test_a_picture_that_is_damaged_or_has_no_clear_label_is_named(folder, name, fault):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_bytes(next(TEST.rglob("*.png")).read_bytes()[:60])
    with pytest.raises(dalang.DaError, match=fault):
        read(folder)


@pytest.mark.parametrize(
    ("link", "target", "fault"),
    [
        ("nine/x.png", "gone", "x.png is a link to gone"),
        ("ten", "gone", "ten is a link to gone"),
        ("nine/more", TRAIN / "nine", "folder within a folder"),
    ],
)
def test_no_link_loses_pictures(folder, link, target, fault):
    (folder / link).symlink_to(target)
    with pytest.raises(dalang.DaError, match=fault):
        read(folder)


def test_a_folder_of_splits_names_them():
    with pytest.raises(dalang.DaError, match=r"there are \S*/test and \S*/train"):
        read(TRAIN.parent)


def test_a_fold_is_what_fit_images_makes_of_its_pictures(engine, tmp_path):
    found = engine.run("cross_validate(net, old.paths, old.labels, 2, predictions = true)")
    paths = np.array(engine.run("old.paths"))
    for path in map(Path, paths[found["fold"] == 1]):
        (tmp_path / path.parent.name).mkdir(exist_ok=True)
        shutil.copy(path, tmp_path / path.parent.name)
    engine["half"], engine["others"] = tmp_path, paths[found["fold"] == 0].tolist()
    expected = engine.run("fit_images(half, backbone).predict_proba(others)")
    np.testing.assert_allclose(found["probabilities"][found["fold"] == 0], expected, atol=1e-3)
    with pytest.raises(dalang.DaError, match="from pretrained weights"):
        engine.run("cross_validate(net.unfreeze(), train)")


def test_the_head_is_logistic_regression_on_the_backbones_features(engine):
    engine.run("body = pretrained(backbone).cut(-2)")
    old, new = engine.run("(body.predict(old.paths), body.predict(new.paths))")
    mean, spread = old.mean(0), np.sqrt((old.var(0) + old.var(0).mean()) / 2)
    peer = LogisticRegression(C=0.3).fit((old - mean) / spread, engine.run("old.labels"))
    expected = peer.predict_proba((new - mean) / spread)
    assert list(engine.run("net.classes")) == list(peer.classes_)
    for X in ("new.paths", "new.pictures"):
        np.testing.assert_allclose(engine.run(f"net.predict_proba({X})"), expected, atol=0.01)


def test_it_learns_on_from_single_pictures_and_saves(engine, tmp_path):
    engine["file"] = tmp_path / "net"
    engine.run("""later = net
        for i = 0 to 14
            later = later.learn_one(new.paths[i], new.labels[i])
        end
        later.save_model(file)""")
    assert engine.run("later.evaluate(test).loss < net.evaluate(test).loss")
    assert engine.run(
        "equal((later.params[:end - 1], later.stats), (net.params[:end - 1], net.stats))"
    )
    assert engine.run("equal(load_model(file).predict(new.paths), later.predict(new.paths))")


def test_it_exports_with_its_normalisation(engine, tmp_path):
    import onnxruntime

    engine["file"] = path = tmp_path / "net.onnx"
    X = engine.run("net.export_onnx(file); X = read_images(test, [32, 32]).pictures; X")
    (found,) = onnxruntime.InferenceSession(path).run(None, {"input": X})
    np.testing.assert_allclose(found, engine.run("net.predict(X)"), atol=1e-4)


def test_pictures_in_another_form_are_refused(engine):
    faults = {
        "255 * new.pictures": "values in 0 … 1",
        "255 * ones(32, 32, 3)": "values in 0 … 1",
        "ones(3, 32, 32)": "height x width x 3",
    }
    for X, fault in faults.items():
        with pytest.raises(dalang.DaError, match=fault):
            engine.run(f"net.predict({X})")


def test_a_model_reads_no_file_for_an_engine_without_files(engine):
    sealed = dalang.Engine(files=False)
    sealed["net"], sealed["path"], sealed["test"] = engine["net"], engine.run("new.paths[0]"), TEST
    calls = "predict(path)", 'learn_one(path, "nine")', "evaluate(test)", "cross_validate(test)"
    for code in (f"net.{call}" for call in calls):
        with pytest.raises(dalang.DaError, match="may not read or write files"):
            sealed.run(code)


def test_a_served_model_takes_pixels_and_no_paths(engine):
    layout, path = layout_of(engine["net"].core, learns=True), engine.run("new.paths[0]")
    assert layout.row({"x": np.ones((5, 4, 3)).tolist()}).x.data.shape == (5, 4, 3)
    for x in (path, [path], {"": path}):
        with pytest.raises(DalangError, match="must be a picture's pixels"):
            layout.row({"x": x})


def test_the_middle_of_any_picture_is_kept():
    engine = dalang.Engine()
    engine.run("net = sequential(picture_layer([4, 4], [0], [1]))")
    for shape in [(1, 100_000, 1), (100_000, 2, 3), (9, 60, 3)]:
        engine["picture"] = np.pad(
            np.ones([n - n // 4 * 2 for n in shape]), [(n // 4,) * 2 for n in shape]
        )
        found = engine.run("net.predict(picture)")
        assert found.shape == (1, 4, 4, 1) and found[0, 1:3, 1:3].min() > 0.9
