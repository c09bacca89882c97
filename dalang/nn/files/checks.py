"""What a description must say to be a model's, which a sound checksum does not show."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from dalang.base.errors import DalangError
from dalang.nn.files.container import Malformed
from dalang.nn.functions.losses import CLASSIFYING
from dalang.nn.layers import Detector, Mixture, Pca, Shape
from dalang.nn.model.freezing import freezable
from dalang.nn.model.model import Model
from dalang.nn.model.replay import MOST_DRAWS

Remake: TypeAlias = Callable[[Any], Any]
"""Gives a layer or an optimizer as its builtin would make it, or raises."""
Test: TypeAlias = Callable[[Any], Any]

_MOST_COUNTED = 2**53
_MOST_INT32 = 2**31 - 1  # JAX takes no larger integer; a larger number is saved as a float
_MOST_AXES = 32


def _among(*values: Any) -> Test:
    return lambda x: any(type(x) is type(value) and x == value for value in values)


def _whole(least: int, most: int = _MOST_COUNTED) -> Test:
    return lambda x: type(x) is int and least <= x <= most


def _optional(test: Test) -> Test:
    return lambda x: x is None or test(x)


def _list(test: Test, least: int = 0, most: float = math.inf) -> Test:
    return lambda x: type(x) is list and least <= len(x) <= most and all(map(test, x))


def _record(**tests: Test) -> Test:
    return lambda x: type(x) is dict and all(test(x.get(name)) for name, test in tests.items())


def _values(test: Test) -> Test:
    return lambda x: type(x) is dict and all(map(test, x.values()))


def _text(x: Any) -> bool:
    return type(x) is str


def _number(x: Any) -> bool:
    return math.isfinite(x) if type(x) is float else _whole(-_MOST_INT32, _MOST_INT32)(x)


def _amount(x: Any) -> bool:
    return _number(x) and x >= 0


def _label(x: Any) -> bool:
    return type(x) in (str, bool) or _number(x)


def _loss(x: Any) -> bool:
    return _text(x) or (type(x) is dict and list(x) in (["function"], ["builtin"]))


_FLAG = _among(True, False)
_CATEGORICAL = _record(name=_text, categories=_list(_optional(_text), 1))
_NUMERIC = _record(name=_text, fill=_number, marks_gaps=_FLAG, categories=_among(None))
_GAP = _record(name=_text, marks=_among("gaps"))
_STYLE = _optional(
    lambda x: isinstance(x, list) and len(x) == 2 and _text(x[0]) and _optional(_whole(1))(x[1])
)
_DATE = _record(name=_text, fill=_number, date_parts=_list(_whole(0, 7), 1), style=_STYLE)
_TOKENS = _record(
    name=_text,
    size=_whole(1, 1 << 16),
    words=_FLAG,
    codes=_values(_whole(1)),
    letters=_optional(_text),
)
_FEATURES = (_CATEGORICAL, _NUMERIC, _GAP, _DATE, _TOKENS)
_NUMBERS = _list(_number, 1)
_RECIPE = _record(
    members=_whole(1),
    hidden=_list(_whole(1)),
    dropout=_amount,
    categorical=_list(_text),
    threshold=_optional(lambda x: _number(x) and 0 < x < 1),
)
_ERRORS = _record(at=_NUMBERS, sizes=_NUMBERS, quantiles=_NUMBERS)
_TABLE_COLUMNS = _record(
    recipe=_optional(_RECIPE),
    errors=_optional(lambda x: _ERRORS(x) and len(x["at"]) == len(x["sizes"])),
    target=_text,
    features=_list(lambda x: any(test(x) for test in _FEATURES), 1),
)
_STREAM_COLUMNS = _record(
    target=_optional(_text),
    size=_optional(_whole(1)),
    features=_list(_record(name=_text, kind=_among("number", "date", "category", "words"))),
)
_SERIES = _record(
    key=_list(_label),
    time=_number,
    skipped=_whole(0),
    readings=_list(_optional(_number), 1),
    effects=_list(_number),
    weights=_list(_number),
    usual=_amount,
    count=_whole(0),
    negative=_FLAG,
)
_KNOWN_TEXT = _record(name=_text, categories=_list(_text, 1))
_KNOWN_NUMBER = _record(name=_text, mean=_number, spread=_amount, knots=_list(_number))
_SERIES_COLUMNS = _record(
    target=_text,
    time=_optional(_text),
    group=_list(_text),
    known=_list(_text),
    horizon=_whole(1, _MOST_INT32),
    season=_whole(1, _MOST_INT32),
    given_season=_FLAG,
    calendar=_list(_whole(0, 6)),
    clock=_record(
        step=lambda x: _number(x) and x > 0,
        unit=_among("number", "month", "weekday"),
        day=_whole(1, 31),
        weekdays=lambda x: _text(x) and len(x) == 7 and {"1"} <= set(x) <= {"0", "1"},
        written=_FLAG,
    ),
    terms=_list(lambda x: _KNOWN_TEXT(x) or _KNOWN_NUMBER(x)),
    trust=_amount,
    band=_record(sizes=_list(_amount, 1), levels=_list(_amount, 1), widths=_list(_amount, 1)),
    series=_list(_SERIES),
)
PARTS = {
    "kind": _text,
    "steps": _whole(0),
    "scaling": _among("off", "running", "fixed", "centred"),
    "l1": _amount,
    "l2": _amount,
    "clip_norm": _optional(_amount),
    "encoding": _optional(lambda x: _TABLE_COLUMNS(x) or _STREAM_COLUMNS(x) or _SERIES_COLUMNS(x)),
    "inputs": _list(_record(name=_text, shape=_list(_optional(_whole(1)), 0, _MOST_AXES)), 1),
    "nodes": _list(_record(layer=_record(kind=_text), sources=_list(_whole(0), 1)), 1),
    "outputs": _list(
        _record(
            name=_text,
            source=_whole(0),
            loss=_loss,
            classes=_optional(_list(_optional(_label), 2)),
            independent=_FLAG,
            leaning=_optional(_NUMBERS),
            weight=_optional(_amount),
        ),
        1,
    ),
    "optimizer": _optional(_record(kind=_text, lr=_record(kind=_text))),
    "replay": _optional(
        _record(
            draws=_whole(1, MOST_DRAWS),
            memory=_whole(1),
            seen=_whole(0),
            shapes=_list(_list(_whole(0), 0, _MOST_AXES)),
        )
    ),
    "fitted_with": _optional(
        _record(
            epochs=_whole(1),
            batch_size=_whole(1),
            shuffle=_FLAG,
            validation=_optional(lambda x: type(x) is float and 0 < x < 1),
            patience=_optional(_whole(1)),
            class_weight=_optional(
                lambda x: x == "balanced" or _values(_amount)(x) or _list(_amount)(x)
            ),
            per_row=_values(_optional(_text)),
        )
    ),
    "frozen": _optional(_list(_list(_whole(0), 1))),
    "inherited": _optional(_whole(1)),
    "code": _optional(_whole(1)),
    "rebuilds": _optional(_FLAG),
}


def checked(model: Model, remake: Remake) -> Model:
    """The outline of a model, if its layers and its optimizer could have come from a script."""
    network, first = model.network, len(model.inputs)
    nodes = []
    for place, node in enumerate(network.nodes, first):
        least, most = node.layer.takes_nodes
        wired = max(node.sources) < place and least <= len(node.sources) <= (most or math.inf)
        _require(wired, f"layer {place - first + 1} has inputs that it cannot take")
        nodes.append(node._replace(layer=_remade(node.layer, remake)))
    _require(max(network.outputs) < first + len(nodes), "an output has no layer")
    for names in (network.input_names, network.output_names):
        distinct = len(set(names)) == len(names) and (all(names) or len(names) == 1)
        _require(distinct, "its inputs or outputs lack names of their own")
    if network.code or network.rebuilds or model.encoding or model.scaling == "centred":
        single = first == len(model.outputs) == 1 and (network.code or 0) <= len(nodes)
        _require(single, f"it is not built as {model.kind} models are")
    if any(isinstance(layer, Mixture | Detector) for layer in network.every_layer):
        whole = len(network.every_layer) == 1 and "size" in (model.encoding or {})
        _require(whole and model.scaling == "centred", "it is not built as stream models are")
    if model.encoding and "series" in model.encoding:
        _require(_holds_series(model.encoding), "its series do not fit its columns")
    return replace(
        model,
        network=replace(network, nodes=tuple(nodes)),
        optimizer=model.optimizer and _remade(model.optimizer, remake),
    )


def _holds_series(held: dict[str, Any]) -> bool:
    if not _SERIES_COLUMNS(held):
        return False
    band, terms = held["band"], held["terms"]
    width = sum(len(x["categories"]) if "categories" in x else 1 + len(x["knots"]) for x in terms)
    return (
        (len(band["sizes"]), len(band["levels"])) == (held["horizon"], len(band["widths"]))
        and [x["name"] for x in terms] == held["known"]
        and all(
            (len(x["key"]), len(x["weights"])) == (len(held["group"]), width)
            and len(x["effects"]) == len(x["readings"]) * bool(width)
            and x["readings"][-1] is not None
            for x in held["series"]
        )
    )


def _remade(spec: Any, remake: Remake) -> Any:
    try:
        if isinstance(spec, Mixture | Detector):  # no builtin makes one, and it checks its sizes
            return spec
        if isinstance(spec, Pca) and spec.input_shape is None:  # no builtin makes one without
            return replace(remake(replace(spec, input_shape=(spec.components,))), input_shape=None)
        return remake(spec)
    except DalangError as error:
        raise Malformed(error.message) from None


def check_outputs(model: Model, shapes: tuple[Shape, ...] | None) -> None:
    """Raise unless each output's labels and scaling fit its loss, and its shape if known."""
    for index, output in enumerate(model.outputs):
        width = shapes[index][-1] if shapes and shapes[index] else None
        if output.classes is None:
            fits = output.loss not in CLASSIFYING and not output.independent
            fits &= output.origin is None or not width or len(output.origin) in (1, width)
        else:
            known = [label for label in output.classes if label is not None]
            count = 2 if output.independent else max(width or len(output.classes), 2)
            fits = len(output.classes) == count and len(set(known)) == len(known)
            fits &= len({isinstance(label, str) for label in known}) < 2
            fits &= not (output.leaning and width) or len(output.leaning or ()) == width
            fits &= callable(output.loss) or output.loss in CLASSIFYING
            fits &= output.origin is None and model.state.target_scales[index] is None
        _require(fits, "the labels or the scaling of an output do not fit it")


def check_frozen(model: Model) -> None:
    _require(not model.frozen or model.frozen <= freezable(model), "it freezes no layer of its own")


def check_origin(model: Model) -> None:
    """A stream model's has a place for each cell of a row."""
    port = model.inputs[0]
    if isinstance(model.layers[0], Mixture | Detector) and port.origin is not None:
        _require(port.origin.shape == port.shape, "its origin does not fit its rows")


def check_components(model: Model) -> None:
    for layer, stats in zip(model.layers, model.state.stats, strict=True):
        for name, x in stats.items() if isinstance(layer, Pca) else ():
            sound = ~np.isnan(x) if name == "deviations" else np.isfinite(x)  # those may overflow
            _require(sound.all(), "its principal components are not finite")
            _require(name != "count" or x >= 0, "its count of samples is negative")


def _require(condition: Any, fault: str) -> None:
    if not condition:
        raise Malformed(fault)
