"""Incremental PCA, against scikit-learn's exact one."""

import signal
import threading
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.decomposition import PCA

import dalang
from dalang.base import memory
from dalang.base.errors import DalangError
from dalang.nn import files
from dalang.nn.inputs.samples import read
from dalang.nn.model.components import principal
from dalang.nn.online import one_sample
from dalang.nn.online.prequential import prequential
from dalang.nn.online.runner import Runner
from dalang.nn.predict import encoders
from dalang.nn.presets.encoder_models import incremental_pca
from dalang.nn.train.exact_pca import solve

pytestmark = pytest.mark.usefixtures("quick_compilation")

ROOT = Path(__file__).parents[3]
FILM = ROOT.parent / "shared/data/big_buck_bunny.mp4"
DIGITS = np.loadtxt(ROOT / "examples/data/digits.csv", delimiter=",", skiprows=1)[:, :64]


def cloud(count, seed=0):
    """Five features, so that three components and the spare ones lose nothing."""
    random = np.random.default_rng(seed)
    turn = np.linalg.qr(random.normal(size=(5, 5)))[0]
    return random.normal(size=(count, 5)) * [9, 5, 3, 1, 0.5] @ turn


def streamed(X, components=3, forget=0.0, model=None):
    model = model or incremental_pca(components, forget)
    for x in X:
        model = one_sample.learn_one(model, x, x)
    return model


def assert_is_exact(model, X, tolerance=2e-4, same_signs=False):
    axes, variances = principal(model)
    exact = PCA(len(axes), svd_solver="full").fit(X)
    if not same_signs:
        axes *= np.sign((axes * exact.components_).sum(axis=1, keepdims=True))
    np.testing.assert_allclose(axes, exact.components_, atol=tolerance)
    np.testing.assert_allclose(variances, exact.explained_variance_, rtol=tolerance)
    return exact


@pytest.mark.parametrize("count", [40, len(DIGITS)])
def test_fit_is_scikit_learns(count):
    X = DIGITS[:count]
    model = solve(incremental_pca(16, 0), X)
    exact = assert_is_exact(model, X, 1e-6, same_signs=True)
    codes = encoders.encode(model, X)
    np.testing.assert_allclose(codes, exact.transform(X), atol=1e-4)
    rebuilt = exact.inverse_transform(codes)
    np.testing.assert_allclose(encoders.decode(model, codes), rebuilt, atol=1e-4)
    errors = ((rebuilt - X) ** 2).mean(axis=1)
    np.testing.assert_allclose(encoders.reconstruction_error(model, X), errors, rtol=1e-4)
    assert model.history.loss == pytest.approx([errors.mean()])


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1000, 0), (1e-24, 0), (1, 1.7e9)])
def test_a_stream_gives_the_same_components_in_any_units(unit, offset):
    X = unit * cloud(200) + offset
    model = streamed(X)
    assert_is_exact(model, X)
    np.testing.assert_allclose(principal(model)[0], principal(streamed(cloud(200)))[0], atol=2e-4)


@pytest.mark.parametrize("learn", [lambda model, rows: streamed(rows, model=model), solve])
def test_a_component_keeps_its_sign_as_it_turns(learn):
    """Through half a turn, the largest entry changes its place and its sign."""
    angles = np.linspace(0, np.pi, 200)
    directions = np.stack([np.cos(angles), np.sin(angles), *np.zeros((3, 200))], axis=1)
    model, codes = solve(incremental_pca(3, 0.1), np.outer([-9, 9], directions[0])), []
    for direction in directions:
        model = learn(model, np.outer([-9, 9], direction))
        codes.append(encoders.encode(model, 9 * direction)[0])
    assert min(codes) > 8


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 59), min_size=2, max_size=2, unique=True).map(sorted))
def test_batches_and_single_samples_mix(cuts):
    X = cloud(60)
    first, second, third = np.split(X, cuts)
    model = streamed(second, model=solve(incremental_pca(3, 0), first))
    assert_is_exact(solve(model, third), X)


def test_fit_fades_rows_as_a_stream_does():
    X = cloud(100)
    weights = 0.9 ** np.arange(100)[::-1]
    variances = np.linalg.eigvalsh(np.cov(X.T, aweights=weights, ddof=0))[::-1][:3]
    for model in (solve(incremental_pca(3, 0.1), X), streamed(X, forget=0.1)):
        np.testing.assert_allclose(principal(model)[1], variances, rtol=1e-4)


def test_forgetting_follows_a_change_of_scene():
    before, after = cloud(600, seed=1), cloud(300, seed=2) + 20
    best = encoders.reconstruction_error(solve(incremental_pca(3, 0), after), after).mean()
    errors = [
        encoders.reconstruction_error(streamed([*before, *after], forget=forget), after).mean()
        for forget in (0.0, 0.05)
    ]
    assert errors[1] < 1.25 * best < 0.5 * errors[0]


def test_components_appear_one_at_a_time():
    X = cloud(3)
    model = streamed([X[0], X[0]])
    assert not principal(model)[0].any()
    np.testing.assert_allclose(one_sample.predict_one(model, X[2]), X[0], atol=1e-5)
    axes, variances = principal(streamed([X[1], X[0], X[1]], model=model))
    np.testing.assert_allclose(np.linalg.norm(axes, axis=1), [1, 0, 0], atol=1e-6)
    assert variances == pytest.approx([X[[0, 0, 1, 0, 1]].var(axis=0, ddof=1).sum(), 0, 0])


def test_a_long_stream_stays_orthonormal_and_exact():
    X = cloud(60_000)
    runner, rows = Runner(*read(incremental_pca(3, 0), X[:1], X[:1])), np.hstack([X, X])
    while (done := runner.model.steps) < len(X):
        runner.learn(rows[done : done + runner.room])
    axes = runner.model.state.stats[0]["axes"]
    np.testing.assert_allclose(axes @ axes.T, np.eye(5), atol=3e-6)
    assert_is_exact(runner.model, X, 1e-2)


def test_prequential_predicts_each_row_from_those_before():
    X = cloud(30)
    result = prequential(incremental_pca(3, 0), X, X, None)
    exact = PCA(3).fit(X[:-1])
    last = exact.inverse_transform(exact.transform(X[-1:]))[0]
    np.testing.assert_allclose(result["predictions"][[0, -1]], [np.zeros(5), last], atol=1e-3)


@pytest.mark.parametrize("count", [0, 10])
def test_a_saved_one_goes_on_exactly(count, tmp_path):
    X = cloud(20)
    files.save_model(streamed(X[:count]), tmp_path / "pca")
    resumed = streamed(X[count:], model=files.load_model(tmp_path / "pca"))
    assert np.array_equal(principal(resumed)[0], principal(streamed(X))[0])


@pytest.mark.parametrize(("value", "word"), [(np.inf, "Inf"), (np.nan, "NaN")])
def test_a_value_that_is_not_finite_is_refused(value, word):
    with pytest.raises(DalangError, match=f"x has {word}"):
        streamed([*cloud(9), np.array([1, 2, value, 4, 5])])


@pytest.mark.skipif(not FILM.exists(), reason="the film is not shipped")
def test_a_film_learned_frame_by_frame_is_nearly_exact():
    engine = dalang.Engine()
    engine["path"] = FILM
    frames = engine.run("stack(collect(map(read_video(path, [36, 64], true), m => m.frame)))")
    rows = frames.reshape(len(frames), -1)
    exact = PCA(16, svd_solver="full").fit(rows)
    best = ((exact.inverse_transform(exact.transform(rows)) - rows) ** 2).mean()
    assert encoders.reconstruction_error(streamed(frames, 16), frames).mean() < 1.25 * best


def test_ctrl_c_does_not_wait_for_the_decomposition(monkeypatch):
    released, ended = threading.Event(), threading.Event()

    def deaf(matrix):
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            released.wait(20)
            ended.set()
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])

    monkeypatch.setattr(np.linalg, "eigh", deaf)
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            solve(incremental_pca(2, 0), cloud(20))
        assert not ended.is_set()
    finally:
        released.set()
        signal.signal(signal.SIGINT, usual)


def test_a_decomposition_that_cannot_fit_in_memory_is_refused_beforehand(monkeypatch):
    wide = DIGITS[:20]
    monkeypatch.setattr(memory, "_installed_bytes", lambda: 5 * wide.nbytes)
    with pytest.raises(DalangError, match="the decomposition of X needs"):
        solve(incremental_pca(2, 0), wide)
