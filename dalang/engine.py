"""Dalang inside a Python program."""

import os
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TextIO, TypeVar

import dalang.host.handles  # noqa: F401  (fills HANDLES)
from dalang.host.border import Border
from dalang.interp.binding.context import Context, context
from dalang.interp.binding.registry import REGISTRY
from dalang.interp.diagnostics.errors import DaError
from dalang.interp.diagnostics.source import Source
from dalang.interp.interpreter import Interpreter
from dalang.reference.help import help_text

Body = TypeVar("Body", bound=Callable[..., Any])


class Engine:
    """Runs `.da` code, and holds its variables: `engine["X"] = X` sets one.

    Engines share no variables, random state or output, so each thread can have its own.

    Args:
        stdout: Where `print` writes; by default, standard output.
        files: With False, scripts cannot read, write or import files.
    """

    def __init__(self, *, stdout: TextIO | None = None, files: bool = True) -> None:
        self.interpreter = Interpreter(Context(output=stdout, files=files, help_text=_help))
        self._border = Border(self.interpreter.context)

    def run(self, code: str, name: str = "<code>") -> Any:
        """Run code and give the value of its last expression. A mistake raises DaError.

        Args:
            code: One line or a whole script.
            name: What errors call it.
        """
        return self._run(Source(code, name))

    def run_file(self, path: str | os.PathLike[str]) -> Any:
        """As `run`, for a script in a file. Its imports are found beside it."""
        with self.interpreter.running():
            source = Source.read(Path(path))
        return self._run(source)

    def builtin(self, body: Body) -> Body:
        """A decorator that lets this engine's scripts call a Python function.

        Its annotations check and convert the arguments, and its docstring is its `help`.
        """
        declared = self._border.builtin(body)
        if not declared.name.isidentifier():
            raise TypeError('a builtin needs a name: use `def`, or engine["name"] = lambda …')
        self.interpreter.declare(declared)
        return body

    def __getitem__(self, name: str) -> Any:
        return self._border.to_host(self.interpreter.variables[name])

    def __setitem__(self, name: str, value: object) -> None:
        with self.interpreter.running():
            self.interpreter.variables[name] = self._border.to_script(value)

    def __contains__(self, name: str) -> bool:
        return name in self.interpreter.variables

    def __iter__(self) -> Iterator[str]:
        return iter(list(self.interpreter.variables))

    def _run(self, source: Source) -> Any:
        try:
            return self._border.to_host(self.interpreter.run(source, gives_value=True))
        except SystemExit as ending:
            # A script ends itself, not its host. The host's own `sys.exit` goes on its way.
            if not is_scripts_exit(ending):
                raise
            if ending.code:
                raise DaError(f"{source.name} exited with status {ending.code}") from None
            return None


def is_scripts_exit(ending: SystemExit) -> bool:
    *_, (frame, _) = traceback.walk_tb(ending.__traceback__)
    return frame.f_code is REGISTRY["exit"].body.__code__


def _help(topic: str | None) -> str:
    return help_text(topic, context().builtins or REGISTRY)
