"""Scalar loops, text and collections, each beside the same in a CPython function."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.comparison import Feature, peer
from benchmarks.harness import AS_FAST_AS_HALF, code_of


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


def string_building(n: int) -> str:
    text = ""
    for i in range(1, n + 1):
        text += f"row {i}: {i / 7:.2f}\n"
    return text


def builtin_calls(n: int) -> float:
    total = 0.0
    for i in range(1, n + 1):
        total += math.sqrt(i) * math.sin(i)
    return total


def count_words(words: list[str]) -> int:
    counts: dict[str, int] = {}
    for word in words:
        if word in counts:
            counts[word] += 1
        else:
            counts[word] = 1
    return len(counts)


def zip_loop(a: Any, b: Any) -> float:
    total = 0.0
    for x, y in zip(a.tolist(), b.tolist(), strict=True):
        total += x * y
    return total


def row_loop(X: Any) -> float:
    total = 0.0
    for row in X:
        total += row[0]
    return total


def _loop(
    workload: str,
    work: Callable[[int], Any],
    count: int,
    side: Callable[[int], int] = int,
    must_reach: float = AS_FAST_AS_HALF,
) -> Feature:
    """`count` turns of the loop in scripts/ that is named as `work` is; `side` gives its `n`."""
    code, sizes = code_of(work.__name__), (count, count // 10)
    return Feature(
        workload,
        sizes,
        lambda n: {"n": side(n)},
        code,
        peer("CPython", work),
        must_reach=must_reach,
        aim=1,
    )


def _depth(calls: int) -> int:
    """Which Fibonacci number takes about this many calls."""
    return round(math.log(calls / 1.45, 1.618))


def _text(count: int, distinct: int | None = None) -> dict[str, str]:
    return {"text": " ".join(f"w{i * 7919 % (distinct or count)}" for i in range(count))}


def _on_words(workload: str, code: str, work: Callable[[list[str]], Any]) -> Feature:
    """`code` works on `words`, 1,000 of them distinct. Both sides first split them from a text."""
    return Feature(
        workload,
        (200_000, 20_000),
        lambda count: _text(count, distinct=1000),
        f"words = split(text)\n{code}",
        peer("CPython", lambda text: work(text.split())),
    )


def _label_numbers(words: list[str]) -> Any:
    places = {word: place for place, word in enumerate(sorted(set(words)))}
    return np.array([places[word] for word in words])


FEATURES = [
    _loop("scalar loop, {} turns", scalar_loop, 1_000_000),
    _loop("`while` loop, {} turns", while_loop, 1_000_000),
    _loop("recursion, about {} calls", function_calls, 1_000_000, side=_depth),
    _loop("`M[i, j] = x`, {} elements", fill_matrix, 1_000_000, side=math.isqrt),
    _loop(
        "computed indices, {} elements", computed_indices, 250_000, side=math.isqrt, must_reach=0.25
    ),
    _loop("`append`, {} times", append, 1_000_000),
    _loop("string building, {} lines", string_building, 100_000),
    Feature(
        "`map` over {} Numbers",
        (500_000, 50_000),
        lambda count: {"v": np.arange(float(count))},
        "result = map(v, x => x * x + 1)",
        peer("CPython", lambda v: np.array([*map(lambda x: x * x + 1, v.tolist())])),  # noqa: C417
        aim=1,
    ),
    Feature(
        "`split`, `map`, `sort` and `join`, {} words",
        (200_000, 20_000),
        _text,
        'result = text |> split |> map(upper) |> sort |> join(",")',
        peer("CPython", lambda text: ",".join(sorted(map(str.upper, text.split())))),
        aim=1,
    ),
    _on_words("`split` and `join`, {} words", 'result = join(words, ",")', ",".join),
    _on_words(
        "`split`, `unique` and `index_of`, {} words",
        "result = index_of(unique(words), words)",
        _label_numbers,
    ),
    _on_words("counting {} words in a Record", code_of("count_words"), count_words),
    _loop("`sqrt` and `sin` of a Number, {} turns", builtin_calls, 200_000),
    Feature(
        "a loop over `zip`, {} turns",
        (200_000, 20_000),
        lambda count: {"a": np.arange(float(count)), "b": np.ones(count)},
        code_of("zip_loop"),
        peer("CPython", zip_loop),
    ),
    Feature(
        "a loop over {} rows",
        (20_000, 2000),
        lambda count: {"X": np.ones((count, 10))},
        code_of("row_loop"),
        peer("NumPy", row_loop),
    ),
]
