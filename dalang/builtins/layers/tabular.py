"""The layers that `fit_table` builds on."""

from typing import Annotated, Literal, TypeAlias

from dalang.base.errors import DalangError
from dalang.builtins.arguments import SomeWidths, listed
from dalang.builtins.specs import Layers, chained
from dalang.interp.binding.parameters import Check, Count, NonNegative, Size
from dalang.interp.binding.registry import builtin
from dalang.nn.layers import Bags, Bins, Ensemble, Layer, Select
from dalang.nn.layers.sequence.embedding import LARGEST_VOCABULARY

CHAPTER = "Layers"

Groups: TypeAlias = Annotated[
    list[Size],
    Check("a Vector of whole numbers below its length", lambda x: bool(x) and max(x) < len(x)),
]
Vocabulary: TypeAlias = Annotated[
    Count, Check("a whole number from 1 to 2^24", lambda n: n <= LARGEST_VOCABULARY)
]


@builtin
def bins_layer(in_dim: Count, count: Size | None = None, bins: Count = 16) -> Layer:
    """Describe a layer that embeds numbers in bins, so that the next can learn steps and bends.

    Args:
        in_dim: How many numbers it takes. They should be standardised, as by `scale = true`.
        count: How many of them, from the first, get bins. Left out, all do.
        bins: How many bins each gets.

    Returns:
        A Record with its `kind` and these arguments. The layer gives `count * bins + in_dim`
        numbers, and has no parameters.

    Examples:
        x = randn(400, 1, seed = 1)
        y = sin(3 * x)
        net = sequential((bins_layer(1), dense_layer(17, 1)), scale = true, seed = 1)
        print("a line through the bins fits: {net.fit(x, y, lr = 0.02).evaluate(x, y).r2 > 0.9}")

    How it works:
        A bin's output rises by 1 in a straight line as the number goes through it. The bins hold
        equal shares of a standard normal number; `fit_table` puts them at each column's own
        quantiles. The inputs follow the bins, and those that have bins grow only as a logarithm
        beyond 3.

    Reference:
        Gorishniy, Rubachev and Babenko (2022), "On Embeddings for Numerical Features in Tabular
        Deep Learning".

    See also:
        select_layer, fit_table
    """
    if count is not None and count > in_dim:
        raise DalangError(f"`count` is {count}, but the layer takes only {in_dim} numbers")
    return Bins(in_dim, in_dim if count is None else count, bins)


@builtin
def bags_layer(
    in_dim: Count,
    sizes: SomeWidths,
    vocabulary: Vocabulary,
    dim: Count,
    noise: NonNegative = 0,
    l1: NonNegative = 0,
) -> Layer:
    """Describe a layer that turns the tokens at the end of a row into one vector for each bag.

    Args:
        in_dim: How many numbers it takes, tokens included. A model does not scale an input that
            goes straight to this layer.
        sizes: How many places each bag has. The inputs before the bags go through unchanged.
        vocabulary: Tokens are whole numbers from 1 to below this. Any other, such as 0, leaves
            its place empty.
        dim: The length of a bag's vector.
        noise: The standard deviation of the noise that training adds to the vectors.
        l1: Training also minimises this times `sum(abs(w))`.

    Returns:
        A Record with its `kind` and these arguments. In a model, its `params` are `{w}`.

    Examples:
        # One number, and then a bag of up to two tokens.
        net = sequential(bags_layer(3, 2, 3, 1))
        net.params[0].w = [0; 10; 20]
        print(round(net.predict([0.5, 1, 0; 0.5, 1, 2]), 1))

    How it works:
        A bag's vector is the sum of its tokens' rows of `w`, over the root of their number. The
        rows start at zero, so a token that training never saw adds nothing. `noise` and `l1` keep
        the network from telling its training rows apart by their rare tokens.

    See also:
        embedding_layer, fit_table
    """
    if sum(listed(sizes)) > in_dim:
        raise DalangError(f"the bags have {sum(listed(sizes))} places, but `in_dim` is {in_dim}")
    return Bags(in_dim, tuple(listed(sizes)), vocabulary, dim, noise, l1)


@builtin
def select_layer(groups: Groups, out_dim: Count, l1: NonNegative = 0.01) -> Layer:
    """Describe a dense layer that learns to do without the inputs that do not help.

    Args:
        groups: For each input, the number of its group, from 0. A group is kept or dropped whole.
        out_dim: How many numbers it gives.
        l1: Training also minimises this times the sum of the groups' absolute gains.

    Returns:
        A Record with its `kind` and these arguments. In a model, its `params` are `{w, b, g}`.

    Examples:
        X = randn(300, 3, seed = 1)
        net = sequential(select_layer([0, 1, 2], 1, 0.1), seed = 1).fit(X, X[:, 1], lr = 0.01)
        print("kept: {abs(net.params[0].g) > 0.02}")

    How it works:
        It computes `(x .* gain) * w + b`. A group's gain is 3 times its entry in `g`, so that it
        moves faster than the weights do, and starts at 1.

    Keywords:
        feature selection

    See also:
        dense_layer, bins_layer, fit_table
    """
    return Select(tuple(groups), out_dim, l1)


@builtin
def ensemble_layer(
    layers: Layers, members: Count, combine: Literal["mean", "concat"] = "mean"
) -> Layer:
    """Describe a layer that gives the mean of several copies of some layers.

    Args:
        layers: One layer, or a List that is run in order.
        members: How many copies there are. Each has weights of its own.
        combine: With "concat", it gives their outputs side by side instead.

    Returns:
        A Record with its `kind` and these arguments. In a model, its `params` are `{layers}`, in
        which each array has a first axis for the members.

    Examples:
        net = sequential(ensemble_layer((dense_layer(2, 8, "relu"), dense_layer(8, 1)), 4))
        print(shape(net.params[0].layers[0].w), shape(net.predict([1, 2])))

    How it works:
        `fit` and `learn_one` train the mean as one output, and `l1` and `l2` count the members'
        biases as weights. `fit_table` trains each member on its own loss, with its own rows held
        out, and then joins them in this layer.

    Keywords:
        ensemble, model averaging

    See also:
        fit_table, residual_layer
    """
    return Ensemble(chained(layers), members, combine)
