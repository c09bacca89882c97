"""`Engine(files=False)`. A builtin can name a file only by a `Path` parameter, which is guarded."""

import ast
import re
import typing
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import dalang
from dalang.interp.binding.registry import REGISTRY
from dalang.reference.docstrings import doc_of

REFUSAL = "may not read or write files"
WRITES = """function sly(x)
    write_text("escaped", "out.txt")
    return x
end
"""
# What makes a path of text, or reaches the file system without being given a Path.
MAKES_A_PATH = re.compile(r"(Path|PurePath|open|(Path|tempfile|shutil|glob|subprocess)\.\w+)")


@pytest.fixture(autouse=True)
def _nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    assert not (tmp_path / "out.txt").exists()


def mentions(annotation, cls):
    return annotation is cls or any(mentions(part, cls) for part in typing.get_args(annotation))


def test_every_parameter_for_a_file_is_a_path_and_is_refused():
    refused = 0
    for builtin in REGISTRY.values():
        hints, meanings = typing.get_type_hints(builtin.body), dict(doc_of(builtin).arguments)
        for name in builtin.accepts:
            if mentions(hints[name], Path):
                # Conversion comes first, so the other arguments need only be there.
                others = [p.name for p in builtin.signature.parameters if p.default is None]
                arguments = [f'{n} = "out.txt"' for n in dict.fromkeys([name, *others])]
                with pytest.raises(dalang.DaError, match=REFUSAL):
                    dalang.Engine(files=False).run(f"x = {builtin.name}({', '.join(arguments)})")
                refused += 1
            else:
                assert not re.search("path|file|folder|dir$|checkpoint$|url", name), builtin.name
                names_one = re.match(
                    r"(The|An?) ([\w.]+ )?(file|path|folder)\b(?!')", meanings[name]
                )
                assert not names_one, (builtin.name, name)
    assert refused >= 16


def test_a_builtin_that_makes_a_path_of_its_own_asks_first():
    asking = []
    for file in Path(dalang.__file__).with_name("builtins").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.FunctionDef):
                calls = [ast.unparse(x.func) for x in ast.walk(node) if isinstance(x, ast.Call)]
                if any(map(MAKES_A_PATH.fullmatch, calls)):
                    assert any(c.endswith(".require_files") for c in calls), (file.name, node.name)
                    asking.append(node.name)
    assert {"show", "script_dir"} <= set(asking)


def test_the_host_may_save_a_model_but_a_function_inside_it_may_not_write(tmp_path):
    engine = dalang.Engine(files=False)
    engine.run(WRITES)
    plain = engine.run("sequential(dense_layer(1, 1))")
    plain.save_model("net")
    assert dalang.load_model("net") == plain
    net = engine.run("sequential(dense_layer(1, 1, activation = sly))")
    other = dalang.Engine()
    other["net"], other["sly"] = net, engine["sly"]
    for attempt in (
        lambda: net.predict([[1]]),
        lambda: net.learn_one([1], 1),
        lambda: net.start_learner(),
        lambda: other.run("net.predict([1])"),
        lambda: other.run("sly(1)"),
        lambda: ThreadPoolExecutor(1).submit(net.core.layers[0].activation, 1.0).result(),
    ):
        with pytest.raises(Exception, match=REFUSAL):
            attempt()


def test_a_builtin_cannot_be_handed_on_to_an_engine_with_files():
    engine, other = dalang.Engine(files=False), dalang.Engine()
    hooks = engine.run("{done = write_text}")
    for attempt in (
        lambda: other.__setitem__("hooks", hooks),
        lambda: other.run('f => f("escaped", "out.txt")')(hooks["done"]),
    ):
        with pytest.raises(dalang.DaError, match="`write_text` cannot leave an engine without"):
            attempt()
    engine["hooks"] = hooks
    assert engine.run("hooks.done == write_text")


def test_a_stream_stays_without_files_in_another_engine():
    engine, other = dalang.Engine(files=False), dalang.Engine()
    engine["names"] = iter(["out.txt"])
    other["found"] = engine.run("map(names, file_exists)")
    with pytest.raises(dalang.DaError, match=REFUSAL):
        other.run("collect(found)")


def test_a_model_from_the_host_gives_the_script_no_files():
    engine = dalang.Engine(files=False)
    engine["net"] = dalang.Engine().run("sequential(dense_layer(1, 1))")
    with pytest.raises(dalang.DaError, match=REFUSAL):
        engine.run('net.save_model("out.txt")')


def test_a_host_builtin_may_use_files_but_takes_no_path_from_the_script():
    engine = dalang.Engine(files=False)

    @engine.builtin
    def publish(net: dalang.Model, also: Path | None = None):
        net.save_model("published")

    engine.run("net = sequential(dense_layer(1, 1)); publish(net)")
    assert dalang.load_model("published") == engine["net"]
    with pytest.raises(dalang.DaError, match=REFUSAL):
        engine.run('publish(net, "out.txt")')
