"""Turning samples into codes, and back."""

from typing import Any

from dalang.builtins.models import samples
from dalang.builtins.models.samples import Inputs
from dalang.interp.binding.parameters import Floats
from dalang.interp.binding.registry import builtin
from dalang.nn.model.model import Model
from dalang.nn.predict import encoders

CHAPTER = "Encoders and decoders"


@builtin
def encode(model: Model, X: Inputs) -> Any:
    """Give the code of each sample.

    Args:
        model: A Model from `incremental_pca`, `autoencoder` or `forecaster`.
        X: The samples, along the first axis; or a single sample.

    Returns:
        A Matrix with a row for each sample, or a Vector for a single one.

    Examples:
        pca = incremental_pca(1).fit([0, 0; 3, 4; 6, 8])
        print(round(pca.encode([6, 8]), 3), round(pca.encode([0, 0; 3, 4]), 3))

        digits = read_csv("digits.csv")
        X = digits.drop("digit").to_matrix()
        Z = incremental_pca(2).fit(X).encode(X)
        show(scatter(Z[:, 0], Z[:, 1], color = digits.digit, title = "64 pixels as 2 numbers"))

    Keywords:
        latent vector, embedding, transform

    See also:
        decode, reconstruction_error, model_layer
    """
    return encoders.encode(model, samples.inputs(model, X))


@builtin
def decode(model: Model, Z: Floats) -> Any:
    """Give what each code stands for.

    Args:
        model: A Model from `incremental_pca`, `autoencoder` or `forecaster`.
        Z: The codes, as the rows of a Matrix; or a single code.

    Returns:
        Samples in their own shape and units, or a forecaster's forecasts. A single code gives a
        single one, without the first axis.

    Examples:
        pca = incremental_pca(1).fit([0, 0; 3, 4; 6, 8])
        print(round(pca.decode([10]), 3))

        # A digit, rebuilt from 10 numbers.
        X = reshape(read_csv("digits.csv").drop("digit").to_matrix(), 1797, 8, 8)
        pca = incremental_pca(10).fit(X)
        show(image([X[3], pca.decode(pca.encode(X[3]))]))

    Keywords:
        reconstruct, inverse transform

    See also:
        encode, reconstruction_error
    """
    return encoders.decode(model, Z)


@builtin
def reconstruction_error(model: Model, X: Inputs) -> Any:
    """Measure how much of each sample is lost in its code.

    Args:
        model: A Model from `incremental_pca` or `autoencoder`.
        X: The samples, along the first axis; or a single sample.

    Returns:
        Each sample's mean squared error: a Vector, or a Number for a single one. A model that
        scales measures each channel in its standard deviations, and any other in its own units.

    Examples:
        pca = incremental_pca(1).fit([0, 0; 3, 4; 6, 8])
        print(round(pca.reconstruction_error([9, 12; 7, 1]), 3))

        # Anomaly detection: a model that has only seen zeros finds every other digit odd.
        digits = read_csv("digits.csv")
        X = digits.drop("digit").to_matrix()
        pca = incremental_pca(8).fit(X[find(digits.digit[:899] == 0)])
        errors = pca.reconstruction_error(X[900:])
        print("area under the ROC curve {roc_auc(digits.digit[900:] != 0, errors):.2f}")

    How it works:
        It compares each sample with `decode(encode(sample))`, which is what `predict` gives. So
        that no fault hides behind a channel in larger units, an `autoencoder` first divides each
        error by its channel's spread in training. A change in a channel that never varied counts as
        1000 standard deviations. For errors in the data's units, use `mse(X, predict(model, X))`.

    See also:
        encode, decode, evaluate
    """
    return encoders.reconstruction_error(model, samples.inputs(model, X))
