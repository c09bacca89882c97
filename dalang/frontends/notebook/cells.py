"""Running a notebook's cells in a Session, for the kernel and the magic alike."""

import base64
import contextlib
import re
import threading
from collections.abc import Callable
from typing import TypeAlias

from dalang.data.figures.figure import Figure
from dalang.data.table.table import Table
from dalang.frontends.interrupts import dependable_interrupts
from dalang.frontends.session import Session
from dalang.host.table_html import table_html
from dalang.interp.diagnostics.errors import DaError
from dalang.interp.interpreter import Interpreter
from dalang.interp.values.printing import show
from dalang.interp.values.types import Value

Bundle: TypeAlias = dict[str, str]
"""One output in each of its forms, by MIME type."""

_QUESTION = re.compile(r"\?(\w+)|(\w+)\?")  # how Jupyter's users ask for help


class Cells:
    """Shows each expression's value through `echo`, and each `show(figure)` through `display`."""

    def __init__(
        self,
        interpreter: Interpreter,
        echo: Callable[[Bundle], None],
        display: Callable[[Bundle], None],
    ) -> None:
        def publish(send: Callable[[Bundle], None], value: Value) -> None:
            interpreter.context.stdout.flush()  # what was printed before it goes above it
            send(_bundle(value))

        interpreter.context.display = lambda figure: publish(display, figure)
        self._session = Session(interpreter, lambda value: publish(echo, value))

    def run(self, code: str, number: int) -> None:
        """Run one cell. `exit` ends just that cell, and a mistake raises DaError."""
        if question := _QUESTION.fullmatch(code.strip()):
            code = f":help {question[1] or question[2]}"
        gets_signals = threading.current_thread() is threading.main_thread()
        try:
            with dependable_interrupts() if gets_signals else contextlib.nullcontext():
                self._session.run(code, f"<cell {number}>")
        except SystemExit as ending:
            if ending.code:
                raise DaError(f"the cell exited with status {ending.code}") from None


def _bundle(value: Value) -> Bundle:
    bundle = {"text/plain": show(value)}
    if isinstance(value, Figure):
        bundle["image/png"] = base64.b64encode(value.render()).decode()
    if isinstance(value, Table):
        bundle["text/html"] = table_html(value)
    return bundle
