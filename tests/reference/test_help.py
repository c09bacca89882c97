import io
import re
import subprocess
import sys
from pathlib import Path

import pytest

import dalang
from dalang.base.errors import DalangError
from dalang.reference.docstrings import Example, doc_of
from dalang.reference.entries import call_shapes
from dalang.reference.help import WIDTH, help_text
from dalang.reference.search import stems
from dalang.reference.topics import TOPICS


@pytest.fixture
def engine():
    return dalang.Engine()


@pytest.fixture
def builtins(engine):
    return engine.interpreter.builtins


def test_the_index_names_every_builtin_and_constant(builtins):
    text = help_text(None, builtins)
    assert {*builtins, "pi", "inf", "nan"} <= set(text.replace(",", " ").split())
    assert text.startswith("Core\n")


def test_a_page_says_what_each_input_accepts_and_its_default(builtins):
    text = help_text("fit", builtins)
    assert text.startswith("fit(model, X, Y")
    assert "\n    model: a Model\n" in text
    assert "\n    epochs: a whole number, 1 or more (optional)\n" in text
    assert "\n    shuffle: true or false (default true)\n" in text
    assert "\n    seed: a whole number (optional)\n" in text
    assert "\nExamples\n" in text


def test_every_builtin_has_a_page_whose_prose_fits_a_terminal(builtins):
    for name in builtins:
        text = help_text(name, builtins)
        assert text.startswith(f"{name}(")
        assert max(map(len, text.partition("\nExamples\n")[0].splitlines())) <= WIDTH, name


@pytest.mark.parametrize(
    ("value", "start"),
    [("pi", "pi = 3.14"), ("nan", "nan = "), ("[1]", "Best matches for `Vector`")],
)
def test_help_on_a_value(value, start):
    output = io.StringIO()
    dalang.Engine(stdout=output).run(f"help({value})")
    assert output.getvalue().startswith(start)


def test_a_constant(builtins):
    assert help_text("pi", builtins).startswith("pi = 3.141593\n")


@pytest.mark.parametrize(
    ("topic", "found", "absent"),
    [
        ("CSV", "read_csv", "sqrt"),
        ("write csv", "write_csv", "read_csv"),
        ("Srivastava", "dropout_layer", "sqrt"),
        ("len", "length", "print"),
        ("normalize", "layer_norm_layer", "norm"),
        ("cross-validation", "cross_validate", "cross_entropy"),
    ],
)
def test_a_search(builtins, topic, found, absent):
    assert found in hits(topic, builtins)
    assert absent not in hits(topic, builtins)


def hits(topic, builtins):
    return re.findall(r"^    (\S+)", help_text(topic, builtins), re.MULTILINE)


def test_everyday_phrases_find_what_does_the_job(builtins, misses):
    assert misses(lambda phrases: [hits(phrase, builtins) for phrase in phrases]) == {}


def test_help_can_lead_to_every_page_of_the_manual():
    pages = {f"docs/{page.name}" for page in Path(__file__).parents[2].glob("docs/*.md")}
    assert pages - {place.partition("#")[0] for place in TOPICS} == {"docs/README.md"}


@pytest.mark.parametrize(
    "forms",
    [
        "save saves saved saving",
        "normalize normalised normalizing normalisation",
        "classify classifier classification",
        "validate validation validating",
        "probability probabilities",
        "loss losses",
        "reproduce reproducible reproducibility",
        "stop stopping stopped",
    ],
)
def test_the_forms_of_a_word_are_one(forms):
    assert len(set(stems(forms))) == 1


def test_a_hosts_builtin_may_have_keywords(engine, builtins):
    @engine.builtin
    def read_probe():
        """Read the probe.

        Keywords:
            thermocouple, oven
            temperature
        """

    assert doc_of(builtins["read_probe"]).keywords == ["thermocouple", "oven temperature"]
    assert hits("thermocouples", builtins) == ["read_probe"]


@pytest.mark.parametrize(("topic", "hint"), [("sequental", "`sequential`"), ("numel", "prod(")])
def test_nothing_found_gives_the_nearest_name(builtins, topic, hint):
    with pytest.raises(DalangError, match=f"no builtin matches `{topic}`") as caught:
        help_text(topic, builtins)
    assert hint in caught.value.hint


def test_a_search_finds_a_family_that_only_its_file_names(builtins):
    assert "maxpool_layer" in help_text("pooling", builtins)


def test_a_topic_is_not_a_pattern(builtins):
    with pytest.raises(DalangError, match="no builtin matches"):
        help_text("(.*[", builtins)


def test_a_hosts_builtins_need_little_or_no_docstring(engine, builtins):
    @engine.builtin
    def read_sensor(channel: int, gain: float = 2) -> float:
        """Read one channel."""

    @engine.builtin
    def beep():
        pass

    assert help_text("read_sensor", builtins) == (
        "read_sensor(channel, gain = 2)\n\nRead one channel.\n\nInputs\n"
        "    channel: a whole number\n    gain: a Number (default 2)"
    )
    assert help_text("beep", builtins) == "beep()"
    assert "From the host program\n    read_sensor, beep\n" in help_text(None, builtins)
    assert "beep" in help_text("host", builtins)


def test_blank_lines_separate_examples_but_not_inside_a_block(engine, builtins):
    @engine.builtin
    def sample():
        """Summary.

        Examples:
            if true

                x = 1

            end

            # A caption
            # in two lines.
            y = 2  # not one
        """

    assert doc_of(builtins["sample"]).examples == [
        Example("", "if true\n\n    x = 1\n\nend"),
        Example("A caption in two lines.", "y = 2  # not one"),
    ]


def test_call_shapes(builtins):
    assert call_shapes(builtins["equal"]) == ["equal(a, b)", "a.equal(b)", "a |> equal(b)"]
    assert call_shapes(builtins["dense_layer"]) == ["dense_layer(in_dim, out_dim)"]
    assert call_shapes(builtins["print"]) == ["print(items…)"]


def test_help_loads_no_heavy_library():
    code = """
import sys, dalang
engine = dalang.Engine()
engine.run('help(); help("network")')
for name in engine.interpreter.builtins:
    engine.run(f'help("{name}")')
loaded = {"jax", "optax", "polars", "matplotlib", "PIL", "prompt_toolkit"} & set(sys.modules)
sys.exit(", ".join(loaded) or 0)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
