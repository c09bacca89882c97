import threading

import pytest

import dalang
from dalang.nn.online.background.trainer import Trainer


@pytest.fixture
def engine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    engine = dalang.Engine()
    engine.run("seed(1)")
    engine.run("X = randn(300, 3, seed = 1); y = X * [1, 2, 3]; net = mlp_regressor(3, [8])")
    yield engine
    if "learner" in engine:
        engine.run("learner.stop()")


@pytest.fixture
def gate(monkeypatch):
    """The Learner's thread trains only while this is set."""
    gate, take = threading.Event(), Trainer.take
    monkeypatch.setattr(Trainer, "take", lambda *given: gate.wait() and take(*given))
    yield gate
    gate.set()
