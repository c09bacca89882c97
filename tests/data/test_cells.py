import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dalang.data.table.cells import guarded, to_number, to_text


@pytest.mark.parametrize(
    ("cell", "point", "comma"),
    [
        ("-.31", -0.31, None),
        ("1,234", 1234, 1.234),
        ("0,234", None, 0.234),
        ("1,23", None, 1.23),
        ("12,34,567", 1234567, None),
        ("1'234.5", 1234.5, None),
        ("1.234,5 €", None, 1234.5),
        ("-$1,200.50", -1200.5, None),
        ("+13%", 0.13, 0.13),
        ("1.1 %", 0.011, None),
        ("(12.5)", -12.5, None),
        ("12-", -12, -12),
        ("\N{MINUS SIGN}4", -4, -4),
        ("\N{FULLWIDTH DIGIT ONE}\N{FULLWIDTH FULL STOP}5", 1.5, None),
        ("1,5E-03", None, 0.0015),
        *[
            (text, None, None)
            for text in ["1_000", "10²", "-5-", "1.2.3", "1 2", "$", "12 kg", "()"]
        ],
    ],
)
def test_numbers_under_each_decimal_mark(cell, point, comma):
    assert (to_number(cell, "."), to_number(cell, ",")) == (point, comma)


@settings(derandomize=True)
@given(st.text("'=+-@ NA?x", min_size=1).filter(lambda text: text == text.strip()))
def test_guarded_text_is_no_formula_and_reads_back(text):
    assert not guarded(text).startswith(tuple("=+-@"))
    assert to_text(guarded(text)) == text


def test_an_ordinary_apostrophe_stays():
    assert to_text("'t Zandt") == "'t Zandt"
