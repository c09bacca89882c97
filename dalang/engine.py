"""Dalang inside a Python program."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TextIO, TypeVar

import numpy as np

import dalang.builtins  # noqa: F401  (fills the registry)
from dalang.interp.context import Context
from dalang.interp.interpreter import Interpreter
from dalang.interp.registry import Builtin
from dalang.interp.source import Source
from dalang.interp.values import to_python, to_value

Body = TypeVar("Body", bound=Callable[..., Any])


class Engine:
    """Runs `.da` code. Engines share no variables and no random state.

    Args:
        stdout: Where `print` writes; by default, standard output.
        files: With False, scripts cannot read, write or import files.
    """

    def __init__(self, *, stdout: TextIO | None = None, files: bool = True) -> None:
        self.interpreter = Interpreter(Context(output=stdout, files=files, help_text=self._help))

    def run(self, code: str, name: str = "<code>") -> Any:
        """Run code and give the value of its last expression. A mistake raises DaError."""
        return self._run(Source(code, name))

    def run_file(self, path: str | os.PathLike[str]) -> Any:
        """As `run`, for a script in a file. Its imports are found beside it."""
        with self.interpreter.running():
            return self._run(Source.read(Path(path)))

    def builtin(self, body: Body) -> Body:
        """A decorator that lets this engine's scripts call a Python function."""

        @functools.wraps(body)
        def on_copies(*given: Any, **named: Any) -> Any:
            return _copied(body(*_copied(given), **_copied(named)))

        self.interpreter.declare(Builtin(on_copies))
        return body

    def __getitem__(self, name: str) -> Any:
        return _copied(to_python(self.interpreter.variables[name]))

    def __setitem__(self, name: str, value: object) -> None:
        self.interpreter.variables[name] = to_value(_copied(value))

    def __contains__(self, name: str) -> bool:
        return name in self.interpreter.variables

    def _run(self, source: Source) -> Any:
        return _copied(to_python(self.interpreter.run(source, gives_value=True)))

    def _help(self, topic: str | None) -> str:
        from dalang.reference.help import help_text

        return help_text(topic, self.interpreter.builtins)


def _copied(plain: Any) -> Any:
    """Arrays cross as copies, so that neither side can change what the other holds."""
    if isinstance(plain, np.ndarray):
        return plain.copy()
    if type(plain) in (list, tuple):
        return type(plain)(map(_copied, plain))
    return {name: _copied(item) for name, item in plain.items()} if type(plain) is dict else plain
