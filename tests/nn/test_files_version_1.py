"""Files in format version 1, which every release must go on reading. Never write them again.

`expected.json` has the code that made each file, and what the model then predicted, both as it
was saved and after more training.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import dalang

FOLDER = Path(__file__).with_name("version_1")
EXPECTED = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", EXPECTED["files"])
def test_it_predicts_and_resumes_as_it_did(name):
    case = EXPECTED["files"][name]
    engine = dalang.Engine()
    engine["path"] = FOLDER / f"{name}.safetensors"
    engine.run("\n".join(EXPECTED["setup"]))
    engine.run("net = load_model(path, functions = {snake = snake, pinball = pinball})")
    assert engine.run("net.steps") == case["steps"]
    assert engine["net"].outputs[0].classes == (case["classes"] and tuple(case["classes"]))
    np.testing.assert_allclose(engine.run(case["predict"]), case["predicted"], atol=1e-4)
    engine.run(f"net = {case['resume']}")
    np.testing.assert_allclose(engine.run(case["predict"]), case["resumed"], atol=1e-4)
