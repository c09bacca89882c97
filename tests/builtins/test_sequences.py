"""The builtins for collections and text."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dalang import DaError
from dalang.interp.values.types import Stream


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ('(append([1], 2), append([], "a"), append((1,), [2]))', '([1, 2], ("a",), (1, [2]))'),
        ("(map([1, 2], x => x > 1), map((1, 2), sqrt))", "([false, true], (1, 1.414214))"),
        (
            "(map([1, 2], string), map([], sqrt), map([1, 2; 3, 4], sum))",
            '(("1", "2"), [], [3, 7])',
        ),
        ('(filter("a b", c => c != " "), filter([1, 2; 3, 4], r => r[0] > 1))', '("ab", [3, 4])'),
        ("(filter([], isnan), filter((), isnan), reverse([]), take((), 3))", "([], (), [], ())"),
        ('zip([1, 2; 3, 4], "ab")', '(([1, 2], "a"), ([3, 4], "b"))'),
        ('(take("abc", 2), take([1, 2], 0), reverse((1, "a")))', '("ab", [], ("a", 1))'),
        (
            '(contains([nan], nan), contains(("a", [1]), [1]), contains((1,), "1"))',
            "(true, true, false)",
        ),
        (
            '(contains({a = 1}, "a"), contains(eye(2), [0, 1]), contains([1], none))',
            "(true, true, false)",
        ),
        ('(index_of([5, 7, 5], [7, 5]), index_of(("a", none), none))', "([1, 0], 1)"),
        (
            '(index_of("abab", "ba"), index_of("abc", ("c", "a")), index_of([1, nan], [nan]))',
            "(1, [2, 0], [1])",
        ),
        ("(keys({b = 1, a = 2}), values({b = 1, a = 2}), keys({}))", '(("b", "a"), (1, 2), ())'),
        (
            '(sort(("b", "a")), argsort(("b", "a")), unique(("b", none, "a", "b")))',
            '(("a", "b"), [1, 0], ("a", "b", none))',
        ),
        (
            '(split(" a \\t b "), split("a,,b", ","), split("", ""))',
            '(("a", "b"), ("a", "", "b"), ())',
        ),
        (
            '(join([1, 2.5], "-"), replace("aXa", "a", ""), upper(trim(" é ")), lower("É"))',
            '("1-2.5", "X", "É", "é")',
        ),
    ],
)
def test_results(evaluate, code, shown):
    assert evaluate(f"string({code})") == shown


def test_tables_keep_their_type(evaluate):
    script = """
        t = table({n = [1, 2, 3]})
        (shape(t), take(t, 2).n, reverse(t).n, filter(t, row => row.n != 2).n, contains(t, "n"))
    """
    assert evaluate(f"{script.rstrip()} |> string") == "([3, 1], [1, 2], [3, 2, 1], [1, 3], true)"


def test_streams_are_read_no_further_than_needed(evaluate):
    script = """
        first = s |> filter(n => n mod 2 == 1) |> map(n => 10 * n) |> take(2) |> collect
        (first, collect(zip(s, ("a",))), collect(take(s, 1)))
    """
    assert evaluate(script, s=Stream(itertools.count(), "numbers")) == [[10, 30], [[4, "a"]], [5]]


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.text(min_size=1))
def test_text_comes_back_from_indices(evaluate, text):
    script = (
        'letters = split(text, ""); known = unique(letters); join(known[index_of(known, letters)])'
    )
    assert evaluate(script, text=text) == text


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("zip([1], [1, 2])", "they have 1 and 2 items"),
        ("filter([1], x => x)", "must give true or false, not 1"),
        ("map([1], (a, b) => a)", "needs `b`"),
        ('index_of(("a",), ("a", "b"))', '"b" is not in a List'),
        ("contains(eye(2), 1)", "looks for a row"),
        ("contains([1, 2], [1])", "looks for one Number"),
        ("reverse({a = 1})", "needs a run of items"),
        ("keys([1])", "has no fields"),
        ('replace("a", "", "b")', "empty String"),
        ('s = join(zeros(1e3)); s = replace(s, "0", s); replace(s, "0", s)', "GB of memory"),
        ("xs = [1]; append(xs, 2); xs", "append"),
    ],
)
def test_bad_input(evaluate, code, message):
    with pytest.raises(DaError, match=message):
        evaluate(code)
