"""Handing a script's function to JAX."""

import contextlib
import dis
from collections.abc import Hashable, Iterator
from functools import lru_cache
from types import CellType, CodeType, FunctionType
from typing import Any

import numpy as np

from dalang.interp.arrays import Array
from dalang.interp.context import context
from dalang.interp.values import Function, List, Record, Value, to_python, to_value


class Traced:
    """A function with the outer values that it saw when it was handed over.

    It takes and gives JAX arrays, and lists and dicts of them. Two are equal when their code and
    captured values are, so it can be part of the key of a compiled program.
    """

    def __init__(self, function: Function) -> None:
        snapshot = _Snapshot()
        self.function: Function = snapshot.freeze(function)
        self.name: str = self.function.signature().name  # type: ignore[attr-defined]
        self._key = tuple(snapshot.key)
        self._held = snapshot.held  # keeps the ids in the key from being used again

    def __call__(self, *arguments: Any) -> Any:
        self.function.signature().check_call(len(arguments))  # type: ignore[attr-defined]
        running = context()
        was_tracing, running.tracing = running.tracing, True
        try:
            return to_python(self.function(*map(to_value, arguments)))
        finally:
            running.tracing = was_tracing

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Traced) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)


class _Snapshot:
    """Copies a function away from the variables that it reads, and notes what they held."""

    def __init__(self) -> None:
        self.key: list[Hashable] = []
        self.held: list[Value] = []
        self._copies: dict[FunctionType, FunctionType] = {}

    def freeze(self, value: Value) -> Value:
        if isinstance(value, FunctionType) and not hasattr(value, "builtin"):
            return self._freeze_function(value)
        if isinstance(value, List):
            self.key.append((List, len(value)))
            return List(map(self.freeze, value))
        if isinstance(value, Record):
            self.key.append((Record, *value))
            return Record({name: self.freeze(item) for name, item in value.items()})
        if value is None or isinstance(value, float | bool | str):
            self.key.append(repr(value))
        elif (
            isinstance(value, Array) and type(value.data) is np.ndarray and value.data.size <= 4096
        ):
            self.key.append((value.data.shape, value.data.dtype, value.data.tobytes()))
        else:
            self.key.append(id(value))
            self.held.append(value)
        return value

    def _freeze_function(self, function: FunctionType) -> FunctionType:
        if function in self._copies:
            self.key.append((FunctionType, list(self._copies).index(function)))
            return self._copies[function]
        variables = {"__builtins__": function.__builtins__}  # type: ignore[attr-defined]
        cells = tuple(CellType() for _ in function.__closure__ or ())
        copy = FunctionType(function.__code__, variables, None, function.__defaults__, cells)
        copy.__dict__.update(function.__dict__)
        self._copies[function] = copy
        self.key.append((function.__code__, repr(function.__defaults__)))
        for name in _outer_names(function.__code__):
            if name in function.__globals__:
                self.key.append(name)
                variables[name] = self.freeze(function.__globals__[name])
        for cell, original in zip(cells, function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # the variable has no value yet
                cell.cell_contents = self.freeze(original.cell_contents)
        return copy


@lru_cache(maxsize=1024)
def _outer_names(code: CodeType) -> tuple[str, ...]:
    def names(code: CodeType) -> Iterator[str]:
        yield from (op.argval for op in dis.get_instructions(code) if op.opname == "LOAD_GLOBAL")
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                yield from names(constant)

    return tuple(dict.fromkeys(names(code)))
