"""Layers that keep a deep network trainable: normalisation and residual connections."""

from dalang.builtins.specs import Layers, chained
from dalang.interp.binding.parameters import Count
from dalang.interp.binding.registry import builtin
from dalang.nn.layers import BatchNorm, Layer, LayerNorm, Residual

CHAPTER = "Layers"


@builtin
def batch_norm_layer(dim: Count) -> Layer:
    """Describe a layer that standardises each feature or channel over the samples.

    Args:
        dim: How many features or channels it takes, along the last axis.

    Returns:
        A Record with its `kind` and `dim`. In a model, its `params` are `{gain, bias}` and its
        `stats` are `{mean, var, count, slopes}`. In a graph it also takes the nodes
        `(sequence, mask)`, and leaves the padding out of its statistics.

    Examples:
        X = [1, 100; 3, 300]
        net = sequential((batch_norm_layer(2), dense_layer(2, 1))).fit(X, [0, 1], epochs = 1)
        print(net.stats[0].mean, net.stats[0].var)

        # It goes between a layer and its activation.
        iris = read_csv("iris.csv")
        X = iris.drop("species").to_matrix()
        hidden = (dense_layer(4, 16), batch_norm_layer(16), activation_layer("relu"))
        net = sequential(append(hidden, dense_layer(16, 3)), seed = 1)
        net = net.fit(X, iris.species, loss = "cross_entropy", optimizer = adam(0.01))
        print("above 95%: {net.evaluate(X, iris.species).accuracy > 0.95}")

    How it works:
        It gives `gain .* (x - mean) / sqrt(var + 1e-5) + bias`. In training the mean and variance
        are the batch's own, over all its samples, steps and pixels. Each batch also joins running
        statistics of about the last 300 samples, in proportion to its size. Prediction uses those,
        so a row's result does not depend on its batch. So does training on a single sample, which
        is why `learn_one` works.

        A batch's gradient has no part that would shift or stretch all of its samples alike. From a
        single sample's, that part is taken away too: it follows from `slopes`, the running mean of
        the gradients of `gain` and `bias`. `gradient_check` leaves this correction out.

    Reference:
        Ioffe and Szegedy (2015), Batch Normalization, arXiv:1502.03167. Chiley et al. (2019),
        Online Normalization for Training Neural Networks, arXiv:1905.05894.

    Keywords:
        batch normalization, batchnorm, normalize, standardize

    See also:
        layer_norm_layer, residual_layer, activation_layer
    """
    return BatchNorm(dim)


@builtin
def layer_norm_layer(dim: Count) -> Layer:
    """Describe a layer that standardises the features of each sample, or of each step.

    Args:
        dim: How many features it takes, along the last axis.

    Returns:
        A Record with its `kind` and `dim`. In a model, its `params` are `{gain, bias}`.

    Examples:
        net = sequential(layer_norm_layer(3))
        print(round(net.predict([1, 2, 3; 100, 200, 300]), 3))

        # Before each residual block's layers, it keeps a deep stack trainable at any batch size.
        block = residual_layer((layer_norm_layer(16), dense_layer(16, 16, activation = "gelu")))
        summary(sequential((dense_layer(4, 16), block, block, dense_layer(16, 1))))

    How it works:
        It gives `gain .* (x - mean) / sqrt(var + 1e-5) + bias`, with the mean and variance of the
        last axis. No other sample is involved, so training and prediction compute the same.

    Reference:
        Ba, Kiros and Hinton (2016), Layer Normalization, arXiv:1607.06450.

    Keywords:
        layer normalization, layernorm, normalize, standardize

    See also:
        batch_norm_layer, residual_layer
    """
    return LayerNorm(dim)


@builtin
def residual_layer(layers: Layers, shortcut: Layers | None = None) -> Layer:
    """Describe a block that adds its input to what its layers make of it: `x + layers(x)`.

    Args:
        layers: A layer or a List of them, which may be residual blocks themselves.
        shortcut: A layer or a List that `x` goes through before the sum. It is needed when
            `layers` change the shape.

    Returns:
        A Record with its `kind` and these arguments. In a model, its `params` are
        `{layers, shortcut}`, each a List with a Record for each layer, if any has parameters.

    Examples:
        net = sequential(residual_layer(dense_layer(2, 2)))
        net.params[0].layers[0].w = 10 * eye(2)
        print(net.predict([1, 2]))

        block = residual_layer((dense_layer(16, 32, activation = "relu"), dense_layer(32, 16)))
        widen = residual_layer(dense_layer(4, 16, "relu"), shortcut = dense_layer(4, 16))
        summary(sequential((widen, block, block, dense_layer(16, 1))))

    How it works:
        The sum lets gradients reach early layers undiminished. A block that is listed twice gets
        separate weights each time.

    Reference:
        He, Zhang, Ren and Sun (2015), Deep Residual Learning for Image Recognition,
        arXiv:1512.03385.

    Keywords:
        skip connection, residual connection

    See also:
        add_layer, batch_norm_layer, sequential
    """
    return Residual(chained(layers), None if shortcut is None else chained(shortcut))
