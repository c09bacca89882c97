"""Makes Python methods of the builtins that take a Model, a Learner or a Table first."""

import inspect
import re
import textwrap
import typing
from collections.abc import Callable, Iterable
from typing import Any

from numpy import int64, ndarray

import dalang.builtins  # noqa: F401  (fills the registry)
from dalang.base.errors import DalangError
from dalang.base.exact import LARGEST_EXACT
from dalang.host import foreign
from dalang.host.border import Handle
from dalang.interp.binding.registry import REGISTRY, Builtin
from dalang.interp.interpreter import running
from dalang.interp.values.arrays import FLOAT, Array
from dalang.interp.values.generic import get_field
from dalang.interp.values.ownership import owns_data
from dalang.interp.values.types import OTHER_NUMBERS, PLAIN, TYPE_NAMES, Value
from dalang.nn.model.model import Model
from dalang.nn.online.background.learner import Learner
from dalang.nn.online.one_sample import learn_familiar
from dalang.reference.docstrings import doc_of

_ONCE_A_SAMPLE = ("learn_one", "submit", "predict", "predict_one", "predict_class", "predict_proba")
_DOC_WIDTH = 88
_INTEGERS, _EXACT = frozenset({int, int64}), int(LARGEST_EXACT)
_new = object.__new__


def builtins_of(core_type: type) -> list[Builtin]:
    """Those whose first parameter is declared to take this type."""
    return [builtin for builtin in REGISTRY.values() if _takes_first(builtin, core_type)]


def _takes_first(builtin: Builtin, core_type: type) -> bool:
    if not builtin.signature.parameters:
        return False
    name = builtin.signature.parameters[0].name
    annotation = typing.get_type_hints(builtin.body).get(name)
    type_name = TYPE_NAMES[core_type]
    # One such as `backward` sorts out its argument itself, so only its documentation tells.
    if annotation is object and builtin.body.__globals__.get(type_name) is core_type:
        meaning = dict(doc_of(builtin).arguments).get(name, "")
        return bool(re.search(rf"\b{type_name}\b", meaning))
    return core_type in (annotation, *typing.get_args(annotation))


def with_methods(name: str, core_type: type, fields: Iterable[str] = ()) -> type[Handle]:
    """A base class with a method for each of the type's builtins, and a property for each field."""
    members = {
        **{builtin.name: _method(builtin) for builtin in builtins_of(core_type)},
        **{field: _property(field) for field in fields},
    }
    return type(name, (Handle,), {"__slots__": (), "core_type": core_type, **members})


def read_field(handle: Handle, name: str) -> Any:
    with running(handle._border.for_method()):
        return handle._border.to_host(get_field(handle.core, name))


def _property(field: str) -> property:
    return property(lambda self: read_field(self, field), doc=f"The field `{field}`, as a copy.")


def method_doc(builtin: Builtin) -> str:
    """The builtin's documentation, less its first argument and its `.da` examples."""
    doc = doc_of(builtin)

    def filled(text: str, indent: str = "", hanging: str = "") -> str:
        return textwrap.fill(text, _DOC_WIDTH, initial_indent=indent, subsequent_indent=hanging)

    inputs = [filled(f"{name}: {text}", " " * 4, " " * 8) for name, text in doc.arguments[1:]]
    parts = [
        *map(filled, [doc.summary, *doc.details]),
        "\n".join(["Args:", *inputs]) if inputs else "",
        "Returns:\n" + filled(doc.returns, " " * 4, " " * 4),
    ]
    return "\n\n".join(filter(None, parts))


def _method(builtin: Builtin) -> Callable[..., Any]:
    function = builtin.function

    def method(self: Handle, /, *given: Any, **named: Any) -> Any:
        border = self._border
        with running(border.for_method()):
            values = [_argument(self, x, place) for place, x in enumerate(given)]
            return border.to_host(function(self.core, *values, **_named(self, named)))

    made = _quick(function) if builtin.name in _ONCE_A_SAMPLE else method
    if builtin.name == "learn_one":
        made = _straight_to_the_model(made)
    made.__name__ = made.__qualname__ = builtin.name
    made.__doc__ = method_doc(builtin)
    first, *others = inspect.signature(builtin.body).parameters.values()
    parameters = [first.replace(name="self", kind=first.POSITIONAL_ONLY), *others]
    made.__dict__["__signature__"] = inspect.Signature(
        [p.replace(annotation=p.empty) for p in parameters]
    )
    return made


def _named(handle: Handle, named: dict[str, Any]) -> dict[str, Value]:
    return {name: _argument(handle, x, name) for name, x in named.items()}


def _argument(handle: Handle, plain: Any, place: int | str) -> Value:
    """Only a model from `fit_table` knows its columns, so only it takes a frame or its row."""
    model = handle.core.model if isinstance(handle.core, Learner) else handle.core
    if isinstance(model, Model):
        if model.encoding is None and foreign.is_frame(plain):
            raise DalangError(
                "this model takes arrays, not frames: it could not tell if their columns moved",
                "give it frame.to_numpy(), or use dalang.Table(frame).fit_table(target), "
                "whose model finds its columns by name",
            )
        is_sample = model.encoding is not None and place in (0, "x", "X")
        if is_sample and isinstance(plain, foreign.loaded_class("pandas", "Series")):
            plain = plain.to_dict()
    return handle._border.to_script(plain, borrow=True)


def _quick(function: Callable[..., Any]) -> Callable[..., Any]:
    """The same method for a call that takes microseconds, which `running` would add several to."""

    def method(self: Handle, /, *given: Any, **named: Any) -> Any:
        border, core = self._border, self.core
        try:
            values = [core]
            for x in given:
                kind = type(x)
                if kind is ndarray and x.dtype is FLOAT and x.ndim:
                    values.append(Array(x))
                elif kind in OTHER_NUMBERS and abs(number := float(x)) < LARGEST_EXACT:
                    values.append(number)
                else:
                    values.append(x if kind in PLAIN else _argument(self, x, len(values) - 1))
            if named:
                result = border.surroundings.copy().run(function, *values, **_named(self, named))
            else:
                result = border.surroundings.copy().run(function, *values)
        except Exception:
            with running(border.for_method()):
                raise
        kind = type(result)
        if kind is type(core):
            handle = _new(type(self))
            handle.core, handle._border = result, border
            return handle
        if kind is Array and owns_data(result):  # a prediction, which nothing else holds
            return result.data
        return result if kind in PLAIN else border.to_host(result)

    return method


def _straight_to_the_model(learn_one: Callable[..., Any]) -> Callable[..., Any]:
    """A familiar sample need not become script values and back, which would add a quarter."""

    def method(self: Handle, /, *given: Any, **named: Any) -> Any:
        border, core = self._border, self.core
        if len(given) == 2 and not named and core.encoding is None and not core.network.rebuilds:
            x, y = given
            if type(y) in _INTEGERS and not -_EXACT <= y <= _EXACT:  # it may not fit a Number
                return learn_one(self, x, y)
            try:
                learned = border.surroundings.copy().run(learn_familiar, core, x, y)
            except DalangError:
                with running(border.for_method()):
                    raise
            if learned:
                handle = _new(type(self))
                handle.core, handle._border = learned, border
                return handle
        return learn_one(self, *given, **named)

    return method
