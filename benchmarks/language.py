"""Scalar loops and recursion, each beside the same in a CPython function."""

from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.comparison import Feature, peer
from benchmarks.harness import code_of


def scalar_loop(n: int) -> float:
    total = 0.0
    for i in range(1, n + 1):
        if i % 3 == 0:
            total += i * 0.5
        else:
            total -= 1 / i
    return total


def filling_loop(n: int) -> float:
    v = np.zeros(n)
    for i in range(1, n):
        v[i] = 0.9 * v[i - 1] + i
    return float(v[-1])


def function_calls(n: int) -> int:
    return n if n < 2 else function_calls(n - 1) + function_calls(n - 2)


def _loop(workload: str, work: Callable[[int], Any], n: int) -> Feature:
    """The script in scripts/ is named as `work` is."""
    code = code_of(work.__name__)
    return Feature(workload, lambda: {"n": n}, code, peer("CPython", work), must_reach=0.5, aim=1)


FEATURES = [
    _loop("a scalar loop, 1,000,000 turns", scalar_loop, 1_000_000),
    _loop("a loop that fills a Vector of 1,000,000", filling_loop, 1_000_000),
    _loop("recursion, about 1,000,000 calls", function_calls, 28),
]
