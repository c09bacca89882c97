"""Ready-made models that pass their input through a code."""

from typing import Annotated, TypeAlias

from dalang.builtins.arguments import SomeWidths, Widths, listed
from dalang.builtins.models.sequences import Cell
from dalang.interp.binding.context import context
from dalang.interp.binding.parameters import Accepts, Check, Count, Share, accepts
from dalang.interp.binding.registry import builtin
from dalang.nn.model.model import Model
from dalang.nn.presets import encoder_models

CHAPTER = "Encoders and decoders"

_SIZES = "a size, or up to three as in [height, width, channels]"
SampleShape: TypeAlias = Annotated[
    int | list[int],
    Accepts(_SIZES, accepts(Count | list[Count]).convert),
    Check(_SIZES, lambda shape: 1 <= len(listed(shape)) <= 3),
]


@builtin
def incremental_pca(components: Count, forget: Share = 0) -> Model:
    """Build a model that finds the directions in which samples vary most, in a batch or a stream.

    Args:
        components: How many directions to keep: the length of the code.
        forget: The share of its weight that the past loses with each new sample. With 0.01, the
            components describe about the last 100 samples.

    Returns:
        A Model for `fit(X)` and `learn_one(x)`, with two more fields. `components` has a row of
        length 1 for each direction, or of zeros until the samples have varied in that many.
        `explained_variance` is the variance along each. Samples may have any shape.

    Examples:
        pca = incremental_pca(1).fit([0, 0; 3, 4; 6, 8])
        print(round(pca.components, 3), round(pca.explained_variance, 3))

        # One digit at a time comes close to all of them at once.
        X = read_csv("digits.csv").drop("digit").to_matrix()
        streamed = incremental_pca(8)
        for x in X
            streamed = streamed.learn_one(x)
        end
        exact = incremental_pca(8).fit(X)
        for pca in (streamed, exact)
            print(round(mean(pca.reconstruction_error(X)), 1))
        end

    How it works:
        `learn_one` adds what is new in a sample to the components as one more direction, takes a
        small SVD among them, and drops the weakest. There is no learning rate, the data's unit does
        not matter, and memory does not grow. A few spare directions are kept out of sight, so that
        a new one can build up before it must beat the others. `fit` takes one exact SVD of its rows
        together with what the model has seen before, so `epochs` and `batch_size` play no part.

        Features are centred but not standardised. After a first `fit`, each component's largest
        entry is positive. From then on a component keeps its sign as it turns, so that a network
        can learn from the codes meanwhile.

    Reference:
        Ross, Lim, Lin and Yang (2008), Incremental Learning for Robust Visual Tracking,
        International Journal of Computer Vision 77.

    Keywords:
        pca, principal component analysis, dimensionality reduction, reduce dimensions

    See also:
        encode, decode, reconstruction_error, autoencoder, pca_layer, model_layer
    """
    return encoder_models.incremental_pca(components, forget)


@builtin
def autoencoder(
    input_shape: SampleShape,
    hidden: Widths,
    code_dim: Count,
    seed: int | None = None,
    scale: bool = True,
) -> Model:
    """Build a network that squeezes each sample into a short code, and rebuilds it from that.

    Args:
        input_shape: One sample's size: a count of features, `[steps, channels]`, or
            `[height, width, channels]`.
        hidden: The width of each layer before the code; for images, its channels.
        code_dim: How many numbers the code has.
        seed: Reseeds the random generator before the weights are drawn.
        scale: Whether the model standardises the samples itself.

    Returns:
        An untrained Model for `fit(X)` and `learn_one(x)`, with the loss "mse" and the optimizer
        `adam()`. To teach it to remove noise, give it targets: `fit(noisy, clean)`.

    Examples:
        summary(autoencoder([28, 28, 1], [8, 16], 10))

        # Four numbers say more about a digit than four principal components do.
        X = read_csv("digits.csv").drop("digit").to_matrix()
        net = autoencoder(64, [64], 4, seed = 1).fit(X[:1399], epochs = 60, lr = 0.003)
        pca = incremental_pca(4).fit(X[:1399])
        print(net.evaluate(X[1400:]).rmse < pca.evaluate(X[1400:]).rmse)

    How it works:
        The decoder mirrors the encoder, and the layers between use "gelu". For images, each is a
        convolution that halves the height and width, undone by a transposed one; any size works.
        Other samples are flattened and pass through dense layers.

    Reference:
        Hinton and Salakhutdinov (2006), Reducing the Dimensionality of Data with Neural Networks,
        Science 313.

    Keywords:
        dimensionality reduction, compression, unsupervised, representation learning

    See also:
        encode, decode, reconstruction_error, incremental_pca, model_layer
    """
    generator = context().generator(seed)
    return encoder_models.autoencoder(
        listed(input_shape), listed(hidden), code_dim, generator, scale=scale
    )


@builtin
def forecaster(
    in_dim: Count,
    hidden: SomeWidths,
    horizon: Count,
    cell: Cell = "gru",
    seed: int | None = None,
    scale: bool = True,
) -> Model:
    """Build a network that reads a window of a series, and forecasts the steps that follow.

    Args:
        in_dim: How many channels a step has. X is samples x steps x channels, of any length.
        hidden: The width of the recurrent layer that reads the window, or of each in a stack.
        horizon: How many steps it forecasts.
        cell: The kind of recurrent layer.
        seed: Reseeds the random generator before the weights are drawn.
        scale: Whether the model standardises each channel, and its targets, itself.

    Returns:
        An untrained Model with the loss "mae" and `l2 = 0.0003`, under `adam()`. It
        takes the X and y of `windows`: a forecast is horizon x channels, or a Vector if it has one
        channel. It is a median; for the mean, train with `loss = "mse"`.

    Examples:
        tide = 300 + 100 * sin((0 to 200) / 2)
        past = windows(tide[:end - 3], 12, horizon = 3)
        net = forecaster(1, 16, 3, seed = 1).fit(past.X, past.y, epochs = 60, lr = 0.01)
        forecast = net.predict_one(tide[end - 14:end - 3])
        print("{tide[end - 2:]:.0f} within 5: {all(abs(forecast - tide[end - 2:]) < 5)}")

        # Five pollsters' ratings, three days ahead. The last 100 windows are held out.
        polls = read_csv("trump_approval.csv").drop("ordinal_date", "five_thirty_eight").to_matrix()
        past = windows(polls, 14, horizon = 3)
        net = forecaster(5, 16, 3, seed = 1)
        net = net.fit(past.X[:end - 103], past.y[:end - 103], epochs = 20, lr = 0.01)
        (truth, forecasts) = (past.y[end - 99:, 2, :], net.predict(past.X[end - 99:])[:, 2, :])
        print("off by about {mae(truth, forecasts):.0f} point")
        show(plot([truth[:, 1]', forecasts[:, 1]'], labels = ("Ipsos", "forecast"), xlabel = "day"))

    How it works:
        The encoder reads the window less its last step, in units of its spread. Its last state is
        the code, followed by each channel's level and spread. A second recurrent layer is given
        that state at each step of the horizon, and a dense layer turns its states into changes from
        the level. So it starts as the naive forecast, and follows a series to levels that it was
        never trained on. No forecast is fed back in, so an early error does not grow.

        It does not see the level itself, and a channel that is constant through a window is
        forecast to stay so. Where the level decides what comes next, use `rnn_regressor`.

    Reference:
        Cho and others (2014), Learning Phrase Representations using RNN Encoder-Decoder for
        Statistical Machine Translation, arXiv:1406.1078.

    See also:
        fit_series, windows, relative_layer, encode, decode
    """
    generator = context().generator(seed)
    return encoder_models.forecaster(
        in_dim, listed(hidden), horizon, generator, cell=cell, scale=scale
    )
