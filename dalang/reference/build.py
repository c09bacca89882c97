"""Runs the examples of the reference and the manual, and writes or checks what their pages show."""

import argparse
import functools
import multiprocessing
import sys
import textwrap
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from dalang.base.errors import DalangError
from dalang.base.files import replacing
from dalang.base.wording import counted, did_you_mean
from dalang.interp.binding.registry import Builtin
from dalang.interp.interpreter import Interpreter
from dalang.reference import manual, pages, staleness
from dalang.reference.docstrings import doc_of
from dalang.reference.examples import run_examples
from dalang.reference.faults import documentation_faults
from dalang.reference.pictures import looks_the_same

REFERENCE = "stdlib_docs"
DATA = "examples/data"


@dataclass
class Build:
    root: Path
    new_interpreter: Callable[[], Interpreter]
    files: pages.Files = field(default_factory=dict)
    """By their path from the root."""
    faults: list[str] = field(default_factory=list)
    """A page with a fault is left as it is."""

    def add(self, folder: str | PurePosixPath, files: pages.Files) -> None:
        self.files |= {str(PurePosixPath(folder, path)): files[path] for path in files}

    def add_builtin(self, builtin: Builtin, names: Collection[str]) -> None:
        doc = doc_of(builtin)
        faults = list(documentation_faults(builtin, doc, names))
        try:
            runs = run_examples(doc.examples, self.new_interpreter(), self.root / DATA)
        except DalangError as error:
            faults.append(f"an example fails: {error}")
        else:
            if runs and not any(run.outputs for run in runs):
                faults.append("no example prints or shows anything")
            if not faults:
                self.add(REFERENCE, pages.page(builtin, doc, runs))
        self.faults += [f"{builtin.name} ({builtin.body.__module__}): {fault}" for fault in faults]

    def add_manual_page(self, path: str) -> None:
        try:
            files = manual.renewed(self.root / path, self.new_interpreter(), self.root / DATA)
        except DalangError as error:
            self.faults.append(f"{path}: {error}")
        else:
            self.add(PurePosixPath(path).parent, files)


def main(
    builtins: Mapping[str, Builtin],
    new_interpreter: Callable[[], Interpreter],
    root: Path,
    arguments: Sequence[str] | None = None,
    workers: int = 1,
) -> int:
    """The command. `root` is the repository's folder."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help="only these, such as fit or docs/training.md"
    )
    parser.add_argument("--check", action="store_true", help="write nothing; fail if out of date")
    options = parser.parse_args(arguments)
    known = [*builtins, *manual.manual_pages(root)]
    for name in options.names:
        if name not in known:
            hint = did_you_mean(name, known) or "`da help` lists the builtins"
            parser.error(f"there is no builtin or page `{name}`; {hint}")

    built = Build(root, new_interpreter)
    chosen = options.names or known
    if (workers := min(workers, len(chosen))) <= 1:
        parts = [_page(root, new_interpreter, name, builtins) for name in chosen]
    else:
        with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
            parts = list(pool.map(functools.partial(_page, root, new_interpreter), chosen))
    for part in parts:
        built.files |= part.files
        built.faults += part.faults
    changes = dict(_unused_figures(built))
    if not options.names:
        built.add(REFERENCE, pages.index(builtins))
        changes |= _of_no_builtin(root, builtins)
    changes |= _outdated(built)

    for path, reason in changes.items():
        if options.check:
            print(f"{path} {reason}", file=sys.stderr)
        else:
            _write(root / path, built.files.get(path))
            print(f"{'wrote' if path in built.files else 'removed'} {path}")
    for fault in built.faults:
        print(textwrap.indent(fault, "    ").lstrip(), file=sys.stderr)
    if built.faults:
        print(f"{counted(len(built.faults), 'fault')} in the documentation", file=sys.stderr)
    elif options.check and changes:
        print(f"run `python {parser.prog}` to bring the pages up to date", file=sys.stderr)
    else:
        print(f"{counted(len(built.files), 'file')} up to date")
        return 0
    return 1


def _page(
    root: Path,
    new_interpreter: Callable[[], Interpreter],
    name: str,
    builtins: Mapping[str, Builtin] | None = None,
) -> Build:
    """Another process finds the builtins for itself."""
    built, builtins = Build(root, new_interpreter), builtins or new_interpreter().builtins
    if name in builtins:
        built.add_builtin(builtins[name], builtins)
    else:
        built.add_manual_page(name)
    return built


def _outdated(built: Build) -> Iterator[tuple[str, str]]:
    for path, new in built.files.items():
        file = built.root / path
        if not file.is_file():
            yield path, "is missing"
        elif isinstance(new, bytes):
            if not looks_the_same(file.read_bytes(), new):
                yield path, "is stale: the figure has changed"
        elif lines := staleness.difference(file.read_text("utf-8", errors="replace"), new):
            yield path, f"is stale:\n    has:   {lines[0]}\n    needs: {lines[1]}"


def _unused_figures(built: Build) -> Iterator[tuple[str, str]]:
    for page in (built.root / path for path in built.files if path.endswith(".md")):
        for figure in sorted(page.parent.glob(f"{pages.FIGURES}/{page.stem}-*.png")):
            path = figure.relative_to(built.root).as_posix()
            if pages.owner(path) == page.stem and path not in built.files:
                yield path, "is left over"


def _of_no_builtin(root: Path, names: Collection[str]) -> Iterator[tuple[str, str]]:
    folder = root / REFERENCE
    for file in sorted([*folder.glob("*.md"), *folder.glob(f"{pages.FIGURES}/*.png")]):
        if file.name != pages.INDEX and pages.owner(file.name) not in names:
            yield file.relative_to(root).as_posix(), "is left over"


def _write(file: Path, content: str | bytes | None) -> None:
    if content is None:
        file.unlink()
        return
    file.parent.mkdir(parents=True, exist_ok=True)
    with replacing(file) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)
