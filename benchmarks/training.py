"""`fit` beside PyTorch and scikit-learn, from the same first weights and data."""

import functools
import warnings
from collections.abc import Callable
from typing import Any

import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from benchmarks import problems
from benchmarks.comparison import Feature
from benchmarks.harness import AS_FAST_AS_HALF
from benchmarks.problems import Problem, design_of
from benchmarks.pytorch import Trainer, with_each_thread_count
from dalang.base.wording import counted

_AVX_512 = torch.backends.cpu.get_cpu_capability() == "AVX512"


def _scikit_learn(hidden: list[int], X: Any, y: Any, epochs: int, batch_size: int) -> float:
    peer = MLPClassifier(hidden, alpha=0, batch_size=batch_size, max_iter=epochs, tol=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return float(peer.fit(X, y).loss_)


def _fit(
    problem: Problem,
    count: int,
    batch_size: int,
    epochs: int,
    must_reach: float = AS_FAST_AS_HALF,
    aim: float = 2,
    validated: bool = False,
    tolerance: float = 0.2,
) -> Feature:
    """The sides shuffle differently, so their losses differ, but by less than training gains."""

    def given(size: int) -> dict[str, Any]:
        net, X, y = problem.given(size + validated * size // 9).values()
        validation = (X[size:], y[size:]) if validated else None
        return {"net": net, "X": X[:size], "y": y[:size], "validation": validation}

    def peers(net: Any, X: Any, y: Any, validation: Any) -> list[tuple[str, Callable[[], Any]]]:
        design, held_out = design_of(net), validated * len(X) // 9
        trainer = Trainer(design, *problem.draw(len(X) + held_out, *problem.sample))
        ways = with_each_thread_count(lambda: trainer.fit(epochs, batch_size, held_out))
        # scikit-learn's classifier has only dense layers, and cannot be handed a validation set.
        dense = all(layer["kind"] == "dense" for layer in design["layers"])
        if dense and y.ndim == 1 and not validated:
            hidden = [int(layer["out_dim"]) for layer in design["layers"][:-1]]
            work = functools.partial(_scikit_learn, hidden, X.astype("f4"), y, epochs, batch_size)
            ways.append(("scikit-learn", work))
        return ways

    shape = " × ".join(map(str, problem.draw(1, *problem.sample)[0].shape[1:3]))
    return Feature(
        f"`fit`, {{}} × {shape}, {problem.name}, batch {batch_size}, {counted(epochs, 'epoch')}"
        + ", with validation" * validated,
        (count, count // 10),
        given,
        f"result = net.fit(X, y, {epochs}, {batch_size}, validation = validation)",
        peers,
        lambda net, X, y, validation: net.fit(X, y, epochs, batch_size, validation=validation),
        checked="result.loss_history[end]",
        tolerance=tolerance,
        must_reach=must_reach,
        aim=aim,
    )


FEATURES = [
    _fit(problems.SMALL, 1792, 32, 30, must_reach=5, aim=10),
    _fit(problems.SMALL, 1792, 32, 30, must_reach=5, aim=10, validated=True),
    _fit(problems.WIDE, 5120, 128, 8, must_reach=1.5),
    _fit(problems.CNN, 2560, 64, 2, must_reach=1 if _AVX_512 else 1.5),
    _fit(problems.LSTM, 2048, 64, 2, must_reach=0.8 if _AVX_512 else 1.3, tolerance=0.02),
    _fit(problems.TRANSFORMER, 1024, 32, 1, must_reach=1.3, tolerance=0.1),
    _fit(problems.GRU, 2048, 64, 2, tolerance=0.02),
    _fit(problems.RESNET, 1280, 64, 2, tolerance=0.05),
    _fit(problems.COLOUR_CNN, 1280, 32, 1),
    _fit(problems.COLOUR_RESNET, 640, 32, 1, tolerance=0.1),
    _fit(problems.BATCH_NORM, 5120, 64, 8),
    _fit(problems.CUSTOM, 5120, 64, 8),
    _fit(problems.AUTOENCODER, 5120, 64, 8),
    _fit(problems.FORECASTER, 2048, 64, 2),
]
