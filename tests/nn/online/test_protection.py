"""What odd samples can and cannot do to a protected stream. No thread is involved."""

import numpy as np
import pytest

import dalang
from dalang.nn.online import one_sample
from dalang.nn.online.background.intake import Form
from dalang.nn.online.background.networks import Networks
from dalang.nn.online.background.trainer import Trainer
from dalang.nn.online.drift import Losses
from dalang.nn.predict import evaluation

FORM = Form(((3,), (1,)), (None,))
NET = "mlp_regressor(3, [16], seed = 1).compile(optimizer = adam(0.003))"
STEADY = "mlp_regressor(3, [16], seed = 1)"
UNSCALED = 'sequential((dense_layer(3, 16, "relu"), dense_layer(16, 1)), seed = 1)'


def stream(count, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(count, 3))
    return np.column_stack([X, np.sin(X[:, 0]) + X[:, 1] + 0.2 * random.normal(size=count)])


def trained(rows, code=NET):
    trainer = Trainer(Networks(dalang.Engine().run(code).core, protect=True), warn=print)
    trainer.take(FORM, rows)
    return trainer


def error(trainer, rows):
    return evaluation.evaluate(trainer.progress.model, rows[:, :3], rows[:, 3])["mae"]


@pytest.mark.parametrize("code", [STEADY, UNSCALED], ids=["scaled", "unscaled"])
@pytest.mark.parametrize("first", [0, 1, 3, 50])
@pytest.mark.parametrize(("column", "value"), [(1, 1e6), (1, -999), (3, 1e6), (3, -30)])
def test_one_corrupt_sample_in_a_hundred_costs_under_a_tenth(code, first, column, value):
    rows, unseen = stream(6000), stream(2000, 1)
    usual = error(trained(rows, code), unseen)
    rows[first::100, column] = value
    trainer = trained(rows, code)
    assert error(trainer, unseen) < 1.1 * usual
    assert trainer.progress.learned == 6000 and 59 <= trainer.progress.unusual <= 61


@pytest.mark.parametrize(
    ("column", "jump", "samples"),
    [(1, 15, 6000), (1, 1000, 15_000), (3, 15, 12_000), (3, 100, 30_000)],
)
def test_a_sensor_that_gains_an_offset_is_learned_again(column, jump, samples):
    trainer, after, unseen = trained(stream(3000), STEADY), stream(samples, 1), stream(500, 2)
    usual = error(trainer, unseen)
    after[:, column] += jump
    unseen[:, column] += jump
    trainer.take(FORM, after[:100])
    assert trainer.progress.health == "drifting"
    trainer.take(FORM, after[100:])
    assert error(trainer, unseen) < 1.2 * usual


@pytest.mark.parametrize("level", [1e9, 3e30])
def test_a_wild_first_sample_does_not_hide_the_detail_of_the_others(level):
    rows, unseen = stream(3000), stream(500, 1)
    usual = error(trained(rows, STEADY), unseen)
    rows[0] = level
    assert error(trained(rows, STEADY), unseen) < 1.2 * usual


@pytest.mark.parametrize(("column", "stuck"), [(1, 200), (3, 17)])
def test_a_sensor_that_sticks_for_a_while_does_not_cost_the_model(column, stuck):
    rows, unseen = stream(4500), stream(500, 1)
    usual = error(trained(rows), unseen)
    rows[3000 : 3000 + stuck, column] = -9999
    assert error(trained(rows), unseen) < 1.3 * usual


@pytest.mark.parametrize("noise", [0, 0.001])
def test_both_modes_of_a_machine_stay_known(noise):
    trainer, random = trained(stream(0), f"{NET}.compile(replay = 8)"), np.random.default_rng(0)
    for turn in range(6):
        level = 50 * (turn % 2)
        guess = one_sample.predict_one(trainer.progress.model, np.array([0, 0, turn % 2.0]))
        assert turn < 2 or guess == pytest.approx(level, abs=5)
        rows = stream(1500, turn)
        rows[:, 2] = turn % 2 + noise * random.normal(size=len(rows))
        rows[:, 3] += level
        trainer.take(FORM, rows)


def test_a_quiet_spell_does_not_narrow_the_scaling():
    trainer = trained(stream(3000))
    trainer.take(FORM, 0.001 * stream(20_000, 1))
    assert all((scale.std > 0.5).all() for scale in trainer.progress.model.scales)


def test_weights_stay_finite_at_any_rate():
    code = "sequential(dense_layer(3, 1)).compile(optimizer = sgd(1e38), replay = 2)"
    found = trained(1e3 * stream(120), code).progress
    assert found.rollbacks > 100 and found.health == "degraded"
    assert np.isfinite(found.model.state.weights).all()
    assert len(found.model.replay.rows) == found.learned == 120 - found.rollbacks


@pytest.mark.parametrize("classifies", [False, True])
def test_heavy_tailed_losses_are_seldom_taken_for_drift(classifies):
    random, losses, drifting = np.random.default_rng(0), Losses(classifies), []
    for _ in range(2000):
        sure = np.logaddexp(0, -random.normal(10, 6, 50))
        losses.add(sure if classifies else random.standard_t(3, 50) ** 2)
        drifting.append(losses.health == "drifting")
    assert np.mean(drifting) < 0.01
