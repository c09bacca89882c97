"""Learning rates that change as training goes on."""

from typing import Annotated, TypeAlias

from dalang.base.errors import DalangError
from dalang.interp.binding.parameters import Check, Count, Positive, Share, Size
from dalang.interp.binding.registry import builtin
from dalang.nn.optim.schedules import CosineDecay, OneCycle, ReduceOnPlateau, Schedule, StepDecay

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
        # 64 rows in batches of 32 make two updates an epoch, so this halves every second epoch.
        X = randn(64, 3, seed = 1)
        optimizer = sgd(step_decay(0.1, every = 4, factor = 0.5))
        net = mlp_regressor(3, [8]).fit(X, X[:, 0], epochs = 6, optimizer = optimizer)
        print(net.lr_history)

        # On noisy targets a fixed rate keeps bouncing around the best weights. A shrinking one
        # settles.
        y = X[:, 0] + 0.3 * randn(64)
        line = mlp_regressor(3, [], seed = 1)
        fixed = line.fit(X, y, epochs = 60, batch_size = 4, optimizer = sgd(0.15))
        optimizer = sgd(step_decay(0.15, every = 240, factor = 0.2))
        cut = line.fit(X, y, epochs = 60, batch_size = 4, optimizer = optimizer)
        losses = [fixed.loss_history', cut.loss_history'][1:]
        show(plot(2 to 60, losses, labels = ("fixed", "cut"), xlabel = "epoch", ylabel = "loss"))

    How it works:
        After `t` updates the rate is `lr * factor ^ floor(t / every)`, or without the `floor` if
        it is smooth. The count starts when a model is given the schedule, and goes on through
        later calls of `fit` and `learn_one`.

    Keywords:
        learning rate schedule, scheduler, exponential decay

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
        net = mlp_regressor(3, [8]).fit(X, X[:, 0], epochs = 4, lr = cosine_decay(0.01))
        print(round(net.lr_history, 4))

        # With two updates an epoch, it warms up for 5 epochs, and reaches its floor after 40.
        schedule = cosine_decay(0.01, steps = 80, warmup = 10, floor = 0.1)
        net = mlp_regressor(3, [8]).fit(X, X[:, 0], epochs = 50, lr = schedule)
        show(plot(1 to 50, net.lr_history, xlabel = "epoch", ylabel = "learning rate"))

    How it works:
        The rate rises in equal steps during the warm-up, falls along the cosine, and then stays
        at `floor * lr`, so that a fitted model still learns from `learn_one`. With neither
        `steps` nor a `fit` to span, it has no end to fall toward, and `learn_one` is an error.

    Reference:
        Loshchilov and Hutter (2017), SGDR: Stochastic Gradient Descent with Warm Restarts,
        arXiv:1608.03983.

    Keywords:
        learning rate schedule, scheduler, cosine annealing, warmup

    See also:
        step_decay, reduce_on_plateau, adam
    """
    if steps is not None and warmup >= steps:
        raise DalangError(f"a warm-up of {warmup} updates leaves none of the {steps} for the decay")
    return CosineDecay(lr, steps, warmup, floor)


@builtin
def one_cycle(lr: Positive, steps: Count | None = None, rise: Share = 0.3) -> Schedule:
    """Describe a learning rate that climbs to a peak, and then falls to almost nothing.

    Args:
        lr: The highest rate, which can be several times what a constant rate could.
        steps: How many updates the cycle takes. Left out, it spans each `fit` anew.
        rise: The share of them in which it climbs.

    Returns:
        A Record to give to an optimizer as `lr`.

    Examples:
        X = randn(64, 3, seed = 1)
        net = mlp_regressor(3, [8]).fit(X, X[:, 0], epochs = 10, lr = one_cycle(0.01))
        print(round(net.lr_history, 4))

    How it works:
        It follows half a cosine wave from `lr / 25` up to `lr`, and another down to `lr / 250000`,
        as PyTorch's `OneCycleLR` does. It leaves the momentum alone. The rate then stays there,
        so give the model another with `compile(lr = …)` before it goes on with `learn_one`.

    Reference:
        Smith and Topin (2018), Super-Convergence, arXiv:1708.07120.

    Keywords:
        learning rate schedule, scheduler, 1cycle, warmup

    See also:
        cosine_decay, muon, adam
    """
    return OneCycle(lr, steps, rise)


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
        # Weights that can hardly move bring no new lowest loss, so every second epoch halves the
        # rate.
        X = randn(64, 3, seed = 1)
        schedule = reduce_on_plateau(1e-9, patience = 2)
        net = mlp_regressor(3, [8]).fit(X, X[:, 0], epochs = 7, lr = schedule)
        print(net.lr_history * 1e9)

        # Start boldly, and let the held-out rows say when to slow down.
        y = X[:, 0] + 0.5 * randn(64)
        schedule = reduce_on_plateau(0.05, patience = 3)
        net = mlp_regressor(3, [8]).fit(X, y, epochs = 40, lr = schedule, validation = 0.25)
        print("from {net.lr_history[0]} to under a tenth of that: {net.lr_history[end] < 0.005}")

    How it works:
        It watches the validation loss if there is one, else the training loss. A loss is a new
        lowest when it beats the last such by 0.01%. A `fit` with other targets or another loss
        keeps the rate and starts a new search for the lowest. `learn_one` has no epochs, so there
        this schedule is an error: first give the model another rate, with `compile(lr = …)`.

    Keywords:
        learning rate schedule, scheduler

    See also:
        step_decay, cosine_decay, fit
    """
    return ReduceOnPlateau(lr, factor, patience)
