import numpy as np
import pytest
from scipy import stats

from dalang.base.random import Generator


def test_seed_42_gives_the_documented_draws():
    assert Generator(42).uniform(2) == pytest.approx([0.159910, 0.278601], abs=5e-7)
    assert Generator(42).normal(3) == pytest.approx([-0.342244, 1.419022, 0.104840], abs=5e-7)


def test_draws_are_the_same_one_at_a_time_and_across_blocks():
    single, whole = Generator(-7), Generator(-7)
    assert [single.uniform() for _ in range(20_000)] == whole.uniform(20_000).tolist()
    np.testing.assert_allclose([single.normal() for _ in range(20_000)], whole.normal(20_000))


def test_normals_follow_the_documented_formula():
    u, v = Generator(3).uniform(20_000, 2).T
    expected = np.sqrt(-2 * np.log(u)) * np.cos(2 * np.pi * v)
    np.testing.assert_allclose(Generator(3).normal(20_000), expected, rtol=0, atol=1e-14)


def test_a_permutation_is_unrelated_to_the_draws_of_the_same_seed():
    drawn = Generator(1).uniform(2000)[Generator(1).permutation(2000)]
    assert abs(np.corrcoef(drawn, np.arange(2000))[0, 1]) < 0.1


def test_draws_follow_their_distributions():
    assert stats.kstest(Generator(1).uniform(50_000), "uniform").pvalue > 0.01
    assert stats.kstest(Generator(1).normal(50_000), "norm").pvalue > 0.01
    assert sorted(Generator(1).permutation(100)) == list(range(100))
