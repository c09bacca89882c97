"""A glitch in the data must not spoil a `fit`, and a long tail must not be taken for one."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dalang
from dalang.nn import scaling, wild

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(400, 2))
Y = X @ [3.0, -2.0]


def fence(data, only_rare=False):
    return wild.fence(data, np.arange(len(data)), only_rare=only_rare)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    st.sampled_from([(30, 3), (40, 7, 2), (30_000, 3)]),
    st.sampled_from([0, 1.7e9]),
    st.lists(st.sampled_from([-9999, 1e9, 3e30]), min_size=1, max_size=3),
)
def test_statistics_are_those_of_the_other_values(shape, level, glitches):
    data = level + np.random.default_rng(0).normal(size=shape)
    flat, places = data.reshape(-1, shape[-1]), [0, 11, -1][: len(glitches)]
    flat[places, 1] = level + np.array(glitches)
    parting = fence(data)
    origin, scale = scaling.measure(data, np.arange(len(data)), target=False, fence=parting)
    others = np.delete(flat[:, 1], places) - level
    assert parting.found == len(glitches)
    assert (origin[1] - level, scale.std[1]) == pytest.approx((others.mean(), others.std()), 1e-3)
    assert scale.std[0] == pytest.approx(flat[:, 0].std(), 1e-5)


@pytest.mark.parametrize(
    "values",
    [
        RANDOM.lognormal(0, 3, 5000),
        RANDOM.standard_t(2, 5000),
        RANDOM.random(5000) < 0.002,
        RANDOM.exponential(size=5000) * (RANDOM.random(5000) < 0.02),
        RANDOM.normal(0, 0.01, 5000) + RANDOM.uniform(5, 10, 5000) * (np.arange(5000) % 200 == 0),
        [1, 2, 3, 1e9],
    ],
    ids=["lognormal", "student", "rare flag", "rain", "rare events", "too few to tell"],
)
def test_unusual_but_real_values_are_not_wild(values):
    assert fence(np.array(values, float)[:, None]) is None


def test_a_common_marker_is_wild_but_not_rare():
    values = np.where(np.arange(400) % 5, X[:, 0], -9999)[:, None]
    assert fence(values).found == 80
    assert fence(values, only_rare=True) is None


@pytest.mark.parametrize(
    ("spoil", "note"),
    [
        ("X[7, 0] = 1e9", "left out 1 row, since X has 1 wild value, 1e+09"),
        (
            "net = net.fit(X, Y, 1)\nX[7, 0] = 1e9",
            "left out 1 row, since X has 1 wild value, 1e+09",
        ),
        ("Y[7] = -9999", "left out 1 row, since Y has 1 wild value, -9999"),
        ("X[399, 0] = 1e9", "left out 1 validation row, since X has 1 wild value, 1e+09"),
        ("Y[399] = 1e9", "left out 1 validation row, since Y has 1 wild value, 1e+09"),
    ],
)
def test_one_glitch_leaves_a_fit_sound(spoil, note, capsys):
    engine = dalang.Engine()
    engine["X"], engine["Y"] = X, Y
    scores, losses = engine.run(f"""(clean, true_values) = (X, Y)
    net = mlp_regressor(2, [], seed = 1).compile(optimizer = adam(0.02))
    {spoil}
    net = net.fit(X, Y, epochs = 30, validation = 0.2, shuffle = false)
    (net.evaluate(clean, true_values), net.val_history)""")
    assert scores["r2"] > 0.999
    assert losses[-1] < 0.001
    assert note in capsys.readouterr().err


def test_a_common_marker_is_learned_from_and_a_later_glitch_is_limited(capsys):
    engine = dalang.Engine()
    engine["X"], engine["Y"] = np.where(np.arange(400)[:, None] % 5, X, [-9999, 0]), Y
    net = engine.run("mlp_regressor(2, [], seed = 1).fit(X, Y, epochs = 1)")
    assert net.steps == 13
    assert net.core.state.input_scales[0].std[0] == pytest.approx(
        X[np.arange(400) % 5 > 0, 0].std(), 1e-5
    )
    assert net.predict(np.array([1e9, 0])) == net.predict(np.array([20.0, 0]))
    assert "X has 80 wild values, such as -9999; the model takes" in capsys.readouterr().err
