"""The Jupyter kernel. Jupyter starts this module as a program."""

# Most of ipykernel has no annotations.
# mypy: disable-error-code="no-untyped-call"

import contextlib
import io
import sys
from typing import Any, ClassVar

from ipykernel.kernelapp import IPKernelApp
from ipykernel.kernelbase import Kernel

import dalang
from dalang.frontends.assist.completion import complete
from dalang.frontends.assist.inspection import help_at
from dalang.frontends.assist.outline import indentation, is_finished
from dalang.frontends.notebook.cells import Bundle, Cells
from dalang.frontends.reporting import interruption

Reply = dict[str, Any]


class DalangKernel(Kernel):
    implementation = "dalang"
    implementation_version = dalang.__version__
    banner = f"Dalang {dalang.__version__}. Type :help for help."
    language_info: ClassVar[dict[str, object]] = {  # type: ignore[misc]
        "name": "dalang",
        "version": dalang.__version__,
        "mimetype": "text/x-dalang",
        "file_extension": ".da",
        "pygments_lexer": "dalang",
        "codemirror_mode": "julia",  # the nearest that Jupyter's editor has: `#`, `end` and `'`
    }

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._interpreter = dalang.Engine().interpreter
        self._cells = Cells(self._interpreter, self._echo, self._display)
        self._silent = False

    @property
    def kernel_info(self) -> Reply:
        # ipykernel offers a Python debugger, and subshells that would share one Session.
        return {**super().kernel_info, "supported_features": []}

    def set_parent(self, ident: Any, parent: Any, channel: str = "shell") -> None:
        """Printed text goes under the cell that is running."""
        super().set_parent(ident, parent, channel)
        if channel == "shell":
            for stream in (sys.stdout, sys.stderr):
                stream.set_parent(parent)  # type: ignore[union-attr]

    async def do_execute(self, code: str, silent: bool, *_: Any, **__: Any) -> Reply:
        self._silent = silent
        out, err = (io.StringIO(),) * 2 if silent else (sys.stdout, sys.stderr)
        try:
            with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
                self._cells.run(code, self.execution_count)
        except dalang.DaError as error:
            return self._failed("DaError", error.message, error.render(colour=True))
        except KeyboardInterrupt as stop:
            return self._failed("KeyboardInterrupt", "", interruption(stop))
        return {
            "status": "ok",
            "execution_count": self.execution_count,
            "payload": [],
            "user_expressions": {},
        }

    async def do_complete(self, code: str, cursor_pos: int) -> Reply:
        typed, candidates = complete(code[:cursor_pos], self._interpreter)
        return {
            "status": "ok",
            "matches": [candidate.text for candidate in candidates],
            "cursor_start": cursor_pos - typed,
            "cursor_end": cursor_pos,
            "metadata": {},
        }

    async def do_inspect(self, code: str, cursor_pos: int, *_: Any, **__: Any) -> Reply:
        text = help_at(code, cursor_pos, self._interpreter)
        data = {"text/plain": text} if text else {}
        return {"status": "ok", "found": bool(text), "data": data, "metadata": {}}

    async def do_is_complete(self, code: str) -> Reply:
        if is_finished(code):
            return {"status": "complete"}
        return {"status": "incomplete", "indent": indentation(code + "\n")}

    def _echo(self, data: Bundle) -> None:
        self._send("execute_result", data=data, metadata={}, execution_count=self.execution_count)

    def _display(self, data: Bundle) -> None:
        self._send("display_data", data=data, metadata={})

    def _failed(self, name: str, message: str, shown: str) -> Reply:
        error = {"ename": name, "evalue": message, "traceback": shown.split("\n")}
        self._send("error", **error)
        return {"status": "error", "execution_count": self.execution_count, **error}

    def _send(self, kind: str, **content: Any) -> None:
        sys.stdout.flush()
        sys.stderr.flush()
        if not self._silent:
            self.send_response(self.iopub_socket, kind, content)


if __name__ == "__main__":
    IPKernelApp.launch_instance(kernel_class=DalangKernel)
