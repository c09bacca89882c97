"""Values on their way between a script and the Python program that hosts it.

Neither side can change what the other holds. An array is copied only where that could happen.
"""

import contextvars
import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from inspect import Parameter
from types import FunctionType
from typing import Any, ClassVar

import numpy as np

from dalang.base.errors import DalangError
from dalang.base.exact import LARGEST_EXACT, first_inexact
from dalang.base.random import Generator
from dalang.host import foreign
from dalang.interp.binding.context import Context, call_host
from dalang.interp.binding.registry import REGISTRY, Builtin
from dalang.interp.interpreter import HostFailure, running
from dalang.interp.values.arrays import Array, is_traced
from dalang.interp.values.ownership import owns_array
from dalang.interp.values.printing import show
from dalang.interp.values.types import (
    OTHER_NUMBERS,
    PLAIN,
    TYPE_NAMES,
    Function,
    List,
    Module,
    Record,
    Stream,
    Value,
    to_value,
)

HANDLES: dict[str, type["Handle"]] = {}
"""By the name of the script's type."""

# Python's arrays carry no labels, and may be copied. So once an engine that knows probabilities in
# an unsorted order hands anything out, each engine that is handed numbers must doubt their order.
_LABEL_ORDERS: set[tuple[Any, ...]] = set()


class Handle:
    """A script's value as a Python object, with its builtins as methods."""

    __slots__ = ("_border", "core")

    type_name: ClassVar[str]
    core: Any
    """The object of `dalang.nn` or `dalang.data` inside it. It must not be changed."""
    _border: "Border"


class Border:
    """The crossing to one engine. It holds none of that engine's variables."""

    def __init__(self, context: Context) -> None:
        self.context = context

    def for_method(self, random: Generator | None = None) -> Context:
        """The host's own call may use files, and leaves the engine's random numbers alone."""
        own = self.context
        return Context(
            own.builtins,
            own.output,
            help_text=own.help_text,
            label_orders=own.label_orders,
            _random=random or Generator(),
        )

    @functools.cached_property
    def method_variables(self) -> contextvars.Context:
        """The context variables that `running` sets for a method, to be entered more cheaply."""

        def capture() -> contextvars.Context:
            with running(self.for_method()):
                return contextvars.copy_context()

        return contextvars.Context().run(capture)

    def to_script(self, plain: Any, borrow: bool = False) -> Any:
        """With `borrow`, arrays are shared: for a builtin that neither keeps nor changes them."""
        if type(plain) in PLAIN:
            return plain
        if not isinstance(plain, Handle):
            self.context.label_orders |= _LABEL_ORDERS
        foreign.refuse_rounding(plain)
        if type(plain) is int:
            return float(plain)
        if isinstance(plain, np.ndarray | np.datetime64 | np.timedelta64):
            return self._array(np.asanyarray(plain), borrow)
        if isinstance(plain, Handle):
            return plain.core
        if foreign.is_sparse(plain):  # one kind is a dict too
            return self._array(foreign.dense(plain), borrow=True)
        if isinstance(plain, Mapping):
            return self.record(plain, borrow)
        if isinstance(plain, tuple) and hasattr(plain, "_asdict"):
            return self.to_script(plain._asdict(), borrow)
        if isinstance(plain, range):
            return self._array(np.arange(plain.start, plain.stop, plain.step), borrow=True)
        if isinstance(plain, list) and (array := foreign.as_array(plain)) is not None:
            return to_value(array)
        if isinstance(plain, list | tuple):
            return List([self.to_script(item, borrow) for item in plain])
        if isinstance(plain, Iterator):
            return Stream(map(self.to_script, _blamed_items(plain)), "items from Python")
        if callable(plain) and not isinstance(plain, type):
            return self._function(plain)
        if (simple := foreign.simplified(plain)) is not plain:
            return self.to_script(simple, borrow=True)
        if hasattr(plain, "__array__") and not hasattr(plain, "columns") and not is_traced(plain):
            return self._array(np.asarray(plain), borrow)
        return to_value(plain)

    def record(self, plain: Mapping[Any, Any], borrow: bool) -> Record:
        """A dict may be a stream's row, so the commonest cells take no call."""
        record = Record()
        for name, x in plain.items():
            if type(x) not in PLAIN:
                is_exact = type(x) in OTHER_NUMBERS and -LARGEST_EXACT < x < LARGEST_EXACT
                x = float(x) if is_exact else self.to_script(foreign.as_cell(x), borrow)
            record[name if type(name) is str else _field(name)] = x
        if len(record) < len(plain):
            raise DalangError('two keys of this dict are the same as text, like 1 and "1"')
        return record

    def _array(self, array: Any, borrow: bool) -> Value:
        array = foreign.without_times(array)
        if array.dtype.kind not in "fiub":
            cells = array.tolist()
            return self.to_script(tuple(cells) if array.ndim and not cells else cells)
        foreign.refuse_rounding(
            first_inexact(array.filled(0) if hasattr(array, "filled") else array)
        )
        value: Any = to_value(array)
        shared = type(value) is Array and not borrow and np.may_share_memory(value.data, array)
        return Array(value.data.copy()) if shared else value

    def _function(self, plain: Callable[..., Any]) -> Function:
        # A decorator copies the mark, but what it adds must not be skipped.
        function: Function | None = getattr(plain, "script_function", None)
        if function is None or hasattr(plain, "__wrapped__"):
            return self.builtin(plain).function
        had_files = plain.__dict__["had_files"]
        # A script's own function carries its engine's ban on files with it. A builtin cannot.
        if self.context.files and not had_files and is_standard(plain.__name__, function):
            raise DalangError(
                f"the builtin `{plain.__name__}` cannot leave an engine without files",
                f"wrap it in a function there, such as x => {plain.__name__}(x)",
            )
        return function

    def to_host(self, value: Any, lend: bool = False) -> Any:
        """With `lend`, arrays are read-only views rather than copies."""
        if orders := self.context.label_orders:
            _LABEL_ORDERS.update(orders)
        kind = type(value)
        if kind in PLAIN:
            return value
        if isinstance(value, Array):
            # What nothing else holds, such as a prediction, is simply handed over.
            box, value = [value.data], None
            if owns_array(box, 0):
                return box[0]
            value = box[0]
        if isinstance(value, np.ndarray):
            return np.broadcast_to(value, value.shape) if lend else value.copy()
        if isinstance(value, dict):
            return {name: self.to_host(item, lend) for name, item in value.items()}
        if isinstance(value, list | tuple):
            items = [self.to_host(item, lend) for item in value]
            return tuple(items) if isinstance(value, tuple) else items
        if kind is FunctionType:
            return self._callable(value)
        if kind is Stream:
            return self._items(value)
        if kind is Module:
            return self.to_host(dict(value.variables), lend)
        if TYPE_NAMES.get(kind) in HANDLES:
            handle = object.__new__(HANDLES[TYPE_NAMES[kind]])
            handle.core, handle._border = value, self
            return handle
        return value

    def builtin(self, body: Callable[..., Any]) -> Builtin:
        """A host's function as a builtin. Raises TypeError if scripts could not call it."""
        name = getattr(body, "__name__", type(body).__name__)

        @functools.wraps(body, updated=())
        def across(*given: Any, **named: Any) -> Value:
            given, named = self.to_host((given, named), lend=True)
            return self.to_script(_blamed(f"`{name}`", body, given, named))

        parameters = list(inspect.signature(body, eval_str=True).parameters.values())
        kinds = [p.kind for p in parameters]
        if kinds == [Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD]:  # as a decorator's are
            parameters.pop()
            across.__dict__["__signature__"] = inspect.Signature(parameters)
        elif Parameter.VAR_KEYWORD in kinds:
            raise TypeError(f"the builtin {name} must name each argument that it takes")
        # A `partial` or a callable object has neither of these to inherit.
        across.__name__ = name
        across.__annotations__ = {
            p.name: p.annotation for p in parameters if p.annotation is not p.empty
        }
        declared = Builtin(across)
        _ = declared.accepts  # a wrong annotation shows now, not at the first call
        return declared

    def _callable(self, function: Function) -> Callable[..., Any]:
        def call(*given: Any, **named: Any) -> Any:
            with running(self.context):
                return self.to_host(function(*self.to_script(given), **self.to_script(named)))

        signature = function.__dict__["signature"]()
        call.__name__ = call.__qualname__ = signature.name or "<lambda>"
        call.__doc__ = f"The script's function {signature}"
        call.__dict__.update(script_function=function, had_files=self.context.files)
        return call

    def _items(self, stream: Stream) -> Iterator[Any]:
        while True:
            with running(self.context):
                item = next(stream.items, stream)
            if item is stream:
                return
            yield self.to_host(item)


def is_standard(name: str, function: Function) -> bool:
    """Whether this is the builtin of that name which every engine has."""
    return name in REGISTRY and REGISTRY[name].function is function


def _field(key: object) -> str:
    """A key such as the label 1.0 or True, as a script would write it."""
    return (
        show(to_value(key)) if isinstance(key, float | np.floating | bool | np.bool_) else str(key)
    )


def _blamed(title: str, body: Callable[..., Any], given: Any, named: Any) -> Any:
    """Call the host's code. Its exceptions are not to be reworded as if a script had made them."""
    try:
        return call_host(body, given, named)
    except DalangError:
        raise
    except Exception as error:
        detail = f": {error}" if str(error) else ""
        raise HostFailure(f"{title} raised {type(error).__name__}{detail}") from error


def _blamed_items(items: Iterator[Any]) -> Iterator[Any]:
    end = object()
    while (item := _blamed("an iterator from Python", next, (items, end), {})) is not end:
        yield item
