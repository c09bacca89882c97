"""Files in format version 1, which every release must go on reading. Never write them again.

`expected.json` has the code that made each file, and what the model then predicted, both as it
was saved and after more training.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import dalang
from dalang.nn.layers import LAYERS

FOLDER = Path(__file__).with_name("version_1")
EXPECTED = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))


def opened(name):
    engine = dalang.Engine()
    engine["path"] = FOLDER / f"{name}.safetensors"
    engine.run("\n".join(EXPECTED["setup"]))
    engine.run("net = load_model(path, {snake = snake, pinball = pinball, scaled = scaled})")
    return engine


def test_every_kind_of_layer_is_in_a_file():
    """A new kind needs a new file, and its entry in `expected.json`."""
    layers = [
        layer for name in EXPECTED["files"] for layer in opened(name)["net"].core.network.layers
    ]
    assert {inner.kind for layer in layers for inner in layer.walk()} == set(LAYERS)


@pytest.mark.parametrize("name", EXPECTED["files"])
def test_it_predicts_and_resumes_as_it_did(name):
    case, engine = EXPECTED["files"][name], opened(name)
    assert engine.run("net.steps") == case["steps"]
    assert engine["net"].core.outputs[0].classes == (case["classes"] and tuple(case["classes"]))
    np.testing.assert_allclose(engine.run(case["predict"]), case["predicted"], atol=1e-4)
    engine.run(f"net = {case['resume']}")
    np.testing.assert_allclose(engine.run(case["predict"]), case["resumed"], atol=1e-4)
