"""Dalang inside a Python program."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TextIO, TypeVar

import dalang.builtins  # noqa: F401  (fills the registry)
from dalang.interp.border import Border
from dalang.interp.context import Context
from dalang.interp.interpreter import Interpreter
from dalang.interp.source import Source

Body = TypeVar("Body", bound=Callable[..., Any])


class Engine:
    """Runs `.da` code. Engines share no variables and no random state.

    Args:
        stdout: Where `print` writes; by default, standard output.
        files: With False, scripts cannot read, write or import files.
    """

    def __init__(self, *, stdout: TextIO | None = None, files: bool = True) -> None:
        self.interpreter = Interpreter(Context(output=stdout, files=files, help_text=self._help))
        self._border = Border(self.interpreter)

    def run(self, code: str, name: str = "<code>") -> Any:
        """Run code and give the value of its last expression. A mistake raises DaError."""
        return self._run(Source(code, name))

    def run_file(self, path: str | os.PathLike[str]) -> Any:
        """As `run`, for a script in a file. Its imports are found beside it."""
        with self.interpreter.running():
            return self._run(Source.read(Path(path)))

    def builtin(self, body: Body) -> Body:
        """A decorator that lets this engine's scripts call a Python function."""
        self.interpreter.declare(self._border.builtin(body))
        return body

    def __getitem__(self, name: str) -> Any:
        return self._border.to_host(self.interpreter.variables[name])

    def __setitem__(self, name: str, value: object) -> None:
        self.interpreter.variables[name] = self._border.to_script(value)

    def __contains__(self, name: str) -> bool:
        return name in self.interpreter.variables

    def _run(self, source: Source) -> Any:
        return self._border.to_host(self.interpreter.run(source, gives_value=True))

    def _help(self, topic: str | None) -> str:
        from dalang.reference.help import help_text

        return help_text(topic, self.interpreter.builtins)
