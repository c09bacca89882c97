"""Stored files with one part changed and a sound checksum. `DALANG_THOROUGH=1` tries many more.

Each is refused in plain words, or else loads as a model whose every use gives a result or plain
words. Only the thorough run goes on to compile.
"""

import contextlib
import json
import os
import random
import re
from pathlib import Path

import jax
import numpy as np
import pytest

import dalang
from dalang.nn.files import container

THOROUGH = int(os.getenv("DALANG_THOROUGH") or 0)
FIRST = ["adam", "functions", "stream", "table", "images", "graph", "pca", "nested"]
FILES = [
    *(f"version_1/{name}" for name in FIRST),
    *("version_2_streams/classifier", "version_2_anomalies/detector", "version_2_series/series"),
    *("version_2_tables/classes", "version_2_state/steps", "version_2_reuse/frozen"),
]
PYTHONS_OWN_WORDS = re.compile(r"\(\w*(Error|Exception|Misfit|Iteration|Warning)\)$")
ODD_VALUES = [
    *(None, True, False, 0, 1, 2, 3, -1, 0.5, 2.0, -0.5, 10**6, 2**31, 10**30, 1e300, 10**400),
    *("", "a", "relu", "same", "running", "centred", "cross_entropy", "\ud800", "\x1b[2J"),
    *([], [0], [1, 1], [None], [[]], ["a", "b"], [10**5] * 3, {}, {"kind": "flatten"}),
    *({"builtin": "exit"}, {"builtin": "write_text"}, {"function": "snake"}, {"arrays": {}}),
]
ODD_ARRAYS = [
    lambda x: x.reshape(-1)[1:],
    lambda x: x.reshape(-1)[:0],
    lambda x: x[None],
    lambda x: np.concatenate([x.reshape(-1)] * 2),
    lambda x: x.astype("float16"),
    lambda x: np.zeros_like(x),
    lambda x: np.full(x.shape, -1).astype(x.dtype),
    lambda x: np.full_like(x, np.nan if x.dtype.kind == "f" else 2**31 - 1),
]


class Traced(BaseException):
    """The program has been traced, and compiling it is left out."""


def places(tree):
    for key in tree if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from places(tree[key])


def damage(description, arrays, chance):
    """Change one part, and say which."""
    if chance.random() < 0.2:
        name = chance.choice(sorted(arrays))
        if chance.random() < 0.3:
            prefix = name.rpartition(".")[0] or name
            for each in [each for each in arrays if each.startswith(prefix)]:
                del arrays[each]
            return f"no {prefix}"
        with np.errstate(all="ignore"):
            arrays[name] = chance.choice(ODD_ARRAYS)(arrays[name])
        return f"{name} = {arrays[name]!r}"
    every = list(places(description))
    holder, key = chance.choice(every)
    old, way = holder[key], chance.random()
    if way < 0.1:
        del holder[key]
        return f"no {key}: {old}"
    other, at = chance.choice(every)
    holder[key] = json.loads(json.dumps(other[at] if way < 0.3 else chance.choice(ODD_VALUES)))
    return f"{key}: {old!a:.80} -> {holder[key]!a:.80}"


@contextlib.contextmanager
def without_compiling():
    def listener(event, _seconds, **_details):
        if event.endswith("jaxpr_to_mlir_module_duration") and not THOROUGH:
            raise Traced

    jax.monitoring.register_event_duration_secs_listener(listener)
    try:
        with contextlib.suppress(Traced):
            yield
    finally:
        jax.monitoring.unregister_event_duration_listener(listener)


def error_of(engine, code):
    try:
        with without_compiling():
            engine.run(code)
    except dalang.DaError as error:
        return error.message
    return ""


@pytest.mark.parametrize("file", FILES)
def test_a_changed_part_gives_a_model_or_plain_words(file, tmp_path, capsys):
    stored = Path(__file__).parents[1] / f"{file}.safetensors"
    expected, name = json.loads(stored.with_name("expected.json").read_bytes()), stored.stem
    case, engine, faults = expected["files"][name], dalang.Engine(), []
    engine["path"] = path = tmp_path / "net.safetensors"
    engine.run("\n".join(expected["setup"]))
    load = "net = load_model(path, {snake = snake, pinball = pinball, scaled = scaled})"
    uses = ["summary(net); print(net, net.layers, net.params, net.classes); net.save_model(path)"]
    uses += [case["predict"], *[f"later = {case['resume']}"] * bool(THOROUGH)]
    for seed in range(THOROUGH * 200 or 12):
        description, arrays = container.read(stored)
        change = damage(description, arrays, random.Random(f"{name} {seed}"))
        container.write(path, description, arrays)
        refusal = error_of(engine, load)
        errors = [refusal] if refusal else [error_of(engine, use) for use in uses]
        faults += [f"{change}: {error}" for error in errors if PYTHONS_OWN_WORDS.search(error)]
        capsys.readouterr()
    assert not faults, "\n".join(faults)


def test_a_detector_with_an_origin_of_another_size_is_refused(tmp_path):
    stored = Path(__file__).parents[1] / "version_2_anomalies/detector.safetensors"
    description, arrays = container.read(stored)
    container.write(tmp_path / "a", description, arrays | {"inputs.0.origin": np.zeros(2)})
    with pytest.raises(dalang.DaError, match="damaged: its origin"):
        dalang.load_model(tmp_path / "a")
