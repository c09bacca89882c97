"""The two everyday optimizers."""

from dalang.base.errors import DalangError
from dalang.builtins.specs import Epsilon, Rate
from dalang.interp.binding.parameters import NonNegative, Positive, Share, Size
from dalang.interp.binding.registry import builtin
from dalang.nn.optim.optimizers import Optimizer, optimizer

CHAPTER = "Optimizers and schedules"


@builtin
def sgd(
    lr: Rate = 0.01, momentum: Share = 0, nesterov: bool = False, averaging: Size = 0
) -> Optimizer:
    """Describe stochastic gradient descent, with or without momentum.

    Args:
        lr: The learning rate, or a schedule such as `cosine_decay(0.1)`.
        momentum: The share of the previous step that carries over into the next.
        nesterov: Whether to look ahead along the momentum.
        averaging: As in `adam`.

    Returns:
        A Record to give to `fit` or `compile` as `optimizer`.

    Examples:
        print(sgd(0.1))

        X = randn(100, 2, seed = 1)
        y = X * [3, -2] + 1
        net = sequential(dense_layer(2, 1)).fit(X, y, optimizer = sgd(0.05, momentum = 0.9))
        print(round(net.params[0].w, 3), round(net.params[0].b, 3))

    How it works:
        With gradient `g`, the velocity becomes `v = momentum * v + g`, and the weights move by
        `-lr * v`. With `nesterov`, they move by `-lr * (g + momentum * v)`.

    Reference:
        Sutskever, Martens, Dahl and Hinton (2013), On the Importance of Initialization and
        Momentum in Deep Learning, ICML.

    Keywords:
        gradient descent, momentum, optimizer

    See also:
        adam, fit, cosine_decay
    """
    if nesterov and not momentum:
        raise DalangError("`nesterov` needs a momentum above 0", "add momentum = 0.9")
    return optimizer("sgd", lr, momentum=momentum, nesterov=nesterov, averaging=averaging)


@builtin
def adam(
    lr: Rate = 0.001,
    beta1: Share = 0.9,
    beta2: Share = 0.999,
    eps: Epsilon = 1e-8,
    averaging: Size = 0,
) -> Optimizer:
    """Describe Adam, which sizes each weight's step by its own recent gradients.

    Args:
        lr: The learning rate, or a schedule such as `cosine_decay(0.01)`.
        beta1: How slowly the mean of the gradients forgets.
        beta2: How slowly the mean of their squares forgets.
        eps: Keeps the step finite where the gradients are zero.
        averaging: Above 0, the model's weights are the mean of the optimizer's over about so many
            of the latest updates.

    Returns:
        A Record to give to `fit` or `compile` as `optimizer`.

    Examples:
        print(adam())

        iris = read_csv("iris.csv")
        X = iris.drop("species").to_matrix()
        net = mlp_classifier(4, [16], 3, seed = 1).fit(X, iris.species, optimizer = adam(lr = 0.01))
        print("accuracy above 95%: {net.evaluate(X, iris.species).accuracy > 0.95}")

    How it works:
        It keeps moving averages `m` of the gradient and `v` of its square, corrects both for
        having started at zero, and moves the weights by `-lr * m / (sqrt(v) + eps)`. A step is
        therefore about `lr` in size, however large the gradient is.

    Reference:
        Kingma and Ba (2015), Adam: A Method for Stochastic Optimization, arXiv:1412.6980.

    Keywords:
        optimizer

    See also:
        sgd, fit, compile
    """
    return optimizer("adam", lr, beta1=beta1, beta2=beta2, eps=eps, averaging=averaging)


@builtin
def muon(
    lr: Rate = 0.01,
    momentum: Share = 0.9,
    weight_decay: NonNegative = 0.1,
    averaging: Size = 0,
    rms: Positive = 0.2,
) -> Optimizer:
    """Describe Muon, which moves each weight matrix equally far in all of its directions.

    Args:
        lr: The learning rate, or a schedule such as `one_cycle(0.02)`.
        momentum: How slowly the mean of the gradients forgets.
        weight_decay: Each step takes the share `lr * weight_decay` off every weight and bias.
        averaging: As in `adam`.
        rms: The root mean square of a matrix's step, in units of `lr`. With 1, the rates that suit
            Adam suit Muon too.

    Returns:
        A Record to give to `fit` or `compile` as `optimizer`.

    Examples:
        print(muon())

        # In the same few epochs, it gets further than Adam.
        digits = read_csv("digits.csv")
        X = digits.drop("digit").to_matrix()
        net = mlp_classifier(64, [64], 10, seed = 1)
        loss(optimizer) := net.fit(X, digits.digit, 3, 32, optimizer).loss_history[end]
        print(loss(muon()) < loss(adam()))

    How it works:
        Five Newton-Schulz steps bring the singular values of each matrix's momentum near 1, and
        the result is scaled to the size `lr * rms`. A kernel counts as a matrix with a
        column for each output channel. Biases and gains take Adam's step.

        That costs about as much as three more rows in the batch for each row or column of the
        matrix, whichever are fewer. So it pays most where each weight is used many times a sample,
        as in convolutions and attention, and seldom in wide dense layers.

    Reference:
        Jordan and others (2024), Muon: An Optimizer for Hidden Layers in Neural Networks. Liu and
        others (2025), Muon is Scalable for LLM Training, arXiv:2502.16982.

    Keywords:
        optimizer

    See also:
        adam, one_cycle, fit
    """
    return optimizer(
        "muon", lr, momentum=momentum, weight_decay=weight_decay, averaging=averaging, rms=rms
    )
