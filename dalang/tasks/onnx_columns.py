"""Letting an exported `fit_table` model take a Table's columns."""

import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from dalang.base.errors import DalangError
from dalang.tasks.cell_features import CALENDAR_PERIODS
from dalang.tasks.encoding import Feature, kind_of
from dalang.tasks.tables import onnx_words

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
    if any(node.domain == onnx_words.DOMAIN for node in encoder.nodes):
        model.functions.extend(
            onnx_words.functions(next(x.version for x in model.opset_import if not x.domain))
        )
        model.opset_import.append(helper.make_opsetid(onnx_words.DOMAIN, 1))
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
            return [self._words(feature) if feature["words"] else self._code(feature, cells)]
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
        keys, codes = zip(*feature["codes"].items(), strict=True)
        return self._number(self._looked_up(cells, keys_strings=keys, values_int64s=codes))

    def _words(self, feature: Feature) -> str:
        if "letters" not in feature:
            raise DalangError(
                f"this model does not know the letters of its column `{feature['name']}`",
                "train it again",
            )
        whole = functools.partial(self._constant, dtype=np.int64)
        count, space = self._node("Size", feature["name"]), self._constant(" ", object)
        rows = self._node("Range", whole(0), count, whole(1))
        parts = self._node(
            "StringConcat", self._node("StringConcat", space, feature["name"]), space
        )
        for letter in (spelt := onnx_words.spellings(feature["letters"])):
            parts, rows = self._call("Split", parts, rows, gives=2, at=letter)
        places, table = onnx_words.byte_table(spelt)
        known = self._looked_up(parts, keys_strings=[*spelt], values_int64s=places)
        text, rows = self._call("Spell", parts, rows, known, whole(table), gives=2)
        firsts, lasts = self._call("Spans", text, gives=2)
        (hashes,) = self._call("Crc", text, firsts, lasts, whole(onnx_words.CRC_TABLE))
        keys, codes = [int(x, 16) for x in feature["codes"]], [*feature["codes"].values()]
        found = self._looked_up(hashes, keys_int64s=keys, values_int64s=codes)
        sizes = count, whole(max(codes) + 1), whole(feature["size"])
        return self._number(*self._call("Bag", found, self._node("Gather", rows, firsts), *sizes))

    def _looked_up(self, keys: str, **table: Any) -> str:
        return self._node("LabelEncoder", keys, domain=_ML, default_int64=0, **table)

    def _call(self, function: str, *inputs: str, gives: int = 1, **attributes: Any) -> list[str]:
        self._node(function, *inputs, domain=onnx_words.DOMAIN, **attributes)
        outputs = self.nodes[-1].output
        outputs.extend(f"{outputs[0]}/{index}" for index in range(1, gives))
        return list(outputs)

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
            f"the column `{feature['name']}` has both missing values and empty text, "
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
