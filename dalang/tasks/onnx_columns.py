"""Letting an exported `fit_table` model take a Table's columns."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from dalang.base.errors import DalangError
from dalang.tasks.encoding import Feature, inputs_of

_SPACES = r"[\pZ\t-\r\x1c-\x1f\x85]*"  # what Python's `strip` takes off, in RE2's syntax


def taking_columns(model: ModelProto, features: Sequence[Feature]) -> ModelProto:
    """The graph with an input for each column, in place of its one of encoded rows."""
    nodes: list[NodeProto] = []
    columns = []

    def node(operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"encoding/{len(nodes)}"
        nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def constant(value: Any, dtype: type) -> str:
        return node("Constant", value=numpy_helper.from_array(np.array(value, dtype)))

    def column(feature: Feature, kind: int) -> str:
        columns.append(helper.make_tensor_value_info(feature["name"], kind, ["batch"]))
        return node("Unsqueeze", feature["name"], constant([1], np.int64))

    def choices(feature: Feature) -> Iterator[str]:
        cells = column(feature, TensorProto.STRING)
        for pattern in _patterns(feature):
            chosen = node("RegexFullMatch", cells, pattern=pattern)
            yield node("Cast", chosen, to=TensorProto.DOUBLE)

    def filled(feature: Feature) -> tuple[str, str]:
        gaps = node("IsNaN", cells := column(feature, TensorProto.DOUBLE))
        numbers = node("Where", gaps, constant(feature["fill"], np.float64), cells)
        return numbers, node("Cast", gaps, to=TensorProto.DOUBLE) if feature["marks_gaps"] else ""

    parts = inputs_of(features, choices, filled)
    graph = model.graph
    nodes.append(helper.make_node("Concat", parts, [graph.input.pop().name], axis=1))
    graph.input.extend(columns)
    for earlier in reversed(nodes):
        graph.node.insert(0, earlier)
    return model


def _patterns(feature: Feature) -> Iterator[str]:
    """For each category, the cells that choose it: as in `predict`, case and outer spaces aside."""
    categories = feature["categories"]
    if None in categories and "" in categories:
        raise DalangError(
            f"the column `{feature['name']}` has both gaps and empty text, "
            "which an ONNX file cannot tell apart",
            "train on a Table that has only one of the two",
        )
    folds = [(text or "").strip().casefold() for text in categories]
    sharing = Counter(folds)
    for text, fold in zip(categories, folds, strict=True):
        if fold and sharing[fold] == 1:
            yield f"(?i){_SPACES}({_literal(text.strip())}|{_literal(fold)}){_SPACES}"
        else:
            yield f"(?:{_literal(text or '')})"


def _literal(text: str) -> str:
    return "".join(f"\\x{{{ord(character):x}}}" for character in text)
