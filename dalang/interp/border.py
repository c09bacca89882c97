"""Values on their way between a script and the Python program that hosts it."""

import functools
import inspect
from collections.abc import Callable, Mapping
from types import FunctionType
from typing import Any

import numpy as np

from dalang.interp.arrays import Array
from dalang.interp.interpreter import Interpreter
from dalang.interp.registry import Builtin
from dalang.interp.values import Function, Value, to_value


class Border:
    """Copies arrays, so that neither side can change the other's, and adapts functions."""

    def __init__(self, interpreter: Interpreter) -> None:
        self._interpreter = interpreter

    def to_script(self, plain: Any) -> Value:
        if isinstance(plain, Mapping):
            return to_value({name: self.to_script(item) for name, item in plain.items()})
        if isinstance(plain, list | tuple):
            return to_value([self.to_script(item) for item in plain])
        if inspect.isroutine(plain):
            return getattr(plain, "script_function", None) or self.builtin(plain).function
        value = to_value(plain)
        return (
            Array(value.data.copy())
            if isinstance(value, Array) and isinstance(value.data, np.ndarray)
            else value
        )

    def to_host(self, value: Value) -> Any:
        if isinstance(value, dict):
            return {name: self.to_host(item) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return (tuple if isinstance(value, tuple) else list)(map(self.to_host, value))
        if isinstance(value, FunctionType):
            return self._callable(value)
        data = value.data if isinstance(value, Array) else value
        return data.copy() if isinstance(data, np.ndarray) else data

    def builtin(self, body: Callable[..., Any]) -> Builtin:
        """A host's function as a builtin. Raises TypeError if scripts could not call it."""

        @functools.wraps(body)
        def across(*given: Any, **named: Any) -> Value:
            return self.to_script(body(*self.to_host(given), **self.to_host(named)))

        declared = Builtin(across)
        if any(p.kind is p.VAR_KEYWORD for p in inspect.signature(body).parameters.values()):
            raise TypeError(f"the builtin {declared.name} must name each argument that it takes")
        _ = declared.accepts  # a wrong annotation shows now, not at the first call
        return declared

    def _callable(self, function: Function) -> Callable[..., Any]:
        def call(*given: Any, **named: Any) -> Any:
            with self._interpreter.running():
                return self.to_host(function(*self.to_script(given), **self.to_script(named)))

        call.__dict__["script_function"] = function
        return call
