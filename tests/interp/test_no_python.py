"""A script can name only what it, or the registry, defines."""

import builtins
import dis
import io
import keyword
from types import CodeType

import pytest

import dalang
from dalang.interp.binding.registry import CONSTANTS, REGISTRY
from dalang.interp.compiler.program import compile_program
from dalang.interp.compiler.unit import Setting
from dalang.interp.diagnostics.source import Source
from dalang.interp.helpers import HELPERS
from dalang.interp.syntax import words
from tests.interp.programs import Writer

VALUES = """
import "{module}" as module
try; error("no"); catch caught; end
net = mlp_regressor(1, [2])
grown = []; grown = append(grown, 1)
everything = (1, true, none, "text", [1], grown, [1; 2], (1,), {{a = 1}}, x => x, sqrt,
    module, caught, table({{a = [1]}}), read_rows("{rows}"), net, dense_layer(1, 1), plot([1, 2]))
"""


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scripts")
    (folder / "module.da").write_text("a = 1")
    (folder / "rows.csv").write_text("a\n1\n")
    engine = dalang.Engine(stdout=io.StringIO())
    engine.run(VALUES.format(module=folder / "module.da", rows=folder / "rows.csv"))
    return engine


def refusal(engine, code):
    with pytest.raises(dalang.DaError) as caught:
        engine.run(code)
    return caught.value.message


def test_no_attribute_of_python_is_a_field(engine):
    engine.run("""
        function has(value, name)
            try; found = value[name]; catch; return false; end
            return true
        end
        function own(value)
            try; return keys(value); catch; return (); end
        end
    """)
    for at, value in enumerate(engine.interpreter.variables["everything"]):
        engine["names"] = [*dir(value), "__builtins__", "$load"]
        reached = engine.run(f"filter(names, name => has(everything[{at}], name))")
        assert set(reached) <= set(engine.run(f"own(everything[{at}])"))


@pytest.mark.parametrize(
    "form",
    [
        "y = value.{}",
        "y = value.{}()",
        "y = value |> value.{}",
        'y = "{{value.{}}}"',
        "value.{} += 1",
    ],
)
def test_no_way_of_writing_a_field_or_a_method_reaches_one(engine, form):
    names = ["__class__", "__globals__", "__builtins__", "__reduce__", "data", "signature", "items"]
    for at in range(int(engine.run("length(everything)"))):
        for name in names:
            message = refusal(engine, f"value = everything[{at}]\n{form.format(name)}")
            assert "no field" in message or "no function" in message


def test_compiled_code_looks_up_no_attribute():
    def instructions(code):
        yield from dis.get_instructions(code)
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                yield from instructions(constant)

    for seed in range(5):
        source = Source(f"seen = print\n{Writer(seed).script()}", "random.da")
        for step in instructions(compile_program(source, Setting(REGISTRY, CONSTANTS), None).code):
            assert not step.opname.startswith("IMPORT")
            assert not step.opname.endswith(("_ATTR", "_METHOD"))


def test_no_name_of_python_is_known_even_to_a_function_in_the_repl():
    interpreter = dalang.Engine().interpreter
    known = {*REGISTRY, *CONSTANTS, *words.KEYWORDS}
    helpers = [name.removeprefix("$") for name in HELPERS]
    for name in sorted({*dir(builtins), *keyword.kwlist, *helpers, "__builtins__"} - known):
        with pytest.raises(dalang.DaError, match=r"unknown name|has no value yet"):
            interpreter.run(Source(f"(() => {name})()", "entry"), echo=print)


@pytest.mark.parametrize("name", ["__builtins__", "__debug__", "None"])
@pytest.mark.parametrize(
    "form",
    [
        "{} = 1",
        "{}() := 1",
        "f({}) := 1",
        "for {} = 0 to 1; end",
        "try; catch {}; end",
        "function f(); global {}; end",
        "(a, {}) = (1, 2)",
        "{0}.a = 1",
    ],
)
def test_a_name_that_python_gives_a_meaning_cannot_be_bound(name, form):
    with pytest.raises(dalang.DaError, match=r"cannot name a variable|before it has a value"):
        dalang.Engine().run(form.format(name))


@pytest.mark.parametrize("name", ["_\uff3fbuiltins__", "\uff4eone", "\U0001d40done", "\ufb01lter"])
def test_a_name_that_python_would_fold_into_another_stays_its_own(engine, name):
    assert "unknown name" in refusal(dalang.Engine(), f"print({name})")
    assert dalang.Engine().run(f"{name} = 2; filter([1, 3], x => x > {name})").tolist() == [3]


@pytest.mark.parametrize("name", ["\uff04globals", "\ufe69globals", "$globals", "i\uff03"])
def test_no_hidden_name_can_be_spelt(engine, name):
    assert "unexpected" in refusal(engine, f"print({name})")


@pytest.mark.parametrize("name", ["self", "body", "given", "named", "None", "__class__", "items"])
@pytest.mark.parametrize("callee", ["print", "sqrt", "(x => x)", "net.predict"])
def test_an_argument_can_name_only_a_parameter(engine, callee, name):
    assert f"has no argument `{name}`" in refusal(engine, f"y = {callee}(1, {name} = 1)")


@pytest.mark.parametrize("spec", ["0.__class__", "!r", "%s", "{0}", "n.real"])
def test_a_format_is_only_a_format(engine, spec):
    for value in ("1", "sqrt", "{a = 1}"):
        message = refusal(engine, f'value = {value}; y = "{{value:{spec}}}"')
        assert "is not a format" in message or "unexpected" in message


def test_an_import_reads_a_script_and_never_a_module_of_python(engine, tmp_path):
    (tmp_path / "plain.py").write_text("opened = open")
    assert "unknown name `open`" in refusal(engine, f'import "{tmp_path / "plain.py"}"')
    assert "there is no file os" in refusal(engine, 'import "os"')


def test_a_caught_error_holds_plain_values_whatever_python_raised():
    engine = dalang.Engine()
    engine["broken"] = lambda: {}["key"]
    for fault in ("broken()", "1 + none", "sqrt()", "f()"):
        caught = engine.run(f"f() := f()\ntry; {fault}; catch e; end; e")
        assert {name: type(item) for name, item in caught.items()} == {
            "message": str,
            "file": str,
            "line": float,
        }
