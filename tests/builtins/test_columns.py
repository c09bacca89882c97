"""Whole columns of text, regular expressions and statistics with gaps, beside pandas and NumPy."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dalang

TEXTS = [" Straße 12, 3b ", None, "", "a,b,,c", "É $5 and 7", "x"]


def listed(series):
    return [None if cell != cell else cell for cell in series]


@pytest.mark.parametrize(
    ("code", "theirs"),
    [
        ("upper(s)", lambda s: s.str.upper()),
        ("lower(s)", lambda s: s.str.lower()),
        ("trim(s)", lambda s: s.str.strip()),
        ('replace(s, "$", "$1")', lambda s: s.str.replace("$", "$1")),
        ('split(s, ",")', lambda s: s.str.split(",")),
        ('split(s, ",", part = 1)', lambda s: s.str.split(",").str[1]),
        ("split(s, part = -1)", lambda s: s.str.split().str[-1]),
        ('"<" + s + ">"', lambda s: "<" + s + ">"),
        ("s + reverse(s)", lambda s: s + s[::-1].to_numpy()),
        ('t = s\nt += "!"\nu = "¡"\nu += t\nu + s', lambda s: "¡" + s + "!" + s),
        ('where(s == "x", "y", s)', lambda s: s.where(s != "x", "y")),
        ('where(s == "x", s, none)', lambda s: s.where(s == "x")),
        (r'matches(s, r"\d{2}|^x$")', lambda s: s.str.contains(r"\d{2}|^x$", na=False)),
        (r'extract(s, r"\d+")', lambda s: s.str.extract(r"(\d+)")[0]),
        (r'extract(s, r"(\d)([a-z])")', lambda s: s.str.extract(r"(\d)([a-z])")[0]),
        (r'extract(s, r"(\d)([a-z])", 2)', lambda s: s.str.extract(r"(\d)([a-z])")[1]),
        (r'extract_all(s, r"\w+")', lambda s: s.str.findall(r"\w+")),
        (
            r'replace(s, r"(\d)", r"$1_a $$ $b \1${0}0", regex = true)',
            lambda s: s.str.replace(r"(\d)", r"\1_a $ $b \1\g<0>0", regex=True),
        ),
        ('replace(s, "x", "$0$$", regex = true)', lambda s: s.str.replace("x", "x$")),
        ('isin(s, ("x", "", none))', lambda s: s.isin(["x", "", None])),
    ],
)
def test_text_columns(evaluate, code, theirs):
    assert list(evaluate(code, s=TEXTS)) == listed(theirs(pd.Series(TEXTS, dtype=object)))
    assert len(evaluate(code, s=[])) == 0


def test_one_string_gives_one_result(evaluate):
    code = (
        '(matches("ab", "b"), extract("ab", "c"), extract_all("aba", "a"), where(true, "a", "b"))'
    )
    assert evaluate(code) == [True, None, ["a", "a"], "a"]


def test_a_column_of_only_gaps_is_still_text_to_work_on(evaluate):
    found = evaluate('t = table({s = (none, none)})\n(trim(t.s), where([true, false], "a", t.s))')
    assert found == [[None, None], ["a", None]]


def test_a_pattern_that_would_backtrack_for_ever_is_answered(evaluate):
    assert evaluate('matches(s, "^(a+)+$")', s="a" * 100_000 + "b") is False


def test_numbers_from_a_column(evaluate):
    assert_array_equal(evaluate('number((" 1.5", none, "2e3"))'), [1.5, np.nan, 2000])


def test_isin_and_the_default_of_index_of(evaluate):
    x, values = np.array([[1, np.nan], [0, 3]]), [3, np.nan, -0.0]
    assert_array_equal(evaluate("isin(x, v)", x=x, v=values), pd.DataFrame(x).isin(values))
    assert evaluate('(isin(1, []), isin("a", ()), isin(nan, [1]))') == [False] * 3
    found = evaluate('index_of(("a", none), ("b", none, "a", "b"), default = -1)')
    assert found.tolist() == [-1, 1, 0, -1]
    found = evaluate(
        '[index_of([4], 5, 9), index_of("abc", ("bc", "x"), nan), index_of([1, 2;], [3, 4], 7)]'
    )
    assert_array_equal(found, [9, 1, np.nan, 7])


@pytest.mark.parametrize("axis", [None, 0, 1, -1])
@pytest.mark.parametrize(
    "name", ["sum", "prod", "mean", "median", "std", "var", "min", "max", "quantile"]
)
def test_statistics_skip_missing(evaluate, name, axis):
    random = np.random.default_rng(0)
    x = np.where(random.random((5, 6, 4)) < 0.5, np.nan, random.normal(size=(5, 6, 4)))
    x[2], x[:, 3] = np.nan, np.nan
    more = (
        {"ddof": 1} if name in ("std", "var") else {"q": [0, 0.3, 1]} if name == "quantile" else {}
    )
    code = f"{name}(x, {'q, ' * ('q' in more)}axis = axis, skip_missing = true)"
    with warnings.catch_warnings(action="ignore"):  # of slices that are all NaN
        expected = getattr(np, f"nan{name}")(x, axis=axis, **more)
    assert_allclose(evaluate(code, x=x, axis=axis, **more), expected)
    of_nothing = evaluate(code, x=np.zeros(0), axis=None, **more)
    assert_array_equal(of_nothing, {"sum": 0, "prod": 1}.get(name, np.nan))


def test_extremes_skip_missing(evaluate):
    found = evaluate("""
        M = [nan, inf, inf; nan, nan, nan; 2, nan, 1]
        [argmin(M, 1, skip_missing = true), argmax(M, skip_missing = true),
            max([nan, 1], 0, skip_missing = true)]
    """)
    assert_array_equal(found, [1, np.nan, 2, 1, 0, 1])


@pytest.mark.parametrize("name", ["sum", "mean", "std", "median", "max"])
def test_a_skipped_value_has_no_part_in_a_gradient(evaluate, name):
    found = evaluate(f"grad(v => {name}(v, skip_missing = true), [1, nan, 4, 2])")
    assert_allclose(found, np.insert(evaluate(f"grad(v => {name}(v), [1, 4, 2])"), 1, 0))


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ('matches("a", "(")', "`(` is not a usable regular expression: unclosed group"),
        ('extract("a", "(?=a)")', "look-around"),
        ('extract("a", "(a)", 2)', "there is no group 2"),
        ('replace("a", "a", "$1", regex = true)', "there is no group 1"),
        ('("a", "b") + ("c",)', "differ in size"),
        ('("a", "b") + 1', "cannot use `+` on a List and a Number"),
        ('"a" + ("b", 1)', "cannot use `+` on a String and a List"),
        ('upper(("a", 1))', "holds 1"),
        ('where([true, false], "a", 1)', "between text and 1"),
        ('where([true, false], ("a",), "b")', "columns of one length"),
        ('isin([1], ("1",))', "holds text"),
    ],
)
def test_errors_name_the_cause(evaluate, code, words):
    with pytest.raises(dalang.DaError, match=re.escape(words)):
        evaluate(code)
