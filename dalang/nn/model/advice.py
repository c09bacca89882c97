"""Hints that fit the builtin which made a model. Most make the layers, and take no such advice."""

from dalang.nn.model.model import Model

_BY_HAND = ("sequential", "graph")
SIZE_ARGUMENTS = {
    **dict.fromkeys(("mlp_classifier", "mlp_regressor", "forecaster"), "in_dim"),
    **dict.fromkeys(("rnn_classifier", "rnn_regressor"), "in_dim"),
    **dict.fromkeys(("cnn_classifier", "resnet_classifier"), "input_shape"),
    **dict.fromkeys(("transformer_classifier", "autoencoder"), "input_shape"),
}
"""For each builtin that is told the size of a sample, that argument."""


def is_ready_made(model: Model) -> bool:
    return model.kind not in _BY_HAND


def on_sizes(model: Model) -> str:
    """For samples that a ready-made model cannot take."""
    if argument := SIZE_ARGUMENTS.get(model.kind):
        return f"the samples must fit the `{argument}` that {model.kind} was given"
    return f"the samples must be like those that this model from {model.kind} was made for"


def on_large_values(model: Model) -> str:
    if model.scaling == "off" and model.kind in (*_BY_HAND, *SIZE_ARGUMENTS):
        return f"give {model.kind} scale = true"
    return "look for extreme values in the data"
