"""A glitch in the data must not spoil a `fit`, and a long tail must not be taken for one."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dalang
from dalang.base.random import Generator
from dalang.nn import architectures, scaling, taming, wild
from dalang.nn.adoption import adopt
from dalang.nn.layers import Dense
from dalang.nn.samples import read

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(400, 2))
Y = X @ [3.0, -2.0]


def fence(data, only_rare=False):
    return wild.fence(data, np.arange(len(data)), only_rare)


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
    assert np.flatnonzero(parting.beyond(flat)[:, 1]).tolist() == [p % len(flat) for p in places]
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
        1e-60 * np.arange(1, 99) ** 9.0,
        [*(1000 / np.arange(1, 1000)), 200_000],
    ],
    ids=["lognormal", "student", "flag", "rain", "rare events", "too few", "tiny", "power law"],
)
def test_unusual_but_real_values_are_not_wild(values):
    assert fence(np.array(values, float)[:, None]) is None


def test_many_features_with_long_tails_need_little_memory():
    data = RANDOM.lognormal(0, 2, (60, 2000))
    tracemalloc.start()
    try:
        fence(data)
        assert tracemalloc.get_traced_memory()[1] < 10 * data.nbytes
    finally:
        tracemalloc.stop()


def test_a_common_marker_is_wild_but_not_rare():
    values = np.where(np.arange(400) % 5, X[:, 0], -9999)[:, None]
    assert fence(values).beyond(values).sum() == 80
    assert fence(values, only_rare=True) is None


def tamed(X, Y, classes=None, model=None):
    """The model with its scaling, the rows that training leaves out, and the notes."""
    if classes:
        model = architectures.classifier("net", [Dense(2, 2)], classes, Generator(1), scale=True)
    model = model or architectures.regressor("net", [Dense(2, 1)], Generator(1), scale=True)
    model, samples = read(model, X, Y)
    every, notes = np.arange(len(X)), []
    rows, fences = taming.for_training(model, samples, every, notes.append)
    return adopt(model, samples, rows, fences), np.setdiff1d(every, rows).tolist(), notes


def left_out_of_validation(model, X, Y):
    every, (model, samples) = np.arange(len(X)), read(model, X, Y)
    return np.setdiff1d(every, taming.for_validation(model, samples, every, print)).tolist()


def changed(values, places, to):
    values = values.copy()
    values[places] = to
    return values


@pytest.mark.parametrize(
    ("inputs", "targets", "classes"),
    [
        (X, changed(Y, X[:, 0].argsort()[-3:], 1e4), None),
        (changed(X, ([5, 6], 0), [-6, 6]), changed(Y, [5, 6], 1e4), None),
        (changed(X * [0, 1], ([5], 0), 1), changed(Y, 5, 1e4), None),
        (changed(X, ([5, 6], 0), [1e6, 2e6]), changed(Y, [5, 6], [3e6, 6e6]), None),
        (changed(X, (5, 0), 1e6), changed(Y, 5, 40), None),
        (changed(X, ([5, 6], 0), 1e6), changed(0 * Y, [5, 6], 1), [0.0, 1.0]),
    ],
    ids=["jackpot", "both extremes", "rare flag", "in proportion", "levelling off", "fraud"],
)
def test_a_rare_event_that_shows_in_both_x_and_y_keeps_its_rows(inputs, targets, classes):
    _, lost, notes = tamed(inputs, targets, classes)
    assert lost == []
    assert "wild value" in notes[0]
    assert left_out_of_validation(tamed(X, 1.0 * (Y > 0), classes)[0], inputs, targets) == []


def test_a_rare_event_does_not_shelter_a_glitch_in_another_row():
    jackpots = changed(Y, X[:, 0].argsort()[-3:], 1e4)
    model, lost, _ = tamed(changed(X, (5, 1), 1e9), jackpots)
    assert lost == [5]
    assert model.state.input_scales[0].std == pytest.approx(np.delete(X, 5, 0).std(axis=0), 1e-5)


def test_a_classifier_keeps_the_row_of_a_glitch():
    assert tamed(changed(X, (5, 0), 1e9), 1.0 * (Y > 0), [0.0, 1.0])[1] == []


def test_a_marker_in_both_x_and_y_is_no_rare_event():
    assert tamed(changed(X, [5, 6], -9999), changed(Y, [5, 6], -9999))[1] == [5, 6]


def test_what_training_has_often_seen_is_not_wild_among_fewer_rows():
    spiky = changed(Y, slice(None, None, 20), 1000 + X[::20, 0])
    model, lost, _ = tamed(X, spiky)
    assert tamed(X[:30], spiky[:30])[1] == [0, 20]
    assert lost == tamed(X[:30], spiky[:30], model=model)[1] == []
    assert left_out_of_validation(model, X[:30], spiky[:30]) == []


def test_validation_rows_change_nothing_in_training():
    engine = dalang.Engine()
    engine["X"], engine["Y"] = X, Y
    predictions = engine.run("""net = mlp_regressor(2, [], seed = 1).compile(optimizer = adam(0.02))
    trained(X, Y) := net.fit(X, Y, epochs = 2, validation = 0.2, shuffle = false).predict([9, 50])
    clean = trained(X, Y)
    X[399, 0] = 1e9
    X[320:, 1] = 50
    Y[398] = -9999
    (clean, trained(X, Y))""")
    assert np.array_equal(*predictions)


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
