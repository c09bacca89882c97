"""The parts of a stream model, each against its formula or scikit-learn."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge

import dalang.nn  # noqa: F401  # before JAX, so that it is tuned

# isort: split
import jax

from dalang.nn.layers.stream import intervals
from dalang.nn.layers.stream.guesses import Kalman, Words, attention, votes
from dalang.nn.layers.stream.memory import GAP, Memory, Rows
from dalang.nn.layers.stream.units import Units

F = np.float32


def remembering(x, y, size):
    ones = Units(*np.ones((3, x.shape[1]), F))._replace(centre=np.zeros(x.shape[1], F))
    after = jax.jit(lambda memory, x, y: memory.after(Rows(x, x, np.zeros(3, F), y, F(1)), ones))
    memory = Memory.blank(x.shape[1], size)
    for row in zip(F(x), F(y), strict=True):
        memory = after(memory, *row)
    return memory, ones


@jax.jit
def measured(rows):
    return Units.blank(len(rows)).measured(rows, F(rows.shape[1]), rows[:, -1], True)


def test_units_are_the_mean_and_the_deviation_of_what_is_there():
    random = np.random.default_rng(0)
    rows = random.normal([[5], [-300], [0], [7]], [[1], [0.1], [20], [0]], (4, 1024))
    given = F(np.where(random.random(rows.shape) < 0.3, GAP, rows))
    units = measured(given)
    np.testing.assert_allclose(units.spread, [1, 0.1, 20, 0], rtol=0.15)
    assert (abs(units.centre - rows.mean(axis=1)) <= 0.15 * rows.std(axis=1)).all()


@pytest.mark.parametrize("glitch", [1e3, -1e9, 1e29])
def test_a_few_glitches_hardly_move_the_units(glitch):
    rows = F(np.random.default_rng(1).normal(size=(4, 1024)))
    rows[:, ::100] = glitch
    units = measured(rows)
    np.testing.assert_allclose(units.spread, 1, atol=0.2)
    np.testing.assert_allclose(units.centre, 0, atol=0.2)


def test_the_memory_holds_the_latest_rows_and_one_from_a_level_left_long_ago():
    x = np.r_[np.full(40, -1.2), np.full(200, 1.2)][:, None]
    memory, _ = remembering(x, np.arange(240), 32)
    np.testing.assert_array_equal(memory.recent.target, 239 - memory.ages())
    kept = np.asarray(memory.lasting.target)[np.asarray(memory.lasting.weight) > 0]
    assert sorted(kept) == [*range(8, 40), *range(208, 240)]


def test_attention_is_inverse_distance_weighting():
    random = np.random.default_rng(2)
    x, y, query = random.normal(size=(20, 2)), random.normal(size=20), random.normal(size=2)
    memory, units = remembering(x, y, 32)
    weights = attention(memory, units, np.ones(2, F), F(query))
    found = votes(weights, np.where(memory.recent.weight > 0, memory.recent.target, 0)[None], F(0))
    distance = ((x - query) ** 2).mean(axis=1)
    power = -np.polyfit(np.log(distance), np.log(weights[0, :20]), 1)[0]
    assert 1 < power < 5
    assert found[0, 0] == pytest.approx(np.average(y, weights=distance**-power), rel=1e-3)
    assert (np.diff(weights[1, :20] / weights[0, :20]) > 0).all()


def test_a_kalman_filter_that_does_not_wander_is_ridge_regression():
    random = np.random.default_rng(3)
    X, y, weights = random.normal(size=(50, 4)), random.normal(size=50), random.uniform(1, 3, 50)
    after = jax.jit(lambda fit, x, y, w: fit.after(x, y - fit.weights @ x, 1 / w, 0.0))
    fit = jax.tree.map(F, Kalman.blank(4))
    for row in zip(F(X), F(y), F(weights), strict=True):
        fit = after(fit, *row)
    expected = Ridge(fit_intercept=False).fit(X, y, sample_weight=weights).coef_
    np.testing.assert_allclose(fit.weights, expected, atol=1e-5)


def test_words_move_only_their_own_weights_against_the_slope():
    def tokens(*some):
        return jax.numpy.array([*some, *[GAP] * (4 - len(some))], "float32")

    words = jax.tree.map(jax.numpy.asarray, Words.blank(2)).after(tokens(10, 500), F([1, -1]))
    both, one, other = (words.correction(tokens(*x), 2) for x in ([10, 500], [500], [77]))
    assert one[0] < 0 < one[1]
    np.testing.assert_allclose(both, one * 2**0.5, rtol=1e-6)
    np.testing.assert_array_equal(other, 0)


def test_interval_factors_become_the_quantiles_of_the_errors():
    errors = F(abs(np.random.default_rng(4).normal(size=20_000)))

    def step(factors, error):
        return (after := intervals.factors_after(factors, error, F(1))), after

    path = jax.lax.scan(step, intervals.first_factors(), errors)[1]
    for level in (0.5, 0.8, 0.95):
        found = intervals.factor_at(np.asarray(path[5000:].mean(axis=0)), level)
        assert found == pytest.approx(np.quantile(errors, level), rel=0.04)
