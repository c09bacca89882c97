"""Optimizers that were made for learning one sample at a time."""

from dalang.builtins.specs import Epsilon, Rate
from dalang.interp.binding.parameters import NonNegative, Positive
from dalang.interp.binding.registry import builtin
from dalang.nn.optim.optimizers import Optimizer, optimizer

CHAPTER = "Optimizers and schedules"


@builtin
def ftrl(lr: Rate = 0.1, beta: Positive = 1, l1: NonNegative = 0, l2: NonNegative = 0) -> Optimizer:
    """Describe FTRL-Proximal, which can keep the weights of useless features at exactly zero.

    Args:
        lr: The learning rate, the paper's alpha; or a schedule.
        beta: Keeps the first steps small, while few gradients have been seen.
        l1: A weight at zero stays there until its gradients add up to more than this.
        l2: Damps every step.

    Returns:
        A Record to give to `fit` or `compile` as `optimizer`.

    Examples:
        print(ftrl())

        # Only two of ten features matter, and only they get a weight.
        X = randn(2000, 10, seed = 1)
        y = 2 * X[:, 0] - X[:, 3] + 0.1 * randn(2000)
        net = sequential(dense_layer(10, 1, init = "zeros"))
        net = net.compile(optimizer = ftrl(0.5, l1 = 100))
        for i = 0 to 1999
            net = net.learn_one(X[i], y[i])
        end
        print(round(net.params[0].w', 1))
        print("exact zeros: {sum(net.params[0].w == 0)}")

    How it works:
        Each weight has `n`, the sum of its squared gradients, and `z`, a sum of its gradients.
        It is 0 while `abs(z) <= l1`, and else `-(z - sign(z) * l1) / ((beta + sqrt(n)) / lr + l2)`.
        `z` starts at the value that gives the weight as it stands, so a network's random or
        trained weights are kept. From zero weights, that is the paper's start.

    Reference:
        McMahan et al. (2013), Ad Click Prediction: a View from the Trenches, KDD.

    See also:
        adagrad, online_newton, learn_one
    """
    return optimizer("ftrl", lr, beta=beta, l1=l1, l2=l2)


@builtin
def online_newton(lr: Rate = 1.0, eps: Epsilon = 1) -> Optimizer:
    """Describe Online Newton Step, a second-order method for models of up to 10,000 parameters.

    Args:
        lr: A factor on every step, the paper's 1 / gamma; or a schedule.
        eps: The curvature that it assumes before any data. A larger one makes the first steps
            smaller.

    Returns:
        A Record to give to `fit` or `compile` as `optimizer`.

    Examples:
        print(online_newton())

        # Two features that nearly agree are slow work for a method that sees each weight alone.
        X = randn(1000, 2, seed = 1) * [1, 1; 0, 0.1]
        y = X * [1, -1] + 0.3 * randn(1000)
        for optimizer in (adagrad(0.1), online_newton())
            net = sequential(dense_layer(2, 1, init = "zeros")).compile(optimizer = optimizer)
            for i = 0 to 999
                net = net.learn_one(X[i], y[i])
            end
            print(optimizer.kind, round(net.params[0].w', 1))
        end

    How it works:
        `A` is `eps` times the identity, plus `g * g'` for every gradient so far, and the weights
        move by `-lr * (A \\ g)`. Time and memory grow with the square of the number of
        parameters. It keeps a square root of the inverse of `A`, which stays accurate in 32 bits.
        The weights are unbounded, so the paper's projection is left out.

    Reference:
        Hazan, Agarwal and Kale (2007), Logarithmic Regret Algorithms for Online Convex
        Optimization, Machine Learning 69.

    See also:
        ftrl, adagrad, learn_one
    """
    return optimizer("online_newton", lr, eps=eps)
