"""Layers written in a script."""

from typing import Any

import numpy as np

from dalang.base.errors import DalangError
from dalang.builtins.foundations.objectives import numbers_in
from dalang.interp.binding.registry import builtin
from dalang.interp.tracing.traced import Traced
from dalang.interp.values.arrays import is_traced
from dalang.interp.values.types import Record, convert, to_python, to_value
from dalang.nn.layers import Custom, Layer
from dalang.nn.layers.custom import FirstValues

CHAPTER = "Layers"

convert.register(FirstValues, lambda first: to_value(first.tree))


@builtin
def custom_layer(f: Traced, params: Record | None = None) -> Layer:
    """Describe a layer that computes a function of your own, with parameters that are trained.

    Args:
        f: A function `(x, params)`. `x` has samples along its first axis, and so must the result.
            Given several nodes of a graph, `x` is a List of such arrays. A function
            `(x, params, training)` is also given a Bool, and while that is true it may call
            `rand`, `randn` and `randi`.
        params: The first values of the parameters: a Record of Numbers and arrays, or of Lists
            and Records of them. Left out, there are none.

    Returns:
        A Record with its `kind` and these arguments. In a model, its `params` have the same fields.

    Examples:
        net = sequential(custom_layer((x, p) => p.factor * x, {factor = 1}))
        print(round(net.fit([1, 2, 3], [3, 6, 9], lr = 0.05).params[0].factor, 3))

        # A gated linear unit, which can multiply its inputs as a dense layer cannot.
        gated(x, p) := (x * p.w) .* sigmoid(x * p.gate)
        first = {w = xavier_init(2, 8, seed = 1), gate = xavier_init(2, 8)}
        net = sequential((custom_layer(gated, first), dense_layer(8, 1)))
        X = randn(500, 2)
        y = X[:, 0] .* X[:, 1]
        net = net.fit(X, y, optimizer = adam(0.02))
        print("learns a product: {net.evaluate(X, y).r2 > 0.95}")

        # A file keeps the function's name, and the function is handed back.
        net.save_model("gated.safetensors")
        print(equal(load_model("gated.safetensors", functions = {gated = gated}), net))

        # Random numbers: each sample gets its own in every update, and a prediction gets none.
        function jitter(x, p, training)
            if training
                return x + p.size * randn(shape(x))
            end
            return x
        end
        net = sequential(custom_layer(jitter, {size = 1}), seed = 1).fit(X, X, 10, lr = 0.1)
        print("it learns to do without: {abs(net.params[0].size) < 0.01}")

    How it works:
        The function is traced and compiled into the network, so it runs as fast as other layers
        and its gradient is exact. It cannot use `if` on `x` or `params` (use `where`). It sees
        each sample as a batch of one row, so a sample's result never depends on the others, and
        `mean(x)` is that sample's own mean.

    Keywords:
        lambda layer, own layer

    See also:
        activation_layer, residual_layer, grad, save_model
    """
    function: Any = f.function
    function.signature().check_call(3 if f.required == 3 else 2)
    first = params or Record()
    for part in numbers_in(first, "`params` of `custom_layer`"):
        if is_traced(part) or not np.all(np.abs(part) <= np.finfo(np.float32).max):
            raise DalangError(
                "`params` of `custom_layer` must be finite numbers that fit in 32 bits"
            )
    return Custom(f, FirstValues(to_python(first)))
