"""Drawing from the engine's random generator."""

from typing import Annotated, Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.random import LAYER_DRAWS, Draws
from dalang.builtins.arguments import Dims, new_shape
from dalang.interp.binding.context import context
from dalang.interp.binding.parameters import Check, Floats, Size
from dalang.interp.binding.registry import builtin
from dalang.interp.values.printing import show

CHAPTER = "Random numbers"

_MOST_VALUES = 2**53  # a uniform draw has this many
Bound = Annotated[int, Check("a whole number within ±2^53", lambda n: abs(n) <= _MOST_VALUES)]
OneRow = Annotated[
    Floats, Check("a Vector that is not empty", lambda p: p.ndim and 0 < p.size == p.shape[-1])
]


def _draws(seed: int | None) -> Draws:
    return (seed is None and LAYER_DRAWS.get()) or context().generator(seed)


@builtin
def seed(n: int) -> None:
    """Make all later random draws repeatable.

    Args:
        n: Any whole number. The same one gives the same draws on every machine.

    Returns:
        Nothing.

    Examples:
        seed(42)
        first = rand(2)
        seed(42)
        print(first, equal(first, rand(2)))

        # One call at the top of a script fixes its splits and first weights too.
        for run = 1 to 2
            seed(7)
            held_out = train_test_split(1 to 12, 1 to 12).y_test
            print(held_out, round(sequential(dense_layer(2, 1)).params[0].w, 2))
        end

    How it works:
        Each engine has one SplitMix64 generator, which starts from the system's randomness.
        Giving `seed =` to any builtin is the same as calling `seed` just before it.

    Reference:
        Steele, Lea and Flood (2014), "Fast splittable pseudorandom number generators".

    Keywords:
        random seed, reproducible, random state, deterministic

    See also:
        rand, randn, randi
    """
    context().generator(n)


@builtin
def rand(*dims: Dims, seed: int | None = None) -> Any:
    """Draw numbers evenly from 0 up to, but not including, 1.

    Args:
        dims: The size along each axis, one by one or in a Vector. With none, one Number is drawn.
        seed: Reseeds the generator first.

    Returns:
        A Number or an array.

    Examples:
        print(rand(2, seed = 42))

        # The share of random points that fall inside a circle estimates pi.
        points = rand(100000, 2, seed = 1)
        print("{4 * mean(norm(points, axis = 1) < 1):.2f}")

    Keywords:
        random numbers, uniform distribution

    See also:
        randn, randi, seed
    """
    return _draws(seed).uniform(*new_shape(dims))


@builtin
def randn(*dims: Dims, seed: int | None = None) -> Any:
    """Draw numbers from the normal distribution with mean 0 and standard deviation 1.

    Args:
        dims: The size along each axis, one by one or in a Vector. With none, one Number is drawn.
        seed: Reseeds the generator first.

    Returns:
        A Number or an array.

    Examples:
        print(randn(3, seed = 42))

        heights = 170 + 8 * randn(10000, seed = 1)
        print("mean {mean(heights):.0f}, deviation {std(heights):.0f}")

    How it works:
        Each number is `sqrt(-2 * log(u)) * cos(2 * pi * v)` for two uniform draws u and v.

    Reference:
        Box and Muller (1958), "A note on the generation of random normal deviates".

    Keywords:
        random numbers, gaussian noise, normal distribution

    See also:
        rand, seed
    """
    return _draws(seed).normal(*new_shape(dims))


@builtin
def randi(low: Bound, high: Bound, *dims: Dims, seed: int | None = None) -> Any:
    """Draw whole numbers evenly between two ends, both included.

    Args:
        low: The least that can be drawn.
        high: The greatest that can be drawn.
        dims: The size along each axis, one by one or in a Vector. With none, one Number is drawn.
        seed: Reseeds the generator first.

    Returns:
        A Number or an array.

    Examples:
        print("dice: {randi(1, 6, 5, seed = 3)}")

        # A random batch of rows.
        X = reshape(1 to 20, 10, 2)
        print(X[randi(0, rows(X) - 1, 3), :])

    Keywords:
        random integer, randint

    See also:
        permutation, choice, rand
    """
    count = high - low + 1
    if count < 1:
        raise DalangError(f"`randi` was given a `low` of {low}, above its `high` of {high}")
    if count > _MOST_VALUES:
        raise DalangError("`randi` can choose among at most 2^53 numbers")
    return low + rand(*dims, seed=seed) * count // 1


@builtin
def permutation(n: Size, seed: int | None = None) -> Any:
    """Put the indices 0 to n - 1 in a random order.

    Args:
        n: How many indices.
        seed: Reseeds the generator first.

    Returns:
        A Vector that holds each index once.

    Examples:
        print(permutation(5, seed = 1))

        # Shuffle samples and their labels together.
        X = [1, 1; 2, 2; 3, 3]
        y = ["a", "b", "c"]
        order = permutation(rows(X))
        print(X[order, :], y[order])

    Keywords:
        shuffle, shuffle rows, random order

    See also:
        randi, choice
    """
    return context().generator(seed).permutation(*new_shape((n,)))


@builtin
def choice(probabilities: OneRow, seed: int | None = None) -> float:
    """Draw one index, each with its own probability.

    Args:
        probabilities: A Vector, or a Matrix of one row, of numbers that are 0 or more. They are
            divided by their sum, so counts or weights will do.
        seed: Reseeds the generator first.

    Returns:
        An index into `probabilities`.

    Examples:
        print(choice([0.1, 0.8, 0.1], seed = 1))

        weather = ["sun", "cloud", "rain"]
        print(map(1 to 5, day => weather[choice([5, 3, 2])]))

    Keywords:
        random sample, weighted sampling

    See also:
        randi, permutation
    """
    weights = probabilities.ravel()
    largest = weights.max()
    if not (weights.min() >= 0 and largest < np.inf):
        bad = weights[~((weights >= 0) & (weights < np.inf))][0]
        raise DalangError(
            f"probabilities must be finite and 0 or more, but one is {show(float(bad))}",
            "softmax(logits) turns a model's outputs into probabilities" if bad < 0 else None,
        )
    if largest == 0:
        raise DalangError("the probabilities are all 0, so nothing can be chosen")
    edges = (weights / largest).cumsum()
    return float(edges.searchsorted(context().generator(seed).uniform() * edges[-1], side="right"))
