"""Layers that reshape a sample, or join several nodes of a graph."""

from dalang.base.errors import DalangError
from dalang.builtins.arguments import listed
from dalang.interp.binding.parameters import Count
from dalang.interp.binding.registry import builtin
from dalang.nn.layers import Add, Concat, Flatten, Layer, Repeat, Reshape
from dalang.nn.layers.reshaping import FREE

CHAPTER = "Layers"


@builtin
def flatten_layer() -> Layer:
    """Describe a layer that lays each sample out as one vector, row by row.

    Returns:
        A Record with its `kind`. It has no parameters.

    Examples:
        images = reshape(1 to 8, 2, 2, 2)
        print(sequential(flatten_layer()).predict(images))

        # It goes between a convolution and a dense layer, whose input size it shows.
        summary(sequential((
            reshape_layer(8, 8, 1), conv2d_layer(1, 4, 3), maxpool_layer(2),
            flatten_layer(), dense_layer(64, 10)
        )))

    See also:
        reshape_layer, dense_layer
    """
    return Flatten()


@builtin
def reshape_layer(*dims: int | list[int]) -> Layer:
    """Describe a layer that lays each sample out in another shape, row by row.

    Args:
        dims: The sizes of one sample, one by one or in a Vector. One of them may be -1, which
            stands for whatever size is left.

    Returns:
        A Record with its `kind` and `dims`. It has no parameters.

    Examples:
        # Rows of 64 pixels become images with one channel.
        print(shape(sequential(reshape_layer(8, 8, 1)).predict(zeros(5, 64))))
        print(shape(sequential(reshape_layer(-1, 4)).predict(zeros(5, 64))))

        # A decoder turns a code into a small image, and then enlarges it.
        summary(sequential((
            dense_layer(2, 128), reshape_layer(4, 4, 8), conv_transpose2d_layer(8, 1, 4)
        )))

    See also:
        flatten_layer, repeat_layer, reshape
    """
    sizes = tuple(listed(*dims))
    if not sizes or sizes.count(FREE) > 1 or any(size < 1 and size != FREE for size in sizes):
        raise DalangError(
            "`reshape_layer` takes one or more sizes above 0, of which one may be -1",
            "give the sizes of one sample, as in reshape_layer(28, 28, 1)",
        )
    return Reshape(sizes)


@builtin
def repeat_layer(steps: Count) -> Layer:
    """Describe a layer that turns each sample into a sequence of copies of it.

    Args:
        steps: How many copies.

    Returns:
        A Record with its `kind` and `steps`. It has no parameters.

    Examples:
        print(sequential(repeat_layer(3)).predict_one([1, 2]))

        # Read a sequence into one code, and unroll that into 6 steps.
        summary(sequential((
            gru_layer(3, 16), repeat_layer(6), gru_layer(16, 16, sequences = true),
            dense_layer(16, 1)
        )))

    How it works:
        It hands one vector, such as an encoder's code, to every step of a layer for sequences.

    See also:
        reshape_layer, concat_layer
    """
    return Repeat(steps)


@builtin
def add_layer() -> Layer:
    """Describe a layer that adds two or more nodes of a graph, which must have one shape.

    Returns:
        A Record with its `kind`. It has no parameters.

    Examples:
        both = (input_node("a"), input_node("b")) |> connect(add_layer())
        print(graph(both).predict({a = [1, 2], b = [10, 20]}))

        # A straight line, plus a network that learns only what the line misses.
        x = input_node("x")
        line = x |> connect(dense_layer(4, 1))
        rest = x |> connect((dense_layer(4, 16, activation = "relu"), dense_layer(16, 1)))
        summary(graph((line, rest) |> connect(add_layer())))

    See also:
        concat_layer, residual_layer, connect
    """
    return Add()


@builtin
def concat_layer() -> Layer:
    """Describe a layer that sets two or more nodes of a graph side by side, along the last axis.

    Returns:
        A Record with its `kind`. It has no parameters.

    Examples:
        both = (input_node("a"), input_node("b")) |> connect(concat_layer())
        print(graph(both).predict({a = [1, 2; 3, 4], b = [10; 20]}))

        # Join what was made of a sequence with three plain facts about it.
        motion = input_node("motion") |> connect(gru_layer(6, 16))
        out = (motion, input_node("wearer")) |> connect((concat_layer(), dense_layer(19, 4)))
        summary(graph(out))

    Keywords:
        concatenate layers, merge branches

    See also:
        add_layer, connect, graph
    """
    return Concat()
