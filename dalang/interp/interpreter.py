"""Runs scripts: one set of variables, builtins and imports."""

import contextlib
import sys
import threading
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

from dalang.base import forks
from dalang.base.errors import DalangError
from dalang.base.files import explain_os_error, real_path
from dalang.base.memory import keep_freed_buffers
from dalang.interp.binding.context import ACTIVE, SEALED, Context
from dalang.interp.binding.registry import CONSTANTS, REGISTRY, Builtin
from dalang.interp.compiler.program import Program, compile_program
from dalang.interp.compiler.unit import Setting
from dalang.interp.diagnostics.errors import DaError
from dalang.interp.diagnostics.source import Place, Source
from dalang.interp.failures import diagnose
from dalang.interp.helpers import HELPERS
from dalang.interp.syntax.words import KEYWORDS, RESERVED
from dalang.interp.values.types import Module, Value

# Much higher, and recursion through a builtin overflows the C stack. That has 2 MB on Windows, not
# 8, and Python watches over it only from 3.12 on.
RECURSION_LIMIT = 3000 if sys.platform == "win32" and sys.version_info < (3, 12) else 12_000


class Variables(Mapping[str, Value]):
    """A script's variables: its Python globals, without the entry that holds the builtins."""

    def __init__(self, standard: dict[str, Any]) -> None:
        self.globals: dict[str, Any] = {"__builtins__": standard}

    def __getitem__(self, name: str) -> Value:
        if name == "__builtins__":
            raise KeyError(name)
        return self.globals[name]

    def __setitem__(self, name: str, value: Value) -> None:
        if name in KEYWORDS:
            raise DalangError(f"`{name}` is a keyword, so it cannot name a variable")
        if not name.isidentifier() or name in RESERVED:
            raise DalangError(f"`{name}` cannot name a variable")
        self.globals[name] = value

    def __iter__(self) -> Iterator[str]:
        return (name for name in self.globals if name != "__builtins__")

    def __len__(self) -> int:
        return len(self.globals) - 1


class Interpreter:
    def __init__(self, context: Context) -> None:
        keep_freed_buffers()
        self.context = context
        self._hosts: dict[str, Builtin] = {}
        self.builtins: Mapping[str, Builtin] = ChainMap(self._hosts, REGISTRY)
        context.builtins = self.builtins
        self._standard = {
            **HELPERS,
            **CONSTANTS,
            **{f"$.{name}": x for name, x in CONSTANTS.items()},
            **({} if context.files else {SEALED: True}),
        }
        self.clear()

    def clear(self) -> None:
        """Forget every variable and import."""
        self.variables = Variables(self._standard)
        self._global_names: set[str] = set()
        self._function_names: set[str] = set()
        self._imported: dict[Path, tuple[Program, Module]] = {}

    def declare(self, builtin: Builtin) -> None:
        """Add a builtin of the host program's."""
        self._hosts[builtin.name] = builtin
        self._install(builtin)

    def _install(self, builtin: Builtin) -> None:
        # The second name still reaches it when a variable hides the first.
        self._standard[builtin.name] = self._standard[f"$.{builtin.name}"] = builtin.function

    def run(
        self, source: Source, gives_value: bool = False, echo: Callable[[Value], None] | None = None
    ) -> Value:
        """Run a script. `echo` makes it interactive, and gets each top-level expression's value."""
        with self.running():
            program = self._compile(source, gives_value=gives_value, interactive=echo is not None)
            if program.problems:
                raise program.problems[0]
            return self._execute(program, self.variables, echo)

    def check(self, source: Source) -> list[DaError]:
        """Every mistake that shows without running the script."""
        with self.running():
            return self._compile(source, check_calls=True).problems

    def running(self) -> contextlib.AbstractContextManager[None]:
        return running(self.context)

    def _compile(self, source: Source, **options: Any) -> Program:
        setting = Setting(
            self.builtins,
            CONSTANTS,
            self.variables,
            global_names=self._global_names,
            function_names=self._function_names,
            watched=bool(self._hosts),  # a host's builtin may call back into its engine
            **options,
        )
        compiled: dict[Path, Program] = {}
        underway = [source.path.resolve()] if source.path else []

        def importer(name: str, place: Place) -> Program:
            path = (place.source.path.parent if place.source.path else Path()) / name
            try:
                self.context.require_files()
                key = real_path(path)
                if key in underway:
                    cycle = " -> ".join(
                        step.name for step in [*underway[underway.index(key) :], key]
                    )
                    raise DalangError(f"these imports form a cycle: {cycle}")
                earlier, _ = self._imported.get(key, (None, None))
                if earlier and key not in compiled and _is_current(earlier):
                    compiled[key] = earlier
                imported = None if key in compiled else Source.imported(path)
            except (OSError, DalangError) as error:
                plain = explain_os_error(error) if isinstance(error, OSError) else error
                raise DaError(plain.message, plain.hint, place) from None
            if imported:
                underway.append(key)
                own_setting = Setting(self.builtins, CONSTANTS, check_calls=setting.check_calls)
                program = compiled[key] = compile_program(imported, own_setting, importer)
                program.files[key] = imported.text
                for inner in program.imports.values():
                    program.files |= inner.files
                underway.pop()
            return compiled[key]

        return compile_program(source, setting, importer)

    def _execute(
        self, program: Program, variables: Variables, echo: Callable[[Value], None] | None
    ) -> Value:
        def load(name: str, merge: bool) -> Module:
            module = self._module(program.imports[name])
            if merge:
                variables.globals.update(module.variables)
            return module

        assert program.code is not None
        for name in program.builtin_names:
            self._install(self.builtins[name])
        outer, path = self.context.script_dir, program.source.path
        self.context.script_dir = path.resolve().parent if path else outer
        try:
            return FunctionType(program.code, variables.globals)(load, echo)
        finally:
            self.context.script_dir = outer

    def _module(self, program: Program) -> Module:
        assert program.source.path is not None
        key = program.source.path.resolve()
        if key not in self._imported or self._imported[key][0].files != program.files:
            variables = Variables(self._standard)
            self._execute(program, variables, None)
            self._imported[key] = program, Module(key.name, variables)
        return self._imported[key][1]


def _is_current(program: Program) -> bool:
    try:
        return all(Source.imported(path).text == text for path, text in program.files.items())
    except (OSError, DalangError):
        return False  # compiling it again says what is wrong


class HostFailure(DalangError):
    """An exception from the host program's own code, which is this one's cause."""


@contextlib.contextmanager
def running(context: Context) -> Iterator[None]:
    """Make this the context of scripts and builtins, whose errors then leave as DaError."""
    token = ACTIVE.set(context)
    try:
        with _DEEP_RECURSION, np.errstate(all="ignore"):
            yield
    except BrokenPipeError:
        raise
    except Exception as error:
        found = diagnose(error)
        if found is error:
            raise
        if isinstance(error, HostFailure | DaError):
            raise found from error.__cause__
        # Only a fault outside the script's terms is worth its Python traceback to a host.
        raise found from None if isinstance(error, DalangError) else error
    finally:
        ACTIVE.reset(token)


class _DeepRecursion:
    """Raises Python's limit while any thread runs a script, and then puts it back."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._runs = self._hosts_limit = 0
        forks.in_child(lambda: setattr(self, "_lock", threading.Lock()))  # it may have been held

    def __enter__(self) -> None:
        with self._lock:
            if not self._runs:
                self._hosts_limit = sys.getrecursionlimit()
                sys.setrecursionlimit(RECURSION_LIMIT)
            self._runs += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._runs -= 1
            # A limit that the host has set meanwhile is left to stand.
            if not self._runs and sys.getrecursionlimit() == RECURSION_LIMIT:
                sys.setrecursionlimit(self._hosts_limit)


_DEEP_RECURSION = _DeepRecursion()
