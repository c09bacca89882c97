"""The two everyday optimizers."""

from dalang.base.errors import DalangError
from dalang.builtins.specs import Epsilon, Rate
from dalang.interp.binding.parameters import Share
from dalang.interp.binding.registry import builtin
from dalang.nn.optim.optimizers import Optimizer, optimizer

CHAPTER = "Optimizers and schedules"


@builtin
def sgd(lr: Rate = 0.01, momentum: Share = 0, nesterov: bool = False) -> Optimizer:
    """Describe stochastic gradient descent, with or without momentum.

    Args:
        lr: The learning rate, or a schedule such as `cosine_decay(0.1)`.
        momentum: The share of the previous step that carries over into the next.
        nesterov: Whether to look ahead along the momentum.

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
    return optimizer("sgd", lr, momentum=momentum, nesterov=nesterov)


@builtin
def adam(
    lr: Rate = 0.001, beta1: Share = 0.9, beta2: Share = 0.999, eps: Epsilon = 1e-8
) -> Optimizer:
    """Describe Adam, which sizes each weight's step by its own recent gradients.

    Args:
        lr: The learning rate, or a schedule such as `cosine_decay(0.01)`.
        beta1: How slowly the mean of the gradients forgets.
        beta2: How slowly the mean of their squares forgets.
        eps: Keeps the step finite where the gradients are zero.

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
    return optimizer("adam", lr, beta1=beta1, beta2=beta2, eps=eps)
