"""Builtins on halves, gaps, extremes and Lists of mixed types."""

import decimal

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dalang

EDGES = [0.0, -0.0, 0.5, -2.5, 3.0, 1e300, -1e-300, np.inf, -np.inf, np.nan]


@pytest.fixture
def outcome():
    engine = dalang.Engine()
    engine["v"] = np.array(EDGES)

    def outcome(code):
        try:
            return repr(engine.run(code))
        except dalang.DaError as error:
            return error.message

    return outcome


@pytest.mark.parametrize("spec", [".2f", "8.1e", ".3g", ".0%"])
def test_a_number_is_formatted_as_it_is_inside_a_vector(outcome, spec):
    each = f'"[" + join(map(v, x => "{{x:{spec}}}"), ", ") + "]"'
    assert outcome(each) == outcome(f'"{{v:{spec}}}"')


@pytest.mark.parametrize("largest", [2.5, 2.0**45 + 0.5, 2.0**51 + 0.5, 2.0**52 - 0.5, 2.0**52 + 1])
def test_halves_round_away_from_zero_and_their_neighbours_do_not(evaluate, largest):
    halves = np.array([0, 0.5, 1.5, largest])
    v = np.concatenate([halves, np.nextafter(halves, 0), np.nextafter(halves, np.inf)])
    exact = [float(decimal.Decimal(x).to_integral(decimal.ROUND_HALF_UP)) for x in (*v, *-v)]
    found = evaluate("round(v)", v=np.array([*v, *-v]))
    assert found.tobytes() == (np.array(exact) + 0.0).tobytes()  # so no zero is negative


@pytest.mark.parametrize("distinct", [3, 2**53])
def test_a_long_argsort_keeps_equal_and_missing_elements_in_order(evaluate, distinct):
    M = np.random.default_rng(0).integers(0, distinct, (2500, 2)).astype(float)
    M[::7, 0], M[::11, 0] = np.nan, -0.0
    for code, keys in [("M", M), ("M[:, 0]", M[:, 0]), ("M[:, 1]", M[:, 1])]:
        expected = np.argsort(keys, axis=0, stable=True)
        assert_array_equal(evaluate(f"argsort({code}, axis = 0)", M=M), expected)


def test_a_search_takes_nan_for_nan_and_passes_over_items_of_other_kinds(evaluate):
    found = evaluate("""
        M = [1, 2; 1, nan; 1, nan]
        xs = ([2], (2,), "a", none, 0 / 0, 2, nan, "a")
        long = [0 to 999, nan, 5]
        [index_of(M, [1, nan]), contains(M, [nan, 2]), contains(M, [1]), index_of(xs, 2),
            index_of(xs, ("a", none, nan, 2)), index_of(long, [nan, 5]), contains(xs, "b")]
    """)
    assert found.tolist() == [1, 0, 0, 5, 2, 3, 4, 5, 1000, 5, 0]


def test_a_list_meets_a_string_item_by_item_whatever_it_holds(evaluate):
    for other in ("1", '["a"]', "[1]", '{a = "a"}', "table({a = [1]})"):
        assert evaluate(f'("a", none, {other}) == "a"').tolist() == [True, False, False]
    assert evaluate("xs == xs[1]", xs=("a", "a\0")).tolist() == [False, True]


def test_norms_along_an_axis_survive_huge_tiny_and_zero_rows(evaluate):
    M = np.array([[3.0, 4.0]]) * np.array([[1], [1e200], [1e-200], [0]])
    assert_allclose(evaluate("norm(M, axis = 1)", M=M), [5, 5e200, 5e-200, 0], rtol=1e-15)


def test_index_of_a_vector_gives_each_first_place(evaluate):
    assert evaluate("index_of([5, 2, 5, 9], [9, 5, 2, 5])").tolist() == [3, 0, 1, 0]
    assert evaluate("index_of([5, nan], [nan, 5])").tolist() == [1, 0]
    for absent in (1, 6, 10):
        with pytest.raises(dalang.DaError, match=f"{absent} is not in"):
            evaluate(f"index_of([5, 2, 9], [2, {absent}])")


def test_a_loop_notices_an_edited_optimizer(outcome):
    stepped = "backward(param(1), x => 2 * x).optimizer_step({}).value"
    assert outcome(stepped.format("sgd(1)")) == "-1.0"
    assert outcome(stepped.format("sgd(0.25)")) == "0.5"
    edited = '{kind = "sgd", lr = true, momentum = 0, nesterov = false}'
    assert "`lr` of `sgd` must be" in outcome(stepped.format(edited))


def test_a_quantile_that_is_nan_has_no_slope():
    assert dalang.Engine().run("grad(v => quantile(v, 0.3), [4, nan, 2])").tolist() == [0, 0, 0]
