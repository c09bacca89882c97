"""Gradients of a script's functions, and checking them."""

from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.random import Generator
from dalang.builtins.foundations.gradient_cache import differentiate
from dalang.builtins.foundations.objectives import numbers_in, one_number, paired, result_at
from dalang.builtins.models import samples
from dalang.builtins.specs import Losses
from dalang.interp.binding.context import context
from dalang.interp.binding.parameters import Positive
from dalang.interp.binding.registry import builtin
from dalang.interp.tracing.branches import without_untaken
from dalang.interp.tracing.traced import Snapshot
from dalang.interp.values.types import Function, List, Value, to_value
from dalang.nn.autodiff.gradient_check import check_gradient
from dalang.nn.backend.arrays import Tensor
from dalang.nn.model.model import Model
from dalang.nn.train import custom_loops
from dalang.nn.train.configuring import configure

CHAPTER = "Foundations"


@builtin
def grad(f: Function, x: Value, upstream: Value = None) -> Value:
    """Give the gradient of a function at a point.

    Args:
        f: A function of one argument, of your own or a builtin. It must give one Number, unless
            there is an `upstream`.
        x: The point: a Number, an array, or a List or Record of them to any depth.
        upstream: The gradient of a later loss by the result of `f`, in that result's shape. With
            it, `grad` is the backward pass of `f`.

    Returns:
        The gradient, in the shape of `x`.

    Examples:
        print(grad(x => x ^ 3, 2), grad(v => sum(v .^ 2), [1, 2, 3]))

        # Several things at once go in a Record.
        x = [1, 2, 3]
        print(grad(p => sum((p.slope * x + p.offset - [2, 4, 6]) .^ 2), {slope = 1, offset = 0}))

        # One layer's backward pass, and a second derivative.
        print(grad(relu, [-1, 0, 2], upstream = [10, 20, 30]))
        print(grad(x => grad(y => y ^ 3, x), 2))

    How it works:
        The function runs on placeholders, and what it does to them is differentiated exactly and
        compiled, in 64 bits. So it cannot use `if` on a value that depends on `x` (use `where`), or
        draw random numbers. It sees the present values of outer variables on every call, and in a
        loop the compiled program is used again while a minibatch or counter changes.

    Keywords:
        automatic differentiation, autodiff, autograd, derivative, gradient

    See also:
        backward, gradient_check, where
    """
    return differentiate(f, x, upstream).gradient


@builtin
def gradient_check(
    f: Function | Model,
    x: Value,
    y: Value = None,
    *,
    eps: Positive = 1e-6,
    gradient: Value = None,
    loss: Losses | None = None,
) -> dict[str, Any]:
    """Compare a gradient with finite differences of the function.

    Args:
        f: A function of one argument, or a Model. If the function gives many numbers, a fixed
            random mixture of them is checked.
        x: The point, as for `grad`; for a Model, a few samples.
        y: For a Model, the targets of those samples. For a function, a third argument is `eps`.
        eps: How far each number is moved to either side.
        gradient: A gradient that you worked out yourself, or a function that gives it at `x`.
            Left out, that of `grad` is checked.
        loss: For a Model, the loss, as in `fit`. Left out, it is the model's own.

    Returns:
        A Record `{ok, max_error}`. `max_error` is the largest relative difference, and `ok` tells
        whether it is below 1e-5.

    Examples:
        print(gradient_check(softmax, [1, 2, 3]).ok)

        # The second formula forgot a factor.
        cubes(v) := sum(v .^ 3)
        print(gradient_check(cubes, [1, 2], gradient = v => 3 * v .^ 2).ok)
        print(gradient_check(cubes, [1, 2], gradient = v => v .^ 2))

        net = mlp_classifier(3, [5], 2, seed = 1)
        print(gradient_check(net, randn(4, 3), [0, 1, 1, 0]).ok)

    How it works:
        Each slope is measured as `(f(x + eps) - f(x - eps)) / (2 * eps)`, in 64 bits, also for
        a Model. Of an array with more than 500 elements, 500 are checked. At a corner, such as
        `relu` at 0, a function has no one slope and fails; for a Model, any slope between those of
        the two sides passes.

    See also:
        grad, backward
    """
    if context().tracing:
        raise DalangError("`gradient_check` cannot be used inside a traced function")
    if isinstance(f, Model):
        if y is None or gradient is not None:
            raise DalangError("a Model is checked with gradient_check(model, X, Y)")
        model = configure(f, loss=loss)
        data = samples.inputs(model, x), samples.targets(model, y)
        return custom_loops.check_model(model, *data, eps)._asdict()
    if type(y) is float and 0 < y < np.inf:
        eps, y = y, None
    if y is not None or loss is not None:
        raise DalangError(
            "`y` and `loss` of `gradient_check` are only for a Model",
            "a function is checked with gradient_check(f, x, eps = 1e-6)",
        )
    point = list(map(np.asarray, numbers_in(x, "the point of a gradient")))
    claimed = None
    if gradient is not None:
        given = gradient(x) if callable(gradient) else gradient
        claimed = [np.asarray(part) for _, part in paired(x, given, ("`x`", "`gradient`"))]

    result_at(Snapshot(f).value, x, point)  # on known values, a bad index raises its error

    def mixed(inputs: list[Tensor]) -> Tensor:
        result = result_at(Snapshot(f).value, x, inputs)
        if claimed is not None:
            return one_number(result, None)
        draws = Generator(0)
        parts = numbers_in(result, "the result of the function")
        return one_number(
            List(map(to_value, parts)),
            to_value([0.5 + draws.uniform(*np.shape(part)) for part in parts]),
        )

    return check_gradient(
        lambda inputs: without_untaken(lambda: mixed(inputs)), point, eps, claimed
    )._asdict()
