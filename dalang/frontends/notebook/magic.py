"""The `%%da` cell magic, for notebooks whose other cells are Python."""

# IPython's decorators have no annotations.
# mypy: disable-error-code="no-untyped-call, untyped-decorator"

import re
from typing import Any

from IPython.core.completer import (
    CompletionContext,
    SimpleCompletion,
    SimpleMatcherResult,
    context_matcher,
)
from IPython.core.error import UsageError
from IPython.core.magic import Magics, cell_magic, magics_class
from IPython.core.magic_arguments import argument, magic_arguments, parse_argstring
from IPython.display import publish_display_data

import dalang
from dalang.frontends.assist.completion import complete
from dalang.frontends.notebook.cells import Cells


class CellError(dalang.DaError):
    """IPython shows it as the script's diagnostic, without a Python traceback."""

    def _render_traceback_(self) -> list[str]:
        return self.render(colour=True).split("\n")


@magics_class
class DalangMagics(Magics):
    def __init__(self, shell: Any) -> None:
        super().__init__(shell)
        self._engine = dalang.Engine()
        self._cells = Cells(self._engine.interpreter, publish_display_data, publish_display_data)
        self._python: dict[str, Any] = shell.user_ns
        self._count = 0
        shell.Completer.custom_matchers.append(self._complete)

    @magic_arguments()
    @argument("-i", "--input", nargs="+", action="extend", metavar="NAME", help="copy from Python")
    @argument("-o", "--output", nargs="+", action="extend", metavar="NAME", help="copy to Python")
    @cell_magic
    def da(self, line: str, cell: str) -> None:
        """Run a cell of Dalang. Its variables last from one such cell to the next."""
        options = parse_argstring(self.da, line)
        python = self._python
        for name in _names(options.input):
            if name not in python:
                raise UsageError(f"Python has no variable `{name}`")
            try:
                self._engine[name] = python[name]
            except (dalang.DaError, TypeError) as error:
                raise UsageError(f"cannot pass `{name}`: {error}") from None
        self._count += 1
        try:
            self._cells.run(cell, self._count)
        except dalang.DaError as error:
            raise CellError(
                error.message, error.hint, error.place, error.calls
            ) from error.__cause__
        for name in _names(options.output):
            if name not in self._engine:
                raise UsageError(f"no %%da cell has set the variable `{name}`")
            python[name] = self._engine[name]

    @context_matcher(priority=1)
    def _complete(self, context: CompletionContext) -> SimpleMatcherResult:
        """In the body of a `%%da` cell, Dalang's completions take the place of Python's."""
        first, *lines = context.full_text.split("\n")[: context.cursor_line + 1]
        if not lines or first.split()[:1] != ["%%da"]:
            return {"completions": []}
        before = "\n".join([*lines[:-1], context.text_until_cursor])
        typed, candidates = complete(before, self._engine.interpreter)
        # IPython replaces its own token, which may reach further back: `net.fi`, not `fi`.
        stem = context.token[: len(context.token) - typed]
        found = [SimpleCompletion(stem + candidate.text) for candidate in candidates]
        return {"completions": found, "suppress": True}


def register(shell: Any) -> None:
    shell.register_magics(DalangMagics)


def _names(words: list[str] | None) -> list[str]:
    return re.findall(r"[^,\s]+", " ".join(words or ()))
