import io

import pytest
from PIL import Image, ImageOps

import dalang
from dalang.reference.pictures import Picture, looks_the_same
from dalang.reference.staleness import difference


def page(output, code="print(0.5)", prose="A rate of 0.5."):
    return f"{prose}\n\n```da\n{code}\n```\n\n```text\n{output}\n```\n"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("loss 0.9916 -> 0.0000", "loss 0.9917 -> 0.0001"),
        ("accuracy 0.97", "accuracy 0.98"),
        ("[21]", "[20.999]"),
        ("123.456789", "123.461234"),
        ("[4.134172e-8; 1]", "[-6.676147e-9; 1]"),
        ("0", "1.2e-7"),
        ("-0.00", "0.00"),
        ("a   0.25", "a  0.251"),
    ],
)
def test_last_digits_of_output_may_differ(old, new):
    assert difference(page(old), page(new)) is None


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("accuracy 0.97", "accuracy 0.95"),
        ("3.141593", "3.15"),
        ("0.5", "-0.5"),
        ("0.0003", "0.0006"),
        ("2e-5", "3e-5"),
        ("1e16", "2e16"),
        ("layer count: 3", "layer count: 4"),
        ("100000 rows", "100001 rows"),
        ("true", "false"),
        ("0.5", "NaN"),
        ("[1, 2]", "[1; 2]"),
        ("[1, 2]", "[1, 2, 3]"),
    ],
)
def test_a_real_change_of_output_is_found(old, new):
    assert difference(page(old), page(new)) == (old, new)


def test_numbers_outside_output_must_be_exact():
    assert difference(page("1"), page("1", code="print(0.50001)"))
    assert difference(page("1"), page("1", prose="A rate of 0.50001."))


def test_a_line_more_or_less_is_found():
    assert difference(page("1"), page("1\n1"))
    assert difference(page("1") + "More.", page("1"))
    assert difference(page("1"), page("1") + "More.")


def drawn(code):
    return Picture.of(dalang.Engine().run("x = linspace(0, 6, 50)\n" + code))


@pytest.fixture(scope="module")
def wave():
    return drawn("plot(x, sin(x))").png


def test_slightly_other_data_or_rendering_looks_the_same(wave):
    nudged = drawn("plot(x, sin(x) + 0.002 * cos(3 * x))").png
    assert nudged != wave
    assert looks_the_same(wave, nudged)
    picture, wider = Image.open(io.BytesIO(wave)).convert("RGB"), io.BytesIO()
    ImageOps.expand(picture, (1, 0, 7, 0), "white").save(wider, "PNG")
    assert looks_the_same(wave, wider.getvalue())


@pytest.mark.parametrize(
    "code", ["plot(x, sin(x + 0.1))", "scatter(x, sin(x))", "plot(x, [sin(x)', 0 * x'])"]
)
def test_another_figure_does_not(wave, code):
    assert not looks_the_same(wave, drawn(code).png)


def test_a_damaged_file_does_not(wave):
    assert not looks_the_same(wave[:2000], wave)
    assert not looks_the_same(b"", wave)


def test_a_figures_words_are_in_its_description():
    described = drawn('plot(x, title = "T", xlabel = "day", ylabel = "mm")').description
    assert described.startswith("T; ")
    assert described.endswith("; x: day; y: mm")
