"""Ready-made models of sequences."""

from typing import Annotated, Literal, TypeAlias

from dalang.builtins.arguments import SomeWidths, listed
from dalang.builtins.models.chains import Blocks, Classes
from dalang.builtins.specs import check_heads
from dalang.interp.binding.context import context
from dalang.interp.binding.parameters import Check, Count, Share
from dalang.interp.binding.registry import builtin
from dalang.nn.model.model import Model
from dalang.nn.optim.optimizers import FOR_REUSED_WEIGHTS
from dalang.nn.presets import sequence_models
from dalang.nn.presets.architectures import class_count, classifier, regressor

CHAPTER = "Models"

Cell: TypeAlias = Literal["lstm", "gru", "rnn"]
SequenceShape: TypeAlias = Annotated[
    tuple[Count, Count], Check("the sizes [steps, channels]", bool)
]


@builtin
def rnn_classifier(
    in_dim: Count,
    hidden: SomeWidths,
    classes: Classes,
    cell: Cell = "lstm",
    seed: int | None = None,
    scale: bool = True,
) -> Model:
    """Build a recurrent network that sorts whole sequences into classes.

    Args:
        in_dim: How many channels a step has. X is samples x steps x channels, of any length.
        hidden: The width of the recurrent layer, or of each in a stack.
        classes: How many classes there are, or their labels in the order of the outputs.
        cell: The kind of recurrent layer.
        seed: Reseeds the random generator before the weights are drawn.
        scale: Whether the model standardises each channel itself.

    Returns:
        An untrained Model with the loss "cross_entropy" and the optimizer
        `muon(0.002, weight_decay = 0.5, averaging = 100, rms = 1)`, which takes Adam's rates.

    Examples:
        summary(rnn_classifier(6, [32, 16], 4, cell = "gru"))

        # Tell slow waves from fast ones, at any phase.
        wave(speed, steps) := sin(speed * (1 to steps)' + 6 * rand())
        speeds = 0.3 + 0.6 * randi(0, 1, 64, seed = 1)
        X = stack(map(speeds, speed => wave(speed, 20)))
        net = rnn_classifier(1, 8, 2, seed = 1).fit(X, speeds > 0.5, epochs = 60, lr = 0.02)
        print("fast? {net.predict_one(wave(0.9, 30))}, {net.predict_one(wave(0.3, 30))}")

    How it works:
        It is a `sequential` of recurrent layers, the mean of the last one's state over all steps,
        and a dense layer. The mean gives every step a short way to the loss, so long sequences
        train well. To judge by the last state instead, chain `lstm_layer` and `dense_layer`.

    Keywords:
        sequence classification, time series classification

    See also:
        rnn_regressor, transformer_classifier, lstm_layer, gru_layer
    """
    generator = context().generator(seed)
    layers = sequence_models.pooled_rnn_layers(cell, in_dim, listed(hidden), class_count(classes))
    return classifier(
        "rnn_classifier", layers, classes, generator, scale=scale, optimizer=FOR_REUSED_WEIGHTS
    )


@builtin
def rnn_regressor(
    in_dim: Count,
    hidden: SomeWidths,
    out_dim: Count = 1,
    cell: Cell = "lstm",
    seed: int | None = None,
    scale: bool = True,
) -> Model:
    """Build a recurrent network that predicts quantities from a sequence, such as what comes next.

    Args:
        in_dim: How many channels a step has. X is samples x steps x channels, of any length.
        hidden: The width of the recurrent layer, or of each in a stack.
        out_dim: How many quantities it predicts for each sequence.
        cell: The kind of recurrent layer.
        seed: Reseeds the random generator before the weights are drawn.
        scale: Whether the model standardises each channel, and its targets, itself.

    Returns:
        An untrained Model with the loss "mse" and the optimizer `adam()`.

    Examples:
        # Three sequences of 12 steps with one channel give three numbers.
        net = rnn_regressor(1, 8, seed = 1)
        print(shape(net.predict(zeros(3, 12, 1))))

        # Forecast a tide from its last twelve readings. Train on the past, and test on what
        # follows.
        tide = 300 + 100 * sin((0 to 239) / 2) + 30 * sin((0 to 239) / 7)
        past = windows(tide[:199], 12)
        net = net.fit(past.X, past.y, epochs = 60, lr = 0.02)
        later = windows(tide[188:], 12)
        print("R² {net.evaluate(later.X, later.y).r2:.1f}")
        show(plot(200 to 239, [later.y, net.predict(later.X)], labels = ("tide", "forecast")))

    How it works:
        It is a `sequential` of recurrent layers, and a dense layer on the last step's state. The
        network learns standardised targets, and predictions are in the target's own units.

    Keywords:
        sequence prediction, sequence regression

    See also:
        windows, rnn_classifier, lstm_layer, gru_layer
    """
    generator = context().generator(seed)
    layers = sequence_models.last_state_layers(cell, in_dim, listed(hidden), out_dim)
    return regressor("rnn_regressor", layers, generator, scale=scale)


@builtin
def transformer_classifier(
    input_shape: SequenceShape,
    dim: Count,
    classes: Classes,
    heads: Count = 4,
    depth: Blocks = 2,
    dropout: Share = 0,
    seed: int | None = None,
    scale: bool = True,
) -> Model:
    """Build a transformer that sorts whole sequences into classes.

    Args:
        input_shape: One sample's `[steps, channels]`. Shorter and longer sequences work too.
        dim: How many channels the blocks have: a multiple of `heads`.
        classes: How many classes there are, or their labels in the order of the outputs.
        heads: How many attention heads a block has.
        depth: How many blocks there are.
        dropout: The blocks' rate of dropout.
        seed: Reseeds the random generator before the weights are drawn.
        scale: Whether the model standardises each channel itself.

    Returns:
        An untrained Model with the loss "cross_entropy" and the optimizer
        `muon(0.002, weight_decay = 0.5, averaging = 100, rms = 1)`, which takes Adam's rates.

    Examples:
        summary(transformer_classifier([100, 6], 32, 4, depth = 1))

        # Does a noisy line rise? Only the order of its steps can tell.
        slopes = 2 * randi(0, 1, 64, seed = 1) - 1
        X = stack(map(slopes, slope => slope * linspace(-1, 1, 8)' + 0.2 * randn(8, 1)))
        net = transformer_classifier([8, 1], 8, 2, heads = 2, depth = 1, seed = 1)
        net = net.fit(X, slopes > 0, epochs = 40, lr = 0.01)
        print(net.predict_one(linspace(-1, 1, 8)'), net.predict_one(linspace(1, -1, 8)'))

    How it works:
        It is a `sequential`: a dense layer widens each step to `dim`, fixed waves mark its place,
        and after the blocks and a normalisation a dense layer judges the mean over the steps.

    Reference:
        Vaswani and others (2017), Attention Is All You Need, arXiv:1706.03762.

    Keywords:
        sequence classification, text classification

    See also:
        rnn_classifier, transformer_layer, positional_layer
    """
    check_heads(dim, heads)
    generator = context().generator(seed)
    outputs = class_count(classes)
    layers = sequence_models.transformer_layers(input_shape, dim, outputs, heads, depth, dropout)
    return classifier(
        "transformer_classifier",
        layers,
        classes,
        generator,
        scale=scale,
        optimizer=FOR_REUSED_WEIGHTS,
    )
