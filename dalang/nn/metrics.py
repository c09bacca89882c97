"""Scores of predictions against true values, which come first."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def accuracy(y: NDArray[Any], predicted: NDArray[Any]) -> float:
    return float(np.mean(y == predicted))


def f1(y: NDArray[Any], predicted: NDArray[Any]) -> float:
    """That of the later of two classes; beyond two, the mean over all of them."""
    classes, codes = np.unique(np.concatenate([y, predicted]), return_inverse=True)
    true, chosen = codes[: len(y)], codes[len(y) :]
    hits = np.bincount(true[true == chosen], minlength=len(classes))
    scores = 2 * hits / np.bincount(codes)
    return float(scores[-1] if len(classes) == 2 else scores.mean())


def mae(y: NDArray[np.float64], predicted: NDArray[np.float64]) -> float:
    return float(np.mean(np.abs(y - predicted)))


def rmse(y: NDArray[np.float64], predicted: NDArray[np.float64]) -> float:
    return float(np.sqrt(np.mean((y - predicted) ** 2)))


def r2(y: NDArray[np.float64], predicted: NDArray[np.float64]) -> float:
    """The mean over the targets. One that never varies scores 1 if it is met exactly, else 0."""
    y, predicted = y.reshape(len(y), -1), predicted.reshape(len(y), -1)
    errors, spread = np.mean((y - predicted) ** 2, axis=0), y.var(axis=0)
    unexplained = np.divide(errors, spread, out=(errors > 0).astype(float), where=spread > 0)
    return float(np.mean(1 - unexplained))


def classification_scores(y: NDArray[Any], predicted: NDArray[Any]) -> dict[str, float]:
    return {"accuracy": accuracy(y, predicted), "f1": f1(y, predicted)}


def regression_scores(y: NDArray[np.float64], predicted: NDArray[np.float64]) -> dict[str, float]:
    return {"mae": mae(y, predicted), "rmse": rmse(y, predicted), "r2": r2(y, predicted)}
