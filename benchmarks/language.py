"""Scalar loops, each beside the same loop in a CPython function, and the command's start."""

import functools
import math
import sys
from collections.abc import Callable, Iterator

import numpy as np

from benchmarks.harness import DA, Result, process, script, side_by_side


def scalar_loop(n: int) -> float:
    total = 0.0
    for i in range(1, n + 1):
        if i % 3 == 0:
            total += i * 0.5
        else:
            total -= 1 / i
    return total


def while_loop(n: int) -> float:
    x, speed, steps = 1.0, 0.0, 0
    while steps < n:
        speed = speed - x * 0.001
        x = x + speed * 0.001
        steps += 1
    return x


def function_calls(n: int) -> int:
    return n if n < 2 else function_calls(n - 1) + function_calls(n - 2)


def fill_matrix(n: int) -> float:
    matrix = np.zeros((n, n))
    for i in range(n):
        for j in range(n):
            matrix[i, j] = i * 2.0 + j
    return float(matrix.sum())


def computed_indices(n: int) -> float:
    paths = np.ones((n, n))
    for i in range(1, n):
        for j in range(1, n):
            paths[i, n - j] = (paths[i - 1, j] + paths[i, j - 1]) * 0.25 + 1
    return float(paths.sum())


def append(n: int) -> float:
    values = []
    for i in range(n):
        values.append(i * 0.5)
    return values[-1]


LOOPS: list[tuple[str, Callable[[int], float], int, float]] = [
    ("scalar loop, 1,000,000 turns", scalar_loop, 1_000_000, 0.5),
    ("`while` loop, 1,000,000 turns", while_loop, 1_000_000, 0.5),
    ("function calls, fib(29)", function_calls, 29, 0.5),
    ("`M[i, j] = x`, 1000 × 1000", fill_matrix, 1000, 0.5),
    ("computed indices, 500 × 500", computed_indices, 500, 0.25),
    ("`append`, 1,000,000 times", append, 1_000_000, 0.5),
]


def results() -> Iterator[Result]:
    for workload, peer, n, must_reach in LOOPS:
        ours, theirs = script(f"{peer.__name__}.da", n=n), functools.partial(peer, n)
        if not math.isclose(ours(), theirs()):
            raise AssertionError(f"{workload}: the two sides disagree")
        yield Result(workload, "CPython", *side_by_side(ours, theirs), must_reach, aim=1)

    start = process([*DA, "-e", "print(1)"]), process([sys.executable, "-c", "import numpy"])
    times = side_by_side(*start, turns=15)
    yield Result('`da -e "print(1)"`, whole process', "`import numpy`", *times, 0.5, aim=1)
