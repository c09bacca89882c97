"""Layers that hold a model, or what one would learn."""

import math
from typing import Annotated, Literal, TypeAlias

from dalang.base.errors import DalangError
from dalang.builtins.arguments import Widths, listed
from dalang.interp.binding.parameters import Check, Count, Share
from dalang.interp.binding.registry import builtin
from dalang.nn.layers import Layer, Pca
from dalang.nn.model.model import Model
from dalang.nn.model.model_layer import ModelLayer, copy_of

CHAPTER = "Layers"

Sizes: TypeAlias = Annotated[Widths, Check("a size, or a Vector of sizes", bool)]


@builtin
def model_layer(model: Model, trainable: bool = False) -> Layer:
    """Describe a layer that is a copy of a trained model.

    Args:
        model: A Model with one output. It is not changed. One with several inputs takes as many
            nodes of a graph, in the order in which `summary` lists them.
        trainable: Whether the copy goes on learning. Its scaling never changes.

    Returns:
        A Record with its `kind` and these arguments. The layer gives what `predict` does, or an
        encoder's code. If it is trainable, its `params` in a model are `{layers}`.

    Examples:
        line = mlp_regressor(1, [], seed = 1).fit([1, 2, 3], [100, 200, 300], 300, lr = 0.05)
        print(round(sequential(model_layer(line)).predict_one([4])))

        # Learn a code from many digits with no label, and then the labels from a few.
        digits = read_csv("digits.csv")
        X = digits.drop("digit").to_matrix()
        pca = incremental_pca(16).fit(X[:1399])
        net = sequential((model_layer(pca), dense_layer(16, 10)), seed = 1)
        net = net.fit(X[:199], digits.digit[:199], loss = "cross_entropy", optimizer = adam(0.03))
        summary(net)
        print("accuracy {net.evaluate(X[1400:], digits.digit[1400:]).accuracy:.1f}")

    How it works:
        The copy scales its inputs itself, so it is given them unscaled even if the model around it
        has `scale = true`. A frozen copy has no parameters: its weights lie among the `stats`,
        which no optimizer, decay or penalty touches, and it always runs as in prediction, with no
        dropout and with fixed batch statistics. Gradients still pass through it to earlier layers.

    Keywords:
        nested model, transfer learning

    See also:
        autoencoder, incremental_pca, gate_layer, sequential
    """
    return ModelLayer(copy_of(model), trainable)


@builtin
def pca_layer(
    input_shape: Sizes,
    components: Count,
    forget: Share = 0,
    does: Literal["encode", "both"] = "encode",
) -> Layer:
    """Describe a layer that reduces samples to principal components, which it learns as they pass.

    Args:
        input_shape: One sample's size, or sizes.
        components: How many directions to keep.
        forget: The share of its weight that the past loses with each new sample.
        does: "encode" gives the code. "both" decodes it again, to the sample's shape.

    Returns:
        A Record with its `kind` and these arguments. In a model it has `stats`, and no `params`.

    Examples:
        net = sequential((pca_layer(2, 1), dense_layer(1, 1)), seed = 1)
        net = net.fit([0, 0; 3, 4; 6, 8], [0, 1, 2], lr = 0.02, epochs = 300)
        print(round(net.stats[0].axes[0], 3), round(net.predict_one([9, 12]), 1))

        # The components and the classifier learn together, one digit at a time.
        digits = read_csv("digits.csv")
        net = sequential((pca_layer(64, 16), dense_layer(16, 10)), seed = 1)
        net = net.compile(optimizer = adam(0.01), loss = "cross_entropy")
        result = net.prequential(digits.drop("digit").to_matrix(), digits.digit)
        print("accuracy above 0.75: {result.accuracy > 0.75}")

        # 18 features in unlike units, many of them redundant: the model standardises them first.
        patches = read_csv("image_segments.csv")
        X = patches.drop("category").to_matrix()
        layers = (pca_layer(18, 8), dense_layer(8, 32, activation = "relu"), dense_layer(32, 7))
        net = sequential(layers, seed = 1, scale = true).compile(optimizer = adam(0.01))
        net = net.fit(X[:1799], patches.category[:1799], epochs = 20, loss = "cross_entropy")
        print("accuracy {net.evaluate(X[1800:], patches.category[1800:]).accuracy:.1f}")

    How it works:
        It is the update of `incremental_pca`, made after each training sample or batch has passed.
        A component keeps its sign as it turns, so that the weights after it keep their meaning.

    See also:
        incremental_pca, model_layer, gate_layer
    """
    shape = tuple(listed(input_shape))
    if (size := math.prod(shape)) < components:
        raise DalangError(f"a sample of {size} values cannot have {components} components")
    return Pca(shape, components, forget, does)
