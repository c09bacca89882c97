"""Runs a page's examples and keeps what they print and draw."""

import contextlib
import io
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from dalang.base.errors import DalangError
from dalang.data.figures.figure import Figure
from dalang.interp.diagnostics.source import Source
from dalang.interp.interpreter import Interpreter
from dalang.reference.docstrings import Example
from dalang.reference.pictures import Picture


@dataclass
class Run:
    """An example, with its printed text and its figures in the order that they came."""

    example: Example
    outputs: list[str | Picture] = field(default_factory=list)


def run_examples(examples: Iterable[Example], interpreter: Interpreter, data: Path) -> list[Run]:
    """Run them in order, in a scratch folder. One that fails raises."""
    with scratch_folder(data):
        return [
            run_example(example, f"example {number}", interpreter)
            for number, example in enumerate(examples, 1)
        ]


@contextlib.contextmanager
def scratch_folder(data: Path) -> Iterator[None]:
    """Work in a new folder, among copies of the data files in `data`."""
    with tempfile.TemporaryDirectory() as scratch:
        for file in {*data.glob("*.*")} - {*data.glob("*.py"), *data.glob("*.md")}:
            shutil.copyfile(file, Path(scratch, file.name))
        for folder in data.glob("[!_]*/"):
            shutil.copytree(folder, Path(scratch, folder.name))
        with contextlib.chdir(scratch):
            yield


def run_example(example: Example, name: str, interpreter: Interpreter) -> Run:
    run, printed = Run(example), io.StringIO()

    def keep_printed() -> None:
        if text := printed.getvalue():
            run.outputs.append("\n".join(text.splitlines()))
        printed.seek(0)
        printed.truncate()

    def display(figure: Figure) -> None:
        keep_printed()
        run.outputs.append(Picture.of(figure))

    interpreter.context.output, interpreter.context.display = printed, display
    try:
        with contextlib.redirect_stderr(printed):  # a reader would see those notes too
            interpreter.run(Source(example.code, name))
    except SystemExit as stop:
        if stop.code:
            raise DalangError(f"{name} exits with status {stop.code}") from None
    keep_printed()
    return run
