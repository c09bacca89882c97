"""An interactive session, apart from any terminal: its entries, `ans` and the `:` commands."""

import contextlib
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from dalang.base.errors import DalangError
from dalang.base.wording import suggest
from dalang.interp.diagnostics.source import Source
from dalang.interp.interpreter import Interpreter
from dalang.interp.syntax import nodes
from dalang.interp.syntax.parser import parse
from dalang.interp.values.printing import describe, show
from dalang.interp.values.types import Record, Value, type_name
from dalang.reference.help import help_text

COMMANDS = {
    ":help": ("[NAME]", "this list, a builtin's page, or the builtins that match a word"),
    ":vars": ("", "list the variables"),
    ":load": ("FILE", "run a script, and keep its variables"),
    ":time": ("CODE", "run code, and say how long it took"),
    ":clear": ("", "forget every variable"),
    ":quit": ("", "leave"),
}
"""Each with what follows it, and what it does."""

_COMMAND = re.compile(r"\s*(:\w*)[^\S\n]*(.*)", re.DOTALL)
_LONGEST_PREVIEW = 60


class Session:
    """Runs one entry after another in one interpreter.

    Args:
        echo: Shows an expression's value. By default, it is printed.
    """

    def __init__(
        self, interpreter: Interpreter, echo: Callable[[Value], None] | None = None
    ) -> None:
        self.interpreter = interpreter
        self._echo = echo or (lambda value: self._say(show(value)))
        self._count = 0
        self._title: str | None = None
        self._previous: Source | None = None  # the last code entered, unless it failed
        self._gave_value = False
        self._forget_ans()

    def run(self, entry: str, title: str | None = None) -> None:
        """Run code or a command. A mistake raises DaError, and leaving raises SystemExit.

        Errors call the code by its `title`, or else by its number among the entries.
        """
        self._title = title
        with self.interpreter.running(), self._keeping_unfinished():
            while command := _COMMAND.fullmatch(entry):
                name, rest = command.groups()
                argument, _, entry = (rest, "", "") if name == ":time" else rest.partition("\n")
                self._command(name, argument.strip())
            if entry.strip():
                self._code(entry)

    @contextlib.contextmanager
    def _keeping_unfinished(self) -> Iterator[None]:
        """A model whose training Ctrl-C stops goes into `ans`, and the interruption says so."""
        context = self.interpreter.context
        kept: list[Value] = []
        context.keep_unfinished = kept.append
        try:
            yield
        except KeyboardInterrupt:
            if not kept:
                raise
            self.interpreter.variables["ans"] = kept[-1]
            raise KeyboardInterrupt("the model trained so far is in `ans`") from None
        finally:
            context.keep_unfinished = None

    def _code(self, code: str) -> None:
        previous, self._previous = self._previous, None
        if code.lstrip().startswith("|>"):
            code = f"{_start_of_pipe(previous, self._gave_value)} {code.lstrip()}"
        self._count += 1
        source = Source(code.lstrip("\n"), self._title or f"<entry {self._count}>")
        self.interpreter.run(source, echo=self._keep)
        self._previous = source

    def _keep(self, value: Value) -> None:
        self._gave_value = value is not None  # `print`, for one, gives none
        if self._gave_value:
            self.interpreter.variables["ans"] = value
            self._echo(value)

    def _forget_ans(self) -> None:
        # It exists from the start, so that an entry may use it just after its own first value.
        self.interpreter.variables["ans"] = None

    def _command(self, name: str, argument: str) -> None:
        if name not in COMMANDS:
            raise DalangError(f"there is no command `{name}`", suggest(name, COMMANDS, "commands"))
        takes = COMMANDS[name][0]
        if argument and not takes:
            raise DalangError(f"`{name}` takes nothing after it")
        if not argument and takes.isalpha():
            raise DalangError(f"`{name}` needs something after it", f"write {name} {takes}")
        match name:
            case ":help":
                self._say(help_text(argument, self.interpreter.builtins) if argument else _usage())
            case ":vars":
                self._say(self._variables())
            case ":load":
                self.interpreter.context.require_files()
                self._previous = None
                self.interpreter.run(Source.read(Path(argument.strip('"')).expanduser()))
            case ":time":
                start = time.perf_counter()
                self._code(argument)
                seconds = time.perf_counter() - start
                self._say(
                    f"took {seconds:.2f} s" if seconds >= 1 else f"took {seconds * 1e3:.1f} ms"
                )
            case ":clear":
                self.interpreter.clear()
                self._forget_ans()
                self._previous = None
            case ":quit":
                raise SystemExit(0)

    def _variables(self) -> str:
        held = {
            name: value
            for name, value in self.interpreter.variables.items()
            if name != "ans" or value is not None
        }
        width = max(map(len, held), default=0)
        lines = [f"{name:{width}}  {preview(value)}" for name, value in sorted(held.items())]
        return "\n".join(lines) or "there are no variables"

    def _say(self, text: str) -> None:
        self.interpreter.context.stdout.write(text + "\n")


def preview(value: Value) -> str:
    """A value on one short line, in a time that does not depend on its size."""
    kind = type_name(value)
    if isinstance(value, Record):
        text = "a Record {" + ", ".join(value) + "}"
    elif kind in ("Function", "Model", "Table"):
        text = show(value).partition("\n")[0]
    else:
        text = describe(value)
    text = "".join(character if character.isprintable() else "?" for character in text)
    return text if len(text) <= _LONGEST_PREVIEW else text[: _LONGEST_PREVIEW - 1] + "…"


def _start_of_pipe(previous: Source | None, gave_value: bool) -> str:
    """What makes a line that starts with `|>` go on with an entry that has already run."""
    match parse(previous) if previous else []:
        case [*_, nodes.Evaluate()] if gave_value:
            return "ans"
        case [*_, nodes.Assign(target=nodes.Name(name=name), value=value) as last]:
            if type(last) is nodes.Assign and not isinstance(value, nodes.Function):
                return f"{name} = {name}"
    raise DalangError("there is no value before this `|>`", "start with one: x |> f")


def _usage() -> str:
    lines = [f"    {f'{name} {takes}':14}{does}" for name, (takes, does) in COMMANDS.items()]
    return "\n".join(
        [
            "An expression's value is printed, and kept in `ans`. help() lists the builtins.",
            "",
            *lines,
        ]
    )
