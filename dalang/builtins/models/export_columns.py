"""Letting an exported `fit_table` model take a Table's columns, as `data/encoding.py` does."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from dalang.data.encoding import Feature


def taking_columns(model: ModelProto, features: Sequence[Feature]) -> ModelProto:
    """The graph with an input for each column, in place of its one of encoded rows."""
    nodes: list[NodeProto] = []
    columns, parts = [], []

    def node(operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"encoding/{len(nodes)}"
        nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def constant(value: Any, dtype: type) -> str:
        return node("Constant", value=numpy_helper.from_array(np.array(value, dtype)))

    for feature in features:
        text = "categories" in feature
        kind = TensorProto.STRING if text else TensorProto.DOUBLE
        columns.append(helper.make_tensor_value_info(feature["name"], kind, ["batch"]))
        cells = node("Unsqueeze", feature["name"], constant([1], np.int64))
        if text:
            known = constant([cell or "" for cell in feature["categories"]], object)
            parts.append(node("Cast", node("Equal", cells, known), to=TensorProto.DOUBLE))
        else:
            gaps = node("IsNaN", cells)
            parts.append(node("Where", gaps, constant(feature["fill"], np.float64), cells))
            if feature["marks_gaps"]:
                parts.append(node("Cast", gaps, to=TensorProto.DOUBLE))
    graph = model.graph
    nodes.append(helper.make_node("Concat", parts, [graph.input.pop().name], axis=1))
    graph.input.extend(columns)
    for earlier in reversed(nodes):
        graph.node.insert(0, earlier)
    return model
