"""Whole-array arithmetic, indexing and builtins in a loop, beside NumPy."""

import math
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


def _expression(
    code: str, numpy: Callable[[Any], Any], data: str, sizes: tuple[int, int], turns: int
) -> Feature:
    """`code` works on `x`, which is one of `_DATA`."""

    def given(size: int) -> dict[str, Any]:
        return {"turns": turns, "x": _DATA[data](np.random.default_rng(0), size)}

    def work(turns: int, x: Any) -> Any:
        for _ in range(turns):
            result = numpy(x)
        return result

    script = f"for turn = 1 to turns\nresult = {code}\nend"
    return Feature(f"`{code}`, {data}, {turns:,} times", sizes, given, script, peer("NumPy", work))


def _diagonal_heavy(draw: np.random.Generator, size: int) -> Any:
    side = math.isqrt(size)
    return draw.standard_normal((side, side)) + side * np.eye(side)


_NUMBERS, _TIES, _ROWS = "{} elements", "{} elements of 10 values", "{} × 10"
_SOME_ZERO, _SQUARE = "{} × 10, some rows zero", "square, {} elements"
_DATA: dict[str, Callable[[np.random.Generator, int], Any]] = {
    _NUMBERS: lambda draw, size: draw.standard_normal(size),
    _TIES: lambda draw, size: np.floor(10 * draw.random(size)),
    _ROWS: lambda draw, size: draw.standard_normal((size, 10)),
    _SOME_ZERO: lambda draw, size: draw.random((size, 10)) * (draw.random((size, 1)) > 0.1),
    _SQUARE: _diagonal_heavy,
}
_LARGE, _MEDIUM, _SMALL = (1_000_000, 100_000), (100_000, 10_000), (1000, 10_000)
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
    _expression("round(x)", np.round, _NUMBERS, _LARGE, 20),
    _expression("round(x, 2)", lambda x: np.round(x, 2), _NUMBERS, _LARGE, 10),
    _expression("x[1:end] - x[0:end - 1]", lambda x: x[1:] - x[:-1], _NUMBERS, _LARGE, 30),
    _expression("x[0 to end step 2]", lambda x: x[::2].copy(), _NUMBERS, _LARGE, 10),
    _expression("x[x[:, 0] > 0, :]", lambda x: x[x[:, 0] > 0], _ROWS, _MEDIUM, 10),
    _expression("x[10:41, :]", lambda x: x[10:42].copy(), _ROWS, _SMALL, 2000),
    _expression("argsort(x)", np.argsort, _NUMBERS, _MEDIUM, 4),
    _expression("x[argsort(x)]", lambda x: x[np.argsort(x, stable=True)], _TIES, _MEDIUM, 4),
    _expression("quantile(x, 0.9)", lambda x: np.quantile(x, 0.9), _NUMBERS, _MEDIUM, 4),
    _expression("norm(x, axis = 1)", lambda x: np.linalg.norm(x, axis=1), _SOME_ZERO, _SMALL, 10),
    _expression("x \\ x[0]", lambda x: np.linalg.solve(x, x[0]), _SQUARE, _MEDIUM, 4),
]
