"""What protection rejects, undoes and follows. No thread is involved."""

import numpy as np
import pytest

import dalang
from dalang.nn import prediction
from dalang.nn.streams.health import Losses
from dalang.nn.streams.intake import Form
from dalang.nn.streams.trainer import Trainer

FORM = Form(((3,), (1,)), (None,))
NET = "mlp_regressor(3, [16], seed = 1).compile(optimizer = adam(0.003))"


def stream(count, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(count, 3))
    return np.column_stack([X, np.sin(X[:, 0]) + X[:, 1] + 0.2 * random.normal(size=count)])


def trained(rows, code=NET, piece=100):
    trainer = Trainer(dalang.Engine().run(code).core, protect=True)
    for start in range(0, len(rows), piece):
        trainer.take(FORM, rows[start : start + piece])
    return trainer


def error(trainer, rows):
    return prediction.evaluate(trainer.progress.model, rows[:, :3], rows[:, 3])["mae"]


@pytest.mark.parametrize("piece", [1, 7, 100])
@pytest.mark.parametrize("spikes", [[0], [1, 2], [0, 31, 32, 33, 60]])
def test_spikes_leave_no_trace_even_among_the_first_samples(piece, spikes):
    rows = stream(100)
    clean = trained(np.delete(rows, spikes, axis=0)).progress
    rows[spikes, np.array(spikes) % 4] = 1e6
    found = trained(rows, piece=piece).progress
    assert (found.learned, found.rejected) == (100 - len(spikes), len(spikes))
    np.testing.assert_array_equal(found.model.state.weights, clean.model.state.weights)


@pytest.mark.parametrize("column", [0, 3])
@pytest.mark.parametrize("jump", [15, 1e3, 1e9])
def test_a_lasting_change_of_level_is_followed(column, jump):
    before, after, unseen = stream(3000), stream(1100, 1), stream(500, 2)
    trainer = trained(before)
    usual = error(trainer, unseen)
    assert trainer.progress.health == "nominal"
    after[:, column] += jump
    unseen[:, column] += jump
    trainer.take(FORM, after[:100])
    assert trainer.progress.health == "drifting"
    trainer.take(FORM, after[100:])
    assert trainer.progress.health == "nominal" and trainer.progress.rejected <= 16
    assert error(trainer, unseen) < 1.2 * usual


def test_a_sensor_that_sticks_for_a_while_does_not_cost_the_model():
    rows, unseen = stream(4500), stream(500, 1)
    usual = error(trained(rows), unseen)
    rows[3000:3200, 1] = 1e6
    assert error(trained(rows), unseen) < 1.2 * usual


def test_a_signal_that_keeps_switching_levels_is_soon_accepted():
    rows = stream(10_000)
    rows[:, 2] += 1000 * (np.arange(len(rows)) // 200 % 2)
    assert trained(rows).progress.rejected == 3 * 16


def test_rare_events_in_a_still_feature_are_not_spikes():
    rows = stream(1000)
    rows[:, 2] = 0
    rows[300::97, 2] = 255
    assert trained(rows).progress.rejected == 0


@pytest.mark.parametrize("noise", [0, 1])
def test_large_values_that_keep_coming_are_events(noise):
    rows = stream(5000)
    rows[:, 2] *= noise
    rows[100::13, 2] += 3000
    assert trained(rows).progress.rejected < 30


@pytest.mark.parametrize(("every", "size"), [(100, 300), (10, 1e6)])
def test_spikes_that_are_rare_or_huge_are_never_believed(every, size):
    rows = stream(5000)
    rows[100::every, 2] = size
    assert trained(rows).progress.rejected == len(rows[100::every])


def fitted_trainer():
    engine, rows = dalang.Engine(), stream(2000)
    engine["X"], engine["y"] = rows[:, :3], rows[:, 3]
    return Trainer(engine.run(f"{NET}.fit(X, y, epochs = 5)").core, protect=True)


@pytest.mark.parametrize("held", [200, 11_000])
def test_a_set_point_that_the_model_knows_is_no_change_of_level(held):
    trainer, rows = fitted_trainer(), 0.001 * stream(held + 100, 1)
    origin = trainer.progress.model.inputs[0].origin
    rows[held:, [1, 3]] += 1.5
    trainer.take(FORM, rows)
    assert trainer.progress.rejected == 0
    np.testing.assert_array_equal(trainer.progress.model.inputs[0].origin, origin)


@pytest.mark.parametrize("stuck", [12, 40])
@pytest.mark.parametrize("column", [1, 3])
def test_a_restart_with_a_stuck_sensor_does_not_cost_the_model(column, stuck):
    before, rows, unseen = trained(stream(3000)), stream(1000, 1), stream(500, 2)
    trainer = Trainer(before.progress.model, protect=True)
    rows[:stuck, column] = 1e6
    trainer.take(FORM, rows)
    assert error(trainer, unseen) < 1.2 * error(before, unseen)


def test_scattered_spikes_are_no_change_of_level_but_degrade_health():
    rows = stream(600)
    places = np.arange(500, 600)
    rows[places, places % 4] = 1e6
    found = trained(rows).progress
    assert (found.learned, found.health) == (500, "degraded")


def test_an_update_that_makes_the_loss_explode_is_undone():
    code = "sequential(dense_layer(3, 1), seed = 1).compile(optimizer = sgd(0.05))"
    rows = stream(300)
    clean = trained(np.delete(rows, 200, axis=0), code).progress
    rows[200] = [15, 15, 15, -15]  # within range, but a step on it overshoots 66 times
    found = trained(rows, code).progress
    assert (found.learned, found.rejected, found.rollbacks) == (299, 1, 1)
    np.testing.assert_array_equal(found.model.state.weights, clean.model.state.weights)


def test_weights_stay_finite_at_any_rate():
    code = "sequential(dense_layer(3, 1)).compile(optimizer = sgd(1e38), replay = 2)"
    found = trained(stream(120), code).progress
    assert (found.rollbacks, found.health) == (120, "degraded")
    assert np.isfinite(found.model.state.weights).all() and not len(found.model.replay.rows)


@pytest.mark.parametrize("classifies", [False, True])
def test_heavy_tailed_losses_are_seldom_taken_for_drift(classifies):
    random, losses, drifting = np.random.default_rng(0), Losses(classifies), []
    for _ in range(2000):
        sure = np.logaddexp(0, -random.normal(10, 6, 50))
        losses.add(sure if classifies else random.standard_t(3, 50) ** 2)
        drifting.append(losses.health == "drifting")
    assert np.mean(drifting) < 0.01
