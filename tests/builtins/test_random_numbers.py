import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dalang import DaError


def test_seed_42_gives_the_published_draws(evaluate):
    assert_allclose(evaluate("rand(2, seed = 42)"), [0.159910, 0.278601], atol=1e-6)
    assert_allclose(evaluate("seed(42); randn(3)"), [-0.342244, 1.419022, 0.104840], atol=1e-6)


@pytest.mark.parametrize("call", ["rand({})", "randn({})", "randi(-3, 3, {})"])
def test_single_draws_continue_the_same_sequence(evaluate, call):
    singly = evaluate(f"seed(7); map(1 to 50, i => {call.format('').replace(', )', ')')})")
    assert_allclose(singly, evaluate(f"seed(7); {call.format(50)}"), rtol=1e-14)


def test_unseeded_engines_differ(evaluate):
    assert evaluate("rand()") != evaluate("rand()")


def test_randi_is_even_and_includes_both_ends(evaluate):
    values, counts = np.unique(evaluate("randi(-1, 2, 200, 200, seed = 1)"), return_counts=True)
    assert_array_equal(values, [-1, 0, 1, 2])
    assert_allclose(counts, 10000, atol=300)


def test_permutation_holds_each_index_once(evaluate):
    order = evaluate("permutation(100, seed = 1)")
    assert sorted(order) == list(range(100)) != list(order)


def test_choice_follows_the_weights(evaluate):
    drawn = evaluate("seed(1); map(1 to 4000, i => choice([0, 3, 0, 1, 0]''))")
    assert set(drawn) == {1, 3}
    assert (drawn == 1).mean() == pytest.approx(0.75, abs=0.02)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("randi(2, 1)", "above its `high`"),
        ("randi(0.5, 1)", "whole number"),
        ("choice([0, 0])", "all 0"),
        ("choice([2, -1])", "one is -1"),
        ("choice([nan])", "one is NaN"),
        ("choice([])", "not empty"),
        ("randn(1e7, 1e7)", "GB of memory"),
        ("permutation(1e13)", "GB of memory"),
    ],
)
def test_bad_input(evaluate, code, message):
    with pytest.raises(DaError, match=message):
        evaluate(code)
