"""Letting an exported `fit_table` model take a Table's columns."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from dalang.base.errors import DalangError
from dalang.tasks.cell_features import CALENDAR_PERIODS
from dalang.tasks.encoding import Feature, kind_of

_ML = "ai.onnx.ml"
_SPACES = r"[\pZ\t-\r\x1c-\x1f\x85]*"  # what Python's `strip` takes off, in RE2's syntax


def taking_columns(model: ModelProto, features: Sequence[Feature]) -> ModelProto:
    """The graph with an input for each column, in place of its one of encoded rows."""
    encoder, graph = _Encoder(), model.graph
    as_text = {x["name"] for x in features if kind_of(x) in ("choice", "tokens")}
    parts = [part for x in features for part in encoder.inputs(x, x["name"] in as_text)]
    encoder.nodes.append(helper.make_node("Concat", parts, [graph.input.pop().name], axis=1))
    graph.input.extend(encoder.columns.values())
    for earlier in reversed(encoder.nodes):
        graph.node.insert(0, earlier)
    if any(node.domain == _ML for node in encoder.nodes):
        model.opset_import.append(helper.make_opsetid(_ML, 2))
    return model


class _Encoder:
    """What `encoding.encode` does, as nodes. A value is the name of the node that gives it."""

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.columns: dict[str, ValueInfoProto] = {}

    def inputs(self, feature: Feature, is_text: bool) -> list[str]:
        name, kind = feature["name"], kind_of(feature)
        element = TensorProto.STRING if is_text else TensorProto.DOUBLE
        self.columns[name] = helper.make_tensor_value_info(name, element, ["batch"])
        cells = self._node("Unsqueeze", name, self._constant([1], np.int64))
        if kind == "choice":
            return [self._matches(cells, pattern) for pattern in _patterns(feature)]
        if kind == "tokens":
            return [self._code(feature, cells)]
        if is_text:
            return [self._matches(cells, "(?:)")]
        gaps = self._node("IsNaN", cells)
        if kind == "gap":
            return [self._number(gaps)]
        filled = self._node("Where", gaps, self._constant(feature["fill"]), cells)
        if kind == "date":
            return [self._date_part(filled, part) for part in feature["date_parts"]]
        return [filled, self._number(gaps)] if feature["marks_gaps"] else [filled]

    def _code(self, feature: Feature, cells: str) -> str:
        if feature["words"]:
            raise DalangError(
                f"the column `{feature['name']}` holds free text, whose words ONNX cannot hash",
                f'to export a model, train it on drop(table, "{feature["name"]}")',
            )
        keys, codes = zip(*feature["codes"].items(), strict=True)
        lookup = {"keys_strings": keys, "values_int64s": codes, "default_int64": 0}
        return self._number(self._node("LabelEncoder", cells, domain=_ML, **lookup))

    def _date_part(self, seconds: str, part: int) -> str:
        """As `encoding.date_inputs`: the time, three sines, three cosines, and the weekend."""
        if not part:
            return seconds
        turns = self._node("Div", seconds, self._constant(CALENDAR_PERIODS[part - 1]))
        phase = self._node("Sub", turns, self._node("Floor", turns))
        if part == len(CALENDAR_PERIODS):  # weeks are counted from a Thursday
            since = self._node("GreaterOrEqual", phase, self._constant(2 / 7 - 1e-9))
            until = self._node("Less", phase, self._constant(4 / 7 - 1e-9))
            return self._number(self._node("And", since, until))
        ahead = self._node("Add", phase, self._constant(0.25 * (part > 3)))
        return self._node("Sin", self._node("Mul", ahead, self._constant(2 * np.pi)))

    def _matches(self, cells: str, pattern: str) -> str:
        return self._number(self._node("RegexFullMatch", cells, pattern=pattern))

    def _number(self, value: str) -> str:
        return self._node("Cast", value, to=TensorProto.DOUBLE)

    def _constant(self, value: Any, dtype: type = np.float64) -> str:
        return self._node("Constant", value=numpy_helper.from_array(np.array(value, dtype)))

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"encoding/{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name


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
