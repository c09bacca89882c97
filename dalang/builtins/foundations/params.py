"""Training by hand: parameters that hold their gradient, and the step that uses it up."""

from collections.abc import Callable
from typing import Annotated

import numpy as np

from dalang.base.errors import DalangError
from dalang.builtins.foundations.gradient_cache import differentiate
from dalang.builtins.foundations.objectives import map_numbers, numbers_in, paired, shaped_like
from dalang.builtins.models import samples
from dalang.builtins.specs import Losses, OptimizerSpec
from dalang.interp.binding.context import context
from dalang.interp.binding.registry import builtin
from dalang.interp.values.arrays import unwrap
from dalang.interp.values.generic import iterate
from dalang.interp.values.printing import describe, show
from dalang.interp.values.types import List, Record, Value, register_type
from dalang.nn.model.model import Model
from dalang.nn.optim import array_steps
from dalang.nn.optim.optimizers import DEFAULT
from dalang.nn.train import custom_loops
from dalang.nn.train.configuring import configure

CHAPTER = "Foundations"

Trained = Annotated[Value, Model]

register_type(array_steps.Memory, "OptimizerState")
show.register(array_steps.Memory, lambda memory: f"<state of {memory.optimizer.kind}>")


def _map_params(change: Callable[[Record], Value], params: Value) -> Value:
    """The same nesting, with `change` applied to each param in it."""
    if type(params) is List:
        return List([_map_params(change, item) for item in params])
    if type(params) is not Record:
        raise DalangError(
            f"expected a param, or a List or Record of them, but found {describe(params)}",
            "wrap each Number or array that is to be trained: param(value)",
        )
    if "grad" in params and unwrap(params.get("value")) is not None:
        return change(params)
    return Record({name: _map_params(change, item) for name, item in params.items()})


def _refuse_tracing(name: str) -> None:
    if context().tracing:
        raise DalangError(f"`{name}` cannot be used inside a traced function", "`grad` can")


@builtin
def param(value: Value) -> Value:
    """Make a parameter: a value with a place for its gradient.

    Args:
        value: A Number or an array. A List or Record of them gives a List or Record of params.

    Returns:
        A Record `{value, grad}`. `grad` is `none` until `backward` fills it.

    Examples:
        print(param([1, 2]))

        layer = param({w = he_init(3, 2, seed = 1), b = zeros(2)})
        print(shape(layer.w.value), layer.b)

    See also:
        backward, optimizer_step
    """
    numbers_in(value, "a param")
    return map_numbers(lambda x: Record(value=x + 0.0, grad=None), value)


@builtin(must_use=True)
def backward(params: Trained, f: Value, y: Value = None, loss: Losses | None = None) -> Value:
    """Work out the gradient of a loss, and hand back the parameters holding it.

    Args:
        params: A param, or a List or Record of params to any depth; or a Model.
        f: The loss: a function that is given the params' values, in the same nesting, and gives
            one Number. For a Model, the samples X instead.
        y: For a Model, the targets.
        loss: For a Model, the loss, as in `fit`. Left out, it is the model's own.

    Returns:
        The same params, each with a new `grad` and with the function's value as `loss`; or the
        Model with `grads`, which is laid out as its `params` are.

    Examples:
        p = backward(param([1, 2]), v => sum(v .^ 2))
        print(p)

        line = {slope = param(0), offset = param(0)}
        line = backward(line, v => mse([3, 5], v.slope * [1, 2] + v.offset))
        print("loss {line.slope.loss}, gradients {line.slope.grad} and {line.offset.grad}")

        net = sequential(dense_layer(2, 1, init = "zeros")).backward([1, 2], 3)
        print(net.grads)

    How it works:
        A new gradient replaces the old one, so there is nothing to clear between steps. The
        function is traced as by `grad`. It must use its argument: an outer variable that holds
        the same params is a constant to it.

    Keywords:
        backpropagation, backprop

    See also:
        param, optimizer_step, grad
    """
    _refuse_tracing("backward")
    if isinstance(params, Model):
        if y is None or callable(f):
            raise DalangError("a Model's gradient comes from backward(model, X, Y, loss = …)")
        model = params if loss is None else configure(params, loss=loss)
        return custom_loops.backward(model, samples.inputs(model, f), samples.targets(model, y))
    if not callable(f) or y is not None or loss is not None:
        raise DalangError(
            "`backward` takes params and one function, or a Model with X and Y",
            "write backward(params, values => mse(y, …))",
        )
    found = differentiate(f, _map_params(lambda p: p["value"], params))
    if not found.uses_argument:
        raise DalangError(
            "the loss does not depend on the function's argument, so there is no gradient",
            "compute it from the values that the function is given, not from outer variables: "
            "backward(p, v => sum(v .^ 2))",
        )
    gradients: list[Value] = []
    map_numbers(gradients.append, found.gradient)
    each = iter(gradients)
    return _map_params(lambda p: Record(p, grad=next(each), loss=found.value), params)


@builtin(must_use=True)
def optimizer_step(params: Trained, optimizer: OptimizerSpec | None = None) -> Value:
    """Move parameters against the gradients that they hold, and clear those.

    Args:
        params: What `backward` gave: a param, a List or Record of params, or a Model.
        optimizer: Such as `sgd(0.1)` or `adam()`. Left out, it is the one last used, or at first
            `adam()`.

    Returns:
        The same params or Model, with new values, no gradient, and the optimizer's state.

    Examples:
        p = backward(param(3), x => x ^ 2)
        print(optimizer_step(p, sgd(0.25)).value)

        x = linspace(0, 1, 20)
        line = param({slope = 0, offset = 0})
        for turn = 1 to 300
            line = backward(line, v => mse(2 * x + 1, v.slope * x + v.offset))
            line = optimizer_step(line, adam(0.1))
        end
        print("slope {line.slope.value:.2f}, offset {line.offset.value:.2f}")

    How it works:
        What the optimizer remembers, such as Adam's averages, travels in each param's `state`,
        and is kept while the optimizer's kind stays the same. You may change a `grad` before the
        step, to clip it for example. A gradient that is not finite is an error.

    Keywords:
        custom training loop, update weights

    See also:
        backward, param, sgd, adam
    """
    _refuse_tracing("optimizer_step")
    hint = "keep the result of `backward` before each step: p = backward(p, …)"
    if isinstance(params, Model):
        if params.grads is None:
            raise DalangError("this model holds no gradient", hint)
        same = optimizer is None or optimizer == params.optimizer
        return custom_loops.apply_gradient(
            params if same else configure(params, optimizer=optimizer)
        )
    held: list[Record] = []
    _map_params(held.append, params)
    if not held or any(p["grad"] is None for p in held):
        raise DalangError("a param holds no gradient", hint)
    pairs = [paired(p["value"], p["grad"], ("its `value`", "a param's `grad`"))[0] for p in held]
    values = [np.asarray(value) for value, _ in pairs]
    memories = [s if isinstance(s := p.get("state"), array_steps.Memory) else None for p in held]
    changes, kept = array_steps.step_arrays(
        optimizer or (memories[0].optimizer if memories[0] else DEFAULT),
        values,
        [gradient for _, gradient in pairs],
        memories,
    )
    moved = np.concatenate(values, axis=None) + changes  # in 64 bits, so that small steps count
    new_values = iterate(shaped_like(List([p["value"] for p in held]), moved))
    each = zip(new_values, kept, strict=True)

    def stepped(p: Record) -> Record:
        value, memory = next(each)
        return Record(p, value=value, grad=None, state=memory)

    return _map_params(stepped, params)
