"""Whole-array arithmetic in a loop, beside NumPy."""

from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.comparison import Feature, peer
from benchmarks.harness import code_of


def array_formula(turns: int, a: Any, b: Any, c: Any) -> Any:
    for _ in range(turns):
        result = 2 * a + b * c - a / 3
    return result


def array_standardise(turns: int, X: Any) -> float:
    for _ in range(turns):
        Z = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)
        total = np.exp(-(Z**2)).sum()
    return float(total)


def array_product(turns: int, X: Any, W: Any, b: Any) -> float:
    for _ in range(turns):
        total = np.maximum(X @ W + b, 0).sum()
    return float(total)


def _arithmetic(
    workload: str,
    work: Callable[..., Any],
    sizes: tuple[int, int],
    turns: int,
    **shapes: tuple[int, ...],
) -> Feature:
    """In `shapes`, 0 stands for the size."""

    def given(size: int) -> dict[str, Any]:
        draw = np.random.default_rng(0).standard_normal
        return {"turns": turns} | {
            name: draw([n or size for n in shape]) for name, shape in shapes.items()
        }

    code, numpy = code_of(work.__name__), peer("NumPy", work)
    return Feature(
        f"{workload}, {turns:,} times", sizes, given, code, numpy, must_reach=1 / 1.3, aim=2
    )


_FORMULA, _LAYER = "`2 * a + b .* c - a / 3`, {} elements", "`sum(max(X * W + b, 0))`"
_VECTORS = dict.fromkeys("abc", (0,))

FEATURES = [
    _arithmetic(_FORMULA, array_formula, (100, 1000), 10_000, **_VECTORS),
    _arithmetic(_FORMULA, array_formula, (10_000, 1000), 4000, **_VECTORS),
    _arithmetic(_FORMULA, array_formula, (1_000_000, 100_000), 30, **_VECTORS),
    _arithmetic("standardise {} × 16", array_standardise, (32, 320), 2000, X=(0, 16)),
    _arithmetic("standardise {} × 100", array_standardise, (10_000, 1000), 10, X=(0, 100)),
    _arithmetic(
        f"{_LAYER}, {{}} × 16", array_product, (32, 320), 5000, X=(0, 16), W=(16, 16), b=(16,)
    ),
    _arithmetic(
        f"{_LAYER}, {{}} × 100",
        array_product,
        (10_000, 1000),
        15,
        X=(0, 100),
        W=(100, 100),
        b=(100,),
    ),
]
