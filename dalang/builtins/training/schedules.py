"""Learning rates that change as training goes on."""

from typing import Annotated, TypeAlias

from dalang.base.errors import DalangError
from dalang.interp.parameters import Check, Count, Positive, Size
from dalang.interp.registry import builtin
from dalang.nn.schedules import CosineDecay, ReduceOnPlateau, Schedule, StepDecay

CHAPTER = "Optimizers and schedules"

Factor: TypeAlias = Annotated[float, Check("a Number above 0, at most 1", lambda x: 0 < x <= 1)]
Floor: TypeAlias = Annotated[float, Check("a Number from 0 to 1", lambda x: 0 <= x <= 1)]


@builtin
def step_decay(lr: Positive, every: Count, factor: Factor, smooth: bool = False) -> Schedule:
    """Describe a learning rate that shrinks by a factor at regular intervals.

    Args:
        lr: The first rate.
        every: How many updates lie between two cuts. One batch, or one `learn_one`, is an update.
        factor: What each cut multiplies the rate by.
        smooth: Whether to spread each cut over its updates, which gives exponential decay.

    Returns:
        A Record to give to an optimizer as `lr`.

    Examples:
        # 64 rows in batches of 32 make two updates an epoch.
        X = randn(64, 3, seed = 1)
        optimizer = sgd(step_decay(0.1, every = 4, factor = 0.5))
        net = mlp_regressor(3, [8]).fit(X, X[:, 0], epochs = 6, optimizer = optimizer)
        print(net.lr_history)

    How it works:
        After `t` updates the rate is `lr * factor ^ floor(t / every)`, or without the `floor` if
        it is smooth. The count starts when a model is given the schedule, and goes on through
        later calls of `fit` and `learn_one`.

    See also:
        cosine_decay, reduce_on_plateau, sgd
    """
    return StepDecay(lr, every, factor, smooth)


@builtin
def cosine_decay(
    lr: Positive, steps: Count | None = None, warmup: Size = 0, floor: Floor = 0.01
) -> Schedule:
    """Describe a learning rate that glides down along half a cosine wave.

    Args:
        lr: The highest rate.
        steps: The update at which it reaches its floor. Left out, it spans each `fit` anew.
        warmup: How many updates it first takes to climb to `lr`.
        floor: The last rate, as a share of `lr`.

    Returns:
        A Record to give to an optimizer as `lr`.

    Examples:
        X = randn(64, 3, seed = 1)
        optimizer = adam(cosine_decay(0.01))
        net = mlp_regressor(3, [8]).fit(X, X[:, 0], epochs = 4, optimizer = optimizer)
        print(round(net.lr_history, 4))

        optimizer = adam(cosine_decay(0.01, steps = 12, warmup = 4, floor = 0.1))
        net = mlp_regressor(3, [8]).fit(X, X[:, 0], epochs = 8, optimizer = optimizer)
        print(round(net.lr_history, 4))

    How it works:
        The rate rises in equal steps during the warm-up, falls along the cosine, and then stays
        at `floor * lr`, so that a fitted model still learns from `learn_one`. With neither
        `steps` nor a `fit` to span, it stays at `lr`.

    Reference:
        Loshchilov and Hutter (2017), SGDR: Stochastic Gradient Descent with Warm Restarts,
        arXiv:1608.03983.

    See also:
        step_decay, reduce_on_plateau, adam
    """
    if steps is not None and warmup >= steps:
        raise DalangError(f"a warm-up of {warmup} updates leaves none of the {steps} for the decay")
    return CosineDecay(lr, steps, warmup, floor)


@builtin
def reduce_on_plateau(lr: Positive, factor: Factor = 0.5, patience: Count = 5) -> Schedule:
    """Describe a learning rate that is cut whenever the loss stops falling.

    Args:
        lr: The first rate.
        factor: What each cut multiplies the rate by.
        patience: How many epochs in a row without a new lowest loss bring a cut.

    Returns:
        A Record to give to an optimizer as `lr`.

    Examples:
        X = randn(200, 3, seed = 1)
        y = X[:, 0] + 0.5 * randn(200)
        optimizer = adam(reduce_on_plateau(0.05, factor = 0.5, patience = 3))
        net = mlp_regressor(3, [16]).fit(X, y, epochs = 40, optimizer = optimizer, validation = 0.2)
        print("starts at {net.lr_history[0]}, and was cut: {net.lr_history[end] < 0.05}")

    How it works:
        It watches the validation loss if there is one, else the training loss. A loss is a new
        lowest when it beats the last such by 0.01%. A `fit` with other targets or another loss
        keeps the rate and starts a new search for the lowest. `learn_one` has no epochs, so there
        the rate stays as it is.

    See also:
        step_decay, cosine_decay, fit
    """
    return ReduceOnPlateau(lr, factor, patience)
