"""Letting an exported stream model take its raw numbers, with NaN for those that are missing."""

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from dalang.nn.layers.stream.memory import GAP
from dalang.tasks.streams.columns import vector_names
from dalang.tasks.streams.forms import Form


def taking_rows(model: ModelProto, form: Form) -> ModelProto:
    """The graph with an input for each named column, or else with one for the vectors."""
    graph, columns, size = model.graph, form.columns, form.columns["size"]
    encoded = graph.input.pop().name
    names = vector_names(size) if size else list(columns.names)
    shapes = {encoded: ["batch", size]} if size else {name: ["batch"] for name in names}
    graph.input.extend(
        helper.make_tensor_value_info(x, TensorProto.DOUBLE, shapes[x]) for x in shapes
    )
    for node in graph.node:
        node.input[:] = ["rows/encoded" if name == encoded else name for name in node.input]
    # The places that no column uses read a column of gaps, which is added after the last.
    places = [names.index(name) for name in columns.names]
    constants = {
        "rows/axis": np.array([1]),
        "rows/pads": np.array([0, 0, 0, 1]),
        "rows/gap": np.array(GAP),
        "rows/places": np.array(places + [len(names)] * (form.layer.dim - len(places))),
    }
    graph.initializer.extend(numpy_helper.from_array(x, name) for name, x in constants.items())
    make = helper.make_node
    parts = [encoded] if size else [f"rows/column/{index}" for index in range(len(names))]
    nodes = [
        *(
            make("Unsqueeze", [x, "rows/axis"], [part])
            for x, part in zip(names, parts, strict=False)
            if not size
        ),
        make("Concat", parts, ["rows/given"], axis=1),
        make("IsNaN", ["rows/given"], ["rows/missing"]),
        make("Where", ["rows/missing", "rows/gap", "rows/given"], ["rows/marked"]),
        make("Pad", ["rows/marked", "rows/pads", "rows/gap"], ["rows/padded"]),
        make("Gather", ["rows/padded", "rows/places"], ["rows/encoded"], axis=1),
    ]
    for earlier in reversed(nodes):
        graph.node.insert(0, earlier)
    return model
