"""Files of each format version, which every release must go on reading. Never write them again.

Each folder's `expected.json` has the code that made each file, and what the model then predicted,
both as it was saved and after more training.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import dalang
from dalang.nn.files.container import VERSION
from dalang.nn.layers import LAYERS

pytestmark = pytest.mark.usefixtures("quick_compilation")

EXPECTED = {
    path.parent.name: json.loads(path.read_text(encoding="utf-8"))
    for path in sorted(Path(__file__).parents[1].glob("version_*/expected.json"))
}
FILES = [(version, name) for version, expected in EXPECTED.items() for name in expected["files"]]
# Their few samples set the scaling that they go on with, by a rule that has changed since.
EARLY_IN_A_STREAM = {("version_1", "stream"), ("version_1", "nested")}


def opened(version, name):
    engine = dalang.Engine()
    engine["path"] = Path(__file__).parents[1] / version / f"{name}.safetensors"
    engine.run("\n".join(EXPECTED[version]["setup"]))
    engine.run("net = load_model(path, {snake = snake, pinball = pinball, scaled = scaled})")
    return engine


def test_the_current_version_has_files():
    assert f"version_{VERSION}" in EXPECTED


def test_every_kind_of_layer_is_in_a_file():
    """A new kind needs a new file, and its entry in `expected.json`."""
    layers = [layer for file in FILES for layer in opened(*file)["net"].core.network.layers]
    assert {inner.kind for layer in layers for inner in layer.walk()} == set(LAYERS)


@pytest.mark.parametrize(("version", "name"), FILES)
def test_it_predicts_and_resumes_as_it_did(version, name):
    case, engine = EXPECTED[version]["files"][name], opened(version, name)
    assert engine.run("net.steps") == case["steps"]
    assert engine["net"].core.outputs[0].classes == (case["classes"] and tuple(case["classes"]))
    np.testing.assert_allclose(engine.run(case["predict"]), case["predicted"], atol=1e-4)
    engine.run(f"net = {case['resume']}")
    found = engine.run(case["predict"])
    if (version, name) in EARLY_IN_A_STREAM:
        learned = np.subtract(case["resumed"], case["predicted"])
        assert np.linalg.norm(found - case["resumed"]) < np.linalg.norm(learned) / 2
    else:
        np.testing.assert_allclose(found, case["resumed"], atol=1e-4)


def test_a_model_that_clipped_its_inputs_does_so_until_its_scaling_moves():
    engine = opened("version_2_clipping", "clipped")
    assert engine.run("equal(net.learn_one(odd[0], y[0]).predict(odd), net.predict(odd), 0.1)")
    assert (
        engine.run("net.fit(wide, wide * [1, 2, 3], lr = 0.01).evaluate(wide, wide * [1, 2, 3]).r2")
        > 0.99
    )
