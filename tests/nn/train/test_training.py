"""What `fit` does with time, memory and interruptions."""

import itertools
import tracemalloc
from types import SimpleNamespace

import jax
import numpy as np
import pytest

from dalang.base import memory
from dalang.base.errors import DalangError
from dalang.base.random import Generator
from dalang.nn.inputs import checks
from dalang.nn.optim.optimizers import optimizer
from dalang.nn.predict import prediction
from dalang.nn.presets.architectures import mlp_layers, regressor
from dalang.nn.train import custom_loops, epochs, training
from dalang.nn.train.configuring import configure
from dalang.nn.train.training import Plan, fit

RANDOM = np.random.default_rng(0)
X, Y = RANDOM.normal(size=(50, 3)), RANDOM.normal(size=50)
START = regressor("mlp", mlp_layers(3, [8], 1), Generator(1))


def test_epochs_and_rate_need_no_new_compilation(caplog):
    fit(START, X, Y, Plan(2, validation=0.2))
    with jax.log_compiles():
        fit(configure(START, lr=0.3), X + 1, Y, Plan(7, validation=0.2))
        assert "Compiling" not in caplog.text
        fit(START, X, Y, Plan(1, batch_size=7))
        assert "Compiling" in caplog.text


def test_each_epoch_takes_every_row_once_in_a_new_order():
    # With no inputs and a rate of one half, each update sets the bias to its row's target.
    start = configure(
        regressor("mlp", mlp_layers(1, [], 1), Generator(1), scale=False),
        optimizer=optimizer("sgd", 0.5),
    )
    y = np.arange(5.0)
    last = [fit(start, 0 * y, y, Plan(count, 1)).params[0]["b"][0] for count in range(1, 25)]
    assert set(np.round(last)) == set(y)
    still = fit(configure(start, lr=1e-30), 0 * y, y, Plan(6, 2))
    np.testing.assert_allclose(still.history.loss, np.mean(y**2), rtol=1e-6)


def test_an_interruption_saves_what_was_learned():
    saved, reached = [], []

    def interrupt(progress):
        reached.append(progress.epochs_done)
        if progress.epochs_done >= 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(START, X, Y, Plan(10**9, checkpoint=saved.append, report=interrupt))
    assert saved[-1].steps == 2 * reached[-1]
    assert len(saved[-1].history.loss) == int(reached[-1])


def test_slow_updates_hand_back_to_python_after_each_one(monkeypatch):
    """Ctrl-C is noticed only between compiled calls. By this clock, each takes a second."""
    monkeypatch.setattr(epochs, "time", SimpleNamespace(perf_counter=itertools.count().__next__))
    reached = []
    fit(START, X, Y, Plan(3, report=lambda progress: reached.append(progress.epochs_done)))
    assert reached == [0.5, 1, 1.5, 2, 2.5, 3]


def test_checkpoints_are_written_along_the_way_but_never_broken(monkeypatch):
    monkeypatch.setattr(training, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
    saved = []
    with pytest.raises(DalangError, match="stopped being finite in epoch"):
        fit(
            configure(START, optimizer=optimizer("sgd", 50.0)),
            X,
            Y,
            Plan(99, checkpoint=saved.append),
        )
    assert saved
    assert all(np.isfinite(model.state.weights).all() for model in saved)


def test_fit_and_predict_need_little_memory_beyond_one_narrow_copy():
    big = RANDOM.normal(size=(200_000, 50))
    y, start = big[:, 0].copy(), regressor("mlp", mlp_layers(50, [8], 1), Generator(1))
    tracemalloc.start()
    try:
        model = fit(start, big, y, Plan(1, 256, validation=0.2))
        in_fit = tracemalloc.get_traced_memory()[1]
        tracemalloc.reset_peak()
        before = tracemalloc.get_traced_memory()[0]
        predicted = prediction.predict(model, big)
        in_predict = tracemalloc.get_traced_memory()[1] - before
    finally:
        tracemalloc.stop()
    assert in_fit < 0.7 * big.nbytes
    assert in_predict < 0.1 * big.nbytes
    np.testing.assert_allclose(predicted[-3:], prediction.predict(model, big[-3:]), atol=1e-5)


@pytest.mark.parametrize(
    ("work", "message"),
    [
        (lambda net: fit(net, X, Y, Plan(1, 50)), "a batch of 50 rows needs 0.002"),
        (lambda net: custom_loops.check_model(net, X, Y, 1e-6), "a batch of 50 rows needs 0.002"),
        (
            lambda net: fit(
                regressor("mlp", mlp_layers(3, [20_000], 1), Generator(1)), X, Y, Plan(1, 1)
            ),
            "training 100001 parameters with adam needs 0.0028",
        ),
        (
            lambda net: regressor("mlp", mlp_layers(3, [300] * 1000, 1), Generator(1)),
            "a model of at least 272100",
        ),
    ],
)
def test_what_cannot_fit_in_memory_is_refused_beforehand(monkeypatch, work, message):
    monkeypatch.setattr(memory, "_installed_bytes", lambda: 1_500_000)
    with pytest.raises(DalangError, match=message):
        work(regressor("mlp", mlp_layers(3, [10_000], 1), Generator(1)))


def test_checking_tokens_makes_no_copy_of_them():
    tokens = np.ones((80_000, 100))
    tokens[-1, -1] = 5
    tracemalloc.start()
    try:
        verdicts = [checks.are_indices(tokens, count) for count in (5, 6)]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert verdicts == [False, True]
    assert peak < tokens.nbytes / 4
