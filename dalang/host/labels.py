"""Class labels in their own type. A script's numbers are floats, but whole labels are ints here."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from dalang.base.exact import LARGEST_EXACT
from dalang.host.border import Handle
from dalang.interp.diagnostics.errors import DaError
from dalang.interp.interpreter import running

AnyHandle = TypeVar("AnyHandle", bound=Handle)


def restored(model: Any, labels: Any) -> Any:
    """Labels that a model gave, or a dict of them by output."""
    if type(labels) is not dict:
        return _as_ints(model.outputs[0].classes, labels)
    outputs = dict(zip(model.network.output_names, model.outputs, strict=True))
    return {name: _as_ints(outputs[name].classes, part) for name, part in labels.items()}


def _as_ints(classes: tuple[Any, ...] | None, labels: Any) -> Any:
    if not classes or not _are_whole(classes):
        return labels
    if type(labels) is float:
        return int(labels)
    if type(labels) is list:
        return [int(label) if type(label) is float else label for label in labels]
    is_whole = isinstance(labels, np.ndarray) and labels.dtype == float
    return labels.astype(np.int64) if is_whole and not np.isnan(labels).any() else labels


@functools.lru_cache(maxsize=64)
def _are_whole(classes: tuple[Any, ...]) -> bool:
    known = [label for label in classes if label is not None]
    return all(type(x) is not str and x % 1 == 0 and abs(x) <= LARGEST_EXACT for x in known)


def _in_fields(*names: str) -> Callable[[Any, Any], Any]:
    def restore(model: Any, result: Any) -> Any:
        if not isinstance(result, dict):
            return result
        model = result["model"].core if "model" in result else model  # it may know more labels
        return result | {name: restored(model, result[name]) for name in names if name in result}

    return restore


def _in_scores(model: Any, scores: dict[str, Any]) -> dict[str, Any]:
    for name, output in zip(model.network.output_names, model.outputs, strict=True):
        if "positive" in (own := scores[name] if name else scores):
            own["positive"] = _as_ints(output.classes, own["positive"])
    return scores


IN_RESULT: dict[str, Callable[[Any, Any], Any]] = {
    "predict_class": restored,
    "predict_one": restored,
    "advance": lambda model, both: [restored(both[1].core, both[0]), both[1]],
    "evaluate": _in_scores,
    "prequential": _in_fields("predictions"),
    "cross_validate": _in_fields("y", "predicted"),
}
"""For each builtin that gives labels unless it is asked for `proba`, what restores them."""


def renamed(model: AnyHandle, labels: Sequence[Any]) -> AnyHandle:
    """For a Model that has learned places in a list of labels, the one that gives the labels."""
    border, (places,) = model._border, model.core.classes
    with running(border.for_method()):
        own = tuple(at if at is None else border.to_script(labels[int(at)]) for at in places)
    kinds = {type(label) for label in own if label is not None}
    if not (kinds <= {str} or kinds <= {float, bool}):
        raise DaError("a Model's labels must be all strings or all numbers")
    (output,) = model.core.outputs  # `with_classes` would take False and True for 0 and 1
    found: AnyHandle = border.to_host(replace(model.core, outputs=(replace(output, classes=own),)))
    return found
