"""What a builtin may know of the engine that is running it."""

import inspect
import sys
import traceback
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO

from dalang.base.errors import DalangError
from dalang.base.random import Generator
from dalang.interp.tracing.traced import TRACING


@dataclass
class Context:
    """One engine's output, random state and permissions."""

    builtins: Mapping[str, Any] = field(default_factory=dict)
    """Each Builtin by its name."""
    output: TextIO | None = None
    files: bool = True
    script_args: tuple[str, ...] = ()
    script_dir: Path | None = None
    display: Callable[[Any], None] | None = None
    """Set by a front end that can draw a Figure in place."""
    keep_unfinished: Callable[[Any], None] | None = None
    """Set by a front end that outlives Ctrl-C. It is given the model that was in training."""
    help_text: Callable[[str | None], str] | None = None
    label_orders: set[tuple[Any, ...]] = field(default_factory=set)
    """The unsorted classes of the models that may have given this engine probabilities."""
    _random: Generator = field(default_factory=Generator)

    @property
    def stdout(self) -> TextIO:
        return sys.stdout if self.output is None else self.output

    @property
    def tracing(self) -> bool:
        """Whether JAX is tracing a script's function on this thread."""
        return TRACING.get()

    def generator(self, seed: int | None = None) -> Generator:
        """The engine's random generator, reseeded first if a seed is given."""
        if TRACING.get():
            raise DalangError(
                "a traced function cannot draw random numbers: every call would get the same ones",
                "draw them outside the function, and use the variable inside it; or, in a custom "
                "layer f(x, params, training), call rand, randn or randi under `if training`",
            )
        if seed is not None:
            self._random.reseed(seed)
        return self._random

    def require_files(self) -> None:
        """Call before any use of a file that did not arrive as a `Path` argument."""
        if not self.files or _called_by_sealed_script():
            raise DalangError("this engine may not read or write files")


ACTIVE: ContextVar[Context] = ContextVar("dalang_context")

SEALED = "$sealed"
"""The mark among the builtins of every function that an engine without files has compiled."""


def context() -> Context:
    """The running engine's context, or a blank one outside any run."""
    return ACTIVE.get(None) or Context()


def call_host(body: Callable[..., Any], given: Any, named: Mapping[str, Any]) -> Any:
    """Call the host's own code, which may use files whichever script has called it."""
    return body(*given, **named)


def _called_by_sealed_script() -> bool:
    """A function can leave its engine inside a Model, and run in another or on another thread."""
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        if frame.f_code is call_host.__code__:
            break
        if SEALED in frame.f_builtins:
            return True
    return False
