"""Adam's forerunners and relatives. Each has the formula and the defaults of PyTorch's."""

from dalang.builtins.specs import Epsilon, Rate
from dalang.interp.binding.parameters import NonNegative, Share, Size
from dalang.interp.binding.registry import builtin
from dalang.nn.optim.optimizers import Optimizer, optimizer

CHAPTER = "Optimizers and schedules"


@builtin
def adamw(
    lr: Rate = 0.001,
    beta1: Share = 0.9,
    beta2: Share = 0.999,
    eps: Epsilon = 1e-8,
    weight_decay: NonNegative = 0.01,
    averaging: Size = 0,
) -> Optimizer:
    """Describe AdamW: Adam, with every parameter also shrinking a little at each step.

    Args:
        lr: The learning rate, or a schedule.
        beta1: How slowly the mean of the gradients forgets.
        beta2: How slowly the mean of their squares forgets.
        eps: Keeps the step finite where the gradients are zero.
        weight_decay: Each step takes the share `lr * weight_decay` off every weight and bias.
        averaging: As in `adam`.

    Returns:
        A Record to give to `fit` or `compile` as `optimizer`.

    Examples:
        print(adamw())

        # With more features than rows, the decay keeps the weights small.
        X = randn(20, 50, seed = 1)
        net = sequential(dense_layer(50, 1))
        for decay in [0, 1]
            trained = net.fit(X, X[:, 0], 500, optimizer = adamw(0.01, weight_decay = decay))
            print("decay {decay}: size {norm(trained.params[0].w):.1f}")
        end

    How it works:
        The `l2` of `fit` joins the gradient, which Adam then rescales weight by weight. This
        decay bypasses the rescaling, so it is equally strong for all weights.

    Reference:
        Loshchilov and Hutter (2019), Decoupled Weight Decay Regularization, arXiv:1711.05101.

    Keywords:
        weight decay, regularization, optimizer

    See also:
        adam, fit
    """
    return optimizer(
        "adamw",
        lr,
        beta1=beta1,
        beta2=beta2,
        eps=eps,
        weight_decay=weight_decay,
        averaging=averaging,
    )


@builtin
def nadam(
    lr: Rate = 0.002,
    beta1: Share = 0.9,
    beta2: Share = 0.999,
    eps: Epsilon = 1e-8,
    momentum_decay: NonNegative = 0.004,
) -> Optimizer:
    """Describe Nadam: Adam with Nesterov's look-ahead momentum.

    Args:
        lr: The learning rate, or a schedule.
        beta1: How slowly the mean of the gradients forgets.
        beta2: How slowly the mean of their squares forgets.
        eps: Keeps the step finite where the gradients are zero.
        momentum_decay: How quickly the momentum rises from half of `beta1` to all of it.

    Returns:
        A Record to give to `fit` or `compile` as `optimizer`.

    Examples:
        print(nadam())

        # It takes the place of `adam`. In a narrow valley it starts more gently, and overshoots
        # less.
        X = randn(64, 2, seed = 1) .* [1, 10]
        line = sequential(dense_layer(2, 1), seed = 1)
        trained(o) := line.fit(X, X * [1, 1], epochs = 60, batch_size = 64, optimizer = o)
        curves = log10([trained(adam(0.1)).loss_history', trained(nadam(0.1)).loss_history'])
        show(plot(curves, labels = ("adam", "nadam"), xlabel = "epoch", ylabel = "log10(loss)"))

    How it works:
        Where Adam steps along its mean gradient, this steps along a blend of that mean and the
        newest gradient. At update `t` the mean's part is
        `beta1 * (1 - 0.96 ^ (t * momentum_decay) / 2)`.

    Reference:
        Dozat (2016), Incorporating Nesterov Momentum into Adam, ICLR workshop.

    See also:
        adam, sgd
    """
    return optimizer("nadam", lr, beta1=beta1, beta2=beta2, eps=eps, momentum_decay=momentum_decay)


@builtin
def adamax(
    lr: Rate = 0.002, beta1: Share = 0.9, beta2: Share = 0.999, eps: Epsilon = 1e-8
) -> Optimizer:
    """Describe Adamax, which sizes each weight's step by its largest recent gradient.

    Args:
        lr: The learning rate, or a schedule.
        beta1: How slowly the mean of the gradients forgets.
        beta2: How slowly the largest gradient fades.
        eps: Keeps the step finite where the gradients are zero.

    Returns:
        A Record to give to `fit` or `compile` as `optimizer`.

    Examples:
        print(adamax())

        # However extreme the target, a step is no larger than the rate.
        net = sequential(dense_layer(1, 1, init = "zeros")).compile(optimizer = adamax(0.1))
        print(round(net.learn_one([1], 1e6).params[0].w, 3))

    How it works:
        With Adam's corrected mean `m` and `u = max(beta2 * u, abs(g) + eps)`, the weights move
        by `-lr * m / u`.

    Reference:
        Kingma and Ba (2015), Adam: A Method for Stochastic Optimization, arXiv:1412.6980.

    See also:
        adam
    """
    return optimizer("adamax", lr, beta1=beta1, beta2=beta2, eps=eps)


@builtin
def adagrad(lr: Rate = 0.01, eps: Epsilon = 1e-10) -> Optimizer:
    """Describe Adagrad, which slows each weight down as its gradients add up.

    Args:
        lr: The learning rate, or a schedule.
        eps: Keeps the step finite where the gradients are zero.

    Returns:
        A Record to give to `fit` or `compile` as `optimizer`.

    Examples:
        print(adagrad())

        # The same gradient four times gives ever smaller steps.
        net = sequential(dense_layer(1, 1, init = "zeros"))
        net = net.compile(optimizer = adagrad(1), loss = "mae")
        for i = 1 to 4
            net = net.learn_one([1], 100)
            print(round(net.params[0].b, 2))
        end

    How it works:
        With `s` the sum of all squared gradients so far, the weights move by
        `-lr * g / (sqrt(s) + eps)`. A feature that is rarely active keeps a high rate. The sum
        never forgets, so on a stream that drifts, `rmsprop` or `adam` follows better.

    Reference:
        Duchi, Hazan and Singer (2011), Adaptive Subgradient Methods for Online Learning and
        Stochastic Optimization, JMLR 12.

    See also:
        rmsprop, adadelta, ftrl
    """
    return optimizer("adagrad", lr, eps=eps)


@builtin
def rmsprop(
    lr: Rate = 0.01, rho: Share = 0.99, eps: Epsilon = 1e-8, momentum: Share = 0
) -> Optimizer:
    """Describe RMSprop, which divides each gradient by the size of its recent ones.

    Args:
        lr: The learning rate, or a schedule.
        rho: How slowly the mean of the squared gradients forgets. PyTorch calls it `alpha`.
        eps: Keeps the step finite where the gradients are zero.
        momentum: The share of the previous step that carries over into the next.

    Returns:
        A Record to give to `fit` or `compile` as `optimizer`.

    Examples:
        print(rmsprop())

        # Tiny inputs give tiny gradients, on which `sgd` hardly moves. RMSprop finds the slope of
        # 2.
        x = linspace(-0.01, 0.01, 32)
        line = sequential(dense_layer(1, 1), seed = 1)
        for optimizer in (sgd(0.01), rmsprop(0.01))
            net = line.fit(x, 2 * x, epochs = 500, optimizer = optimizer)
            print("{optimizer.kind}: {line.params[0].w[0, 0]:.1f} -> {net.params[0].w[0, 0]:.1f}")
        end

    How it works:
        With `v = rho * v + (1 - rho) * g .^ 2`, the weights move by `-lr * g / (sqrt(v) + eps)`.
        Since `v` starts at zero and is not corrected for it, the first steps are the largest.

    Reference:
        Tieleman and Hinton (2012), Neural Networks for Machine Learning, lecture 6.5.

    See also:
        adam, adagrad, adadelta
    """
    return optimizer("rmsprop", lr, rho=rho, eps=eps, momentum=momentum)


@builtin
def adadelta(lr: Rate = 1.0, rho: Share = 0.9, eps: Epsilon = 1e-6) -> Optimizer:
    """Describe Adadelta, which takes each weight's rate from the size of its recent steps.

    Args:
        lr: A factor on every step, or a schedule. It is rarely changed.
        rho: How slowly both running means forget.
        eps: Sets the size of the first steps, and keeps every step finite.

    Returns:
        A Record to give to `fit` or `compile` as `optimizer`.

    Examples:
        print(adadelta())

        # It needs no rate, whatever the targets' units: its steps start small, and grow while they
        # help.
        X = randn(64, 2, seed = 1)
        line = sequential(dense_layer(2, 1), seed = 1)
        for size in (0.5, 5)
            net = line.fit(X, size * X[:, 0], epochs = 1500, optimizer = adadelta())
            print("wanted {size}, learned {net.params[0].w[0, 0]:.1f}")
        end

    How it works:
        It keeps running means `v` of the squared gradients and `u` of the squared steps. A step
        is `g * sqrt(u + eps) / sqrt(v + eps)`, and the weights move by `-lr` times it.

    Reference:
        Zeiler (2012), ADADELTA: An Adaptive Learning Rate Method, arXiv:1212.5701.

    See also:
        rmsprop, adagrad
    """
    return optimizer("adadelta", lr, rho=rho, eps=eps)
