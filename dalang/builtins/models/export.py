"""Exporting a model for other runtimes."""

from pathlib import Path

from dalang.base.files import replacing
from dalang.builtins.models import raw_samples, samples
from dalang.interp.binding.registry import builtin
from dalang.interp.tracing.branches import values_only
from dalang.nn import export
from dalang.nn.model.model import Model
from dalang.nn.online.stream import building, mixing
from dalang.tasks import tables
from dalang.tasks.streams.forms import Form

CHAPTER = "Training"


@builtin
def export_onnx(model: Model, path: Path, memory: bool = False) -> None:
    """Write a model's prediction to an ONNX file, which runs without Dalang.

    Args:
        model: Any Model that knows the size of its samples, as a trained one does.
        path: Where to write, by custom a name that ends in ".onnx". A file that is there is
            replaced.
        memory: Whether a stream model's remembered rows go into the file, which only its owner may
            then read. Without them, the file predicts as `forget(model)` does.

    Returns:
        Nothing.

    Examples:
        net = mlp_regressor(2, [8], seed = 1).learn_one([1, 2], 70)
        net.export_onnx("net.onnx")
        print(file_exists("net.onnx"))

        # A model from fit_table gets an input for each column, text ones included.
        penguins = read_csv("penguins.csv")
        fit_table(penguins, "species", members = 1, seed = 1).export_onnx("penguins.onnx")
        print(file_exists("penguins.onnx"))

    How it works:
        The file gives what `predict` gives, scaling included, for any number of samples. It takes
        64-bit numbers under the name "input" and gives them under "output"; a graph keeps its own
        names. A classifier's labels are in the metadata, as a JSON list under "classes".
        A model with a state, from `advance` or `reset_state`, gives a file for one step: it also
        takes "state", which starts as zeros, and gives "next_state".

        The layers' own code is traced and converted, so your functions go along. Before the file
        is written, it is run in ONNX Runtime beside the model, and a difference is an error. It
        cannot be trained further: `save_model` is for that. It needs Dalang's `onnx` extra.

    Keywords:
        onnx, deploy a model, export a model

    See also:
        save_model, predict
    """
    samples.refuse_detector(model)
    features = tables.features_of(model)
    if is_stream := bool(building.mixture_of(model)):
        Form.of(model).columns.require_numbers()
        model = model if memory else mixing.forgotten(model)
    else:
        raw_samples.refuse_for_others(model, memory=memory or None)
    with values_only():
        graph = export.to_onnx(model, taken=[feature["name"] for feature in features])
    if is_stream:
        from dalang.tasks.streams.onnx_rows import taking_rows  # it needs an extra

        graph = taking_rows(graph, Form.of(model))
    elif features:
        from dalang.tasks.onnx_columns import taking_columns  # it needs an extra

        graph = taking_columns(graph, features)
    with replacing(path, private=memory) as scratch:
        scratch.write_bytes(graph.SerializeToString())
