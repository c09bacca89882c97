"""Handing a script's function to JAX."""

import contextlib
import dis
from collections.abc import Hashable, Iterator, Mapping
from contextvars import ContextVar
from functools import lru_cache
from types import CellType, CodeType, FunctionType
from typing import Any

from dalang.interp.tracing.branches import VALUES_ONLY, without_untaken
from dalang.interp.tracing.checks import collecting
from dalang.interp.tracing.replay import Replay, is_outside
from dalang.interp.values.arrays import Array, is_traced
from dalang.interp.values.types import Function, List, Module, Record, Value, to_python, to_value

_KNOWN_BY_CONTENT = 4096  # elements; a larger array is told from another by its identity
# What a `catch`, and the making of text, look up.
_OBSERVERS = ("$caught", "$show", "$show_formatted", "$.string", "$.join", "string", "join")

TRACING = ContextVar("dalang_tracing", default=False)
CALLS: ContextVar[list[tuple["Traced", tuple[Any, ...]]] | None] = ContextVar("calls", default=None)
"""If it is set to a list, that gets each Traced that is called, with the arguments."""


class Snapshot:
    """A value, copied away from every variable that the functions in it read.

    `leaves` holds all that it reaches but for containers and functions, and `structure` the rest:
    code, nesting, and each leaf's type and shape. Equal structures with the same leaves behave
    alike, unless they read from outside. `substitutes` replaces leaves in the copy, by their place
    among them, and `replay` its builtins.
    """

    def __init__(
        self,
        value: Value,
        substitutes: Mapping[int, Value] | None = None,
        replay: Replay | None = None,
    ) -> None:
        self.structure: list[Any] = []
        self.leaves: list[Value] = []
        self._functions: dict[Any, tuple[int, FunctionType]] = {}
        self._substitutes, self._replay = substitutes, replay
        self._scopes: dict[int, tuple[int, dict[str, Value]]] = {}
        self.value = self._copy(value)

    def reads_outside(self) -> bool:
        return any(map(is_outside, self.structure))

    def can_tell_traced(self) -> bool:
        """Whether tracing a leaf might change what a function does, where others would fail."""
        observers = {f.__builtins__.get(name) for f in self._functions for name in _OBSERVERS}
        return not observers.isdisjoint(self.structure)

    def _copy(self, value: Value) -> Any:
        if type(value) is FunctionType:
            return self._copy_function(value)
        if type(value) is List:
            self.structure.append((List, len(value)))
            return List([self._copy(item) for item in value])
        if type(value) is Record:
            self.structure.append((Record, *value))
            return Record({name: self._copy(item) for name, item in value.items()})
        if type(value) is Module:
            return Module(value.name, self._copy(Record(value.variables)))
        if isinstance(value, Array):
            self.structure.append((value.data.shape, value.data.dtype))
        else:
            self.structure.append(type(value))
        self.leaves.append(value)
        return self._substitutes.get(len(self.leaves) - 1, value) if self._substitutes else value

    def _copy_function(self, function: Any) -> Value:
        if hasattr(function, "builtin"):
            self.structure.append(function)
            return self._replay.of(function) if self._replay else function
        if known := self._functions.get(function):
            self.structure.append(known[0])
            return known[1]
        outer, code = function.__globals__, function.__code__
        # Functions of one file go on sharing their variables, which `global` can change.
        if id(outer) not in self._scopes:
            standard = function.__builtins__
            builtins = self._replay.builtins(standard) if self._replay else standard
            self._scopes[id(outer)] = len(self._scopes), {"__builtins__": builtins}
        number, scope = self._scopes[id(outer)]
        cells = tuple([CellType() for _ in code.co_freevars])
        copy = FunctionType(code, scope, None, None, cells)
        copy.__dict__.update(function.__dict__)
        self._functions[function] = len(self._functions), copy
        self.structure.append((code, number))
        for name in _outer_names(code):
            if name not in outer:
                self.structure.append(function.__builtins__.get(name))  # a host may replace one
            elif name not in scope:
                self.structure.append(name)
                scope[name] = None  # a function that is reached through it may read it too
                scope[name] = self._copy(outer[name])
        for name, cell, own in zip(
            code.co_freevars, cells, function.__closure__ or (), strict=True
        ):
            try:
                held = own.cell_contents
            except ValueError:  # the variable has no value yet
                continue
            self.structure.append(name)
            cell.cell_contents = self._copy(held)
        if function.__defaults__:
            copy.__defaults__ = tuple(self._copy(List(function.__defaults__)))
        return copy


@lru_cache(maxsize=1024)
def _outer_names(code: CodeType) -> tuple[str, ...]:
    """The variables and builtins that a function, or one written inside it, looks up."""

    def names(code: CodeType) -> Iterator[str]:
        yield from (op.argval for op in dis.get_instructions(code) if op.opname == "LOAD_GLOBAL")
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                yield from names(constant)

    # The compiler's other helpers are the same everywhere, and there are many.
    return tuple(
        name
        for name in dict.fromkeys(names(code))
        if not name.startswith("$") or name.startswith("$.") or name in _OBSERVERS
    )


@contextlib.contextmanager
def tracing() -> Iterator[None]:
    """Let builtins know that what they do now is recorded once and replayed many times."""
    outside = TRACING.set(True)
    try:
        yield
    finally:
        TRACING.reset(outside)


class Traced:
    """A function with the outer values that it saw when it was handed over.

    It takes and gives JAX arrays, and lists and dicts of them. Two are equal when their code and
    captured values are, so it can be part of the key of a compiled program. One that reads from
    outside keeps what it first read, and is equal only to itself.
    """

    def __init__(self, function: Function) -> None:
        snapshot = Snapshot(function)
        self.function: Function = snapshot.value  # holds the leaves, so no id is used again
        self.name: str = snapshot.value.signature().name
        parameters = snapshot.value.signature().parameters
        self.required: int = sum(p.default is None and not p.repeated for p in parameters)
        self.definition = (*snapshot.structure, *map(_leaf_key, snapshot.leaves))
        self._readings: dict[Hashable, Value] | None = {} if snapshot.reads_outside() else None
        self._key = self.definition if self._readings is None else object()
        self._hash = hash(self._key)

    def calls_builtin(self, name: str) -> bool:
        """Whether it, or any function that it reads, mentions this builtin."""
        builtins = (getattr(part, "builtin", None) for part in self.definition)
        return any(builtin and builtin.name == name for builtin in builtins)

    def __call__(self, *arguments: Any) -> Any:
        replay = None if self._readings is None else Replay(self._readings)
        # A copy, since what it assigns must not outlive the call.
        function = Snapshot(self.function, replay=replay).value
        function.signature().check_call(len(arguments))
        if (calls := CALLS.get()) is not None:
            calls.append((self, arguments))

        def run() -> Any:
            with tracing(), collecting():  # its checks cannot leave a layer's own trace
                return to_python(function(*map(to_value, arguments)))

        is_plain = VALUES_ONLY.get() or not _holds_traced(arguments)
        return run() if is_plain else without_untaken(run)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Traced) and self._key == other._key

    def __hash__(self) -> int:
        return self._hash


def _holds_traced(tree: Any) -> bool:
    if isinstance(tree, dict | list | tuple):
        return any(map(_holds_traced, tree.values() if isinstance(tree, dict) else tree))
    return is_traced(tree)


def _leaf_key(leaf: Value) -> Hashable:
    if leaf is None or isinstance(leaf, float | bool | str):
        return repr(leaf)  # 0 differs from -0, and NaN is NaN
    if isinstance(leaf, Array) and not is_traced(leaf.data) and leaf.data.size <= _KNOWN_BY_CONTENT:
        return bytes(leaf.data.tobytes())
    return id(leaf)
