"""Runs the `.da` code in a page of the manual, and renews the output that the page shows."""

import re
from collections.abc import Iterator
from pathlib import Path

from dalang.base.errors import DalangError
from dalang.interp.diagnostics.errors import DaError
from dalang.interp.diagnostics.source import Source
from dalang.interp.interpreter import Interpreter
from dalang.reference import pages
from dalang.reference.docstrings import Example
from dalang.reference.examples import Run, run_example, scratch_folder
from dalang.reference.markdown import OUTPUT

_SCRIPT = "script.da"
_BLOCK = re.compile(
    r"^(?P<only_checked><!-- not run -->\n)?"
    r" *(?P<ticks>`{3,})(?P<language>.*)\n(?P<code>(?s:.*?))^ *(?P=ticks)$",
    re.MULTILINE,
)
_SHOWN = re.compile(
    rf"(?:\n\n(?:(`{{3,}}){OUTPUT}\n(?s:.*?)^\1$|!\[.*\]\({pages.FIGURES}/.*\)$))*", re.MULTILINE
)
_SHOWN_ERROR = re.compile(rf"\n\n`+{OUTPUT}\nerror:")


def manual_pages(root: Path) -> list[str]:
    found = [*root.glob("README.md"), *sorted(root.glob("docs/*.md"))]
    return [path.relative_to(root).as_posix() for path in found]


def renewed(page: Path, interpreter: Interpreter, data: Path) -> pages.Files:
    """The page as it should be, and its figures, by their path from the page's folder."""
    text, figures = page.read_text("utf-8"), pages.Files()
    with scratch_folder(data):
        text = "".join(_pieces(text, page.stem, interpreter, figures))
    return {page.name: text, **figures}


def _pieces(text: str, name: str, interpreter: Interpreter, figures: pages.Files) -> Iterator[str]:
    position, not_run = 0, ""
    while block := _BLOCK.search(text, position):
        yield text[position : block.end()]
        position = block.end()
        try:
            if not block["language"]:
                raise DalangError("it names no language")
            if block["language"] != "da":
                continue
            if block["only_checked"]:
                not_run += block["code"]  # a later one may use the variables of this one
                if problems := interpreter.check(Source(not_run, _SCRIPT)):
                    raise problems[0]
                continue
            shown = _SHOWN.match(text, position)
            assert shown
            run = _run(block["code"], interpreter, must_fail=bool(_SHOWN_ERROR.match(shown[0])))
        except DalangError as error:
            line = text.count("\n", 0, block.start("ticks")) + 1
            raise DalangError(f"the block at line {line}: {error}") from None
        if shown[0]:
            yield from (f"\n\n{output}" for output in pages.outputs(name, run, figures))
            position = shown.end()
    yield text[position:]


def _run(code: str, interpreter: Interpreter, must_fail: bool) -> Run:
    example = Example("", code)
    try:
        run = run_example(example, _SCRIPT, interpreter)
    except DaError as error:
        if must_fail:
            return Run(example, [error.render()])
        raise
    if must_fail:
        raise DalangError("it no longer fails")
    return run
